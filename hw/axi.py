"""A core behind AXI4-Stream for samples and results, and AXI4-Lite for everything else."""

from typing import Any

from amaranth import ClockDomain, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.bus.axi_lite import AxiLite, lite_signature
from artchip.hw.bus.axi_streams import AxiStreams, stream_members
from artchip.hw.bus.registers import Registers
from artchip.hw.core import Core
from artchip.hw.flat_ports import expose, ports_of
from artchip.hw.image import Image
from artchip.hw.spec import CoreSpec


class AxiPorts(wiring.Component):
    """A core behind three AXI interfaces, with flat ports that block-design tools recognise.

    A command from the registers goes in between two samples, so it finishes only after the results
    before it are taken.

    Members
    -------
    aclk, aresetn : the clock, and a synchronous reset that is active low
    s_axis_* : samples, to classify or to learn
    m_axis_* : a result for each sample
    s_axil_* : the registers, for any command. ID reads `identity`
    irq : high while an enabled interrupt is pending

    Latency: the core's own, for a sample.
    """

    def __init__(self, core: Core, identity: int = 0) -> None:
        self._core, self._identity = core, identity
        self._interfaces = stream_members(core.spec) | {"s_axil": In(lite_signature(core.spec))}
        flat = {
            f"{prefix}_{name}": member
            for prefix, interface in self._interfaces.items()
            for name, member in interface.signature.members.items()
        }
        super().__init__({"aclk": In(1), "aresetn": In(1)} | flat | {"irq": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]
        m.submodules.core = core = self._core
        m.submodules.streams = streams = AxiStreams(core.spec, core.in_flight)
        m.submodules.registers = registers = Registers(core.spec, self._identity)
        m.submodules.lite = lite = AxiLite(core.spec)
        wiring.connect(m, lite.access, registers.access)
        wiring.connect(m, registers.core, streams.registers)
        wiring.connect(m, streams.core.command, core.command)
        wiring.connect(m, core.result, streams.core.result)
        m.d.comb += [registers.unfamiliar.eq(streams.unfamiliar), self.irq.eq(registers.irq)]

        for prefix, inner in zip(
            self._interfaces, (streams.s_axis, streams.m_axis, lite.bus), strict=True
        ):
            expose(m, self, {f"{prefix}_{name}": port for name, port in ports_of(inner).items()})
        return m


class AxiCore(AxiPorts):
    """`AxiPorts` around the core `spec`, which powers up holding `image`."""

    def __init__(self, spec: CoreSpec, image: Image | None = None, identity: int = 0) -> None:
        super().__init__(Core(spec, image), identity)
