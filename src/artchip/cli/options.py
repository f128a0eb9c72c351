"""Arguments and options that several commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from artchip.errors import InputError

ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model file.", exists=True, dir_okay=False)
]
OutputFolder = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="DIR", help="The folder to write.", file_okay=False),
]
OutputModel = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="FILE", help="The model file to write.", dir_okay=False),
]
Lanes = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Nodes that the core compares at once.")
]
Fold = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Cycles that a lane spends on a node, to save logic."),
]
Prune = Annotated[bool, typer.Option("--prune", help="Skip the rows of nodes that cannot win.")]
Learns = Annotated[
    bool, typer.Option(help="Without learning the core is smaller, and can still be reloaded.")
]
SpareNodes = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=0,
        help="Room for nodes learned on the chip. By default a quarter more, and at least 128.",
    ),
]
SpareClasses = Annotated[
    int, typer.Option(metavar="N", min=0, help="Room for classes first met on the chip.")
]
Device = Annotated[
    str | None,
    typer.Option(
        metavar="sim|PORT", help="Work on the simulated core, or on a board's serial port."
    ),
]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Cores to use. By default, all of them.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this existing Dask cluster.")
]


def protect(inputs: Sequence[Path | None], *outputs: Path | None) -> None:
    """Refuse, before any work, outputs that would replace an input or each other."""
    taken = [path for path in inputs if path]
    for output in filter(None, outputs):
        for path in taken:
            if output.resolve() == path.resolve() or (
                output.exists() and path.exists() and output.samefile(path)
            ):
                raise InputError(f"writing {output} would overwrite {path}; choose another name")
        taken.append(output)
