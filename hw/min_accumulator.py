"""The min-accumulator: one subtractor a weight and an adder tree, with no multiplier."""

from typing import Any

from amaranth import Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.parts import fields
from artchip.hw.pipeline import delayed, named, reduced, register, tree_levels
from artchip.hw.spec import CoreSpec


def accumulator_delay(spec: CoreSpec) -> int:
    return 1 + tree_levels(2 * spec.part_features) + (spec.fold > 1)


def sum_bits(spec: CoreSpec) -> int:
    return (2 * spec.format.features << spec.format.weight_bits).bit_length()


def accumulated(m: Module, spec: CoreSpec, terms: list[Value], enable: Value, first: Value) -> Any:
    """The sum of a node's terms over its parts, one cycle sooner than `accumulator_delay`."""
    total = reduced(m, terms, lambda left, right: left + right, "sum")
    if spec.fold == 1:
        return total
    wait = tree_levels(len(terms))
    enable, first = delayed(m, enable, wait, "enable"), delayed(m, first, wait, "first")
    running = register(sum_bits(spec), "running")
    with m.If(enable):
        m.d.sync += running.eq(Mux(first, 0, running) + total)
    return running


class MinAccumulator(wiring.Component):
    """Sums w − min(A, w) over a node's parts: the input's distance from the node's box.

    The overlap Σ min(A, w) is the node's norm less this. Summing the distance needs half the logic
    of summing the minima, and bounds a whole row when it is given the row's bounding box.

    `distance` is valid `accumulator_delay` cycles after a node's last part. Parts are taken while
    `enable` is high, and `first` marks the first; both are ignored at a fold of 1.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        super().__init__(
            {
                "inputs": In(spec.part_bits),
                "weights": In(spec.part_bits),
                "enable": In(1),
                "first": In(1),
                "distance": Out(sum_bits(spec)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        width = self._spec.format.weight_bits
        gaps = []
        for a, w in zip(fields(self.inputs, width), fields(self.weights, width), strict=True):
            excess = named(m, w - a, "excess")
            gaps.append(delayed(m, Mux(excess[-1], 0, excess[:width]), name="gap"))
        enable, first = (delayed(m, flag, name="flag") for flag in (self.enable, self.first))
        m.d.comb += self.distance.eq(accumulated(m, self._spec, gaps, enable, first))
        return m
