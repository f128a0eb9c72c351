"""Allocation of the arrays that the kernels work on."""

import math
from typing import Any

import numpy as np

from artchip.model.kernels.search import NONE, Bank, Scan
from artchip.model.kernels.simd import LANES


def aligned(shape: tuple[int, ...], dtype: Any, fill: float | None = None) -> np.ndarray:
    """An array that starts on a cache line: a vector that straddles two loads half as fast."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    array = raw[start : start + size].view(dtype).reshape(shape)
    if fill is not None:
        array[...] = fill
    return array


def empty_bank(rows: int, width: int, dtype: Any) -> Bank:
    places = (rows * LANES,)
    return Bank(
        weights=aligned((rows, width, LANES), dtype, 0),
        norms=aligned(places, dtype, 0),
        scales=aligned(places, np.float32, 0),
        offsets=aligned(places, np.float32, np.inf),
        codes=aligned(places, np.int32, NONE),
        numbers=aligned(places, np.int32, NONE),
    )


def empty_scan(bank: Bank) -> Scan:
    rows, width, _ = bank.weights.shape
    dtype = bank.weights.dtype
    return Scan(
        np.empty(width, dtype),
        np.empty(rows * LANES, dtype),
        np.empty(rows * LANES, np.float32),
        np.empty(rows + 1, np.int64),
    )
