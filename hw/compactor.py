"""Forgetting a class under tags: the other nodes move down to close the gaps."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.layouts import Action
from artchip.hw.pipeline import flow, register
from artchip.hw.spec import CoreSpec


class Compactor(wiring.Component):
    """Reads each node's class in turn, and copies the node down unless it is to be forgotten.

    Nothing here takes a reset, so a class is forgotten wholly or not at all. A node costs a READ
    task and a MOVE task, and two cycles before each.

    Members
    -------
    forget : In(stream(label))
        Taken when the class is gone.
    count : In
        The number of nodes.
    truncate : Out(flow)
        The number that are left, at the end.
    task, done : Out(stream), In(flow)
        To the updater, and back.
    busy : Out(1)
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        super().__init__(
            {
                "forget": In(stream.Signature(spec.label_bits)),
                "count": In(spec.count_bits),
                "truncate": Out(flow(spec.count_bits)),
                "task": Out(stream.Signature(layouts.task(spec))),
                "done": In(flow(layouts.done(spec))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, task = self._spec, self.task.payload
        cursor = data.StructLayout(
            {"row": spec.row_bits, "lane": range(spec.lanes), "number": spec.count_bits}
        )
        source, target = register(cursor, "source"), register(cursor, "target")
        doomed, label = register(spec.label_bits, "doomed"), register(spec.label_bits, "label")
        busy, offered, awaited, moving, ending = (
            register(1, name) for name in ("active", "offered", "awaited", "moving", "ending")
        )
        m.d.comb += [
            self.busy.eq(busy),
            self.forget.ready.eq(ending),
            self.truncate.valid.eq(ending),
            self.truncate.payload.eq(target.number),
            self.task.valid.eq(offered),
            task.action.eq(Mux(moving, Action.MOVE, Action.READ)),
            task.source.row.eq(source.row),
            task.source.lane.eq(source.lane),
            task.place.row.eq(target.row),
            task.place.lane.eq(target.lane),
            task.place.number.eq(Mux(moving, target.number, source.number)),
            task.place.label.eq(label),
        ]

        with m.If(~busy):
            m.d.sync += [
                busy.eq(self.forget.valid),
                doomed.eq(self.forget.payload),
                source.eq(0),
                target.eq(0),
            ]
        with m.Elif(ending):
            m.d.sync += [busy.eq(0), ending.eq(0)]
        with m.Elif(offered):
            m.d.sync += [offered.eq(~self.task.ready), awaited.eq(self.task.ready)]
        with m.Elif(~awaited):
            ends = source.number == self.count
            m.d.sync += [ending.eq(ends), offered.eq(~ends)]
        with m.Elif(self.done.valid):
            found = self.done.payload.report.label
            kept = ~moving & (found != doomed)
            m.d.sync += [awaited.eq(0), moving.eq(kept), label.eq(found)]
            with m.If(~kept):
                self._advance(m, source)
            with m.If(moving):
                self._advance(m, target)
        return m

    def _advance(self, m: Module, cursor: Any) -> None:
        m.d.sync += [cursor.number.eq(cursor.number + 1), cursor.lane.eq(cursor.lane + 1)]
        with m.If(cursor.lane == self._spec.lanes - 1):
            m.d.sync += [cursor.lane.eq(0), cursor.row.eq(cursor.row + 1)]
