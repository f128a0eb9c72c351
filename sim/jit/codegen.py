"""LLVM IR for one clock cycle of a netlist.

All state is in one array of 64-bit words: the cycle count, ports, memories and values that pass
between functions, and then the registers twice over. A cycle reads one copy of the registers and
writes the other, so they need no second pass.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np

from artchip.errors import ToolError
from artchip.sim.jit.netlist import WORD, Bits, Cell, Netlist, spans

_FUNCTION_LINES = 500  # LLVM's time grows with the square of a block's length
_POINTERS = "ptr noalias %fixed, ptr noalias %now, ptr noalias %next"
_BINARY = {"and", "or", "xor", "add", "sub", "mul"}


@dataclass(frozen=True)
class Program:
    """`step(state)` sets the outputs from the inputs and registers, and then clocks the design.

    `signals` has the first word and the width of each input and of each watched signal.
    """

    ir: str
    state: np.ndarray
    signals: dict[str, tuple[int, int]]


def generate(netlist: Netlist, watched: Mapping[str, Bits]) -> Program:
    return _Generator(netlist, watched).program()


def _container(width: int) -> int:
    return WORD * max(1, -(-width // WORD))


class _Generator:
    """A value is held in whole words, and its unused high bits are zeros."""

    def __init__(self, netlist: Netlist, watched: Mapping[str, Bits]) -> None:
        self._fixed: list[np.ndarray] = []
        self._size = 0
        self._allocate(1)
        self._registers: list[int] = []
        self._homes: dict[Cell, tuple[str, int]] = {}  # where a value can be loaded from
        self._memories: dict[int, int] = {}
        self._functions: list[list[str]] = [[]]
        self._made: dict[Cell, tuple[list[str], int, str]] = {}  # function, next line and name
        self._known: dict[str, str] = {}  # this function's values, by their expressions

        self._signals: dict[str, tuple[int, int]] = {}
        sources = [cell for cell in netlist.cells if cell.kind != "write"]
        for name, bits in netlist.inputs.items():
            self._signals[name] = self._size, len(bits)
            for span in spans(len(bits)):
                sources.append(Cell("input", [], bits[span]))
                self._homes[sources[-1]] = "%fixed", self._allocate(1)
        self._drivers = {net: (cell, at) for cell in sources for at, net in enumerate(cell.output)}

        places = {tuple(bits): self._signals[name] for name, bits in netlist.inputs.items()}
        self._sinks: list[tuple[Bits, str, int]] = []
        for name, bits in watched.items():
            if tuple(bits) not in places:
                places[tuple(bits)] = self._size, len(bits)
                self._sinks += [(bits[x], "%fixed", self._allocate(1)) for x in spans(len(bits))]
            self._signals[name] = places[tuple(bits)]
        self._writes = [cell for cell in netlist.cells if cell.kind == "write"]

    def program(self) -> Program:
        # No memory is written until every memory has been read.
        for bits in chain.from_iterable(cell.inputs for cell in self._writes):
            self._evaluate(bits)
        for bits, area, word in self._sinks:  # it grows as registers are reached
            self._evaluate(bits)
            self._store(self._gather(bits), self._address(area, word))
        for cell in self._writes:
            self._make_room()
            self._write(cell)

        lines = []
        for index, body in enumerate(self._functions):
            lines += [f"define internal void @f{index}({_POINTERS}) nounwind {{", *body]
            lines += ["ret void", "}"]
        banks = self._size, self._size + len(self._registers)
        lines += [
            "define void @step(ptr %fixed) nounwind {",
            "%cycle = load i64, ptr %fixed",
            "%odd = trunc i64 %cycle to i1",
            *(f"%bank{n} = getelementptr i64, ptr %fixed, i64 {at}" for n, at in enumerate(banks)),
            "%now = select i1 %odd, ptr %bank1, ptr %bank0",
            "%next = select i1 %odd, ptr %bank0, ptr %bank1",
            *(f"call void @f{index}({_POINTERS})" for index in range(len(self._functions))),
            "%later = add i64 %cycle, 1",
            "store i64 %later, ptr %fixed",
            "ret void",
            "}",
        ]
        state = np.concatenate([*self._fixed, np.array(2 * self._registers, np.uint64)])
        return Program("\n".join(lines), state, self._signals)

    def _allocate(self, words: int, contents: np.ndarray | None = None) -> int:
        self._fixed.append(np.zeros(words, np.uint64) if contents is None else contents)
        self._size += words
        return self._size - words

    def _evaluate(self, bits: Bits) -> None:
        """Emit the cells behind `bits`, depth first, so that few values are alive at once."""
        path: dict[Cell | None, Iterator[Cell]] = {None: self._needed([bits])}
        while path:
            cell = next(reversed(path))
            before = next(path[cell], None)
            if before in path and before is not None:
                raise ToolError("the design has a combinational loop; put a register in it")
            if before is not None:
                path[before] = self._needed(before.inputs)
                continue
            del path[cell]
            self._make_room()
            if cell is not None:
                value = self._compute(cell)
                self._made[cell] = self._functions[-1], len(self._functions[-1]), value
                self._functions[-1].append("")

    def _needed(self, inputs: list[Bits]) -> Iterator[Cell]:
        nets = chain.from_iterable(inputs)
        for cell in {self._drivers[net][0]: None for net in nets if net in self._drivers}:
            if cell in self._homes or cell in self._made:
                continue
            if cell.kind == "register":
                self._homes[cell] = "%now", len(self._registers)
                self._sinks.append((cell.inputs[0], "%next", len(self._registers)))
                self._registers += cell.initial
            else:
                yield cell

    def _make_room(self) -> None:
        if len(self._functions[-1]) > _FUNCTION_LINES:
            self._functions.append([])
            self._known = {}

    def _op(self, expression: str) -> str:
        if expression not in self._known:
            self._known[expression] = name = f"%v{len(self._functions[-1])}"
            self._functions[-1].append(f"{name} = {expression}")
        return self._known[expression]

    def _address(self, area: str, word: int | str) -> str:
        return self._op(f"getelementptr i64, ptr {area}, i64 {word}")

    def _store(self, value: str, address: str) -> None:
        self._functions[-1].append(f"store i64 {value}, ptr {address}")

    def _value(self, cell: Cell) -> str:
        size = _container(len(cell.output))
        if cell in self._made:
            function, line, value = self._made[cell]
            if function is self._functions[-1]:
                return value
            if cell not in self._homes:
                self._homes[cell] = _, word = "%fixed", self._allocate(size // WORD)
                function[line] = (
                    f"%to{word} = getelementptr i64, ptr %fixed, i64 {word}\n"
                    f"store i{size} {value}, ptr %to{word}, align 8"
                )
        return self._op(f"load i{size}, ptr {self._address(*self._homes[cell])}, align 8")

    def _cast(self, value: str, old: int, new: int) -> str:
        if old == new:
            return value
        return self._op(f"{'zext' if old < new else 'trunc'} i{old} {value} to i{new}")

    def _masked(self, value: str, width: int, size: int) -> str:
        return value if width == size else self._op(f"and i{size} {value}, {(1 << width) - 1}")

    def _gather(self, bits: Bits, size: int = WORD) -> str:
        """The value of some nets: each run of one cell's bits, or of one bit, shifted in place."""
        constant, terms, start = 0, [], 0
        while start < len(bits):
            if bits[start] not in self._drivers:
                constant |= (bits[start] == 1) << start
                start += 1
                continue
            cell, low = self._drivers[bits[start]]
            repeated = bits[start : start + 1] == bits[start + 1 : start + 2]
            run = [bits[start]] * len(bits) if repeated else cell.output[low:]
            count = 1
            while count < min(len(run), len(bits) - start) and bits[start + count] == run[count]:
                count += 1
            term = self._field(cell, low, 1 if repeated else count, size)
            if repeated:
                term = self._masked(self._op(f"sub i{size} 0, {term}"), count, size)
            terms.append(self._op(f"shl i{size} {term}, {start}") if start else term)
            start += count
        value = str(constant) if constant or not terms else terms.pop()
        for term in terms:
            value = self._op(f"or i{size} {value}, {term}")
        return value

    def _field(self, cell: Cell, low: int, count: int, size: int) -> str:
        own, value = _container(len(cell.output)), self._value(cell)
        value = self._cast(self._op(f"lshr i{own} {value}, {low}") if low else value, own, size)
        clean = low + count == len(cell.output) and cell.kind != "input"
        return value if clean else self._masked(value, count, size)

    def _is_set(self, bits: Bits) -> str:
        size = _container(len(bits))
        return self._op(f"icmp ne i{size} {self._gather(bits, size)}, 0")

    def _compute(self, cell: Cell) -> str:
        kind, width = cell.kind, len(cell.output)
        if kind == "read":
            return self._op(f"load i64, ptr {self._entry(cell)}")
        if kind == "mux":
            value = self._gather(cell.inputs[0])
            for at in range(len(cell.inputs) - 2, 0, -2):
                select, choice = self._is_set(cell.inputs[at]), self._gather(cell.inputs[at + 1])
                value = self._op(f"select i1 {select}, i64 {choice}, i64 {value}")
            return value
        if kind.startswith(("logic_", "reduce_")):
            return self._cast(self._condition(cell), 1, WORD)

        size = _container(max(map(len, cell.inputs)))
        a, *others = (
            self._gather(bits + bits[-1:] * (size - len(bits)) if signed else bits, size)
            for bits, signed in zip(cell.inputs, self._extended(cell), strict=False)
        )
        if kind in _BINARY:
            value = self._op(f"{kind} i{size} {a}, {others[0]}")
        elif kind == "xnor":
            value = self._op(f"xor i{size} {self._op(f'xor i{size} {a}, {others[0]}')}, -1")
        elif kind in ("pos", "not", "neg"):
            start = {"pos": "or i{} 0", "not": "xor i{} -1", "neg": "sub i{} 0"}[kind]
            value = self._op(f"{start.format(size)}, {a}")
        elif "sh" in kind:
            value = self._shifted(cell, a, others[0], size)
        else:
            test = kind if kind in ("eq", "ne") else "us"[cell.signed] + kind
            return self._cast(self._op(f"icmp {test} i{size} {a}, {others[0]}"), 1, WORD)
        value = self._cast(value, size, _container(width))
        exact = kind in ("and", "or", "xor")
        return value if exact else self._masked(value, width, _container(width))

    @staticmethod
    def _extended(cell: Cell) -> tuple[bool, bool]:
        """Which operands' signs must fill their containers."""
        if "sh" in cell.kind:
            return cell.signed and cell.kind == "sshr", False
        return cell.signed, cell.signed

    def _shifted(self, cell: Cell, value: str, amount: str, size: int) -> str:
        """In LLVM a shift by the whole container is undefined."""
        near = self._op(f"icmp ult i{size} {amount}, {size}")
        if self._extended(cell)[0]:
            amount = self._op(f"select i1 {near}, i{size} {amount}, i{size} {size - 1}")
            return self._op(f"ashr i{size} {value}, {amount}")
        value = self._op(f"{'shl' if cell.kind[-1] == 'l' else 'lshr'} i{size} {value}, {amount}")
        return self._op(f"select i1 {near}, i{size} {value}, i{size} 0")

    def _condition(self, cell: Cell) -> str:
        bits, size = cell.inputs[0], _container(len(cell.inputs[0]))
        if cell.kind == "reduce_and":
            return self._op(f"icmp eq i{size} {self._gather(bits, size)}, {(1 << len(bits)) - 1}")
        if cell.kind == "reduce_xor":
            ones = self._op(f"call i{size} @llvm.ctpop.i{size}(i{size} {self._gather(bits, size)})")
            return self._cast(ones, size, 1)
        first, *others = map(self._is_set, cell.inputs)
        if cell.kind == "logic_not":
            return self._op(f"xor i1 {first}, 1")
        return self._op(f"{cell.kind[6:]} i1 {first}, {others[0]}") if others else first

    def _entry(self, cell: Cell) -> str:
        """Addresses past a memory's end share one spare entry."""
        depth = len(cell.initial)
        if id(cell.initial) not in self._memories:
            self._memories[id(cell.initial)] = self._allocate(
                depth + 1, np.pad(cell.initial, (0, 1))
            )
        index = self._gather(cell.inputs[0])
        if 1 << len(cell.inputs[0]) > depth:
            inside = self._op(f"icmp ult i64 {index}, {depth}")
            index = self._op(f"select i1 {inside}, i64 {index}, i64 {depth}")
        return self._address(self._address("%fixed", self._memories[id(cell.initial)]), index)

    def _write(self, cell: Cell) -> None:
        entry, (data, mask) = self._entry(cell), map(self._gather, cell.inputs[1:])
        # An earlier port may have written the entry since it was last loaded.
        self._known.pop(f"load i64, ptr {entry}", None)
        old = self._op(f"load i64, ptr {entry}")
        flips = self._op(f"and i64 {self._op(f'xor i64 {old}, {data}')}, {mask}")
        self._store(self._op(f"xor i64 {old}, {flips}"), entry)
