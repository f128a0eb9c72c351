"""Verilog as a flat netlist of cells that suit a machine's words, read through Yosys."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from artchip import tools
from artchip.errors import ToolError

WORD = 64

# Nets by number, the lowest bit first. Nets 0 and 1 are the constants.
Bits = list[int]

_SCRIPT = (
    "read_verilog design.v; hierarchy -auto-top; proc -noopt -norom; setattr -unset src; "
    "opt_clean; memory_collect; flatten -noscopeinfo; scc -set_attr loop 1; write_json design.json"
)

_BITWISE = {"and", "or", "xor", "xnor", "not", "pos"}
_ARITHMETIC = {"add", "sub", "mul", "neg"}
_COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge"}
_LOGIC = {"logic_and", "logic_or", "logic_not"}
_REDUCTIONS = {"reduce_and", "reduce_or", "reduce_bool", "reduce_xor"}
_SHIFTS = {"shl", "shr", "sshl", "sshr"}


@dataclass(eq=False)
class Cell:
    """An operator of Yosys', or one of these. Only arithmetic is ever wider than a word.

    | kind | inputs |
    |---|---|
    | mux | the default, and then pairs of a select and a choice, the first pair winning |
    | register | the next value. `initial` has one word |
    | read | an address. `initial` is the memory, a word an entry, and its ports share it |
    | write | an address, data and a mask. `initial` is as for read |
    """

    kind: str
    inputs: list[Bits]
    output: Bits
    signed: bool = False
    initial: Any = None


@dataclass
class Netlist:
    """`wires` has every named signal, by its path from the top with spaces between the names."""

    inputs: dict[str, Bits] = field(default_factory=dict)
    outputs: dict[str, Bits] = field(default_factory=dict)
    wires: dict[str, Bits] = field(default_factory=dict)
    cells: list[Cell] = field(default_factory=list)


def read_netlist(verilog: str, folder: Path) -> Netlist:
    """Undefined bits become zeros. Everything must be clocked by the rising edge of one input."""
    (folder / "design.v").write_text(verilog, encoding="utf-8")
    tools.run("Yosys", [*tools.yowasp("yosys"), "-q", "-p", _SCRIPT], folder)
    text = (folder / "design.json").read_bytes()
    (top,) = msgspec.json.decode(text)["modules"].values()

    netlist = Netlist()
    high: set[Any] = set()
    for name, port in top["ports"].items():
        ports = netlist.inputs if port["direction"] == "input" else netlist.outputs
        ports[name] = _nets(port["bits"])
    for name, wire in top["netnames"].items():
        initial = wire["attributes"].get("init", "")[::-1]
        high.update(net for net, bit in zip(wire["bits"], initial, strict=False) if bit == "1")
        if not wire["hide_name"]:
            netlist.wires[wire["attributes"].get("hdlname", name)] = _nets(wire["bits"])
    for cell in top["cells"].values():
        netlist.cells += _lowered(cell, high)
    _check_clock(top["cells"].values(), netlist)
    return netlist


def spans(width: int, step: int = WORD) -> list[slice]:
    return [slice(start, start + step) for start in range(0, width, step)]


def _nets(bits: list[int | str]) -> Bits:
    return [bit if isinstance(bit, int) else int(bit == "1") for bit in bits]


def _resized(bits: Bits, width: int, signed: bool) -> Bits:
    return bits[:width] + (bits[-1:] if signed and bits else [0]) * (width - len(bits))


def _split(bits: Bits, count: int) -> list[Bits]:
    return [bits[span] for span in spans(len(bits), len(bits) // count)] if count else []


def _lowered(cell: dict[str, Any], high: set[int]) -> Iterator[Cell]:
    kind, options = cell["type"].removeprefix("$"), cell["parameters"]
    ports = {name: _nets(bits) for name, bits in cell["connections"].items()}
    signed = "1" in options.get("A_SIGNED", "")
    operands, output = [ports[name] for name in "AB" if name in ports], ports.get("Y", [])
    # Cells may form a loop that their separate bits do not.
    slices = spans(len(output), 1 if "loop" in cell["attributes"] else WORD)

    if kind == "dff":
        for span in spans(len(ports["Q"])):
            value = sum(1 << at for at, net in enumerate(ports["Q"][span]) if net in high)
            yield Cell("register", [ports["D"][span]], ports["Q"][span], initial=[value])
    elif kind == "mem_v2":
        yield from _memory(options, ports)
    elif kind in ("mux", "pmux"):
        cases = list(zip(ports["S"], _split(ports["B"], len(ports["S"])), strict=True))
        for span in slices:
            pairs = [bits for select, choice in cases for bits in ([select], choice[span])]
            yield Cell("mux", [ports["A"][span], *pairs], output[span])
    elif kind in _BITWISE:
        operands = [_resized(bits, len(output), signed) for bits in operands]
        for span in slices:
            yield Cell(kind, [bits[span] for bits in operands], output[span])
    elif kind in _ARITHMETIC:
        yield Cell(kind, [_resized(bits, len(output), signed) for bits in operands], output)
    elif kind in _SHIFTS:
        width = max(len(operands[0]), len(output))
        yield Cell(kind, [_resized(operands[0], width, signed), operands[1]], output, signed)
    elif kind in _COMPARISONS | _LOGIC | _REDUCTIONS:
        # The other bits of the result are left undriven, and so are zeros.
        yield Cell(kind, operands, output[:1], signed and kind in _COMPARISONS)
    else:
        raise ToolError(
            f"the simulator has no {cell['type']} cell; simulate this design with Icarus Verilog"
        )


def _memory(options: dict[str, str], ports: dict[str, Bits]) -> Iterator[Cell]:
    """A memory for each word of the width. Yosys leaves a read port's register outside it."""
    depth, width, reads, writes = (
        int(options[name], 2) for name in ("SIZE", "WIDTH", "RD_PORTS", "WR_PORTS")
    )
    if "1" in options["OFFSET"]:
        raise ToolError("the simulator's memories start at address 0; renumber this design's")
    ones = np.frombuffer(options["INIT"][::-1].ljust(depth * width).encode(), np.uint8) == ord("1")
    bits = np.pad(ones.reshape(depth, width), ((0, 0), (0, -width % WORD)))
    words = np.packbits(bits, axis=1, bitorder="little").view("<u8")
    readers = [_split(ports[name], reads) for name in ("RD_ADDR", "RD_DATA")]
    writers = [_split(ports[name], writes) for name in ("WR_ADDR", "WR_DATA", "WR_EN")]
    for span, column in zip(spans(width), words.T, strict=True):
        for address, data in zip(*readers, strict=True):
            yield Cell("read", [address], data[span], initial=column)
        for address, data, mask in zip(*writers, strict=True):
            yield Cell("write", [address, data[span], mask[span]], [], initial=column)


def _check_clock(cells: Any, netlist: Netlist) -> None:
    edges = {
        (net, polarity)
        for cell in cells
        for port in ("CLK", "WR_CLK")
        if cell["connections"].get(port)
        for net in cell["connections"][port]
        for polarity in cell["parameters"][f"{port}_POLARITY"]
    }
    if not any(edges <= {(bits[0], "1")} for bits in netlist.inputs.values()):
        raise ToolError(
            "the simulator follows the rising edge of one clock input; "
            "simulate this design with Icarus Verilog"
        )
