"""Whole samples and nodes at the ports of a core that takes them a part at a time."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from artchip.hw.commands import IN_PARTS, Op, core_signature
from artchip.hw.parts import from_parts, part_of, sample_parts, to_parts
from artchip.hw.pipeline import named, one_of, register
from artchip.hw.spec import Ports


class WholePorts(wiring.Component):
    """Costs a multiplexer and a register as wide as a node, so it suits narrow cores alone.

    Members
    -------
    command : In(stream(command_layout))
        Read a part a cycle while it is offered, and taken with the last.
    result : Out(stream(result_layout))
        In the cycle of `core`'s last transfer.
    """

    def __init__(self, core: Any) -> None:
        self._core, self._spec = core, replace(core.spec, ports=Ports.WHOLE)
        super().__init__(core_signature(self._spec))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = self._core
        self._split(m, self._core.command)
        self._join(m, self._core.result)
        return m

    def _split(self, m: Module, inner: Any) -> None:
        spec, command, part = self._spec, self.command.payload, Signal(range(self._spec.fold))
        last = named(m, part == spec.fold - 1, "last")
        in_parts = named(m, one_of(command.op, IN_PARTS), "in_parts")
        with m.If(self.command.valid & inner.ready):
            m.d.sync += part.eq(Mux(last, 0, part + 1))
        # Any command takes `fold` cycles, so that `ready` does not depend on the opcode.
        m.d.comb += [
            self.command.ready.eq(inner.ready & last),
            inner.valid.eq(self.command.valid & (in_parts | last)),
            inner.payload.last.eq(last),
            *(inner.payload[name].eq(command[name]) for name in ("op", "label", "node", "state")),
        ]
        low, data = spec.overlap_bits, inner.payload.data
        with m.If(command.op == Op.WRITE):
            m.d.comb += data.eq(part_of(to_parts(spec, command.data), part))
        with m.Elif(in_parts):
            m.d.comb += data.eq(part_of(sample_parts(spec, command.data[: spec.sample_bits]), part))
        with m.Else():
            m.d.comb += data.eq(Cat(command.data[:low], command.data[low:].any()))

    def _join(self, m: Module, inner: Any) -> None:
        spec, result = self._spec, inner.payload
        parts = [register(spec.part_bits, f"part{index}") for index in range(spec.fold - 1)]
        parts.append(result.data[: spec.part_bits])
        with m.If(inner.valid & ~result.last):
            m.d.sync += [part.eq(later) for part, later in pairwise(parts)]
        copied = [name for name, _ in result.shape() if name not in ("last", "data")]
        m.d.comb += [
            self.result.valid.eq(inner.valid & result.last),
            inner.ready.eq(self.result.ready | ~result.last),
            self.result.payload.data.eq(from_parts(spec, parts)),
            *(self.result.payload[name].eq(result[name]) for name in copied),
        ]
