"""How samples and weights are cut into the parts that a folded lane takes one a cycle.

A part holds `part_features` weights and then their complements. The last parts are padded with
weights of zero, which add nothing to a distance or a norm.
"""

import numpy as np
from amaranth import Array, Cat, Const, Module, Mux, Value

from artchip.hw.pipeline import delayed, fields, named
from artchip.hw.spec import CoreSpec, ceil_div
from artchip.model.format import Format


def padded_parts(spec: CoreSpec, weights: np.ndarray) -> np.ndarray:
    """Nodes' weights as (node, part, weight)."""
    count, features = len(weights), spec.format.features
    halves = np.zeros((count, 2, spec.fold * spec.part_features), np.int64)
    halves[..., :features] = weights.reshape(count, 2, features)
    by_part = halves.reshape(count, 2, spec.fold, spec.part_features).swapaxes(1, 2)
    return by_part.reshape(count, spec.fold, 2 * spec.part_features)


def unpadded(m: Module, spec: CoreSpec, weights: Value, part: Value, wait: int) -> Value:
    """`weights` with zeros for its padding. It is number `part` of a node, named `wait` earlier."""
    count, each = spec.part_features, fields(named(m, weights, "padded"), spec.format.weight_bits)
    uses = [ceil_div(spec.format.features - index, count) for index in range(count)]
    real = {n: delayed(m, part < n, wait, "real") if n < spec.fold else Const(1) for n in set(uses)}
    return Cat(Mux(real[n], weight, 0) for n, weight in zip(uses * 2, each, strict=True))


def complement_coded(fmt: Format, codes: Value) -> Value:
    """Codes, then their complements, at the scale of the weights."""
    zeros, each = Const(0, fmt.frac_bits), fields(codes, fmt.bits)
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
    return Value.cast(Array(parts)[index])
