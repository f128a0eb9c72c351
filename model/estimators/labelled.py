"""Learning from labelled rows, for Supervised ART and Fuzzy ARTMAP alike."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import column_or_1d

from artchip.errors import InputError
from artchip.model.estimators import tuning as auto
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.estimators.checks import all_or_nothing
from artchip.model.estimators.confidence import confidence
from artchip.model.estimators.estimator import Arrays
from artchip.model.labels import as_labels, assign_codes, is_continuous, sort_labels
from artchip.model.results import Learned
from artchip.model.samples import as_input_error
from artchip.progress import Progress, silent


class LabelledEstimator(ClassifierMixin, BoxEstimator):
    classes_: np.ndarray

    def fit(self, X: Any, y: Any, *, progress: Progress = silent) -> Self:
        """Forget everything and learn these rows."""
        with all_or_nothing(self):
            samples = self._begin(X, whole=True)
            order = self._order(len(samples))
            targets = self._targets(self._check_y(y, len(samples))[order], whole=True)
            samples = samples[order]
            self.conflicts_ = count_conflicts(samples, codes_of(targets))
            self._fit(samples, targets, progress)
        return self

    def learn(self, X: Any, y: Any, *, progress: Progress = silent) -> Learned:
        """One pass in the order given, exactly as the chip learns."""
        first = not hasattr(self, "_network")
        with all_or_nothing(self, keep=not first):
            samples = self._begin(X, whole=False) if first else self._resume(X)
            targets = self._targets(self._check_y(y, len(samples)), whole=False)
            if first and self.vigilance == "auto":
                self.vigilance_ = auto.from_spread(self._network, samples)
            elif first:
                self.vigilance_ = float(str(self.vigilance))
        return self._learned(*self._teach(samples, targets, progress))

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """`learn`. A class may arrive at any time; `classes` only lists it early in `classes_`."""
        listed = None if classes is None else assign_codes([], classes)[0]
        self.learn(X, y)
        if listed is not None:
            self._list_classes(listed)
        return self

    def encode_labels(self, y: Any, rows: int) -> np.ndarray:
        """The class codes that the chip receives for `rows` labels. New classes are entered."""
        return self._targets(self._check_y(y, rows), whole=False)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A confidence for each of `classes_`, from how well its best node ranks.

        The winner's class always has the highest.
        """

        network = self._fitted
        # Listed classes that have not arrived have no code yet. They get the next ones.
        columns = assign_codes(self.code_labels_, self.classes_)[1]
        grain = 0.5**self.format_.bits
        return self._in_chunks(X, lambda rows: (confidence(network, rows, columns, grain),))[0]

    def _fit(self, samples: np.ndarray, targets: np.ndarray, progress: Progress) -> None:
        if self.vigilance == "auto":
            self.vigilance_ = auto.by_validation(
                self._empty, self._threshold, samples, codes_of(targets), progress
            )
        else:
            self.vigilance_ = float(str(self.vigilance))
        self._train(lambda report: self._teach(samples, targets, report), progress)

    def _teach(self, samples: np.ndarray, targets: np.ndarray, progress: Progress) -> Arrays:
        return self._network.learn(samples, targets, self._threshold(), progress)

    def _check_y(self, y: Any, rows: int) -> np.ndarray:
        if y is None:
            raise InputError("learning requires y to be passed, but the target y is None")
        with as_input_error():
            y = self._as_targets(y)
        if len(y) != rows:
            raise InputError(f"X has {rows} rows but y has {len(y)}; give one target a row")
        return y

    def _as_targets(self, y: Any) -> np.ndarray:
        y = as_labels(y)
        return y if y.ndim == 1 and y.dtype.kind != "c" else column_or_1d(y, warn=True)

    def _targets(self, y: np.ndarray, whole: bool) -> np.ndarray:
        """What `_teach` needs of `y`: here its class codes, with any new class entered."""
        labels, codes = assign_codes(self.code_labels_, y)
        if len(labels) > len(self.code_labels_):
            if is_continuous(labels):
                raise InputError(
                    "Unknown label type: y is continuous. Give whole numbers or text as labels, "
                    "or use FuzzyARTMAP(targets='analog')"
                )
            self._set_labels(labels)
        return codes

    def _set_labels(self, labels: np.ndarray) -> None:
        super()._set_labels(labels)
        self._list_classes([])

    def _list_classes(self, more: Any) -> None:
        labels = self.code_labels_
        for known in getattr(self, "classes_", []), more:
            labels = assign_codes(labels, known)[0]
        self.classes_ = sort_labels(labels)

    def _answers(self, places: np.ndarray) -> np.ndarray:
        return self.code_labels_.take(self._network.bank.codes.take(places))


def codes_of(targets: np.ndarray) -> np.ndarray:
    """Class codes as they are, or each row's strongest class if `targets` are memberships."""
    return targets if targets.ndim == 1 else targets.argmax(axis=1)


def count_conflicts(samples: np.ndarray, codes: np.ndarray) -> int:
    """How many rows equal a row of another class."""
    # A random linear hash of 16-bit words: two rows that differ collide once in 2^49 at worst.
    words = np.ascontiguousarray(samples).view(np.uint16)
    factors = np.random.default_rng(0).integers(1 << 64, size=words.shape[1], dtype=np.uint64)
    keys = np.einsum("ij,j->i", words, factors)
    order = np.argsort(keys)
    keys, codes = keys[order], codes[order]
    repeats = keys[1:] == keys[:-1]
    groups = np.cumsum(np.append(False, ~repeats))
    return int(
        np.bincount(groups)[np.unique(groups[1:][repeats & (codes[1:] != codes[:-1])])].sum()
    )
