"""Carries out each checked request at most once, and answers every one."""

from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.commands import Op
from artchip.hw.link.frames import FRAMES
from artchip.hw.link.identity import Identity
from artchip.hw.link_protocol import (
    FLASH_OPS,
    KEPT_BYTES,
    QUERIES,
    STAMP_BYTES,
    WINDOW,
    Flags,
    LinkOp,
    LinkStatus,
)
from artchip.hw.pipeline import block_ram, delayed, register

_SLOT_BITS = (WINDOW - 1).bit_length()
_HELLO = WINDOW * KEPT_BYTES  # its address, after the kept replies

# The body of a request, with its opcode, and the body of the reply. `op` holds for the whole frame,
# and the reply ends only after the request has.
JOB = wiring.Signature(
    {"op": Out(range(max(LinkOp) + 1)), "request": Out(FRAMES), "reply": In(FRAMES)}
)


class Server(wiring.Component):
    """Checks each request's header, and either hands its body on or answers it from a RAM.

    The session and the kept replies outlive a reset as the core's nodes do, and so does the mark
    of a request that was running. The header is echoed as it arrives, with no latency.

    Members:
        i: In, requests.
        o: Out, replies.
        job: Out, the bodies of the requests that are to run, and what they give.
        evict: In, ends the host's session, because the nodes are no longer the ones that it left.
    """

    def __init__(self, identity: Identity) -> None:
        self._ram_register = identity.spec.ram_registers
        self._ops = [op for op in LinkOp if identity.flash or op not in FLASH_OPS]
        self._contents = [*bytes(_HELLO + STAMP_BYTES), *identity.to_bytes()]
        self._address = register(range(len(self._contents)), "address")
        self._op = register(JOB.members["op"].shape, "op")
        self._known, self._hello = register(1, "known"), register(1, "hello")
        self._session, self._ours = register(8, "session"), register(1, "ours")
        self._in_turn, self._repeated = register(1, "in_turn"), register(1, "repeated")
        # Kept inverted, which spares a subtractor its inverters.
        self._not_expected = register(8, "not_expected", 0xFF)
        self._running = register(1, "running")
        self._flags, self._given = register(len(Flags), "flags"), Signal(name="given")
        super().__init__({"i": In(FRAMES), "o": Out(FRAMES), "job": Out(JOB), "evict": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        op, live = self._op, Signal()
        m.d.comb += [
            self.job.op.eq(op),
            self.job.request.payload.eq(self.i.payload),
            self.o.p.byte.eq(self.i.p.byte),
        ]
        read, write = block_ram(m, 8, self._contents, "replies")
        m.d.comb += [port.addr.eq(self._address) for port in (read, write)]
        m.d.comb += write.data.eq(self.o.p.byte)
        stored = delayed(m, read.data, self._ram_register, "stored")
        with m.If(write.en | self._given):
            m.d.sync += self._address.eq(self._address + 1)
        with m.FSM():
            self._header(m)
            self._status(m, live)
            self._body(m, live, stored, write.en)
        with m.If(live), m.Switch(op):
            with m.Case(Op.CLEAR, Op.LOAD):
                m.d.sync += self._flags.eq(0)
            with m.Case(Op.LEARN, Op.FORGET):
                m.d.sync += self._flags.eq(self._flags | Flags.TAUGHT.value)
            with m.Case(LinkOp.STAMP):
                m.d.sync += self._flags.eq(self._flags | Flags.STAMPED.value)
        with m.If(self.evict):
            m.d.sync += [self._session.eq(0), self._flags.eq(0)]
        return m

    def _echo(self, m: Module) -> Any:
        m.d.comb += [self.o.valid.eq(self.i.valid), self.i.ready.eq(self.o.ready)]
        return m.If(self.i.valid & self.o.ready)

    def _say(self, m: Module, byte: Any) -> Any:
        m.d.comb += [self.o.valid.eq(1), self.o.p.byte.eq(byte)]
        return m.If(self.o.ready)

    def _header(self, m: Module) -> None:
        """Echo the header, and compare it with the chip's session."""
        byte, ours, hello = self.i.p.byte, self._ours, self._hello
        with m.State("OP"):
            m.d.sync += [
                self._op.eq(byte),
                self._known.eq((byte[Shape.cast(Op).width :] == 0) | byte.matches(*self._ops)),
                hello.eq(byte.matches(LinkOp.SYNC, LinkOp.OPEN)),
                ours.eq(1),
            ]
            with self._echo(m):
                m.next = "SESSION"
        for state, then, held, adopt in (
            ("SESSION", "EPOCH", self._session, hello & (self._op == LinkOp.OPEN)),
            ("EPOCH", "SEQUENCE", register(8, "epoch"), hello & ours),
        ):
            with m.State(state):
                with m.If(self.i.valid & (byte != held)):
                    with m.If(adopt):
                        m.d.sync += self._running.eq(0)
                    with m.Else():
                        m.d.sync += ours.eq(0)
                with m.If(self.i.valid & adopt):
                    m.d.sync += held.eq(byte)
                with self._echo(m):
                    m.next = then
        with m.State("SEQUENCE"):
            ahead = (Cat(1, byte) + Cat(1, self._not_expected))[1:9]
            kept = byte[:_SLOT_BITS].shift_left((KEPT_BYTES - 1).bit_length())
            m.d.sync += [
                self._in_turn.eq(ahead == 0),
                self._repeated.eq(ahead[_SLOT_BITS:].all()),
                self._address.eq(Mux(hello | (self._op == LinkOp.STAMP), _HELLO, kept)),
            ]
            with self._echo(m):
                m.next = "DECIDE"

    def _status(self, m: Module, live: Any) -> None:
        """Decide the request's fate, and say so. A `live` request is running for the first time."""
        status, query = register(LinkStatus, "status"), self._op.matches(*QUERIES)
        with m.State("DECIDE"):
            with m.If(~self._known):
                m.d.sync += status.eq(LinkStatus.UNKNOWN)
            with m.Elif(~self._ours):
                m.d.sync += status.eq(LinkStatus.SESSION_MISMATCH)
            with m.Elif(self._hello | self._repeated):
                m.d.sync += status.eq(LinkStatus.DONE)
            with m.Elif(~self._in_turn):
                m.d.sync += status.eq(LinkStatus.OUT_OF_TURN)
            with m.Elif(self._running):
                m.d.sync += status.eq(LinkStatus.INTERRUPTED)
            with m.Else():
                m.d.sync += [status.eq(LinkStatus.DONE), live.eq(1), self._running.eq(~query)]
            m.next = "STATUS"
        with m.State("STATUS"), self._say(m, status):
            m.next = "EXPECTED"
        with m.State("EXPECTED"), self._say(m, ~self._not_expected):
            with m.If((status != LinkStatus.DONE) | (self._op == LinkOp.STAMP)):
                m.next = "SKIP"
            with m.Elif(self._hello):
                m.next = "FLAGS"
            with m.Elif(live | query):
                m.next = "RUN"
            with m.Else():
                m.next = "FETCH"
        with m.State("FLAGS"), self._say(m, self._flags):
            m.next = "FETCH"

    def _body(self, m: Module, live: Any, stored: Any, store: Any) -> None:
        """Run the request and keep its reply, or give what the RAM holds."""
        request, reply, job, address = self.i, self.o, self.job, self._address
        room, handed = Signal(init=1), Signal()

        def last_of(size: int) -> Any:
            return address[: (size - 1).bit_length()].all()

        def keep(when: Any, size: int) -> None:
            with m.If(when & live & room):
                m.d.comb += store.eq(1)
                m.d.sync += room.eq(~last_of(size))

        def finish() -> None:
            with m.If(reply.valid & reply.ready & reply.p.end):
                m.d.sync += [live.eq(0), room.eq(1), handed.eq(0)]
                with m.If(live):
                    m.d.sync += [self._not_expected.eq(self._not_expected - 1), self._running.eq(0)]
                m.next = "OP"

        with m.State("RUN"):
            m.d.comb += [
                job.request.valid.eq(request.valid & ~handed),
                request.ready.eq(job.request.ready & ~handed),
                reply.valid.eq(job.reply.valid),
                reply.payload.eq(job.reply.payload),
                job.reply.ready.eq(reply.ready),
            ]
            with m.If(job.request.valid & job.request.ready):
                m.d.sync += handed.eq(request.p.end)
            keep(job.reply.valid & reply.ready & ~job.reply.p.end, KEPT_BYTES)
            finish()
        with m.State("FETCH"):
            m.next = "LATCH"
        with m.State("LATCH"):
            m.next = "GIVE"
        with m.State("GIVE"), self._say(m, stored):
            m.d.comb += self._given.eq(1)
            with m.If(Mux(self._hello, address == len(self._contents) - 1, last_of(KEPT_BYTES))):
                m.next = "SKIP"
            with m.Else():
                m.next = "FETCH"
        with m.State("SKIP"):
            m.d.comb += [
                reply.valid.eq(request.valid & request.p.end),
                reply.p.end.eq(1),
                request.ready.eq(~request.p.end | reply.ready),
            ]
            keep(request.valid & ~request.p.end, STAMP_BYTES)  # only a STAMP is live here
            finish()
