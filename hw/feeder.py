"""The one way into the category layer, shared by scans and by accesses to single nodes."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.pipeline import delayed, flow, named, register
from artchip.hw.spec import CoreSpec


class Feeder(wiring.Component):
    """Turns each row into `fold` beats, and keeps free the cycle that ends the argmax tree's scan.

    Members
    -------
    rows : In(stream(layouts.row))
        Taken with its last beat.
    access : In(flow(layouts.access))
        Goes first, and never waits.
    part, codes : Out, In
        The part of the row's sample that is wanted, and its codes a cycle later.
    beat : Out(flow(layouts.beat))
        One cycle later.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        super().__init__(
            {
                "rows": In(stream.Signature(layouts.row(spec))),
                "access": In(flow(layouts.access(spec))),
                "part": Out(range(spec.fold)),
                "codes": In(layouts.beat(spec)["codes"].shape),
                "beat": Out(flow(layouts.beat(spec))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, row, access = self._spec, self.rows.payload, self.access.payload
        beat, part = register(layouts.beat(spec), "held"), Signal(range(spec.fold))
        ends_row = named(m, part == spec.fold - 1, "ends_row")
        reserved = delayed(m, self.beat.valid & beat.last, name="reserved", reset=True)
        open_ = named(m, ~self.access.valid & ~(ends_row & reserved), "open")
        m.d.comb += [
            self.rows.ready.eq(open_ & ends_row),
            self.part.eq(part),
            self.beat.payload.eq(beat),
            self.beat.payload.codes.eq(self.codes),
        ]
        m.d.sync += [
            self.beat.valid.eq(self.rows.valid & open_),
            beat.last.eq(row.last & ends_row),
            beat.fill.eq(row.fill),
            beat.lane.eq(access.place.lane),
            beat.weights.eq(access.weights),
            beat.part.eq(Mux(self.access.valid, access.part, part)),
            beat.access.eq(self.access.valid),
        ]
        for name in "read", "write", "report":
            m.d.sync += beat[name].eq(self.access.valid & access[name])
        for name in "row", "label", "number":
            m.d.sync += beat[name].eq(Mux(self.access.valid, access.place[name], row[name]))
        with m.If(self.rows.valid):
            m.d.sync += beat.query.eq(row.request.query)
            with m.If(open_):
                m.d.sync += part.eq(Mux(ends_row, 0, part + 1))
        return m
