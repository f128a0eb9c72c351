"""The exact comparison of choice values: two multipliers for `weber`, none for `difference`."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.pipeline import delayed, flow, less
from artchip.hw.spec import CoreSpec

COMPARE_DELAY = 2


def choice_key(spec: CoreSpec, norm: Value, distance: Value) -> Value:
    """The denominator of the `weber` choice, or the `difference` choice plus a constant."""
    if spec.rules.choice == "weber":
        quarters = spec.format.alpha_q
        whole = norm + (quarters >> 2) if quarters >> 2 else norm
        return Cat(Const(quarters & 3, 2), whole)
    # 2^k · S − (2^k − 1) · N equals N − 2^k · distance.
    return norm + (~distance[: spec.norm_bits]).shift_left(spec.format.shift)


def address(spec: CoreSpec, node: Any) -> Value:
    """A value that sorts nodes into address order."""
    return Cat(node.number, node.label) if spec.stacked else node.number


class Comparator(wiring.Component):
    """Picks the higher ranked of two candidates, or with `reverse` the lower.

    A valid candidate beats an invalid one. Equal choice values go by address; with `ordered`, `a`
    is known to come first. `a_wins` follows the inputs by one cycle, and `best` by two.
    `relaxed` adds a cycle to both, for a faster clock. `reverse` must not change while candidates
    are inside.
    """

    def __init__(self, spec: CoreSpec, *, ordered: bool, relaxed: bool = False) -> None:
        self._spec, self._ordered, self._relaxed = spec, ordered, relaxed
        port = flow(layouts.candidate(spec))
        super().__init__(
            {"a": In(port), "b": In(port), "reverse": In(1), "a_wins": Out(1), "best": Out(port)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, a, b = self._spec, self.a.payload, self.b.payload
        if spec.rules.choice == "weber":
            scores = a.overlap * b.key, b.overlap * a.key
        else:
            scores = a.key, b.key
        a_score, b_score = (delayed(m, score, name="score") for score in scores)
        a_valid, b_valid = (delayed(m, x.valid, name="valid", reset=True) for x in (self.a, self.b))
        if self._ordered:
            higher = ~less(a_score, b_score)
        else:
            b_first = delayed(m, less(address(spec, b), address(spec, a)), name="b_first")
            higher = less(Cat(b_first, b_score), Cat(1, a_score))

        a_wins = Mux(a_valid & b_valid, higher ^ self.reverse, a_valid)
        wait = 1 + self._relaxed
        a, b = (delayed(m, node.as_value(), wait, "node") for node in (a, b))
        m.d.comb += [
            self.a_wins.eq(delayed(m, a_wins, self._relaxed, "a_wins")),
            self.best.payload.eq(delayed(m, Mux(self.a_wins, a, b), name="best")),
            self.best.valid.eq(delayed(m, a_valid | b_valid, wait, "found", reset=True)),
        ]
        return m
