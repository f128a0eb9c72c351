"""Between bytes on the line and checked frames: flags, escapes and the checksum."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import crc, data, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.link_protocol import CRC_BYTES, ESCAPE, FLAG, FLIP, HEADER
from artchip.hw.pipeline import block_ram, delayed, register

BYTES = stream.Signature(8)
# Each frame is its bytes, and then one entry with `end` set and no byte.
FRAMES = stream.Signature(data.StructLayout({"byte": 8, "end": 1}))


class Checksum(wiring.Component):
    """CRC-32, a bit a cycle. A byte is accepted in its eighth cycle, and counts from the next.

    Members:
        i: In, a stream of bytes.
        clear: In, starts a new checksum.
        drain: In, makes a byte move `low` on to the checksum's next byte, whatever its value.
        low: Out, the checksum's lowest byte.
        intact: Out, high if the bytes so far end with their own checksum.
    """

    def __init__(self) -> None:
        inputs = {"i": In(BYTES), "clear": In(1), "drain": In(1)}
        super().__init__(inputs | {"low": Out(8), "intact": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        serial = crc.catalog.CRC32_ISO_HDLC(data_width=1).create()
        m.submodules.crc = ResetInserter(self.clear)(serial)
        place = Signal(3)
        with m.If(self.i.valid):
            m.d.sync += place.eq(place + 1)
        m.d.comb += [
            serial.valid.eq(self.i.valid),
            # Fed its own top bit, the register has no feedback and only shifts.
            serial.data.eq(Mux(self.drain, ~serial.crc[0], self.i.payload.bit_select(place, 1))),
            self.i.ready.eq(place.all()),
            self.low.eq(serial.crc),
            self.intact.eq(serial.match_detected),
        ]
        return m


class Inbox(wiring.Component):
    """Queues frames in a block RAM, and passes each on only once its checksum is right.

    A frame that is damaged, shorter than a header or longer than a slot, or that finds no free
    slot, leaves no trace. A byte takes nine cycles to come in and at least three to go out, and a
    frame shows `slots` + 4 cycles after its closing flag.

    Members:
        i: In, the line's bytes.
        o: Out, frames without their flags, escapes or checksum.
        waiting: Out, high while it holds a frame.
    """

    def __init__(self, slots: int, slot_bytes: int, ram_register: bool) -> None:
        self._slots, self._slot_bytes, self._ram_register = slots, slot_bytes, ram_register
        super().__init__({"i": In(BYTES), "o": Out(FRAMES), "waiting": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        read, write = block_ram(m, 8, [0] * (self._slots * self._slot_bytes), "requests")
        head, tail = Signal(range(self._slots)), Signal(range(self._slots))
        held = [Signal(name=f"held_{n}") for n in range(self._slots)]
        count, accept = self._receive(m, write, full=held[0])
        m.d.comb += write.addr.eq(Cat(count, head))
        with m.If(accept):
            m.d.sync += head.eq(head + 1)

        # The frames' lengths fall through a chain of registers, which needs no multiplexer.
        length, arriving, release = (count - CRC_BYTES)[: len(count)], accept, Signal()
        for stage, leaving in zip(held, [*(~x for x in held[1:]), release], strict=True):
            above, length = length, register(len(count), "length")
            with m.If(~stage):
                m.d.sync += [stage.eq(arriving), length.eq(above)]
            with m.Elif(leaving):
                m.d.sync += stage.eq(0)
            arriving = stage

        place, end = Signal(range(self._slot_bytes)), register(1, "end")
        m.d.comb += [
            read.addr.eq(Cat(place, tail)),
            self.o.p.byte.eq(delayed(m, read.data, self._ram_register, "byte")),
            self.o.p.end.eq(end),
            self.waiting.eq(held[-1]),
        ]
        with m.FSM():
            with m.State("FETCH"), m.If(held[-1] & read.en):
                m.next = "LATCH"
            with m.State("LATCH"):
                m.d.sync += end.eq(place == length)
                m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.d.comb += release.eq(end)
                    m.d.sync += place.eq(place + 1)
                    m.next = "FETCH"
        with m.If(release):
            m.d.sync += [place.eq(0), tail.eq(tail + 1)]
        return m

    def _receive(self, m: Module, write: Any, full: Any) -> tuple[Any, Any]:
        """Store a frame's bytes. Returns their count, and a pulse if the frame ends intact."""
        m.submodules.checksum = checksum = Checksum()
        line, byte = self.i, register(8, "received")
        count = register(range(self._slot_bytes + 1), "count")
        escaped, spoiled, long_enough = (register(1, x) for x in ("escaped", "spoiled", "enough"))
        accept, restart = Signal(), Signal(init=1)

        m.d.sync += [accept.eq(0), restart.eq(0)]
        m.d.comb += line.ready.eq(~checksum.i.valid & ~restart)
        with m.If(line.valid & line.ready):
            is_escape = line.payload == ESCAPE
            m.d.sync += [escaped.eq(is_escape), byte.eq(line.payload ^ Mux(escaped, FLIP, 0))]
            with m.If(line.payload == FLAG):
                m.d.sync += [accept.eq(checksum.intact & long_enough & ~spoiled), restart.eq(1)]
            with m.Elif(full | count[-1]):
                m.d.sync += spoiled.eq(1)
            with m.Elif(~is_escape):
                m.d.sync += checksum.i.valid.eq(1)
        with m.If(restart):
            m.d.sync += [count.eq(0), spoiled.eq(0), long_enough.eq(0), escaped.eq(0)]
        with m.Elif(checksum.i.ready):
            m.d.sync += [count.eq(count + 1), checksum.i.valid.eq(0)]
            with m.If(count[:3] == HEADER.size + CRC_BYTES - 1):
                m.d.sync += long_enough.eq(1)
        m.d.comb += [
            write.en.eq(checksum.i.ready),
            write.data.eq(byte),
            checksum.clear.eq(restart),
            checksum.i.payload.eq(byte),
        ]
        return count[:-1], accept


