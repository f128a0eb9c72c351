"""A UART: eight data bits, no parity, one stop bit, at a whole number of cycles a bit."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.errors import InputError
from artchip.hw.pipeline import register

MIN_BIT_CYCLES = 4
_TOLERANCE = 0.02  # of the 5% by which two ends can differ; the rest is for the other end


def bit_cycles(clock_hz: float, baud: int) -> int:
    cycles = round(clock_hz / baud) if baud > 0 else 0
    if cycles < MIN_BIT_CYCLES or abs(clock_hz / cycles / baud - 1) > _TOLERANCE:
        raise InputError(
            f"a {clock_hz / 1e6:g} MHz clock cannot make {baud:,} baud; choose a rate within "
            f"{_TOLERANCE:.0%} of the clock divided by a whole number, {MIN_BIT_CYCLES} or more"
        )
    return cycles


def _bit_timer(m: Module, cycles: int, running: Any, first: int) -> Any:
    """High `first` cycles after `running` rises, then every `cycles`. A sign bit: no compare."""
    timer = register(range(-1, cycles - 1), "timer", first - 1)
    with m.If(~running):
        m.d.sync += timer.eq(first - 1)
    with m.Elif(timer[-1]):
        m.d.sync += timer.eq(cycles - 2)
    with m.Else():
        m.d.sync += timer.eq(timer - 1)
    return running & timer[-1]


class Receiver(wiring.Component):
    """A byte is offered from the middle of its stop bit.

    A line cannot be stalled, so a byte that has waited for a bit time is lost to the next one.

    Members:
        rx: In, the line. It may be asynchronous.
        o: Out, a stream of bytes.
    """

    def __init__(self, cycles: int) -> None:
        self._cycles = cycles
        super().__init__({"rx": In(1, init=1), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        level = Signal(init=1)
        m.submodules.synchroniser = cdc.FFSynchronizer(self.rx, level, init=1)

        running, bit, byte = Signal(), register(4, "bit"), register(8, "byte")
        middle = _bit_timer(m, self._cycles, running, self._cycles // 2 - 1)
        m.d.comb += self.o.payload.eq(byte)
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(~running):
            m.d.sync += [running.eq(~level), bit.eq(0)]
        with m.Elif(middle & bit[3] & bit[0]):
            m.d.sync += [running.eq(0), self.o.valid.eq(1)]
        with m.Elif(middle):
            m.d.sync += [byte.eq(Cat(byte[1:], level)), bit.eq(bit + 1), self.o.valid.eq(0)]
            with m.If((bit == 0) & level):  # a glitch, not a start bit
                m.d.sync += running.eq(0)
        return m


class Transmitter(wiring.Component):
    """The start bit follows a byte by one cycle. Back to back, each takes ten bits and a cycle.

    Members:
        i: In, a stream of bytes.
        tx: Out, the line.
    """

    def __init__(self, cycles: int) -> None:
        self._cycles = cycles
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        running, bit, byte = Signal(), register(4, "bit"), register(8, "byte")
        ends = _bit_timer(m, self._cycles, running, self._cycles - 1)
        m.d.comb += self.i.ready.eq(~running)
        with m.If(~running):
            m.d.sync += [
                running.eq(self.i.valid),
                self.tx.eq(~self.i.valid),
                byte.eq(self.i.payload),
                bit.eq(0),
            ]
        with m.Elif(ends):
            m.d.sync += [
                Cat(self.tx, byte).eq(Cat(byte, 1)),
                bit.eq(bit + 1),
                running.eq(~(bit[3] & bit[0])),
            ]
        return m
