"""Verilog that reads like its source: the same hierarchy, port names, `if`s and `case`s.

Amaranth's own back end writes a netlist, with a numbered wire for each gate and with ports that
follow the nets instead of the components. This one starts from the same lowered design.
"""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from artchip import tools
from artchip.hw.core import Core
from artchip.hw.flat_ports import expose, stream_ports
from artchip.hw.image import Image
from artchip.hw.spec import CoreSpec
from artchip.hw.verilog.hierarchy import write_design
from artchip.hw.verilog.netlist import Netlist

CORE_MODULE = "artchip_core"


class FlatPorts(wiring.Component):
    """Gives each field of a core's two streams a port of its own, unless it has no bits.

    Members
    -------
    cmd_valid, cmd_ready, cmd_op, ... : the `command` stream
    res_valid, res_ready, res_status, ... : the `result` stream

    Latency: none.
    """

    def __init__(self, core: wiring.Component) -> None:
        self._core = core
        members, self._signals = stream_ports(core, cmd="command", res="result")
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = self._core
        expose(m, self, self._signals)
        return m


def to_verilog(design: wiring.Component, name: str, *, described: bool = False) -> str:
    """Verilog-2005 for any component, clocked by `clk` with a synchronous, active-high `rst`.

    Logic that reaches no output is left out, as are `Print` and `Assert`. With `described`, each
    component's docstring stands above its module. Simulators and routes are cached by the text, so
    they do without.
    """
    with tools.no_collection():
        return write_design(Netlist(design, name), described)


def core_verilog(spec: CoreSpec, image: Image | None = None) -> str:
    return to_verilog(FlatPorts(Core(spec, image)), CORE_MODULE)
