"""What sets one network apart from another, and the nodes that its rule works on."""

import numbers
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from artchip.errors import InputError
from artchip.model.family.search import NO_NODE, Layer

Keys = dict[str, Any]

# Rows a kernel call: room is made for all of them to commit, and Ctrl-C waits for the call.
_CHUNK = 1024


def number(name: str, value: Any, low: float, high: float, otherwise: str = "") -> float:
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (real and low <= value <= high):
        raise InputError(
            f"{name} must be a number from {low:g} to {high:g}{otherwise}, not {value!r:.60}"
        )
    return float(value)


class Nodes:
    """Weights, a column a node, and tags. Only the first `count` are in use."""

    def __init__(self, weights: np.ndarray, tags: Any) -> None:
        self.weights = np.array(weights.T, float, order="C")
        self.tags = np.array(tags, np.int64)
        self.count = len(weights)

    def reserve(self, more: int) -> None:
        """Make room for this many new nodes. A memory-mapped pickle is copied, to be writable."""
        if self.count + more > len(self.tags) or not self.weights.flags.writeable:
            # Odd, because rows that lie a power of two apart would share cache sets.
            room = (self.count + more + self.count // 2) | 1
            weights, tags = np.zeros((len(self.weights), room)), np.zeros(room, np.int64)
            weights[:, : self.count] = self.weights[:, : self.count]
            tags[: self.count] = self.tags[: self.count]
            self.weights, self.tags = weights, tags


class Rule(ABC):
    """A module's checked arguments, with its way of learning and classifying.

    `measured` is what `measure` took from the first rows, under the model file's keys.
    """

    IGNORES_ZEROS: ClassVar[bool] = False  # whether a sample of zeros is no pattern at all
    _learn: ClassVar[Any]  # kernels made from search.learn and search.classify
    _classify: ClassVar[Any]

    width: int  # weights a node
    vigilance: float  # in the units of the kernels' matches
    constants: np.ndarray

    @abstractmethod
    def __init__(self, params: Keys, features: int, measured: Keys) -> None: ...

    @staticmethod
    def measure(params: Keys, X: np.ndarray, tags: np.ndarray, whole: bool) -> Keys:
        """What the first rows decide for good. They are all there are if `whole`."""
        return {}

    @abstractmethod
    def encode(self, X: np.ndarray) -> np.ndarray:
        """Finite rows of floats as samples, in a new array."""

    def allows(self, weights: np.ndarray) -> bool:
        """Whether learning could have made these nodes, a row each."""
        return bool((weights >= 0).all())

    def learn(self, nodes: Nodes, samples: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """The node that learns each sample."""
        winners, rows = np.full(len(samples), NO_NODE), np.flatnonzero(self.patterns(samples))
        for start in range(0, len(rows), _CHUNK):
            part = rows[start : start + _CHUNK]
            nodes.reserve(len(part))
            winners[part] = self._learn_chunk(nodes, samples.take(part, axis=0), tags[part])
        return winners

    def classify(self, nodes: Nodes, samples: np.ndarray) -> np.ndarray:
        """Each sample's winner, whatever its match."""
        winners = np.empty(len(samples), np.int64)
        nodes.reserve(0)
        self._classify(self._layer(nodes, samples), nodes.count, samples, winners)
        return winners

    def patterns(self, samples: np.ndarray) -> np.ndarray:
        """Which samples the network can see."""
        return np.asarray(samples.any(axis=1) | (not self.IGNORES_ZEROS))

    def _learn_chunk(self, nodes: Nodes, samples: np.ndarray, tags: np.ndarray) -> np.ndarray:
        layer, winners = self._layer(nodes, samples), np.empty(len(samples), np.int64)
        nodes.count = self._learn(layer, nodes.count, samples, tags, self.vigilance, winners)
        return winners

    def _layer(self, nodes: Nodes, samples: np.ndarray) -> Layer:
        (choices, matches), work = np.empty((2, len(nodes.tags))), np.empty((4, samples.shape[1]))
        return Layer(self.constants.copy(), nodes.weights, nodes.tags, choices, matches, work)
