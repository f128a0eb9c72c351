"""How `vigilance="auto"` is chosen.

A node's box may grow until its sides average 1 − ρ of the input range, so a sensible ρ depends on
how far the data spreads within that range.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from artchip.model.network import Network
from artchip.model.search import FULL
from artchip.progress import Progress

# Candidate box sides, in standard deviations of the data.
_SIDES = (4, 2, 1.4, 1, 0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.08)
_DEFAULT_SIDE = 0.5
_FEWEST_ROWS, _MOST_ROWS = 60, 10_000


class _Trial(NamedTuple):
    vigilance: float
    accuracy: float
    nodes: int
    crowding: int  # 0: all rows should fit the limits; 1: these rows did; 2: they did not


def from_spread(network: Network, samples: np.ndarray, side: float = _DEFAULT_SIDE) -> float:
    top = network.rule.one / network.rule.unit
    spread = samples[:: len(samples) // _MOST_ROWS + 1].std(axis=0).mean() / top
    return _level(side * (spread or 0.2))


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
    """The vigilance with the fewest nodes among those about as accurate as the best."""
    if len(samples) < _FEWEST_ROWS:
        return from_spread(empty(), samples)
    rows = np.random.default_rng(0).permutation(len(samples))[:_MOST_ROWS]
    held, taught = rows[: len(rows) // 4], np.sort(rows[len(rows) // 4 :])
    trials = []
    for done, side in enumerate(_SIDES):
        progress("Choosing vigilance", done, len(_SIDES))
        network = empty()
        level = from_spread(network, samples[rows], side)
        outcomes, _ = network.learn(samples[taught], codes[taught], threshold(level))
        if not network.rows:
            return level
        right = network.bank.codes[network.classify(samples[held])[0]] == codes[held]
        tight = (network.stacks.counts * len(samples) / len(taught) > network.stacks.limits).any()
        crowding = 2 if (outcomes == FULL).any() else int(tight)
        trials.append(_Trial(level, right.mean(), len(network), crowding))
    progress("Choosing vigilance", len(_SIDES), len(_SIDES))
    roomiest = min(trial.crowding for trial in trials)
    trials = [trial for trial in trials if trial.crowding == roomiest]
    best = max(trial.accuracy for trial in trials)
    good = [trial for trial in trials if trial.accuracy >= best - 0.01]
    return min(good, key=lambda trial: trial.nodes).vigilance
