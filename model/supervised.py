"""Supervised ART-I (`memory="tags"`) and Supervised ART-II (`memory="stacks"`)."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import column_or_1d

from artchip.errors import InputError
from artchip.model import vigilance as auto
from artchip.model.base import BoxEstimator
from artchip.model.checks import all_or_nothing, as_input_error
from artchip.model.labels import as_labels, assign_codes, is_continuous, sort_labels
from artchip.model.results import Learned
from artchip.progress import Progress, silent


class SupervisedART(ClassifierMixin, BoxEstimator):
    """A classifier whose nodes are labelled boxes, and which learns exactly as the chip does.

    docs/python.md describes the arguments and the fitted attributes.
    """

    def __init__(
        self,
        vigilance: float | str = "auto",
        beta: float = 1.0,
        alpha: float = 0.001,
        dynamics: str = "flying",
        memory: str = "tags",
        commit: str = "fast",
        choice: str = "weber",
        arithmetic: str = "fixed",
        bits: int = 8,
        frac_bits: int | None = None,
        capacity: int | None = None,
        stack_depth: int | list[int] | None = None,
        input_range: Any = "auto",
        budget: int | None = None,
        epochs: int = 1,
        shuffle: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.vigilance = vigilance
        self.beta = beta
        self.alpha = alpha
        self.dynamics = dynamics
        self.memory = memory
        self.commit = commit
        self.choice = choice
        self.arithmetic = arithmetic
        self.bits = bits
        self.frac_bits = frac_bits
        self.capacity = capacity
        self.stack_depth = stack_depth
        self.input_range = input_range
        self.budget = budget
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, *, progress: Progress = silent) -> Self:
        """Forget everything and learn these rows."""
        with all_or_nothing(self):
            samples = self._begin(X, whole=True)
            order = self._order(len(samples))
            codes = self._code(check_labels(y, len(samples))[order])
            samples = samples[order]
            self.conflicts_ = count_conflicts(samples, codes)
            if self.budget is not None:
                from artchip.model.budget import fit_budget

                wide = samples.astype(np.int64 if self._network.rule.exact else np.float64)
                weights, node_codes, self.vigilance_ = fit_budget(self, wide, codes)
                self._install(weights, node_codes)
                return self
            if self.vigilance == "auto":
                self.vigilance_ = auto.by_validation(
                    self._empty, self._threshold, samples, codes, progress
                )
            else:
                self.vigilance_ = float(str(self.vigilance))
            for epoch in range(self.epochs):
                if epoch:
                    self._drop_duplicates()
                self._network.learn(samples, codes, self._threshold(), progress)
        return self

    def learn(self, X: Any, y: Any, *, progress: Progress = silent) -> Learned:
        """One pass in the order given, exactly as the chip learns."""
        if hasattr(self, "_network"):
            samples = self._resume(X)
            codes = self._code(check_labels(y, len(samples)))
        else:
            with all_or_nothing(self):
                samples = self._begin(X, whole=False)
                codes = self._code(check_labels(y, len(samples)))
                if self.vigilance == "auto":
                    self.vigilance_ = auto.from_spread(self._network, samples)
                else:
                    self.vigilance_ = float(str(self.vigilance))
        return self._learned(*self._network.learn(samples, codes, self._threshold(), progress))

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """`learn`. A class may arrive at any time; `classes` only lists it early in `classes_`."""
        self.learn(X, y)
        if classes is not None:
            self.classes_ = sort_labels(assign_codes(self.classes_, classes)[0])
        return self

    def _code(self, y: np.ndarray) -> np.ndarray:
        labels, codes = assign_codes(self.code_labels_, y)
        if len(labels) > len(self.code_labels_):
            if is_continuous(labels):
                raise InputError(
                    "Unknown label type: y is continuous. Give whole numbers or text as labels, "
                    "or use FuzzyARTMAP(targets='analog')"
                )
            listed = self.classes_
            self._set_labels(labels)
            self.classes_ = sort_labels(assign_codes(labels, listed)[0])
        return codes

    def _drop_duplicates(self) -> None:
        weights, codes = self._network.nodes()
        _, firsts = np.unique(np.column_stack([codes, weights]), axis=0, return_index=True)
        firsts.sort()
        self._install(weights[firsts], codes[firsts])


def check_labels(y: Any, rows: int) -> np.ndarray:
    if y is None:
        raise InputError("learning requires y to be passed, but the target y is None")
    with as_input_error():
        y = as_labels(y)
        if y.ndim != 1 or y.dtype.kind == "c":
            y = column_or_1d(y, warn=True)
    if len(y) != rows:
        raise InputError(f"X has {rows} rows but y has {len(y)} labels; give one label a row")
    return y


def count_conflicts(samples: np.ndarray, codes: np.ndarray) -> int:
    """How many rows equal a row of another class."""
    keys = np.ascontiguousarray(samples).view(f"V{samples.shape[1] * samples.itemsize}").ravel()
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    mixed = np.zeros(len(firsts), bool)
    mixed[groups[codes != codes[firsts][groups]]] = True
    return int(mixed[groups].sum())
