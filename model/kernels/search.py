"""The one search that every network uses, as Numba kernels.

Nodes lie in rows of LANES, feature by feature, and a node's index there is its *place*. A row's
overlaps take one vector minimum and one addition a weight. Each node then gets a float32 *cost*,

    (N − S) · scale + offset,

which falls as its choice value rises. Costs only filter: nodes whose costs are within rounding of
each other are compared exactly by `outranks`.
"""

from typing import NamedTuple

import numpy as np

from artchip.model.kernels import simd
from artchip.model.kernels.jit import kernel, step
from artchip.model.kernels.simd import LANES

NONE = -1
ANY_COST = np.finfo(np.float32).max  # an empty place costs infinity


class Arithmetic(NamedTuple):
    """A network's constants. Integers are held as floats, which is exact at these sizes."""

    exact: bool  # fixed point
    weber: bool
    slow: bool
    stacks: bool
    dynamics: int
    one: float
    unit: float  # an input code's worth in weight steps
    alpha: float  # the `weber` choice is S / (alpha + gain · N)
    gain: float  # the `difference` choice is S − gain · N
    beta: float
    epsilon: float  # what match tracking adds
    span: float  # about the cost of an input at the far corner from a node
    noise: float  # above zero, and above what float sums can move a cost by


class Bank(NamedTuple):
    """Rows of nodes. All but `weights`, which is (row, weight, lane), are indexed by place."""

    weights: np.ndarray
    norms: np.ndarray
    scales: np.ndarray
    offsets: np.ndarray
    codes: np.ndarray  # each node's tag; NONE at an empty place
    numbers: np.ndarray


class Scan(NamedTuple):
    """What one input leaves behind for the search."""

    inputs: np.ndarray
    overlaps: np.ndarray
    costs: np.ndarray
    live: np.ndarray  # the rows worth searching


@step
def present(rule: Arithmetic, samples: np.ndarray, index: int, inputs: np.ndarray) -> None:
    """Make a sample the input, with its complement if the weights have room for one."""
    features = samples.shape[1]
    unit, one = inputs.dtype.type(rule.unit), inputs.dtype.type(rule.one)
    for i in range(features):
        value = samples[index, i] * unit
        # With no room for a complement, the second store overwrites the first.
        inputs[np.uintp(len(inputs) - features + i)], inputs[i] = one - value, value


@step
def measure(bank: Bank, row: int, inputs: np.ndarray) -> tuple[simd.Vector, simd.Vector]:
    """The overlaps and costs of a row's nodes."""
    place = row * LANES
    overlaps = simd.sum_of_minima(bank.weights, place * len(inputs), inputs)
    gaps = simd.to_float32(simd.subtract(simd.load(bank.norms, place), overlaps))
    scaled = simd.multiply(gaps, simd.load(bank.scales, place))
    return overlaps, simd.add(scaled, simd.load(bank.offsets, place))


@step
def lowest(costs: np.ndarray, vectors: int) -> np.float32:
    lanes = simd.load(costs, 0)
    for i in range(1, vectors):
        lanes = simd.minimum(lanes, simd.load(costs, i * LANES))
    return simd.least(lanes)


@step
def loosen(rule: Arithmetic, cost: np.float32) -> np.float32:
    """A cost above that of any node that might outrank a node of this cost."""
    return cost + abs(cost) * np.float32(2e-6) + np.float32(rule.noise)


@step
def lead(rule: Arithmetic, s: float, n: float, other_s: float, other_n: float) -> float:
    """Positive, zero or negative as the choice value of (S, N) is above, at or below the other."""
    if not rule.weber:
        return (s - rule.gain * n) - (other_s - rule.gain * other_n)
    if not rule.exact:
        return s / (rule.alpha + n) - other_s / (rule.alpha + other_n)
    alpha, gain = int(rule.alpha), int(rule.gain)
    return float(int(s) * (alpha + gain * int(other_n)) - int(other_s) * (alpha + gain * int(n)))


@step
def outranks(rule: Arithmetic, bank: Bank, a: int, s_a: float, b: int, s_b: float) -> bool:
    """Whether node a, with overlap s_a, ranks above node b: by choice value, then by address."""
    margin = lead(rule, float(s_a), float(bank.norms[a]), float(s_b), float(bank.norms[b]))
    if margin != 0:
        return margin > 0
    if rule.stacks and bank.codes[a] != bank.codes[b]:
        return bank.codes[a] < bank.codes[b]
    return bank.numbers[a] < bank.numbers[b]


@step
def ranks_above(rule: Arithmetic, bank: Bank, scan: Scan, a: int, b: int) -> bool:
    return outranks(rule, bank, a, scan.overlaps[a], b, scan.overlaps[b])


@step
def record(bank: Bank, scan: Scan, row: int, inputs: np.ndarray) -> simd.Vector:
    """Keep a row's overlaps and costs for the search, and return the overlaps."""
    overlaps, costs = measure(bank, row, inputs)
    simd.store(scan.overlaps, row * LANES, overlaps)
    simd.store(scan.costs, row * LANES, costs)
    return overlaps


@step
def scan_rows(bank: Bank, scan: Scan, rows: int, least: float, tag: int, first: int = 0) -> int:
    """Measure the rows that hold class `tag` (NONE: all). Return how many reach `least`."""
    live = 0
    for row in range(first, rows):
        if tag == NONE or simd.equal(simd.load(bank.codes, row * LANES), tag):
            scan.live[live] = row
            live += simd.at_least(record(bank, scan, row, scan.inputs), least) != 0
    return live


@step
def neighbour(
    rule: Arithmetic, bank: Bank, scan: Scan, live: int, least: float, tag: int, of: int, way: int
) -> int:
    """The node ranked next below `of` (way 1) or next above it (way −1), or NONE.

    Only nodes of class `tag` (NONE: any) with an overlap of `least` or more count. Next below
    NONE is the best of them.
    """
    sign = np.float32(way)
    near = -ANY_COST if of == NONE else -loosen(rule, -sign * scan.costs[of])
    far, found = ANY_COST, NONE
    for i in range(live):
        start = scan.live[i] * LANES
        costs = simd.multiply(simd.load(scan.costs, start), sign)
        mask = simd.at_least(simd.load(scan.overlaps, start), least)
        mask &= simd.at_least(costs, near) & simd.at_most(costs, far)
        if tag != NONE:
            mask &= simd.equal(simd.load(bank.codes, start), tag)
        while mask:
            place = start + simd.first_lane(mask)
            mask &= mask - 1
            if of != NONE and (
                place == of or ranks_above(rule, bank, scan, of, place) != (way > 0)
            ):
                continue
            if found == NONE or ranks_above(rule, bank, scan, place, found) == (way > 0):
                found, far = place, loosen(rule, sign * scan.costs[place])
                mask &= simd.at_most(costs, far)
    return found


@step
def price(rule: Arithmetic, bank: Bank, place: int) -> None:
    """Derive a node's norm, and its cost's scale and offset, from its weights."""
    width = bank.weights.shape[1]
    norm = 0.0
    for i in range(width):
        norm += bank.weights[place // LANES, i, place % LANES]
    bank.norms[place] = norm
    if rule.weber:
        alpha = rule.alpha / rule.gain
        bank.scales[place] = min(1 / (alpha + norm), 1e30)
        bank.offsets[place] = alpha / (alpha + norm)
    else:
        bank.scales[place] = 1
        bank.offsets[place] = (1 - rule.gain) * (width * rule.one - norm)


@kernel
def price_all(rule: Arithmetic, bank: Bank, places: np.ndarray) -> None:
    for i in range(len(places)):
        price(rule, bank, places[i])
