"""Supervised ART-I's memory: nodes in order of commitment, each with its class in its header."""

from typing import Any

from amaranth import Module, Signal

from artchip.hw import layouts
from artchip.hw.node_memory import NodeMemory
from artchip.hw.pipeline import register


class TagMemory(NodeMemory):
    """One count serves every class. A scan's first row follows its request by one cycle."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec = self._spec
        count = register(spec.count_bits, "count", init=len(self._image.labels))
        with m.If(self.lookup.clear):
            m.d.sync += count.eq(0)
        with m.Elif(self.stored.valid & self.lookup.new):
            m.d.sync += count.eq(count + 1)

        start = Signal(layouts.row(spec))
        m.d.comb += [start.request.eq(self.requests.payload), start.last.eq(1)]
        m.d.comb += self.requests.ready.eq(self._walk(m, self.requests.valid, start, count))
        self._locate(m, self._check(m, count, spec.capacity), 0, waited=1)
        return m
