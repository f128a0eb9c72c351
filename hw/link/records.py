"""Between records and the core's streams, one command at a time, with the cycle counter."""

from collections import defaultdict
from itertools import accumulate
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.commands import Op, core_signature
from artchip.hw.link_protocol import BURST, CORE_OPS, CYCLE_BYTES, reply_bytes, request_fields
from artchip.hw.pipeline import delayed, register
from artchip.hw.spec import CoreSpec


class Records(wiring.Component):
    """One shift register holds a command and then its result, so neither needs a multiplexer.

    Each cycle of `take` moves `bit` into a record of `op`, and a pulse on `start` runs it. From
    then until `busy` falls, the result is on its way to `answer`, which shows its lowest byte; each
    cycle of `give` moves it down a bit. `cycles` counts from each command's handshake to its
    result, and wraps.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        inputs = dict.fromkeys(("burst", "bit", "take", "start", "give"), In(1)) | {"op": In(4)}
        outputs = {"busy": Out(1), "answer": Out(8), "cycles": Out(8 * CYCLE_BYTES)}
        super().__init__(inputs | outputs | {"core": Out(core_signature(spec).flip())})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        command, result = self.core.command, self.core.result
        sent, received = register(range(BURST), "sent"), register(range(BURST), "received")
        answered = Signal()
        # All but a burst's last result are dropped at once. The last waits a cycle, to be copied.
        dropping = Signal()
        m.d.comb += result.ready.eq(dropping | answered)
        m.d.sync += answered.eq(result.valid & ~result.ready)
        with m.If(self.start):
            m.d.sync += [command.valid.eq(1), dropping.eq(self.burst), sent.eq(0), received.eq(0)]
        with m.Else():
            with m.If(command.valid & command.ready):
                m.d.sync += [sent.eq(sent + 1), command.valid.eq(self.burst & ~sent.all())]
            with m.If(result.valid & dropping):
                m.d.sync += [received.eq(received + 1), dropping.eq(received != BURST - 2)]
        m.d.sync += self.busy.eq((self.busy | self.start) & ~answered)
        self._shift(m, answered)

        begun = delayed(m, command.valid & command.ready, name="begun", reset=True)
        counting, cycles = Signal(), register(8 * CYCLE_BYTES, "cycles")
        m.d.sync += counting.eq((counting | begun) & ~answered)
        with m.If(counting):
            m.d.sync += cycles.eq(cycles + 1)
        m.d.comb += self.cycles.eq(cycles)
        return m

    def _shift(self, m: Module, answered: Any) -> None:
        """Each opcode chains only the bits of its record. The others are left holding noise."""
        spec, payload = self._spec, self.core.command.payload
        sizes = request_fields(spec, Op.WRITE)
        starts = dict(zip(sizes, accumulate([0, *sizes.values()]), strict=False))
        held = register(8 * max(sum(sizes.values()), reply_bytes(spec, Op.READ)), "held")
        m.d.comb += [payload[name].eq(held[8 * start :]) for name, start in starts.items()]
        m.d.comb += [payload.op.eq(self.op), self.answer.eq(held)]

        # By the last bit of a field and the first of the next, or None for the input: the opcodes.
        joints: dict[tuple[int, int | None], list[int]] = defaultdict(list)
        for op in CORE_OPS:
            fields = request_fields(spec, op)
            firsts = [*(8 * starts[name] for name in fields), None]
            for (name, size), source in zip(fields.items(), firsts[1:], strict=True):
                joints[8 * (starts[name] + size) - 1, source].append(op)
        moved = Signal.like(held, name="moved")
        m.d.comb += moved.eq(held[1:])
        for (last, source), ops in joints.items():
            if source != last + 1:
                joined = delayed(m, self.op.matches(*ops), name="joined")
                with m.If(self.take & joined):
                    m.d.comb += moved[last].eq(self.bit if source is None else held[source])
        with m.If(answered):
            m.d.sync += held.eq(self.core.result.payload)
        with m.Elif(self.take | self.give):
            m.d.sync += held.eq(moved)
