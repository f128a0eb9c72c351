"""What a board is, and finding one: in a file `board_NAME.py` here, or in amaranth-boards."""

import re
import runpy
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fractions import Fraction
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from artchip.boards.family import Family, Pll, Resources
from artchip.boards.platforms import all_platforms, family_of, find_platform, oscillator
from artchip.errors import InputError
from artchip.hw.flash.layout import Region
from artchip.hw.link.uart import bit_cycles

_PREFIX = "board_"
_PIN = r"(?:\w+:[\w+-]+|\w+)"  # a connector's, or the package's
_BRIDGE_TOLERANCE = 0.02  # as much again as the chip's UART takes


@dataclass(frozen=True)
class Board:
    """`platform` is an Amaranth platform class, with a clock on a pin."""

    name: str
    platform: Any
    family: Family
    resources: Resources
    clock_mhz: float  # what a simple core is expected to meet
    programmer: tuple[str, ...] = ()  # a command that takes the bitstream's path, or the platform's
    uart: tuple[str, ...] = ()  # the pins that receive and transmit, or the platform's `uart`
    bridge_baud: int | None = 3_000_000  # what an FTDI USB bridge divides; None if unknown
    flash: Region | None = None  # the part of the platform's SPI flash that keeps the nodes

    @classmethod
    def of(cls, platform: Any, name: str, **fields: Any) -> Self:
        """The board as its platform describes it, but for `fields`."""
        family = family_of(platform)
        return replace(cls(name, platform, family, family.resources, family.clock_mhz), **fields)

    def with_uart(self, pins: str) -> Self:
        """This board with a serial adapter of the user's on `pins`, which are RX,TX."""
        found = re.fullmatch(rf"\s*({_PIN})\s*,\s*({_PIN})\s*", pins, re.ASCII)
        if not found or found[1] == found[2]:
            raise InputError(
                f"--uart takes the FPGA's receiving and transmitting pins, not {pins!r}; "
                "give two, such as N17,M18 or pmod_0:1,pmod_0:2"
            )
        return replace(self, uart=found.groups(), bridge_baud=None)

    @cached_property
    def _plls(self) -> list[Pll]:
        input_mhz = Fraction(round(oscillator(self.platform()).clock.frequency), 10**6)
        return sorted([Pll(input_mhz), *self.family.plls(input_mhz)], key=lambda pll: -pll.mhz)

    @property
    def slowest_mhz(self) -> float:
        return float(self._plls[-1].mhz)

    def nearest_mhz(self, mhz: float) -> float:
        """`mhz`, brought into the range of the board's clocks."""
        return min(max(mhz, self.slowest_mhz), float(self._plls[0].mhz))

    def pll(self, at_most_mhz: float, baud: int | None = None) -> Pll:
        """The fastest clock up to `at_most_mhz` from which a UART can make `baud`."""
        lowest, highest = self.slowest_mhz, float(self._plls[0].mhz)
        if not lowest <= at_most_mhz <= highest:
            raise InputError(
                f"the {self.name}'s PLL gives {lowest:g} to {highest:g} MHz, not {at_most_mhz:g}; "
                "choose a clock in that range"
                if lowest < highest
                else f"the {self.name} has no PLL that suits its oscillator, so its clock is "
                f"{lowest:g} MHz, not {at_most_mhz:g}; leave --clock out"
            )
        if baud is not None:
            self._check_bridge(baud)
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

    def _check_bridge(self, baud: int) -> None:
        """Asked for a rate that it cannot make, Linux's driver sets another and says nothing."""
        if self.bridge_baud is None:
            return
        exact = self.bridge_baud / baud
        divisors = 1, 1.5, min(max(2, round(8 * exact) / 8), 16383)
        nearest = min(divisors, key=lambda divisor: abs(exact / divisor - 1))
        if abs(exact / nearest - 1) > _BRIDGE_TOLERANCE:
            raise InputError(
                f"the {self.name}'s USB bridge cannot make {baud:,} baud; "
                f"the nearest is --baud {round(self.bridge_baud / nearest)}"
            )


def board_names() -> list[str]:
    """The boards that have a file here."""
    files = Path(__file__).parent.glob(f"{_PREFIX}*.py")
    return sorted(file.stem.removeprefix(_PREFIX) for file in files)


def find_board(name: "str | Board") -> Board:
    """The board or platform of this name, or the board that a Python file there describes."""
    if isinstance(name, Board):
        return name
    if name.endswith(".py") and Path(name).is_file():
        board = runpy.run_path(name).get("BOARD")
        if not isinstance(board, Board):
            raise InputError(f"{name} must set BOARD to an artchip.boards.board.Board")
        return board
    return _named(name)


@cache
def _named(name: str) -> Board:
    if name in board_names():
        return import_module(f"artchip.boards.{_PREFIX}{name}").BOARD
    if found := find_platform(name):
        return Board.of(found[1], found[0])
    near = get_close_matches(name.lower(), [*board_names(), *all_platforms()], n=1)
    raise InputError(
        f"there is no board {name!r}{''.join(f' (is it {guess}?)' for guess in near)}; choose "
        f"{', '.join(board_names())} or a module of amaranth-boards, or give the path of a .py "
        "file that describes one"
    )
