"""How kernels are compiled. None allocates, so Numba's costly reference counting is off."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

_HERE = Path(__file__).parent
_SHARED = [_HERE.parent / "format.py", _HERE.parent / "rules.py", *sorted(_HERE.glob("*.py"))]
_DIGEST = zlib.crc32(b"".join(path.read_bytes() for path in _SHARED))

# A part of a kernel.
step = njit(error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True)


def kernel(function: Callable[..., Any]) -> Any:
    """An entry point: cached on disk, and free of the GIL."""
    # Numba's cache notices edits only to the kernel's own file, but it does go by name.
    function.__qualname__ += f"_{_DIGEST:08x}"
    return njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function)
