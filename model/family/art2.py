"""ART 2 (Carpenter and Grossberg, 1987), with fast learning.

Fast learning leaves a node's bottom-up and top-down weights equal, so it keeps one vector z.
Uncommitted nodes' bottom-up weights are taken as small enough for every other to be tried first.
"""

from typing import Any

import numpy as np

from artchip.errors import InputError
from artchip.model.estimators.manual import with_parameters
from artchip.model.family import search
from artchip.model.family.base import ORDER_HELP
from artchip.model.family.direction import DirectionModule, DirectionRule, choose, threshold
from artchip.model.family.rule import Keys, number
from artchip.model.family.search import Layer, norm
from artchip.model.kernels.jit import kernel, step
from artchip.model.rules import FLOAT_EPSILON

# The field is at rest once an iteration moves u by less than this. Learning takes about a thousand.
_REST, _MOST_ITERATIONS = 1e-7, 20_000


@step
def _measure(layer: Layer, count: int, x: np.ndarray) -> None:
    choose(layer, count, x)
    c, d = layer.constants[3], layer.constants[4]
    # With p = u + d·z, ‖u‖ = 1 and ‖z‖ = 1 / (1 − d), ‖r‖ follows from u·z.
    for node in range(count):
        along = 1 + d * layer.choices[node]  # u·p
        square = 2 * along - 1 + (d / (1 - d)) ** 2  # ‖p‖²
        size = np.sqrt(1 + 2 * c * along + c * c * square)
        layer.matches[node] = size / (1 + c * np.sqrt(square))


@step
def _iterate(layer: Layer, x: np.ndarray, z: np.ndarray) -> float:
    """Take the input field once round its loops. Return how far u moved."""
    theta, a, b, d = layer.constants[0], layer.constants[1], layer.constants[2], layer.constants[4]
    u, w, p = layer.work[0], layer.work[1], layer.work[2]
    for i in range(len(x)):
        w[i], p[i] = x[i] + a * u[i], u[i] + d * z[i]
    to_x, to_q = 1 / norm(w), 1 / (norm(p) or 1.0)
    for i in range(len(x)):
        lower, upper = w[i] * to_x, p[i] * to_q
        w[i] = (lower if lower >= theta else 0.0) + b * (upper if upper >= theta else 0.0)
    to_u = 1 / (norm(w) or 1.0)
    for i in range(len(x)):
        p[i], u[i] = w[i] * to_u - u[i], w[i] * to_u
    return norm(p)


@step
def _update(layer: Layer, node: int, x: np.ndarray, new: bool) -> None:
    """Settle the field under the node's weights, then let both run to rest: z = u / (1 − d).

    The field starts as `choose` left it.
    """
    u, z, gain = layer.work[0], layer.work[3], 1 / (1 - layer.constants[4])
    for i in range(len(x)):
        z[i] = 0.0 if new else layer.weights[i, node]
    for learning in range(2):
        for _ in range(_MOST_ITERATIONS):
            if learning:
                for i in range(len(x)):
                    z[i] = gain * u[i]
            if _iterate(layer, x, z) < _REST:
                break
    for i in range(len(x)):
        layer.weights[i, node] = gain * u[i]


@kernel
def _learn(layer: Layer, count: int, samples: Any, tags: Any, least: float, winners: Any) -> int:
    return search.learn(_measure, _update, layer, count, samples, tags, least, winners)


class ART2Rule(DirectionRule):
    _learn = staticmethod(_learn)

    def __init__(self, params: Keys, features: int, measured: Keys) -> None:
        self.width, self.vigilance = features, number("vigilance", params["vigilance"], 0, 1)
        a, b = (number(name, params[name], 0.1, 20) for name in "ab")
        c, d = number("c", params["c"], 0.001, 100), number("d", params["d"], 0.001, 0.999)
        if c * d / (1 - d) > 1 + FLOAT_EPSILON:
            raise InputError(
                f"c·d / (1 − d) must not exceed 1, and is {c * d / (1 - d):.3g}; lower c or d"
            )
        # A hair lower, so that rounding cannot blank a row whose features are all equal.
        theta = threshold(params["theta"], features**-0.5) * (1 - FLOAT_EPSILON)
        self.constants = np.array([theta, a, b, c, d])


@with_parameters(
    vigilance="ρ, from 0 to 1: the least ‖r‖ at which a node learns. With the default c and d, "
    "‖r‖ is 0.98 for a row 25° from the node, and never below 0.74.",
    theta="θ, from 0 to 1. Features below it, once a row has unit length, are noise and count "
    "as 0. None is the paper's 1 / √M, for M features.",
    a="The gain of the input field's lower loop, from 0.1 to 20.",
    b="The gain of its upper loop, from 0.1 to 20.",
    c="The weight of the top-down pattern in the match. c·d / (1 − d) must not exceed 1.",
    d="An active node's output, between 0 and 1.",
    **ORDER_HELP,
)
class ART2(DirectionModule):
    """A clusterer of the directions of rows, which must not be negative.

    A row with no feature that reaches θ belongs to no cluster: its node is -1.

    >>> ART2(shuffle=False).fit_predict([[1, 0, 1], [30, 1, 32], [0, 5, 0]]).tolist()
    [0, 0, 1]
    """

    KIND, RULE = "ART2", ART2Rule

    def __init__(
        self,
        vigilance: float = 0.98,
        theta: float | None = None,
        a: float = 10.0,
        b: float = 10.0,
        c: float = 0.1,
        d: float = 0.9,
        epochs: int = 1,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.vigilance = vigilance
        self.theta = theta
        self.a = a
        self.b = b
        self.c = c
        self.d = d
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state
