"""From the lanes' distances to the three nodes that the lifelong rule asks one scan for."""

from typing import Any

import numpy as np
from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.image import Image
from artchip.hw.lifelong import layouts as own
from artchip.hw.lifelong.banks import banks
from artchip.hw.lifelong.least import Least
from artchip.hw.pipeline import delayed, first_bits, flow, register, tree_levels
from artchip.hw.ranker import Ranker, visit_layout
from artchip.hw.spec import CoreSpec
from artchip.model.lifelong.state import MOST, WIDTHS


def learner_ports(spec: CoreSpec) -> dict[str, Any]:
    """What passes between the ranker and the learner."""
    return {
        "donor": In(spec.label_bits),
        "posted": In(flow(own.posting(spec))),
        "finds": Out(flow(own.finds(spec))),
    }


class LifelongRanker(wiring.Component):
    """Ranks a row of nodes a cycle by cost: 2^k · distance + size. It never stalls.

    Members
    -------
    visit, norm, fits, distances, report
        As `Ranker`'s, but a report has no label.
    query : In(layouts.query)
        Steady from the first row to the end of the scan.
    winner : Out(flow(layouts.winner))
        `winner_delay` cycles after the last row of a classification.
    finds : Out(flow(finds))
        `finds_delay` cycles after the last row of a LEARN. They stay until the next scan's rows.
    donor : In(label)
        The class whose least worthy node is wanted, from the cycle before the first distances.
    posted : In(flow(posting))
        Each change to the ledger. None may come during a scan.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._spec, self._image = spec, image
        super().__init__(
            {
                "visit": In(flow(visit_layout(spec, spec.lanes))),
                "norm": In(spec.norm_bits),
                "fits": In(1),
                "distances": In(spec.overlap_bits).array(spec.lanes),
                "query": In(layouts.query(spec)),
                "winner": Out(flow(layouts.winner(spec))),
                "report": Out(flow(layouts.report(spec))),
                **learner_ports(spec),
            }
        )

    node_delay = Ranker.node_delay

    @classmethod
    def finds_delay(cls, spec: CoreSpec) -> int:
        return cls.node_delay(spec) + tree_levels(spec.lanes) + 1

    @classmethod
    def winner_delay(cls, spec: CoreSpec, lanes: int) -> int:
        return cls.finds_delay(spec) + spec.ram_registers

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, visit, found = self._spec, self.visit.payload, self.finds.payload
        wait = self.finds_delay(spec) - 1
        valid = delayed(m, self.visit.valid, wait, "valid", reset=True)
        row, last = delayed(m, visit.row, wait, "row"), delayed(m, visit.last, wait, "last")
        first = Signal(init=1)
        with m.If(valid):
            m.d.sync += first.eq(last)

        trees = {}
        for name, field in own.finds(spec):
            m.submodules[name] = trees[name] = tree = Least(field.shape, spec.lanes, len(row))
            m.d.comb += [tree.row.eq(row), tree.valid.eq(valid), tree.first.eq(first)]
            m.d.comb += found[name].eq(tree.least)
        self._leaves(m, **trees)

        # A classification has no class of its own, so every node is a rival.
        ended, best, winner = valid & last, found.rival, self.winner.payload
        weighted = best.distance.shift_left(spec.format.shift)
        overlap = spec.format.input_norm - best.cost + weighted - best.distance
        answers = [winner.found.eq(~best.absent), winner.node.overlap.eq(overlap)]
        answers += [winner.node[name].eq(best[name]) for name in ("number", "label")]
        m.d["sync" if spec.ram_registers else "comb"] += [
            *answers,
            winner.distance.eq(best.distance),
        ]
        classified = ended & ~self.query.learn
        m.d.sync += self.finds.valid.eq(ended & self.query.learn)
        m.d.comb += [
            self.winner.valid.eq(delayed(m, classified, 1 + spec.ram_registers, "won", reset=True)),
            self.report.valid.eq(delayed(m, visit.report, self.node_delay(spec) + 1, "reported")),
            self.report.payload.fits.eq(delayed(m, self.fits, self.node_delay(spec) - 1, "fits")),
        ]
        return m

    def _leaves(self, m: Module, own: Least, rival: Least, victim: Least) -> None:
        spec, wait = self._spec, Ranker.distance_delay(self._spec)
        live = delayed(m, first_bits(self.visit.payload.fill, spec.lanes), wait, "live")
        query, donor = delayed(m, self.query, name="query"), delayed(m, self.donor, name="donor")
        for lane, (size, mark) in enumerate(zip(self._sizes(m), self._marks(m), strict=True)):
            distance, node = self.distances[lane], register(own.least.shape(), f"node{lane}")
            m.d.sync += [
                node.cost.eq(distance.shift_left(spec.format.shift) + size),
                node.distance.eq(distance),
                node.label.eq(mark.label),
            ]
            mine = query.learn & (mark.label == query.label)
            m.d.comb += [
                own.lanes[lane].eq(node),
                rival.lanes[lane].eq(node),
                victim.lanes[lane].cost.eq(delayed(m, mark.worth, name="worth")),
            ]
            for tree, admits in (own, mine), (rival, ~mine), (victim, mark.label == donor):
                absent = delayed(m, ~(live[lane] & admits), name="absent")
                m.d.comb += tree.lanes[lane].absent.eq(absent)

    def _sizes(self, m: Module) -> list[Value]:
        """A box's size is M · ONE less its norm, and is negative if it is crossed enough."""
        spec, visit = self._spec, self.visit.payload
        size = Signal(signed(spec.overlap_bits + 1))
        m.d.comb += size.eq(spec.format.input_norm - self.norm)
        writes = delayed(m, Mux(visit.store, 1 << visit.lane, 0)[: spec.lanes], name="storing")
        sizes = (spec.format.input_norm - self._image.weights.sum(axis=1)) % (1 << len(size))
        port = delayed(m, visit.row, name="size_row"), writes, size.as_unsigned()
        return [word.as_signed() for word in banks(m, spec, self._by_lane(sizes), port, "size_ram")]

    def _marks(self, m: Module) -> list[Any]:
        spec, image, posted = self._spec, self._image, self.posted.payload
        mark, low = register(own.mark(spec), "mark"), tree_levels(spec.lanes)
        m.d.sync += [mark.worth.eq(posted.entry.state.worth), mark.label.eq(posted.entry.label)]
        writes = Mux(self.posted.valid, 1 << posted.number[:low], 0)[: spec.lanes]
        row = Mux(self.posted.valid, posted.number[low:], self.visit.payload.row)
        marks = image.states >> WIDTHS.age & MOST.worth | image.labels << WIDTHS.worth
        port = delayed(m, row, name="mark_row"), delayed(m, writes, name="marking"), mark
        return banks(m, spec, self._by_lane(marks), port, "mark_ram")

    def _by_lane(self, values: np.ndarray) -> list[list[int]]:
        return self._image.grid(values).T.tolist()
