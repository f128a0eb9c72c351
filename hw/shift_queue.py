"""A FIFO of flip-flops, for clocks that no RAM can meet."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.pipeline import named, register, thermometer


class ShiftQueue(wiring.Component):
    """Entries shift towards the output, so that it has no multiplexer. It costs a LUT a bit.

    `o.ready` enables every flip-flop. Behind a deep queue, put one of depth 2 as a skid buffer.

    Members
    -------
    i : In(stream(layout))
        `ready` is a flip-flop.
    o : Out(stream(layout))
        One cycle later at the soonest. `valid` and the payload are flip-flops.
    """

    def __init__(self, layout: Any, depth: int) -> None:
        self._layout, self._depth = layout, depth
        super().__init__({"i": In(stream.Signature(layout)), "o": Out(stream.Signature(layout))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pop = named(m, self.o.valid & self.o.ready, "pop")
        occupied = thermometer(m, self._depth, self.i.valid & self.i.ready, pop)
        behind = self.i.payload
        for index in reversed(range(self._depth)):
            entry = register(self._layout, f"entry{index}")
            with m.If(self.o.ready | ~occupied[index]):
                m.d.sync += entry.eq(behind)
            behind = Mux(occupied[index], entry, self.i.payload)
        m.d.comb += [
            self.i.ready.eq(~occupied[-1]),
            self.o.valid.eq(occupied[0]),
            self.o.payload.eq(entry),
        ]
        return m
