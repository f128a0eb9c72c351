"""A LiteX system with a VexRiscv and one RAM, which the test reaches through a spare port."""

import re
from pathlib import Path

import numpy as np
from litex.build.generic_platform import GenericPlatform
from litex.gen.fhdl.verilog import convert
from litex.soc.integration import export
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect import wishbone
from migen import ClockDomain, Memory, Signal

from artchip.sim.jit.simulator import Simulator
from tests.integration.folders import run

RAM_BYTES, REPORT = 0x10000, 0xC000
INPUTS = ["adr", "dat_w", "we"]
LINKER_SCRIPT = f"""SECTIONS {{
    .text 0 : {{ *(.start) *(.text*) *(.*data*) }}
    .bss : {{ *(.*bss*) }}
    .report {REPORT} (NOLOAD) : {{ *(.report) }}
}}"""


class System(SoCCore):
    def __init__(self):
        platform = GenericPlatform("simulated", [], name="system")
        parts = {"with_uart": False, "with_ctrl": False, "integrated_sram_size": 0}
        super().__init__(platform, 50e6, cpu_type="vexriscv", cpu_reset_address=0, **parts)
        self.cd_sys = ClockDomain("sys")
        self.cd_sys.clk.name_override, self.cd_sys.rst.name_override = "clk", "rst"
        words = Memory(32, RAM_BYTES // 4)
        self.ram = wishbone.SRAM(words)
        self.bus.add_slave("rom", self.ram.bus, SoCRegion(origin=0, size=RAM_BYTES))
        self.specials += (spare := words.get_port(write_capable=True))
        self.pins = {x: Signal(len(getattr(spare, x)), name_override=x) for x in [*INPUTS, "dat_r"]}
        self.comb += [getattr(spare, x).eq(self.pins[x]) for x in INPUTS]
        self.comb += self.pins["dat_r"].eq(spare.dat_r)

    def verilog(self):
        ios = {self.cd_sys.clk, self.cd_sys.rst, *self.pins.values()}
        top = convert(self, ios=ios, name="system", platform=self.platform).main_source
        sources = [Path(path).read_text() for path, *_ in self.platform.sources]
        return re.sub(r"//.*", "", "\n".join([top, *sources]))  # the comments have the date

    def addresses(self):
        """LiteX's own C definitions."""
        text = export.get_mem_header(self.bus.regions) + export.get_soc_header(self.constants)
        text += export.get_csr_header(self.csr_regions, self.constants)
        return "\n".join(re.findall(r"^#define (?:CSR_|CROPS_).*", text, re.MULTILINE))


def compiled(source, folder):
    """With no C library, and with any warning an error."""
    (folder / "link.ld").write_text(LINKER_SCRIPT)
    target = ["-march=rv32im", "-misa-spec=2.2", "-mabi=ilp32", "-ffreestanding", "-nostdlib"]
    options = ["-O2", "-Wall", "-Wextra", "-Werror", "-I.", "-Tlink.ld"]
    command = ["riscv64-unknown-elf-gcc", *target, *options, source, "-lgcc", "-o", "main.elf"]
    for step in command, ["riscv64-unknown-elf-objcopy", "-Obinary", "main.elf", "main.bin"]:
        status, log = run(*step, cwd=folder)
        assert status == 0, log
    return (folder / "main.bin").read_bytes()


def booted(verilog, program, report_words, most_cycles):
    """The words at REPORT, once the program has set the first."""
    system = Simulator(verilog)
    system.port("rst")[0] = 1
    for at, word in enumerate(np.frombuffer(program + bytes(-len(program) % 4), "<u4")):
        system.port("adr")[0], system.port("dat_w")[0] = at, word
        system.play("we", [1, 0], "we")
    system.port("rst")[0] = 0

    def read(at, cycles=2):
        system.port("adr")[0] = REPORT // 4 + at
        system.play("we", np.zeros(cycles), "we")
        return system.port("dat_r")[0]

    while not read(0, 20_000):
        assert system.cycle < most_cycles, "the firmware did not finish"
    return np.array([read(at) for at in range(report_words)], "<u4")
