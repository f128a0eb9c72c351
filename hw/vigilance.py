"""Vigilance: which nodes a scan admits."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.choice import COMPARE_DELAY, Comparator, Order
from artchip.hw.pipeline import delayed, flow, less
from artchip.hw.spec import CoreSpec
from artchip.model.rules import Dynamics


def gate_delay(spec: CoreSpec) -> int:
    return COMPARE_DELAY * spec.pivots


def first_query(m: Module, spec: CoreSpec, label: Value, vigilance: Value) -> Any:
    """The query that starts the search for a sample of class `label`."""
    query = Signal(layouts.query(spec), name="first_query")
    threshold = 0 if spec.rules.dynamics == Dynamics.FREE else vigilance
    m.d.comb += [query.learn.eq(1), query.label.eq(label), query.threshold.eq(threshold)]
    return query


class VigilanceGate(wiring.Component):
    """Passes on a lane's candidate if the query admits it.

    Members
    -------
    i : In(flow(layouts.candidate))
    query : In(layouts.query)
        Under `free` and `floating`, which take one more comparator, steady for the whole scan.
    o : Out(flow(layouts.candidate))
        `gate_delay` cycles later.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        port = flow(layouts.candidate(spec))
        super().__init__({"i": In(port), "query": In(layouts.query(spec)), "o": Out(port)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, node, query = self._spec, self.i.payload, self.query
        own = node.label == query.label
        if not spec.learning:
            admitted = 1
        elif spec.rules.dynamics == Dynamics.FLYING:
            admitted = ~less(node.overlap, query.threshold)
        elif spec.rules.dynamics == Dynamics.FLYING_MINUS:
            admitted = ~less(Cat(own, node.overlap), Cat(query.learn, query.threshold))
        else:
            admitted = ~less(node.overlap, query.threshold) & (own | ~query.learn)

        valid = self.i.valid & admitted
        if spec.pivots:
            valid = self._beside_pivot(m, self.i.valid & (admitted | query.above))
        m.d.comb += [
            self.o.valid.eq(valid),
            self.o.payload.eq(delayed(m, node, gate_delay(spec), "node")),
        ]
        return m

    def _beside_pivot(self, m: Module, valid: Value) -> Value:
        """Keep a node only if it ranks on the wanted side of the pivot."""
        order, node, query = Order.of(self._spec), self.i.payload, self.query
        m.submodules.compare = compare = Comparator(order, ordered=False)
        m.d.comb += [
            compare.a.payload.eq(node),
            compare.a.valid.eq(1),
            compare.b.payload.eq(query.pivot),
            compare.b.valid.eq(1),
        ]
        is_pivot = query.pivoted & (order.address(node) == order.address(query.pivot))
        valid = delayed(m, valid & ~is_pivot, name="other", reset=True)
        on_side = ~query.pivoted | (compare.a_wins == query.above)
        return delayed(m, valid & on_side, name="admitted", reset=True)
