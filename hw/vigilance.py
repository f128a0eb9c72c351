"""Vigilance: which nodes a scan admits, and what learning does after each scan.

A search is a series of whole scans, so nodes need no shut-off bits. docs/algorithm.md gives the
series for each of the dynamics.
"""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.choice import COMPARE_DELAY, Comparator, address
from artchip.hw.pipeline import delayed, flow, less, register
from artchip.hw.spec import CoreSpec


def gate_delay(spec: CoreSpec) -> int:
    return COMPARE_DELAY * spec.pivots


def first_query(m: Module, spec: CoreSpec, label: Value, vigilance: Value) -> Any:
    """The query that starts the search for a sample of class `label`."""
    query = Signal(layouts.query(spec), name="first_query")
    threshold = 0 if spec.rules.dynamics == "free" else vigilance
    m.d.comb += [query.learn.eq(1), query.label.eq(label), query.threshold.eq(threshold)]
    return query


class VigilanceGate(wiring.Component):
    """Passes on a lane's candidate if `query` admits it, `gate_delay` cycles later.

    Under `free` and `floating` this takes one more comparator a lane, and `query` must be steady
    for the whole scan.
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
        elif spec.rules.dynamics == "flying":
            admitted = ~less(node.overlap, query.threshold)
        elif spec.rules.dynamics == "flying-minus":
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
        spec, node, query = self._spec, self.i.payload, self.query
        m.submodules.compare = compare = Comparator(spec, ordered=False)
        m.d.comb += [
            compare.a.payload.eq(node),
            compare.a.valid.eq(1),
            compare.b.payload.eq(query.pivot),
            compare.b.valid.eq(1),
        ]
        is_pivot = query.pivoted & (address(spec, node) == address(spec, query.pivot))
        valid = delayed(m, valid & ~is_pivot, name="other", reset=True)
        on_side = ~query.pivoted | (compare.a_wins == query.above)
        return delayed(m, valid & on_side, name="admitted", reset=True)


class MatchTracker(wiring.Component):
    """Runs the search for one sample, from the winner of its first scan to a verdict.

    While `searching` it takes `winners`, and asks for further scans on `again`. The verdict is a
    pulse on `update`, with `node`, or on `commit`, one cycle after the last winner.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        super().__init__(
            {
                "searching": In(1),
                "label": In(spec.label_bits),
                "vigilance": In(spec.overlap_bits),
                "winners": In(flow(layouts.winner(spec))),
                "again": Out(stream.Signature(layouts.query(spec))),
                "update": Out(1),
                "commit": Out(1),
                "node": Out(layouts.candidate(spec)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        query = register(layouts.query(self._spec), "query")
        m.d.comb += self.again.payload.eq(query)
        m.d.sync += [self.update.eq(0), self.commit.eq(0)]
        with m.If(self.again.ready):
            m.d.sync += self.again.valid.eq(0)

        first = first_query(m, self._spec, self.label, self.vigilance)
        with m.If(~self.searching):
            m.d.sync += query.eq(first)
        if self._spec.pivots:
            self._walk_down(m, query)
        else:
            self._track(m, query)
        return m

    def _track(self, m: Module, query: Any) -> None:
        """The best admitted node learns if its class is right, and otherwise raises vigilance."""
        spec, winner = self._spec, self.winners.payload
        m.d.comb += self.node.eq(delayed(m, winner.node, name="node"))
        raised = winner.node.overlap + (spec.rules.dynamics == "flying")
        # Where no node of the class could pass the raised threshold, another scan is wasted.
        hopeless = 0
        if spec.prune:
            hopeless = less(winner.own_best, Cat(1, raised))
        with m.If(self.winners.valid):
            with m.If(winner.found & (winner.node.label == self.label)):
                m.d.sync += self.update.eq(1)
            with m.Elif(~winner.found | hopeless | (spec.rules.dynamics == "fixed")):
                m.d.sync += self.commit.eq(1)
            with m.Else():
                m.d.sync += [query.threshold.eq(raised), self.again.valid.eq(1)]

    def _walk_down(self, m: Module, query: Any) -> None:
        """Try the class's nodes in rank order, each against the node ranked just above it."""
        winner = self.winners.payload
        m.d.comb += self.node.eq(query.pivot)
        bar = Mux(winner.found, winner.node.overlap, self.vigilance)
        with m.If(self.winners.valid):
            with m.If(query.above & ~less(query.pivot.overlap, bar)):
                m.d.sync += self.update.eq(1)
            with m.Elif(query.above):
                m.d.sync += [query.above.eq(0), self.again.valid.eq(1)]
            with m.Elif(winner.found):
                m.d.sync += [
                    query.pivot.eq(winner.node),
                    query.pivoted.eq(1),
                    query.above.eq(1),
                    self.again.valid.eq(1),
                ]
            with m.Else():
                m.d.sync += self.commit.eq(1)
