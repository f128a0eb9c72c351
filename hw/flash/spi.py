"""A serial NOR flash's commands, a bit at a time, in SPI mode 0."""

import math
from enum import IntEnum
from typing import Any

from amaranth import Const, Module, Mux, Signal
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.flash.layout import ADDRESS_BITS
from artchip.hw.pipeline import delayed, register

_FASTEST_HZ = 12.5e6  # slow enough for any flash, pin and trace, with no timing constraints
_WAKE_BITS = 512  # over 40 µs at that rate; the slowest parts take 30


class Opcode(IntEnum):
    PROGRAM = 0x02
    READ = 0x03
    READ_STATUS = 0x05
    WRITE_ENABLE = 0x06
    ERASE_SECTOR = 0x20
    RELEASE_POWER_DOWN = 0xAB


class Access(enum.Enum, shape=2):  # type: ignore[call-arg]
    READ = 0
    PROGRAM = 1
    ERASE_SECTOR = 2


PINS = {"cs_n": Out(1, init=1), "sck": Out(1), "copi": Out(1), "cipo": In(1)}

# Each access is its bits, and then one entry with `end` set and no bit. `kind`, `address` and
# `addressed` hold until the first is accepted. Unless `addressed`, the first 24 are the address.
# `received` is the flash's bit, in the cycle in which an entry is accepted.
BITS = stream.Signature(data.StructLayout({"bit": 1, "end": 1}))
ACCESSES = wiring.Signature(
    {
        "bits": Out(BITS),
        "kind": Out(Access),
        "address": Out(ADDRESS_BITS),
        "addressed": Out(1),
        "received": In(1),
    }
)


def bit_cycles(clock_hz: float) -> int:
    """The cycles for a bit: one to set it up, and then SCK's two halves."""
    return 1 + 2 * math.ceil(clock_hz / _FASTEST_HZ / 2)


class SpiFlash(wiring.Component):
    """Wakes the flash after a reset. Before each access, waits for it and enables any writing.

    A bit takes `bit_cycles(clock_hz)`, and an access 64 bits more, or 80 to write.

    Members:
        i: In, accesses.
        pins: Out, the flash's `cs_n`, `sck`, `copi` and `cipo`.
        idle: Out, high between accesses.
    """

    def __init__(self, clock_hz: float) -> None:
        self._cycles = bit_cycles(clock_hz)
        super().__init__({"i": In(ACCESSES), "pins": Out(wiring.Signature(PINS)), "idle": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pins, bits, kind = self.pins, self.i.bits, self.i.kind
        received = delayed(m, pins.cipo, name="received")
        m.d.comb += self.i.received.eq(received)

        clocking, tick, time = Signal(init=1), Signal(), Signal(range(self._cycles))
        place, floating = Signal(range(_WAKE_BITS)), register(1, "floating")
        m.d.sync += [
            time.eq(Mux(clocking & ~tick, time + 1, 0)),
            tick.eq(time == self._cycles - 2),
            pins.sck.eq((time >= self._cycles // 2) & ~tick),
        ]
        with m.If(tick):
            m.d.sync += [place.eq(place + 1), floating.eq(~place[4] | (floating & received))]

        def send(value: Any, width: int, selected: Any) -> None:
            bit = Const(value, width) if isinstance(value, int) else value
            index = place[: (width - 1).bit_length()]
            m.d.sync += [pins.cs_n.eq(~selected), pins.copi.eq(bit[::-1].bit_select(index, 1))]

        def after(count: int) -> Any:
            ends = tick & (place & (count - 1) == count - 1)
            with m.If(ends):
                m.d.sync += place.eq(0)
            return m.If(ends)

        # Each command follows a byte's time with the flash deselected.
        with m.FSM():
            with m.State("WAKE"):
                send(Opcode.RELEASE_POWER_DOWN, 8, place[3:] == 1)
                with after(_WAKE_BITS):
                    m.next = "IDLE"
            with m.State("IDLE"):
                m.d.comb += [clocking.eq(0), self.idle.eq(1)]
                m.d.sync += [pins.cs_n.eq(1), place.eq(0)]
                with m.If(bits.valid):
                    m.next = "POLL"
            with m.State("POLL"):
                send(Opcode.READ_STATUS, 8, place[3:5].any())
                # The last bit is BUSY. All ones is no flash at all, which must not hang the core.
                with after(24), m.If(~received | floating):
                    with m.If(kind == Access.READ):
                        m.next = "OPCODE"
                    with m.Else():
                        m.next = "ENABLE"
            with m.State("ENABLE"):
                send(Opcode.WRITE_ENABLE, 8, place[3])
                with after(16):
                    m.next = "OPCODE"
            with m.State("OPCODE"):
                with m.Switch(kind):
                    for access in Access:  # type: ignore[attr-defined]
                        with m.Case(access):
                            send(Opcode[access.name], 8, place[3])
                with after(16):
                    with m.If(self.i.addressed):
                        m.next = "ADDRESS"
                    with m.Else():
                        m.next = "DATA"
            with m.State("ADDRESS"):
                send(self.i.address, ADDRESS_BITS, Const(1))
                with after(ADDRESS_BITS):
                    m.next = "DATA"
            with m.State("DATA"):
                m.d.comb += [
                    clocking.eq(bits.valid & ~bits.p.end),
                    bits.ready.eq(tick | bits.p.end),
                ]
                m.d.sync += pins.copi.eq(bits.p.bit)
                with m.If(bits.valid & bits.p.end):
                    m.next = "IDLE"
        return m
