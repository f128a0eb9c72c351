"""What a board is, and finding one: each is a file `board_NAME.py` here that sets `BOARD`."""

import runpy
from dataclasses import dataclass
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from typing import Any

from artchip.boards.family import Family, Pll, Resources
from artchip.errors import InputError

_PREFIX = "board_"


@dataclass(frozen=True)
class Board:
    """`platform` is an Amaranth platform class with a default clock, a `uart` and an `led`."""

    name: str
    platform: Any
    family: Family
    resources: Resources
    clock_mhz: float  # what a simple core is expected to meet
    programmer: tuple[str, ...]  # the command that takes the bitstream's path

    def pll(self, at_most_mhz: float) -> Pll:
        hertz = self.platform().default_clk_frequency
        return self.family.pll(Fraction(round(hertz), 10**6), at_most_mhz)


def board_names() -> list[str]:
    files = Path(__file__).parent.glob(f"{_PREFIX}*.py")
    return sorted(file.stem.removeprefix(_PREFIX) for file in files)


def find_board(name: "str | Board") -> Board:
    """The board of this name, or the one that a Python file at this path describes."""
    if isinstance(name, Board):
        return name
    if name in board_names():
        return import_module(f"artchip.boards.{_PREFIX}{name}").BOARD
    if name.endswith(".py") and Path(name).is_file():
        board = runpy.run_path(name).get("BOARD")
        if not isinstance(board, Board):
            raise InputError(f"{name} must set BOARD to an artchip.boards.board.Board")
        return board
    raise InputError(
        f"there is no board {name!r}; choose {', '.join(board_names())}, "
        "or give the path of a .py file that describes one"
    )
