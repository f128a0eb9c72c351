"""The category layer with every node in registers: a chain of stages that a sample passes once."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.category_layer import Delays
from artchip.hw.choice import distance_of
from artchip.hw.image import Image
from artchip.hw.min_accumulator import Part
from artchip.hw.norm import Norm
from artchip.hw.parallel.stage import HOP, STAGE_NODES, Stage, bus_layout
from artchip.hw.pipeline import delayed, flow, register
from artchip.hw.spec import CoreSpec, ceil_div

_WAY_BACK = 2  # registers from the last stage, wherever the placer leaves it
_FETCH = 2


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
        return Delays(winner, _FETCH, report=Part.of(spec).sum_delay + 2)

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
            bus.write.eq(write),
            bus.number.eq(access.place.number),
            bus.header.norm.eq(norm.norm),
            bus.header.label.eq(delayed(m, access.place.label, part.sum_delay, "label")),
            bus.count.eq(self.count),
            bus.query.eq(query),
        ]
        found, node = (delayed(m, x, _WAY_BACK - 1, "last") for x in self._chain(m, bus))
        weights, label = self._copy(m, access, write)
        m.d.comb += [
            self.winner.valid.eq(delayed(m, self.request.valid, 1 + delays.winner, "won", True)),
            self.winner.payload.found.eq(delayed(m, found, name="found")),
            self.winner.payload.node.eq(delayed(m, node, name="node")),
            self.winner.payload.distance.eq(delayed(m, distance_of(spec, node), name="distance")),
            self.fetched.valid.eq(delayed(m, read, _FETCH, "fetching")),
            self.fetched.payload.eq(weights),
            self.report.valid.eq(delayed(m, report, delays.report, "reporting")),
            self.report.payload.label.eq(delayed(m, label, delays.report - _FETCH, "read_label")),
            self.report.payload.fits.eq(delayed(m, norm.fits, name="fits")),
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
        """The weights and class of the node that `access` names, _FETCH cycles later."""
        spec, header = self._spec, layouts.header(self._spec)
        tags = [header.from_bits(word).label for word in self._headers]
        m.submodules.copy = ram = memory.Memory(
            shape=spec.node_bits + header["label"].width,
            depth=max(2, spec.capacity),
            init=[w | tag << spec.node_bits for w, tag in zip(self._weights, tags, strict=True)],
            attrs={"no_rw_check": 1},
        )
        reader, writer = ram.read_port(), ram.write_port()
        m.d.comb += [
            reader.addr.eq(access.place.row),
            writer.addr.eq(access.place.row),
            writer.data.eq(Cat(access.weights, access.place.label)),
            writer.en.eq(write),
        ]
        word = delayed(m, reader.data, _FETCH - 1, "copied")
        return word[: spec.node_bits], word[spec.node_bits :]
