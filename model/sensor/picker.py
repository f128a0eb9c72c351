"""A network that picks its own features, so that a fold measures the picking as well."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from artchip.model.results import Classified
from artchip.model.scaling import on_grid
from artchip.model.sensor.front_end import FrontEnd
from artchip.model.sensor.picking import pick

_BLOCKS = 5


class Picker(BaseEstimator):
    """X has all of `front_end`'s features. `network_` takes only its own `front_end_`'s."""

    def __init__(self, network: Any, front_end: FrontEnd, max_features: int) -> None:
        self.network = network
        self.front_end = front_end
        self.max_features = max_features

    def fit(self, X: np.ndarray, y: Any = None, groups: Any = None, **options: Any) -> Self:
        picked = pick(self.front_end, X, y, self.max_features)
        ends = tuple(end.tolist() for end in on_grid(picked.input_range, self.network.bits))
        labels = () if y is None else (y, _takes(pd.factorize(y)[0], groups))
        self.columns_, self.network_ = picked.columns, clone(self.network)
        self.network_.set_params(input_range=ends).fit(X[:, self.columns_], *labels, **options)
        self.network_.front_end_ = self.front_end.keeping(self.columns_)
        return self

    @property
    def estimators_(self) -> list[Any]:
        return [self.network_]

    def classify(self, X: np.ndarray) -> Classified:
        return self.network_.classify(X[:, self.columns_])


def _takes(tags: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Which windows are too alike to test each other: a group's or, for a class that has only one
    group, those of a stretch of time.
    """
    groups = np.zeros(len(tags), int) if groups is None else pd.factorize(groups)[0]
    by_class = pd.Series(groups).groupby(tags)
    blocks = tags * _BLOCKS + by_class.cumcount() * _BLOCKS // by_class.transform("size")
    return np.where(by_class.transform("nunique") > 1, groups, groups.max() + 1 + blocks)
