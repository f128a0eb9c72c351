"""The options that choose a kind of core, for the commands that make one."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import typer

from artchip.cli.options import Fold, Prune
from artchip.errors import InputError


@dataclass(frozen=True)
class Shape:
    fold: Fold = None
    prune: Prune = False
    ports: Annotated[
        Literal["whole", "parts"] | None,
        typer.Option(
            help="A sample in one transfer, or in one for each cycle of the fold. "
            "By default whole, up to 64 features."
        ),
    ] = None
    parallel: Annotated[
        bool, typer.Option("--parallel", help="A lane for every node, for a sample every clock.")
    ] = False
    frozen: Annotated[
        bool, typer.Option("--frozen", help="The same with constant weights. It only classifies.")
    ] = False
    label_only: Annotated[
        bool, typer.Option("--label-only", help="With --frozen: no node, distance or familiar.")
    ] = False

    def options(self, board: str | None) -> dict[str, Any]:
        """For `size_core`. A board's plan takes none."""
        if self.parallel and self.frozen:
            raise InputError("choose --parallel, which learns, or --frozen, which is smaller")
        if self.label_only and not self.frozen:
            raise InputError("--label-only needs --frozen")
        engine = "frozen-label" if self.label_only else "frozen" if self.frozen else None
        given: dict[str, Any] = {"fold": self.fold, "prune": self.prune, "ports": self.ports}
        given |= {"engine": "parallel" if self.parallel else engine}
        options = {name: value for name, value in given.items() if value}
        if board and options:
            flags = (f"--{name.replace('_', '-')}" for name, value in vars(self).items() if value)
            raise InputError(f"a board chooses the core's shape; drop {' and '.join(flags)}")
        return options
