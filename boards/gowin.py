"""Gowin GW1N and GW2A, through Project Apicula."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from importlib.resources import files
from typing import Any, ClassVar, NamedTuple, Self

from amaranth import Const, Instance, Module
from amaranth.lib import io

from artchip.boards.family import SHAPES_18K, Family, Pll, Resources, known_part
from artchip.boards.flow.timing import Delays


class _Die(NamedTuple):
    resources: Resources
    vco_mhz: tuple[int, int]  # as Apicula's packer checks it
    clock_mhz: float
    wire_scale: float = 1  # as Apicula's authors found it, on the vendor's own routes


_DIES = {
    "GW1N-1": _Die(Resources(1152, 4, 0), (400, 900), 54),
    "GW1N-9": _Die(Resources(8640, 26, 20), (400, 1000), 54),
    "GW1N-9C": _Die(Resources(8640, 26, 20), (400, 1200), 54),
    "GW2A-18": _Die(Resources(20736, 46, 48), (500, 1250), 90, 1.07),
    "GW2A-18C": _Die(Resources(20736, 46, 48), (500, 1250), 90, 1.07),
}
_VCO_DIVIDERS = (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)
_LEAST_COMPARED, _MOST_OUT = 3, 400
# From the multiplier's input register to its output: 2.32 ns in the vendor's timing model of the
# GW1N-9C, and 2.40 in the GW2A's data sheet. Yosys uses none of its registers.
_MULTIPLIER = 2.4
# nextpnr 0.11 has delays for a LUT4 alone, and places as if no path crossed a smaller LUT.
_WIDEN = """(* techmap_celltype = "LUT1 LUT2 LUT3" *)
module widen(output F, input I0, I1, I2);
  parameter INIT = 0, _TECHMAP_CELLTYPE_ = "";
  case (_TECHMAP_CELLTYPE_)
    "LUT1": LUT4 #(.INIT({8{INIT[1:0]}})) _TECHMAP_REPLACE_ (.F(F), .I0(I0));
    "LUT2": LUT4 #(.INIT({4{INIT[3:0]}})) _TECHMAP_REPLACE_ (.F(F), .I0(I0), .I1(I1));
    "LUT3": LUT4 #(.INIT({2{INIT[7:0]}})) _TECHMAP_REPLACE_ (.F(F), .I0(I0), .I1(I1), .I2(I2));
  endcase
