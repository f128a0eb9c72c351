"""A design as Amaranth lowers it, taken before it merges the signals into anonymous nets.

Amaranth has then settled every width and sign, and checked the drivers. This package alone uses its
netlist, which is private but fixed within 0.5.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from amaranth import ClockDomain, Fragment, Signal, Value
from amaranth.hdl import _ir
from amaranth.hdl import _nir as nir
from amaranth.lib import wiring

Nets = Sequence[Any]
ZERO, ONE = nir.Net.from_const(0), nir.Net.from_const(1)
# The low bits of these operators' results depend on the low bits of their operands alone.
_NARROWING = {"+", "-", "*", "~", "&", "|", "^", "m"}


@dataclass(frozen=True)
class Assignment:
    """Where the net `condition` is high, `value` goes to the bits from `start` up."""

    condition: Any
    start: int
    value: Nets


@dataclass(eq=False)
class Wire:
    """A signal, or a field of one, that has a single driver in the module numbered `module`.

    That driver is `assignments`, in `domain` if it is a register; or else it is the cell `source`.
    """

    name: str
    width: int
    module: int
    order: tuple[int, int] = (0, 0)
    init: int = 0
    assignments: list[Assignment] = field(default_factory=list)
    domain: ClockDomain | None = None
    source: Any = None
    attributes: dict[str, Any] = field(default_factory=dict)
    meanings: dict[int, str] = field(default_factory=dict)


def clipped(assignments: Sequence[Any], low: int, high: int) -> list[Assignment]:
    """What Amaranth's assignments do to the bits from `low` up to `high`."""
    return [
        Assignment(each.cond, max(0, each.start - low), value)
        for each in assignments
        if each.start < high and (value := each.value[max(0, low - each.start) : high - each.start])
    ]


class _Emitter(_ir.NetlistEmitter):
    def emit_drivers(self) -> None:
        """Note each bit's driver first, since the resets that this adds cover whole signals."""
        self.driver_of: dict[Any, Any] = {}
        for signal, drivers in self.drivers.items():
            nets = self.emit_signal(signal)
            for driver in drivers.values():
                if len(drivers) == 1 and not any(net in self.netlist.connections for net in nets):
                    self.driver_of |= dict.fromkeys(nets, driver)
                    continue
                for each in driver.assignments:
                    self.driver_of |= dict.fromkeys(nets[each.start :][: len(each.value)], driver)
        super().emit_drivers()


