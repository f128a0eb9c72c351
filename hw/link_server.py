"""Carries out each checked request at most once, and answers every one."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import link_protocol as protocol
from artchip.hw.commands import Op, core_signature
from artchip.hw.link_frames import REPLY, REQUEST
from artchip.hw.link_identity import Identity
from artchip.hw.link_protocol import RECORD_OPS, VERDICT_BYTES, WINDOW, LinkOp, Verdict
from artchip.hw.link_records import OP_BITS, Records, looked_up, octets
from artchip.hw.pipeline import block_ram, delayed, register

_SLOT_BITS = (WINDOW - 1).bit_length()
_HEADER_STATES = ("OP", "LOW", "HIGH", "EPOCH", "SEQUENCE")
_STATES = ("IDLE", *_HEADER_STATES, "VERDICT", "TAKE", "WAIT", "GIVE", "END")


class Server(wiring.Component):
    """A repeated request takes the path of a new one, but its results come from the reply RAM.

    The machine steps once in eight cycles, so everything that it looks at can be registered. The
    session and the stored replies outlive a reset as the core's nodes do, and so does the mark of
    a request that was running.
    """

    def __init__(self, identity: Identity) -> None:
        spec = self._spec = identity.spec
        self._identity = identity.to_bytes()
        self._greeting_bytes = VERDICT_BYTES + 1 + protocol.CYCLE_BYTES + len(self._identity)
        longest = max(
            size(spec, op) for op in Op for size in (protocol.request_bytes, protocol.reply_bytes)
        )
        self._index = Signal(range(max(longest + 1, self._greeting_bytes)), name="index")
        self._records = Records(spec, len(self._index))
        self._step = Signal(name="step")
        self._op = register(OP_BITS, "op")
        self._known = register(1, "known")
        self._ours = register(1, "ours")
        self._in_turn = register(1, "in_turn")
        self._repeated = register(1, "repeated")
        self._slot = register(_SLOT_BITS, "slot")
        self._expected = register(8, "expected")
        self._running = register(1, "running")
        self._greeting = register(1, "greeting")
        self._live = Signal(name="live")
        # One flip-flop a state: synthesis does not recode a machine that has a power-up value.
        self._state = {name: Signal(name=name.lower(), init=name == "IDLE") for name in _STATES}
        super().__init__(
            {"request": In(REQUEST), "reply": Out(REPLY), "core": Out(core_signature(spec).flip())}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        request, reply = self.request, self.reply
        m.submodules.records = records = self._records
        wiring.connect(m, records.core, wiring.flipped(self.core))
        m.d.comb += [
            records.op.eq(self._op),
            records.byte.eq(request.byte),
            records.index.eq(self._index),
        ]
        phase = Signal(3)
        m.d.sync += [phase.eq(phase + 1), self._step.eq((phase == 7) & ~reply.valid)]
        for pulse in request.advance, request.release, records.shift, records.start, records.finish:
            m.d.sync += pulse.eq(0)
        with m.If(reply.ready):
            m.d.sync += reply.valid.eq(0)

        m.d.sync += self._greeting.eq(self._op.matches(LinkOp.SYNC, LinkOp.OPEN))
        self._echo_header(m)
        status = self._give_verdict(m)
        answer = self._run_records(m)
        with self._stepping(m, "END"):
            m.d.sync += [reply.valid.eq(1), request.release.eq(1), self._live.eq(0)]
            with m.If(self._live):
                m.d.sync += [self._expected.eq(self._expected + 1), self._running.eq(0)]
            self._go(m, "END", "IDLE")
        with self._stepping(m, "IDLE"), m.If(request.waiting):
            self._go(m, "IDLE", "OP")

        with m.If(self._step):
            byte = Mux(self._state["GIVE"], answer, request.byte)
            m.d.sync += [
                reply.p.byte.eq(Mux(self._state["VERDICT"], status, byte)),
                reply.p.end.eq(self._state["END"]),
            ]
        return m

    def _stepping(self, m: Module, state: str) -> Any:
        return m.If(self._step & self._state[state])

    def _go(self, m: Module, state: str, then: str) -> None:
        m.d.sync += [self._state[state].eq(0), self._state[then].eq(1)]

    def _echo_header(self, m: Module) -> None:
        """Echo the header, and compare it with the chip's session."""
        byte, ours = self.request.byte, self._ours
        for state, then in pairwise([*_HEADER_STATES, "VERDICT"]):
            with self._stepping(m, state):
                m.d.sync += [self.reply.valid.eq(1), self.request.advance.eq(1)]
                self._go(m, state, then)

        known = delayed(m, byte <= max(LinkOp), name="known")
        with self._stepping(m, "OP"):
            m.d.sync += [self._op.eq(byte), self._known.eq(known), ours.eq(1)]

        opening = delayed(m, self._known & (self._op == LinkOp.OPEN), name="opening")
        renewing = delayed(m, self._known & self._greeting & ours, name="renewing")
        for state, adopt in ("LOW", opening), ("HIGH", opening), ("EPOCH", renewing):
            held = register(8, state.lower())
            differs = delayed(m, byte != held, name="differs")
            with self._stepping(m, state), m.If(differs):
                with m.If(adopt):
                    m.d.sync += [held.eq(byte), self._running.eq(0)]
                with m.Else():
                    m.d.sync += ours.eq(0)

        ahead = delayed(m, (byte - self._expected)[:8], name="ahead")
        with self._stepping(m, "SEQUENCE"):
            m.d.sync += [
                self._in_turn.eq(ahead == 0),
                self._repeated.eq(ahead[_SLOT_BITS:].all()),
                self._slot.eq(byte),
            ]

    def _give_verdict(self, m: Module) -> Any:
        """Decide the request's fate and say so. Returns the byte to send."""
        index, verdict = self._index, register(range(len(Verdict)), "verdict")
        with m.If(~self._known):
            m.d.sync += verdict.eq(Verdict.UNKNOWN)
        with m.Elif(~self._ours):
            m.d.sync += verdict.eq(Verdict.STRANGER)
        with m.Elif(self._greeting | self._repeated):
            m.d.sync += verdict.eq(Verdict.DONE)
        with m.Elif(self._in_turn):
            m.d.sync += verdict.eq(Mux(self._running, Verdict.TORN, Verdict.DONE))
        with m.Else():
            m.d.sync += verdict.eq(Verdict.OUT_OF_TURN)
        done = delayed(m, verdict == Verdict.DONE, name="done")
        end = Mux(done & self._greeting, self._greeting_bytes - 1, VERDICT_BYTES - 1)
        last = delayed(m, index == end, name="last")

        with self._stepping(m, "VERDICT"):
            m.d.sync += [self.reply.valid.eq(1), index.eq(Mux(last, 0, index + 1))]
            with m.If(last & done & ~self._greeting):
                self._go(m, "VERDICT", "TAKE")
                with m.If(self._in_turn):
                    m.d.sync += [self._live.eq(1), self._running.eq(1)]
            with m.Elif(last):
                self._go(m, "VERDICT", "END")

        taught = register(1, "taught")
        with m.If(self._records.start & self._op.matches(Op.LEARN, Op.CLEAR, Op.LOAD)):
            m.d.sync += taught.eq(self._op == Op.LEARN)
        table = [verdict, self._expected, taught, *octets(self._records.cycles), *self._identity]
        return looked_up(m, table, index, "status")

    def _run_records(self, m: Module) -> Any:
        """Take each record, run it if the request is new, and give its result. Returns the byte."""
        spec, records, index, live = self._spec, self._records, self._index, self._live
        slot_bytes = protocol.slot_bytes(spec)
        read, write = block_ram(m, 8, [0] * (WINDOW * slot_bytes), "replies")
        place, given = Signal(range(slot_bytes + 1)), Signal()
        m.d.comb += [port.addr.eq(Cat(place[:-1], self._slot)) for port in (read, write)]
        m.d.comb += [write.data.eq(self.reply.p.byte), write.en.eq(given & live)]
        m.d.sync += given.eq(0)
        with m.If(self._state["IDLE"]):
            m.d.sync += [place.eq(0), index.eq(0)]
        with m.Elif(given):
            m.d.sync += place.eq(place + 1)

        def by_op(size: Callable[[int], int], name: str) -> Any:
            return looked_up(m, [size(op) for op in RECORD_OPS], self._op, name)

        wanted = by_op(lambda op: protocol.request_bytes(spec, op), "wanted")
        end = by_op(lambda op: protocol.reply_bytes(spec, op) - 1, "end")
        whole = delayed(m, index == wanted, name="whole")
        once = delayed(m, wanted == 0, name="once")
        last = delayed(m, index == end, name="last")

        with self._stepping(m, "TAKE"):
            with m.If(whole):
                m.d.sync += [index.eq(0), records.start.eq(live)]
                self._go(m, "TAKE", "WAIT")
            with m.Elif(self.request.more & ~place[-1]):
                m.d.sync += [index.eq(index + 1), records.shift.eq(1), self.request.advance.eq(1)]
            with m.Else():
                self._go(m, "TAKE", "END")
        with self._stepping(m, "WAIT"), m.If(records.answered | ~live):
            self._go(m, "WAIT", "GIVE")
        with self._stepping(m, "GIVE"):
            # What the slot cannot keep is not sent either, so that a repeat is always the same.
            m.d.sync += [self.reply.valid.eq(~place[-1]), given.eq(~place[-1])]
            m.d.sync += [index.eq(Mux(last, 0, index + 1)), records.finish.eq(last & live)]
            with m.If(last & once):
                self._go(m, "GIVE", "END")
            with m.Elif(last):
                self._go(m, "GIVE", "TAKE")
        stored = delayed(m, read.data, name="stored")
        return delayed(m, Mux(live, records.answer, stored), name="answer")
