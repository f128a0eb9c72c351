"""Supervised ART-II's memory: a stack of rows for each class, one count a stack, and no tags."""

from typing import Any

import numpy as np
from amaranth import Array, Cat, Const, Module, Mux, Signal

from artchip.hw import layouts
from artchip.hw.node_memory import NodeMemory
from artchip.hw.pipeline import delayed, index_of, lowest_bit, named, register, selected


class StackMemory(NodeMemory):
    """Empty stacks cost no cycles, and under `fixed` a sample's own stack is all that is searched.

    A scan's first row follows its request by two cycles.
    """

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, lookup = self._spec, self.lookup
        held = np.bincount(self._image.labels, minlength=spec.classes).tolist()
        counts = [
            register(range(depth + 1), f"count{label}", init=held[label])
            for label, depth in enumerate(spec.depths)
        ]
        occupied = register(spec.classes, "occupied", sum(1 << c for c, n in enumerate(held) if n))

        count, depth, first_row = (
            delayed(m, Array(values)[lookup.label], name=name)
            for name, values in (("count", counts), ("depth", spec.depths), ("at", spec.first_rows))
        )
        self._locate(m, self._check(m, count, depth), first_row, waited=2)

        grown = named(m, count + 1, "grown")
        for label, stack_count in enumerate(counts):
            with m.If(lookup.clear):
                m.d.sync += [stack_count.eq(0), occupied[label].eq(0)]
            with m.Elif(self.stored.valid & lookup.new & (lookup.label == label)):
                m.d.sync += [stack_count.eq(grown), occupied[label].eq(1)]

        self._scan(m, counts, occupied)
        return m

    def _scan(self, m: Module, counts: list[Any], occupied: Any) -> None:
        spec, wanted = self._spec, occupied
        if spec.learning and spec.rules.dynamics == "fixed":
            query = self.requests.payload.query
            own = Cat(query.label == label for label in range(spec.classes))
            wanted = Mux(query.learn, own, occupied)

        valid, last = Signal(), register(1, "last")
        request = register(layouts.request(spec), "request")
        stack, later = register(spec.classes, "stack"), register(spec.classes, "later")
        start = Signal(layouts.row(spec))
        m.d.comb += [
            start.request.eq(request),
            start.row.eq(selected(stack, [Const(row) for row in spec.first_rows[:-1]])),
            start.label.eq(index_of(stack)),
            start.last.eq(last),
        ]
        taken = self._walk(m, valid, start, named(m, selected(stack, counts), "nodes"))

        between = named(m, ~valid | last, "between")
        stacks = named(m, Mux(between, wanted, later), "stacks")
        rest = named(m, (stacks & (stacks - 1))[: spec.classes], "rest")
        with m.If(taken | ~valid):
            m.d.sync += [stack.eq(lowest_bit(stacks)), later.eq(rest), last.eq(rest == 0)]
            with m.If(between):
                m.d.comb += self.requests.ready.eq(1)
                m.d.sync += [valid.eq(self.requests.valid), request.eq(self.requests.payload)]
