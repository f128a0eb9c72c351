"""One command and its result, held for a processor that cannot keep up a handshake."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.bus.register_map import WORD_BITS, data_words
from artchip.hw.commands import Status, core_signature, result_layout
from artchip.hw.opcodes import SETTERS
from artchip.hw.pipeline import flow
from artchip.hw.spec import CoreSpec, Engine


def is_last(transfer: Any) -> Value:
    """With whole ports `last` has no bits, and every transfer is the last."""
    return transfer.last.all()


def is_unfamiliar(spec: CoreSpec, result: Any) -> Value:
    """For the result of a classification. To a core with no nodes, everything is."""
    if spec.engine == Engine.FROZEN_LABEL:  # it cannot tell
        return Const(0)
    return ~result.familiar & result.status.matches(Status.OK, Status.EMPTY)


def request_layout(spec: CoreSpec) -> data.StructLayout:
    """A transfer as a processor writes it: in whole words, which may be too wide for the core."""
    words = data.ArrayLayout(WORD_BITS, data_words(spec))
    fields = dict.fromkeys(("op", "label", "node"), WORD_BITS)
    return data.StructLayout(fields | {"state": WORD_BITS * bool(spec.state_bits), "data": words})


class Mailbox(wiring.Component):
    """Offers one transfer to a core, and takes its result a transfer at a time.

    A field too wide for the core is never cut short. The core is sent an opcode that it lacks,
    so that it changes nothing, and the status says which kind of field was wrong.

    Members
    -------
    request : the transfer, steady while `busy`
    send, send_part : pulses that send it, as a command's last transfer or as an earlier one
    fetch : a pulse that takes the next transfer of a result. A new command discards those left
    busy : high from a pulse until the result comes, or until an earlier transfer is taken
    more : high while the result has further transfers
    answer : each transfer of the result, as it comes
    core : the core's two streams

    Latency: 2 cycles from a pulse to the offer, and none from a result to `answer`.
    """

    def __init__(self, spec: CoreSpec) -> None:
        super().__init__(
            {
                "request": In(request_layout(spec)),
                "send": In(1),
                "send_part": In(1),
                "fetch": In(1),
                "busy": Out(1),
                "more": Out(1),
                "answer": Out(flow(result_layout(spec))),
                "core": In(core_signature(spec)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        command, result, answer = self.core.command, self.core.result, self.answer
        checking, last, discarding = Signal(), Signal(), Signal()
        bad_op, bad_range = Signal(), Signal()

        fields, request = command.payload, self.request
        given = {name: Value.cast(request[name]) for name, _ in request.shape()}
        excess = {name: value[len(fields[name]) :].any() for name, value in given.items()}
        m.d.comb += [fields[name].eq(value) for name, value in given.items()]
        m.d.comb += fields.last.eq(last)
        with m.If(bad_op | bad_range):
            m.d.comb += fields.op.eq(-1)

        m.d.comb += [
            result.ready.eq(~self.more),
            answer.valid.eq(result.valid & result.ready & ~discarding),
            answer.payload.eq(result.payload),
        ]
        with m.If(bad_op | bad_range):
            m.d.comb += answer.payload.status.eq(Mux(bad_op, Status.BAD_OP, Status.BAD_RANGE))

        m.d.sync += checking.eq(self.send | self.send_part)
        with m.If(command.valid & command.ready):
            m.d.sync += [command.valid.eq(0), self.busy.eq(last)]
        with m.If(self.send | self.send_part | self.fetch):
            m.d.sync += [self.busy.eq(1), self.more.eq(0)]
        with m.If(self.send | self.send_part):
            m.d.sync += last.eq(self.send)
            with m.If(self.more):
                m.d.sync += discarding.eq(1)
        with m.If(checking):
            wide = [excess[name] for name in ("label", "node", "state")]
            wide.append(excess["data"] & request.op.matches(*SETTERS))
            m.d.sync += [
                command.valid.eq(1),
                bad_op.eq(bad_op | excess["op"]),
                bad_range.eq(Cat(bad_range, *wide).any()),
            ]
        with m.If(result.valid & result.ready & is_last(result.payload)):
            m.d.sync += discarding.eq(0)
        with m.If(answer.valid):
            m.d.sync += [self.busy.eq(0), self.more.eq(~is_last(result.payload))]
            m.d.sync += [bad_op.eq(0), bad_range.eq(0)]
        return m
