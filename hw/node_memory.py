"""What the class memories share: their ports, the walk over a stack, and finding a node."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.image import Image
from artchip.hw.pipeline import delayed, divided, flow, less, register, times
from artchip.hw.spec import CoreSpec


def division_delay(spec: CoreSpec) -> int:
    """Splitting a number into a row and a lane is free where lanes are a power of two."""
    return 2 * (spec.lanes.bit_count() > 1)


def lookup_signature(spec: CoreSpec) -> wiring.Signature:
    """Finds node `number` of stack `label`, or with `append` the place for a new one.

    `find` is a pulse, the other inputs stay steady from then on, and `found` pulses once the
    answers are ready. `new` says that the node would be an addition, and `room` that one fits.
    """
    return wiring.Signature(
        {
            "find": Out(1),
            "label": Out(spec.label_bits),
            "number": Out(spec.count_bits),
            "append": Out(1),
            "open_row": Out(spec.row_bits),
            "loading": Out(1),
            "clear": Out(1),
            "found": In(1),
            "count": In(spec.count_bits),
            "exists": In(1),
            "new": In(1),
            "room": In(1),
        }
    )


class NodeMemory(wiring.Component):
    """Knows which nodes are committed: turns `requests` into the `rows` to scan, and finds nodes.

    `place` belongs with `lookup`'s answers. `stored` carries the last part of a node written there,
    and counts the node if it is new. What is counted outlives a reset.
    """

    def __init__(self, spec: CoreSpec, image: Image, **ports: Any) -> None:
        self._spec, self._image = spec, image
        super().__init__(
            {
                "requests": In(stream.Signature(layouts.request(spec))),
                "rows": Out(stream.Signature(layouts.row(spec))),
                "lookup": In(lookup_signature(spec)),
                "place": Out(layouts.place(spec)),
                "stored": In(flow(spec.part_bits)),
                **ports,
            }
        )

    def _check(self, m: Module, count: Value, depth: Any, appends: Any = 0) -> Value:
        """Drive the answers that depend only on a count, a cycle later. Returns the node's number.

        With `appends`, any number below the depth is taken for a new node.
        """
        lookup = self.lookup
        known = ~lookup.append & ~Value.cast(appends)
        next_number = (lookup.number == count) | (appends & (lookup.number < depth))
        m.d.comb += [
            lookup.count.eq(count),
            lookup.exists.eq(delayed(m, known & less(lookup.number, count), name="exists")),
            lookup.new.eq(delayed(m, lookup.append | next_number, name="new")),
            lookup.room.eq(delayed(m, count != depth, name="room")),
        ]
        number = Mux(lookup.append, count, lookup.number)[: self._spec.number_bits]
        number = delayed(m, number, name="number")
        m.d.comb += [self.place.label.eq(lookup.label), self.place.number.eq(number)]
        return number

    def _locate(self, m: Module, number: Value, first_row: Any, waited: int) -> None:
        """Drive `place` and `found` for nodes that fill rows in order from `first_row`."""
        lanes, wait = self._spec.lanes, division_delay(self._spec) // 2
        row = delayed(m, divided(number, lanes), wait, "quotient")
        m.d.comb += [
            self.place.row.eq(delayed(m, first_row + row, wait, "row")),
            self.place.lane.eq(delayed(m, number - times(row, lanes), wait, "lane")),
            self.lookup.found.eq(
                delayed(m, self.lookup.find, waited + 2 * wait, "found", reset=True)
            ),
        ]

    def _walk(self, m: Module, valid: Value, start: Any, count: Value) -> Value:
        """Send the rows of `count` nodes from row `start`, one a cycle with no gap between stacks.

        `start.last` says that no stack follows. Returns whether `start` is taken this cycle.
        """
        lanes = self._spec.lanes
        row = register(layouts.row(self._spec), "walk")
        left = register(self._spec.count_bits, "left")
        ends, final = register(1, "ends"), register(1, "final")
        free = Signal()
        m.d.comb += [
            free.eq(~self.rows.valid | (self.rows.ready & ends)),
            self.rows.payload.eq(row),
            self.rows.payload.fill.eq(Mux(ends, left, lanes)),
            self.rows.payload.last.eq(ends & final),
        ]
        with m.If(free):
            m.d.sync += [
                self.rows.valid.eq(valid),
                row.eq(start),
                left.eq(count),
                ends.eq(count <= lanes),
                final.eq(start.last),
            ]
        with m.Elif(self.rows.ready):
            m.d.sync += [
                row.row.eq(row.row + 1),
                row.number.eq(row.number + lanes),
                left.eq(left - lanes),
                ends.eq(left <= 2 * lanes),
            ]
        return free
