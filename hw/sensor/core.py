"""A core with a front end before it: raw samples in, decisions out."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import timing
from artchip.hw.commands import Op, Status, core_signature
from artchip.hw.pipeline import less, register
from artchip.hw.sensor.front_end import WindowCoder
from artchip.hw.sensor.program import Program
from artchip.hw.sensor.ring import sample_stream
from artchip.hw.spec import CoreSpec, ceil_div

_SPARE_CYCLES = 8  # for the handshakes here, and any wrapper around the core


def decision_stream(spec: CoreSpec) -> stream.Signature:
    """A window's result. `status` is OK if it was classified, and else as the core gives it."""
    fields = {"status": Status, "familiar": 1, "label": spec.label_bits}
    return stream.Signature(data.StructLayout(fields | {"distance": spec.overlap_bits}))


def step_cycles(program: Program, spec: CoreSpec) -> int:
    """Cycles between time steps at which no sample ever waits, while the host is silent.

    It allows for one scan of a full memory a window. A lesson that takes more makes samples wait.
    """
    slots = spec.transfers * (spec.port_features + 1)
    learn = timing.learn_cycles(spec, spec.rows, 1) if spec.learning else 0
    core = max(learn, timing.classify_latency(spec, spec.rows))
    busy = program.cycles + slots + core + _SPARE_CYCLES
    channels = program.front_end.channels
    return ceil_div(busy * channels, program.room + 1)


class SensorCore(wiring.Component):
    """Any core, which also classifies or learns each window of a sensor. It is a core itself.

    A window takes the core between two of the host's commands, and has it until its decision is
    taken. A reset drops the samples that are buffered.

    Members
    -------
    command, result : as any core has them
    sample : In(sample_stream)
    decision : Out(decision_stream)
        One for each window. A window whose last sample had `teach` is learned as `label`.

    Latency: none is added to the host's commands. `step_cycles` gives the rate of samples.
    """

    def __init__(self, core: Any, program: Program) -> None:
        spec = self.spec = core.spec
        self.latency, self.in_flight = core.latency, core.in_flight
        self.program, self._core = program, core
        super().__init__(
            dict(core_signature(spec).members)
            | {"sample": In(sample_stream(program, spec.label_bits))}
            | {"decision": Out(decision_stream(spec))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, bits = self.spec, self.spec.format.bits
        m.submodules.core = core = self._core
        m.submodules.coder = coder = WindowCoder(self.program, spec.label_bits)
        wiring.connect(m, wiring.flipped(self.sample), coder.i)
        command, result = core.command, core.result
        m.d.comb += [
            command.payload.eq(self.command.payload),
            self.result.payload.eq(result.payload),
        ]
        m.d.comb += [self.decision.p[x].eq(result.p[x]) for x in ("status", "label", "distance")]
        m.d.comb += self.decision.p.familiar.eq(result.p.familiar & ~coder.far)

        # Codes are gathered into a transfer, and zeros pad the last ones.
        slots = spec.transfers * spec.port_features
        codes, full = register(spec.port_features * bits, "codes"), Signal()
        gathered, filled = Signal(range(slots + 1)), Signal(range(spec.port_features))
        padding = ~less(gathered, spec.format.features) & (slots > spec.format.features)
        last = gathered == slots
        m.d.comb += coder.o.ready.eq(~full)
        with m.If(~full & (coder.o.valid | (padding & ~last))):
            closes = filled == spec.port_features - 1
            m.d.sync += [
                codes.eq(Cat(codes[bits:], Mux(padding, 0, coder.o.payload))),
                gathered.eq(gathered + 1),
                filled.eq(Mux(closes, 0, filled + 1)),
                full.eq(closes),
            ]

        owed, between = Signal(range(core.in_flight + 1)), Signal(init=1)
        sent, answered = (x.valid & x.ready & x.p.last.all() for x in (self.command, self.result))
        with m.If(sent ^ answered):
            m.d.sync += owed.eq(owed + Mux(sent, 1, -1))
        with m.If(self.command.valid):  # a transfer that is on offer must stay so
            m.d.sync += between.eq(sent)

        ours = Signal()
        with m.If(ours):
            m.d.comb += [
                command.valid.eq(full),
                command.p.op.eq(Mux(coder.teach, Op.LEARN, Op.CLASSIFY)),
                command.p.label.eq(coder.label),
                command.p.last.eq(last),
                command.p.data.eq(codes),
                self.decision.valid.eq(result.valid),
                result.ready.eq(self.decision.ready),
                coder.release.eq(result.valid & self.decision.ready),
            ]
            with m.If(full & command.ready):
                m.d.sync += full.eq(0)
            with m.If(coder.release):
                m.d.sync += [ours.eq(0), gathered.eq(0), between.eq(1)]
        with m.Else():
            m.d.comb += [self.result.valid.eq(result.valid), result.ready.eq(self.result.ready)]
            with m.If(full & between):
                m.d.sync += [between.eq(1), ours.eq(owed == 0)]
            with m.Else():
                m.d.comb += [
                    command.valid.eq(self.command.valid),
                    self.command.ready.eq(command.ready),
                ]
        return m
