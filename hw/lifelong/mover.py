"""The lifelong rule's step, for each weight of a part: a subtractor, a shifter and an adder."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.min_accumulator import Part
from artchip.hw.pipeline import delayed, fields, named
from artchip.model.lifelong.state import DITHER_BITS

MOVE_DELAY = 3


class Mover(wiring.Component):
    """Moves each weight by its gap from the input, shifted right. With no shift it takes the input.

    Members
    -------
    old, inputs : In
    outward, inward, repels : In
        A cycle later: the shifts for a weight above its input and for the others, and whether to
        move away, in which case a weight stops at 0 and at `one`.
    dither : In
        Two cycles later. It is added below the lowest bit.
    new : Out
        MOVE_DELAY cycles after `old`.
    """

    def __init__(self, part: Part, one: int) -> None:
        self._width, self._one = part.width, one
        weights = {"old": In(part.bits), "inputs": In(part.bits), "new": Out(part.bits)}
        how = {"outward": In(4), "inward": In(4), "repels": In(1), "dither": In(DITHER_BITS)}
        super().__init__(weights | how)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        borrows, stops = (delayed(m, self.repels, wait, "repelled") for wait in (1, 2))
        new = []
        for w, a in zip(*(fields(x, self._width) for x in (self.old, self.inputs)), strict=True):
            gap = delayed(m, a - w, name="gap")
            shift = named(m, Mux(gap[-1], self.outward, self.inward), "shift")
            step = named(m, gap.shift_left(DITHER_BITS) >> shift, "shifted")
            step = delayed(m, Mux(self.repels, ~step, step), name="step")
            # The lowest bit carries in the one that completes the negation.
            total = Cat(1, self.dither, delayed(m, w, 2, "old")) + Cat(borrows, step).as_signed()
            moved = delayed(m, total[1 + DITHER_BITS :][: self._width + 2], name="moved")
            new.append(self._clipped(moved, stops))
        m.d.comb += self.new.eq(Cat(new))
        return m

    def _clipped(self, moved: Value, stops: Value) -> Value:
        """ONE is all ones above the fraction bits. A weight that is only copied may exceed it."""
        weight, fraction = moved[: self._width], self._width - self._one.bit_count()
        high = moved[-2] | (stops & weight[fraction:].all())
        return Mux(moved[-1], 0, Mux(high, Const(self._one, self._width), weight))
