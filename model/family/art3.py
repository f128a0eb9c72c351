"""ART 3 as a clusterer. The search is the paper's, which holds the weights fixed; learning is ours.

A node's weights are its M bottom-up ones and then its M top-down ones.
"""

from typing import Any, NamedTuple

import numpy as np

from artchip.errors import InputError
from artchip.model.estimators.manual import with_parameters
from artchip.model.family.base import ORDER_HELP
from artchip.model.family.direction import DirectionModule, DirectionRule, directions, threshold
from artchip.model.family.rule import Keys, Nodes, number
from artchip.model.family.search import NO_NODE
from artchip.model.family.transmitters import SIGNAL, STEP, Circuit, E, S, X, run

# Steps of one winner that make a resonance. Strong features release their transmitter first, so
# until then field b exaggerates them, and a node that learned from it would drift.
_HOLD = 60
_TOP_DOWN = 10  # times a new node's bottom-up weights
_HEAVIEST = 100  # a larger weight could release more transmitter in an Euler step than is stored


class Search(NamedTuple):
    """One entry a step."""

    time: np.ndarray
    match: np.ndarray  # a step whose match is below ρ is a reset
    node: np.ndarray  # the most active one, or -1


def trace(
    row: Any, bottom_up: Any, vigilance: float, duration: float = 1.0, theta: float = 0.3
) -> Search:
    """ART 3's search for one row among fixed weights, which are (node, feature).

    Top-down weights are ten times the bottom-up ones, as in the paper.
    """
    row, weights = np.asarray(row, float), np.asarray(bottom_up, float)
    if row.ndim != 1 or weights.shape[1:] != row.shape or not np.isfinite(row).all():
        raise InputError("give one finite row, and weights with a row like it for each node")
    if not ((weights >= 0) & (_TOP_DOWN * weights <= _HEAVIEST)).all():
        raise InputError(f"weights must be from 0 to {_HEAVIEST // _TOP_DOWN}; rescale them")
    steps = round(number("duration", duration, STEP, 1000) / STEP)
    levels = number("theta", theta, 0, 1), number("vigilance", vigilance, 0, 1)
    circuit, sample = Circuit.at_rest(weights, _TOP_DOWN * weights), directions(row[None], 0)[0]
    search = Search(STEP * np.arange(steps), np.empty(steps), np.empty(steps, np.int64))
    run(circuit, sample, *levels, steps, np.ones(len(weights), bool), search.match, search.node)
    return search


class ART3Rule(DirectionRule):
    def __init__(self, params: Keys, features: int, measured: Keys) -> None:
        self.width, self.vigilance = 2 * features, number("vigilance", params["vigilance"], 0, 1)
        self.steps = _HOLD + round(number("search_time", params["search_time"], 0.1, 100) / STEP)
        self.beta = number("beta", params["beta"], 0, 1)
        self.constants = np.array([threshold(params["theta"], min(0.3, 0.9 * features**-0.5))])

    def allows(self, weights: np.ndarray) -> bool:
        return bool(((weights >= 0) & (weights <= _HEAVIEST)).all())

    def _learn_chunk(self, nodes: Nodes, samples: np.ndarray, tags: np.ndarray) -> np.ndarray:
        return np.array([self._learn_row(nodes, *row) for row in zip(samples, tags, strict=True)])

    def _learn_row(self, nodes: Nodes, sample: np.ndarray, tag: int) -> int:
        theta, features, count = self.constants[0], len(sample), nodes.count
        up, down = nodes.weights[:features], nodes.weights[features:]
        circuit = Circuit.at_rest(up[:, :count].T, down[:, :count].T)
        notes = np.empty(self.steps), np.empty(self.steps, np.int64)
        node = run(circuit, sample, theta, self.vigilance, _HOLD, nodes.tags[:count] == tag, *notes)
        if node != NO_NODE:
            up[:, node] += self.beta * (circuit.b[2, S] - up[:, node])
            down[:, node] += self.beta * (circuit.b[2, X] - down[:, node])
            return node
        pattern = sample * (sample >= theta)
        pattern /= np.linalg.norm(pattern)
        if count:
            # Field b's exaggeration can reset even a node that equals the row. A twin would too.
            first = int((pattern @ up[:, :count]).argmax())
            cosine = pattern @ up[:, first] / (E + np.linalg.norm(up[:, first]))
            if nodes.tags[first] == tag and np.sqrt((1 + cosine) / 2) >= self.vigilance:
                return first
        up[:, count] = SIGNAL * pattern
        down[:, count] = _TOP_DOWN * up[:, count]
        nodes.tags[count], nodes.count = tag, count + 1
        return count


@with_parameters(
    vigilance="ρ, from 0 to 1: the least cosine of half the angle between the input and feature "
    "fields. 0.98 allows 23°.",
    theta="θ, from 0 to 1. Features below it, once a row has unit length, are noise and count "
    "as 0. None is the paper's 0.3, or 0.9 / √M for more than nine features, so that no row is "
    "all noise.",
    beta="The learning rate, from 0 to 1. Each lesson sharpens a node's contrast, so a high rate "
    "moves nodes away from their rows and makes more of them.",
    search_time="How long a search may take before a new node is committed, from 0.1 to 100. It "
    "is simulated in steps of 0.005, and a resonance must then hold for 0.3.",
    **ORDER_HELP,
)
class ART3(DirectionModule):
    """A clusterer of the directions of rows, which searches by using up transmitter.

    Rows must not be negative. One with no feature that reaches θ belongs to no cluster: its node
    is -1. The paper gives no way to learn, so that part is artchip's own.

    >>> ART3(shuffle=False).fit_predict([[1, 0, 1], [30, 1, 32], [0, 5, 0]]).tolist()
    [0, 0, 1]
    """

    KIND, RULE = "ART3", ART3Rule

    def __init__(
        self,
        vigilance: float = 0.98,
        theta: float | None = None,
        beta: float = 0.1,
        search_time: float = 0.5,
        epochs: int = 1,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.vigilance = vigilance
        self.theta = theta
        self.beta = beta
        self.search_time = search_time
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state
