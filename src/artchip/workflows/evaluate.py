"""Accuracy on rows that a network has not learned."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from artchip.data.samples import Samples
from artchip.model.labels import assign_codes, sort_labels
from artchip.model.scaling import SaturationWarning
from artchip.progress import Progress, silent

HELD_OUT = 0.25
STUDY_ROWS = 20_000  # a study fits dozens of networks, so by default it takes no more rows


@dataclass(frozen=True)
class Split:
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    @classmethod
    def of(cls, workload: Any) -> "Split":
        return cls(workload.X_train, workload.y_train, workload.X_test, workload.y_test)

    def thinned(self, most: int) -> "Split":
        """At most this many rows on each side, drawn at random and kept in order."""
        train, test = (
            np.sort(np.random.default_rng(0).permutation(len(y))[:most])
            for y in (self.y_train, self.y_test)
        )
        return Split(self.X_train[train], self.y_train[train], self.X_test[test], self.y_test[test])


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
    def recall(self) -> dict[Any, float | None]:
        """Each class's accuracy, or None where it has no test rows."""
        columns = self.classes, self.confusion.diagonal(), self.support
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return {label: right / tested if tested else None for label, right, tested in rows}

    @property
    def mean_recall(self) -> float:
        return float(np.mean([recall for recall in self.recall.values() if recall is not None]))

    @property
    def majority(self) -> float:
        """The accuracy of always answering with the commonest class."""
        return float(self.support.max() / self.support.sum())


@dataclass(frozen=True)
class Trial:
    """A network that learned one side of a split, and how it did on the other."""

    split: Split
    model: Any
    score: Score

    @classmethod
    def of(cls, model: Any, split: Split) -> "Trial":
        return cls(
            split, model, Score.of(split.y_test, model.predict(split.X_test), model.classes_)
        )


@contextmanager
def saturation_ignored() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SaturationWarning)
        yield


def hold_out(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None, seed: int = 0
) -> Split | None:
    """Hold out about a quarter of each class, in whole `groups` if they are given.

    Every class keeps a group to learn from. None means that nothing could be held out.
    """
    groups = np.arange(len(y)) if groups is None else groups
    sizes = np.bincount(groups)
    classes = np.empty(len(sizes), int)
    classes[groups] = pd.factorize(y)[0]
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.argsort(classes[order], kind="stable")]
    held = np.zeros(len(sizes), bool)
    for members in np.split(order, np.flatnonzero(np.diff(classes[order])) + 1):
        if len(members) > 1:
            # Smaller groups first, should a large one take most of the class away.
            members = members[np.argsort(2 * sizes[members] > sizes[members].sum(), kind="stable")]
            shares = np.cumsum(sizes[members]) / sizes[members].sum()
            held[members[: np.abs(shares[:-1] - HELD_OUT).argmin() + 1]] = True
    test = held[groups]
    return Split(X[~test], y[~test], X[test], y[test]) if test.any() else None


def split_rows(samples: Samples, test: Samples | None, seed: int = 0) -> Split | None:
    if test is None:
        return hold_out(samples.X, samples.labels, seed=seed)
    return Split(samples.X, samples.labels, test.X, test.labels)


def split_regions(samples: Samples, seed: int = 0) -> Split | None:
    """Hold out whole fields of a scene, whose pixels resemble each other more than the rest."""
    if samples.scene is None or samples.pixels is None:
        return None
    from artchip.data.pixels import regions

    grid, codes = samples.scene.grid, pd.factorize(samples.labels)[0]
    groups = regions(samples.pixels, codes, grid.height, grid.width)
    return hold_out(samples.X, samples.labels, groups, seed)


def try_out(estimator: Any, split: Split | None, progress: Progress = silent) -> Trial | None:
    if split is None:
        return None
    with saturation_ignored():
        model = clone(estimator).fit(split.X_train, split.y_train, progress=progress)
        return Trial.of(model, split)


def pinned(estimator: Any, split: Split) -> tuple[Any, Split]:
    """Settle the `auto` arguments once, so that trials differ only in what a study varies."""
    with saturation_ignored():
        model = clone(estimator).fit(split.X_train, split.y_train)
    ends = model.input_range_
    # Clipped beforehand, values cannot saturate in a worker, whose warnings we could not catch.
    X_train, X_test = (np.clip(X, *ends) for X in (split.X_train, split.X_test))
    settled = clone(estimator).set_params(vigilance=model.vigilance_, input_range=ends)
    return settled, Split(X_train, split.y_train, X_test, split.y_test)
