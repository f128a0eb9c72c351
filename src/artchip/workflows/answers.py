"""Classify a whole table or scene, on the model or on a chip."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from artchip.data.columns import feature_values
from artchip.data.export import write_table
from artchip.data.schema import Schema
from artchip.data.table import Table, distinct
from artchip.errors import InputError
from artchip.model.scaling import warn_saturated
from artchip.workflows.evaluate import saturation_ignored
from artchip.workflows.parallel import Workers

if TYPE_CHECKING:
    from artchip.data.classmap import Legend
    from artchip.data.scene import Scene

_CHUNK_VALUES = 1 << 20


class Answers(NamedTuple):
    place: np.ndarray  # the winner's class, as a place in `Classifier.classes`
    match: np.ndarray  # from 0 to 1
    familiar: np.ndarray


@dataclass
class Tally:
    counts: np.ndarray  # answers given, by class
    unfamiliar: int = 0
    missing: int = 0
    saturated: int = 0

    def add(self, other: "Tally") -> None:
        self.counts = self.counts + other.counts
        self.unfamiliar += other.unfamiliar
        self.missing += other.missing
        self.saturated += other.saturated


@dataclass(frozen=True)
class Classifier:
    model: Any
    schema: Schema
    reject: bool = False  # give no class to what is unfamiliar
    level: float | None = None  # the match that makes an input familiar; None for the vigilance
    chip: Any = None  # answers in the model's place

    @cached_property
    def classes(self) -> np.ndarray:
        return np.arange(self.model.n_nodes_) if is_clusterer(self.model) else self.model.classes_

    @property
    def names(self) -> list[str]:
        return [self.schema.name(label) for label in self.classes.tolist()]

    def answer(self, X: np.ndarray) -> Answers:
        result = (self.chip or self.model).classify(X, level=self.level)
        member = members(self.model)[0]
        exact = member.rules_.arithmetic == "fixed"
        most = member.format_.input_norm if exact else member.n_features_in_
        return Answers(self._places(result.label), result.overlap / most, result.familiar)

    def _places(self, labels: np.ndarray) -> np.ndarray:
        if self.classes.dtype.kind == "U":  # pandas would first make an object of each
            return np.searchsorted(self.classes, labels)
        if self.classes.dtype.kind in "iu" and 0 <= self.classes[0] <= self.classes[-1] < 1 << 16:
            places = np.zeros(int(self.classes[-1]) + 1, np.intp)  # a look-up beats hashing
            places[self.classes] = np.arange(len(self.classes))
            return places.take(labels)
        return pd.Index(self.classes).get_indexer(labels)

    def tally(self, X: np.ndarray, answers: Answers, missing: int = 0) -> Tally:
        given = answers.place[answers.familiar] if self.reject else answers.place
        return Tally(
            counts=np.bincount(given, minlength=len(self.classes)),
            unfamiliar=len(X) - int(np.count_nonzero(answers.familiar)),
            missing=missing,
            saturated=_outside(X, *members(self.model)[0].input_range_),
        )


def members(model: Any) -> list[Any]:
    """The networks of a model: its voters, or itself."""
    return getattr(model, "estimators_", [model])


def count_nodes(model: Any) -> int:
    return sum(member.n_nodes_ for member in members(model))


def is_clusterer(model: Any) -> bool:
    return model.__sklearn_tags__().estimator_type == "clusterer"


def _outside(X: np.ndarray, low: np.ndarray, high: np.ndarray) -> int:
    """Counted here because a worker's SaturationWarning does not come back with its result."""
    if X.dtype == np.uint8 and low.max() <= 0 and high.min() >= 255:
        return 0
    return int(np.count_nonzero(low > X) + np.count_nonzero(high < X))


def classify_table(
    classifier: Classifier, table: Table, features: list[str], path: Path, workers: Workers
) -> Tally:
    """Write a row for each of the table's: its other columns, then the answer."""
    X, complete = feature_values(table, features)
    if not complete.any():
        raise InputError(f"{table.path} has no complete row. {' '.join(table.notes)}")
    X = X[complete]
    chunks = np.array_split(X, X.size // _CHUNK_VALUES + 1)
    with saturation_ignored():
        parts = list(workers.map("Classifying", classifier.answer, chunks))
    answers = Answers(*map(np.concatenate, zip(*parts, strict=True)))
    # No label is ever empty, so an empty cell cannot be taken for a class.
    predicted, status = (
        np.full(len(complete), "", object),
        np.full(len(complete), "missing", object),
    )
    match = np.full(len(complete), np.nan)
    labels = np.array([str(label) for label in classifier.classes.tolist()], object)[answers.place]
    predicted[complete] = np.where(answers.familiar | (not classifier.reject), labels, "")
    otherwise = "rejected" if classifier.reject else "unfamiliar"
    status[complete] = np.where(answers.familiar, "familiar", otherwise)
    match[complete] = answers.match.round(6)
    ours = {"predicted": predicted, "match": match, "status": status}
    carried = table.cells.drop(columns=features)
    carried.columns = distinct([*ours, *carried.columns])[len(ours) :]
    write_table(path, carried.assign(**ours))
    tally = classifier.tally(X, answers, len(complete) - len(X))
    warn_saturated(tally.saturated)
    return tally


def classify_scene(
    classifier: Classifier, scene: "Scene", path: Path, workers: Workers, match: bool = False
) -> Tally:
    """Write the class map, holding only a few windows in memory at a time."""
    from artchip.data.classmap import Legend, write_class_map

    legend = Legend.of(classifier.classes, classifier.names, match)
    total = Tally(np.zeros(len(classifier.classes), int))
    windows = list(scene.windows())
    work = partial(_classify_window, classifier, scene, legend, match)

    def tiles() -> Generator[tuple[Any, np.ndarray]]:
        results = workers.map("Classifying", work, windows)
        for window, (tile, tally) in zip(windows, results, strict=True):
            total.add(tally)
            yield window, tile

    with saturation_ignored(), closing(tiles()) as stream:
        write_class_map(path, scene, legend, stream, match)
    warn_saturated(total.saturated)
    return total


def _classify_window(
    classifier: Classifier, scene: "Scene", legend: "Legend", match: bool, window: Any
) -> tuple[np.ndarray, Tally]:
    from artchip.data.classmap import MATCH_STEPS

    values, valid = scene.read(window)
    tile = np.full((1 + match, *valid.shape), legend.nodata, legend.values.dtype)
    tally = Tally(np.zeros(len(classifier.classes), int), missing=int(np.count_nonzero(~valid)))
    # A few rows at a time, since a pixel's answer takes ten times the memory of its bands.
    step = max(1, _CHUNK_VALUES // values[:, 0].size)
    for top in range(0, len(valid), step):
        rows = slice(top, top + step)
        X = valid_pixels(values[:, rows], valid[rows])
        if not len(X):
            continue
        answers = classifier.answer(X)
        classes = legend.values[answers.place]
        if classifier.reject:
            classes[~answers.familiar] = legend.unknown
        tile[0, rows][valid[rows]] = classes
        if match:
            tile[1, rows][valid[rows]] = np.rint(answers.match * MATCH_STEPS)
        tally.add(classifier.tally(X, answers))
    return tile, tally


def valid_pixels(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """A row for each valid pixel of what `Scene.read` returns."""
    planes = values.reshape(len(values), -1) if valid.all() else (plane[valid] for plane in values)
    return np.column_stack(list(planes))
