"""A model's or a chip's answers, in the form that tables, maps and reports use."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from artchip.data.legend import Legend
from artchip.data.names import distinct
from artchip.data.schema import Schema
from artchip.workflows.evaluate import saturation_ignored

_NEAR = 0.02  # of the features' ranges, on average


class Answers(NamedTuple):
    place: np.ndarray  # the winner's class, as a place in `Classifier.classes`
    match: np.ndarray  # from 0 to 1
    familiar: np.ndarray
    distance: np.ndarray  # from the winner's box, in weight steps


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
    level: float | None = None  # the match that makes an input familiar; None for the model's rule
    chip: Any = None  # answers in the model's place

    @cached_property
    def classes(self) -> np.ndarray:
        return np.arange(self.model.n_nodes_) if is_clusterer(self.model) else self.model.classes_

    @cached_property
    def legend(self) -> Legend:
        return self.schema.legend(self.classes)

    @property
    def _full_match(self) -> int:
        member = members(self.model)[0]
        exact = member.rules_.arithmetic == "fixed"
        return member.format_.input_norm if exact else member.n_features_in_

    def answer(self, X: np.ndarray) -> Answers:
        result = (self.chip or self.model).classify(X, level=self.level)
        match = result.overlap / self._full_match
        return Answers(self._places(result.label), match, result.familiar, result.distance)

    def columns(self, answers: Answers) -> dict[str, np.ndarray]:
        """What a table gets for each answer."""
        labels = np.array([str(label) for label in self.classes.tolist()], object)[answers.place]
        otherwise = "rejected" if self.reject else "unfamiliar"
        return {
            # No label is ever empty, so an empty cell cannot be taken for a class.
            "predicted": np.where(answers.familiar | (not self.reject), labels, ""),
            "match": answers.match.round(6),
            "status": np.where(answers.familiar, "familiar", otherwise),
            "distance": answers.distance.round(6),
        }

    @staticmethod
    def beside(carried: pd.DataFrame, ours: dict[str, np.ndarray]) -> pd.DataFrame:
        """The user's columns, renamed if they clash, and then ours."""
        names = distinct([*ours, *carried.columns])[len(ours) :]
        return carried.set_axis(names, axis=1).assign(**ours)

    def recognises(self, X: np.ndarray, label: Any) -> bool:
        """Whether most rows lie where the model has seen this class."""
        with saturation_ignored():
            result = self.model.classify(X)
        # At a low vigilance everything is familiar, so nearness is asked for as well.
        near = result.familiar & (result.distance <= _NEAR * self._full_match)
        return bool(np.mean(near & (result.label == label)) >= 0.5)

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


def valid_pixels(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """A row for each valid pixel of what `Scene.read` returns."""
    planes = values.reshape(len(values), -1) if valid.all() else (plane[valid] for plane in values)
    return np.column_stack(list(planes))
