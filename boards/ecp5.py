"""Lattice ECP5."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

from amaranth import Const, Instance, Module
from amaranth.lib import io

from artchip.boards.family import SHAPES_18K, Family, Pll, Resources

_BEST_VCO_MHZ = 600  # the middle of its range


@dataclass(frozen=True)
class Ecp5(Family):
    device: str
    package: str
    speed: int

    # With wide LUTs, Yosys spends thousands of them on copies of the select logic.
    synthesis = "synth_ecp5 -nowidelut -top {top}"
    nextpnr = "nextpnr-ecp5"
    constraints = "top.lpf"
    bitstream_suffix = ".bit"
    lut_ram = True
    ram_registers = True
    ram_shapes = SHAPES_18K
    ram_cost = 128
    dsp_bits = 18
    most_full = 0.8
    lut_costs: ClassVar = {
        "control": 1190,
        "lanes": 4.23,
        "ranking": 3.1,
        "pivots": 1.46,
        "node": 1.55,
        "folded node": 1.68,
        "update": 5.14,
        "slow update": 1.5,
        "stacks": 2.91,
        "banks": 1.19,
        "pruning": 2.57,
    }

    def part_options(self) -> list[str]:
        return [f"--{self.device}", "--package", self.package, "--speed", str(self.speed)]

    def file_options(self) -> list[str]:
        return ["--lpf", self.constraints, "--textcfg", "top.config"]

    def packer(self, bitstream: str) -> list[str]:
        return ["ecppack", "--compress", "top.config", bitstream]

    def used(self, cells: Mapping[str, int]) -> Resources:
        return Resources(cells["TRELLIS_COMB"], cells["DP16KD"], cells["MULT18X18D"])

    def plls(self, input_mhz: Fraction) -> Iterator[Pll]:
        for divider in range(1, int(input_mhz / Fraction(25, 8)) + 1):
            for feedback in range(1, 81):
                mhz = input_mhz * feedback / divider
                if 10 <= mhz <= 400:
                    output = round(_BEST_VCO_MHZ / mhz)
                    dividers = {"CLKI_DIV": divider, "CLKFB_DIV": feedback, "CLKOP_DIV": output}
                    yield Pll(mhz, dividers | {"CLKOP_CPHASE": output // 2})

    def add_pll(self, m: Module, pll: Pll, pin: Any, clock: Any, locked: Any) -> None:
        m.submodules.oscillator = oscillator = io.Buffer("i", pin)
        unused = "RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP"
        m.submodules.pll = Instance(
            "EHXPLLL",
            # The loop filter that ecppll chooses.
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_FEEDBK_PATH="CLKOP",
            p_CLKOP_ENABLE="ENABLED",
            **self._parameters(pll),
            **{f"i_{name}": Const(0) for name in unused},
            **{f"i_{name}": Const(1) for name in ("PHASEDIR", "PHASESTEP", "PHASELOADREG")},
            i_CLKI=oscillator.i,
            i_CLKFB=clock,
            o_CLKOP=clock,
            o_LOCK=locked,
        )
