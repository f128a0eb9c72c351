"""The exact comparison of choice values: two multipliers for `weber`, none for `difference`."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import layouts
from artchip.hw.pipeline import delayed, flow, less
from artchip.hw.spec import CoreSpec
from artchip.model.rules import Choice

COMPARE_DELAY = 2


def choice_key(spec: CoreSpec, norm: Value, distance: Value) -> Value:
    """The denominator of the `weber` choice, or the `difference` choice plus a constant."""
    if spec.rules.choice == Choice.WEBER:
        quarters = spec.format.alpha_q
        whole = norm + (quarters >> 2) if quarters >> 2 else norm
        return Cat(Const(quarters & 3, 2), whole)
    # 2^k · S − (2^k − 1) · N equals N − 2^k · distance.
    return norm + (~distance).shift_left(spec.format.shift)


def distance_of(spec: CoreSpec, node: Any) -> Value:
    """A candidate's distance. Under `weber` the tree need not carry it."""
    if spec.rules.choice != Choice.WEBER:
        return node.distance
    whole, excess = spec.format.alpha_q >> 2, node.key[2:] - node.overlap
    return excess - whole if whole else excess


@dataclass(frozen=True)
class Order:
    """How candidates rank: by choice value, and then by address."""

    candidate: data.StructLayout
    choice: Choice
    stacked: bool  # addresses go by class first

    @classmethod
    def of(cls, spec: CoreSpec) -> "Order":
        return cls(layouts.candidate(spec), spec.rules.choice, spec.stacked)

    def address(self, node: Any) -> Value:
        return Cat(node.number, node.label) if self.stacked else node.number


class Comparator(wiring.Component):
    """Picks the higher ranked of two candidates. A valid one beats an invalid one.

    With `ordered`, `a` is known to have the lower address. `relaxed` adds a cycle to each latency,
    for a faster clock. Without `reset`, a reset leaves the candidates inside valid.

    Members
    -------
    a, b : In(flow(order.candidate))
    reverse : In(1)
        Pick the lower ranked. It must not change while candidates are inside.
    a_wins : Out(1)
        One cycle later.
    best : Out(flow(order.candidate))
        COMPARE_DELAY cycles later.
    """

    def __init__(
        self, order: Order, *, ordered: bool, relaxed: bool = False, reset: bool = True
    ) -> None:
        self._reset = reset
        self._order, self._ordered, self._relaxed = order, ordered, relaxed
        port = flow(order.candidate)
        super().__init__(
            {"a": In(port), "b": In(port), "reverse": In(1), "a_wins": Out(1), "best": Out(port)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        order, a, b = self._order, self.a.payload, self.b.payload
        if order.choice == Choice.WEBER:
            scores = a.overlap * b.key, b.overlap * a.key
        else:
            scores = a.key, b.key
        a_score, b_score = (delayed(m, score, name="score") for score in scores)
        a_valid, b_valid = (
            delayed(m, x.valid, name="valid", reset=self._reset) for x in (self.a, self.b)
        )
        if self._ordered:
            higher = ~less(a_score, b_score)
        else:
            b_first = delayed(m, less(order.address(b), order.address(a)), name="b_first")
            higher = less(Cat(b_first, b_score), Cat(1, a_score))

        a_wins = Mux(a_valid & b_valid, higher ^ self.reverse, a_valid)
        wait = 1 + self._relaxed
        a, b = (delayed(m, node.as_value(), wait, "node") for node in (a, b))
        m.d.comb += [
            self.a_wins.eq(delayed(m, a_wins, self._relaxed, "a_wins")),
            self.best.payload.eq(delayed(m, Mux(self.a_wins, a, b), name="best")),
            self.best.valid.eq(delayed(m, a_valid | b_valid, wait, "found", reset=self._reset)),
        ]
        return m
