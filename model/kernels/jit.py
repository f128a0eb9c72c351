"""How kernels are compiled. None allocates, so Numba's costly reference counting is off."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit

from artchip.model import format, rules

# A part of a kernel.
step = njit(error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True)


@cache
def _digest(folder: Path) -> int:
    """Of all that a kernel in this folder may inline: steps, and constants."""
    modules = {*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")}
    sources = [Path(inspect.getfile(format)), Path(inspect.getfile(rules)), *sorted(modules)]
    return zlib.crc32(b"".join(path.read_bytes() for path in sources))


def kernel(function: Callable[..., Any]) -> Any:
    """An entry point: cached on disk, and free of the GIL."""
    # Numba's cache notices edits only to the kernel's own file, but it does go by name.
    function.__qualname__ += f"_{_digest(Path(inspect.getfile(function)).parent):08x}"
    return njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function)
