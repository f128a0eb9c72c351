"""The thesis' weight update, w −= β · (w − min(A, w)), with no multiplier."""

from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.min_accumulator import Part
from artchip.hw.pipeline import delayed, fields, less, times
from artchip.model.format import BETA_BITS


class LearningRule(wiring.Component):
    """Moves one part of a node a cycle. β is `beta_q` / 256, and halves round up.

    Members
    -------
    inputs, old : In
        A part of the complement-coded sample, and of the node. At a fold of 1 they must stay
        steady until `new`, which saves their delay lines.
    fast, frozen : In(1)
        Learn with β = 1, or with β = 0. Steady until `new`.
    new : Out
        `delay(beta_q)` cycles later.
    """

    def __init__(self, part: Part, beta_q: int) -> None:
        self._part, self._beta = part, beta_q
        super().__init__(
            {
                "inputs": In(part.bits),
                "old": In(part.bits),
                "fast": In(1),
                "frozen": In(1),
                "new": Out(part.bits),
            }
        )

    @staticmethod
    def delay(beta_q: int) -> int:
        return 1 if beta_q == 1 << BETA_BITS else 2

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        width, wait = self._part.width, self.delay(self._beta) * (self._part.fold > 1)
        words = [self.inputs, self.old]
        words += [delayed(m, word, wait, "kept") for word in words]
        new = []
        for a, w, later_a, later_w in zip(*(fields(word, width) for word in words), strict=True):
            if self._beta == 1 << BETA_BITS:
                lower = delayed(m, less(a, w) & ~self.frozen, name="lower")
                new.append(Mux(lower, later_a, later_w))
            else:
                gap = delayed(m, Mux(less(w, a) | self.frozen, 0, w - a)[:width], name="gap")
                step = (times(gap, self._beta) + (1 << BETA_BITS - 1)).shift_right(BETA_BITS)
                step = delayed(m, Mux(self.fast, gap, step[:width]), name="step")
                new.append((later_w - step)[:width])
        m.d.comb += self.new.eq(Cat(new))
        return m
