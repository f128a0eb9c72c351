"""Tag memory with nodes grouped by position, so that a scan can skip most rows."""

from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import Out

from artchip.hw import layouts
from artchip.hw.image import Image
from artchip.hw.node_memory import answer_by_count, find_begins, memory_ports
from artchip.hw.pipeline import block_ram, delayed, fields, flow, less, queue, register
from artchip.hw.pruning.row_filter import RowFilter, filter_delay, row_bounds
from artchip.hw.pruning.speculation import MOST_IN_FLIGHT
from artchip.hw.spec import CoreSpec


def directory(image: Image) -> list[int]:
    """By node number, the row and above it the lane."""
    rows, lanes = np.divmod(image.slots, image.spec.lanes)
    entries = np.zeros(image.spec.capacity, np.int64)
    entries[image.numbers] = rows | lanes << image.spec.row_bits
    return entries.tolist()


class GroupedMemory(wiring.Component):
    """Keeps each row's fill and bounding box, and a directory from node numbers to places.

    A load fills rows in the order written, so that the host chooses the grouping. Otherwise a new
    node opens a row while any is unused, and then joins the nearest row with a free lane. Learning
    only widens a bound. The grouping changes cycle counts and never results.

    Members
    -------
    requests, rows, find, found, stored, clear
        See `memory_ports`. The latencies are at most `row_delay` and `find_delay`.
    open_rows : Out(flow)
        For each request, the nearest row with a free lane.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._spec, self._image = spec, image
        super().__init__(memory_ports(spec) | {"open_rows": Out(flow(spec.row_bits))})

    @staticmethod
    def row_delay(spec: CoreSpec) -> int:
        return filter_delay(spec) + 1

    @staticmethod
    def find_delay(spec: CoreSpec) -> int:
        """Every row may be probed for a free lane."""
        return 2 * spec.rows + 1

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, place = self._spec, self.found.payload.place
        count = register(spec.count_bits, "count", init=len(self._image.labels))
        used = register(range(spec.rows + 1), "used", sum(map(bool, self._image.fills())))
        m.submodules.fills = fills = memory.Memory(
            shape=range(spec.lanes + 1),
            depth=max(2, spec.rows),
            init=self._image.fills(),
            attrs={"ram_style": "distributed"},
        )
        m.submodules.filter = row_filter = RowFilter(spec, self._image)
        wiring.connect(m, row_filter.open_rows, wiring.flipped(self.open_rows))
        m.d.comb += row_filter.used.eq(used)

        answer_by_count(m, self, count, spec.capacity, any_order=self.find.payload.loading)
        added = Signal()
        m.d.comb += added.eq(self.stored.valid & self.stored.payload.new)
        self._scan(m, row_filter, fills.read_port(domain="comb"))
        fill = self._find(m, used, added, fills.read_port(domain="comb"))
        self._widen(m, row_filter.bound, fill)

        write = fills.write_port()
        m.d.comb += [write.addr.eq(place.row), write.data.eq(place.lane + 1), write.en.eq(added)]
        with m.If(self.clear):
            m.d.sync += [count.eq(0), used.eq(0)]
        with m.Elif(added):
            m.d.sync += [count.eq(count + 1), used.eq(used + (place.lane == 0))]
        return m

    def _scan(self, m: Module, row_filter: RowFilter, fills: Any) -> None:
        """Join each row that the filter passes with its fill and its request."""
        arrivals, waiting = queue(m, layouts.request(self._spec), MOST_IN_FLIGHT, "waiting")
        wiring.connect(m, wiring.flipped(self.requests), row_filter.requests)
        picked, row = row_filter.rows, register(layouts.row(self._spec), "row")
        m.d.comb += [
            arrivals.valid.eq(self.requests.valid & self.requests.ready),
            arrivals.payload.eq(self.requests.payload),
            fills.addr.eq(picked.payload.row),
            picked.ready.eq(~self.rows.valid | self.rows.ready),
            self.rows.payload.eq(row),
            self.rows.payload.request.eq(waiting.payload),
            waiting.ready.eq(self.rows.valid & self.rows.ready & row.last),
        ]
        with m.If(picked.ready):
            m.d.sync += [
                self.rows.valid.eq(picked.valid),
                row.row.eq(picked.payload.row),
                row.fill.eq(Mux(picked.payload.real, fills.data, 0)),
                row.last.eq(picked.payload.last),
            ]

    def _find(self, m: Module, used: Value, added: Value, fills: Any) -> Value:
        """Finish `found`, which then stays. Returns the fill of its row, a cycle late."""
        spec, find, found = self._spec, self.find.payload, self.found.payload
        entry = data.StructLayout({"row": spec.row_bits, "lane": range(spec.lanes)})
        listed, write = block_ram(m, entry.size, directory(self._image), "directory")
        spot = register(entry, "spot")
        fill = delayed(m, Mux(spot.row < used, fills.data, 0), name="fill")
        m.d.comb += [
            listed.addr.eq(Mux(find.number < spec.capacity, find.number, 0)),
            write.addr.eq(self.stored.payload.place.number),
            write.data.eq(spot),
            write.en.eq(added),
            fills.addr.eq(spot.row),
            found.place.row.eq(spot.row),
            found.place.lane.eq(spot.lane),
        ]
        newest = Mux(used == 0, 0, used - 1)
        start = Mux(find.loading, newest, Mux(used == spec.rows, find.open_row, used))
        begins = find_begins(m, self)
        m.d.sync += self.found.valid.eq(0)
        with m.FSM():
            with m.State("IDLE"):
                with m.If(begins):
                    m.d.sync += spot.row.eq(start)
                    m.next = "CHOOSE"
            with m.State("CHOOSE"):
                with m.If(found.new & found.room):
                    m.next = "PROBE"
                with m.Else():
                    m.d.sync += self.found.valid.eq(1)
                    with m.If(found.exists):
                        m.d.sync += spot.eq(listed.data)
                    m.next = "IDLE"
            with m.State("PROBE"):
                # An earlier sample may have filled the row since the filter named it.
                with m.If(fill == spec.lanes):
                    m.d.sync += spot.row.eq(Mux(spot.row == spec.rows - 1, 0, spot.row + 1))
                    m.next = "CHOOSE"
                with m.Else():
                    m.d.sync += [spot.lane.eq(fill), self.found.valid.eq(1)]
                    m.next = "IDLE"
        return fill

    def _widen(self, m: Module, bound: Any, fill: Value) -> None:
        """Stretch a row's bound over a stored node, two cycles later."""
        spec, width, place = self._spec, self._spec.format.weight_bits, self.found.payload.place
        # The filter's banks are busy, so the bounds are kept twice.
        read, write = block_ram(m, spec.part_bits, row_bounds(self._image), "bounds")
        old = delayed(m, read.data, name="old")
        new = delayed(m, self.stored.payload.weights, name="new")
        first = delayed(m, self.stored.payload.new & (place.lane == 0), name="first")
        pairs = zip(fields(new, width), fields(old, width), strict=True)
        wider = delayed(m, Cat(Mux(first | less(a, b), a, b) for a, b in pairs), name="wider")
        m.d.comb += [
            bound.valid.eq(delayed(m, self.stored.valid, 2, "widening")),
            bound.payload.row.eq(place.row),
            bound.payload.weights.eq(wider),
            bound.payload.full.eq(fill == spec.lanes),
            read.addr.eq(place.row),
            write.addr.eq(place.row),
            write.data.eq(wider),
            write.en.eq(bound.valid),
        ]
