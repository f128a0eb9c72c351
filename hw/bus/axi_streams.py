"""Samples and results on AXI4-Stream, sharing a core with the registers."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.bus.mailbox import is_last, is_unfamiliar
from artchip.hw.bus.register_map import RESULT_BEAT, WORD_BITS, code_bytes, sample_user
from artchip.hw.commands import Op, core_signature
from artchip.hw.pipeline import queue
from artchip.hw.spec import CoreSpec

# Kept for each command in flight, since results come back in order.
_ORIGIN = data.StructLayout({"registers": 1, "learn": 1, "tlast": 1})


def _stream(data_bits: int, user_bits: int) -> wiring.Signature:
    fields = {"tdata": Out(data_bits), "tuser": Out(user_bits), "tlast": Out(1)}
    return wiring.Signature({"tvalid": Out(1), "tready": In(1)} | fields)


def stream_members(spec: CoreSpec) -> dict[str, wiring.Member]:
    samples = _stream(8 * code_bytes(spec) * spec.port_features, sample_user(spec).size)
    return {"s_axis": In(samples), "m_axis": Out(_stream(RESULT_BEAT.size, WORD_BITS))}


class AxiStreams(wiring.Component):
    """Turns samples into commands, and lets the registers' commands in between them.

    Members
    -------
    s_axis : a sample in one beat, or in a beat for each part. TLAST on an earlier part ends it
        there, so that it gets BAD_RANGE and the next frame starts in step
    m_axis : a beat for each sample, with that sample's TLAST and the distance in TUSER
    registers : the register file's two streams
    core : the core's two streams
    unfamiliar : a pulse for each unfamiliar classification on `m_axis`

    Latency: none, and a beat can pass each way in every cycle.
    """

    def __init__(self, spec: CoreSpec, in_flight: int) -> None:
        self._spec, self._in_flight = spec, in_flight
        streams = core_signature(spec)
        super().__init__(
            stream_members(spec)
            | {"registers": Out(streams), "core": In(streams), "unfamiliar": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # The spare entry lets a full core take a command in the cycle that it gives a result.
        sent, awaited = queue(m, _ORIGIN, self._in_flight + 1, "origins")
        self._merge(m, sent)
        self._split(m, awaited)
        return m

    def _merge(self, m: Module, sent: Any) -> None:
        command, given, beat = self.core.command, self.registers.command, self.s_axis
        user, parts = sample_user(self._spec)(beat.tuser), self._spec.transfers
        granted, part, ready = Signal(), Signal(range(parts)), command.ready & sent.ready
        m.d.comb += [
            command.valid.eq(Mux(granted, given.valid, beat.tvalid) & sent.ready),
            command.payload.eq(given.payload),
            given.ready.eq(ready & granted),
            beat.tready.eq(ready & ~granted),
            sent.valid.eq(command.valid & command.ready & is_last(command.payload)),
            sent.payload.registers.eq(granted),
        ]
        with m.If(~granted):
            m.d.comb += [
                command.payload.op.eq(Mux(user.learn, Op.LEARN, Op.CLASSIFY)),
                command.payload.label.eq(user.label),
                command.payload.last.eq(beat.tlast | (part == parts - 1)),
                command.payload.data[: len(codes := self._codes())].eq(codes),
                sent.payload.learn.eq(user.learn),
                sent.payload.tlast.eq(beat.tlast),
            ]
        with m.If(beat.tvalid & beat.tready):
            m.d.sync += part.eq(Mux(sent.valid, 0, part + 1))
        # The grant moves only between commands, so that an offer to the core is never withdrawn.
        with m.If(sent.valid | ~(granted | beat.tvalid | part.any())):
            m.d.sync += granted.eq(given.valid & ~granted)

    def _codes(self) -> Value:
        """The codes in TDATA, packed. One too large for the format saturates."""
        bits, width = self._spec.format.bits, 8 * code_bytes(self._spec)
        codes = [self.s_axis.tdata.word_select(i, width) for i in range(self._spec.port_features)]
        return Cat(code[:bits] | code[bits:].any().replicate(bits) for code in codes)

    def _split(self, m: Module, awaited: Any) -> None:
        result, taken, beat = self.core.result, self.registers.result, self.m_axis
        origin, fields = awaited.payload, RESULT_BEAT(beat.tdata)
        m.d.comb += [fields[name].eq(result.payload[name]) for name, _ in RESULT_BEAT]
        m.d.comb += [
            result.ready.eq(Mux(origin.registers, taken.ready, beat.tready)),
            awaited.ready.eq(result.valid & result.ready & is_last(result.payload)),
            taken.valid.eq(result.valid & origin.registers),
            taken.payload.eq(result.payload),
            beat.tvalid.eq(result.valid & ~origin.registers),
            beat.tuser.eq(result.payload.distance),
            beat.tlast.eq(origin.tlast),
            self.unfamiliar.eq(
                beat.tvalid
                & beat.tready
                & ~origin.learn
                & is_unfamiliar(self._spec, result.payload)
            ),
        ]
