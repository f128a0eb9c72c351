"""Synthesis, and place and route, of any design for a board. Results are cached by content."""

import json
import os
import re
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType

from amaranth.lib import wiring

from artchip import tools
from artchip.boards.board import Board, find_board
from artchip.boards.family import Family, Resources
from artchip.boards.flow.harness import Design, harnessed
from artchip.boards.flow.timing import Timing, analyse
from artchip.boards.flow.toolchain import find_tool
from artchip.boards.flow.top import NO_EXTRAS, Extras, packing, top_files
from artchip.errors import InputError, ToolError
from artchip.files import write_text
from artchip.progress import Progress, silent

TIME_LIMIT = 3600  # seconds, for each tool
LOGS = ("yosys.log", "nextpnr.log")
_DELAYS, _ROUTED, _SVF = "top.sdf", "top.pnr.json", "top.svf"

_UTILISATION = re.compile(r"^Info:\s+(\w+):\s+(\d+)/\s*(\d+)\s+\d+%$", re.MULTILINE)
_NO_PLACE = re.compile(r"^ERROR: Unable to (?:place|find (?:a |legal )placement)", re.MULTILINE)
_NO_PIN = re.compile(r"\bpin (named|'|\w+ not found)", re.IGNORECASE)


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

    `fmax_mhz` allows for the delays that nextpnr leaves out. `seconds` is the CPU time that the
    tools took when they ran, even if this result comes from the cache.
    """

    clock_mhz: float
    fmax_mhz: float
    bitstream: bytes | None = field(repr=False)
    logs: dict[str, str] = field(repr=False)
    seconds: float
    svf: bytes | None = field(default=None, repr=False)  # the bitstream as JTAG vectors


def synthesise(
    design: Design | wiring.Component, board: str | Board, clock_mhz: float = 0
) -> Synthesised:
    """What a design takes by itself, without placing it. It need not fit the board."""
    design, family = Design.of(design), find_board(board).family.at(clock_mhz)
    # Ports become plain wires, since a bare core has more of them than a part has pins.
    script = f"{_script(family, design.top)}; delete t:IBUF t:OBUF; delete -port"
    options = [*family.part_options(), "--pack-only"]
    products = _run(family, {"design.v": design.verilog}, script, options)
    return Synthesised(*_sizes(family, products))


def netlist(design: Design | wiring.Component, board: str | Board) -> str:
    """The synthesised design as Verilog that instantiates the family's primitives."""
    design, family, yosys = Design.of(design), find_board(board).family, find_tool("yosys")
    script = f"{_script(family, design.top)}; write_verilog -noattr netlist.v"
    sources = {"design.v": design.verilog, **family.techmaps}

    def make(folder: Path) -> None:
        _write(folder, sources)
        yosys.run(["-q", "-p", script], folder, TIME_LIMIT)

    path = tools.cached("netlist.v", [*sources.values(), script, yosys.version], make)
    return path.read_text(encoding="utf-8")


def place_and_route(
    design: Design | wiring.Component,
    board: str | Board,
    clock_mhz: float | None = None,
    *,
    seed: int = 1,
    time_limit: float = TIME_LIMIT,
    harness: bool = True,
    extras: Extras = NO_EXTRAS,
    progress: Progress = silent,
    logs: Mapping[str, Path] | None = None,
) -> Routed:
    """Route a design for the board's fastest clock up to `clock_mhz`, by default its usual one.

    The harness adds about a logic cell for each bit of the design's ports. Without it, the design
    must have the ports that `BoardTop` expects, with any `extras`, and it gets a bitstream
    if it meets timing. `logs` says where to keep each of `LOGS`, even if a tool fails.
    """
    board, design = find_board(board), Design.of(design)
    design = harnessed(design) if harness else design
    pll = board.pll(clock_mhz or board.nearest_mhz(board.clock_mhz))
    family = board.family.at(float(pll.mhz))
    mhz, top = float(pll.mhz), top_files(board, pll, design.top, extras)
    sources = {"design.v": design.verilog} | {n: top[n] for n in ("top.il", family.constraints)}
    options = [*family.part_options(), *family.file_options(), "--report", "report.json"]
    options += ["--freq", str(mhz), "--seed", str(seed), "--timing-allow-fail"]
    if not family.fully_timed:
        options += ["--sdf", _DELAYS, "--write", _ROUTED]
    script = f"read_rtlil top.il; {_script(family, 'top')}"
    packer = [] if harness else packing(top)[0]
    products = _run(family, sources, script, options, packer, time_limit, progress, logs or {})

    fmax = _fmax(products["report.json"])
    texts = {name: products[name].decode(errors="replace") for name in LOGS}
    if not family.fully_timed:
        timing = _retimed(family, products)
        fmax = min(fmax, timing.fmax_mhz)
        texts[LOGS[1]] += timing.report()
    for name, path in (logs or {}).items():
        write_text(path, texts[name])
    met = fmax >= mhz
    return Routed(
        *_sizes(family, products),
        clock_mhz=mhz,
        fmax_mhz=fmax,
        bitstream=products.get(f"top{family.bitstream_suffix}") if met else None,
        logs=texts,
        seconds=float(products["seconds"]),
        svf=products.get(_SVF) if met else None,
    )


