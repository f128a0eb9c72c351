"""The AXI4-Lite registers, through which a processor gives a core any command."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.bus.register_map import (
    OKAY,
    SLVERR,
    STATUS_WORD,
    WORD_BITS,
    Register,
    address_bits,
    data_words,
)
from artchip.hw.commands import Op, Status, command_layout, result_layout
from artchip.hw.pipeline import flow
from artchip.hw.spec import CoreSpec


def lite_signature(spec: CoreSpec) -> wiring.Signature:
    """A manager's side of AXI4-Lite, without the optional AWPROT and ARPROT."""
    address = address_bits(spec)
    members: dict[str, Any] = {}
    for channel, forward, back, fields in (
        ("aw", Out, In, {"addr": address}),
        ("w", Out, In, {"data": WORD_BITS, "strb": WORD_BITS // 8}),
        ("b", In, Out, {"resp": 2}),
        ("ar", Out, In, {"addr": address}),
        ("r", In, Out, {"data": WORD_BITS, "resp": 2}),
    ):
        members |= {f"{channel}valid": forward(1), f"{channel}ready": back(1)}
        members |= {channel + name: forward(bits) for name, bits in fields.items()}
    return wiring.Signature(members)


class AxiRegisters(wiring.Component):
    """Holds one command and its result. No bus access ever waits for the core.

    An access to no register, a write to a read-only one and any write while busy get SLVERR and
    change nothing. Every output of `bus` comes from a flip-flop.
    """

    def __init__(self, spec: CoreSpec, identity: int) -> None:
        self._spec, self._identity = spec, identity
        self._op, self._label, self._node = (
            Signal(WORD_BITS, name=name) for name in ("op", "label", "node")
        )
        self._words = [
            Signal(min(WORD_BITS, spec.node_bits - WORD_BITS * index), name=f"data{index}")
            for index in range(data_words(spec))
        ]
        self._answer = Signal(result_layout(spec), name="answer")
        self._start, self._busy = Signal(name="start"), Signal(name="busy")
        super().__init__(
            {
                "bus": In(lite_signature(spec)),
                "command": Out(stream.Signature(command_layout(spec))),
                "result": In(flow(result_layout(spec))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        writable = {Register.DATA + 4 * index: word for index, word in enumerate(self._words)} | {
            Register.COMMAND: self._op,
            Register.LABEL: self._label,
            Register.NODE: self._node,
        }

        status, answer = Signal(STATUS_WORD), self._answer
        m.d.comb += [
            status.status.eq(answer.status),
            status.familiar.eq(answer.familiar),
            status.busy.eq(self._busy),
        ]
        read_only = {
            Register.ID: Const(self._identity, WORD_BITS),
            Register.STATUS: status,
            Register.RESULT_LABEL: answer.label,
            Register.RESULT_NODE: answer.node,
            Register.RESULT_OVERLAP: answer.overlap,
        }
        self._writes(m, writable)
        self._reads(m, writable | read_only)
        self._run(m)
        return m

    def _writes(self, m: Module, registers: dict[int, Signal]) -> None:
        bus = self.bus
        m.d.comb += bus.wready.eq(bus.awready)
        m.d.sync += [
            bus.awready.eq(bus.awvalid & bus.wvalid & ~bus.awready & ~bus.bvalid),
            self._start.eq(0),
        ]
        with m.If(bus.bready):
            m.d.sync += bus.bvalid.eq(0)
        with m.If(bus.awready):
            m.d.sync += [bus.bvalid.eq(1), bus.bresp.eq(SLVERR)]
        with m.If(bus.awready & ~self._busy):
            with m.Switch(bus.awaddr[2:]):
                for offset, word in registers.items():
                    with m.Case(offset >> 2):
                        m.d.sync += [word.eq(self._strobed(word)), bus.bresp.eq(OKAY)]
                        if offset == Register.COMMAND:
                            m.d.sync += [self._start.eq(bus.wstrb[0]), self._busy.eq(bus.wstrb[0])]

    def _strobed(self, old: Value) -> Value:
        return Cat(
            Mux(strobe, self.bus.wdata.word_select(byte, 8), old[8 * byte :][:8])
            for byte, strobe in enumerate(self.bus.wstrb[: -(-len(old) // 8)])
        )

    def _reads(self, m: Module, registers: dict[Any, Any]) -> None:
        bus = self.bus
        m.d.sync += bus.arready.eq(bus.arvalid & ~bus.arready & ~bus.rvalid)
        with m.If(bus.rready):
            m.d.sync += bus.rvalid.eq(0)
        with m.If(bus.arready):
            m.d.sync += [bus.rvalid.eq(1), bus.rresp.eq(OKAY)]
            with m.Switch(bus.araddr[2:]):
                for offset, word in registers.items():
                    with m.Case(offset >> 2):
                        m.d.sync += bus.rdata.eq(word)
                with m.Default():
                    m.d.sync += [bus.rdata.eq(0), bus.rresp.eq(SLVERR)]

    def _run(self, m: Module) -> None:
        command, result, data = self.command.payload, self.result.payload, Cat(self._words)
        m.d.comb += [
            command.op.eq(self._op),
            command.label.eq(self._label),
            command.node.eq(self._node),
            command.data.eq(data),
        ]
        with m.If(self.command.ready):
            m.d.sync += self.command.valid.eq(0)
        with m.If(self._start):
            # Cut to the core's widths, these would name some other command, class or node.
            bad_op = self._op[len(command.op) :].any()
            bad_range = Cat(self._label[len(command.label) :], self._node[len(command.node) :])
            with m.If(bad_op | bad_range.any()):
                m.d.sync += [self._answer.eq(0), self._busy.eq(0)]
                m.d.sync += self._answer.status.eq(Mux(bad_op, Status.BAD_OP, Status.BAD_RANGE))
            with m.Else():
                m.d.sync += self.command.valid.eq(1)
        with m.If(self.result.valid):
            m.d.sync += [self._answer.eq(result), self._busy.eq(0)]
            with m.If((command.op == Op.READ) & (result.status == Status.OK)):
                m.d.sync += data.eq(result.data)
