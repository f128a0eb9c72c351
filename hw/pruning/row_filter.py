"""The row filter: rules out the rows whose bounding box is too far from the sample to matter."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.image import Image, words
from artchip.hw.min_accumulator import MinAccumulator, Part
from artchip.hw.parts import complement_coded
from artchip.hw.pipeline import (
    Taps,
    delayed,
    first_bits,
    flow,
    index_of,
    less,
    lowest_bit,
    named,
    queue,
    reduced,
    register,
    tree_levels,
)
from artchip.hw.spec import CoreSpec, ceil_div

_MASKS = 32  # lets the filter run a few samples ahead of the layer


def filter_lanes(spec: CoreSpec) -> int:
    """Rows tested in a cycle. Half the lanes keeps the filter about as busy as the layer."""
    return 1 << max(0, spec.lanes.bit_length() - 2)


def filter_delay(spec: CoreSpec) -> int:
    """The most cycles from a request to the filter's first row, if nothing waits ahead of it."""
    registers = 6  # the request, the bound, the mask, its queue, the current mask and the row
    return ceil_div(spec.rows, filter_lanes(spec)) - 1 + Part.of(spec).sum_delay + registers


def row_bounds(image: Image) -> list[int]:
    """Each row's element-wise minimum weights."""
    fmt = image.spec.format
    return words(image.grid(image.weights, vacant=fmt.one).min(axis=1), fmt.weight_bits)


def bound_layout(spec: CoreSpec) -> data.StructLayout:
    """The element-wise minimum of a row's weights: no node in the row is nearer to any sample."""
    return data.StructLayout({"row": spec.row_bits, "weights": spec.part_bits, "full": 1})


