"""Fuzzy ARTMAP's map field, for comparison with tags and stacks: one bit a node and class."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.image import Image
from artchip.hw.pipeline import block_ram, delayed, index_of
from artchip.hw.spec import CoreSpec

MAP_DELAY = 3


class MapField(wiring.Component):
    """Gives the class linked to node `number`, MAP_DELAY cycles later, or with `write` links it.

    Only a scan's winner is looked up, so the field is one RAM and adds nothing to the lanes.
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
        m.d.sync += self.label.eq(index_of(delayed(m, read.data, name="links")))
        return m
