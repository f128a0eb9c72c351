"""Faults planted in a core by Yosys' `mutate`, all in one design so that it compiles once."""

import re
from pathlib import Path

from artchip import tools
from artchip.hw.image import Image
from artchip.hw.verilog import core_verilog
from artchip.sim.device import SimulatedCore

# Dead logic goes first, since a fault in it shows nothing. Registers stay plain, so that their
# enables and resets are logic that can be mutated.
_READ = (
    "read_verilog core.v; hierarchy -auto-top; proc; flatten -noscopeinfo; "
    "opt -full -nodffe -nosdff; wreduce; opt_clean"
)
# Clocks, and the ports that only describe a memory, cannot be switched while a simulation runs.
# A switch at a register's output would lose its initial value, even when off.
_FIXED = re.compile(r"-port (CLK|ARST|SRST|Q) |\$meminit|\$memrd\S* -port EN ")


class Mutants:
    """`faults[n]` describes the nth: one bit of a cell's port is stuck, inverted or crossed."""

    def __init__(self, image: Image, count: int, seed: int = 0) -> None:
        self._spec, self._source = image.spec, core_verilog(image.spec, image)
        listed = self._yosys(f"mutate -list {2 * count} -seed {seed} -o out").splitlines()
        self.faults = [fault for fault in listed if not _FIXED.search(fault)][:count]
        planted = [f"{fault} -ctrl mutant 16 {n + 1}" for n, fault in enumerate(self.faults)]
        self._verilog = self._yosys(*planted, "write_verilog out")

    def core(self, fault: int | None) -> SimulatedCore:
        """A core just powered up, with that one fault or none."""
        core = SimulatedCore(self._spec, verilog=self._verilog)
        core.simulator.port("mutant")[0] = 0 if fault is None else fault + 1
        return core

    def _yosys(self, *steps: str) -> str:
        script = "\n".join([_READ, *steps, ""])

        def make(folder: Path) -> None:
            (folder / "core.v").write_text(self._source, encoding="utf-8")
            (folder / "job.ys").write_text(script, encoding="utf-8")
            tools.run("Yosys", [*tools.yowasp("yosys"), "-q", "job.ys"], folder)

        return tools.cached("out", [self._source, script], make).read_text(encoding="utf-8")
