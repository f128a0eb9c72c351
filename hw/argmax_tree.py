"""The argmax tree: the best node of a row, then the best of a scan. One comparator a lane."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.choice import COMPARE_DELAY, Comparator, Order
from artchip.hw.pipeline import delayed, flow, register, tree_levels

RUNNING_DELAY = 1 + 2 * COMPARE_DELAY


class RunningBest(wiring.Component):
    """A running maximum over one candidate a cycle, with a single comparator.

    A comparison takes two cycles, so the loop interleaves two maxima, of the even and of the odd
    cycles. They are compared in one spare cycle after the end.

    Members
    -------
    i, last : In(flow(order.candidate)), In(1)
        The second cycle after `last` must carry neither a candidate nor `last`.
    reverse : In(1)
        Find the minimum.
    best, done : Out(flow(order.candidate)), Out(1)
        `best` is meaningful with `done`, RUNNING_DELAY cycles after `last`.
    """

    def __init__(self, order: Order) -> None:
        self._order = order
        port = flow(order.candidate)
        super().__init__(
            {"i": In(port), "last": In(1), "reverse": In(1), "best": Out(port), "done": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.compare = compare = Comparator(self._order, ordered=False)
        running = compare.best

        # One maximum leaves the loop in the spare cycle, and comes back as a candidate.
        spare = delayed(m, self.last, 2, "spare", reset=True)
        final = delayed(m, spare, 1, "final", reset=True)
        done = delayed(m, final, COMPARE_DELAY, "done", reset=True)
        # During the previous scan's final comparison, the loop is still that scan's.
        leaves = spare & ~final
        partial = running.valid & ~done

        candidate, offered = register(self._order.candidate, "candidate"), Signal()
        m.d.sync += [
            candidate.eq(Mux(spare, running.payload, self.i.payload)),
            offered.eq(Mux(spare, partial & leaves, self.i.valid)),
        ]
        m.d.comb += [
            compare.a.payload.eq(running.payload),
            compare.a.valid.eq(partial & ~leaves),
            compare.b.payload.eq(candidate),
            compare.b.valid.eq(offered),
            compare.reverse.eq(self.reverse),
            self.best.payload.eq(running.payload),
            self.best.valid.eq(running.valid),
            self.done.eq(done),
        ]
        return m


class ArgmaxTree(wiring.Component):
    """The highest ranked valid candidate of a scan. `ordered` and `relaxed` are `Comparator`'s.

    Members
    -------
    lanes, last : In(flow(order.candidate)), one a lane; In(1)
        A row a cycle, under `RunningBest`'s rule.
    reverse : In(1)
        Find the lowest ranked.
    best, done : Out(flow(order.candidate)), Out(1)
        `best` is meaningful with `done`, `delay` cycles after `last`.
    """

    def __init__(self, order: Order, lanes: int, *, ordered: bool, relaxed: bool) -> None:
        self._order, self._ordered, self._relaxed = order, ordered, relaxed
        port = flow(order.candidate)
        super().__init__(
            {
                "lanes": In(port).array(lanes),
                "last": In(1),
                "reverse": In(1),
                "best": Out(port),
                "done": Out(1),
            }
        )

    @staticmethod
    def delay(lanes: int, relaxed: bool) -> int:
        return (COMPARE_DELAY + relaxed) * tree_levels(lanes) + RUNNING_DELAY

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        level = [(lane.valid, lane.payload) for lane in self.lanes]
        for depth in range(tree_levels(len(level))):
            level = [
                self._best_of(m, level[at : at + 2], f"compare{depth}_{at // 2}")
                for at in range(0, len(level), 2)
            ]

        m.submodules.running = running = RunningBest(self._order)
        wait = self.delay(len(self.lanes), self._relaxed) - RUNNING_DELAY
        m.d.comb += [
            running.i.valid.eq(level[0][0]),
            running.i.payload.eq(level[0][1]),
            running.last.eq(delayed(m, self.last, wait, "last", reset=True)),
            running.reverse.eq(self.reverse),
            self.done.eq(running.done),
        ]
        wiring.connect(m, running.best, wiring.flipped(self.best))
        return m

    def _best_of(self, m: Module, pair: list[tuple[Any, Any]], name: str) -> tuple[Any, Any]:
        delay = COMPARE_DELAY + self._relaxed
        if len(pair) == 1:
            valid, node = pair[0]
            return (
                delayed(m, valid, delay, "bye_valid", reset=True),
                delayed(m, node, delay, "bye"),
            )
        compare = Comparator(self._order, ordered=self._ordered, relaxed=self._relaxed)
        m.submodules[name] = compare
        for port, (valid, node) in zip((compare.a, compare.b), pair, strict=True):
            m.d.comb += [port.valid.eq(valid), port.payload.eq(node)]
        m.d.comb += compare.reverse.eq(self.reverse)
        return compare.best.valid, compare.best.payload
