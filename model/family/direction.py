"""What ART 2 and ART 3 share: they see a row's direction, without its features below θ.

A node's first M weights are its bottom-up ones, and the rule's first constant is θ.
"""

from typing import Any

import numpy as np

from artchip.errors import InputError
from artchip.model.family import search
from artchip.model.family.base import Module
from artchip.model.family.rule import Rule, number
from artchip.model.family.search import Layer
from artchip.model.kernels.jit import kernel, step


@step
def choose(layer: Layer, count: int, x: np.ndarray) -> None:
    """Set each choice value: the input field at rest, times the node's bottom-up weights."""
    u, choices = layer.work[0], layer.choices
    for i in range(len(x)):
        u[i] = x[i] if x[i] >= layer.constants[0] else 0.0
    size = search.norm(u) or 1.0
    for node in range(count):
        choices[node] = 0.0
    for i in range(len(x)):
        u[i] /= size
        value, weights = u[i], layer.weights[i]
        if value:
            for node in range(count):
                choices[node] += value * weights[node]


@kernel
def _classify(layer: Layer, count: int, samples: Any, winners: Any) -> None:
    search.classify(choose, layer, count, samples, winners)


def threshold(theta: Any, default: float) -> float:
    return default if theta is None else number("theta", theta, 0, 1, " or None")


def directions(X: np.ndarray, theta: float) -> np.ndarray:
    """Each row at unit length, or as zeros if none of it reaches θ."""
    for row, column in np.argwhere(X < 0)[:1]:
        raise InputError(
            f"Negative values in data, first at row {row}, column {column}: ART 2 and ART 3 take "
            "none. Shift X, as MinMaxScaler(clip=True) does, or use GaussianART"
        )
    peaks = X.max(axis=1, keepdims=True)
    X = np.divide(X, np.where(peaks > 0, peaks, 1), order="C")  # so that no square overflows
    X /= np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1)
    X[X.max(axis=1) < theta] = 0
    return X


class DirectionRule(Rule):
    IGNORES_ZEROS = True
    _classify = staticmethod(_classify)

    def encode(self, X: np.ndarray) -> np.ndarray:
        return directions(X, self.constants[0])


class DirectionModule(Module):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
