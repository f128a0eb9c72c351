"""The one way into the category layer, shared by scans and by accesses to single nodes."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.parts import part_of, sample_parts
from artchip.hw.pipeline import delayed, first_bits, flow, named, register
from artchip.hw.spec import CoreSpec


class Feeder(wiring.Component):
    """Turns each row into `fold` beats, a cycle later. An access goes first and never waits.

    It also keeps free the slot that the argmax tree needs after each scan.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        super().__init__(
            {
                "rows": In(stream.Signature(layouts.row(spec))),
                "access": In(flow(layouts.access(spec))),
                "beat": Out(flow(layouts.beat(spec))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, row, access = self._spec, self.rows.payload, self.access.payload
        beat = register(layouts.beat(spec), "beat")
        m.d.comb += self.beat.payload.eq(beat)

        part = Signal(range(spec.fold))
        ends_row = named(m, part == spec.fold - 1, "ends_row")
        reserved = delayed(m, self.beat.valid & beat.last, name="reserved", reset=True)
        open_ = named(m, ~self.access.valid & ~(ends_row & reserved), "open")
        m.d.comb += self.rows.ready.eq(open_ & ends_row)
        m.d.sync += [
            self.beat.valid.eq(self.rows.valid & open_),
            beat.last.eq(row.last & ends_row),
            beat.codes.eq(part_of(sample_parts(spec, row.request.sample), part)),
            beat.weights.eq(access.weights),
            beat.access.eq(self.access.valid),
            beat.read.eq(self.access.valid & access.read),
            beat.write.eq(self.access.valid & access.write),
            beat.report.eq(self.access.valid & access.report),
        ]
        with m.If(self.rows.valid):
            m.d.sync += beat.query.eq(row.request.query)
            with m.If(open_):
                m.d.sync += part.eq(part + 1)
                with m.If(ends_row):
                    m.d.sync += part.eq(0)

        with m.If(self.access.valid):
            m.d.sync += [
                beat.row.eq(access.place.row),
                beat.part.eq(access.part),
                beat.lanes.eq(1 << access.place.lane),
                beat.label.eq(access.place.label),
                beat.number.eq(access.place.number),
            ]
        with m.Else():
            m.d.sync += [
                beat.row.eq(row.row),
                beat.part.eq(part),
                beat.lanes.eq(first_bits(row.fill, spec.lanes)),
                beat.label.eq(row.label),
                beat.number.eq(row.number),
            ]
        return m
