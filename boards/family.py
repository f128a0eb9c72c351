"""What artchip must know of an FPGA family: its tools, its PLL and the shapes of its cells."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any, ClassVar

from amaranth import Module

RESOURCE_NAMES = {"luts": "LUTs", "brams": "block RAMs", "dsps": "multipliers"}


@dataclass(frozen=True)
class Resources:
    """`luts` counts logic cells after packing, whether they hold a function, a carry or a RAM."""

    luts: int
    brams: int
    dsps: int


@dataclass(frozen=True)
class Pll:
    """The frequency that a PLL gives, exactly, with these parameters of its primitive."""

    mhz: Fraction
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class RamShape:
    """One way to configure a block RAM. `byte` is the bits that share a write enable."""

    depth: int
    width: int
    byte: int


# Bits of parity make the wide shapes multiples of nine.
SHAPES_18K = tuple(
    RamShape(16384 >> step, width, min(width, 9)) for step, width in enumerate((1, 2, 4, 9, 18, 36))
)


class Family(ABC):
    """An instance stands for one part. Tools work on files named `top` in the current folder."""

    synthesis: ClassVar[str]  # the Yosys script, with {top} for the top module
    nextpnr: ClassVar[str]
    constraints: ClassVar[str]  # the pin file that the Amaranth platform writes
    bitstream_suffix: ClassVar[str]
    lut_ram: ClassVar[bool]
    ram_registers: ClassVar[bool]  # whether the clock gains enough from them to pay for them
    ram_shapes: ClassVar[tuple[RamShape, ...]]
    ram_cost: ClassVar[int]  # Yosys' price for a block RAM, against ½ for a multiplexer input
    dsp_bits: ClassVar[int]
    least_product: ClassVar[int] = 0  # in bits, for a multiplier cell to be used
    most_full: ClassVar[float]  # the share of the logic that can be used and still placed
    trusted: ClassVar[float] = 1  # the share of the reported fmax that a chosen clock may use
    lut_costs: ClassVar[Mapping[str, float]]  # of `artchip.boards.sizing.estimate.logic_terms`

    @abstractmethod
    def part_options(self) -> list[str]:
        """What tells nextpnr the part."""

    @abstractmethod
    def file_options(self) -> list[str]:
        """What tells nextpnr to read the pins and write the routed design."""

    @abstractmethod
    def packer(self, bitstream: str) -> list[str]:
        """The tool, with its arguments, that turns the routed design into a bitstream."""

    @abstractmethod
    def used(self, cells: Mapping[str, int]) -> Resources:
        """Resources, from nextpnr's count of each kind of cell."""

    @abstractmethod
    def plls(self, input_mhz: Fraction) -> Iterator[Pll]:
        """Every legal setting, with the one to prefer first among those of equal frequency."""

    @abstractmethod
    def add_pll(self, m: Module, pll: Pll, pin: Any, clock: Any, locked: Any) -> None:
        """Drive `clock` and `locked` from the oscillator at the I/O port `pin`."""

    def multipliers(self, a_bits: int, b_bits: int) -> int:
        """Yosys cuts wide operands into slices, and leaves the smallest products to the LUTs."""
        slices = (
            [min(self.dsp_bits, bits - low) for low in range(0, bits, self.dsp_bits)]
            for bits in (a_bits, b_bits)
        )
        return sum(min(a, b) > 1 and a + b >= self.least_product for a, b in product(*slices))

    @staticmethod
    def _parameters(pll: Pll) -> dict[str, Any]:
        return {f"p_{name}": value for name, value in pll.parameters.items()}
