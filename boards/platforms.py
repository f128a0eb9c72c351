"""Finding a platform in amaranth-boards, and reading what it says of its board."""

import os
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any
from unittest import mock

import amaranth_boards
from amaranth.vendor import GowinPlatform, LatticePlatform, SiliconBluePlatform

from artchip.boards.ecp5 import Ecp5
from artchip.boards.family import Family
from artchip.boards.gowin import Gowin
from artchip.boards.ice40 import Ice40
from artchip.errors import InputError


@cache
def all_platforms() -> dict[str, list[Any]]:
    """The platform classes in each module of amaranth-boards, of any family."""
    found = {}
    for entry in pkgutil.iter_modules(amaranth_boards.__path__):
        if not entry.ispkg:
            module = import_module(f"amaranth_boards.{entry.name}")
            found[entry.name] = [
                value
                for name, value in vars(module).items()
                if name.endswith("Platform") and name[0] != "_"
                if value.__module__ == module.__name__
            ]
    return found


def find_platform(name: str) -> tuple[str, Any] | None:
    """A module's or a class's name, as amaranth-boards spells it, and the class that it means."""
    wanted = _plain(name.rpartition(".")[2])
    for module, classes in all_platforms().items():
        named = [platform for platform in classes if _plain(platform.__name__) == wanted]
        if _plain(module) == wanted and classes:
            if not named and len(classes) > 1:
                family_of(classes[0])  # the graver fault first
                choices = " or ".join(platform.__name__ for platform in classes)
                raise InputError(f"{module} is more than one board; choose {choices}")
            return module, (named or classes)[0]
        if named:
            return named[0].__name__, named[0]
    return None


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").removesuffix("platform")


def family_of(platform: Any) -> Family:
    if issubclass(platform, SiliconBluePlatform):
        return Ice40.of(platform)
    if issubclass(platform, GowinPlatform):
        return Gowin.of(platform)
    if issubclass(platform, LatticePlatform) and platform.device.startswith("LFE5U"):
        return Ecp5.of(platform)
    raise InputError(
        f"the part on {platform.__name__} is not an iCE40, an ECP5 or a Gowin; "
        "`artchip generate` writes Verilog for its vendor's tools"
    )


def oscillator(platform: Any) -> Any:
    """The default clock's resource, or where that is inside the part, the first clock's."""
    clocks = [resource for resource in platform.resources.values() if resource.clock]
    if not clocks:
        raise InputError(
            f"{type(platform).__name__} has no crystal, and an internal oscillator is too inexact "
            "for a serial link; describe the board, with a clock on a pin, in a .py file"
        )
    return next((clock for clock in clocks if clock.name == platform.default_clk), clocks[0])


class _Started(Exception):
    """Carries the command that a platform was about to run."""


def programming_command(platform: Any) -> list[str]:
    """What the platform would run, in the folder of a design called "top", if anything.

    A platform states its command nowhere but in the call that runs it, so that call is caught.
    Left to run, it would hide the programmer's output and give no way to reach the flash.
    """

    @contextmanager
    def extract(*files: str) -> Iterator[Any]:
        yield files[0] if len(files) == 1 else files

    def stop(command: list[str], **options: Any) -> None:
        raise _Started(command)

    # With the environment hidden, the command names its tool and not a path to it.
    with mock.patch("subprocess.Popen", stop), mock.patch.object(os, "environ", {}):
        try:
            platform.toolchain_program(SimpleNamespace(extract=extract), "top")
        except _Started as started:
            return list(started.args[0])
        except NotImplementedError:
            pass
    return []
