"""The category layer: lanes, vigilance gates and the argmax tree, as one pipeline."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.argmax_tree import ArgmaxTree, argmax_delay
from artchip.hw.baseline.map_field import MAP_DELAY, MapField
from artchip.hw.image import Image
from artchip.hw.lane import Lane, ram_delay
from artchip.hw.min_accumulator import accumulated, accumulator_delay
from artchip.hw.parts import complement_coded, fields
from artchip.hw.pipeline import (
    Taps,
    delayed,
    flow,
    less,
    named,
    reduced,
    register,
    selected,
    times,
    tree_levels,
)
from artchip.hw.spec import CoreSpec
from artchip.hw.vigilance import VigilanceGate, gate_delay


class Schedule:
    """How many cycles after a beat each step takes place."""

    def __init__(self, spec: CoreSpec) -> None:
        lookup = MAP_DELAY * (spec.class_memory == "map")
        self.address = int(spec.ram_registers)
        self.weights = self.address + ram_delay(spec)
        self.fetched = self.weights + 1 + (spec.ram_registers and spec.lanes > 4)
        self.header = self.address + accumulator_delay(spec)
        self.node = self.header + ram_delay(spec) + 1
        self.report = self.node + 1 + lookup
        self.admitted = self.node + gate_delay(spec)
        self.best = self.admitted + argmax_delay(spec)
        self.winner = self.best + lookup


class CategoryLayer(wiring.Component):
    """Takes a beat a cycle and never stalls; `Schedule` gives its delays.

    `beat.valid` marks a part of a scanned row, and the scan's last part has `last`. The second
    cycle after that must not end a row. Unless the core prunes, `query` must stay as it is until
    the scan's winner. Accesses take no reset, and keep their order with scans, so a scan sees each
    node either wholly before or wholly after a write.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._spec, self._image, self._at = spec, image, Schedule(spec)
        super().__init__(
            {
                "beat": In(flow(layouts.beat(spec))),
                "winner": Out(flow(layouts.winner(spec))),
                "fetched": Out(flow(layouts.fetched(spec))),
                "report": Out(flow(layouts.report(spec))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, at, beat = self._spec, self._at, self.beat.payload
        ends_row = beat.part == spec.fold - 1
        taps = {name: Taps(m, beat[name], name) for name, _ in layouts.beat(spec)}
        taps |= {
            "busy": Taps(m, self.beat.valid | beat.access, "busy"),
            "first": Taps(m, beat.part == 0, "first"),
            "store": Taps(m, beat.write & ends_row, "store"),
            "scanned": Taps(m, self.beat.valid & ends_row, "scanned", reset=True),
            "ended": Taps(m, self.beat.valid & beat.last, "ended", reset=True),
        }

        norm = self._norm(m, taps)
        lanes = self._lanes(m, taps, norm)
        gates = [self._gate(m, taps, index, lane) for index, lane in enumerate(lanes)]

        m.submodules.argmax = argmax = ArgmaxTree(spec)
        for gate, port in zip(gates, argmax.lanes, strict=True):
            wiring.connect(m, gate.o, port)
        m.d.comb += [
            argmax.last.eq(taps["ended"][at.admitted]),
            argmax.reverse.eq(beat.query.above),
        ]

        winner = Signal(layouts.winner(spec))
        m.d.comb += [winner.found.eq(argmax.best.valid), winner.node.eq(argmax.best.payload)]
        if spec.prune and spec.learning:
            m.d.comb += winner.own_best.eq(self._own_best(m, taps, gates))
        wait = at.winner - at.best
        m.d.comb += [
            self.winner.valid.eq(delayed(m, argmax.done, wait, "won", reset=True)),
            self.winner.payload.eq(delayed(m, winner, wait, "winner")),
        ]

        self._read_back(m, taps, lanes, norm)
        if spec.class_memory == "map":
            self._map_field(m, taps, winner.node.number)
        return m

    def _norm(self, m: Module, taps: dict[str, Taps]) -> Value:
        """The norm of the weights being written, in time for their header."""
        weights, busy, first = (taps[x][self._at.address] for x in ("weights", "busy", "first"))
        terms = fields(weights, self._spec.format.weight_bits)
        return delayed(m, accumulated(m, self._spec, terms, busy, first), name="norm")

    def _lanes(self, m: Module, taps: dict[str, Taps], norm: Value) -> list[Lane]:
        spec, at, beat = self._spec, self._at, self.beat.payload
        address = delayed(m, times(beat.row, spec.fold) + beat.part, at.address, "address")
        writing = delayed(m, Mux(beat.write, beat.lanes, 0), at.address, "writing")
        storing = Mux(taps["store"][at.header - 1], taps["lanes"][at.header - 1], 0)
        storing = delayed(m, storing, name="storing")
        inputs = named(m, complement_coded(spec, taps["codes"][at.weights]), "inputs")
        header = Signal(layouts.header(spec))
        m.d.comb += [
            header.norm.eq(norm),
            header.label.eq(taps["label"][at.header]),
            header.number.eq(taps["number"][at.header]),
        ]

        lanes = [Lane(spec, bank) for bank in self._image.banks()]
        for index, lane in enumerate(lanes):
            m.submodules[f"lane{index}"] = lane
            m.d.comb += [
                lane.address.eq(address),
                lane.write_weights.eq(writing[index]),
                lane.new_weights.eq(taps["weights"][at.address]),
                lane.inputs.eq(inputs),
                lane.enable.eq(taps["busy"][at.weights]),
                lane.first.eq(taps["first"][at.weights]),
                lane.row.eq(taps["row"][at.header]),
                lane.write_header.eq(storing[index]),
                lane.new_header.eq(header),
            ]
        return lanes

    def _gate(self, m: Module, taps: dict[str, Taps], index: int, lane: Lane) -> VigilanceGate:
        spec, at = self._spec, self._at
        m.submodules[f"gate{index}"] = gate = VigilanceGate(spec)
        m.d.comb += [
            gate.i.valid.eq(taps["scanned"][at.node] & taps["lanes"][at.node][index]),
            gate.i.payload.eq(lane.node),
            gate.query.eq(taps["query"][at.node * spec.prune]),
        ]
        if spec.stacked:
            m.d.comb += gate.i.payload.label.eq(taps["label"][at.node])
        if not spec.prune:
            first, low = taps["number"][at.node], tree_levels(spec.lanes)
            aligned = spec.lanes == 1 << low
            number = Cat(Const(index, low), first[low:]) if aligned else first + index
            m.d.comb += gate.i.payload.number.eq(number)
        return gate

    def _own_best(self, m: Module, taps: dict[str, Taps], gates: list[VigilanceGate]) -> Value:
        def larger(a: Value, b: Value) -> Value:
            return Mux(less(a, b), b, a)

        spec, at = self._spec, self._at
        own = [gate.o.valid & (gate.o.payload.label == gate.query.label) for gate in gates]
        marked = [
            delayed(m, Mux(mine, Cat(1, gate.o.payload.overlap), 0), name="own")
            for mine, gate in zip(own, gates, strict=True)
        ]
        row_best = reduced(m, marked, larger, "own_in_row")
        ready = at.admitted + 1 + tree_levels(spec.lanes)
        # What a scan cut short by a reset leaves here can only cost the next one a further scan.
        best, restart = register(row_best.shape(), "own_so_far"), taps["ended"][ready + 1]
        with m.If(restart | less(best, row_best)):
            m.d.sync += best.eq(row_best)
        return delayed(m, best, at.best - ready - 1, "own_best")

    def _read_back(self, m: Module, taps: dict[str, Taps], lanes: list[Lane], norm: Value) -> None:
        spec, at = self._spec, self._at
        chosen = taps["lanes"][at.weights]
        # The banks lie far apart, so a wide core gathers them four at a time.
        group = 4 if at.fetched - at.weights > 1 else spec.lanes
        groups = [
            selected(chosen[first : first + group], [x.weights for x in lanes[first:][:group]])
            for first in range(0, spec.lanes, group)
        ]
        if len(groups) > 1:
            groups = [delayed(m, weights, name="gathered") for weights in groups]
        weights = selected(Const(-1, len(groups)), groups)
        last = taps["part"][at.fetched - 1] == spec.fold - 1
        m.d.comb += [
            self.fetched.valid.eq(taps["read"][at.fetched - 1]),
            self.fetched.payload.eq(Cat(weights, last)),
        ]

        fits = delayed(m, norm <= spec.max_norm, at.report - at.header, "fits")
        label = register(spec.label_bits, "label")
        m.d.sync += label.eq(selected(taps["lanes"][at.node], [x.node.label for x in lanes]))
        m.d.comb += [
            self.report.valid.eq(taps["report"][at.report]),
            self.report.payload.label.eq(label),
            self.report.payload.fits.eq(fits),
        ]

    def _map_field(self, m: Module, taps: dict[str, Taps], winner: Value) -> None:
        m.submodules.map_field = field = MapField(self._spec, self._image)
        moment = self._at.report - MAP_DELAY
        m.d.comb += [
            field.number.eq(Mux(taps["access"][moment], taps["number"][moment], winner)),
            field.write.eq(taps["store"][moment]),
            field.new_label.eq(taps["label"][moment]),
            self.winner.payload.node.label.eq(field.label),
            self.report.payload.label.eq(field.label),
        ]
