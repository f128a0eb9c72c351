"""Fuzzy ARTMAP's map field, for comparison with tags and stacks: one bit a node and class."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.category_layer import CategoryLayer, Delays, layer_ports
from artchip.hw.image import Image
from artchip.hw.pipeline import block_ram, delayed, index_of
from artchip.hw.spec import CoreSpec

MAP_DELAY = 3


class MapField(wiring.Component):
    """Gives the class linked to node `number`.

    Only a scan's winner is looked up, so the field is one RAM and adds nothing to the lanes.

    Members
    -------
    number, write, new_label : In
        The node to look up or, with `write`, to link.
    label : Out
        MAP_DELAY cycles later.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._spec, self._image = spec, image
        super().__init__(
            {
                "number": In(spec.number_bits),
                "write": In(1),
                "new_label": In(spec.label_bits),
                "label": Out(spec.label_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        links = [1 << label for label in self._image.labels.tolist()]
        links += [0] * (self._spec.capacity - len(links))
        read, write = block_ram(m, self._spec.classes, links, "links")
        m.d.comb += [
            read.addr.eq(self.number),
            write.addr.eq(self.number),
            write.en.eq(self.write),
            write.data.eq(1 << self.new_label),
        ]
        linked = index_of(delayed(m, read.data, name="links"))
        m.d.comb += self.label.eq(delayed(m, linked, name="linked"))
        return m


class MapFieldLayer(wiring.Component):
    """A `CategoryLayer` with no tags, and a map field behind it. It has the same members."""

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._spec, self._image = spec, image
        super().__init__(layer_ports(spec))

    @staticmethod
    def delays(spec: CoreSpec) -> Delays:
        plain = CategoryLayer.delays(spec)
        return Delays(plain.winner + MAP_DELAY, plain.fetched, plain.report + MAP_DELAY)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec = self._spec
        m.submodules.layer = layer = CategoryLayer(spec, self._image)
        m.submodules.map_field = field = MapField(spec, self._image)
        wiring.connect(m, wiring.flipped(self.beat), layer.beat)
        wiring.connect(m, layer.fetched, wiring.flipped(self.fetched))
        beat = delayed(m, self.beat.payload, layer.delays(spec).report, "beat")
        m.d.comb += [
            field.number.eq(Mux(beat.access, beat.number, layer.winner.payload.node.number)),
            field.write.eq(beat.write),
            field.new_label.eq(beat.label),
            self.winner.valid.eq(delayed(m, layer.winner.valid, MAP_DELAY, "won", reset=True)),
            self.winner.payload.eq(delayed(m, layer.winner.payload, MAP_DELAY, "winner")),
            self.winner.payload.node.label.eq(field.label),
            self.report.valid.eq(delayed(m, layer.report.valid, MAP_DELAY, "reported")),
            self.report.payload.fits.eq(delayed(m, layer.report.payload.fits, MAP_DELAY, "fits")),
            self.report.payload.label.eq(field.label),
        ]
        return m
