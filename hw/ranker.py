"""From the lanes' distances to a winner: headers, choice values, vigilance gates, argmax tree."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.argmax_tree import ArgmaxTree
from artchip.hw.choice import Order, choice_key, distance_of
from artchip.hw.pipeline import (
    delayed,
    first_bits,
    flow,
    register,
    selected,
    single_port_ram,
    tree_levels,
)
from artchip.hw.spec import CoreSpec
from artchip.hw.vigilance import VigilanceGate, gate_delay


def visit_layout(spec: CoreSpec, lanes: int) -> data.StructLayout:
    """A row of `lanes` headers to rank, or the one header to `store` or `report`."""
    return data.StructLayout(
        {
            "row": range(max(2, spec.rows * spec.lanes // lanes)),
            "fill": range(spec.lanes + 1),
            "lane": range(lanes),
            "label": spec.label_bits,
            "number": spec.number_bits,
            "last": 1,
            "store": 1,
            "report": 1,
        }
    )


def candidate_of(m: Module, spec: CoreSpec, header: Any, distance: Value, name: str) -> Any:
    """A node's response to a sample, a cycle after its header and its distance."""
    node = register(layouts.candidate(spec), name)
    m.d.sync += [
        node.overlap.eq(header.norm - distance),
        node.key.eq(choice_key(spec, header.norm, distance)),
        node.distance.eq(distance),
        node.label.eq(header.label),
        node.number.eq(header.number),
    ]
    return node


class Ranker(wiring.Component):
    """Ranks a row of nodes a cycle, and never stalls. `headers` has each lane's RAM contents.

    Members
    -------
    visit : In(flow(visit_layout))
        `valid` marks a row of a scan. The second cycle after its `last` must not be one.
    norm, fits : In
        From `Norm`, one and two cycles after a `store` or a `report`.
    distances : In, one a lane
        `distance_delay` cycles after the row.
    query : In(layouts.query)
        Which nodes to admit, `node_delay` cycles after the row and until its winner.
    winner : Out(flow(layouts.winner))
        `winner_delay` cycles after the last row.
    report : Out(flow(layouts.report))
        `node_delay` + 1 cycles after a `report`.
    """

    relaxed = True  # a third cycle in each level of the tree, for a faster clock
    ordered = True  # lanes are in address order

    def __init__(self, spec: CoreSpec, headers: Sequence[Sequence[int]]) -> None:
        self.spec, self._headers, self.lanes = spec, headers, len(headers)
        self.gates = [VigilanceGate(spec) for _ in headers]
        super().__init__(
            {
                "visit": In(flow(visit_layout(spec, self.lanes))),
                "norm": In(spec.norm_bits),
                "fits": In(1),
                "distances": In(spec.overlap_bits).array(self.lanes),
                "query": In(layouts.query(spec)),
                "winner": Out(flow(layouts.winner(spec))),
                "report": Out(flow(layouts.report(spec))),
            }
        )

    @staticmethod
    def distance_delay(spec: CoreSpec) -> int:
        return 1 + spec.ram_delay

    @classmethod
    def node_delay(cls, spec: CoreSpec) -> int:
        return cls.distance_delay(spec) + 1

    @classmethod
    def winner_delay(cls, spec: CoreSpec, lanes: int) -> int:
        return cls.node_delay(spec) + gate_delay(spec) + ArgmaxTree.delay(lanes, cls.relaxed)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, visit, wait = self.spec, self.visit.payload, self.node_delay(self.spec)
        nodes = self._nodes(m)
        later = delayed(m, visit, wait, "visit")
        live = delayed(
            m, Mux(self.visit.valid, first_bits(visit.fill, self.lanes), 0), wait, "live", True
        )

        m.submodules.argmax = argmax = ArgmaxTree(
            Order.of(spec), self.lanes, ordered=self.ordered, relaxed=self.relaxed
        )
        for index, (gate, node) in enumerate(zip(self.gates, nodes, strict=True)):
            m.submodules[f"gate{index}"] = gate
            m.d.comb += [gate.i.valid.eq(live[index]), gate.i.p.eq(node), gate.query.eq(self.query)]
            if spec.stacked:
                m.d.comb += gate.i.payload.label.eq(later.label)
            if self.ordered:
                m.d.comb += gate.i.payload.number.eq(self._number(later.number, index))
            wiring.connect(m, gate.o, argmax.lanes[index])

        ended = self.visit.valid & visit.last
        m.d.comb += [
            argmax.last.eq(delayed(m, ended, wait + gate_delay(spec), "ended", reset=True)),
            argmax.reverse.eq(self.query.above),
            self.winner.valid.eq(argmax.done),
            self.winner.payload.found.eq(argmax.best.valid),
            self.winner.payload.node.eq(argmax.best.payload),
            self.winner.payload.distance.eq(distance_of(spec, argmax.best.payload)),
        ]

        label = selected(1 << later.lane, [node.label for node in nodes])
        m.d.comb += [
            self.report.valid.eq(delayed(m, later.report, name="reported")),
            self.report.payload.label.eq(delayed(m, label, name="label")),
            self.report.payload.fits.eq(delayed(m, self.fits, wait - 1, "fits")),
        ]
        return m

    def _nodes(self, m: Module) -> list[Any]:
        """Each lane's candidate, from its header and its distance."""
        spec, visit = self.spec, delayed(m, self.visit.payload, name="visit")
        asked = self.visit.payload
        storing = delayed(m, Mux(asked.store, 1 << asked.lane, 0)[: self.lanes], name="storing")
        new = Signal(layouts.header(spec))
        m.d.comb += [new.norm.eq(self.norm), new.label.eq(visit.label), new.number.eq(visit.number)]
        nodes = []
        for index, (contents, distance) in enumerate(
            zip(self._headers, self.distances, strict=True)
        ):
            port = visit.row, storing[index], new
            header = single_port_ram(m, contents, *port, spec.ram_delay, f"header_ram{index}")
            nodes.append(candidate_of(m, spec, header, distance, f"node{index}"))
        return nodes

    def _number(self, first: Value, index: int) -> Value:
        low = tree_levels(self.lanes)
        return Cat(Const(index, low), first[low:]) if self.lanes == 1 << low else first + index
