"""The min-accumulator: one subtractor a weight and an adder tree, with no multiplier."""

from dataclasses import dataclass
from typing import Any

from amaranth import Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.pipeline import delayed, fields, named, reduced, register, tree_levels
from artchip.hw.spec import CoreSpec


@dataclass(frozen=True)
class Part:
    """What a lane takes in one cycle: `count` weights of `width` bits, of a node's `fold` parts."""

    count: int
    width: int
    fold: int = 1

    @classmethod
    def of(cls, spec: CoreSpec) -> "Part":
        return cls(2 * spec.part_features, spec.format.weight_bits, spec.fold)

    @property
    def bits(self) -> int:
        return self.count * self.width

    @property
    def sum_delay(self) -> int:
        """Cycles from a node's last part to a sum over all of its parts."""
        return 1 + tree_levels(self.count) + (self.fold > 1)


def accumulated(
    m: Module, part: Part, terms: list[Value], enable: Value, first: Value, width: int
) -> Any:
    """The sum of a node's terms over its parts, one cycle sooner than `part.sum_delay`."""
    total = reduced(m, terms, lambda left, right: left + right, "sum")
    if part.fold == 1:
        return total
    wait = tree_levels(len(terms))
    enable, first = delayed(m, enable, wait, "enable"), delayed(m, first, wait, "first")
    running = register(width, "running")
    with m.If(enable):
        m.d.sync += running.eq(Mux(first, 0, running) + total)
    return running


class MinAccumulator(wiring.Component):
    """Sums w − min(A, w) over a node's parts: the input's distance from the node's box.

    The overlap Σ min(A, w) is the node's norm less this. Summing the distance needs half the logic
    of summing the minima, and bounds a whole row when it is given the row's bounding box.

    Members
    -------
    inputs, weights : In
        A part of the complement-coded sample, and of the node.
    enable, first : In
        A part is here, and it is the node's first. Both are ignored at a fold of 1.
    distance : Out(distance_bits)
        Valid `part.sum_delay` cycles after the node's last part.
    """

    def __init__(self, part: Part, distance_bits: int) -> None:
        self._part = part
        super().__init__(
            {
                "inputs": In(part.bits),
                "weights": In(part.bits),
                "enable": In(1),
                "first": In(1),
                "distance": Out(distance_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        width = self._part.width
        gaps = []
        for a, w in zip(fields(self.inputs, width), fields(self.weights, width), strict=True):
            excess = named(m, w - a, "excess")
            gaps.append(delayed(m, Mux(excess[-1], 0, excess[:width]), name="gap"))
        enable, first = (delayed(m, flag, name="flag") for flag in (self.enable, self.first))
        total = accumulated(m, self._part, gaps, enable, first, len(self.distance))
        m.d.comb += self.distance.eq(total)
        return m
