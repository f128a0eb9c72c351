"""Gradient descent on both edges of every box, under the chip's own choice function.

A soft-max over the nodes' costs gives p, the chance that a node of the sample's class wins. The
loss is (1 − p^q) / q, which is bounded, so mislabelled rows cannot drag boxes after them. Edges
may cross: that raises a node's cost everywhere, and so serves as its bias.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from artchip.model.budget.seed import Boxes
from artchip.model.kernels import search, simd
from artchip.model.kernels.bank import empty_bank, empty_scan
from artchip.model.kernels.jit import kernel, step
from artchip.model.kernels.search import ANY_COST, NONE, Arithmetic, Bank, Scan
from artchip.model.kernels.simd import LANES

BATCH = 256
_STEPS_A_CALL = 50
_Q = 0.8
# These three are in units of the samples' spread around their cluster centres.
_NOISE = 0.5
_RATE = 0.22
_HALF_SIDE = 0.8
# A faint pull of each edge towards a quantile of the samples that its node wins. Margins alone
# leave boxes far from their data, where any class taught later would take that data from them.
_ANCHOR, _QUANTILE = 0.002, 0.15
# The soft-max hardens from one to the other. Its temperature is a sample's distance from its
# winner, plus _BLEND times the mean of those distances, over the sharpness.
_SHARPNESS = 12, 24
_BLEND = 1.5
_REACH = 4.0  # temperatures behind the best of its side, past which a node is ignored


class _Work(NamedTuple):
    weights: np.ndarray  # unrounded
    gradient: np.ndarray
    power: np.ndarray  # each node's running mean square of the gradient
    near: np.ndarray  # the nodes that one sample pulls on
    batch: np.ndarray  # the samples of one step, with their noise
    distance: np.ndarray  # one element: the running mean distance from the winners


def descend(
    rule: Arithmetic,
    levels: float | None,
    boxes: Boxes,
    spread: np.ndarray,
    samples: np.ndarray,
    tags: np.ndarray,
    steps: int,
    rng: np.random.Generator,
    report: Callable[[int], None],
) -> Boxes:
    """Train points into boxes. `rule` is in floats; the chip's weights are multiples of 1 / levels.

    The search sees the rounded weights while steps add up in the unrounded ones, so narrow
    formats are trained for what they can store.
    """
    nodes, width = boxes.weights.shape
    features = width // 2
    unit = float(max(spread.mean(), 0.02 * samples.std(axis=0).mean(), 1e-5))
    weights = (boxes.weights - _HALF_SIDE * unit).clip(0, 1).astype(np.float32)
    bank = empty_bank(-(-nodes // LANES), width, np.float32)
    bank.codes[:nodes] = boxes.tags
    # Drawing fresh noise would cost as much as the search.
    noise = (rng.standard_normal((8 * BATCH, features)) * _NOISE * spread).astype(np.float32)
    work = _Work(
        weights=weights,
        gradient=np.empty_like(weights),
        power=np.zeros(nodes, np.float32),
        near=np.empty(nodes, np.int64),
        batch=np.empty((BATCH, features), np.float32),
        distance=np.array([unit * features]),
    )
    data = np.ascontiguousarray(samples, np.float32), np.require(tags, np.int64, ["C", "W"]), noise
    scan, grid = empty_scan(bank), float(levels or 0)
    for first in range(0, steps, _STEPS_A_CALL):
        count = min(_STEPS_A_CALL, steps - first)
        draws = rng.integers(len(samples), size=(count, BATCH)), rng.integers(7 * BATCH, size=count)
        _descend(rule, bank, scan, work, *data, *draws, first, steps, unit, grid)
        report(first + count)
    return Boxes(weights.astype(np.float64), boxes.tags)


@kernel
def _descend(
    rule: Arithmetic,
    bank: Bank,
    scan: Scan,
    work: _Work,
    samples: np.ndarray,
    tags: np.ndarray,
    noise: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    first: int,
    steps: int,
    unit: float,
    levels: float,
) -> None:
    """A step for each batch of `rows`, whose noise begins at its entry in `starts`."""
    for i in range(len(rows)):
        time = (first + i) / steps
        for row in range(BATCH):
            sample, shake, noisy = samples[rows[i, row]], noise[starts[i] + row], work.batch[row]
            for k in range(len(noisy)):
                noisy[k] = _held(sample[k] + shake[k])
        sharpness = _SHARPNESS[0] * (_SHARPNESS[1] / _SHARPNESS[0]) ** time
        blend = _BLEND * max(work.distance[0], 0.05 * unit)
        _store(rule, bank, work, np.float32(levels))
        mean = _gradient(rule, bank, scan, work, tags, rows[i], sharpness, blend)
        work.distance[0] += 0.3 * (mean - work.distance[0])
        _move(work, _RATE * min(1, 20 * time + 0.05) * (1 - time) * unit, min(first + i + 1, 100))


@step
def _held(value: np.float32) -> np.float32:
    return min(max(value, np.float32(0)), np.float32(1))


@step
def _store(rule: Arithmetic, bank: Bank, work: _Work, levels: np.float32) -> None:
    """Put the weights in the bank, rounded unless `levels` is 0, and clear the gradient."""
    for place in range(len(work.weights)):
        weights, rounded = work.weights[place], work.gradient[place]
        for i in range(len(weights)):
            rounded[i] = np.rint(weights[i] * levels) / levels if levels else weights[i]
        for i in range(len(weights)):
            bank.weights[place // LANES, i, place % LANES], rounded[i] = rounded[i], 0
        search.price(rule, bank, place)


@step
def _move(work: _Work, rate: float, memory: int) -> None:
    """RMSProp with one scale a node. The shared term keeps idle nodes from drifting."""
    (nodes, width), total = work.weights.shape, 0.0
    for node in range(nodes):
        gradient, squares = work.gradient[node], np.float32(0)
        for i in range(width):
            squares += gradient[i] * gradient[i]
        work.power[node] += (squares / width - work.power[node]) / memory
        total += work.power[node]
    for node in range(nodes):
        scale = np.float32(rate / (np.sqrt(work.power[node] + 0.1 * total / nodes) + 1e-9))
        weights, gradient = work.weights[node], work.gradient[node]
        for i in range(width):
            weights[i] = _held(weights[i] - scale * gradient[i])


@step
def _best_of_sides(bank: Bank, scan: Scan, tag: int) -> tuple[np.float32, np.float32]:
    """The lowest cost among the nodes of class `tag`, and among the others."""
    # Costs are positive, so they order as their bits do, and integer minima vectorise.
    far = np.float32(ANY_COST).view(np.int32)
    right = wrong = far
    for place in range(len(scan.costs)):
        bits, own = np.float32(scan.costs[place]).view(np.int32), bank.codes[place] == tag
        right, wrong = min(right, bits if own else far), min(wrong, far if own else bits)
    return np.int32(right).view(np.float32), np.int32(wrong).view(np.float32)


@step
def _gather(bank: Bank, scan: Scan, tag: int, right: float, wrong: float, near: np.ndarray) -> int:
    """List the nodes of class `tag` that cost at most `right`, and the others at most `wrong`."""
    count = 0
    for start in range(0, len(scan.costs), LANES):
        costs, own = simd.load(scan.costs, start), simd.equal(simd.load(bank.codes, start), tag)
        mask = simd.at_most(costs, right) & own | simd.at_most(costs, wrong) & ~own
        while mask:
            near[count] = start + simd.first_lane(mask)
            mask &= mask - 1
            count += 1
    return count


@step
def _pull(
    weights: np.ndarray, scan: Scan, node: int, force: float, refund: float, gradient: np.ndarray
) -> None:
    """A weight above the input costs its node 1 a step, and every weight earns `refund`."""
    for i in range(weights.shape[1]):
        outside = np.float32(weights[node, i] > scan.inputs[i])
        gradient[node, i] += np.float32(force) * (outside - np.float32(refund))


@step
def _gradient(
    rule: Arithmetic,
    bank: Bank,
    scan: Scan,
    work: _Work,
    tags: np.ndarray,
    rows: np.ndarray,
    sharpness: float,
    blend: float,
) -> float:
    """Add up the loss's gradient over the batch. Return its mean distance from the winners."""
    weights, gradient, near, samples = work.weights, work.gradient, work.near, work.batch
    total, none = 0.0, np.int64(NONE)
    for row in range(len(samples)):
        tag = np.int32(tags[rows[row]])
        search.present(rule, samples, row, scan.inputs)
        search.scan_rows(bank, scan, len(bank.weights), 0.0, none)
        right, wrong = _best_of_sides(bank, scan, tag)
        best = min(right, wrong)
        _gather(bank, scan, tag, best, best, near)
        distance = max(0.0, bank.norms[near[0]] - scan.overlaps[near[0]])
        total += distance
        heat = bank.scales[near[0]] * (distance + blend) / sharpness
        if right < wrong:
            pull = _ANCHOR * bank.scales[near[0]] / heat
            _pull(weights, scan, near[0], pull, _QUANTILE, gradient)
        if abs(wrong - right) > 1.5 * _REACH * heat:
            continue

        count = _gather(bank, scan, tag, right + _REACH * heat, wrong + _REACH * heat, near)
        # The overlaps have served, so the nodes' odds take their place.
        odds, ours, theirs = scan.overlaps, 0.0, 0.0
        for i in range(count):
            odds[i] = np.exp(np.float32((best - scan.costs[near[i]]) / heat))
            if bank.codes[near[i]] == tag:
                ours += odds[i]
            else:
                theirs += odds[i]
        p = ours / (ours + theirs)
        force = p**_Q * (1 - p)
        for i in range(count):
            node = near[i]
            pull = force * odds[i] / (ours if bank.codes[node] == tag else -theirs)
            if abs(pull) > 0.002:
                refund = scan.costs[node] if rule.weber else 1 - rule.gain
                _pull(weights, scan, node, pull * bank.scales[node] / heat, refund, gradient)
    return total / len(samples)
