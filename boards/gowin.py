"""Gowin GW1N, through Project Apicula."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

from amaranth import Const, Instance, Module
from amaranth.lib import io

from artchip.boards.family import SHAPES_18K, Family, Pll, Resources

_VCO_DIVIDERS = (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)


@dataclass(frozen=True)
class Gowin(Family):
    """`die` is Apicula's name for the part's family. Multipliers are counted as 18 × 18."""

    device: str
    die: str

    synthesis = "synth_gowin -nowidelut -setundef -top {top}"
    nextpnr = "nextpnr-himbaechel-gowin"
    constraints = "top.cst"
    bitstream_suffix = ".fs"
    lut_ram = True
    ram_registers = False
    ram_shapes = SHAPES_18K
    ram_cost = 128
    dsp_bits = 18
    # Flip-flops and carries compete for three cells in every four, and run out long before LUTs.
    most_full = 0.44
    # nextpnr leaves Gowin multipliers untimed, and reports higher clocks than the vendor's tool.
    trusted = 0.8
    lut_costs: ClassVar = {
        "control": 1120,
        "lanes": 3.35,
        "ranking": 2.88,
        "pivots": 1.19,
        "node": 1.77,
        "folded node": 1.43,
        "update": 5.17,
        "slow update": 1.39,
        "stacks": 2.96,
        "banks": 1.15,
        "pruning": 4.42,
    }

    def part_options(self) -> list[str]:
        return ["--device", self.device, "--vopt", f"family={self.die}"]

    def file_options(self) -> list[str]:
        # By default the placer spends hours on a part that is too full before it says so.
        patience = ["--placer-heap-cell-placement-timeout", "256"]
        return ["--vopt", f"cst={self.constraints}", "--write", "routed.json", *patience]

    def packer(self, bitstream: str) -> list[str]:
        return ["gowin_pack", "-d", self.die, "-o", bitstream, "routed.json"]

    def used(self, cells: Mapping[str, int]) -> Resources:
        dsps = (cells["MULT9X9"] + 1) // 2 + cells["MULT18X18"] + 4 * cells["MULT36X36"]
        return Resources(cells["LUT4"], cells["BSRAM"], dsps)

    def plls(self, input_mhz: Fraction) -> Iterator[Pll]:
        for divider in range(1, int(input_mhz / 3) + 1):
            for feedback in range(1, 65):
                mhz = input_mhz * feedback / divider
                legal = [output for output in _VCO_DIVIDERS if 400 < mhz * output < 1200]
                if legal and mhz <= 400:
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
