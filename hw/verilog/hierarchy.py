"""A whole design: the logic that reaches its outputs, and the ports between modules."""

import inspect
import re

from artchip.hw.verilog.module import Module
from artchip.hw.verilog.names import Scope, snake_case
from artchip.hw.verilog.netlist import Netlist, Wire, nir


def write_design(netlist: Netlist, described: bool) -> str:
    """The top module, then the others as TOP__class. Modules that come out alike are one."""
    modules: list[Module] = []
    for index, source in enumerate(netlist.modules):
        parent = None if source.parent is None else modules[source.parent]
        modules.append(Module(netlist, parent))
        if parent:
            name, kind = source.name[-1], netlist.kinds[index]
            anonymous = kind and name.startswith("U$")
            parent.children[modules[-1]] = snake_case(kind.__name__) if kind and anonymous else name
    kept = _gather(netlist, modules)

    scope, port_names = Scope(), {wire: name for name, wire in netlist.ports.items()}
    names: dict[tuple[type | None, str], str] = {}
    for index in sorted(range(len(modules)), key=lambda index: -modules[index].depth):
        module, kind = modules[index], netlist.kinds[index]
        if module.ports or module in kept:
            key = kind, module.text({} if index else port_names)
            if key not in names:
                stem = snake_case(kind.__name__) if kind else netlist.modules[index].name[-1]
                names[key] = f"{netlist.name}__{scope.claim(stem)}" if index else netlist.name
            module.kind = names[key]

    texts = {}
    first: dict[type | None, str] = {}
    for (kind, text), name in names.items():
        note = _description(kind, first.get(kind)) if described else ""
        first.setdefault(kind, name)
        texts[name] = f"{note}module {name}{text}"
    order = dict.fromkeys(module.kind for module in modules if module.kind)
    return "\n".join(["`timescale 1ns / 1ps\n", *(texts[name] for name in order)])


def _gather(netlist: Netlist, modules: list[Module]) -> set[Module]:
    """Work back from the outputs. Returns the modules that must stay even with no ports."""
    top, kept = modules[0], {modules[0]}
    top.ports = {wire: "input" if wire.source else "output" for wire in netlist.ports.values()}
    reads, driven = [(top, wire) for wire in top.ports], set()
    for cell in netlist.cells:
        if isinstance(cell, nir.Instance):
            holder: Module | None = modules[cell.module_idx]
            reads += [
                (modules[cell.module_idx], x) for x in modules[cell.module_idx].instantiate(cell)
            ]
            while holder:
                kept.add(holder)
                holder = holder.parent
    while reads:
        reader, wire = reads.pop()
        driver = modules[wire.module]
        _route(wire, driver, reader)
        if wire not in driven:
            driven.add(wire)
            reads += [(driver, operand) for operand in driver.drive(wire)]
    return kept


def _route(wire: Wire, driver: Module, reader: Module) -> None:
    """Give the wire a port in each module that it must leave or enter."""
    while driver is not reader:
        if driver.depth >= reader.depth and driver.parent:
            driver.ports[wire], driver = "output", driver.parent
        elif reader.parent:
            reader.ports[wire], reader = "input", reader.parent


def _description(kind: type | None, twin: str | None) -> str:
    text = inspect.cleandoc(kind.__doc__ or "") if kind else ""
    if kind and kind.__module__.startswith("amaranth."):
        text = f"Amaranth's {kind.__name__}. " + re.split(r"\n\s*\n", text)[0]
    if text and twin:
        text = f"As {twin}, with other sizes or contents."
    return "".join(f"// {line}".rstrip() + "\n" for line in text.splitlines())
