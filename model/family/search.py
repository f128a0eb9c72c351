"""The one search of ART 2, Gaussian ART, Fuzzy ART and ART1, with or without tags.

A network supplies two steps, which are inlined into kernels of its own:

    measure(layer, count, x)       sets the first `count` choices and matches
    update(layer, node, x, new)    makes a node learn x
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from artchip.model.kernels.jit import step
from artchip.model.rules import FLOAT_EPSILON

NO_NODE = -1


class Layer(NamedTuple):
    """The category layer, as a kernel sees it."""

    constants: np.ndarray  # the network's own
    weights: np.ndarray  # a column a node, so that loops over the nodes are vectorised
    tags: np.ndarray
    choices: np.ndarray
    matches: np.ndarray
    work: np.ndarray  # four rows as long as a sample


@njit(error_model="numpy", _nrt=False, fastmath={"reassoc"}, no_cpython_wrapper=True)
def norm(x: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * x[i]
    return np.sqrt(total)


@step
def _resonant(layer: Layer, count: int, tag: int, vigilance: float) -> int:
    """The best node that passes vigilance, which each winner of another class raises."""
    choices, matches, floor = layer.choices, layer.matches, vigilance - FLOAT_EPSILON
    while True:
        winner, best = NO_NODE, -np.inf
        for node in range(count):
            if choices[node] > best and matches[node] > floor:
                winner, best = node, choices[node]
        if winner == NO_NODE or layer.tags[winner] == tag:
            return winner
        floor = matches[winner] + FLOAT_EPSILON


@njit(inline="always")
def learn(
    measure: Any,
    update: Any,
    layer: Layer,
    count: int,
    samples: np.ndarray,
    tags: np.ndarray,
    vigilance: float,
    winners: np.ndarray,
) -> int:
    """Note the node that learns each sample, and return how many nodes there then are."""
    for row in range(len(samples)):
        measure(layer, count, samples[row])
        node = _resonant(layer, count, tags[row], vigilance)
        new = node == NO_NODE
        if new:
            node, count = count, count + 1
            layer.tags[node] = tags[row]
        update(layer, node, samples[row], new)
        winners[row] = node
    return count


@njit(inline="always")
def classify(
    measure: Any, layer: Layer, count: int, samples: np.ndarray, winners: np.ndarray
) -> None:
    """Note the node with the largest choice value for each sample: the first, in a tie."""
    for row in range(len(samples)):
        measure(layer, count, samples[row])
        winner, best = 0, -np.inf
        for node in range(count):
            if layer.choices[node] > best:
                winner, best = node, layer.choices[node]
        winners[row] = winner
