"""From the user's units to codes.

With every operation in float64 and in this order, and x first held to [low, high]:

    code = floor((x - low) * top / (high - low) + 0.5),  top = 2^bits - 1

No product feeds a sum, so a C compiler's fused multiply-add cannot change the result. Float
arithmetic uses (x - low) / (high - low).
"""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from artchip.errors import InputError
from artchip.model.kernels.jit import kernel

Range = tuple[np.ndarray, np.ndarray]

# A value is far outside the range once it is beyond it by this share of its span.
FAR = 0.25


class SaturationWarning(UserWarning):
    """`count` values lay outside the model's input range."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count

    def __str__(self) -> str:
        values = "1 value" if self.count == 1 else f"{self.count:,} values"
        return f"{values} outside the input range saturated; a wider input_range would hold them"


def check_range(pair: Any, features: int) -> Range:
    try:
        low, high = (np.broadcast_to(np.asarray(end, float), features).copy() for end in pair)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            "input_range must be 'auto', 'minmax' or (low, high), where each end is a number "
            f"or {features} numbers, one a feature"
        ) from None
    # The upper limit keeps the scaling's product finite.
    for i in np.flatnonzero(~((low < high) & (low > -1e300) & (high < 1e300))):
        raise InputError(
            f"input_range needs low < high, both finite and within ±1e300; "
            f"feature {i} has ({low[i]}, {high[i]})"
        )
    return low, high


def on_grid(ends: Range, bits: int) -> Range:
    """The range, widened until its codes cover an even number of whole values.

    The formula is then one integer division, which a chip's front end does a bit at a time.
    """
    margin = (ends[1] - ends[0]) / ((2 << bits) - 2)
    bottom = np.floor(ends[0] - margin)
    width = 2 * np.ceil((ends[1] + margin - bottom) / 2)
    return bottom + width / (2 << bits), bottom + width - width / (2 << bits)


@kernel
def _scale(
    X: np.ndarray, ends: np.ndarray, top: float, out: np.ndarray, far: np.ndarray
) -> tuple[int, int]:
    low, high, least, most = ends[0], ends[1], ends[2], ends[3]
    outside = missing = 0
    for row in range(X.shape[0]):
        beyond = 0
        for i in range(X.shape[1]):
            x = np.float64(X[row, i])
            held = min(x, high[i]) if x > low[i] else low[i]
            outside += held != x
            beyond += (x < least[i]) | (x > most[i])
            missing += not math.isfinite(x)
            if top:
                out[row, i] = int((held - low[i]) * top / (high[i] - low[i]) + 0.5)
            else:
                out[row, i] = (held - low[i]) / (high[i] - low[i])
        far[row] = beyond != 0
    return outside, missing


class Encoded(NamedTuple):
    codes: np.ndarray
    far: np.ndarray  # by row: some value lies beyond the fence, so the row is unfamiliar
    saturated: int  # values outside the range


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each feature's input range, and the width of its code."""

    low: np.ndarray
    high: np.ndarray
    bits: int
    reach: Range | None = None  # of all the known classes, if some lie beyond the range

    @property
    def step(self) -> np.ndarray:
        """What one code stands for."""
        return (self.high - self.low) / ((1 << self.bits) - 1)

    @property
    def fence(self) -> Range:
        """A row is far outside the range if a value is below the first or above the second."""
        margin, (least, most) = FAR * (self.high - self.low), self.reach or (np.inf, -np.inf)
        return np.minimum(self.low - margin, least), np.maximum(self.high + margin, most)

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.array([self.low, self.high, *self.fence], np.float64)

    def encode(self, X: np.ndarray, dtype: DTypeLike = np.int64) -> Encoded:
        """Codes of an integer `dtype`, or places in [0, 1] for a float one."""
        top = 0.0 if np.dtype(dtype).kind == "f" else float((1 << self.bits) - 1)
        far = np.zeros(len(X), bool)
        if X.dtype == np.uint8 and top == 255 and not self.low.any() and (self.high == top).all():
            return Encoded(X.astype(dtype, order="C"), far, 0)  # codes already, as most scenes are
        out = np.empty(X.shape, dtype)
        # Each input type costs a compilation, so only bytes get their own.
        native = np.uint8 if X.dtype == np.uint8 else np.float64
        ends = np.require(self._ends, requirements="W")
        outside, missing = _scale(np.require(X, native, ["C", "W"]), ends, top, out, far)
        if missing:
            raise InputError("X contains NaN or infinity; drop those rows or fill in the values")
        return Encoded(out, far, outside)


def warn_saturated(count: int) -> None:
    if count:
        warnings.warn(SaturationWarning(count), stacklevel=4)
