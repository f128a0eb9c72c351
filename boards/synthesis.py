"""Synthesis, and place and route, of any design for a board. Results are cached by content."""

import json
import re
import time
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from amaranth.lib import wiring

from artchip import tools
from artchip.boards.board import Board, find_board
from artchip.boards.family import Family, Resources
from artchip.boards.flow.harness import Design, harnessed
from artchip.boards.flow.toolchain import find_tool
from artchip.boards.flow.top import top_files
from artchip.errors import InputError, ToolError
from artchip.progress import Progress, silent

TIME_LIMIT = 3600  # seconds, for each tool
LOGS = ("yosys.log", "nextpnr.log")

_UTILISATION = re.compile(r"^Info:\s+(\w+):\s+(\d+)/\s*(\d+)\s+\d+%$", re.MULTILINE)
_NO_PLACE = re.compile(r"^ERROR: Unable to (?:place|find (?:a |legal )placement)", re.MULTILINE)


class DoesNotFit(InputError):
    """The placer found no room for a design."""


@dataclass(frozen=True)
class Synthesised:
    """`cells` counts each primitive in Yosys' netlist; `resources` is what they pack into."""

    resources: Resources
    cells: Counter[str]

    @property
    def flip_flops(self) -> int:
        return sum(count for cell, count in self.cells.items() if re.search("DFF|_FF$", cell))


@dataclass(frozen=True)
class Routed(Synthesised):
    """A design that misses its clock has no bitstream. `logs` holds each of `LOGS`.

    `seconds` is what the tools took when they ran, even if this result comes from the cache.
    """

    clock_mhz: float
    fmax_mhz: float
    bitstream: bytes | None = field(repr=False)
    logs: dict[str, str] = field(repr=False)
    seconds: float


def synthesise(design: Design | wiring.Component, board: str | Board) -> Synthesised:
    """What a design takes by itself, without placing it. It need not fit the board."""
    design, family = Design.of(design), find_board(board).family
    # Ports become plain wires, since a bare core has more of them than a part has pins.
    script = f"{_script(family, design.top)}; delete t:IBUF t:OBUF; delete -port"
    options = [*family.part_options(), "--pack-only"]
    products = _run(family, {"design.v": design.verilog}, script, options)
    return Synthesised(*_sizes(family, products))


def netlist(design: Design | wiring.Component, board: str | Board) -> str:
    """The synthesised design as Verilog that instantiates the family's primitives."""
    design, yosys = Design.of(design), find_tool("yosys")
    script = f"{_script(find_board(board).family, design.top)}; write_verilog -noattr netlist.v"

    def make(folder: Path) -> None:
        (folder / "design.v").write_text(design.verilog, encoding="utf-8")
        yosys.run(["-q", "-p", script], folder, TIME_LIMIT)

    path = tools.cached("netlist.v", [design.verilog, script, yosys.version], make)
    return path.read_text(encoding="utf-8")


def place_and_route(
    design: Design | wiring.Component,
    board: str | Board,
    clock_mhz: float | None = None,
    *,
    seed: int = 1,
    time_limit: float = TIME_LIMIT,
    harness: bool = True,
    progress: Progress = silent,
) -> Routed:
    """Route a design for the PLL's fastest clock up to `clock_mhz`, by default the board's.

    The harness adds about a logic cell for each bit of the design's ports. Without it, the design
    must have the ports that `BoardTop` expects, and it gets a bitstream if it meets timing.
    """
    board, design = find_board(board), Design.of(design)
    design = harnessed(design) if harness else design
    family, pll = board.family, board.pll(clock_mhz or board.clock_mhz)
    mhz = float(pll.mhz)
    sources = {"design.v": design.verilog} | top_files(board, pll, design.top)
    options = [*family.part_options(), *family.file_options(), "--report", "report.json"]
    options += ["--freq", str(mhz), "--seed", str(seed), "--timing-allow-fail"]
    script = f"read_rtlil top.il; {_script(family, 'top')}"
    products = _run(family, sources, script, options, not harness, time_limit, progress)
    fmax = _fmax(products["report.json"])
    return Routed(
        *_sizes(family, products),
        clock_mhz=mhz,
        fmax_mhz=fmax,
        bitstream=products.get("bitstream") if fmax >= mhz else None,
        logs={name: products[name].decode(errors="replace") for name in LOGS},
        seconds=float(products["seconds"]),
    )


def _script(family: Family, top: str) -> str:
    return f"read_verilog design.v; {family.synthesis.format(top=top)}"


def _run(
    family: Family,
    sources: dict[str, str],
    script: str,
    options: list[str],
    pack: bool = False,
    time_limit: float = TIME_LIMIT,
    progress: Progress = silent,
) -> dict[str, bytes]:
    """Yosys, nextpnr and perhaps the packer. Returns the files worth keeping, by name."""
    packer, *packing = family.packer("bitstream")
    script += "; write_json top.json; tee -q -o cells.json stat -json"
    steps = {
        "Synthesising": (find_tool("yosys"), ["-q", "-l", LOGS[0], "-p", script]),
        "Placing and routing": (
            find_tool(family.nextpnr),
            ["-q", "-l", LOGS[1], "--json", "top.json", *options],
        ),
    } | ({"Packing the bitstream": (find_tool(packer), packing)} if pack else {})

    def make(folder: Path) -> None:
        start = time.monotonic()
        for name, text in sources.items():
            (folder / name).write_text(text, encoding="utf-8")
        for task, (tool, arguments) in steps.items():
            progress(task, 0, None)
            try:
                tool.run(arguments, folder, time_limit)
            except ToolError:
                _check_room(folder / LOGS[1])
                raise
            progress(task, 1, 1)
        with zipfile.ZipFile(folder / "results.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("seconds", str(time.monotonic() - start))
            for name in (*LOGS, "cells.json", "report.json", "bitstream"):
                if (folder / name).exists():
                    archive.write(folder / name, name)

    key = [*sources.values(), *(f"{tool.version} {words}" for tool, words in steps.values())]
    with zipfile.ZipFile(tools.cached("results.zip", key, make)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _check_room(log: Path) -> None:
    text = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
    if _NO_PLACE.search(text):
        # Cells that a part has one or two of, such as its PLLs, are not what runs out.
        rows = [(cell, int(used), int(has)) for cell, used, has in _UTILISATION.findall(text)]
        fullest = sorted((row for row in rows if row[2] > 2), key=lambda row: -row[1] / row[2])
        needs = ", ".join(f"{used:,} of {has:,} {cell}" for cell, used, has in fullest[:3])
        raise DoesNotFit(
            f"the design cannot be placed: it takes {needs}; "
            "use fewer lanes or nodes, or a larger board"
        ) from None


def _sizes(family: Family, products: dict[str, bytes]) -> tuple[Resources, Counter[str]]:
    rows = _UTILISATION.findall(products[LOGS[1]].decode(errors="replace"))
    cells = json.loads(products["cells.json"])["design"]["num_cells_by_type"]
    return family.used({cell: int(used) for cell, used, _ in rows}), Counter(cells)


def _fmax(report: bytes) -> float:
    clocks = json.loads(report)["fmax"].values()
    if not clocks:
        raise ToolError("nextpnr found no path from a register to a register, and so no fmax")
    return min(clock["achieved"] for clock in clocks)
