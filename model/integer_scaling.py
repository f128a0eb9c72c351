"""The scaling of 32-bit whole numbers, in integer arithmetic alone.

For each feature, a value x below `first` has code 0 and one above `last` has the top code. Between,

    line = (x - first) * slope + offset,  code = line >> 64

This is the exact quotient of `scaling`'s formula, and less than 2^-31 more. The two part only at
a tie that floating point happens to round down, so those few values are listed, in `late`. Codes
and the far flag therefore equal `Scaling.encode`'s for every model and every value.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np

from artchip.model.scaling import Scaling

POINT = 64
LEAST, MOST = -(1 << 31), (1 << 31) - 1
# A value can be late only if the upper word of its line's fraction is below this.
TIE = 4
_ABOVE_FLOAT_ERROR = Fraction(1, 1 << 33)


class Line(NamedTuple):
    """One feature's scaling."""

    least: int  # a value below this one, or above the next, makes its row unfamiliar
    most: int
    first: int
    last: int
    slope: int  # 32 bits, and POINT of fraction
    offset: int  # likewise
    late: tuple[tuple[int, int], ...]  # the ends of each run of values whose code is one less


@dataclass(frozen=True)
class IntegerScaling:
    lines: tuple[Line, ...]
    top: int

    @classmethod
    def of(cls, scaling: Scaling) -> Self:
        ends = [*zip(scaling.low, scaling.high, *scaling.fence, strict=True)]
        lines = {own: _line(*own, scaling.bits) for own in set(ends)}
        return cls(tuple(lines[own] for own in ends), (1 << scaling.bits) - 1)

    def encode(self, values: list[int]) -> tuple[list[int], bool]:
        """One row's codes and whether it is far outside the range, as firmware finds them."""
        codes, far = [], False
        for x, own in zip(values, self.lines, strict=True):
            far |= not own.least <= x <= own.most
            if not own.first <= x <= own.last:
                codes.append(0 if x < own.first else self.top)
                continue
            code, fraction = divmod((x - own.first) * own.slope + own.offset, 1 << POINT)
            tied = fraction >> 32 < TIE
            codes.append(code - (tied and any(start <= x <= end for start, end in own.late)))
        return codes, far


def _line(low: float, high: float, least: float, most: float, bits: int) -> Line:
    top, (first, last) = (1 << bits) - 1, _inside(low, high)
    rate = top / (Fraction(high) - Fraction(low))
    inset: Fraction = (first - Fraction(low)) * rate
    start: Fraction = min(max(inset, Fraction(0)), Fraction(top))
    start += Fraction(1, 2) + _ABOVE_FLOAT_ERROR
    slope, offset = (math.ceil(value * (1 << POINT)) for value in (rate * (first < last), start))
    alone = Scaling(np.array([low]), np.array([high]), bits)

    def true(*values: int) -> np.ndarray:
        return alone.encode(np.array(values, float)[:, None]).codes.ravel()

    def rounded_down(x: int, code: int) -> tuple[int, int]:
        return x, x - 1 + bisect_left(range(x, last + 1), code, key=lambda at: true(at)[0])

    # The line is never below the float formula, so they can part only where a code begins.
    codes = range(offset >> POINT, ((max(last - first, 0) * slope + offset) >> POINT) + 1)
    begins = {first + max(0, -((offset - (code << POINT)) // (slope or 1))) for code in codes}
    starts = sorted(x for x in begins if x <= last)
    lined = [((x - first) * slope + offset) >> POINT for x in starts]
    late = [rounded_down(starts[i], lined[i]) for i in np.flatnonzero(true(*starts) < lined)]
    fence = _inside(least, most) if least <= MOST and most >= LEAST else (MOST, LEAST)
    return Line(*fence, first, last, slope, offset, tuple(late))


def _inside(low: float, high: float) -> tuple[int, int]:
    """The first and last 32-bit whole numbers of a range."""
    return math.ceil(min(max(low, LEAST), MOST)), math.floor(min(max(high, LEAST), MOST))
