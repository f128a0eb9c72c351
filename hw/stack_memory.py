"""Supervised ART-II's memory: a stack of rows for each class, one count a stack, and no tags."""

from typing import Any

import numpy as np
from amaranth import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In

from artchip.hw import layouts
from artchip.hw.image import Image
from artchip.hw.node_memory import (
    RowWalker,
    answer_by_count,
    answer_in_order,
    division_delay,
    memory_ports,
)
from artchip.hw.pipeline import delayed, index_of, lowest_bit, named, register, selected
from artchip.hw.spec import CoreSpec
from artchip.model.rules import Dynamics


class StackMemory(wiring.Component):
    """Empty stacks cost no cycles, and under `fixed` a sample's own stack is all that is searched.

    Members
    -------
    requests, rows, find, found, stored, clear
        See `memory_ports`. The latencies are `row_delay` and `find_delay`.
    forget : In(stream(label))
        Empties that stack at once.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._spec, self._image = spec, image
        super().__init__(memory_ports(spec) | {"forget": In(stream.Signature(spec.label_bits))})

    @staticmethod
    def row_delay(spec: CoreSpec) -> int:
        return 2

    @staticmethod
    def find_delay(spec: CoreSpec) -> int:
        return 2 + division_delay(spec)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, stored = self._spec, self.stored.payload
        held = np.bincount(self._image.labels, minlength=spec.classes).tolist()
        counts = [
            register(range(depth + 1), f"count{label}", init=held[label])
            for label, depth in enumerate(spec.depths)
        ]
        occupied = register(spec.classes, "occupied", sum(1 << c for c, n in enumerate(held) if n))

        count, depth, first_row = (
            delayed(m, Array(values)[self.find.payload.label], name=name)
            for name, values in (("count", counts), ("depth", spec.depths), ("at", spec.first_rows))
        )
        answer_by_count(m, self, count, depth)
        answer_in_order(m, spec, self, first_row, waited=2)
        m.d.comb += self.forget.ready.eq(1)

        grown = named(m, count + 1, "grown")
        for label, stack_count in enumerate(counts):
            with m.If(self.clear | (self.forget.valid & (self.forget.payload == label))):
                m.d.sync += [stack_count.eq(0), occupied[label].eq(0)]
            with m.Elif(self.stored.valid & stored.new & (stored.place.label == label)):
                m.d.sync += [stack_count.eq(grown), occupied[label].eq(1)]

        self._scan(m, counts, occupied)
        return m

    def _scan(self, m: Module, counts: list[Any], occupied: Any) -> None:
        spec, wanted = self._spec, occupied
        if spec.learning and spec.rules.dynamics == Dynamics.FIXED:
            query = self.requests.payload.query
            own = Cat(query.label == label for label in range(spec.classes))
            wanted = Mux(query.learn, own, occupied)

        valid, last = Signal(), register(1, "last")
        request = register(layouts.request(spec), "request")
        stack, later = register(spec.classes, "stack"), register(spec.classes, "later")
        m.submodules.walker = walker = RowWalker(spec)
        wiring.connect(m, walker.rows, wiring.flipped(self.rows))
        start = walker.stacks.payload
        m.d.comb += [
            start.request.eq(request),
            start.row.eq(selected(stack, [Const(row) for row in spec.first_rows[:-1]])),
            start.label.eq(index_of(stack)),
            start.last.eq(last),
            walker.stacks.valid.eq(valid),
            walker.count.eq(selected(stack, counts)),
        ]

        between = named(m, ~valid | last, "between")
        stacks = named(m, Mux(between, wanted, later), "stacks")
        rest = named(m, (stacks & (stacks - 1))[: spec.classes], "rest")
        with m.If(walker.stacks.ready | ~valid):
            m.d.sync += [stack.eq(lowest_bit(stacks)), later.eq(rest), last.eq(rest == 0)]
            with m.If(between):
                m.d.comb += self.requests.ready.eq(1)
                m.d.sync += [valid.eq(self.requests.valid), request.eq(self.requests.payload)]
