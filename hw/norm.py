"""The norm of a node on its way into memory, and whether the node can be stored."""

from typing import Any

from amaranth import Cat, Const, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.min_accumulator import Part, accumulated
from artchip.hw.pipeline import delayed, fields, register


class Norm(wiring.Component):
    """Sums a node's weights over its parts.

    Members
    -------
    weights, enable, first : In
        A part, that one is here, and that it is the node's first.
    norm : Out
        Valid `part.sum_delay` cycles after the last part.
    fits : Out(1)
        A cycle after `norm`: it is at most `max_norm`, and no weight exceeds `one`.
    """

    def __init__(self, part: Part, one: int, max_norm: int) -> None:
        self._part, self._one, self._max_norm = part, one, max_norm
        super().__init__(
            {
                "weights": In(part.bits),
                "enable": In(1),
                "first": In(1),
                "norm": Out(range(max_norm + 1)),
                "fits": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        part, terms = self._part, fields(self.weights, self._part.width)
        width = (part.count * part.fold << part.width).bit_length()
        norm = delayed(m, accumulated(m, part, terms, self.enable, self.first, width), name="sum")
        m.d.comb += self.norm.eq(norm)
        m.d.sync += self.fits.eq((norm <= self._max_norm) & ~self._exceeds_one(m, terms))
        return m

    def _exceeds_one(self, m: Module, terms: list[Any]) -> Any:
        """ONE is all ones above the fraction bits, so only a fraction can take a weight past it."""
        fraction = self._part.width - self._one.bit_count()
        if not fraction:
            return Const(0)
        here = Cat(w[fraction:].all() & w[:fraction].any() for w in terms).any()
        seen = register(1, "exceeds_one")
        with m.If(self.enable):
            m.d.sync += seen.eq(here | (seen & ~self.first))
        return delayed(m, seen, self._part.sum_delay - 1, "exceeded")
