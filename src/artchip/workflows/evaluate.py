"""Rows to learn and rows to test, and the score of a network's answers."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from artchip.model.labels import assign_codes, sort_labels
from artchip.model.scaling import SaturationWarning


@dataclass(frozen=True)
class Split:
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    groups: np.ndarray | None = None  # of the training rows, where some belong together

    @classmethod
    def of(cls, workload: Any) -> "Split":
        return cls(workload.X_train, workload.y_train, workload.X_test, workload.y_test)

    @property
    def classes(self) -> np.ndarray:
        """Those of the training rows."""
        return pd.unique(self.y_train)

    @property
    def known(self) -> np.ndarray:
        """Which test rows are of those classes."""
        return pd.Index(self.y_test).isin(self.classes)

    def thinned(self, most: int) -> "Split":
        """At most this many rows on each side, drawn at random and kept in order."""
        train, test = (
            np.sort(np.random.default_rng(0).permutation(len(y))[:most])
            for y in (self.y_train, self.y_test)
        )
        sides = self.X_train[train], self.y_train[train], self.X_test[test], self.y_test[test]
        return Split(*sides, None if self.groups is None else self.groups[train])


@dataclass(frozen=True)
class Score:
    classes: np.ndarray
    confusion: np.ndarray  # rows are true classes, columns are answers

    @classmethod
    def of(cls, truth: np.ndarray, answers: np.ndarray, known: Any = ()) -> "Score":
        """`known` lists classes to show even if they occur in neither array."""
        classes = np.asarray(known)
        for labels in truth, answers:
            classes = assign_codes(classes, pd.unique(labels))[0]
        classes = sort_labels(classes)
        rows, columns = (pd.Index(classes).get_indexer(labels) for labels in (truth, answers))
        counts = np.bincount(rows * len(classes) + columns, minlength=len(classes) ** 2)
        return cls(classes, counts.reshape(len(classes), -1))

    @property
    def support(self) -> np.ndarray:
        return self.confusion.sum(axis=1)

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa, or None where truth and answers are all of one class."""
        rows = self.confusion.sum()
        chance = (self.support / rows) @ (self.confusion.sum(axis=0) / rows)
        return float((self.accuracy - chance) / (1 - chance)) if chance < 1 else None

    @property
    def recall(self) -> dict[Any, float | None]:
        """Each class's accuracy, or None where it has no test rows."""
        return self._right_among(self.support)

    @property
    def by_class(self) -> dict[Any, dict[str, Any]]:
        """Each class's precision, recall, F1 and rows. A ratio of no rows is None."""
        given = self.confusion.sum(axis=0)
        precision, recall = self._right_among(given), self.recall
        f1 = self._right_among((self.support + given) / 2)
        return {
            label: {"precision": precision[label], "recall": recall[label], "f1": f1[label]}
            | {"support": rows}
            for label, rows in zip(recall, self.support.tolist(), strict=True)
        }

    def _right_among(self, totals: np.ndarray) -> dict[Any, float | None]:
        columns = self.classes, self.confusion.diagonal(), totals
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return {label: right / total if total else None for label, right, total in rows}

    @property
    def mean_recall(self) -> float:
        return float(np.mean([recall for recall in self.recall.values() if recall is not None]))

    @property
    def majority(self) -> float:
        """The accuracy of always answering with the commonest class."""
        return float(self.support.max() / self.support.sum())


@contextmanager
def saturation_ignored() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SaturationWarning)
        yield
