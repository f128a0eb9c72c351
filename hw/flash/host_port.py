"""A host's way into the flash, for the descriptions that go with the nodes."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.flash.layout import ADDRESS_BITS, MARK_BITS, NOTES_BYTES
from artchip.hw.flash.spi import ACCESSES, Access
from artchip.hw.link.server import JOB
from artchip.hw.link_protocol import LinkOp
from artchip.hw.pipeline import delayed, flow, register

_FIXED_BITS = ADDRESS_BITS - (NOTES_BYTES - 1).bit_length()  # of an address among the notes


class HostPort(wiring.Component):
    """Makes each request one access, and answers each of its bytes with one, eight bits later.

    Whatever address it is given, it writes only among the notes.

    Members:
        job: In, the link's requests for the flash.
        o: Out, accesses to the flash.
        granted: In, high if an access may begin or go on.
        report: In, the byte that answers a MARK.
        mark: Out, a new mark, with no back-pressure.
    """

    def __init__(self, notes: int) -> None:
        self._notes = notes
        inputs = {"job": In(JOB), "granted": In(1), "report": In(8)}
        super().__init__(inputs | {"o": Out(ACCESSES), "mark": Out(flow(MARK_BITS))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        op, request, reply, bits = self.job.op, self.job.request, self.job.reply, self.o.bits
        place, first, byte = Signal(3), Signal(init=1), register(8, "byte")
        marking, writing, erasing = (
            delayed(m, value, name="decoded")
            for value in (op == LinkOp.MARK, op != LinkOp.READ_FLASH, op == LinkOp.ERASE_NOTE)
        )
        due = Signal()  # a cycle after the request's entry, and so after the opcode is decoded
        confined = Cat(
            request.p.byte[:-_FIXED_BITS], Const(self._notes, ADDRESS_BITS)[-_FIXED_BITS:]
        )
        m.d.comb += [
            bits.valid.eq(due & ~marking & self.granted),
            bits.p.bit.eq(Mux(first & writing, confined, request.p.byte).bit_select(~place, 1)),
            bits.p.end.eq(request.p.end),
            reply.p.byte.eq(Mux(marking, self.report, byte)),
            reply.p.end.eq(first),
            self.mark.valid.eq(due & marking & self.granted & ~request.p.end & request.p.byte[-1]),
            self.mark.payload.eq(request.p.byte),
        ]
        with m.If(erasing):
            m.d.comb += self.o.kind.eq(Access.ERASE_SECTOR)
        with m.Elif(writing):
            m.d.comb += self.o.kind.eq(Access.PROGRAM)

        moved = bits.valid & bits.ready
        m.d.sync += [due.eq(request.valid & ~request.ready & ~reply.valid), request.ready.eq(0)]
        with m.If(moved & ~request.p.end):
            m.d.sync += [byte.eq(Cat(self.o.received, byte)), place.eq(place + 1)]
        with m.If((due & marking & self.granted) | (moved & (request.p.end | place.all()))):
            m.d.sync += [due.eq(0), request.ready.eq(1)]
        with m.If(reply.ready):
            m.d.sync += reply.valid.eq(0)
        with m.If(request.ready):
            m.d.sync += [reply.valid.eq(1), first.eq(request.p.end)]
        return m
