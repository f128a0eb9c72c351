"""What artchip must know of an FPGA family: its parts, tools and PLL, and its cells' shapes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from typing import Any, ClassVar, Self, TypeVar

from amaranth import Module
from amaranth.lib import io

from artchip.boards.flow.timing import Delays
from artchip.errors import InputError

RESOURCE_NAMES = {"luts": "LUTs", "brams": "block RAMs", "dsps": "multipliers"}


Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Resources:
    """`luts` counts logic cells after packing, whether they hold a function, a carry or a RAM."""

    luts: int
    brams: int
    dsps: int

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(self.luts + other.luts, self.brams + other.brams, self.dsps + other.dsps)


@dataclass(frozen=True)
class Pll:
    """The frequency that a PLL gives, exactly, with these parameters of its primitive.

    With none, there is no PLL and the oscillator is the clock.
    """

    mhz: Fraction
    parameters: Mapping[str, Any] = field(default_factory=dict)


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


def known_part(table: Mapping[str, Entry], part: str) -> Entry:
    if part not in table:
        raise InputError(f"there is no support for the {part}; choose a {', '.join(table)}")
    return table[part]


class Family(ABC):
    """An instance stands for one part. Tools work on files named as Amaranth names them."""

    nextpnr: ClassVar[str]
    constraints: ClassVar[str]  # the pin file that the Amaranth platform writes
    bitstream_suffix: ClassVar[str]
    pulled_up: ClassVar[Mapping[str, Any]]  # the attributes of a 3.3 V pin with a pull-up
    techmaps: ClassVar[Mapping[str, str]] = {}  # the files that `synthesis` reads, by name
    fully_timed: ClassVar[bool] = False  # whether nextpnr knows every cell's delay
    lut_ram: ClassVar[bool]
    ram_registers: ClassVar[bool]  # whether the clock gains enough from them to pay for them
    ram_shapes: ClassVar[tuple[RamShape, ...]]
    ram_cost: ClassVar[int]  # Yosys' price for a block RAM, against ½ for a multiplexer input
    dsp_bits: ClassVar[int]
    least_product: ClassVar[int] = 0  # in bits, for a multiplier cell to be used
    most_full: ClassVar[float]  # the share of the logic that can be used and still placed
    lut_costs: ClassVar[Mapping[str, float]]  # of `artchip.boards.sizing.estimate.logic_terms`

    @classmethod
    @abstractmethod
    def of(cls, platform: Any) -> Self:
        """The part on an Amaranth platform of this family."""

    @property
    @abstractmethod
    def resources(self) -> Resources:
        """What nextpnr can place on the part."""

    @property
    @abstractmethod
    def clock_mhz(self) -> float:
        """What a simple core is expected to meet."""

    @abstractmethod
    def synthesis(self, top: str) -> str:
        """The Yosys script."""

    @abstractmethod
    def part_options(self) -> list[str]:
        """What tells nextpnr the part."""

    def at(self, mhz: float) -> "Family":
        """The same part, with the tools set to meet this clock."""
        return self

    @abstractmethod
    def file_options(self) -> list[str]:
        """What tells nextpnr to read the pins and write what the packer takes."""

    @abstractmethod
    def used(self, cells: Mapping[str, int]) -> Resources:
        """Resources, from nextpnr's count of each kind of cell."""

    @abstractmethod
    def plls(self, input_mhz: Fraction) -> Iterator[Pll]:
        """Every legal setting, with the one to prefer first among those of equal frequency."""

    @abstractmethod
    def add_pll(self, m: Module, pll: Pll, pin: Any, clock: Any, locked: Any) -> None:
        """Drive `clock` and `locked` from the oscillator at the I/O port `pin`."""

    def add_flash_clock(self, m: Module, flash: Any, clock: Any) -> None:
        """Drive the clock of the configuration flash, whose I/O ports are `flash`."""
        m.submodules.flash_clk = buffer = io.Buffer("o", flash.clk)
        m.d.comb += buffer.o.eq(clock)

    @property
    def wire_scale(self) -> float:
        """The vendor's routing delays over nextpnr's."""
        return 1

    def delays(self, kind: str, parameters: Mapping[str, str]) -> list[Delays]:
        """A routed cell's delays, where nextpnr leaves them out or takes them for less."""
        return []

    def multipliers(self, a_bits: int, b_bits: int) -> float:
        """Yosys cuts wide operands into slices, and leaves the smallest products to the LUTs."""
        slices = (
            [min(self.dsp_bits, bits - low) for low in range(0, bits, self.dsp_bits)]
            for bits in (a_bits, b_bits)
        )
        cells = sum(min(a, b) > 1 and a + b >= self.least_product for a, b in product(*slices))
        return cells if self.resources.dsps else 0

    @staticmethod
    def _parameters(pll: Pll) -> dict[str, Any]:
        return {f"p_{name}": value for name, value in pll.parameters.items()}
