"""Lattice iCE40 UltraPlus."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any, ClassVar

from amaranth import Const, Instance, Module

from artchip.boards.family import Family, Pll, RamShape, Resources

_FILTER_STEPS_MHZ = (17, 26, 44, 66, 101)


@dataclass(frozen=True)
class Ice40(Family):
    """The oscillator must be on the PLL's own pad."""

    device: str
    package: str

    # Yosys 0.71 shuffles a RAM's contents with XORs, so undefined padding destroys the bits beside
    # it. Mapping the RAMs by hand gives a chance to zero the padding first.
    synthesis = (
        "synth_ice40 -dsp -top {top} -run :map_ram; memory_libmap -lib +/ice40/brams.txt; "
        "setundef -zero -params t:$__ICE40_RAM4K_; synth_ice40 -dsp -top {top} -run map_ram:"
    )
    nextpnr = "nextpnr-ice40"
    constraints = "top.pcf"
    bitstream_suffix = ".bin"
    lut_ram = False
    ram_registers = False
    ram_shapes = tuple(RamShape(4096 // width, width, 1) for width in (2, 4, 8, 16))
    ram_cost = 64
    dsp_bits = 16
    least_product = 11
    most_full = 0.94
    lut_costs: ClassVar = {
        "control": 1310,
        "lanes": 3.96,
        "ranking": 6.2,
        "pivots": 2.81,
        "node": 6.28,
        "folded node": 1.26,
        "update": 5.08,
        "slow update": 1.22,
        "stacks": 4.03,
        "banks": 1.92,
    }

    def part_options(self) -> list[str]:
        return [f"--{self.device}", "--package", self.package]

    def file_options(self) -> list[str]:
        return ["--pcf", self.constraints, "--asc", "top.asc"]

    def packer(self, bitstream: str) -> list[str]:
        return ["icepack", "top.asc", bitstream]

    def used(self, cells: Mapping[str, int]) -> Resources:
        return Resources(cells["ICESTORM_LC"], cells["ICESTORM_RAM"], cells["ICESTORM_DSP"])

    def plls(self, input_mhz: Fraction) -> Iterator[Pll]:
        for divr in range(16):
            compared = input_mhz / (divr + 1)
            if not 10 <= compared <= 133:
                continue
            band = 1 + sum(compared >= step for step in _FILTER_STEPS_MHZ)
            for divf, divq in product(range(128), range(1, 7)):
                vco = compared * (divf + 1)
                if 533 <= vco <= 1066 and 16 <= vco / 2**divq <= 275:
                    dividers = {"DIVR": divr, "DIVF": divf, "DIVQ": divq, "FILTER_RANGE": band}
                    yield Pll(vco / 2**divq, dividers)

    def add_pll(self, m: Module, pll: Pll, pin: Any, clock: Any, locked: Any) -> None:
        m.submodules.pll = Instance(
            "SB_PLL40_PAD",
            p_FEEDBACK_PATH="SIMPLE",
            **self._parameters(pll),
            i_PACKAGEPIN=pin.io,
            i_RESETB=Const(1),
            i_BYPASS=Const(0),
            o_PLLOUTGLOBAL=clock,
            o_LOCK=locked,
        )