endmodule
"""


@dataclass(frozen=True)
class Gowin(Family):
    """`die` is Apicula's name for the part's family. Multipliers are counted as 18 × 18."""

    device: str
    die: str

    nextpnr = "nextpnr-himbaechel-gowin"
    constraints = "top.cst"
    bitstream_suffix = ".fs"
    pulled_up: ClassVar = {"IO_TYPE": "LVCMOS33", "PULL_MODE": "UP"}
    techmaps: ClassVar = {"widen.v": _WIDEN}
    lut_ram = True
    ram_registers = False
    ram_shapes = SHAPES_18K
    ram_cost = 128
    dsp_bits = 18
    # Flip-flops and carries compete for three cells in every four, and run out long before LUTs.
    most_full = 0.54
    lut_costs: ClassVar = {
        "control": 289,
        "counters": 15,
        "link": 647,
        "link port": 1.87,
        "store": 444,
        "store port": 2.58,
        "whole ports": 1.11,
        "part": 0.188,
        "update": 5.6,
        "slow update": 1.82,
        "small RAMs": 3.26,
        "lanes": 2.45,
        "chain": 0.936,
        "ranking": 5.2,
        "pivots": 1.16,
        "stacks": 2.07,
        "banks": 0.595,
        "lifelong": 742,
        "lifelong lanes": 3.66,
        "lifelong update": 14.9,
        "pruning": 3.95,
    }

    @classmethod
    def of(cls, platform: Any) -> Self:
        # An R is a die with memory beside it in the package.
        return cls(platform.part, platform.family.replace("R-", "-"))

    @property
    def resources(self) -> Resources:
        return known_part(_DIES, self.die).resources

    @property
    def clock_mhz(self) -> float:
        return _DIES[self.die].clock_mhz

    @property
    def wire_scale(self) -> float:
        return _DIES[self.die].wire_scale

    def synthesis(self, top: str) -> str:
        synth = f"synth_gowin -family {self.die[:4].lower()} -nowidelut -setundef -top {top}"
        return f"{synth}; techmap -map widen.v"

    def part_options(self) -> list[str]:
        return ["--device", self.device, "--vopt", f"family={self.die}"]

    def file_options(self) -> list[str]:
        # By default the placer can spend hours on a part that is too full before it says so.
        impatient = "--placer-heap-cell-placement-timeout", "256"
        return ["--vopt", f"cst={self.constraints}", *impatient]

    def used(self, cells: Mapping[str, int]) -> Resources:
        small, whole, large = (cells.get(f"MULT{bits}X{bits}", 0) for bits in (9, 18, 36))
        return Resources(cells["LUT4"], cells["BSRAM"], (small + 1) // 2 + whole + 4 * large)

    def multipliers(self, a_bits: int, b_bits: int) -> float:
        """Two small products share one."""
        return super().multipliers(a_bits, b_bits) / (2 if max(a_bits, b_bits) <= 9 else 1)

    @cached_property
    def _delays(self) -> dict[str, Delays]:
        """By a pattern for the kinds of cell, from Apicula's copy of the vendor's timing."""
        from apycula.chipdb import load_chipdb  # slow to import, and needed only after routing

        timing = load_chipdb(str(files("apycula") / f"{self.die}.msgpack.xz")).timing
        tables = timing[re.split(r"(?=C\d/I\d$)", self.device)[-1]]

        def worst(table: str, name: str) -> float:
            return max(tables[table][name])

        return {
            # Among them is the LUT that nextpnr puts before a lone flip-flop, after it has placed.
            r"LUT\d": Delays({f"I{n}": worst("lut", f"{pin}_f") for n, pin in enumerate("abcd")}),
            r"MULT\d.*": Delays({"A": _MULTIPLIER, "B": _MULTIPLIER}),
            r"RAM16.*": Delays(setup={"DI": worst("sram", "clk_di_set")}),
            r"DFF.*": Delays(
                setup={"D": worst("dff", "di_clksetpos"), "*": worst("dff", "ce_clksetpos")},
                clock_to_out=worst("dff", "clk_qpos"),
            ),
            r"(SP|SDP|DP|pROM)(X9)?B?": Delays(
                setup={"*": worst("bram", "clk_ce_set")},
                clock_to_out=worst("bram", "clk_do_bypass"),
            ),
        }

    def delays(self, kind: str, parameters: Mapping[str, str]) -> list[Delays]:
        return [delays for kinds, delays in self._delays.items() if re.fullmatch(kinds, kind)]

    def plls(self, input_mhz: Fraction) -> Iterator[Pll]:
        lowest, highest = _DIES[self.die].vco_mhz
        for divider in range(1, input_mhz // _LEAST_COMPARED + 1):
            for feedback in range(1, 65):
                mhz = input_mhz * feedback / divider
                legal = [output for output in _VCO_DIVIDERS if lowest < mhz * output < highest]
                if legal and mhz <= _MOST_OUT:
                    parameters = {
                        "FCLKIN": f"{float(input_mhz):g}",
                        "IDIV_SEL": divider - 1,
                        "FBDIV_SEL": feedback - 1,
                        "ODIV_SEL": legal[len(legal) // 2],
                    }
                    yield Pll(mhz, parameters)

    def add_pll(self, m: Module, pll: Pll, pin: Any, clock: Any, locked: Any) -> None:
        m.submodules.oscillator = oscillator = io.Buffer("i", pin)
        unused = {"RESET": 1, "RESET_P": 1, "CLKFB": 1, "FBDSEL": 6, "IDSEL": 6, "ODSEL": 6}
        unused |= {"PSDA": 4, "DUTYDA": 4, "FDLY": 4}
        m.submodules.pll = Instance(
            "rPLL",
            p_DEVICE=self.die,
            **self._parameters(pll),
            **{f"i_{name}": Const(0, width) for name, width in unused.items()},
            i_CLKIN=oscillator.i,
            o_CLKOUT=clock,
            o_LOCK=locked,
        )
