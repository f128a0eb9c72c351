"""How samples and weights are cut into the parts that a folded lane takes one a cycle.

A part holds `part_features` weights and then their complements. The last parts are padded with
zeros, which add nothing to a distance or a norm.
"""

from typing import Any

import numpy as np
from amaranth import Array, Cat, Const, Value

from artchip.hw.spec import CoreSpec


def fields(value: Value, width: int) -> list[Value]:
    """Give it a signal: Amaranth would build an expression anew for each slice of it."""
    return [value[start : start + width] for start in range(0, len(value), width)]


def part_indices(spec: CoreSpec) -> np.ndarray:
    """For each part, which of a node's 2M weights it holds; 2M stands for padding."""
    count = spec.format.features
    feature = np.arange(spec.fold * spec.part_features).reshape(spec.fold, -1)
    halves = [np.where(feature < count, feature + offset, 2 * count) for offset in (0, count)]
    return np.hstack(halves)


def complement_coded(spec: CoreSpec, codes: Value) -> Value:
    """Codes, then their complements, at the scale of the weights."""
    zeros, each = Const(0, spec.format.frac_bits), fields(codes, spec.format.bits)
    return Cat(Cat(zeros, code) for code in [*each, *(~code for code in each)])


def codes_part(spec: CoreSpec, sample: Value, part: Value) -> Any:
    width = spec.part_features * spec.format.bits
    parts = [sample[start : start + width] for start in range(0, spec.fold * width, width)]
    return sample if spec.fold == 1 else Array(parts)[part]


def to_parts(spec: CoreSpec, weights: Value) -> list[Value]:
    width = spec.format.weight_bits
    padded = [*fields(weights, width), Const(0, width)]
    return [Cat(padded[index] for index in part) for part in part_indices(spec).tolist()]


def from_parts(spec: CoreSpec, parts: list[Value]) -> Value:
    padded = [field for part in parts for field in fields(part, spec.format.weight_bits)]
    order = np.argsort(part_indices(spec).ravel(), kind="stable")[: 2 * spec.format.features]
    return Cat(padded[index] for index in order.tolist())
