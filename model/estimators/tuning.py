"""How `vigilance="auto"` is chosen.

A node's box may grow until its sides average 1 − ρ of the input range, so a sensible ρ depends on
how far the data spreads within that range.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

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
# More nodes than this, or than this share of the rows, cost more than any accuracy they add.
_MOST_NODES, _MOST_SHARE = 20_000, 0.5


class _Trial(NamedTuple):
    vigilance: float
    accuracy: float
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
    samples: np.ndarray,
    codes: np.ndarray,
    progress: Progress,
) -> float:
    """The vigilance with the fewest nodes, among those about as accurate as the best."""
    total = len(samples)
    if total < _FEWEST_ROWS:
        return from_spread(empty(), samples)
    rng = np.random.default_rng(0)
    rows = np.sort(rng.choice(total, min(total, _MOST_ROWS), replace=False))
    samples, codes, folds = samples[rows], codes[rows], rng.permutation(len(rows)) % _FOLDS
    held = [folds == fold for fold in range(min(_FOLDS, -(-_HELD_ROWS * _FOLDS // len(rows))))]
    spread, most = _spread(empty(), samples), min(_MOST_NODES, _MOST_SHARE * total)

    def trial(level: float) -> _Trial:
        scores = [_try(empty(), threshold(level), samples, codes, mask, total) for mask in held]
        accuracy, nodes, overflows, overflowed = np.mean(scores, axis=0)
        return _Trial(level, accuracy, nodes, overflows > 0, overflowed > 0)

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


def _try(
    network: Network,
    threshold: float,
    samples: np.ndarray,
    codes: np.ndarray,
    held: np.ndarray,
    total: int,
) -> tuple[float, float, bool, bool]:
    """A _Trial's measurements, from one split."""
    taught, sizes, full = np.flatnonzero(~held), [], False
    for half in np.array_split(taught, 2):
        full |= bool((network.learn(samples[half], codes[half], threshold)[0] == FULL).any())
        sizes.append(len(network))
    if not sizes[0]:
        return 0, 0, True, True
    network.prepare()
    right = network.bank.codes[network.classify(samples[held])[0]] == codes[held]
    # Nodes grow as a power of the rows, which the two halves measure.
    growth = (total / len(taught)) ** min(np.log2(sizes[1] / sizes[0]), 1)
    crowded = (network.stacks.counts * growth > network.stacks.limits).any()
    return right.mean(), sizes[1] * growth, full or crowded, full


def _choose(trials: list[_Trial], most: float) -> _Trial:
    fewest = min(trial.nodes for trial in trials)
    fitting = (
        [trial for trial in trials if not trial.overflows]
        or [trial for trial in trials if not trial.overflowed]
        or trials
    )
    small = [trial for trial in fitting if trial.nodes <= max(most, 1.1 * fewest)] or fitting
    best = max(trial.accuracy for trial in small)
    return min((t for t in small if t.accuracy >= best - _TOLERANCE), key=lambda t: t.nodes)
