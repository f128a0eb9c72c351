"""How samples and weights are cut into the parts that a folded lane takes one a cycle.

A part holds `part_features` weights and then their complements. The last parts are padded with
weights of zero, which add nothing to a distance or a norm.
"""

import numpy as np
from amaranth import Array, Cat, Const, Value

from artchip.hw.spec import CoreSpec


def fields(value: Value, width: int) -> list[Value]:
    """Give it a signal: Amaranth would build an expression anew for each slice of it."""
    return [value[start : start + width] for start in range(0, len(value), width)]


def padded_parts(spec: CoreSpec, weights: np.ndarray) -> np.ndarray:
    """Nodes' weights as (node, part, weight)."""
    count, features = len(weights), spec.format.features
    halves = np.zeros((count, 2, spec.fold * spec.part_features), np.int64)
    halves[..., :features] = weights.reshape(count, 2, features)
    by_part = halves.reshape(count, 2, spec.fold, spec.part_features).swapaxes(1, 2)
    return by_part.reshape(count, spec.fold, 2 * spec.part_features)


def complement_coded(spec: CoreSpec, codes: Value) -> Value:
    """Codes, then their complements, at the scale of the weights."""
    zeros, each = Const(0, spec.format.frac_bits), fields(codes, spec.format.bits)
    return Cat(Cat(zeros, code) for code in [*each, *(~code for code in each)])


def _runs(value: Value, width: int, count: int) -> list[Value]:
    runs = [value[start : start + width] for start in range(0, count * width, width)]
    return [Cat(run, Const(0, width - len(run))) for run in runs]


def sample_parts(spec: CoreSpec, sample: Value) -> list[Value]:
    return _runs(sample, spec.part_features * spec.format.bits, spec.fold)


def to_parts(spec: CoreSpec, weights: Value) -> list[Value]:
    halves = (_runs(x, spec.part_bits // 2, spec.fold) for x in fields(weights, len(weights) // 2))
    return [Cat(pair) for pair in zip(*halves, strict=True)]


def from_parts(spec: CoreSpec, parts: list[Value]) -> Value:
    halves = zip(*(fields(part, spec.part_bits // 2) for part in parts), strict=True)
    return Cat(Cat(half)[: spec.node_bits // 2] for half in halves)


def part_of(parts: list[Value], index: Value) -> Value:
    return parts[0] if len(parts) == 1 else Value.cast(Array(parts)[index])
