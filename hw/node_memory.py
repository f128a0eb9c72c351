"""What the class memories share: their ports, the walk over a stack, and finding a node."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.pipeline import delayed, divided, flow, less, named, register, times
from artchip.hw.spec import CoreSpec


def memory_ports(spec: CoreSpec) -> dict[str, Any]:
    """A class memory knows which nodes are committed. What it counts outlives a reset.

    It turns `requests` into the `rows` to scan. It takes a `find` in the cycle in which it answers
    on `found`. It counts each new node that is `stored`, and none after `clear`.
    """
    return {
        "requests": In(stream.Signature(layouts.request(spec))),
        "rows": Out(stream.Signature(layouts.row(spec))),
        "find": In(stream.Signature(layouts.find(spec))),
        "found": Out(flow(layouts.found(spec))),
        "stored": In(flow(layouts.stored(spec))),
        "clear": In(1),
    }


def division_delay(spec: CoreSpec) -> int:
    """Splitting a number into a row and a lane is free where lanes are a power of two."""
    return 2 * (spec.lanes.bit_count() > 1)


def find_begins(m: Module, memory: Any) -> Value:
    """The first cycle of each `find`."""
    begun = delayed(m, memory.find.valid & ~memory.found.valid, name="begun", reset=True)
    m.d.comb += memory.find.ready.eq(memory.found.valid)
    return named(m, memory.find.valid & ~begun, "begins")


def answer_by_count(m: Module, memory: Any, count: Value, depth: Any, any_order: Any = 0) -> None:
    """Drive all of `found` that depends only on a count, a cycle later.

    With `any_order`, any number below the depth is taken for a new node.
    """
    find, found = memory.find.payload, memory.found.payload
    known = ~find.append & ~Value.cast(any_order)
    next_number = (find.number == count) | (any_order & (find.number < depth))
    m.d.comb += [
        found.count.eq(count),
        found.exists.eq(delayed(m, known & less(find.number, count), name="exists")),
        found.new.eq(delayed(m, find.append | next_number, name="new")),
        found.room.eq(delayed(m, count != depth, name="room")),
        found.place.label.eq(find.label),
        found.place.number.eq(delayed(m, Mux(find.append, count, find.number), name="number")),
    ]


def answer_in_order(m: Module, spec: CoreSpec, memory: Any, first_row: Any, waited: int) -> None:
    """Finish `found`, for nodes that fill rows in order from `first_row`."""
    place, wait = memory.found.payload.place, division_delay(spec) // 2
    number = named(m, place.number, "found_number")
    row = delayed(m, divided(number, spec.lanes), wait, "quotient")
    m.d.comb += [
        place.row.eq(delayed(m, first_row + row, wait, "row")),
        place.lane.eq(delayed(m, number - times(row, spec.lanes), wait, "lane")),
        memory.found.valid.eq(
            delayed(m, find_begins(m, memory), waited + 2 * wait, "found", reset=True)
        ),
    ]


class RowWalker(wiring.Component):
    """Lists the rows of one stack after another, one a cycle with no gap between stacks.

    Members
    -------
    stacks, count : In(stream(layouts.row)), In
        A stack's first row and its number of nodes. `last` says that it ends the scan.
    rows : Out(stream(layouts.row))
        From one cycle later.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._lanes = spec.lanes
        rows = stream.Signature(layouts.row(spec))
        super().__init__({"stacks": In(rows), "count": In(spec.count_bits), "rows": Out(rows)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes = self._lanes
        row, left = (
            register(self.rows.payload.shape(), "walk"),
            Signal.like(self.count, reset_less=True),
        )
        ends = register(1, "ends")
        m.d.comb += [
            self.stacks.ready.eq(~self.rows.valid | (self.rows.ready & ends)),
            self.rows.payload.eq(row),
            self.rows.payload.fill.eq(Mux(ends, left, lanes)),
            self.rows.payload.last.eq(ends & row.last),
        ]
        with m.If(self.stacks.ready):
            m.d.sync += [
                self.rows.valid.eq(self.stacks.valid),
                row.eq(self.stacks.payload),
                left.eq(self.count),
                ends.eq(self.count <= lanes),
            ]
        with m.Elif(self.rows.ready):
            m.d.sync += [
                row.row.eq(row.row + 1),
                row.number.eq(row.number + lanes),
                left.eq(left - lanes),
                ends.eq(left <= 2 * lanes),
            ]
        return m
