"""The category layer of a pruned core, whose nodes are in no order and whose searches overlap."""

from typing import Any

from amaranth import Cat, Module, Mux, Value

from artchip.hw.category_layer import CategoryLayer
from artchip.hw.pipeline import delayed, less, reduced, register, tree_levels
from artchip.hw.ranker import Ranker
from artchip.model.rules import Dynamics


class PrunedRanker(Ranker):
    """Has `Ranker`'s members, but `query` may change with each row. Its winners say `hopeless`."""

    relaxed = False  # latency is what limits a pruned core
    ordered = False

    def elaborate(self, platform: Any) -> Module:
        m = super().elaborate(platform)
        if self.spec.learning:
            # Match tracking would raise the threshold to here.
            raised = self.winner.payload.node.overlap
            least = Cat(self.spec.rules.dynamics == Dynamics.FLYING, raised)
            best = self._own_best(m)
            m.d.comb += self.winner.payload.hopeless.eq(~less(least, best))
        return m

    def _own_best(self, m: Module) -> Value:
        """With the winner: a bit for any node of the sample's class, and their best overlap."""

        def larger(a: Value, b: Value) -> Value:
            return Mux(less(a, b), b, a)

        spec, marked = self.spec, []
        for gate in self.gates:
            own = gate.o.valid & (gate.o.payload.label == self.query.label)
            marked.append(delayed(m, Mux(own, Cat(1, gate.o.payload.overlap), 0), name="own"))
        row_best = reduced(m, marked, larger, "own_in_row")
        ready = self.node_delay(spec) + 1 + tree_levels(self.lanes)
        ended = self.visit.valid & self.visit.payload.last
        # What a scan cut short by a reset leaves here can only cost the next one a further scan.
        best = register(row_best.shape(), "own_so_far")
        with m.If(delayed(m, ended, ready + 1, "restart", reset=True) | less(best, row_best)):
            m.d.sync += best.eq(row_best)
        return delayed(m, best, self.winner_delay(spec, self.lanes) - ready - 1, "own_best")


class PrunedLayer(CategoryLayer):
    """Has `CategoryLayer`'s members and latencies, but each beat brings its own `query`."""

    ranker_type = PrunedRanker

    def elaborate(self, platform: Any) -> Module:
        m = super().elaborate(platform)
        wait = self.visit_delay(self.spec) + self.ranker.node_delay(self.spec)
        m.d.comb += self.ranker.query.eq(delayed(m, self.beat.payload.query, wait, "query"))
        return m
