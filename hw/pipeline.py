"""Small helpers for pipelines that never stall.

Data registers take no reset: it saves routing, and lets a write in progress outlive one.
Only the flags that say "a scan is here" are reset.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add, or_
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import fifo, memory, stream, wiring


def flow(layout: Any) -> stream.Signature:
    """A stream with no back-pressure."""
    return stream.Signature(layout, always_ready=True)


def register(shape: Any, name: str, init: Any = None) -> Any:
    return Signal(shape, name=name, init=init, reset_less=True)


def delayed(m: Module, value: Any, cycles: int = 1, name: str = "d", reset: bool = False) -> Any:
    for stage in range(cycles):
        later = Signal(value.shape(), name=f"{name}_{stage}", reset_less=not reset)
        m.d.sync += later.eq(value)
        value = later
    return value


def copies(m: Module, value: Any, enables: Sequence[Value], name: str) -> list[Any]:
    """A register for each enable. Synthesis would merge plain copies into one chip-wide net."""
    held = [register(value.shape(), f"{name}{index}") for index in range(len(enables))]
    for copy, enable in zip(held, enables, strict=True):
        with m.If(enable):
            m.d.sync += copy.eq(value)
    return held


class Taps:
    """A delay line that grows to fit: `taps[n]` is the value as it was n cycles ago."""

    def __init__(self, m: Module, value: Any, name: str, reset: bool = False) -> None:
        self._m, self._name, self._reset = m, name, reset
        self._taps = [value]

    def __getitem__(self, cycles: int) -> Any:
        while len(self._taps) <= cycles:
            self._taps.append(delayed(self._m, self._taps[-1], 1, self._name, self._reset))
        return self._taps[cycles]


def fields(value: Value, width: int) -> list[Value]:
    """`value` cut into slices of `width` bits, lowest first. Name an expression before slicing."""
    return [value[start : start + width] for start in range(0, len(value), width)]


def one_of(value: Value, choices: Sequence[int]) -> Value:
    return Cat(value == choice for choice in choices).any()


def named(m: Module, value: Any, name: str) -> Any:
    """Give an expression a wire, so that it is built once however often it is used."""
    wire = Signal(value.shape(), name=name)
    m.d.comb += wire.eq(value)
    return wire


def less(a: Any, b: Any) -> Value:
    """a < b as a subtractor's borrow. Yosys may turn `<` round, and then adds an equality tree."""
    return (Value.cast(a) - b)[-1]


def tree_levels(leaves: int) -> int:
    return (leaves - 1).bit_length()


def reduced(m: Module, terms: Sequence[Any], join: Callable[[Any, Any], Any], name: str) -> Any:
    """Join terms in pairs, with a register after each of `tree_levels(len(terms))` levels."""
    while len(terms) > 1:
        pairs = [terms[first : first + 2] for first in range(0, len(terms), 2)]
        terms = [delayed(m, reduce(join, pair), name=name) for pair in pairs]
    return terms[0]


def times(value: Value, factor: int) -> Value:
    """Multiply by a constant with adders, which leaves the multipliers to the argmax tree."""
    shifts = [bit for bit in range(factor.bit_length()) if factor >> bit & 1]
    return reduce(add, (value.shift_left(bit) for bit in shifts))


def divided(value: Value, divisor: int) -> Value:
    """Divide by a constant exactly, through its reciprocal rounded up."""
    shift = len(value) + tree_levels(divisor)
    return times(value, -(-(1 << shift) // divisor)).shift_right(shift)


def selected(one_hot: Value, choices: Sequence[Any]) -> Value:
    """The choice whose bit is set, or zero."""
    terms = [
        Mux(bit, choice, 0) for bit, choice in zip(one_hot[: len(choices)], choices, strict=True)
    ]
    while len(terms) > 1:
        terms = [reduce(or_, terms[first : first + 2]) for first in range(0, len(terms), 2)]
    return terms[0]


def lowest_bit(mask: Value) -> Value:
    return (mask & -mask)[: len(mask)]


def index_of(one_hot: Value) -> Value:
    return selected(one_hot, [Const(index) for index in range(len(one_hot))])


def first_bits(count: Value, width: int) -> Value:
    """A mask of `width` bits with the lowest `count` set."""
    return Cat(count > index for index in range(width))


def thermometer(m: Module, depth: int, up: Value, down: Value) -> Value:
    """A count as one bit for each item, so that "any" and "full" are single flip-flops."""
    count = Signal(depth, name="in_flight")
    with m.If(up & ~down):
        m.d.sync += count.eq(count << 1 | 1)
    with m.Elif(down & ~up):
        m.d.sync += count.eq(count >> 1)
    return count


def queue(m: Module, layout: Any, depth: int, name: str) -> tuple[Any, Any]:
    """The typed input and output streams of a new FIFO."""
    m.submodules[name] = buffer = fifo.SyncFIFO(width=layout.size, depth=depth)
    into, out = (stream.Signature(layout).create(path=(name, end)) for end in ("in", "out"))
    wiring.connect(m, into, buffer.w_stream)
    wiring.connect(m, buffer.r_stream, wiring.flipped(out))
    return into, out


def block_ram(m: Module, shape: Any, contents: Sequence[Any], name: str) -> tuple[Any, Any]:
    """The read and write ports of a new block RAM. A write suspends reading, so none collide."""
    m.submodules[name] = ram = memory.Memory(
        shape=shape, depth=max(2, len(contents)), init=contents, attrs={"ram_style": "block"}
    )
    read, write = ram.read_port(), ram.write_port()
    m.d.comb += read.en.eq(~write.en)
    return read, write


def single_port_ram(
    m: Module, contents: Sequence[int], address: Any, write: Any, word: Any, delay: int, name: str
) -> Any:
    """The word at `address` of a new block RAM, `delay` cycles later. `write` replaces it."""
    reader, writer = block_ram(m, Value.cast(word).shape(), contents, name)
    m.d.comb += [
        reader.addr.eq(address),
        writer.addr.eq(address),
        writer.en.eq(write),
        writer.data.eq(word),
    ]
    stored = Signal.like(word, name=f"{name}_word")
    m.d.comb += stored.eq(delayed(m, reader.data, delay - 1, f"{name}_out"))
    return stored
