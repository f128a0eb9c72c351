"""Lattice iCE40."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any, ClassVar, Self

from amaranth import Const, Instance, Module
from amaranth.lib import io

from artchip.boards.family import Family, Pll, RamShape, Resources, known_part
from artchip.boards.flow.timing import Delays

# nextpnr uses the whole die, so a part that is sold as smaller has what its larger twin has.
_DIES = {
    "lp384": "384",
    **dict.fromkeys(("lp1k", "hx1k"), "1k"),
    **dict.fromkeys(("lp4k", "hx4k", "lp8k", "hx8k"), "8k"),
    **dict.fromkeys(("up3k", "up5k"), "5k"),
}
_RESOURCES = {
    "384": Resources(384, 0, 0),
    "1k": Resources(1280, 16, 0),
    "8k": Resources(7680, 32, 0),
    "5k": Resources(5280, 30, 8),
}
_CLOCKS_MHZ = {"up": 39, "lp": 40, "hx": 60}
# The pins that a PLL takes over, from IceStorm's chip database. Other packages have no PLL.
_PLL_PADS = {
    "1k": {"cb121": "L9", "cb132": "P7", "cm121": "J5", "cm81": "H4", "qn84": "A14", "tq144": "49"},
    "8k": {"bg121": "L5 B6", "cb132": "P7 A6", "cm121": "L5 B6", "cm225": "N7 D8", "cm81": "G4"}
    | {"ct256": "R9 F7", "tq144": "49 129"},
    "5k": {"sg48": "35", "uwg30": "B3"},
}
_FILTER_STEPS_MHZ = (17, 26, 44, 66, 101)

# Nanoseconds, from IceStorm's timings_up5k.txt, the slowest family. nextpnr takes each for 0.1.
_DELAYS = {
    "ICESTORM_LC": Delays(setup={"SR": 0.53}),
    "ICESTORM_RAM": Delays(setup={"*": 0.52}),
    "ICESTORM_SPRAM": Delays(setup={"*": 0.41}, clock_to_out=1.83),
}
# The same file gives whole modes of the multiplier. A stage is the difference of two of them.
_PRODUCTS, _SUM, _ACCUMULATOR = 4.2, 3.1, 2.8
_INPUT, _OUTPUT = 0.3, 2.12
# Each half of the product has an output register of its own.
_HALVES = {"BOT": r"O_(\d|1[0-5])", "TOP": r"O_(1[6-9]|[23]\d)|.*CO"}
_PRODUCT_REGISTERS = "TOP_8x8_MULT_REG", "BOT_8x8_MULT_REG", "PIPELINE_16x16_MULT_REG1"


@dataclass(frozen=True)
class Ice40(Family):
    """`device` and `package` are as nextpnr names them."""

    device: str
    package: str

    nextpnr = "nextpnr-ice40"
    constraints = "top.pcf"
    bitstream_suffix = ".bin"
    pulled_up: ClassVar = {"IO_STANDARD": "SB_LVCMOS", "PULLUP": 1}
    lut_ram = False
    ram_registers = False
    ram_shapes = tuple(RamShape(4096 // width, width, 1) for width in (2, 4, 8, 16))
    ram_cost = 64
    dsp_bits = 16
    least_product = 11
    most_full = 0.94
    lut_costs: ClassVar = {
        "control": 11.4,
        "counters": 34.5,
        "link": 771,
        "link port": 1.54,
        "store": 666,
        "store port": 4.09,
        "whole ports": 2.1,
        "part": 3.89,
        "update": 1.15,
        "slow update": 1.62,
        "small RAMs": 2.55,
        "lanes": 2.64,
        "chain": 2.61,
        "ranking": 10.8,
        "pivots": 1.79,
        "stacks": 3.28,
        "banks": 0.466,
        "lifelong": 824,
        "lifelong lanes": 4.56,
        "lifelong update": 12.9,
    }

    @classmethod
    def of(cls, platform: Any) -> Self:
        return cls(platform.device.lower().removeprefix("ice40"), platform.package.lower())

    @property
    def resources(self) -> Resources:
        return _RESOURCES[known_part(_DIES, self.device)]

    @property
    def clock_mhz(self) -> float:
        return _CLOCKS_MHZ[self.device[:2]]

    def synthesis(self, top: str) -> str:
        synth = f"synth_ice40 {'-dsp ' * bool(self.resources.dsps)}-top {top}"
        # Yosys 0.71 shuffles a RAM's contents with XORs, so undefined padding destroys the bits
        # beside it. Mapping the RAMs by hand gives a chance to zero the padding first.
        rams = "memory_libmap -lib +/ice40/brams.txt -lib +/ice40/spram.txt -no-auto-huge; "
        rams += "setundef -zero -params t:$__ICE40_RAM4K_"
        # Yosys puts a product's register before the multiplier's last adder. After it, the
        # comparison that follows has 3 ns more.
        early = " ".join(f"r:{name}=1'b1 %i" for name in _PRODUCT_REGISTERS)
        moved = " ".join(f"-set {name} 1'b0" for name in _PRODUCT_REGISTERS)
        late = "PIPELINE_16x16_MULT_REG2"
        return (
            f"{synth} -run :map_ram; {rams}; {synth} -run map_ram:; "
            f"setparam {moved} -set {late} 1'b1 t:SB_MAC16 r:{late}=1'b0 %i {early}"
        )

    def part_options(self) -> list[str]:
        return [f"--{self.device}", "--package", self.package]

    def file_options(self) -> list[str]:
        return ["--pcf", self.constraints, "--asc", "top.asc"]

    def used(self, cells: Mapping[str, int]) -> Resources:
        return Resources(*(cells.get(f"ICESTORM_{kind}", 0) for kind in ("LC", "RAM", "DSP")))

    def delays(self, kind: str, parameters: Mapping[str, str]) -> list[Delays]:
        if kind == "ICESTORM_DSP":
            return [_multiplier(parameters, half) for half in _HALVES]
        return [_DELAYS[kind]] if kind in _DELAYS else []

    @property
    def _pll_pads(self) -> list[str]:
        return _PLL_PADS.get(_DIES[self.device], {}).get(self.package, "").split()

    def plls(self, input_mhz: Fraction) -> Iterator[Pll]:
        for divr in range(16 if self._pll_pads and input_mhz <= 133 else 0):
            compared = input_mhz / (divr + 1)
            if compared < 10:
                break
            band = 1 + sum(compared >= step for step in _FILTER_STEPS_MHZ)
            for divf, divq in product(range(128), range(1, 7)):
                vco = compared * (divf + 1)
                if 533 <= vco <= 1066 and 16 <= vco / 2**divq <= 275:
                    dividers = {"DIVR": divr, "DIVF": divf, "DIVQ": divq, "FILTER_RANGE": band}
                    yield Pll(vco / 2**divq, dividers)

    def add_pll(self, m: Module, pll: Pll, pin: Any, clock: Any, locked: Any) -> None:
        if isinstance(pin, io.SingleEndedPort) and pin.io.metadata[0].name in self._pll_pads:
            kind, source = "SB_PLL40_PAD", {"i_PACKAGEPIN": pin.io}
        else:
            m.submodules.oscillator = oscillator = io.Buffer("i", pin)
            kind, source = "SB_PLL40_CORE", {"i_REFERENCECLK": oscillator.i}
        m.submodules.pll = Instance(
            kind,
            p_FEEDBACK_PATH="SIMPLE",
            **self._parameters(pll),
            **source,
            i_RESETB=Const(1),
            i_BYPASS=Const(0),
            o_PLLOUTGLOBAL=clock,
            o_LOCK=locked,
        )


def _multiplier(parameters: Mapping[str, str], half: str) -> Delays:
    """nextpnr takes each port of an SB_MAC16 for a register's, wherever its registers are."""

    def value(name: str) -> int:
        return int(parameters.get(name, "0"), 2)

    select = value(f"{half}OUTPUT_SELECT")
    accumulates = select in (0, 1)
    # Each stage's delay, and whether a register follows it.
    stages = [
        (_PRODUCTS, all(map(value, _PRODUCT_REGISTERS))),
        (_SUM, value("PIPELINE_16x16_MULT_REG2")),
        (_ACCUMULATOR * accumulates, select == 1),
    ]
    through, setup, launches, inner = {}, {}, [], [0.0]
    for port in "ABCD" if accumulates else "AB":
        spans = [0.0]
        for delay, registered in (_INPUT, value(f"{port}_REG")), *stages[2 * (port in "CD") :]:
            spans[-1] += delay
            spans += [0.0] * bool(registered)
        if len(spans) == 1:
            through[port] = spans[0] + _OUTPUT
        else:
            setup[port] = spans[0]
            launches.append(spans[-1] + _OUTPUT)
            inner += [span + _OUTPUT for span in spans[1:-1]]
    return Delays(through, setup, max(launches, default=None), max(inner), _HALVES[half])
