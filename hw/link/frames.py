"""Between bytes on the line and checked frames: flags, escapes and the checksum."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.link_protocol import (
    CRC_BYTES,
    CRC_POLYNOMIAL,
    CRC_RESIDUE,
    ESCAPE,
    FLAG,
    FLIP,
    HEADER,
    WINDOW,
    slot_bytes,
)
from artchip.hw.pipeline import block_ram, delayed, flow, register
from artchip.hw.spec import CoreSpec

# A frame's bytes, then one entry with `end` set.
REPLY = stream.Signature(data.StructLayout({"byte": 8, "end": 1}))

# The oldest request, while `waiting`. `byte` and `more` settle four cycles after a pulse on
# `advance`, and everything does five after one on `release`.
REQUEST = wiring.Signature(
    {"waiting": Out(1), "byte": Out(8), "more": Out(1), "advance": In(1), "release": In(1)}
)


class Checksum(wiring.Component):
    """CRC-32, a bit a cycle. Hold `byte` from a pulse on `start` until `done`, nine cycles later.

    With `drain`, `value` only moves down a byte.
    """

    def __init__(self) -> None:
        inputs = {"clear": In(1), "start": In(1), "drain": In(1), "byte": In(8)}
        super().__init__(inputs | {"done": Out(1), "value": Out(32)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        value, place = register(32, "value"), Signal(4, init=8)
        bit = delayed(m, self.byte.bit_select(place[:3], 1), name="bit")
        shifting = delayed(m, ~place[3], name="shifting")
        with m.If(self.start):
            m.d.sync += place.eq(0)
        with m.Elif(~place[3]):
            m.d.sync += place.eq(place + 1)
        with m.If(self.clear):
            m.d.sync += value.eq(-1)
        with m.Elif(shifting):
            feedback = (value[0] ^ bit) & ~self.drain
            m.d.sync += value.eq(value[1:] ^ Mux(feedback, CRC_POLYNOMIAL, 0))
        m.d.comb += [self.value.eq(value), self.done.eq(shifting & place[3])]
        return m


class Inbox(wiring.Component):
    """Queues `WINDOW` requests in a block RAM. One shows only after its checksum has passed.

    A frame that is damaged, too short or too long, or that finds no free slot, leaves no trace.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._slot_bytes, self._ram_registers = slot_bytes(spec), spec.ram_registers
        super().__init__({"line": In(flow(8)), "request": Out(REQUEST)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        read, write = block_ram(m, 8, [0] * (WINDOW * self._slot_bytes), "requests")
        head, tail = Signal(range(WINDOW)), Signal(range(WINDOW))
        # The frames' lengths fall through a chain of registers, which needs no multiplexer.
        held = [Signal(name=f"held_{n}") for n in range(WINDOW)]
        count, accept = self._receive(m, write, full=held[0])
        m.d.comb += write.addr.eq(Cat(count, head))
        with m.If(accept):
            m.d.sync += head.eq(head + 1)
        length, arriving = (count - CRC_BYTES)[: len(count)], accept
        request, place = self.request, Signal(range(self._slot_bytes))
        for stage, leaving in zip(held, [*(~x for x in held[1:]), request.release], strict=True):
            above, length = length, register(len(count), "length")
            with m.If(~stage):
                m.d.sync += [stage.eq(arriving), length.eq(above)]
            with m.Elif(leaving):
                m.d.sync += stage.eq(0)
            arriving = stage

        m.d.comb += [
            read.addr.eq(Cat(place, tail)),
            request.byte.eq(delayed(m, read.data, self._ram_registers, "byte")),
            request.more.eq(delayed(m, place != length, name="more")),
            request.waiting.eq(held[-1]),
        ]
        with m.If(request.release):
            m.d.sync += [place.eq(0), tail.eq(tail + 1)]
        with m.Elif(request.advance):
            m.d.sync += place.eq(place + 1)
        return m

    def _receive(self, m: Module, write: Any, full: Any) -> tuple[Any, Any]:
        """Store a frame's bytes. Returns their count, and a pulse if the frame ends intact."""
        m.submodules.checksum = checksum = Checksum()
        line, byte = self.line, register(8, "received")
        is_flag = delayed(m, line.payload == FLAG, name="is_flag")
        is_escape = delayed(m, line.payload == ESCAPE, name="is_escape")
        intact = delayed(m, checksum.value == CRC_RESIDUE, name="intact")
        count = Signal(range(self._slot_bytes + 1))
        escaped, long_enough, accept, store = Signal(), Signal(), Signal(), Signal()
        spoiled, restart = Signal(), Signal(init=1)

        m.d.sync += [accept.eq(0), restart.eq(0), store.eq(0)]
        with m.If(line.valid):
            m.d.sync += [escaped.eq(is_escape), byte.eq(line.payload ^ Mux(escaped, FLIP, 0))]
            with m.If(is_flag):
                m.d.sync += [accept.eq(intact & long_enough & ~spoiled), restart.eq(1)]
            with m.Elif(full | count[-1]):
                m.d.sync += spoiled.eq(1)
            with m.Elif(~is_escape):
                m.d.sync += store.eq(1)
        with m.If(restart):
            m.d.sync += [count.eq(0), spoiled.eq(0), long_enough.eq(0)]
        with m.Elif(store):
            m.d.sync += count.eq(count + 1)
            with m.If(count[:4] == HEADER.size + CRC_BYTES - 1):
                m.d.sync += long_enough.eq(1)
        m.d.comb += [
            write.en.eq(store),
            write.data.eq(byte),
            checksum.clear.eq(restart),
            checksum.start.eq(store),
            checksum.byte.eq(byte),
        ]
        return count[:-1], accept


class Framer(wiring.Component):
    """Adds a reply's flags, escapes and checksum."""

    def __init__(self) -> None:
        super().__init__({"reply": In(REPLY), "line": Out(stream.Signature(8))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.checksum = checksum = Checksum()
        reply, line, byte = self.reply, self.line, register(8, "byte")
        special = delayed(m, (byte == FLAG) | (byte == ESCAPE), name="special")
        trailer = Signal(CRC_BYTES)  # a bit for each byte of the checksum begun
        m.d.comb += [checksum.byte.eq(byte), checksum.drain.eq(trailer[0])]

        def send(value: Any) -> Any:
            m.d.comb += [line.valid.eq(1), line.payload.eq(value)]
            return m.If(line.ready)

        with m.FSM() as fsm:
            with m.State("IDLE"):
                m.d.sync += trailer.eq(0)
                with m.If(reply.valid):
                    m.next = "OPEN"
            with m.State("OPEN"), send(FLAG):
                m.next = "TAKE"
            with m.State("TAKE"):
                m.d.sync += byte.eq(Mux(reply.p.end, ~checksum.value[:8], reply.p.byte))
                with m.If(reply.valid):
                    m.d.sync += trailer.eq(Cat(reply.p.end, trailer))
                    m.d.comb += [reply.ready.eq(~reply.p.end), checksum.start.eq(1)]
                    m.next = "CHECK"
            with m.State("CHECK"), m.If(checksum.done):
                with m.If(special):
                    m.next = "ESCAPE"
                with m.Else():
                    m.next = "SEND"
            with m.State("ESCAPE"), send(ESCAPE):
                m.next = "SEND"
            with m.State("SEND"), send(byte ^ Mux(special, FLIP, 0)):
                with m.If(trailer[-1]):
                    m.next = "CLOSE"
                with m.Else():
                    m.next = "TAKE"
            with m.State("CLOSE"), send(FLAG):
                m.d.comb += reply.ready.eq(1)
                m.next = "IDLE"
        m.d.sync += checksum.clear.eq(fsm.ongoing("IDLE"))
        return m
