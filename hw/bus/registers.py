"""The register file that every bus shares."""

from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.bus.mailbox import Mailbox, is_unfamiliar, request_layout
from artchip.hw.bus.register_map import (
    INTERRUPTS,
    RESULT_REGISTERS,
    STATUS_WORD,
    WORD_BITS,
    Register,
    address_bits,
    registers,
)
from artchip.hw.commands import Op, Status, core_signature, result_layout
from artchip.hw.spec import CoreSpec


def access_signature(spec: CoreSpec) -> wiring.Signature:
    """A bus's side of the registers. Addresses count words, and are answered within the cycle."""
    common = {"address": Out(address_bits(spec) - 2), "refused": In(1)}
    write = {"data": Out(WORD_BITS), "bytes": Out(WORD_BITS // 8), "enable": Out(1)}
    return wiring.Signature(
        {
            "read": Out(wiring.Signature(common | {"data": In(WORD_BITS)})),
            "write": Out(wiring.Signature(common | write)),
        }
    )


class Registers(wiring.Component):
    """Gives a core any command, and raises its interrupts. No access ever waits for the core.

    An access to no register is refused, as is a write to a read-only one, and a write to the
    command's while it is busy. A refused write changes nothing.

    Members
    -------
    access : a read port and a write port, for a bus
    core : the core's two streams
    unfamiliar : a pulse for an unfamiliar result that leaves by another way
    irq : high while an enabled interrupt is pending

    Latency: 2 cycles from a write of COMMAND to the offer, 1 from a result to STATUS, and 2 to irq.
    """

    def __init__(self, spec: CoreSpec, identity: int) -> None:
        self._spec, self._identity = spec, identity
        super().__init__(
            {
                "access": In(access_signature(spec)),
                "core": In(core_signature(spec)),
                "unfamiliar": In(1),
                "irq": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.mailbox = mailbox = Mailbox(self._spec)
        wiring.connect(m, wiring.flipped(self.core), mailbox.core)
        request, result = Signal(request_layout(self._spec)), Signal(result_layout(self._spec))
        status, enabled, pending = Signal(STATUS_WORD), Signal(INTERRUPTS), Signal(INTERRUPTS)
        m.d.comb += [
            mailbox.request.eq(request),
            status.status.eq(result.status),
            status.familiar.eq(result.familiar),
            status.more.eq(mailbox.more),
            status.busy.eq(mailbox.busy),
        ]
        held = {
            Register.COMMAND: request.op,
            Register.LABEL: request.label,
            Register.NODE: request.node,
            Register.STATE: request.state,
            Register.PART: request.op,
            **{Register.DATA + 4 * at: word for at, word in enumerate(request.data)},
        }
        others = {
            Register.ID: Const(self._identity, WORD_BITS),
            Register.STATUS: status,
            **{register: result[name] for name, register in RESULT_REGISTERS.items()},
            Register.NEXT: 0,
            Register.IRQ_ENABLE: enabled,
            Register.IRQ_PENDING: pending,
        }
        self._reads(m, held | others)
        self._writes(m, mailbox, held, enabled, pending)

        answer = mailbox.answer.payload
        with m.If(mailbox.answer.valid):
            op = request.op[: len(mailbox.core.command.payload.op)]
            m.d.sync += [result.eq(answer), request.state.eq(answer.state), pending.finished.eq(1)]
            with m.If((op == Op.READ) & (answer.status == Status.OK)):
                m.d.sync += request.data.eq(answer.data)
            with m.If((op == Op.CLASSIFY) & is_unfamiliar(self._spec, answer)):
                m.d.sync += pending.unfamiliar.eq(1)
        with m.If(self.unfamiliar):
            m.d.sync += pending.unfamiliar.eq(1)
        m.d.sync += self.irq.eq((pending.as_value() & enabled.as_value()).any())
        return m

    def _has(self, offset: int) -> bool:
        return offset > Register.DATA or offset in registers(self._spec)

    def _reads(self, m: Module, words: dict[int, Any]) -> None:
        read = self.access.read
        with m.Switch(read.address):
            for offset in filter(self._has, sorted(words)):
                with m.Case(offset >> 2):
                    m.d.comb += read.data.eq(words[offset])
            with m.Default():
                m.d.comb += read.refused.eq(1)

    def _writes(
        self, m: Module, mailbox: Mailbox, held: dict[int, Value], enabled: Any, pending: Any
    ) -> None:
        write = self.access.write
        accepted = dict.fromkeys(held, ~mailbox.busy) | {
            Register.NEXT: mailbox.more,
            Register.IRQ_ENABLE: 1,
            Register.IRQ_PENDING: 1,
        }
        chosen = {
            offset: (write.address == offset >> 2) & allowed if self._has(offset) else Const(0)
            for offset, allowed in accepted.items()
        }
        m.d.comb += write.refused.eq(~Cat(chosen.values()).any())

        def written(offset: int, byte: int = 0) -> Value:
            return write.enable & chosen[offset] & write.bytes[byte]

        for offset in filter(self._has, held):
            for byte in range(WORD_BITS // 8):
                with m.If(written(offset, byte)):
                    m.d.sync += held[offset][8 * byte :][:8].eq(write.data[8 * byte :][:8])
        m.d.comb += [
            mailbox.send.eq(written(Register.COMMAND)),
            mailbox.send_part.eq(written(Register.PART)),
            mailbox.fetch.eq(written(Register.NEXT)),
        ]
        with m.If(written(Register.IRQ_ENABLE)):
            m.d.sync += enabled.eq(write.data)
        with m.If(written(Register.IRQ_PENDING)):
            m.d.sync += pending.eq(pending.as_value() & ~write.data)
