"""What a board is, and finding one: each is a file `board_NAME.py` here that sets `BOARD`."""

import runpy
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from artchip.boards.family import Family, Pll, Resources
from artchip.errors import InputError
from artchip.hw.link.uart import bit_cycles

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

    @cached_property
    def _plls(self) -> list[Pll]:
        input_mhz = Fraction(round(self.platform().default_clk_frequency), 10**6)
        return sorted(self.family.plls(input_mhz), key=lambda pll: -pll.mhz)

    @property
    def slowest_mhz(self) -> float:
        return float(self._plls[-1].mhz)

    def pll(self, at_most_mhz: float, baud: int | None = None) -> Pll:
        """The fastest clock up to `at_most_mhz` from which a UART can make `baud`."""
        lowest, highest = self.slowest_mhz, float(self._plls[0].mhz)
        if not lowest <= at_most_mhz <= highest:
            raise InputError(
                f"the {self.name}'s PLL gives {lowest:g} to {highest:g} MHz, not {at_most_mhz:g}; "
                "choose a clock in that range"
            )
        refusals = []
        for pll in (pll for pll in self._plls if float(pll.mhz) <= at_most_mhz):
            try:
                if baud is not None:
                    bit_cycles(float(pll.mhz) * 1e6, baud)
            except InputError as refusal:
                refusals.append(refusal)
            else:
                return pll
        raise refusals[0]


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