class RowFilter(wiring.Component):
    """For each request, lists those of the first `used` rows that lie nearer than its `reach`.

    Members
    -------
    requests, used : In(stream(layouts.request)), In
    bound : In(flow(bound_layout))
        A row's new bounding box.
    rows : Out(stream)
        From `filter_delay` cycles later at most. The list ends with `last`, on an entry that is
        not `real` if the final rows tested all failed.
    open_rows : Out(flow)
        The nearest row with a free lane, a few cycles after the last test.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._spec = spec
        self._bounds = [
            weights | (fill == spec.lanes) << spec.part_bits
            for weights, fill in zip(row_bounds(image), image.fills(), strict=True)
        ]
        self._lanes = filter_lanes(spec)
        self._words = ceil_div(spec.rows, self._lanes)
        picked = data.StructLayout({"row": spec.row_bits, "real": 1, "last": 1})
        super().__init__(
            {
                "requests": In(stream.Signature(layouts.request(spec))),
                "used": In(range(spec.rows + 1)),
                "bound": In(flow(bound_layout(spec))),
                "rows": Out(stream.Signature(picked)),
                "open_rows": Out(flow(spec.row_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, lanes = self._spec, self._lanes
        mask_layout = data.StructLayout({"word": range(self._words), "mask": lanes, "last": 1})
        arrivals, masks = queue(m, mask_layout, _MASKS, "masks")
        tested = 1 + Part.of(spec).sum_delay
        room = delayed(m, m.submodules.masks.level < _MASKS - tested - 4, name="room")

        request, running = register(layouts.request(spec), "request"), Signal()
        word, left = register(range(self._words), "word"), register(self.used.shape(), "left")
        last = register(1, "last")
        m.d.comb += self.requests.ready.eq(~running | (room & last))
        with m.If(self.requests.ready):
            m.d.sync += [
                running.eq(self.requests.valid),
                request.eq(self.requests.payload),
                word.eq(0),
                left.eq(self.used),
                last.eq(self.used <= lanes),
            ]
        with m.Elif(room):
            m.d.sync += [word.eq(word + 1), left.eq(left - lanes), last.eq(left <= 2 * lanes)]

        valid = Taps(m, running & room, "valid", reset=True)
        words, lasts = Taps(m, word, "word"), Taps(m, last, "last")
        live = delayed(m, first_bits(left, lanes), tested, "live")
        reach = delayed(m, request.reach, tested, "reach")
        inputs = complement_coded(spec.format, delayed(m, request.sample, name="sample"))
        tests = [self._test(m, lane, word, inputs) for lane in range(lanes)]

        mask = delayed(m, Cat(less(distance, reach) for distance, _ in tests) & live, name="mask")
        m.d.comb += [
            arrivals.valid.eq(valid[tested + 1] & (mask.any() | lasts[tested + 1])),
            arrivals.payload.eq(Cat(words[tested + 1], mask, lasts[tested + 1])),
        ]
        self._pick(m, masks)

        if spec.learning:
            low = tree_levels(lanes)
            ranked = [
                Cat(Const(lane, low), words[tested], distance, full | ~live[lane])
                for lane, (distance, full) in enumerate(tests)
            ]
            self._nearest(m, ranked, valid[tested + 1 + low], lasts[tested + 1 + low])
        return m

    def _test(self, m: Module, lane: int, word: Value, inputs: Value) -> tuple[Value, Value]:
        """The distance to one row's bound, and whether the row is full."""
        spec, bound, low = self._spec, self.bound.payload, tree_levels(self._lanes)
        m.submodules[f"bounds{lane}"] = ram = memory.Memory(
            shape=spec.part_bits + 1,
            depth=max(2, self._words),
            init=self._bounds[lane :: self._lanes],
            attrs={"ram_style": "distributed"},
        )
        read, write = ram.read_port(domain="comb"), ram.write_port()
        m.submodules[f"accumulator{lane}"] = accumulator = MinAccumulator(
            Part.of(spec), spec.overlap_bits
        )
        stored = delayed(m, read.data, name="bound")
        m.d.comb += [
            read.addr.eq(word),
            write.addr.eq(bound.row[low:]),
            write.data.eq(Cat(bound.weights, bound.full)),
            write.en.eq(self.bound.valid & (bound.row[:low] == lane)),
            accumulator.weights.eq(stored[:-1]),
            accumulator.inputs.eq(inputs),
        ]
        full = delayed(m, stored[-1], Part.of(spec).sum_delay, "full")
        return accumulator.distance, full

    def _pick(self, m: Module, masks: Any) -> None:
        """Send the rows of each mask, one a cycle."""
        current, valid = register(masks.payload.shape(), "current"), Signal()
        rest = named(m, (current.mask & (current.mask - 1))[: self._lanes], "rest")
        ends = named(m, rest == 0, "ends")
        moves = named(m, ~self.rows.valid | self.rows.ready, "moves")
        lane = index_of(lowest_bit(current.mask))[: tree_levels(self._lanes)]
        with m.If(moves):
            m.d.sync += [
                self.rows.valid.eq(valid),
                self.rows.payload.row.eq(Cat(lane, current.word)),
                self.rows.payload.real.eq(current.mask.any()),
                self.rows.payload.last.eq(current.last & ends),
                current.mask.eq(rest),
            ]
        m.d.comb += masks.ready.eq(~valid | (moves & ends))
        with m.If(masks.ready):
            m.d.sync += [valid.eq(masks.valid), current.eq(masks.payload)]

    def _nearest(self, m: Module, ranked: list[Value], valid: Value, last: Value) -> None:
        ranked = [delayed(m, entry, name="ranked") for entry in ranked]
        entry = reduced(m, ranked, lambda a, b: Mux(less(a, b), a, b), "nearer")
        best, begun = register(entry.shape(), "nearest"), Signal()
        with m.If(valid):
            m.d.sync += begun.eq(~last)
            with m.If(~begun | less(entry, best)):
                m.d.sync += best.eq(entry)
        m.d.sync += self.open_rows.valid.eq(valid & last)
        # With no free lane in any row, the entry may name a row that does not exist.
        row = best[: tree_levels(self._lanes) + tree_levels(self._words)]
        m.d.comb += self.open_rows.payload.eq(Mux(best[-1], 0, row))
