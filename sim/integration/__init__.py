"""The folder that an integrator takes away: Verilog, testbench, C header, constraints, datasheet.

Every file is named after the core, and both buses give the same names. So cores can share a folder,
and generating one again leaves nothing stale.
"""

import os
import re
import zlib
from pathlib import Path
from typing import Any

from amaranth.lib import wiring
from amaranth.lib.wiring import In

from artchip.data.schema import Schema
from artchip.errors import InputError
from artchip.hw import timing
from artchip.hw.axi import AxiCore
from artchip.hw.commands import command_layout, result_layout
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.messages import Commands
from artchip.hw.sizing import check_suits
from artchip.hw.spec import CoreSpec
from artchip.hw.verilog import CORE_MODULE, FlatPorts, to_verilog
from artchip.hw.verilog.names import RESERVED
from artchip.model.estimators.boxes import BoxEstimator
from artchip.progress import Progress, silent
from artchip.sim import costs as cycles
from artchip.sim.integration.files import write_together
from artchip.sim.integration.text import render
from artchip.sim.integration.vectors import acceptance_commands, vectors

BUSES = ("native", "axi")


def write_folder(
    model: BoxEstimator,
    spec: CoreSpec,
    directory: str | os.PathLike[str],
    *,
    name: str = CORE_MODULE,
    bus: str = "native",
    clock_mhz: float = 50,
    progress: Progress = silent,
) -> dict[str, Path]:
    """Write the core `spec`, preloaded with `model`, as the module `name`. Returns paths by role.

    A failure leaves the folder as it was. A file in the way that artchip did not write, or that
    has been edited since, is kept under another name.
    """
    _check(name, bus, clock_mhz)
    check_suits(model, spec)
    image, meaning = Image.of(model, spec), _meaning(model, spec)
    identity = zlib.crc32(ascii((spec, meaning)).encode())
    top = AxiCore(spec, image, identity) if bus == "axi" else FlatPorts(Core(spec, image))

    progress("Generating Verilog", 0, 1)
    verilog = to_verilog(top, name, described=True)
    progress("Generating Verilog", 1, 1)

    commands = acceptance_commands(image)
    values = _interface(top, image, name) | meaning | {"id": identity, "clock_mhz": clock_mhz}
    sheet = {
        "vigilance": model.vigilance_,
        "commands": len(commands),
        "typical": cycles.typical_costs(image, progress),
        "worst": cycles.worst_costs(spec),
        "cycles": cycles,
        "timing": timing,
    }
    files = {
        "verilog": (".v", verilog),
        "testbench": ("_tb.v", render_testbench(top, image, commands, name)),
        "header": (".h", render("header.h", **values)),
        "waivers": (".vlt", render("waivers.vlt", **values)),
        "constraints": (".sdc", render("clock.sdc", **values)),
        "datasheet": (".md", render("datasheet.md", **values, **sheet)),
    }
    paths = {role: Path(directory, name + ending) for role, (ending, _) in files.items()}
    write_together({paths[role]: text for role, (_, text) in files.items()})
    return paths


def render_testbench(top: wiring.Component, image: Image, commands: Commands, name: str) -> str:
    """Verilog that sends `commands` to the module `name` and expects the model's answers."""
    values = _interface(top, image, name)
    return render(
        f"testbench_{values['bus']}.v",
        **values,
        vectors=vectors(image, commands),
        # Beyond the core's own time, a command may need all of its words sent over AXI4-Lite.
        patience=min(timing.worst_cycles(image.spec) + image.spec.node_bits + 1000, (1 << 31) - 1),
    )


def _check(name: str, bus: str, clock_mhz: float) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise InputError(
            f"the name {name!r} cannot serve in Verilog and C; start it with a letter, "
            "and use up to 64 letters, digits and underscores"
        )
    if name in RESERVED:
        raise InputError(f"{name!r} is a reserved word in Verilog; choose another name")
    if bus not in BUSES:
        raise InputError(f"bus must be {' or '.join(BUSES)}, not {bus!r}")
    if not 0.001 <= clock_mhz <= 2000:
        raise InputError(f"the clock is in MHz, from 0.001 to 2,000, not {clock_mhz}")


def _interface(top: wiring.Component, image: Image, name: str) -> dict[str, Any]:
    axi = isinstance(top, AxiCore)
    members = ({} if axi else {"clk": In(1), "rst": In(1)}) | dict(top.signature.members)
    return {
        "name": name,
        "spec": image.spec,
        "image": image,
        "bus": "axi" if axi else "native",
        "clock": "aclk" if axi else "clk",
        "ports": [
            {"name": port, "input": member.flow == In, "bits": member.shape}
            for port, member in members.items()
        ],
        "command": command_layout(image.spec),
        "result": result_layout(image.spec),
    }


def _meaning(model: BoxEstimator, spec: CoreSpec) -> dict[str, Any]:
    """What the core's codes stand for."""
    schema = Schema.of(model)
    low, high = (end.tolist() for end in model.input_range_)
    labels = [] if spec.class_memory == "none" else model.code_labels_.tolist()
    return {
        "features": [
            {"name": name, "low": low[index], "high": high[index]}
            for index, name in enumerate(schema.features)
        ],
        "classes": [{"name": schema.name(label), "label": label} for label in labels],
        "numbered": bool(labels) and all(type(x) is int and abs(x) < 1 << 63 for x in labels),
    }
