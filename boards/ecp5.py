"""Lattice ECP5."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import ceil
from typing import Any, ClassVar, Self

from amaranth import Const, Instance, Module, Signal
from amaranth.lib import io

from artchip.boards.family import SHAPES_18K, Family, Pll, Resources, known_part

# The 12k is a 25k die, and nextpnr uses all of it.
_RESOURCES = {
    "12k": Resources(24288, 56, 28),
    "25k": Resources(24288, 56, 28),
    "45k": Resources(43848, 108, 72),
    "85k": Resources(83640, 208, 156),
}
_CLOCKS_MHZ = {6: 100, 7: 110, 8: 125}
_PACKAGES = {"BG": "CABGA", "MG": "CSFBGA", "TG": "TQFP"}
# The data sheet's limits, in MHz. ecppll goes below the phase detector's, where lock can fail.
_LEAST_COMPARED, _VCO, _MOST_OUT = 10, (400, 800), 400


@dataclass(frozen=True)
class Ecp5(Family):
    """`device` and `package` are as nextpnr names them."""

    device: str
    package: str
    speed: int

    nextpnr = "nextpnr-ecp5"
    constraints = "top.lpf"
    bitstream_suffix = ".bit"
    pulled_up: ClassVar = {"IO_TYPE": "LVCMOS33", "PULLMODE": "UP"}
    fully_timed = True
    lut_ram = True
    ram_registers = True
    ram_shapes = SHAPES_18K
    ram_cost = 128
    dsp_bits = 18
    most_full = 0.8
    lut_costs: ClassVar = {
        "control": 278,
        "counters": 16,
        "link": 684,
        "link port": 1.13,
        "store": 458,
        "store port": 2.85,
        "whole ports": 1.07,
        "part": 0.377,
        "update": 6.64,
        "slow update": 1.79,
        "small RAMs": 2.65,
        "lanes": 3.21,
        "chain": 0.612,
        "ranking": 5.81,
        "pivots": 1.15,
        "stacks": 1.75,
        "banks": 0.461,
        "lifelong": 825,
        "lifelong lanes": 1.89,
        "lifelong update": 18.5,
        "pruning": 3.5,
    }

    @classmethod
    def of(cls, platform: Any) -> Self:
        series, size = platform.device.lower().removeprefix("lfe5").split("-")
        device = f"{series}-{size[:-1]}k".removeprefix("u-")
        package = known_part(_PACKAGES, platform.package[:2]) + platform.package[2:]
        return cls(device, package, int(platform.speed))

    @property
    def resources(self) -> Resources:
        return known_part(_RESOURCES, self.device.split("-")[-1])

    @property
    def clock_mhz(self) -> float:
        return _CLOCKS_MHZ[self.speed]

    def synthesis(self, top: str) -> str:
        # With wide LUTs, Yosys spends thousands of them on copies of the select logic.
        return f"synth_ecp5 -nowidelut -top {top}"

    def part_options(self) -> list[str]:
        return [f"--{self.device}", "--package", self.package, "--speed", str(self.speed)]

    def at(self, mhz: float) -> Family:
        return _Hurried(self.device, self.package, self.speed) if mhz > self.clock_mhz else self

    def file_options(self) -> list[str]:
        return ["--lpf", self.constraints, "--textcfg", "top.config"]

    def used(self, cells: Mapping[str, int]) -> Resources:
        return Resources(cells["TRELLIS_COMB"], cells["DP16KD"], cells["MULT18X18D"])

    def plls(self, input_mhz: Fraction) -> Iterator[Pll]:
        """The first output only closes the loop, so the second can take any share of the VCO."""
        for divider in range(1, input_mhz // _LEAST_COMPARED + 1):
            compared = input_mhz / divider
            loops = range(ceil(_VCO[0] / compared), _VCO[1] // compared + 1)
            for loop in sorted(loops, key=lambda loop: abs(2 * compared * loop - sum(_VCO))):
                vco = compared * loop
                for output in range(ceil(vco / _MOST_OUT), vco // _LEAST_COMPARED + 1):
                    dividers = {"CLKI_DIV": divider, "CLKFB_DIV": 1}
                    for name, ratio in ("CLKOP", loop), ("CLKOS", output):
                        dividers |= {f"{name}_DIV": ratio, f"{name}_CPHASE": ratio - 1}
                    yield Pll(vco / output, dividers)

    def add_pll(self, m: Module, pll: Pll, pin: Any, clock: Any, locked: Any) -> None:
        m.submodules.oscillator = oscillator = io.Buffer("i", pin)
        feedback = Signal()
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
            p_CLKOS_ENABLE="ENABLED",
            **self._parameters(pll),
            **{f"i_{name}": Const(0) for name in unused},
            **{f"i_{name}": Const(1) for name in ("PHASEDIR", "PHASESTEP", "PHASELOADREG")},
            i_CLKI=oscillator.i,
            i_CLKFB=feedback,
            o_CLKOP=feedback,
            o_CLKOS=clock,
            o_LOCK=locked,
        )

    def add_flash_clock(self, m: Module, flash: Any, clock: Any) -> None:
        """The pin belongs to the configuration logic, which lends it through this primitive."""
        m.submodules.flash_clk = Instance("USRMCLK", i_USRMCLKI=clock, i_USRMCLKTS=Const(0))


class _Hurried(Ecp5):
    """Above the usual clock, one deep path or one long wire fails a design."""

    def synthesis(self, top: str) -> str:
        # ABC takes a wire between LUTs for 300 ps, and so deepens logic that has no slack.
        mapping = "+&scorr;&sweep;&dc2;&dch;&if,-W,1000;&mfs"
        return f'scratchpad -set abc9.script "{mapping}"; {super().synthesis(top)}'

    def part_options(self) -> list[str]:
        timing_first = ["--placer-heap-timingweight", "30", "--placer-heap-critexp", "4"]
        return [*super().part_options(), *timing_first]
