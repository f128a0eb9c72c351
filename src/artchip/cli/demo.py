from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated

import typer

from artchip.cli.command import Result, columns, wrote
from artchip.cli.console import progress_bars
from artchip.cli.options import Lanes, OutputFolder
from artchip.cli.verify import describe


def demo(
    output: OutputFolder = Path("out/demo"),
    lanes: Lanes = 16,
    sensor: Annotated[
        bool,
        typer.Option(
            "--sensor",
            help="Instead, teach a one-lane chip an exercise from a smartwatch's raw samples.",
        ),
    ] = False,
) -> Result:
    """Have generated Verilog learn and classify the bundled scene, bit for bit with the model."""
    if sensor:
        return _sensor(output)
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


def _sensor(output: Path) -> Result:
    from artchip.report.sensor_demo import NEW, WEARER, run_sensor_demo

    with progress_bars() as progress:
        story = run_sensor_demo(output, progress)
    table = [["", "Known: right", "flagged", f"{NEW}: right", "flagged"]]
    table += [[name, *(f"{x:.0%}" for x in astuple(one))] for name, one in story.stages.items()]
    lines = [
        f"Trained on {story.trained:,} windows of wearers 1 to {WEARER - 1}, without the pendulum "
        f"exercise, {NEW}.",
        f"The simulated Verilog classified {story.tested} windows of wearer {WEARER} from raw "
        f"samples. It was then taught {story.taught} other windows of {NEW} through its label "
        "input, saved them to flash, and lost power.",
        columns(table),
        f"{story.mismatches or 'No'} decisions differ from the model's.",
        wrote(*story.files.values()),
    ]
    summary = {name: value for name, value in asdict(story).items() if name != "files"}
    return Result("\n".join(lines), summary | story.files, passed=not story.mismatches)
