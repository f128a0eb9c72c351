"""Between a frame's records and a core's streams, one command at a time."""

from collections.abc import Iterable
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.commands import IN_PARTS, Op, core_signature
from artchip.hw.link.countdown import Countdown
from artchip.hw.link.server import JOB
from artchip.hw.link_protocol import (
    BURST,
    TIMED,
    TRIMMED,
    VALUE_BITS,
    LinkOp,
    reply_record,
    request_record,
)
from artchip.hw.pipeline import delayed, named, register, selected
from artchip.hw.spec import CoreSpec

_OTHER = Op.COUNT  # stands for every opcode without records of its own


class _Segment(NamedTuple):
    """A run of bits that each record has all of or none of, and the opcodes that have it."""

    width: int
    bits: Any  # its shift register, or None for the part of a threshold that must be zero
    taken: list[int]
    given: list[int]


class Records(wiring.Component):
    """Each segment of a record is a shift register, for a command's bits and then its result's.

    Only one transfer is ever held. Beside the core's time, each way takes a cycle for each bit and
    each segment. A record that is cut short is dropped or, if some of its transfers have gone,
    ended after the wrong number of them, which the core refuses.

    Members:
        job: In, records of commands and of their results.
        core: Out, a core's `command` and `result`.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        self._requests = {op: request_record(spec, op) for op in (*TRIMMED, _OTHER)}
        self._replies = {op: reply_record(spec, op) for op in self._requests}
        widths = self._replies[_OTHER].fields | self._replies[LinkOp.TIME].fields
        self._fields = {name: register(width, name) for name, width in widths.items()}
        self._data = register(spec.data_bits, "data")
        self._is = {op: register(1, f"is_{op}") for op in self._requests}
        self._giving, self._cut = register(1, "giving"), register(1, "cut")
        self._full = Signal(name="full")  # a byte of the reply is waiting
        super().__init__({"job": In(JOB), "core": Out(core_signature(spec).flip())})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, giving, cut = self._spec, self._giving, self._cut
        request, reply = self.job.request, self.job.reply
        command, result = self.core.command, self.core.result
        segments, first_data = self._segments()
        turn = register(len(segments) + 1, "turn")  # one-hot; the top bit ends a transfer
        left = register(range(-1, max(x.width for x in segments) - 1), "left")
        wanted = selected(
            turn[:-1], [Mux(giving, self._any(x.given), self._any(x.taken)) for x in segments]
        )
        moving, padding, step, place = Signal(), Signal(), Signal(), Signal(3)
        self._move(m, segments, turn, moving, padding, step, place)

        transfers = Countdown(m, spec.transfers, "transfers")
        to_send, to_receive = (Countdown(m, BURST, name) for name in ("to_send", "to_receive"))
        single = ~self._is[LinkOp.BURST]
        in_parts = self._any(IN_PARTS) & (spec.transfers > 1)
        record_ends = transfers.last | ~Mux(giving, self._is[Op.READ], in_parts)
        last = (transfers.last ^ cut) | ~(in_parts | self._any(TIMED))
        last = named(m, last, "last") if spec.transfers > 1 else Const(1)
        op, more, counting = register(Op, "op"), register(1, "more"), Signal()
        m.d.comb += [command.p.op.eq(op), command.p.last.eq(last), command.p.data.eq(self._data)]
        m.d.comb += [command.p[x].eq(self._fields[x]) for x in self._requests[_OTHER].fields]
        with m.If(counting):
            m.d.sync += self._fields["cycles"].eq(self._fields["cycles"] + 1)
        with m.If(result.valid & result.ready):
            to_receive.step()

        with m.FSM():
            with m.State("IDLE"):
                self._begin(m, op)
                m.d.sync += [turn.eq(1), more.eq(1), result.ready.eq(1)]
                for counter in transfers, to_send, to_receive:
                    counter.restart()
                with m.If(request.valid & request.p.end):
                    m.d.comb += request.ready.eq(1)
                    m.next = "CLOSE"
                with m.Elif(request.valid):
                    m.next = "PICK"
            with m.State("PICK"):
                m.d.sync += left.eq(
                    selected(turn[:-1], [Const(x.width - 2, left.shape()) for x in segments])
                )
                with m.If(turn[-1] & record_ends):
                    m.next = "PAD"
                with m.Elif(turn[-1] & giving):
                    transfers.step()
                    m.d.sync += result.ready.eq(more)
                    m.next = "WAIT"
                with m.Elif(turn[-1]):
                    m.d.sync += command.valid.eq(1)
                    m.next = "SEND"
                with m.Elif(wanted):
                    m.next = "MOVE"
                with m.Else():
                    m.d.sync += turn.eq(turn << 1)
            with m.State("MOVE"):
                m.d.comb += moving.eq(1)
                with m.If(step):
                    m.d.sync += left.eq(left - 1)
                    with m.If(left[-1]):
                        m.d.sync += turn.eq(turn << 1)
                        m.next = "PICK"
            with m.State("PAD"):
                m.d.comb += padding.eq(place != 0)
                with m.If(~padding & (giving | (cut & ~in_parts))):
                    m.next = "IDLE"
                with m.Elif(~padding):
                    m.d.sync += command.valid.eq(1)
                    m.next = "SEND"
            with m.State("SEND"):
                m.d.sync += turn.eq(1 << first_data)
                with m.If(command.ready):
                    transfers.step()
                    with m.If(last):
                        m.d.sync += counting.eq(1)
                        to_send.step()
                    with m.If(last & (single | to_send.last)):
                        m.d.sync += command.valid.eq(0)
                        m.next = "WAIT"
                    with m.Elif(~self._any(TIMED)):
                        m.d.sync += command.valid.eq(0)
                        m.next = "PICK"
            with m.State("WAIT"):
                # A READ that fails has one transfer, and its record is filled up all the same.
                self._capture(m)
                m.d.sync += turn.eq(Mux(giving, 1 << first_data, 1))
                with m.If(~giving):
                    transfers.restart()
                with m.If(~more | (result.valid & (single | to_receive.last))):
                    m.d.sync += [giving.eq(1), counting.eq(0), more.eq(more & ~result.p.last.any())]
                    m.d.sync += result.ready.eq(0)
                    m.next = "PICK"
            with m.State("CLOSE"), m.If(~self._full):
                m.d.comb += reply.valid.eq(1)
                with m.If(reply.ready):
                    m.next = "IDLE"
        return m

    def _any(self, ops: Iterable[Any]) -> Value:
        return Cat(self._is[op] for op in ops).any()

    def _segments(self) -> tuple[list[_Segment], int]:
        """In the order in which they cross the line, and the place of the first of `data`."""

        def having(records: dict[Any, Any], name: str) -> list[int]:
            return [op for op, record in records.items() if name in record.fields]

        sides, threshold = (self._requests, self._replies), self._spec.overlap_bits
        segments = []
        for ops, names in groupby(self._fields, lambda name: [having(x, name) for x in sides]):
            bits = Cat(self._fields[name] for name in names)
            segments.append(_Segment(len(bits), bits, *ops))
        first_data = len(segments)
        taken, given = ({op: record.data_bits for op, record in side.items()} for side in sides)
        taken[_OTHER] = threshold
        for start, stop in pairwise(sorted({0, *taken.values()})):
            ops = [[op for op, width in side.items() if width >= stop] for side in (taken, given)]
            segments.append(_Segment(stop - start, self._data[start:stop], *ops))
        return [*segments, _Segment(VALUE_BITS - threshold, None, [_OTHER], [])], first_data

    def _begin(self, m: Module, op: Signal) -> None:
        asked = self.job.op
        m.d.sync += [self._is[kind].eq(asked == kind) for kind in TRIMMED]
        m.d.sync += [
            self._is[_OTHER].eq(~asked.matches(*TRIMMED)),
            op.eq(Mux(asked.matches(*TIMED), Op.CLASSIFY, asked)),
        ]
        cleared = [self._fields[name] for name in (*self._requests[_OTHER].fields, "cycles")]
        m.d.sync += Cat(self._giving, self._cut, self._data, *cleared).eq(0)

    def _capture(self, m: Module) -> None:
        result, weights = self.core.result.payload, self._replies[Op.READ].data_bits
        m.d.sync += [self._fields[name].eq(result[name]) for name in self._replies[_OTHER].fields]
        m.d.sync += self._data[:weights].eq(result.data)

    def _move(
        self,
        m: Module,
        segments: list[_Segment],
        turn: Value,
        moving: Value,
        padding: Value,
        step: Value,
        place: Value,
    ) -> None:
        """Move a bit from the request to the current segment, or from there to the reply."""
        request, reply, giving, full = self.job.request, self.job.reply, self._giving, self._full
        byte = register(8, "byte")
        m.d.comb += step.eq((moving | padding) & Mux(giving, ~full, request.valid))
        # The registers shift a cycle behind, so that their wide enables come from flip-flops.
        shifting = delayed(m, Mux(step, turn[:-1], 0), name="shifting")
        bit = delayed(m, request.p.byte.bit_select(place, 1), name="bit")
        given = delayed(m, step & giving, name="given")
        m.d.comb += [reply.valid.eq(full & ~given), reply.p.byte.eq(byte), reply.p.end.eq(~full)]
        with m.If(given):
            lowest = selected(shifting, [x.bits[0] if x.given else Const(0) for x in segments])
            m.d.sync += byte.eq(Cat(byte[1:], lowest))
        with m.Elif(reply.ready):
            m.d.sync += full.eq(0)
        with m.If(step & giving):
            m.d.sync += [place.eq(place + 1), full.eq(place.all())]
        with m.Elif(step & request.p.end):
            m.d.sync += self._cut.eq(1)
        with m.Elif(step):
            m.d.comb += request.ready.eq(place.all())
            m.d.sync += place.eq(place + 1)
        for shifts, segment in zip(shifting, segments, strict=True):
            with m.If(shifts):
                if segment.bits is None:
                    m.d.sync += self._data[-1].eq(self._data[-1] | bit)
                else:
                    m.d.sync += segment.bits.eq(Cat(segment.bits[1:], bit))
