"""A constant node's distance, as a sum of terms that each depend on a few bits of the sample."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from artchip.model.format import Format

TABLE_BITS = 4  # the inputs of one LUT


@dataclass(frozen=True)
class Table:
    """The distance along some neighbouring features, for each value of their bits."""

    start: int  # in the sample's bits
    values: tuple[int, ...]

    @property
    def most(self) -> int:
        return max(self.values)


@dataclass(frozen=True)
class Edge:
    """How far one weight exceeds the code at `start`, or with `upper` its complement."""

    start: int
    upper: bool
    most: int  # the weight


def terms_of(fmt: Format, weights: np.ndarray) -> tuple[list[Table | Edge], int]:
    """The terms of one node, and a constant. An edge at the end of the range has no term."""
    lower, upper = np.split(weights.astype(np.int64), 2)
    terms: list[Table | Edge] = []
    constant = 0
    if fmt.bits > TABLE_BITS:
        for feature, pair in enumerate(zip(lower.tolist(), upper.tolist(), strict=True)):
            terms += [Edge(feature * fmt.bits, bool(side), w) for side, w in enumerate(pair)]
    else:
        inputs = np.arange(1 << fmt.bits) << fmt.frac_bits
        gaps = np.maximum(lower[:, None] - inputs, 0) + np.maximum(upper[:, None] - inputs[::-1], 0)
        floors = gaps.min(axis=1, keepdims=True)  # above zero where the edges cross
        gaps, constant, group = gaps - floors, int(floors.sum()), TABLE_BITS // fmt.bits
        for first in range(0, fmt.features, group):
            # The first feature has the lowest bits, so it varies fastest.
            sums = map(sum, product(*gaps[first : first + group][::-1].tolist()))
            terms.append(Table(first * fmt.bits, tuple(sums)))
    return [term for term in terms if term.most], constant
