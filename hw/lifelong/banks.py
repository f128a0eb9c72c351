"""A RAM in each lane, all at one address."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import memory

from artchip.hw.pipeline import copies, delayed, single_port_ram
from artchip.hw.spec import CoreSpec

GROUP = 4  # lanes that share a copy of a wide word


def groups(writes: Value) -> list[Value]:
    """Whether each group of lanes is being written."""
    return [writes[first : first + GROUP].any() for first in range(0, len(writes), GROUP)]


def banks(
    m: Module, spec: CoreSpec, contents: Sequence[Sequence[int]], port: tuple, name: str
) -> list[Any]:
    """Each lane's word, `spec.ram_delay` cycles after `port`: an address, writes and a word.

    Block RAM spends a second cycle on its slow output. LUT RAM spends it on the address's fan-out.
    """
    address, writes, word = port
    if not spec.lut_ram:
        return [
            single_port_ram(m, words, address, write, word, spec.ram_delay, f"{name}{lane}")
            for lane, (words, write) in enumerate(zip(contents, writes, strict=True))
        ]
    shared = copies(m, word, groups(writes), f"{name}_word")
    targets = copies(m, address, groups(writes), f"{name}_target")
    stored = [Signal.like(word, name=f"{name}{lane}_out") for lane in range(spec.lanes)]
    for lane, words in enumerate(contents):
        m.submodules[f"{name}{lane}"] = ram = memory.Memory(
            shape=len(Value.cast(word)), depth=max(2, len(words)), init=words
        )
        reader, writer = ram.read_port(), ram.write_port()
        m.d.comb += [
            reader.addr.eq(delayed(m, Mux(writes[lane], 0, address), name=f"{name}{lane}_at")),
            writer.addr.eq(targets[lane // GROUP]),
            writer.data.eq(shared[lane // GROUP]),
            writer.en.eq(delayed(m, writes[lane], name=f"{name}{lane}_write")),
            stored[lane].eq(reader.data),
        ]
    return stored
