"""Between records and the core's streams, one command at a time, with the cycle counter."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.commands import command_layout, core_signature
from artchip.hw.link_protocol import BURST, CYCLE_BYTES, RECORD_OPS, LinkOp, request_fields
from artchip.hw.pipeline import delayed, register
from artchip.hw.spec import CoreSpec, ceil_div

OP_BITS = max(LinkOp).bit_length()


def looked_up(m: Module, table: Sequence[Any], index: Value, name: str) -> Any:
    """`table[index]`, with a register after each four bits of the index."""
    chosen = []
    for first in range(0, len(table), 16):
        group = [Value.cast(entry) for entry in table[first : first + 16]]
        for bit in index[: (len(group) - 1).bit_length()]:
            pairs = [group[at : at + 2] for at in range(0, len(group), 2)]
            group = [Mux(bit, *pair[::-1]) if len(pair) == 2 else pair[0] for pair in pairs]
        chosen.append(delayed(m, group[0], name=name))
    return chosen[0] if len(chosen) == 1 else looked_up(m, chosen, index[4:], name)


def octets(value: Any) -> list[Value]:
    value = Value.cast(value)
    return [value[first : first + 8] for first in range(0, len(value), 8)]


class Records(wiring.Component):
    """Pulse `shift` for each `byte` of a record of `op`, then `start`. Once `answered`, `answer`
    is byte `index` of the result, within four cycles; a pulse on `finish` drops the result.

    `cycles` counts from each command's handshake to its result, and wraps.
    """

    def __init__(self, spec: CoreSpec, index_bits: int) -> None:
        self._spec = spec
        super().__init__(
            {
                "core": Out(core_signature(spec).flip()),
                "op": In(OP_BITS),
                "byte": In(8),
                "shift": In(1),
                "start": In(1),
                "answered": Out(1),
                "index": In(index_bits),
                "answer": Out(8),
                "finish": In(1),
                "cycles": Out(8 * CYCLE_BYTES),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        command, result = self.core.command, self.core.result
        self._gather(m)
        m.d.comb += self.answer.eq(looked_up(m, octets(result.payload), self.index, "answer"))

        # Each counts down to -1, so that a handshake's signal is just its sign.
        to_send, to_drop = (Signal(range(-1, BURST), init=-1, name=n) for n in ("send", "drop"))
        burst = delayed(m, self.op == LinkOp.BURST, name="burst")
        m.d.comb += [command.valid.eq(~to_send[-1]), result.ready.eq(~to_drop[-1])]
        with m.If(self.start):
            m.d.sync += to_send.eq(Mux(burst, BURST - 1, 0))
        with m.Elif(command.valid & command.ready):
            m.d.sync += to_send.eq(to_send - 1)
        with m.If(self.start & burst):
            m.d.sync += to_drop.eq(BURST - 2)
        with m.Elif(self.finish):
            m.d.sync += to_drop.eq(0)
        with m.Elif(result.valid & result.ready):
            m.d.sync += to_drop.eq(to_drop - 1)

        m.d.sync += self.answered.eq(result.valid & ~result.ready)
        begun = delayed(m, command.valid & command.ready, name="begun", reset=True)
        counting, cycles = Signal(), register(8 * CYCLE_BYTES, "cycles")
        m.d.sync += counting.eq((counting | begun) & ~self.answered)
        with m.If(counting):
            m.d.sync += cycles.eq(cycles + 1)
        m.d.comb += self.cycles.eq(cycles)
        return m

    def _gather(self, m: Module) -> None:
        """Each opcode chains the bytes that it needs into a shift register. The rest are noise."""
        spec, payload = self._spec, self.core.command.payload
        held = {
            (name, at): register(8, f"{name}_{at}")
            for name, field in command_layout(spec)
            for at in range(ceil_div(field.width, 8) * (name != "op"))
        }
        sources: dict[Any, dict[Any, list[int]]] = defaultdict(lambda: defaultdict(list))
        for op in RECORD_OPS:
            fields = request_fields(spec, op).items()
            chain = [(name, at) for name, size in fields for at in range(size)]
            for place, source in zip(chain, [*chain[1:], None], strict=False):
                sources[place][source].append(op)
        for place, choices in sources.items():
            value, *others = (held.get(source, self.byte) for source in choices)
            for other, ops in zip(others, list(choices.values())[1:], strict=True):
                value = Mux(delayed(m, self.op.matches(*ops), name="chained"), other, value)
            with m.If(self.shift):
                m.d.sync += held[place].eq(value)
        for name in ("label", "node", "data"):
            m.d.comb += payload[name].eq(Cat(x for (field, _), x in held.items() if field == name))
        m.d.comb += payload.op.eq(self.op)  # BURST's low bits are CLASSIFY
