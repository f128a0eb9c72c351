"""Gaussian ART (Williamson, 1996), in logarithms so that no number of features underflows.

A node's weights are its M means, its M variances, its count n, and log(n / Πσ).
"""

from typing import Any

import numpy as np

from artchip.errors import InputError
from artchip.model.estimators.manual import with_parameters
from artchip.model.family import search
from artchip.model.family.base import ORDER_HELP, Module
from artchip.model.family.rule import Keys, Rule, number
from artchip.model.family.search import Layer
from artchip.model.kernels.jit import kernel, step

_SIGMA = 0.5  # of each feature's standard deviation
_LARGEST = 1e100  # of a value, a deviation or its inverse, so that squares stay finite


@step
def _measure(layer: Layer, count: int, x: np.ndarray) -> None:
    matches = layer.matches
    for node in range(count):
        matches[node] = 0.0
    for i in range(len(x)):
        value, means, variances = x[i], layer.weights[i], layer.weights[len(x) + i]
        for node in range(count):
            matches[node] += (value - means[node]) ** 2 / variances[node]
    for node in range(count):
        matches[node] *= -0.5
        layer.choices[node] = matches[node] + layer.weights[-1, node]


@step
def _update(layer: Layer, node: int, x: np.ndarray, new: bool) -> None:
    weights, m = layer.weights, len(x)
    n = 1.0 if new else weights[-2, node] + 1
    rate, product, logs = 1 / n, 1 / n**2, 0.0
    for i in range(m):
        mean, variance = x[i], layer.constants[i]
        if not new:
            mean = weights[i, node] + rate * (x[i] - weights[i, node])
            variance = (1 - rate) * weights[m + i, node] + rate * (x[i] - mean) ** 2
        weights[i, node], weights[m + i, node] = mean, variance
        product *= variance
        if not 1e-50 < product < 1e50:  # logarithms are slow, so take one only when it is needed
            product, logs = 1.0, logs + np.log(product)
    weights[-2, node], weights[-1, node] = n, -0.5 * (logs + np.log(product))


@kernel
def _learn(layer: Layer, count: int, samples: Any, tags: Any, least: float, winners: Any) -> int:
    return search.learn(_measure, _update, layer, count, samples, tags, least, winners)


@kernel
def _classify(layer: Layer, count: int, samples: Any, winners: Any) -> None:
    search.classify(_measure, layer, count, samples, winners)


def _deviations(sigma: Any, features: int) -> np.ndarray:
    try:
        values = np.broadcast_to(np.asarray(sigma), features)
    except ValueError:
        values = np.array("")
    if values.dtype.kind in "iuf":
        values = values.astype(float)
        if ((values >= 1 / _LARGEST) & (values <= _LARGEST)).all():
            return values
    raise InputError(
        f"sigma must be 'auto', a number from 1e-100 to 1e100, or {features} of them, "
        f"one a feature, not {sigma!r:.60}"
    )


def _check_size(X: np.ndarray) -> None:
    if max(X.max(initial=0), -X.min(initial=0)) > _LARGEST:
        raise InputError("X has values beyond ±1e100, whose squares would overflow; rescale it")


class GaussianRule(Rule):
    # A node's own rows lie about √M deviations from its mean, and 'auto' admits this many more.
    MARGIN = 3
    _learn, _classify = staticmethod(_learn), staticmethod(_classify)

    def __init__(self, params: Keys, features: int, measured: Keys) -> None:
        self.width = 2 * features + 2
        self.constants = _deviations(measured["sigma"], features) ** 2
        if isinstance(level := params["vigilance"], str) and level == "auto":
            self.vigilance = -0.5 * (features**0.5 + self.MARGIN) ** 2
        else:
            level = number("vigilance", level, 0, 1, " or 'auto'")
            self.vigilance = np.log(level) if level else -np.inf

    @staticmethod
    def measure(params: Keys, X: np.ndarray, tags: np.ndarray, whole: bool) -> Keys:
        if not (isinstance(sigma := params["sigma"], str) and sigma == "auto"):
            return {"sigma": _deviations(sigma, X.shape[1])}
        _check_size(X)
        varies = (X[0] != X).any(axis=0)
        if not (whole or varies.any()):
            raise InputError(
                "the first batch cannot define sigma, because nothing varies in it; "
                "give sigma a number, or start with more rows"
            )
        spread = X.std(axis=0)
        spread[~varies] = spread[varies].mean() if varies.any() else 1
        return {"sigma": np.maximum(_SIGMA * spread, 1 / _LARGEST)}

    def encode(self, X: np.ndarray) -> np.ndarray:
        _check_size(X)
        return X.copy()

    def allows(self, weights: np.ndarray) -> bool:
        return bool((weights[:, len(self.constants) : -1] > 0).all())


class TaggedGaussianRule(GaussianRule):
    MARGIN = 0  # a classifier gains by splitting what a clusterer should keep whole


@with_parameters(
    vigilance="ρ, from 0 to 1: the least exp(−½ Σ ((x − μ) / σ)²) at which a node learns. "
    f"'auto' admits rows within √M + {GaussianRule.MARGIN} deviations of the mean, for M features, "
    "or within √M under TaggedART.",
    sigma="A new node's standard deviation, in the units of X: a number, or one a feature. "
    f"'auto' is {_SIGMA:g} of each feature's own in the first rows.",
    **ORDER_HELP,
)
class GaussianART(Module):
    """A clusterer whose categories are Gaussians, each with a deviation for every feature.

    >>> GaussianART(sigma=1, shuffle=False).fit_predict([[0, 1], [1, 0], [9, 9]]).tolist()
    [0, 0, 1]
    """

    KIND, RULE = "GaussianART", GaussianRule

    def __init__(
        self,
        vigilance: float | str = "auto",
        sigma: Any = "auto",
        epochs: int = 1,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.vigilance = vigilance
        self.sigma = sigma
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state

    @property
    def means_(self) -> np.ndarray:
        """Each node's mean, as (node, feature)."""
        return self.weights_[:, : self.n_features_in_]

    @property
    def deviations_(self) -> np.ndarray:
        """Each node's standard deviations, as (node, feature)."""
        return np.sqrt(self.weights_[:, self.n_features_in_ : -2])

    @property
    def counts_(self) -> np.ndarray:
        """How many rows each node has learned."""
        return self.weights_[:, -2].astype(np.int64)
