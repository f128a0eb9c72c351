"""The buffer that holds the latest samples, and says when they make a window."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.pipeline import block_ram, less, register
from artchip.hw.sensor.program import Program


def sample_stream(program: Program, label_bits: int) -> stream.Signature:
    """One channel's sample a transfer, the channels of a time step in turn.

    `first` marks channel 0 of a step that does not follow the one before, and drops any unfinished
    window. `teach` and `label` count on the last sample of a window.
    """
    fields = {"value": signed(program.front_end.sample_bits), "first": 1, "teach": 1}
    return stream.Signature(data.StructLayout(fields | {"label": label_bits}))


class Ring(wiring.Component):
    """Members
    -------
    i : In(sample_stream)
        Ready unless `program.room` samples have come since the window that is held, or one is
        held and this is a `first`.
    held : Out(1)
        High from the cycle after a window's last sample until `release`.
    end, teach, label : Out
        The address after that sample, and what came with it.
    address : In
    readable : Out(1)
        Whether `value` will be the sample at `address` in the next cycle. A write takes the port.
    """

    def __init__(self, program: Program, label_bits: int) -> None:
        self._program, place = program, range(program.ring)
        super().__init__(
            {"i": In(sample_stream(program, label_bits)), "held": Out(1), "release": In(1)}
            | {"end": Out(place), "teach": Out(1), "label": Out(label_bits), "address": In(place)}
            | {"readable": Out(1), "value": Out(signed(program.front_end.sample_bits))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        program, i = self._program, self.i
        window, hop = program.window_samples, program.front_end.hop * program.front_end.channels
        read, write = block_ram(m, len(self.value), [0] * program.ring, "samples")
        head = register(range(program.ring), "head")
        due = Signal(range(max(window, hop, 2)), init=window - 1)  # after the next sample
        crowded = less(due, hop - program.room)
        m.d.comb += [
            i.ready.eq(~self.held | ~(crowded | i.p.first)),
            write.en.eq(i.valid & i.ready),
            write.addr.eq(head),
            write.data.eq(i.p.value),
            read.addr.eq(self.address),
            self.readable.eq(read.en),
            self.value.eq(read.data),
        ]
        with m.If(self.release):
            m.d.sync += self.held.eq(0)
        with m.If(write.en):
            m.d.sync += [head.eq(head + 1), due.eq(Mux(i.p.first, window - 2, due - 1))]
            with m.If(Mux(i.p.first, window == 1, due == 0)):
                m.d.sync += [due.eq(hop - 1), self.held.eq(1), self.end.eq(head + 1)]
                m.d.sync += [self.teach.eq(i.p.teach), self.label.eq(i.p.label)]
        return m
