"""Any Verilog module, and a harness that brings its ports down to a board's few pins."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amaranth import Cat, ClockSignal, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip import tools
from artchip.boards.flow.toolchain import find_tool
from artchip.hw.pipeline import register
from artchip.hw.verilog import to_verilog


@dataclass(frozen=True)
class Design:
    """Verilog and its top module, whose clock and reset, if it has them, are `clk` and `rst`."""

    verilog: str
    top: str

    @classmethod
    def of(cls, design: "Design | wiring.Component", top: str = "subject") -> "Design":
        return design if isinstance(design, Design) else cls(to_verilog(design, top), top)

    def ports(self) -> dict[str, Any]:
        """Yosys' record of each port, by name."""
        yosys = find_tool("yosys")
        script = "read_verilog -lib design.v; write_json ports.json"

        def read(folder: Path) -> None:
            (folder / "design.v").write_text(self.verilog, encoding="utf-8")
            yosys.run(["-q", "-p", script], folder)

        path = tools.cached("ports.json", [self.verilog, script, yosys.version], read)
        return json.loads(path.read_bytes())["modules"][self.top]["ports"]


class Harness(wiring.Component):
    """Shifts a design's inputs in from `rx` and folds its outputs into `tx`.

    Every port meets a register and matters to a pin, so all paths are timed and none is removed.
    That goes for `rst` too: the board's would add a long wire from the PLL to the design's paths.
    """

    rx: In(1)  # type: ignore[valid-type]
    tx: Out(1)  # type: ignore[valid-type]
    busy: Out(1)  # type: ignore[valid-type]

    def __init__(self, design: Design) -> None:
        self._design = design
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        wires, inputs, outputs = {}, [], []
        for name, port in self._design.ports().items():
            if port["direction"] == "output":
                wires[f"o_{name}"] = Signal(len(port["bits"]), name=name)
                outputs.append(wires[f"o_{name}"])
            elif name == "clk":
                wires["i_clk"] = ClockSignal()
            else:
                wires[f"i_{name}"] = register(len(port["bits"]), name)
                inputs.append(wires[f"i_{name}"])
        m.submodules.subject = Instance(self._design.top, **wires)

        folded = register(len(Cat(outputs)), "folded")
        m.d.sync += [Cat(inputs).eq(Cat(self.rx, *inputs)), folded.eq(folded << 1 ^ Cat(outputs))]
        m.d.comb += self.tx.eq(folded[-1])
        return m


def harnessed(design: Design) -> Design:
    harness = Design.of(Harness(design), "harness")
    return Design(design.verilog + harness.verilog, harness.top)