class Netlist:
    """Amaranth's `modules` and `cells`, with the wires that join them."""

    def __init__(self, top: wiring.Component, name: str) -> None:
        flows = {wiring.In: _ir.PortDirection.Input, wiring.Out: _ir.PortDirection.Output}
        ports = {
            "__".join(map(str, path)): (Value.cast(value), flows[member.flow])
            for path, member, value in top.signature.flatten(top)
        }
        design = Fragment.get(top, None).prepare(ports=ports, hierarchy=(name,))
        self._netlist = netlist = nir.Netlist()
        emitter = _Emitter(netlist, design)
        emitter.emit_fragment(design.fragment, None)
        netlist.check_comb_cycles()

        self.name, self.modules, self.cells = name, netlist.modules, netlist.cells
        self.kinds = {
            index: _kind(fragment)
            for fragment, index in emitter.fragment_module_idx.items()
            if type(fragment) is Fragment
        }
        self.places: dict[Any, tuple[Wire, int]] = {}
        self.outputs: dict[Any, dict[str, Wire]] = defaultdict(dict)
        for signal, drivers in emitter.drivers.items():
            if signal.name or any(driver.domain for driver in drivers.values()):
                self._add_signal(signal, emitter.driver_of)
        for index, cell in enumerate(self.cells):
            self._add_outputs(index, cell)
            self._name_memory_port(cell)
        inputs = self.outputs[netlist.top]
        self.ports = {
            port: inputs[port] if port in inputs else self._output(port, netlist.top.ports_o[port])
            for port, signal, _ in design.ports
            if len(signal)
        }
        self.bits_used = self._bits_used()

    def nets(self, signal: Signal) -> Nets:
        return self._netlist.signals[signal]

    def resolve(self, net: Any) -> Any:
        """Look through signals that have no wire: those with no name, or with no assignment."""
        while net.is_late and net not in self.places:
            net = self._netlist.connections[net]
        return net

    def whole(self, nets: Nets) -> Wire | None:
        """The wire that has exactly these nets, if one does."""
        found = [self.places.get(self.resolve(net)) for net in nets]
        wire = found[0][0] if found and found[0] else None
        return wire if wire and found == [(wire, bit) for bit in range(wire.width)] else None

    def _add(self, wire: Wire, nets: Nets) -> Wire:
        self.places |= {net: (wire, bit) for bit, net in enumerate(nets)}
        return wire

    def _add_signal(self, signal: Signal, driver_of: dict[Any, Any]) -> None:
        """A wire for each field of a structure. Arrays stay whole."""
        fields, nets = self._netlist.signal_fields[signal], self.nets(signal)
        path_of: dict[Any, tuple[str, ...]] = {}
        for path in sorted(fields, key=len):
            if all(isinstance(step, str) for step in path):
                path_of |= dict.fromkeys(fields[path].value, path)
        low = 0
        for (path, driver), run in groupby((path_of[net], driver_of.get(net)) for net in nets):
            high = low + len(list(run))
            if driver:
                name = signal.name.removesuffix("__payload") if path else signal.name
                wire = Wire(
                    "_".join([name, *path]),
                    high - low,
                    driver.module_idx,
                    order=(signal.duid, low),
                    init=signal.init >> low & (1 << high - low) - 1,
                    assignments=clipped(driver.assignments, low, high),
                    domain=driver.domain,
                    attributes=signal.attrs,
                    meanings=fields[path].enum_variants or dict(_states(signal)),
                )
                self._add(wire, nets[low:high])
            low = high

    def _add_outputs(self, index: int, cell: Any) -> None:
        if isinstance(cell, nir.Top):
            stem, spans = "", cell.ports_i
        elif isinstance(cell, nir.Instance) and not cell.ports_io:
            stem, spans = f"{cell.name}_", cell.ports_o
        elif isinstance(cell, nir.SyncReadPort | nir.AsyncReadPort):
            stem, spans = f"{self.cells[cell.memory].name}_", {"read_data": (0, cell.width)}
        elif isinstance(cell, nir.Instance | nir.IOBuffer):
            raise NotImplementedError("a design with I/O ports needs Amaranth's own back end")
        else:
            return
        for port, (start, width) in spans.items():
            nets = [nir.Net.from_cell(index, start + bit) for bit in range(width)]
            if nets:
                wire = Wire(stem + port, width, cell.module_idx, (0, nets[0]), source=cell)
                self.outputs[cell][port] = self._add(wire, nets)

    def _name_memory_port(self, port: Any) -> None:
        if isinstance(port, nir.SyncWritePort):
            members = {"write_addr": port.addr, "write_data": port.data, "write_en": port.en[:1]}
        elif isinstance(port, nir.SyncReadPort):
            members = {"read_addr": port.addr, "read_en": [port.en]}
        else:
            members = {"read_addr": port.addr} if isinstance(port, nir.AsyncReadPort) else {}
        for member, nets in members.items():
            if (wire := self.whole(nets)) and not wire.source:
                wire.name = f"{self.cells[port.memory].name}_{member}"

    def _output(self, port: str, nets: Nets) -> Wire:
        wire = self.whole(nets)
        if wire and wire.name == port and not wire.source:
            return wire
        return Wire(port, len(nets), 0, assignments=[Assignment(ONE, 0, nets)])

    def _bits_used(self) -> dict[int, int]:
        """For each cell, how many of its low bits anything reads. A counter needs no carry out."""
        used: dict[int, int] = defaultdict(int)

        def read(nets: Nets) -> None:
            for net in nets:
                if net > ONE and used[net.cell] <= net.bit:
                    used[net.cell] = net.bit + 1

        read(list(self._netlist.connections.values()))
        for index, cell in reversed(list(enumerate(self.cells))):
            if isinstance(cell, nir.Operator) and cell.operator in _NARROWING:
                for operand in cell.inputs:
                    read(operand[: used[index]])
            else:
                read(cell.input_nets())
        return used


def _kind(fragment: Fragment) -> type | None:
    """The class that was elaborated, looking through wrappers such as `ResetInserter`."""
    kinds = (type(origin) for origin in fragment.origins or ())
    return next((kind for kind in kinds if not kind.__module__.startswith("amaranth.hdl")), None)


def _states(signal: Signal) -> Iterator[tuple[int, str]]:
    """The names of an FSM's states, which Amaranth numbers from 0 and decodes as NAME/number."""
    with suppress(KeyError):
        for state in range(1 << len(signal) if signal.decoder else 0):
            yield state, signal.decoder(state).partition("/")[0]
