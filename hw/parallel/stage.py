"""One stage of a parallel core: a few nodes in registers, and the best node so far."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.choice import COMPARE_DELAY, Comparator, Order, distance_of
from artchip.hw.min_accumulator import MinAccumulator, Part
from artchip.hw.parts import complement_coded
from artchip.hw.pipeline import delayed, flow, less, register, tree_levels
from artchip.hw.ranker import candidate_of
from artchip.hw.spec import CoreSpec
from artchip.hw.vigilance import VigilanceGate, gate_delay
from artchip.model.rules import Choice

STAGE_NODES = 8
HOP = COMPARE_DELAY + 1  # a relaxed comparison, whose first cycle is free for the wire


def bus_layout(spec: CoreSpec) -> data.StructLayout:
    """What passes from stage to stage. `count` and `query` are steady during a search."""
    return data.StructLayout(
        {
            "data": spec.node_bits,  # a sample's codes, or the weights to `write`
            "write": 1,  # these two come a cycle before the weights
            "number": spec.number_bits,
            "header": layouts.header(spec),  # the sum's delay after the weights
            "count": spec.count_bits,
            "query": layouts.query(spec),
        }
    )


def measures(m: Module, spec: CoreSpec, node: Any) -> tuple[Any, Any]:
    """The overlap and the distance of a stage's best node, two cycles later."""
    if spec.rules.choice != Choice.DIFFERENCE:
        overlap, distance = node.overlap, distance_of(spec, node)
        return delayed(m, overlap, 2, "overlap"), delayed(m, distance, 2, "distance")
    low, high = node.key[: spec.format.shift], node.key[spec.format.shift :]
    norm = delayed(m, Cat(low, node.overlap)[: spec.norm_bits], name="norm")
    distance = delayed(m, ~(high - node.overlap)[: spec.overlap_bits], name="distance")
    return delayed(m, norm - distance, name="overlap"), delayed(m, distance, name="distance")


class Stage(wiring.Component):
    """Holds nodes from number `first` on. `nodes` gives each one's weights and header at power-up.

    Nothing here takes a reset or an enable, so no wire spans more than one stage.

    Members
    -------
    i, o : In, Out(bus_layout)
        `o` follows by HOP cycles.
    earlier : In(flow(layouts.candidate))
        The best of the stages before, `delay` cycles after the sample.
    best : Out(flow(layouts.candidate))
        The best with these nodes too, HOP cycles later.
    """

    def __init__(self, spec: CoreSpec, first: int, nodes: Sequence[tuple[int, int]]) -> None:
        self._spec, self._first, self._nodes = spec, first, nodes
        bus, port = bus_layout(spec), flow(layouts.candidate(spec))
        super().__init__({"i": In(bus), "o": Out(bus), "earlier": In(port), "best": Out(port)})

    @staticmethod
    def delay(spec: CoreSpec) -> int:
        lane = 1 + Part.of(spec).sum_delay + 1 + gate_delay(spec) + 1
        return lane + HOP * tree_levels(min(STAGE_NODES, spec.capacity))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        here = delayed(m, self.i, name="here")
        later = delayed(m, here, name="later")
        m.d.comb += self.o.eq(delayed(m, later, HOP - 2, "onward"))
        # The complements have registers of their own, so that no inverter precedes a subtractor.
        codes = self.i.data[: self._spec.sample_bits]
        inputs = delayed(m, complement_coded(self._spec.format, codes), name="inputs")
        level = [self._lane(m, here, later, inputs, index) for index in range(len(self._nodes))]
        for depth in range(tree_levels(min(STAGE_NODES, self._spec.capacity))):
            level = [
                self._better(m, here, level[at : at + 2], 1 << depth, f"compare{depth}_{at // 2}")
                for at in range(0, len(level), 2)
            ]
        earlier = self.earlier.valid, self.earlier.payload
        valid, node = self._better(m, here, [earlier, *level], self._first, "compare")
        m.d.comb += [self.best.valid.eq(valid), self.best.payload.eq(node)]
        return m

    def _lane(self, m: Module, bus: Any, later: Any, inputs: Any, index: int) -> tuple[Any, Any]:
        spec, part, number = self._spec, Part.of(self._spec), self._first + index
        weights = register(spec.node_bits, f"weights{index}", self._nodes[index][0])
        packed = register(layouts.header(spec).size, f"header{index}", self._nodes[index][1])
        # No sample follows a write closely, so the wire to each node may take a cycle more.
        written = delayed(m, bus.write & (bus.number == number), 2, f"written{index}")
        with m.If(written):
            m.d.sync += weights.eq(later.data)
        with m.If(delayed(m, written, part.sum_delay, f"summed{index}")):
            m.d.sync += packed.eq(later.header)

        m.submodules[f"accumulator{index}"] = accumulator = MinAccumulator(part, spec.overlap_bits)
        m.submodules[f"gate{index}"] = gate = VigilanceGate(spec)
        header = layouts.header(spec)(packed)
        m.d.comb += [
            accumulator.inputs.eq(inputs),
            accumulator.weights.eq(weights),
            gate.i.valid.eq(delayed(m, less(number, bus.count), name=f"committed{index}")),
            gate.i.payload.eq(candidate_of(m, spec, header, accumulator.distance, f"node{index}")),
            gate.i.payload.number.eq(number),
            gate.query.eq(bus.query),
        ]
        # Constant ones in registers would be merged into one net across the chip, so each
        # comparison adds its own bits to the number.
        node = Signal.like(gate.o.payload, name=f"unnumbered{index}")
        m.d.comb += [node.eq(gate.o.payload), node.number.eq(0)]
        if spec.rules.choice == Choice.DIFFERENCE:
            # The key, and the few bits of the norm that it lacks, are all that `measures` needs.
            m.d.comb += node.overlap.eq(header.norm[spec.format.shift :])
        return delayed(m, gate.o.valid, name="admitted"), delayed(m, node, name="admitted_node")

    def _better(
        self, m: Module, bus: Any, pair: list[tuple[Any, Any]], offset: int, name: str
    ) -> tuple[Any, Any]:
        """The second of the pair counts its nodes from `offset`."""
        order = Order.of(self._spec)
        m.submodules[name] = compare = Comparator(order, ordered=True, relaxed=True, reset=False)
        for port, (valid, node) in zip((compare.a, compare.b), pair, strict=False):
            m.d.comb += [port.valid.eq(valid), port.payload.eq(node)]
        best, second = Signal(order.candidate, name=f"{name}_best"), ~compare.a_wins
        number = compare.best.payload.number | Mux(delayed(m, second, name="second"), offset, 0)
        m.d.comb += [
            compare.reverse.eq(delayed(m, bus.query.above, name="reverse")),
            best.eq(compare.best.payload),
            best.number.eq(number),
        ]
        return compare.best.valid, best
