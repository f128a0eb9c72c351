from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from artchip.cli.command import Result, wrote
from artchip.cli.console import progress_bars, say
from artchip.cli.device import DeviceOptions
from artchip.cli.inputs import Data, open_model
from artchip.cli.options import Jobs, ModelFile, Scheduler, protect
from artchip.errors import InputError
from artchip.wording import counted

if TYPE_CHECKING:
    from artchip.workflows.answers import Classifier, Tally

_NO_LEVEL = "unfamiliar"


class OptionalLevel(TyperCommand):
    """Lets `--reject` go without its value, which Typer cannot express."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        completed = [
            f"{word}={_NO_LEVEL}" if word == "--reject" and _number(after) is None else word
            for word, after in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, completed)


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def classify(
    model: ModelFile,
    data: Data,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A CSV file, or a scene's GeoTIFF.",
            dir_okay=False,
        ),
    ],
    chip: DeviceOptions,
    reject: Annotated[
        str | None,
        typer.Option(
            metavar="[LEVEL]",
            help="Give no class to what is unfamiliar or, with LEVEL, to a match below it.",
        ),
    ] = None,
    match: Annotated[
        bool, typer.Option("--match", help="Add a band of match levels to a class map.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> Result:
    """Write a class map of a scene, or a table with an answer for each row or window."""
    from artchip.workflows.answers import Classifier
    from artchip.workflows.classify import prepare
    from artchip.workflows.parallel import Workers

    level, source = _level(reject), data.source()
    inputs = [model, *source.files]
    protect(inputs, output)
    if source.is_scene:
        from artchip.data.classmap import sidecars

        for stale in sidecars(output):
            protect(inputs, stale)
    if chip.device and scheduler:
        raise InputError("a device cannot be shared by a cluster; drop --device or --scheduler")
    network, schema = open_model(model)
    run, notes = prepare(source, network, schema, output, match)
    with progress_bars() as progress, chip.connected(network, progress) as device:
        classifier = Classifier(network, schema, reject is not None, level, device)
        workers = Workers(1 if device else jobs, scheduler, progress)
        tally = run(classifier, workers=workers)
    for note in notes:
        say(note)
    unit = "pixel" if source.is_scene else "window" if schema.channels else "row"
    return _result(classifier, tally, unit, output)


def _level(reject: str | None) -> float | None:
    if reject in (None, _NO_LEVEL):
        return None
    level = _number(str(reject))
    if level is None or not 0 <= level <= 1:
        raise InputError(f"--reject takes a level from 0 to 1, not {reject!r}")
    return level


def _result(classifier: "Classifier", tally: "Tally", unit: str, output: Path) -> Result:
    classified = int(tally.counts.sum())
    fate = "were rejected as" if classifier.reject else "of them are"
    text = f"Classified {counted(classified, unit)}; {tally.unfamiliar:,} {fate} unfamiliar."
    if tally.missing:
        text += f" Left {counted(tally.missing, unit)} with missing values empty."
    data = {
        "output": output,
        "classified": classified,
        "unfamiliar": tally.unfamiliar,
        "rejected": tally.unfamiliar if classifier.reject else 0,
        "missing": tally.missing,
        "saturated": tally.saturated,
        "counts": dict(
            zip(map(str, classifier.classes.tolist()), tally.counts.tolist(), strict=True)
        ),
    }
    return Result(f"{text}\n{wrote(output)}", data)
