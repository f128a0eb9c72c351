"""A core behind AXI4-Stream for samples and results, and AXI4-Lite for everything else."""

from typing import Any

from amaranth import Cat, ClockDomain, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.bus.register_map import RESULT_BEAT, code_bytes, sample_user
from artchip.hw.bus.registers import AxiRegisters, lite_signature
from artchip.hw.commands import Op
from artchip.hw.core import Core
from artchip.hw.dispatcher import queue_depth
from artchip.hw.image import Image
from artchip.hw.pipeline import queue
from artchip.hw.pruning.speculation import WINDOW
from artchip.hw.spec import CoreSpec

# Kept for each command in flight, since results come back in order.
_ORIGIN = data.StructLayout({"registers": 1, "last": 1})


def axi_signature(spec: CoreSpec) -> wiring.Signature:
    """Flat ports, named so that block-design tools recognise the three interfaces."""
    lite = lite_signature(spec).flip().members
    return wiring.Signature(
        {
            "aclk": In(1),
            "aresetn": In(1),
            "s_axis_tvalid": In(1),
            "s_axis_tready": Out(1),
            "s_axis_tdata": In(8 * code_bytes(spec) * spec.format.features),
            "s_axis_tuser": In(sample_user(spec).size),
            "s_axis_tlast": In(1),
            "m_axis_tvalid": Out(1),
            "m_axis_tready": In(1),
            "m_axis_tdata": Out(RESULT_BEAT.size),
            "m_axis_tlast": Out(1),
        }
        | {f"s_axil_{name}": member for name, member in lite.items()}
    )


class AxiCore(wiring.Component):
    """Gives one beat on `m_axis` for each on `s_axis`, with its TLAST, and adds no cycle to either.

    A command from the registers goes in between two samples, so it finishes only after the results
    before it are taken. `artchip.hw.bus.register_map` has the layouts, and `identity` is the ID
    register.
    """

    def __init__(self, spec: CoreSpec, image: Image | None = None, identity: int = 0) -> None:
        self._spec, self._core = spec, Core(spec, image)
        self._registers = AxiRegisters(spec, identity)
        super().__init__(axi_signature(spec))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]
        m.submodules.core, m.submodules.registers = self._core, self._registers

        for name, member in lite_signature(self._spec).members.items():
            outer, inner = getattr(self, f"s_axil_{name}"), getattr(self._registers.bus, name)
            m.d.comb += inner.eq(outer) if member.flow == Out else outer.eq(inner)

        # The core also holds a command on its way in and a result on its way out.
        in_flight = WINDOW if self._spec.prune else queue_depth(self._spec)
        sent, awaited = queue(m, _ORIGIN, in_flight + 4, "origins")
        self._merge(m, sent)
        self._split(m, awaited)
        return m

    def _merge(self, m: Module, sent: Any) -> None:
        command, given = self._core.command, self._registers.command
        user = sample_user(self._spec)(self.s_axis_tuser)
        granted, ready = Signal(), command.ready & sent.ready
        # The grant moves only between commands, so that an offer to the core is never withdrawn.
        with m.If(ready | ~(granted | self.s_axis_tvalid)):
            m.d.sync += granted.eq(given.valid & ~granted)
        m.d.comb += [
            command.valid.eq((granted | self.s_axis_tvalid) & sent.ready),
            given.ready.eq(ready & granted),
            self.s_axis_tready.eq(ready & ~granted),
            sent.valid.eq(command.valid & command.ready),
            sent.payload.registers.eq(granted),
            sent.payload.last.eq(self.s_axis_tlast & ~granted),
            command.payload.eq(given.payload),
        ]
        with m.If(~granted):
            m.d.comb += [
                command.payload.op.eq(Mux(user.learn, Op.LEARN, Op.CLASSIFY)),
                command.payload.label.eq(user.label),
                command.payload.data[: self._spec.sample_bits].eq(self._sample()),
            ]

    def _sample(self) -> Value:
        """The codes in TDATA, packed. One too large for the format saturates."""
        bits, width = self._spec.format.bits, 8 * code_bytes(self._spec)
        codes = [self.s_axis_tdata.word_select(i, width) for i in range(self._spec.format.features)]
        return Cat(
            code[:bits] | code[bits:].any().replicate(bits) if bits < width else code
            for code in codes
        )

    def _split(self, m: Module, awaited: Any) -> None:
        result, origin, beat = self._core.result, awaited.payload, Signal(RESULT_BEAT)
        m.d.comb += [beat[name].eq(result.payload[name]) for name, _ in RESULT_BEAT]
        m.d.comb += [
            result.ready.eq(origin.registers | self.m_axis_tready),
            awaited.ready.eq(result.valid & result.ready),
            self._registers.result.valid.eq(result.valid & origin.registers),
            self._registers.result.payload.eq(result.payload),
            self.m_axis_tvalid.eq(result.valid & ~origin.registers),
            self.m_axis_tdata.eq(beat),
            self.m_axis_tlast.eq(origin.last),
        ]
