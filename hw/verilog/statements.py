"""The statements of one module: assignments, clocked blocks, memories and instances.

A statement is a list of lines, and a line is a list of text, wires and terms. They become text only
when the module's ports, and so its names, are known.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from amaranth import Const

from artchip.hw.verilog.expressions import (
    Branch,
    Expressions,
    Term,
    binary,
    bit_range,
    constant,
    inverted,
)
from artchip.hw.verilog.netlist import ONE, Netlist, Wire, nir

Line = list[Any]
# Yosys reads an `initial` block in time that grows with the square of its length.
_INITIAL_WORDS = 64


def vector(width: int) -> str:
    return f"[{width - 1}:0] " if width > 1 else ""


def literal(value: Any) -> str:
    """A parameter's or an attribute's value."""
    if isinstance(value, Const):
        return f"{len(value)}'d{value.value % (1 << len(value))}"
    if isinstance(value, str):
        return '"{}"'.format(value.replace("\\", "\\\\").replace('"', '\\"'))
    return str(value + 0)


def attributes(pairs: dict[str, Any]) -> str:
    return "".join(f"(* {name} = {literal(value)} *) " for name, value in pairs.items())


def _indented(lines: Sequence[Line]) -> list[Line]:
    return [["  ", *line] for line in lines]


def _block(head: Line, lines: Sequence[Line]) -> list[Line]:
    """Only a lone assignment goes without begin and end, so that no `else` can dangle."""
    if len(lines) == 1 and isinstance(lines[0][0], Wire):
        return [[*head, " ", *lines[0]]]
    return [[*head, " begin"], *_indented(lines), ["end"]] if lines else [[*head, " ;"]]


class Statements:
    def __init__(self, netlist: Netlist) -> None:
        self._netlist, self.terms = netlist, Expressions(netlist)

    def registers(self, wires: Sequence[Wire]) -> list[Line]:
        """One block for registers that share a domain and a `skeleton`."""
        runs = [[list(run) for _, run in groupby(x.assignments, _condition)] for x in wires]
        statements = [
            (each.condition, self._store(wire, each.start, each.value))
            for step in zip(*runs, strict=True)
            for wire, run in zip(wires, step, strict=True)
            for each in run
        ]
        lines, domain = self._body(self.terms.nested(statements)), wires[0].domain
        assert domain
        if domain.async_reset:
            raise NotImplementedError("an asynchronous reset needs Amaranth's own back end")
        return _block(self._edge(domain.clk_edge, *self._netlist.nets(domain.clk)), lines)

    def _edge(self, edge: str, clock: Any) -> Line:
        return [f"always @({edge}edge ", self.terms.of([clock]), ")"]

    def _store(self, wire: Wire, start: int, value: Sequence[Any]) -> Line:
        bits = bit_range(start, start + len(value), wire.width)
        return [wire, f"{bits} <= ", self.terms.of(value, wire), ";"]

    def _body(self, body: Sequence[Any]) -> list[Line]:
        parts = (self._branch(item) if isinstance(item, Branch) else [item] for item in body)
        return [line for part in parts for line in part]

    def _branch(self, branch: Branch) -> list[Line]:
        if branch.subject and len(branch.arms) > 1:
            return self._case(branch.arms, self.terms.of(branch.subject))
        (first, body), *others = branch.arms
        if not body:
            rest = self._branch(Branch(others, None))
            return _block(["if (", inverted(self.terms.of([first])), ")"], rest)
        lines: list[Line] = []
        for test, body in branch.arms:
            if test == ONE and not lines:
                return self._body(body)
            head: Line = ["else"] if lines else []
            if lines and lines[-1] == ["end"]:
                head = [*lines.pop(), " else"]
            if test != ONE:
                head += [" if (" if head else "if (", self.terms.of([test]), ")"]
            lines += _block(head, self._body(body))
        return lines

    def _case(self, arms: list[tuple[Any, list[Any]]], subject: Term) -> list[Line]:
        lines = []
        for test, body in arms if arms[-1][0] == ONE else [*arms, (ONE, [])]:
            labels = ["default"] if test == ONE else self.terms.labels(test)
            head = [part for label in labels for part in (", ", label)][1:]
            lines += _block([*head, ":"], self._body(body))
        return [["case (", subject, ")"], *_indented(lines), ["endcase"]]

    def write_port(self, port: Any, memory: Wire) -> list[Line]:
        word = [memory, "[", self.terms.of(port.addr), "]"]
        return _block(self._edge(port.clk_edge, port.clk), list(self._writes(port, word)))

    def _writes(self, port: Any, word: Line, hit: Term | None = None) -> Iterator[Line]:
        """A guarded assignment for each run of bits that share an enable."""
        low = 0
        for enable, run in groupby(port.en):
            high, test = low + len(list(run)), self.terms.of([enable])
            bits, value = bit_range(low, high, len(port.en)), self.terms.of(port.data[low:high])
            test = binary("&", test, hit) if hit else test
            yield from _block(["if (", test, ")"], [[*word, f"{bits} <= ", value, ";"]])
            low = high

    def read_port(self, data: Wire, memory: Wire) -> list[Line]:
        port, address = data.source, self.terms.of(data.source.addr)
        if isinstance(port, nir.AsyncReadPort):
            return [["assign ", data, " = ", memory, "[", address, "];"]]
        lines = [[data, " <= ", memory, "[", address, "];"]]
        for write in (self._netlist.cells[index] for index in port.transparent_for):
            lines += self._writes(
                write, [data], binary("==", self.terms.of(write.addr), address, 1)
            )
        enable = self.terms.of([port.en])
        lines = lines if enable.constant else _block(["if (", enable, ")"], lines)
        return _block(self._edge(port.clk_edge, port.clk), lines)

    def instance(self, cell: Any, name: Wire) -> list[Line]:
        given = ", ".join(f".{key}({literal(value)})" for key, value in cell.parameters.items())
        kind = attributes(cell.attributes) + cell.type + (f" #({given})" if given else "")
        inputs = {port: self.terms.of(nets) for port, nets in cell.ports_i.items() if nets}
        return instantiation(kind, name, inputs | self._netlist.outputs[cell])


def instantiation(kind: str, name: Any, connections: dict[str, Any]) -> list[Line]:
    lines = [[f"  .{port}(", value, "),"] for port, value in connections.items()]
    if lines:
        lines[-1][-1] = ")"
    return [[f"{kind} ", name, " ("], *lines, [");"]]


def skeleton(wire: Wire) -> tuple[Any, ...]:
    """The conditions under which a register is assigned, in order."""
    return wire.domain, *(key for key, _ in groupby(wire.assignments, _condition))


def _condition(assignment: Any) -> Any:
    return assignment.condition


def contents(name: str, memory: Any) -> Iterator[str]:
    """The `initial` blocks of a memory."""
    words = [word % (1 << memory.width) for word in memory.init]
    across = max(1, 96 // (len(name) + 20 + memory.width // 4))
    for low in range(0, len(words), _INITIAL_WORDS):
        block = words[low : low + _INITIAL_WORDS]
        if any(block):
            each = [f"{name}[{at}] = {memory.width}'h{x:x};" for at, x in enumerate(block, low)]
            yield "initial begin"
            yield from ("  " + " ".join(each[at:][:across]) for at in range(0, len(each), across))
        else:
            zero = constant(0, memory.width).parts[0]
            yield f"initial begin : {name}__zeros_{low}"
            yield "  integer i_;"
            yield f"  for (i_ = {low}; i_ < {low + len(block)}; i_ = i_ + 1) {name}[i_] = {zero};"
        yield "end"
