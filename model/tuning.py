"""How `vigilance="auto"` is chosen.

A node's box may grow until its sides average 1 − ρ of the input range, so a sensible ρ depends on
how far the data spreads within that range.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from artchip.model.holdout import Rows, folds
from artchip.model.kernels.learning import FULL
from artchip.model.network import Network
from artchip.progress import Progress

# Candidate box sides, in standard deviations of the data.
_SIDES = (4, 2, 1.4, 1, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.08)
_DEFAULT_SIDE = 0.5
_BISECTIONS = 3
_FEWEST_ROWS, _MOST_ROWS = 60, 10_000
# Rows are held out a fold at a time, until this many have been.
_FOLDS, _HELD_ROWS = 4, 2000
# Accuracy worth giving up for fewer nodes.
_TOLERANCE = 0.005
# Fewer nodes must still find this share of the decoys that the best of them finds.
_VIGILANT = 0.8
# More nodes than this, or than this share of the rows, cost more than any accuracy they add.
_MOST_NODES, _MOST_SHARE = 20_000, 0.5


class _Trial(NamedTuple):
    vigilance: float
    accuracy: float
    found: float  # the share of the decoys that lie further from their boxes than most rows do
    nodes: float  # projected to all the rows
    overflows: bool  # would pass the network's limits on all the rows
    overflowed: bool  # passed them on the trial's rows


def from_spread(network: Network, samples: np.ndarray, side: float = _DEFAULT_SIDE) -> float:
    """The vigilance that lets a box's side reach `side` standard deviations."""
    return _level(side * _spread(network, samples))


def _spread(network: Network, samples: np.ndarray) -> float:
    deviations = samples[:: len(samples) // _MOST_ROWS + 1].std(axis=0)
    # Rows that are all alike tell nothing, so take them to fill the range as data tends to.
    return deviations.mean() * network.rule.unit / network.rule.one or 0.2


def _level(side: float) -> float:
    """The vigilance that allows this side, as a short decimal."""
    return max(0.0, round(1 - float(f"{side:.2g}"), 9))


def by_validation(
    empty: Callable[[], Network],
    threshold: Callable[[float], float],
    rows: Rows,
    progress: Progress,
) -> float:
    """The vigilance with the fewest nodes, among those about as good as the best.

    A good one is accurate, and does not cover the space between the classes with its boxes.
    """
    total = len(rows.tags)
    if total < _FEWEST_ROWS:
        return from_spread(empty(), rows.samples)
    rows = rows.at_most(_MOST_ROWS)
    splits = [(*fold, _decoys(fold[1].samples)) for fold in folds(rows, _FOLDS, _HELD_ROWS)]
    spread, most = _spread(empty(), rows.samples), min(_MOST_NODES, _MOST_SHARE * total)

    def trial(level: float) -> _Trial:
        scores = [_try(empty(), threshold(level), *split, total) for split in splits]
        accuracy, found, nodes, overflows, overflowed = np.mean(scores, axis=0)
        return _Trial(level, accuracy, found, nodes, overflows > 0, overflowed > 0)

    trials: list[_Trial] = []
    for side in _SIDES:
        progress("Choosing vigilance", len(trials), len(_SIDES))
        trials.append(trial(_level(side * spread)))
        if trials[-1].nodes > max(most, 1.5 * trials[0].nodes):
            break
    # Candidates lie far apart in nodes, so look between two that straddle the limits.
    for under, over in [(a, b) for a, b in pairwise(trials) if b.overflows > a.overflows][-1:]:
        for _ in range(_BISECTIONS):
            trials.append(middle := trial(_level(1 - (under.vigilance + over.vigilance) / 2)))
            under, over = (under, middle) if middle.overflows else (middle, over)
    progress("Choosing vigilance", len(_SIDES), len(_SIDES))
    return _choose(trials, most).vigilance


def _decoys(samples: np.ndarray) -> np.ndarray:
    """Stand-ins for unknown classes: rows with their features shuffled apart, and midpoints."""
    rng, samples = np.random.default_rng(0), samples[: _HELD_ROWS // 4]
    midpoints = (samples + rng.permutation(samples).astype(float)) / 2
    return np.vstack([rng.permuted(samples, axis=0), midpoints.astype(samples.dtype)])


def _try(
    network: Network, threshold: float, taught: Rows, held: Rows, decoys: np.ndarray, total: int
) -> tuple[float, float, float, bool, bool]:
    """A _Trial's measurements, from one split."""
    sizes, full, middle = [], False, (len(taught.tags) + 1) // 2
    for half in map(taught.take, [slice(middle), slice(middle, None)]):
        full |= bool((network.learn(half.samples, half.tags, threshold)[0] == FULL).any())
        sizes.append(len(network))
    if not sizes[0]:
        return 0, 0, 0, True, True
    network.prepare()
    places, overlaps = network.classify(held.samples)
    radius = np.quantile(network.distances(places, overlaps), 0.95)
    found = (network.distances(*network.classify(decoys)) > radius).mean()
    # Nodes grow as a power of the rows, which the two halves measure.
    growth = (total / len(taught.tags)) ** min(np.log2(sizes[1] / sizes[0]), 1)
    crowded = (network.stacks.counts * growth > network.stacks.limits).any()
    return (
        (network.tags(places) == held.tags).mean(),
        found,
        sizes[1] * growth,
        full or crowded,
        full,
    )


def _choose(trials: list[_Trial], most: float) -> _Trial:
    fewest = min(trial.nodes for trial in trials)
    fitting = (
        [trial for trial in trials if not trial.overflows]
        or [trial for trial in trials if not trial.overflowed]
        or trials
    )
    small = [trial for trial in fitting if trial.nodes <= max(most, 1.1 * fewest)] or fitting
    best = max(trial.accuracy for trial in small)
    accurate = [trial for trial in small if trial.accuracy >= best - _TOLERANCE]
    # A few of the held-out rows lie as far out as any decoy, so a few found mean nothing.
    enough = _VIGILANT * max(trial.found for trial in accurate) - 0.05
    # Of equals the highest, so that a class taught later gets boxes no larger than these.
    return min((t for t in accurate if t.found >= enough), key=lambda t: (t.nodes, -t.vigilance))
