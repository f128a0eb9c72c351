"""A FIFO of flip-flops, for clocks that no RAM can meet."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.pipeline import register


class ShiftQueue(wiring.Component):
    """Entries shift towards the output, so that it has no multiplexer. It costs a LUT a bit.

    `o.ready` enables every flip-flop. Behind a deep queue, put one of depth 2, the least, as a skid
    buffer.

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
        # Each bit of this thermometer follows from `valid` and `ready` alone, which saves a LUT's
        # delay over forming the two handshakes first.
        occupied, offered = Signal(self._depth), self.i.valid.replicate(self._depth)
        grown = occupied | (offered & (occupied << 1 | 1))
        shifted = occupied >> 1 | (offered & (occupied | 1))[:-1]
        m.d.sync += occupied.eq(Mux(self.o.ready, shifted, grown))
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