class Framer(wiring.Component):
    """Adds each frame's flags, escapes and checksum. A byte takes ten cycles, or more if stalled.

    Members:
        i: In, frames.
        o: Out, the line's bytes.
    """

    def __init__(self) -> None:
        super().__init__({"i": In(FRAMES), "o": Out(BYTES)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.checksum = checksum = Checksum()
        frame, line, byte = self.i, self.o, register(8, "byte")
        special = register(1, "special")
        trailer = register(CRC_BYTES, "trailer")  # a bit for each byte of the checksum begun
        m.d.comb += [checksum.i.payload.eq(byte), checksum.drain.eq(trailer[0])]

        def send(value: Any) -> Any:
            m.d.comb += [line.valid.eq(1), line.payload.eq(value)]
            return m.If(line.ready)

        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += checksum.clear.eq(1)
                m.d.sync += trailer.eq(0)
                with m.If(frame.valid):
                    m.next = "OPEN"
            with m.State("OPEN"), send(FLAG):
                m.next = "TAKE"
            with m.State("TAKE"):
                ending = frame.p.end | trailer[0]
                m.d.comb += frame.ready.eq(~trailer[0])
                m.d.sync += byte.eq(Mux(ending, checksum.low, frame.p.byte))
                with m.If(frame.valid | trailer[0]):
                    m.d.sync += trailer.eq(Cat(ending, trailer))
                    m.next = "CHECK"
            with m.State("CHECK"):
                m.d.comb += checksum.i.valid.eq(1)
                m.d.sync += special.eq(byte.matches(FLAG, ESCAPE))
                with m.If(checksum.i.ready & special):
                    m.next = "ESCAPE"
                with m.Elif(checksum.i.ready):
                    m.next = "SEND"
            with m.State("ESCAPE"), send(ESCAPE):
                m.next = "SEND"
            with m.State("SEND"), send(byte ^ Mux(special, FLIP, 0)):
                with m.If(trailer[-1]):
                    m.next = "CLOSE"
                with m.Else():
                    m.next = "TAKE"
            with m.State("CLOSE"), send(FLAG):
                m.next = "IDLE"
        return m
