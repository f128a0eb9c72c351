"""The argmax tree: the best node of a row, then the best of a scan. One comparator a lane."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.choice import COMPARE_DELAY, Comparator
from artchip.hw.pipeline import delayed, flow, register, tree_levels
from artchip.hw.spec import CoreSpec

RUNNING_DELAY = 1 + 2 * COMPARE_DELAY


def level_delay(spec: CoreSpec) -> int:
    """Latency is what limits a pruned core, and the clock what limits a plain one."""
    return COMPARE_DELAY + (not spec.prune)


def argmax_delay(spec: CoreSpec) -> int:
    return level_delay(spec) * tree_levels(spec.lanes) + RUNNING_DELAY


class RunningBest(wiring.Component):
    """The best of a sequence of candidates, at one a cycle, with a single comparator.

    A comparison takes two cycles, so the best of the even cycles and the best of the odd cycles
    circulate apart, and meet in a spare slot after the end. Hence one rule: the second cycle after
    `last` must carry neither a candidate nor `last`. `done` follows `last` by RUNNING_DELAY cycles.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        port = flow(layouts.candidate(spec))
        super().__init__(
            {"i": In(port), "last": In(1), "reverse": In(1), "best": Out(port), "done": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.compare = compare = Comparator(self._spec, ordered=False)
        circling = compare.best

        parting = delayed(m, self.last, 2, "parting", reset=True)
        merging = delayed(m, parting, 1, "merging", reset=True)
        done = delayed(m, merging, COMPARE_DELAY, "done", reset=True)
        # While the previous scan merges, what circles is that scan's and must stay in the loop.
        leaves = parting & ~merging
        partial = circling.valid & ~done

        entrant = register(layouts.candidate(self._spec), "entrant")
        entrant_valid = Signal()
        m.d.sync += [
            entrant.eq(Mux(parting, circling.payload, self.i.payload)),
            entrant_valid.eq(Mux(parting, partial & leaves, self.i.valid)),
        ]
        m.d.comb += [
            compare.a.payload.eq(circling.payload),
            compare.a.valid.eq(partial & ~leaves),
            compare.b.payload.eq(entrant),
            compare.b.valid.eq(entrant_valid),
            compare.reverse.eq(self.reverse),
            self.best.payload.eq(circling.payload),
            self.best.valid.eq(circling.valid),
            self.done.eq(done),
        ]
        return m


class ArgmaxTree(wiring.Component):
    """The highest ranked valid candidate of a scan, or with `reverse` the lowest.

    Takes a row of candidates a cycle, under `RunningBest`'s rule. Unless the core prunes, lanes
    must be in address order. `best` is meaningful with `done`, `argmax_delay` cycles after `last`.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        port = flow(layouts.candidate(spec))
        super().__init__(
            {
                "lanes": In(port).array(spec.lanes),
                "last": In(1),
                "reverse": In(1),
                "best": Out(port),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        level = [(lane.valid, lane.payload) for lane in self.lanes]
        while len(level) > 1:
            level = [self._best_of(m, level[at : at + 2]) for at in range(0, len(level), 2)]

        m.submodules.running = running = RunningBest(self._spec)
        wait = argmax_delay(self._spec) - RUNNING_DELAY
        m.d.comb += [
            running.i.valid.eq(level[0][0]),
            running.i.payload.eq(level[0][1]),
            running.last.eq(delayed(m, self.last, wait, "last", reset=True)),
            running.reverse.eq(self.reverse),
            self.done.eq(running.done),
        ]
        wiring.connect(m, running.best, wiring.flipped(self.best))
        return m

    def _best_of(self, m: Module, pair: list[tuple[Any, Any]]) -> tuple[Any, Any]:
        delay = level_delay(self._spec)
        if len(pair) == 1:
            valid, node = pair[0]
            return (
                delayed(m, valid, delay, "bye_valid", reset=True),
                delayed(m, node, delay, "bye"),
            )
        compare = Comparator(
            self._spec, ordered=not self._spec.prune, relaxed=delay > COMPARE_DELAY
        )
        m.submodules += compare
        for port, (valid, node) in zip((compare.a, compare.b), pair, strict=True):
            m.d.comb += [port.valid.eq(valid), port.payload.eq(node)]
        m.d.comb += compare.reverse.eq(self.reverse)
        return compare.best.valid, compare.best.payload
