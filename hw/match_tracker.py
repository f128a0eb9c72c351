"""Match tracking: what learning does after each scan.

A search is a series of whole scans, so nodes need no shut-off bits. docs/algorithm.md gives the
series for each of the dynamics.
"""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.pipeline import delayed, flow, less, register
from artchip.hw.spec import CoreSpec
from artchip.hw.vigilance import first_query
from artchip.model.rules import Dynamics


class MatchTracker(wiring.Component):
    """Runs the search for one sample, from the winner of its first scan to a verdict.

    Members
    -------
    searching, label, vigilance : In
        A search is under way, for this class. Both values come a cycle before it starts.
    winners : In(flow(layouts.winner))
    again : Out(stream(layouts.query))
        A further scan, one cycle after a winner.
    verdict : Out(flow)
        One cycle after the last winner: `commit` a node, or update node `number`. `inside` says
        that the sample lies inside its box, so that nothing would change.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        verdict = data.StructLayout({"commit": 1, "inside": 1, "number": spec.number_bits})
        super().__init__(
            {
                "searching": In(1),
                "label": In(spec.label_bits),
                "vigilance": In(spec.overlap_bits),
                "winners": In(flow(layouts.winner(spec))),
                "again": Out(stream.Signature(layouts.query(spec))),
                "verdict": Out(flow(verdict)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        query = register(layouts.query(self._spec), "query")
        m.d.comb += self.again.payload.eq(query)
        m.d.sync += self.verdict.valid.eq(0)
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
        dynamics, winner = self._spec.rules.dynamics, self.winners.payload
        own = winner.found & (winner.node.label == self.label)
        m.d.comb += [
            self.verdict.payload.number.eq(delayed(m, winner.node.number, name="number")),
            self.verdict.payload.commit.eq(delayed(m, ~own, name="commit")),
            self.verdict.payload.inside.eq(delayed(m, own & (winner.distance == 0), name="inside")),
        ]
        with m.If(self.winners.valid):
            with m.If(own | ~winner.found | winner.hopeless.any() | (dynamics == Dynamics.FIXED)):
                m.d.sync += self.verdict.valid.eq(1)
            with m.Else():
                raised = winner.node.overlap + (dynamics == Dynamics.FLYING)
                m.d.sync += [query.threshold.eq(raised), self.again.valid.eq(1)]

    def _walk_down(self, m: Module, query: Any) -> None:
        """Try the class's nodes in rank order, each against the node ranked just above it."""
        winner, verdict = self.winners.payload, self.verdict.payload
        m.d.comb += [verdict.number.eq(query.pivot.number), verdict.commit.eq(~query.above)]
        bar = Mux(winner.found, winner.node.overlap, self.vigilance)
        with m.If(self.winners.valid):
            with m.If(Mux(query.above, ~less(query.pivot.overlap, bar), ~winner.found)):
                m.d.sync += self.verdict.valid.eq(1)
            with m.Elif(query.above):
                m.d.sync += [query.above.eq(0), self.again.valid.eq(1)]
            with m.Else():
                m.d.sync += [
                    query.pivot.eq(winner.node),
                    query.pivoted.eq(1),
                    query.above.eq(1),
                    self.again.valid.eq(1),
                ]
