"""The `--report` option."""

from pathlib import Path
from typing import Annotated

import typer

from artchip.wording import listing

Report = Annotated[
    Path | None, typer.Option(metavar="HTML", help="Also write a report.", dir_okay=False)
]


def title(data: list[Path]) -> str:
    return listing((path.name for path in data), most=1)
