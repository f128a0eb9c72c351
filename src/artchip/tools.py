"""Running the outside tools, and keeping what they make."""

import gc
import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import entry_points
from pathlib import Path

from platformdirs import user_cache_path

from artchip.errors import ToolError

_CACHE_BYTES = 1 << 30


def yowasp(tool: str) -> list[str]:
    """The command for a pip-installed tool such as "yosys", whether or not PATH has it.

    These tools cannot see /tmp by its absolute path, so give them relative paths.
    """
    script = next(iter(entry_points(group="console_scripts", name=f"yowasp-{tool}")), None)
    if script is None:
        raise ToolError(f"yowasp-{tool} is not installed; reinstall artchip with pip")
    return [sys.executable, "-c", f"import {script.module} as tool; tool.{script.attr}()"]


def run(name: str, command: Sequence[str], cwd: Path, timeout: float | None = None) -> str:
    """Run a tool in `cwd` and return all that it printed."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=timeout,
        )
    except FileNotFoundError:
        raise ToolError(f"{name} cannot start: there is no program {command[0]!r}") from None
    except subprocess.TimeoutExpired:
        raise ToolError(f"{name} did not finish in {timeout:.0f} s; try a smaller design") from None
    if done.returncode:
        tail = "\n".join(done.stdout.splitlines()[-15:])
        raise ToolError(f"{name} failed with status {done.returncode}:\n{tail}")
    return done.stdout


@contextmanager
def no_collection() -> Iterator[None]:
    """For building a netlist, whose many small objects the collector would walk again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def cache_folder() -> Path:
    return Path(os.environ.get("ARTCHIP_CACHE") or user_cache_path("artchip")).resolve()


def cached(name: str, content: Sequence[str], make: Callable[[Path], object]) -> Path:
    """The file `name` that `make` writes in an empty folder, made once for each `content`.

    It enters the cache by a rename, so a build that fails or races another leaves no half file.
    """
    folder = cache_folder()
    digest = hashlib.sha256("\0".join(content).encode()).hexdigest()[:32]
    path = folder / f"built-{digest}-{name}"
    with suppress(FileNotFoundError):
        os.utime(path)  # `touch` would leave an empty file if another run had just dropped it
        return path
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix="scratch-") as scratch:
        make(Path(scratch))
        (Path(scratch) / name).replace(path)
    _trim(folder, keep=path)
    return path


def _trim(folder: Path, keep: Path) -> None:
    """Drop the files unused for longest, until the rest fit."""
    found = {}
    for path in folder.glob("built-*"):
        with suppress(FileNotFoundError):  # another run has just dropped it
            found[path] = path.stat()
    size = 0
    for path in sorted(found, key=lambda path: -found[path].st_mtime):
        size += found[path].st_size
        if size > _CACHE_BYTES and path != keep:
            path.unlink(missing_ok=True)
