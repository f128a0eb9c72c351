"""One lane of the category layer: a RAM of weights and the min-accumulator that reads it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.min_accumulator import MinAccumulator, Part
from artchip.hw.pipeline import single_port_ram


class Lane(wiring.Component):
    """Measures a sample's distance from one node after another, a part a cycle.

    It powers up holding `contents`, a word a part. `ram_delay` is 1, or 2 for a faster clock.

    Members
    -------
    address, write, new_weights : In
        The part to read or, with `write`, to replace.
    weights : Out
        The part read, `ram_delay` cycles later.
    inputs, enable, first : In
        As `MinAccumulator`'s. They come with `weights`.
    distance : Out(distance_bits)
        `part.sum_delay` cycles after the node's last `weights`.
    """

    def __init__(
        self, part: Part, distance_bits: int, contents: Sequence[int], ram_delay: int
    ) -> None:
        self._part, self._contents, self._ram_delay = part, contents, ram_delay
        super().__init__(
            {
                "address": In(range(max(2, len(contents)))),
                "write": In(1),
                "new_weights": In(part.bits),
                "weights": Out(part.bits),
                "inputs": In(part.bits),
                "enable": In(1),
                "first": In(1),
                "distance": Out(distance_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        port = self.address, self.write, self.new_weights
        weights = single_port_ram(m, self._contents, *port, self._ram_delay, "weight_ram")
        m.submodules.accumulator = accumulator = MinAccumulator(self._part, len(self.distance))
        m.d.comb += [
            self.weights.eq(weights),
            accumulator.weights.eq(weights),
            accumulator.inputs.eq(self.inputs),
            accumulator.enable.eq(self.enable),
            accumulator.first.eq(self.first),
            self.distance.eq(accumulator.distance),
        ]
        return m
