from pathlib import Path

from artchip.cli.command import Result, wrote
from artchip.cli.console import progress_bars
from artchip.cli.options import Lanes, OutputFolder
from artchip.cli.verify import describe


def demo(output: OutputFolder = Path("out/demo"), lanes: Lanes = 16) -> Result:
    """Have generated Verilog learn and classify the bundled scene, bit for bit with the model."""
    from artchip.report.demo import run_demo

    with progress_bars() as progress:
        story = run_demo(output, lanes, progress)
    found = story.verification
    lines = [
        describe(found),
        f"Accuracy {story.accuracy:.1%} on the labelled pixels that it did not learn.",
        wrote(*story.files.values()),
    ]
    summary = found.summary() | {"accuracy": story.accuracy} | story.files
    return Result("\n".join(lines), summary, passed=not found.mismatches)
