"""Supervised ART-I's memory: nodes in order of commitment, each with its class in its header."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.image import Image
from artchip.hw.node_memory import (
    RowWalker,
    answer_by_count,
    answer_in_order,
    division_delay,
    memory_ports,
)
from artchip.hw.pipeline import flow, register
from artchip.hw.spec import CoreSpec


class TagMemory(wiring.Component):
    """One count serves every class.

    Members
    -------
    requests, rows, find, found, stored, clear
        See `memory_ports`. The latencies are `row_delay` and `find_delay`.
    count, truncate : Out, In(flow)
        The number of nodes, and a smaller one to take its place.
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._spec, self._image = spec, image
        own = {"count": Out(spec.count_bits), "truncate": In(flow(spec.count_bits))}
        super().__init__(memory_ports(spec) | own)

    @staticmethod
    def row_delay(spec: CoreSpec) -> int:
        return 1

    @staticmethod
    def find_delay(spec: CoreSpec) -> int:
        return 1 + division_delay(spec)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec = self._spec
        count = register(spec.count_bits, "nodes", init=len(self._image.labels))
        with m.If(self.clear):
            m.d.sync += count.eq(0)
        with m.Elif(self.truncate.valid):
            m.d.sync += count.eq(self.truncate.payload)
        with m.Elif(self.stored.valid & self.stored.payload.new):
            m.d.sync += count.eq(count + 1)

        m.submodules.walker = walker = RowWalker(spec)
        wiring.connect(m, walker.rows, wiring.flipped(self.rows))
        m.d.comb += [
            self.count.eq(count),
            self.requests.ready.eq(walker.stacks.ready),
            walker.stacks.valid.eq(self.requests.valid),
            walker.stacks.payload.request.eq(self.requests.payload),
            walker.stacks.payload.last.eq(1),
            walker.count.eq(count),
        ]
        answer_by_count(m, self, count, spec.capacity)
        answer_in_order(m, spec, self, 0, waited=1)
        return m
