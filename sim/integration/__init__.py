"""The folder that an integrator takes away: Verilog, testbench, C header, constraints, datasheet.

Every file is named after the core, and every bus gives the same names. So cores can share a folder,
and generating one again leaves nothing stale.
"""

import os
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from artchip.data.schema import Schema
from artchip.errors import InputError
from artchip.hw import timing
from artchip.hw.axi import AxiPorts
from artchip.hw.bus.register_map import registers
from artchip.hw.bus.wishbone import WishbonePorts
from artchip.hw.core import Core
from artchip.hw.image import Image
from artchip.hw.messages import Commands
from artchip.hw.sensor.core import SensorCore, step_cycles
from artchip.hw.sensor.ports import SensorPorts
from artchip.hw.sensor.program import Program
from artchip.hw.sizing import check_suits
from artchip.hw.spec import CoreSpec
from artchip.hw.verilog import CORE_MODULE, FlatPorts, to_verilog
from artchip.hw.verilog.names import RESERVED
from artchip.model.estimators.boxes import BoxEstimator
from artchip.progress import Progress, silent
from artchip.sim import costs as cycles
from artchip.sim.integration import block
from artchip.sim.integration.files import write_together
from artchip.sim.integration.text import as_bytes, render
from artchip.sim.integration.vectors import acceptance_commands, tables, vectors

DEFAULT_MHZ = 50.0
_ENDINGS = {
    "verilog": ".v",
    "testbench": "_tb.v",
    "header": ".h",
    "waivers": ".vlt",
    "constraints": ".sdc",
    "fusesoc": ".core",
    "datasheet": ".md",
}
# Each puts its ports on a core, given the number for the ID register.
BUSES: dict[str, Callable[[Any, int], wiring.Component]] = {
    "native": lambda core, _: FlatPorts(core),
    "axi": AxiPorts,
    "wishbone": WishbonePorts,
}


def write_folder(
    model: BoxEstimator,
    spec: CoreSpec,
    directory: str | os.PathLike[str],
    *,
    name: str = CORE_MODULE,
    bus: str = "native",
    clock_mhz: float = DEFAULT_MHZ,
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
    core = Core(spec, image)
    if model.front_end_ is None:
        top = BUSES[bus](core, identity)
    else:
        sensor = SensorCore(core, Program.of(model))
        top = SensorPorts(BUSES[bus](sensor, identity), sensor)

    progress("Generating Verilog", 0, 1)
    verilog = to_verilog(top, name, described=True)
    progress("Generating Verilog", 1, 1)

    commands = acceptance_commands(image)
    values = _interface(top, core, bus, name) | meaning | {"id": identity, "clock_mhz": clock_mhz}
    sheet = {
        "vigilance": model.vigilance_,
        "front_end": model.front_end_,
        "step_cycles": model.front_end_ and step_cycles(Program.of(model), spec),
        "channels": Schema.of(model).channels,
        "commands": len(commands),
        "typical": cycles.typical_costs(image, progress),
        "worst": cycles.worst_costs(spec),
        "cycles": cycles,
        "timing": timing,
    }
    texts = {
        "verilog": verilog,
        "testbench": render_testbench(top, core, bus, commands, name),
        "header": render("header.h", **values, **_software(model)),
        "waivers": render("waivers.vlt", **values),
        "constraints": render("clock.sdc", **values),
        "fusesoc": render("fusesoc.core", **values),
        "datasheet": render("datasheet.md", **values, **sheet),
    }
    paths = folder_paths(directory, name)
    write_together({paths[role]: text for role, text in texts.items()})
    return paths


def folder_paths(directory: str | os.PathLike[str], name: str) -> dict[str, Path]:
    return {role: Path(directory, name + ending) for role, ending in _ENDINGS.items()}


def render_testbench(
    top: wiring.Component, core: Core, bus: str, commands: Commands, name: str
) -> str:
    """Verilog that sends `commands` to `top`, called `name`, and expects the model's answers."""
    (given, wanted), (command, result) = vectors(core.image, commands), tables(core.spec)
    transfers = {"given": given, "wanted": wanted, "command": command, "result": result}
    return render(f"testbench_{bus}.v", **_interface(top, core, bus, name), **transfers)


def _check(name: str, bus: str, clock_mhz: float) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise InputError(
            f"the name {name!r} cannot serve in Verilog and C; start it with a letter, "
            "and use up to 64 letters, digits and underscores"
        )
    if name in RESERVED:
        raise InputError(f"{name!r} is a reserved word in Verilog; choose another name")
    if bus not in BUSES:
        raise InputError(f"bus must be one of {', '.join(BUSES)}, not {bus!r}")
    if not 0.001 <= clock_mhz <= 2000:
        raise InputError(f"the clock is in MHz, from 0.001 to 2,000, not {clock_mhz}")


def _interface(top: wiring.Component, core: Core, bus: str, name: str) -> dict[str, Any]:
    spec, (clock, reset) = core.spec, ("aclk", "aresetn") if bus == "axi" else ("clk", "rst")
    members = {clock: In(1), reset: In(1)} | dict(top.signature.members)
    # Beyond the core's own time, a command may need all of its words sent over a bus.
    longest = timing.worst_cycles(spec) + spec.node_bits + 1000
    return {
        "name": name,
        "spec": spec,
        "image": core.image,
        "ops": sorted(spec.ops),
        "bus": bus,
        "registers": [] if bus == "native" else registers(spec),
        "clock": clock,
        "reset": reset,
        "ports": [
            {"name": port, "input": member.flow == In, "bits": member.shape}
            for port, member in members.items()
        ],
        # On AXI a command may wait behind all the samples that the core holds.
        "patience": min(longest * (1 + core.in_flight * (bus == "axi")), (1 << 31) - 1),
    }


def _meaning(model: BoxEstimator, spec: CoreSpec) -> dict[str, Any]:
    """What the core's codes and tags stand for."""
    schema = Schema.of(model)
    scaling = model.coding_.scaling
    ends = np.column_stack([scaling.low, scaling.high, *scaling.fence]).tolist()
    labels = [] if spec.class_memory == "none" else model.code_labels_.tolist()
    numbers = [0 if label is None else label for label in labels]
    return {
        "features": [
            {"name": name, "low": low, "high": high, "least": least, "most": most}
            for name, (low, high, least, most) in zip(schema.features, ends, strict=True)
        ],
        "classes": [
            {"name": name, "label": label}
            for name, label in zip(block.class_names(model), labels, strict=True)
        ],
        "numbers": numbers if all(type(x) is int and abs(x) < 1 << 63 for x in numbers) else [],
    }


def _software(model: BoxEstimator) -> dict[str, Any]:
    """What the header needs, to scale inputs and to save and restore models."""
    return {
        "block": block,
        "kind": block.kind(model),
        "has_states": block.has_states(model),
        "scaling": block.scaling_words(model).tolist(),
        "longest_name": max((len(as_bytes(name)) for name in block.class_names(model)), default=0),
    }
