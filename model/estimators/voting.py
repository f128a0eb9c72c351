"""Several networks that learned the same rows in different orders, and a count of their votes."""

import numbers
import os
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from artchip.errors import InputError
from artchip.model.estimators.checks import all_or_nothing, check_params
from artchip.model.estimators.labelled import LabelledEstimator
from artchip.model.estimators.supervised import SupervisedART
from artchip.model.labels import as_labels, assign_codes, sort_labels
from artchip.model.results import Classified
from artchip.progress import Progress, silent

MAX_VOTERS = 1000


class VotingART(ClassifierMixin, BaseEstimator):
    """A majority vote of `voters` copies of `estimator`, by default a SupervisedART.

    Each of `estimators_` is an ordinary model, and all have one input range. Their seeds come from
    `random_state` or, if that is None, from the estimator's. A tie goes to the first of `classes_`.
    """

    estimators_: list[Any]

    def __init__(self, estimator: Any = None, voters: int = 5, random_state: Any = None) -> None:
        self.estimator = estimator
        self.voters = voters
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, progress: Progress = silent) -> Self:
        """Forget everything and learn these rows, in an order of each voter's own."""

        def teach(voter: int, member: Any) -> None:
            progress("Training the voters", voter, self.voters)
            member.fit(X, y)
            progress("Training the voters", voter + 1, self.voters)

        return self._recruit(teach)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """One pass. The first voter takes the rows as given, and each other one shuffles them."""

        def teach(voter: int, member: Any) -> None:
            batch = _shuffled(X, y, member.random_state) if voter else (X, y)
            member.partial_fit(*batch, classes=classes)

        if not hasattr(self, "estimators_"):
            return self._recruit(teach)
        # The first voter refuses bad rows before any has learned.
        for voter, member in enumerate(self.estimators_):
            teach(voter, member)
        self.classes_ = self._classes()
        return self

    def predict(self, X: Any) -> np.ndarray:
        shares = self.predict_proba(X)
        return self._classes()[shares.argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The share of the voters that answer with each of `classes_`."""
        check_is_fitted(self)
        ballots, votes = self._count([member.predict(X) for member in self.estimators_])
        return votes / len(ballots)

    def classify(self, X: Any, level: float | None = None) -> Classified:
        """For each row, the result of the best-matching voter among those in the majority."""
        check_is_fitted(self)
        results = [member.classify(X, level) for member in self.estimators_]
        ballots, votes = self._count([result.label for result in results])
        winners, overlaps = votes.argmax(axis=1), np.array([result.overlap for result in results])
        best = np.where(ballots == winners, overlaps, -1).argmax(axis=0), np.arange(len(winners))
        return Classified(
            label=self._classes()[winners],
            node=np.array([result.node for result in results])[best],
            overlap=overlaps[best],
            familiar=np.array([result.familiar for result in results])[best],
            distance=np.array([result.distance for result in results])[best],
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one model file that holds every voter, atomically."""
        from artchip.model.io.file import save

        save(self, path)

    def _recruit(self, teach: Callable[[int, Any], None]) -> Self:
        template = SupervisedART() if self.estimator is None else self.estimator
        if not isinstance(template, LabelledEstimator) or not is_classifier(template):
            raise InputError(
                f"estimator must be a SupervisedART or FuzzyARTMAP classifier, not {template!r:.60}"
            )
        if not isinstance(self.voters, numbers.Integral) or not 1 <= self.voters <= MAX_VOTERS:
            raise InputError(
                f"voters must be a whole number from 1 to {MAX_VOTERS:,}, not {self.voters!r:.60}"
            )
        state = template.random_state if self.random_state is None else self.random_state
        check_params(random_state=state)
        seeds = check_random_state(state).randint(1 << 31, size=int(self.voters)).tolist()
        with all_or_nothing(self):
            members: list[Any] = []
            for voter, seed in enumerate(seeds):
                member = clone(template).set_params(shuffle=True, random_state=seed)
                if members:
                    member.set_params(input_range=members[0].input_range_)
                teach(voter, member)
                members.append(member)
            self.estimators_ = members
            self.classes_ = self._classes()
            self.metadata_: dict[str, Any] = {}
            for name in "n_features_in_", "feature_names_in_":
                if hasattr(members[0], name):
                    setattr(self, name, getattr(members[0], name))
        return self

    def _classes(self) -> np.ndarray:
        """Asked of the voters afresh, because one may have been taught on its own."""
        lists = (member.classes_ for member in self.estimators_)
        return sort_labels(reduce(lambda known, more: assign_codes(known, more)[0], lists))

    def _count(self, answers: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Places in the classes as (voter, row), and votes as (row, class)."""
        classes = self._classes()
        ballots = np.array([_places(classes, labels) for labels in answers])
        rows = np.arange(ballots.shape[1])
        votes = np.zeros((len(rows), len(classes)), np.int16)
        for ballot in ballots:
            votes[rows, ballot] += 1
        return ballots, votes


def _places(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    if classes.dtype == object:  # mixed types have no order to search
        return assign_codes(classes, labels)[1]
    return np.searchsorted(classes, labels)


def _shuffled(X: Any, y: Any, seed: int) -> tuple[Any, np.ndarray]:
    labels = as_labels(y)
    order = check_random_state(seed).permutation(len(labels))
    return X.iloc[order] if hasattr(X, "iloc") else np.asarray(X)[order], labels[order]
