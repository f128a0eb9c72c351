"""One module: the logic that it holds, and its text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from artchip.hw.verilog.expressions import BREAK, Term, constant
from artchip.hw.verilog.names import Scope
from artchip.hw.verilog.netlist import Netlist, Wire, nir
from artchip.hw.verilog.statements import (
    Line,
    Statements,
    attributes,
    contents,
    instantiation,
    skeleton,
    vector,
)

_COLUMNS = 100
# A part of an expression gets a wire if it is this long, or shorter where it is used again.
_LONG, _LONG_TO_REPEAT = 70, 30


class Module:
    """Gathers the drivers of the wires that are needed, and then writes them out.

    `ports` maps wires to "input" or "output". `children` maps modules to their instances' names.
    """

    def __init__(self, netlist: Netlist, parent: "Module | None") -> None:
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.ports: dict[Wire, str] = {}
        self.children: dict[Module, str] = {}
        self.names: dict[Wire, str] = {}
        self.kind = ""
        self._netlist, self._statements, self._scope = netlist, Statements(netlist), Scope()
        self._values: dict[Wire, Term] = {}
        self._registers: dict[Any, list[Wire]] = defaultdict(list)
        self._others: list[list[Line]] = []
        self._memories: dict[Any, Wire] = {}
        self._driven: set[Wire] = set()
        self._read: set[Wire] = set()
        self._uses: Counter[Term] = Counter()
        self._texts: dict[Term, str] = {}
        self._wired: set[Term] = set()
        self._lines: list[str] = []

    def drive(self, wire: Wire) -> list[Wire]:
        """Take on a wire's driver. Returns the wires that it is the first here to read."""
        self._driven.add(wire)
        if isinstance(wire.source, nir.SyncReadPort | nir.AsyncReadPort):
            return self._add(*self._memory_ports(wire))
        if wire.source:
            return []
        if wire.domain:
            self._registers[skeleton(wire)].append(wire)
            return _reads(self._statements.registers([wire]), Counter(), self._read)
        self._values[wire] = self._statements.terms.assigned(wire.assignments, wire.width, wire)
        return _reads([[self._values[wire]]], self._uses, self._read)

    def instantiate(self, cell: Any) -> list[Wire]:
        name = Wire(cell.name, 0, cell.module_idx)
        self.names[name] = self._scope.claim(cell.name)
        self._driven.update(self._netlist.outputs[cell].values())
        return self._add(self._statements.instance(cell, name))

    def _add(self, *statements: list[Line]) -> list[Wire]:
        self._others += statements
        return _reads([line for lines in statements for line in lines], self._uses, self._read)

    def _memory_ports(self, data: Wire) -> Iterator[list[Line]]:
        cells, index = self._netlist.cells, data.source.memory
        if cells[index] not in self._memories:
            self._memories[cells[index]] = memory = Wire(cells[index].name, 0, data.module)
            self.names[memory] = self._scope.claim(memory.name)
            for port in (cells[at] for at in self._netlist.modules[data.module].cells):
                if isinstance(port, nir.SyncWritePort) and port.memory == index:
                    yield self._statements.write_port(port, memory)
        yield self._statements.read_port(data, self._memories[cells[index]])

    def text(self, port_names: dict[Wire, str]) -> str:
        """All that follows the module's name. Its children must have been written."""
        ports = list(port_names) or sorted(self.ports, key=_order)
        ports.sort(key=lambda wire: wire.name not in ("clk", "rst"))
        self.names |= {wire: self._scope.keep(name) for wire, name in port_names.items()}
        self.names |= {x: self._scope.claim(x.name) for x in ports if x not in self.names}
        self.ports = {wire: self.ports[wire] for wire in ports}
        children = {child: self._scope.claim(x) for child, x in self.children.items() if child.kind}

        sharing: dict[Wire, list[Module]] = defaultdict(list)
        for child in children:
            for wire in child.ports:
                sharing[wire].append(child)
        # A value that only feeds one port is written in that port's connection.
        direct = {
            wire: self._values.pop(wire)
            for wire, users in sharing.items()
            if len(users) == 1 and wire in self._values
            if wire not in self._read and wire not in self.ports
        }
        wires = sorted({*self._driven, *sharing} - {*self.ports, *direct}, key=_order)
        for wire in wires:
            owners = [x for x in sharing.get(wire, ()) if x.ports[wire] == "output"]
            prefix = f"{children[owners[0]]}_" if owners else ""
            suffix = "_reg" if wire.domain and prefix + wire.name in self._scope else ""
            self.names[wire] = self._scope.claim(prefix + wire.name + suffix)

        groups = [sorted(group, key=_order) for group in self._registers.values()]
        blocks = [self._statements.registers(x) for x in sorted(groups, key=lambda x: x[0].order)]
        _reads([line for block in blocks for line in block], self._uses, self._read)
        values = sorted(self._values, key=_order)
        for statement in (
            [[self._declaration(wire), ";"] for wire in wires],
            [[self._array(memory), ";"] for memory in self._memories],
            *(
                instantiation(x.kind, name, {x.names[w]: direct.get(w, w) for w in x.ports})
                for x, name in children.items()
            ),
            *self._others,
            *blocks,
        ):
            self._write(statement)
            self._lines += [""] * bool(statement)
        for wire in values:
            self._write([["assign ", wire, " = ", self._values[wire], ";"]])
        for memory, wire in self._memories.items():
            self._lines += ["", *contents(self.names[wire], memory)]

        head = ",\n".join(f"  {self._declaration(wire)}" for wire in ports)
        body = "\n".join(f"  {line}" if line else "" for line in self._lines).rstrip()
        return f" (\n{head}\n);\n{body.replace(chr(10) * 3, chr(10) * 2)}\nendmodule\n"

    def _declaration(self, wire: Wire) -> str:
        here, flow = wire in self._driven, f"{self.ports[wire]:6} " if wire in self.ports else ""
        clocked = here and (wire.domain or isinstance(wire.source, nir.SyncReadPort))
        text = f"{flow}{'reg ' if clocked else 'wire'} {vector(wire.width)}{self.names[wire]}"
        if here and wire.domain:
            text += f" = {constant(wire.init, wire.width, wire).parts[0]}"
        return attributes(wire.attributes) + text if here else text

    def _array(self, memory: Any) -> str:
        name, words = self.names[self._memories[memory]], f"[0:{memory.depth - 1}]"
        return f"{attributes(memory.attributes)}reg  {vector(memory.width)}{name} {words}"

    def _write(self, statement: Sequence[Line]) -> None:
        """Any wires for parts of its expressions come first, named after what they lead to."""
        targets = [[self.names[x] for x in line if isinstance(x, Wire)] for line in statement]
        lines = []
        for at, line in enumerate(statement):
            port = str(line[0]).strip(" .(") if str(line[0]).startswith("  .") else None
            target = port or next((names[0] for names in targets[at:] if names), "")
            lines += _wrapped("".join(self._part(None, part, target) for part in line))
        self._lines += lines

    def _part(self, outer: Term | None, part: Any, target: str) -> str:
        if not isinstance(part, Term):
            return self.names[part] if isinstance(part, Wire) else part
        if part not in self._texts:
            self._texts[part] = "".join([self._part(part, each, target) for each in part.parts])
        text, chained = self._texts[part], not outer or outer.continues(part)
        shared = self._uses[part] > 1 and (
            part.operator in ("+", "-") or len(text) > _LONG_TO_REPEAT
        )
        long = len(text) > _LONG and not chained
        if part not in self._wired and (part.alone or (part.operator and (shared or long))):
            self._wired.add(part)
            self._texts[part] = name = self._scope.claim(f"{target}_{part.noun}")
            self._lines += _wrapped(f"wire {vector(part.width)}{name} = {text};")
        if part in self._wired:
            return self._texts[part]
        text = text if chained else text.replace(BREAK, " ")
        return f"({text})" if outer and outer.needs_brackets(part) else text


def _order(wire: Wire) -> tuple[int, int]:
    return wire.order


def _reads(lines: Sequence[Line], uses: Counter[Term], read: set[Wire]) -> list[Wire]:
    """Count the uses of each term in `lines`. Adds the wires in them to `read`; returns the new."""
    found, pending = [], [part for line in lines for part in line if isinstance(part, Term)]
    while pending:
        term = pending.pop()
        uses[term] += 1
        for part in term.parts if uses[term] == 1 else ():
            if isinstance(part, Term):
                pending.append(part)
            elif isinstance(part, Wire) and part not in read:
                read.add(part)
                found.append(part)
    return found


def _wrapped(line: str) -> list[str]:
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    first, *pieces = line.split(BREAK)
    lines = [first]
    for piece in pieces:
        if len(lines[-1]) + len(piece) < _COLUMNS - 2:
            lines[-1] += f" {piece}"
        else:
            lines.append(indent + piece)
    return lines
