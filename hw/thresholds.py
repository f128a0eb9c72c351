"""The vigilance threshold, and the two that decide whether a winner is familiar."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.opcodes import Op
from artchip.hw.pipeline import delayed, less, register

# For each threshold: the opcodes that set and get it, and the result's field that gives it.
THRESHOLDS = {
    "vigilance": (Op.SET_VIGILANCE, Op.GET_VIGILANCE, "overlap"),
    "level": (Op.SET_LEVEL, Op.GET_LEVEL, "overlap"),
    "radius": (Op.SET_RADIUS, Op.GET_RADIUS, "distance"),
}


def is_familiar(thresholds: Any, overlap: Any, distance: Any) -> Any:
    return ~less(overlap, thresholds.level) & ~less(thresholds.radius, distance)


class Thresholds(wiring.Component):
    """Carries out the six commands that set and get them. They outlive a reset, as nodes do.

    Each is at most `limit`, and powers up with the value of the argument of its name.

    Members
    -------
    op, data, enable : In
        A command, steady from the cycle before `enable`, which carries it out.
    known, refused : Out(1)
        The opcode is one of the six, and it sets a value out of range.
    overlap, distance : Out
        The result's fields.
    vigilance, level, radius : Out
    """

    def __init__(self, limit: int, data_bits: int, **start: int) -> None:
        self._limit, self._start = limit, start
        values = {name: Out(range(limit + 1)) for name in ("overlap", "distance", *THRESHOLDS)}
        flags = {"enable": In(1), "known": Out(1), "refused": Out(1)}
        super().__init__({"op": In(Op), "data": In(data_bits), **flags, **values})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        width = self._limit.bit_length()
        too_large = delayed(
            m, self.data[width:].any() | (self.data[:width] > self._limit), name="too_large"
        )
        for name, (setter, getter, field) in THRESHOLDS.items():
            value = register(width, f"held_{name}", self._start[name])
            m.d.comb += getattr(self, name).eq(value)
            with m.If(self.op == setter):
                m.d.comb += [self.known.eq(1), self.refused.eq(too_large)]
                with m.If(self.enable & ~too_large):
                    m.d.sync += value.eq(self.data)
            with m.If(self.op == getter):
                m.d.comb += [self.known.eq(1), getattr(self, field).eq(value)]
        return m
