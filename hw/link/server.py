"""Carries out each checked request at most once, and answers every one."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw import link_protocol as protocol
from artchip.hw.commands import Op, core_signature
from artchip.hw.link.frames import REPLY, REQUEST
from artchip.hw.link.identity import Identity
from artchip.hw.link.records import Records
from artchip.hw.link_protocol import CYCLE_BYTES, VERDICT_BYTES, WINDOW, LinkOp, Verdict
from artchip.hw.pipeline import block_ram, delayed, register

_SLOT_BITS = (WINDOW - 1).bit_length()
_HEADER_STATES = ("OP", "SESSION", "EPOCH", "SEQUENCE")
_STATES = ("IDLE", *_HEADER_STATES, "VERDICT", "TAKE", "WAIT", "GIVE", "END")
_STEP_CYCLES = 16


class Server(wiring.Component):
    """A repeated request takes the path of a new one, but its results come from the reply RAM.

    The machine steps once in `_STEP_CYCLES`. A byte is shifted in the first half, and what the next
    step looks at settles through registers in the second. The session and the stored replies
    outlive a reset as the core's nodes do, and so does the mark of a request that was running.
    """

    def __init__(self, identity: Identity) -> None:
        spec = self._spec = identity.spec
        self._records = Records(spec)
        self._identity = identity.to_bytes()
        self._greeting_bytes = VERDICT_BYTES + 1 + CYCLE_BYTES + len(self._identity)
        self._wanted = [protocol.request_bytes(spec, op) for op in protocol.CORE_OPS]
        self._last_given = [protocol.reply_bytes(spec, op) - 1 for op in protocol.CORE_OPS]
        longest = max(self._greeting_bytes - 1, *self._wanted, *self._last_given)
        self._index = register(range(longest + 1), "index")
        self._verdict_ends = register(1, "verdict_ends")
        self._step, self._live = Signal(name="step"), Signal(name="live")
        # One flip-flop a state: synthesis does not recode a machine that has a power-up value.
        self._state = {name: Signal(name=name.lower(), init=name == "IDLE") for name in _STATES}
        self._op = register(max(LinkOp).bit_length(), "op")
        self._known = register(1, "known")
        self._greeting = register(1, "greeting")
        self._ours = register(1, "ours")
        self._in_turn = register(1, "in_turn")
        self._repeated = register(1, "repeated")
        self._slot = register(_SLOT_BITS, "slot")
        self._expected = register(8, "expected")
        self._running = register(1, "running")
        super().__init__(
            {"request": In(REQUEST), "reply": Out(REPLY), "core": Out(core_signature(spec).flip())}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        request, reply = self.request, self.reply
        m.submodules.records = records = self._records
        wiring.connect(m, records.core, wiring.flipped(self.core))
        phase = Signal(range(_STEP_CYCLES))
        m.d.sync += [
            phase.eq(phase + 1),
            self._step.eq((phase == _STEP_CYCLES - 2) & ~reply.valid),
            self._greeting.eq(self._op.matches(LinkOp.SYNC, LinkOp.OPEN)),
        ]
        for pulse in request.advance, request.release, records.start:
            m.d.sync += pulse.eq(0)
        with m.If(reply.ready):
            m.d.sync += reply.valid.eq(0)

        with self._stepping(m, "IDLE"), m.If(request.waiting):
            self._go(m, "IDLE", "OP")
        self._echo_header(m)
        status = self._give_verdict(m)
        answer = self._run_records(m, phase)
        with self._stepping(m, "END"):
            m.d.sync += [reply.valid.eq(1), request.release.eq(1), self._live.eq(0)]
            with m.If(self._live):
                m.d.sync += [self._expected.eq(self._expected + 1), self._running.eq(0)]
            self._go(m, "END", "IDLE")

        byte = register(8, "byte")
        m.d.comb += reply.p.byte.eq(byte)
        with m.If(self._step):
            other = Mux(self._state["GIVE"], answer, request.byte)
            m.d.sync += [
                byte.eq(Mux(self._state["VERDICT"], status, other)),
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

        with m.If(self._state["OP"]):
            known = (byte[4:] == 0) | byte.matches(*LinkOp)
            m.d.sync += [self._op.eq(byte), self._known.eq(known), ours.eq(1)]

        opening = delayed(m, self._known & (self._op == LinkOp.OPEN), name="opening")
        renewing = delayed(m, self._known & self._greeting & ours, name="renewing")
        for state, adopt in ("SESSION", opening), ("EPOCH", renewing):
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
        index, last = self._index, self._verdict_ends
        verdict = register(range(len(Verdict)), "verdict")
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
        done = verdict == Verdict.DONE
        ends = index == self._greeting_bytes - 1, index == VERDICT_BYTES - 1
        m.d.sync += last.eq(Mux(done & self._greeting, *ends))

        with self._stepping(m, "VERDICT"):
            m.d.sync += self.reply.valid.eq(1)
            with m.If(last & done & ~self._greeting):
                self._go(m, "VERDICT", "TAKE")
                with m.If(self._in_turn):
                    m.d.sync += [self._live.eq(1), self._running.eq(1)]
            with m.Elif(last):
                self._go(m, "VERDICT", "END")

        taught, cycles = register(1, "taught"), self._records.cycles
        with m.If(self._records.start & self._op.matches(Op.LEARN, Op.CLEAR, Op.LOAD)):
            m.d.sync += taught.eq(self._op == Op.LEARN)
        table = [verdict, self._expected, taught]
        table += [cycles.word_select(at, 8) for at in range(CYCLE_BYTES)]
        return _looked_up(m, [*table, *self._identity], index, "status")

    def _run_records(self, m: Module, phase: Value) -> Any:
        """Take each record, run it if the request is new, and give its result. Returns the byte."""
        request, records, state, live = self.request, self._records, self._state, self._live
        slot_bytes = protocol.slot_bytes(self._spec)
        read, write = block_ram(m, 8, [0] * (WINDOW * slot_bytes), "replies")
        place, given = register(range(slot_bytes + 1), "place"), Signal()
        m.d.comb += [port.addr.eq(Cat(place[:-1], self._slot)) for port in (read, write)]
        m.d.comb += [write.data.eq(self.reply.p.byte), write.en.eq(given & live)]
        m.d.sync += given.eq(0)
        with m.If(state["IDLE"]):
            m.d.sync += place.eq(0)
        with m.Elif(given):
            m.d.sync += place.eq(place + 1)

        # BURST's low bits are CLASSIFY.
        op, burst = self._op[:4], self._op[4]
        m.d.comb += [records.op.eq(op), records.burst.eq(burst)]
        m.d.sync += records.bit.eq(request.byte.rotate_right(1).bit_select(phase[:3], 1))
        with m.If(phase[:3] == 7):
            m.d.sync += [records.take.eq(0), records.give.eq(0)]
        with m.If(records.take & (phase[:3] == 7)):
            m.d.sync += request.advance.eq(1)

        wanted = _looked_up(m, self._wanted, op, "wanted")
        limit = Mux(state["GIVE"], _looked_up(m, self._last_given, op, "last_given"), wanted)
        reached = delayed(m, self._index == delayed(m, limit, name="limit"), name="reached")
        once = delayed(m, wanted == 0, name="once")

        with self._stepping(m, "TAKE"):
            with m.If(reached):
                m.d.sync += records.start.eq(live)
                self._go(m, "TAKE", "WAIT")
            with m.Elif(request.more & ~place[-1]):
                m.d.sync += records.take.eq(1)
            with m.Else():
                self._go(m, "TAKE", "END")
        with self._stepping(m, "WAIT"), m.If(~records.busy):
            self._go(m, "WAIT", "GIVE")
        with self._stepping(m, "GIVE"):
            # What the slot cannot keep is not sent either, so that a repeat is always the same.
            m.d.sync += [self.reply.valid.eq(~place[-1]), given.eq(~place[-1]), records.give.eq(1)]
            with m.If(reached & once):
                self._go(m, "GIVE", "END")
            with m.Elif(reached):
                self._go(m, "GIVE", "TAKE")

        in_record = (state["TAKE"] | state["GIVE"]) & ~reached
        goes_on = in_record | (state["VERDICT"] & ~self._verdict_ends)
        with m.If(self._step):
            m.d.sync += self._index.eq(Mux(goes_on, self._index + 1, 0))
        stored = delayed(m, read.data, self._spec.ram_registers, "stored")
        return Mux(live, records.answer, stored)


def _looked_up(m: Module, table: Sequence[Any], index: Value, name: str) -> Any:
    """`table[index]`, with a register after each six bits of the index."""
    chosen = []
    for first in range(0, len(table), 64):
        group = [Value.cast(entry) for entry in table[first : first + 64]]
        for bit in index[: (len(group) - 1).bit_length()]:
            pairs = [group[at : at + 2] for at in range(0, len(group), 2)]
            group = [Mux(bit, *pair[::-1]) if len(pair) == 2 else pair[0] for pair in pairs]
        chosen.append(delayed(m, group[0], name=name))
    return chosen[0] if len(chosen) == 1 else _looked_up(m, chosen, index[6:], name)