def _script(family: Family, top: str) -> str:
    return f"read_verilog design.v; {family.synthesis(top)}"


def _run(
    family: Family,
    sources: dict[str, str],
    script: str,
    options: list[str],
    packer: Sequence[str] = (),
    time_limit: float = TIME_LIMIT,
    progress: Progress = silent,
    logs: Mapping[str, Path] = MappingProxyType({}),
) -> dict[str, bytes]:
    """Yosys, nextpnr and perhaps the packer. Returns the files worth keeping, by name."""
    sources = {**sources, **family.techmaps}
    script += "; write_json top.json; tee -q -o cells.json stat -json"
    steps = {
        "Synthesising": (find_tool("yosys"), ["-q", "-l", LOGS[0], "-p", script]),
        "Placing and routing": (
            find_tool(family.nextpnr),
            ["-q", "-l", LOGS[1], "--json", "top.json", *options],
        ),
    } | ({"Packing the bitstream": (find_tool(packer[0]), list(packer[1:]))} if packer else {})
    kept = *LOGS, "cells.json", "report.json", _DELAYS, _ROUTED, _SVF

    def make(folder: Path) -> None:
        start = _tools_time()
        _write(folder, sources)
        for task, (tool, arguments) in steps.items():
            progress(task, 0, None)
            try:
                tool.run(arguments, folder, time_limit)
            except ToolError as error:
                raise _explained(error, tool.name, _log(folder, LOGS[1]), logs) from None
            finally:
                for name, path in logs.items():
                    if (folder / name).exists():
                        write_text(path, _log(folder, name))
            progress(task, 1, 1)
        with zipfile.ZipFile(folder / "results.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("seconds", str(_tools_time() - start))
            for name in (*kept, f"top{family.bitstream_suffix}"):
                if (folder / name).exists():
                    archive.write(folder / name, name)

    key = [*sources.values(), *(f"{tool.version} {words}" for tool, words in steps.values())]
    with zipfile.ZipFile(tools.cached("results.zip", key, make)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _write(folder: Path, sources: dict[str, str]) -> None:
    for name, text in sources.items():
        (folder / name).write_text(text, encoding="utf-8")


def _tools_time() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _log(folder: Path, name: str) -> str:
    path = folder / name
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def _explained(error: ToolError, tool: str, log: str, logs: Mapping[str, Path]) -> Exception:
    """A tool's failure in one line, where it gave a reason."""
    where = f". The logs are in {logs[LOGS[1]].parent}" if logs else ""
    if _NO_PLACE.search(log):
        # Cells that a part has one or two of, such as its PLLs, are not what runs out.
        rows = [(cell, int(used), int(has)) for cell, used, has in _UTILISATION.findall(log)]
        fullest = sorted((row for row in rows if row[2] > 2), key=lambda row: -row[1] / row[2])
        needs = ", ".join(f"{used:,} of {has:,} {cell}" for cell, used, has in fullest[:3])
        return DoesNotFit(
            f"the design cannot be placed: it takes {needs}; "
            f"use fewer lanes or nodes, or a larger board{where}"
        )
    reason = re.search("ERROR: ?(.*)", str(error))
    if not reason:
        return ToolError(f"{error}{where}")
    cure = "; name a pin that this package has" * bool(_NO_PIN.search(reason[1]))
    return ToolError(f"{tool} failed: {reason[1].rstrip('. ')}{cure}{where}")


def _retimed(family: Family, products: dict[str, bytes]) -> Timing:
    (module,) = json.loads(products[_ROUTED])["modules"].values()
    parameters = {name.replace("\\", ""): c["parameters"] for name, c in module["cells"].items()}
    return analyse(
        products[_DELAYS].decode(),
        lambda kind, name: family.delays(kind, parameters[name]),
        family.wire_scale,
    )


def _sizes(family: Family, products: dict[str, bytes]) -> tuple[Resources, Counter[str]]:
    rows = _UTILISATION.findall(products[LOGS[1]].decode(errors="replace"))
    cells = json.loads(products["cells.json"])["design"]["num_cells_by_type"]
    return family.used({cell: int(used) for cell, used, _ in rows}), Counter(cells)


def _fmax(report: bytes) -> float:
    clocks = json.loads(report)["fmax"].values()
    if not clocks:
        raise ToolError("nextpnr found no path from a register to a register, and so no fmax")
    return min(clock["achieved"] for clock in clocks)
