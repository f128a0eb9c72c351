"""Fuzzy ART and ART1 as modules of the shared search. ART1 is Fuzzy ART on bits, uncomplemented."""

from typing import Any

import numpy as np

from artchip.errors import InputError
from artchip.model import ranges
from artchip.model.estimators.art1 import Binarizer
from artchip.model.estimators.checks import check_params
from artchip.model.family import search
from artchip.model.family.rule import Keys, Rule, number
from artchip.model.family.search import Layer
from artchip.model.kernels.jit import kernel, step
from artchip.model.scaling import Scaling, check_range, warn_saturated

# The arguments that only the chip's own estimators follow, with the values that stand here.
_ONLY = {"commit": "fast", "choice": "weber", "bits": 8, "frac_bits": None, "capacity": None}


@step
def _measure(layer: Layer, count: int, x: np.ndarray) -> None:
    overlaps, norms, size = layer.matches, layer.choices, 0.0
    for node in range(count):
        overlaps[node] = norms[node] = 0.0
    for i in range(len(x)):
        value, weights = x[i], layer.weights[i]
        size += value
        for node in range(count):
            overlaps[node] += min(value, weights[node])
            norms[node] += weights[node]
    for node in range(count):
        layer.choices[node] = overlaps[node] / (layer.constants[0] + norms[node])
        layer.matches[node] = overlaps[node] / size


@step
def _update(layer: Layer, node: int, x: np.ndarray, new: bool) -> None:
    for i in range(len(x)):
        weight = layer.weights[i, node]
        fall = layer.constants[1] * (weight - min(x[i], weight))
        layer.weights[i, node] = x[i] if new else weight - fall


@kernel
def _learn(layer: Layer, count: int, samples: Any, tags: Any, least: float, winners: Any) -> int:
    return search.learn(_measure, _update, layer, count, samples, tags, least, winners)


@kernel
def _classify(layer: Layer, count: int, samples: Any, winners: Any) -> None:
    search.classify(_measure, layer, count, samples, winners)


class _OverlapRule(Rule):
    _learn, _classify = staticmethod(_learn), staticmethod(_classify)

    def __init__(self, params: Keys, features: int, measured: Keys) -> None:
        check_params(**params)
        for name, only in _ONLY.items():
            if params.get(name, only) != only:
                raise InputError(
                    f"TaggedART needs its module's {name}={only!r}; SupervisedART takes others"
                )
        self.vigilance = number("vigilance", params["vigilance"], 0, 1)
        self.constants = np.array([params["alpha"] or 0.001, params.get("beta", 1)], float)


class FuzzyRule(_OverlapRule):
    def __init__(self, params: Keys, features: int, measured: Keys) -> None:
        super().__init__(params, features, measured)
        self.width = 2 * features
        self.scaling = Scaling(*check_range(measured["input_range"], features), params["bits"])

    @staticmethod
    def measure(params: Keys, X: np.ndarray, tags: np.ndarray, whole: bool) -> Keys:
        check_params(**params)
        if not whole:
            ranges.check_varies(X, params["input_range"], "input_range")
        scaling = ranges.choose_scaling(X, params["input_range"], params["bits"], tags)
        return {"input_range": (scaling.low, scaling.high)}

    def encode(self, X: np.ndarray) -> np.ndarray:
        rows = self.scaling.encode(X, float)
        warn_saturated(rows.saturated)
        return np.hstack([rows.codes, 1 - rows.codes])


class BinaryRule(_OverlapRule):
    IGNORES_ZEROS = True

    def __init__(self, params: Keys, features: int, measured: Keys) -> None:
        super().__init__(params, features, measured)
        self.width, self.binarizer = features, Binarizer(params["binarize"])

    def encode(self, X: np.ndarray) -> np.ndarray:
        return self.binarizer.encode(X, float).codes
