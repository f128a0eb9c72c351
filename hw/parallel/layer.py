"""The category layer with every node in registers: a chain of stages that a sample passes once."""

from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.category_layer import Delays
from artchip.hw.image import Image
from artchip.hw.min_accumulator import Part
from artchip.hw.norm import Norm
from artchip.hw.parallel.stage import HOP, STAGE_NODES, Stage, bus_layout, measures
from artchip.hw.pipeline import copies, delayed, flow, reduced, register, tree_levels
from artchip.hw.spec import CoreSpec, ceil_div

_WAY_BACK = 4  # registers from the last stage, wherever the placer leaves it
_BANK_ROWS = 16  # of a LUT RAM. Block RAM is too slow for this core's clock.


class RegisterLayer(wiring.Component):
    """Takes a sample every cycle and never stalls.

    `spec` has one lane, so that a node's row is its number. The registers cannot be read, which
    saves a multiplexer as wide as all of them: a small RAM holds a copy.

    Members
    -------
    request, count : In(flow(layouts.request)), In
        A sample to rank the first `count` nodes for. `count` and the query must be steady from
        then until the winner.
    access : In(flow(layouts.access))
        Never in the cycle of a request.
    winner, fetched, report : Out(flow)
        As `CategoryLayer`'s, one cycle later than `delays` says.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._spec = spec
        (self._weights,), (self._headers,) = image.banks(), image.headers(1)
        super().__init__(
            {
                "request": In(flow(layouts.request(spec))),
                "count": In(spec.count_bits),
                "access": In(flow(layouts.access(spec))),
                "winner": Out(flow(layouts.winner(spec))),
                "fetched": Out(flow(spec.part_bits)),
                "report": Out(flow(layouts.report(spec))),
            }
        )

    @staticmethod
    def delays(spec: CoreSpec) -> Delays:
        stages = ceil_div(spec.capacity, STAGE_NODES)
        winner = Stage.delay(spec) + HOP * stages + _WAY_BACK
        fetch = 2 + tree_levels(ceil_div(spec.capacity, _BANK_ROWS))
        return Delays(winner, fetch, report=max(fetch, Part.of(spec).sum_delay + 2))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, part, delays = self._spec, Part.of(self._spec), self.delays(self._spec)
        access = delayed(m, self.access.payload, name="held")
        read, write, report = (
            delayed(m, self.access.valid & self.access.payload[name], name=name)
            for name in ("read", "write", "report")
        )
        m.submodules.norm = norm = Norm(part, spec.format.one, spec.max_norm)
        m.d.comb += [norm.weights.eq(access.weights), norm.enable.eq(1), norm.first.eq(1)]

        request, bus = self.request.payload, Signal(bus_layout(spec))
        query = register(layouts.query(spec), "query")
        with m.If(self.request.valid):
            m.d.sync += query.eq(request.query)
        data = Mux(self.request.valid, request.sample, self.access.payload.weights)
        m.d.comb += [
            bus.data.eq(delayed(m, data, name="data")),
            bus.write.eq(self.access.valid & self.access.payload.write),
            bus.number.eq(self.access.payload.place.number),
            bus.header.norm.eq(norm.norm),
            bus.header.label.eq(delayed(m, access.place.label, part.sum_delay, "label")),
            bus.count.eq(self.count),
            bus.query.eq(query),
        ]
        found, node = (delayed(m, x, _WAY_BACK - 2, "last") for x in self._chain(m, bus))
        overlap, distance = measures(m, spec, node)
        weights, label = self._copy(m, access, write)
        m.d.comb += [
            self.winner.valid.eq(delayed(m, self.request.valid, 1 + delays.winner, "won", True)),
            self.winner.payload.found.eq(delayed(m, found, 2, "found")),
            self.winner.payload.node.eq(delayed(m, node, 2, "node")),
            self.winner.payload.node.overlap.eq(overlap),
            self.winner.payload.distance.eq(distance),
            self.fetched.valid.eq(delayed(m, read, delays.fetched, "fetching")),
            self.fetched.payload.eq(weights),
            self.report.valid.eq(delayed(m, report, delays.report, "reporting")),
            self.report.payload.label.eq(delayed(m, label, delays.report - delays.fetched, "tag")),
            self.report.payload.fits.eq(
                delayed(m, norm.fits, delays.report - part.sum_delay - 1, "fits")
            ),
        ]
        return m

    def _chain(self, m: Module, bus: Any) -> tuple[Any, Any]:
        """Whether any node was admitted, and the best."""
        nodes, best = list(zip(self._weights, self._headers, strict=True)), None
        for first in range(0, len(nodes), STAGE_NODES):
            stage = Stage(self._spec, first, nodes[first : first + STAGE_NODES])
            m.submodules[f"stage{first // STAGE_NODES}"] = stage
            m.d.comb += stage.i.eq(bus)
            if best is not None:
                wiring.connect(m, best, stage.earlier)
            bus, best = stage.o, stage.best
        return stage.best.valid, stage.best.payload

    def _copy(self, m: Module, access: Any, write: Any) -> tuple[Any, Any]:
        """The weights and class of the node that `access` names, after `delays.fetched`."""
        spec, header = self._spec, layouts.header(self._spec)
        tags = [header.from_bits(word).label for word in self._headers]
        words = [w | tag << spec.node_bits for w, tag in zip(self._weights, tags, strict=True)]
        row, stored = access.place.row, delayed(m, Cat(access.weights, access.place.label))
        firsts = range(0, len(words), _BANK_ROWS)
        chosen = [row[tree_levels(_BANK_ROWS) :] == bank for bank in range(len(firsts))]
        found = []
        for first, own, address in zip(firsts, chosen, copies(m, row, chosen, "row"), strict=True):
            contents = words[first : first + _BANK_ROWS]
            m.submodules[f"copy{first // _BANK_ROWS}"] = ram = memory.Memory(
                shape=len(stored), depth=max(2, len(contents)), init=contents
            )
            reader, writer = ram.read_port(domain="comb"), ram.write_port()
            m.d.comb += [
                reader.addr.eq(address),
                writer.addr.eq(address),
                writer.data.eq(stored),
                writer.en.eq(delayed(m, own & write, name="writes")),
            ]
            found.append(delayed(m, Mux(delayed(m, own, name="own"), reader.data, 0), name="word"))
        word = reduced(m, found, or_, "copied")
        return word[: spec.node_bits], word[spec.node_bits :]
