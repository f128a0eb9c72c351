"""Finding the FPGA tools: those that pip installed, unless the environment names native ones."""

import os
import shutil
import sys
from dataclasses import dataclass
from importlib.metadata import entry_points, version
from pathlib import Path

from artchip import tools
from artchip.errors import ToolError


@dataclass(frozen=True)
class Tool:
    """`version` changes whenever the program does, so it can be part of a cache key."""

    name: str
    command: list[str]
    version: str

    def run(self, arguments: list[str], folder: Path, time_limit: float | None = None) -> str:
        return tools.run(self.name, [*self.command, *arguments], folder, time_limit)


def variable(name: str) -> str:
    """The environment variable that can name a tool. These are the ones that Amaranth reads."""
    return name.removesuffix("-gowin").upper().replace("-", "_")


def native_tool(name: str) -> Tool:
    """The program that the environment names, or else the one on PATH."""
    program = os.environ.get(variable(name)) or name
    found = shutil.which(program)
    if found is None:
        raise ToolError(
            f"there is no program {program!r}; install {name}, or set {variable(name)} to its path"
        )
    # Tools run in another folder.
    path = Path(found).absolute()
    return Tool(name, [str(path)], f"{path} {path.stat().st_mtime_ns}")


def find_tool(name: str) -> Tool:
    if os.environ.get(variable(name)):
        return native_tool(name)
    if name == "gowin_pack":
        return Tool(name, [sys.executable, "-m", "apycula.gowin_pack"], version("apycula"))
    command = tools.yowasp(name)
    script, *_ = entry_points(group="console_scripts", name=f"yowasp-{name}")
    return Tool(name, command, script.dist.version if script.dist else "")
