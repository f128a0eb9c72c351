"""What stands between a user's values and labels and a core's codes and tags."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from artchip.model.labels import Labels
from artchip.model.samples import check_labels, check_samples
from artchip.model.scaling import Encoded, Scaling, warn_saturated


class Model(BaseEstimator):
    """The columns to expect, in the form that scikit-learn's validation reads."""


@dataclass(frozen=True, eq=False)
class Coding:
    """A model's scaling and label table. A new class makes a new one."""

    scaling: Scaling
    labels: Labels
    feature_names: np.ndarray | None = None

    def encode(self, X: Any) -> Encoded:
        """Check a user's rows, and scale them to codes. Warns if any value saturates."""
        encoded = self.scaling.encode(check_samples(self._columns, X))
        warn_saturated(encoded.saturated)
        return encoded

    def assign(self, y: Any, rows: int, limit: int | None = None) -> tuple["Coding", np.ndarray]:
        """Check the labels of `rows` rows, and do as `Labels.assign`."""
        labels, tags = self.labels.assign(check_labels(y, rows), limit)
        return self if labels is self.labels else replace(self, labels=labels), tags

    @cached_property
    def _columns(self) -> Model:
        columns = Model()
        columns.n_features_in_ = len(self.scaling.low)
        if self.feature_names is not None:
            columns.feature_names_in_ = self.feature_names
        return columns
