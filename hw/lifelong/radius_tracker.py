"""Keeps the familiar radius at a quantile of the winners' distances."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.pipeline import delayed, less, register
from artchip.model.lifelong.state import CLOCK_BITS, PHASE_BITS, TICK_BITS


class RadiusTracker(wiring.Component):
    """The radius rises at each alarm and falls at each tick of a clock that runs at `rate`.

    Members
    -------
    radius, clock, distance : In
        The present values, and the distance of a sample's winner.
    new_radius, new_clock : Out
        What they become, two cycles later. `new_radius` may be out of range, and is then not taken.
    """

    def __init__(self, distance_bits: int, rate: int) -> None:
        self._rate = rate
        given = {
            "radius": In(distance_bits),
            "distance": In(distance_bits),
            "clock": In(CLOCK_BITS),
        }
        super().__init__(
            given | {"new_radius": Out(distance_bits + 1), "new_clock": Out(CLOCK_BITS)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        phase, ticks = self.clock[:PHASE_BITS], self.clock[PHASE_BITS:]
        later = Signal(PHASE_BITS + 1)
        tick = delayed(m, later[-1], name="tick")
        m.d.comb += [
            later.eq(phase + self._rate),
            self.new_clock[:PHASE_BITS].eq(later),
            self.new_clock[PHASE_BITS:].eq(ticks + (tick & ~ticks.all())),
        ]
        # Steps shrink as the ticks mount up, from a quarter of the radius to 1/128.
        step = register(len(self.radius), "step")
        m.d.sync += step.eq(self.radius >> 2)
        for bit in range(1, TICK_BITS):
            with m.If(ticks[bit]):
                m.d.sync += step.eq(self.radius >> 2 + bit)
        alarm = delayed(m, less(self.radius, self.distance), name="alarm")
        # −(step + 1) is the complement of step.
        change = Mux(alarm == tick, 0, Mux(alarm, step, ~Cat(step, 0)))
        m.d.comb += self.new_radius.eq(
            delayed(m, self.radius + change + (alarm & ~tick), name="new")
        )
        return m
