"""A UART: eight data bits, no parity, one stop bit, at a whole number of cycles a bit."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.errors import InputError
from artchip.hw.pipeline import flow, register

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
    timer = Signal(range(-1, cycles - 1), init=first - 1)
    with m.If(~running):
        m.d.sync += timer.eq(first - 1)
    with m.Elif(timer[-1]):
        m.d.sync += timer.eq(cycles - 2)
    with m.Else():
        m.d.sync += timer.eq(timer - 1)
    return running & timer[-1]


class Receiver(wiring.Component):
    """`rx` may be asynchronous. A byte is in `o.payload` a whole bit time before `o.valid`."""

    rx: In(1, init=1)  # type: ignore[valid-type]
    o: Out(flow(8))  # type: ignore[valid-type]

    def __init__(self, cycles: int) -> None:
        self._cycles = cycles
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        caught, level = register(1, "caught", 1), register(1, "level", 1)
        m.d.sync += [caught.eq(self.rx), level.eq(caught)]

        running, bit, byte = Signal(), register(4, "bit"), register(8, "byte")
        middle = _bit_timer(m, self._cycles, running, self._cycles // 2 - 1)
        m.d.comb += self.o.payload.eq(byte)
        m.d.sync += self.o.valid.eq(0)
        with m.If(~running):
            m.d.sync += [running.eq(~level), bit.eq(0)]
        with m.Elif(middle & bit[3] & bit[0]):
            m.d.sync += [running.eq(0), self.o.valid.eq(1)]
        with m.Elif(middle):
            m.d.sync += [byte.eq(Cat(byte[1:], level)), bit.eq(bit + 1)]
            with m.If((bit == 0) & level):  # a glitch, not a start bit
                m.d.sync += running.eq(0)
        return m


class Transmitter(wiring.Component):
    """Back to back, a byte takes ten bit times and one cycle."""

    i: In(stream.Signature(8))  # type: ignore[valid-type]
    tx: Out(1, init=1)  # type: ignore[valid-type]

    def __init__(self, cycles: int) -> None:
        self._cycles = cycles
        super().__init__()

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
