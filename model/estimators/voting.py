"""Several networks that learned the same rows in different orders, and a count of their votes."""

import copy
import numbers
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, Self

import msgspec
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from artchip.errors import InputError
from artchip.model.estimators.artmap import FuzzyARTMAP
from artchip.model.estimators.checks import check_params, starting_over
from artchip.model.estimators.manual import with_parameters
from artchip.model.estimators.state import changed
from artchip.model.estimators.supervised import SupervisedART
from artchip.model.io import schema
from artchip.model.labels import Labels, as_labels, assign_codes, sort_labels
from artchip.model.results import Classified, Learned
from artchip.model.rules import Outcome
from artchip.progress import Progress, silent

MAX_VOTERS = 1000

_KINDS = SupervisedART, FuzzyARTMAP
# A row's outcome is the first of these that any voter gave it.
_NEWS = Outcome.COMMITTED, Outcome.REPLACED, Outcome.UPDATED, Outcome.FULL


@with_parameters(
    estimator="The classifier to copy: a SupervisedART or a FuzzyARTMAP. None is SupervisedART().",
    voters="How many copies vote.",
    random_state="The source of the voters' seeds. None takes the estimator's.",
)
class VotingART(ClassifierMixin, BaseEstimator):
    """A majority vote of copies of one estimator, which learn the rows in different orders.

    Each of `estimators_` is an ordinary model, and all have one input range. A tie goes to the
    first of `classes_`.
    """

    KIND = "VotingART"

    metadata_: dict[str, Any]
    _members: list[Any]
    _recipe: dict[str, Any]  # the arguments that the members have taken up

    def __init__(self, estimator: Any = None, voters: int = 5, random_state: Any = None) -> None:
        self.estimator = estimator
        self.voters = voters
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_members")

    @property
    def estimators_(self) -> list[Any]:
        with suppress(InputError):  # a change of arguments that is refused waits for `fit`
            self._synced()
        return self._members

    @property
    def classes_(self) -> np.ndarray:
        """Asked of the voters afresh, because one may have been taught on its own."""
        lists = (member.classes_ for member in self.estimators_)
        return sort_labels(reduce(lambda known, more: assign_codes(known, more)[0], lists))

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        effort: float = 1.0,
        progress: Progress = silent,
    ) -> Self:
        """Forget everything and learn these rows, in an order of each voter's own.

        `groups` and `effort` are as in `SupervisedART.fit`.
        """
        with starting_over(self):
            members = self._recruits()
            options = {"effort": effort} if isinstance(members[0], SupervisedART) else {}
            for done, member in enumerate(members):
                progress("Training the voters", done, len(members))
                member.fit(X, y, groups, **options)
            progress("Training the voters", len(members), len(members))
            self._seat(members)
        return self

    def learn(self, X: Any, y: Any, groups: Any = None, *, progress: Progress = silent) -> Learned:
        """One pass. The first voter takes the rows as given, and each other one shuffles them.

        A row is `full` only if every voter refused it. Its node is that of the first voter
        with its outcome.
        """
        first = not hasattr(self, "_members")
        members = self._recruits() if first else self._synced()
        # The first voter refuses bad rows before any has learned.
        results = [members[0].learn(X, y, groups)]
        for member in members[1:]:
            progress("Teaching the voters", len(results), len(members))
            order = check_random_state(member.random_state).permutation(len(results[0].node))
            rows = X.iloc[order] if hasattr(X, "iloc") else np.asarray(X)[order]
            grouped = None if groups is None else as_labels(groups)[order]
            learned, back = member.learn(rows, as_labels(y)[order], grouped), np.argsort(order)
            results.append(Learned(learned.outcome[back], learned.node[back]))
        progress("Teaching the voters", len(members), len(members))
        if first:
            self.metadata_ = {}
            self._seat(members)
        outcomes = np.array([result.outcome for result in results])
        ranks = np.argmax([outcomes == outcome.value for outcome in _NEWS], axis=0)
        chosen = ranks.argmin(axis=0), np.arange(outcomes.shape[1])
        return Learned(outcomes[chosen], np.array([result.node for result in results])[chosen])

    def partial_fit(self, X: Any, y: Any, classes: Any = None, groups: Any = None) -> Self:
        """`learn`. A class may arrive at any time; `classes` only lists it early in `classes_`."""
        listed = Labels().assign([] if classes is None else classes)[0]
        self.learn(X, y, groups)
        for member in self._members:
            member.list_classes(listed.present)
        return self

    def forget(self, label: Any) -> Self:
        """Free a class's nodes and its tag in every voter."""
        members = self._synced()
        knowing = [member for member in members if label in member.coding_.labels]
        for member in knowing or members:  # the first refuses a class that none knows
            member.forget(label)
        return self

    def widen(self, X: Any, y: Any = None) -> bool:
        """As `SupervisedART.widen`, in every voter or in none."""
        self._synced()
        return any(self._in_all(lambda member: member.widen(X, y)))

    def calibrate(self, X: Any) -> Self:
        """As `SupervisedART.calibrate`, in every voter."""
        for member in self._synced():
            member.calibrate(X)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The commonest answer to each row."""
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The share of the voters that answer with each of `classes_`."""
        ballots, votes = self._count([member.predict(X) for member in self.estimators_])
        return votes / len(ballots)

    def classify(self, X: Any, level: float | None = None) -> Classified:
        """For each row, the result of the best-matching voter among those in the majority.

        Under calibrated radii a row is familiar if most voters find it so, since the best of
        several would flag fewer rows than `unfamiliar` says.
        """
        results = [member.classify(X, level) for member in self.estimators_]
        ballots, votes = self._count([result.label for result in results])
        nodes, overlaps, flags, distances = (
            np.array([getattr(result, name) for result in results])
            for name in ("node", "overlap", "familiar", "distance")
        )
        winners = votes.argmax(axis=1)
        best = np.where(ballots == winners, overlaps, -1).argmax(axis=0), np.arange(len(winners))
        familiar = flags[best]
        if level is None and self._members[0].radius_ is not None:
            familiar = 2 * flags.sum(axis=0) + flags[0] > len(flags)  # the first breaks a tie
        return Classified(
            self.classes_[winners], nodes[best], overlaps[best], familiar, distances[best]
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one model file that holds every voter, atomically."""
        members, params = [member.to_record() for member in self._synced()], self.get_params(False)
        if self.estimator is not None:
            params["estimator"] = schema.Recipe(
                kind=self.estimator.KIND, params=self.estimator.get_params(deep=False)
            )
        record = schema.VotingRecord(
            kind=self.KIND, params=params, metadata=self.metadata_, members=members
        )
        schema.write(record, path)

    @classmethod
    def from_record(cls, record: schema.VotingRecord) -> Self:
        """The model that `save` wrote."""
        model = record.estimator(cls)
        if model.estimator is not None:
            model.estimator = msgspec.convert(model.estimator, schema.Recipe).estimator(*_KINDS)
        members = [member.estimator(*_KINDS).restore(member) for member in record.members]
        if len({member.n_features_in_ for member in members}) > 1:
            raise InputError("members differ in features")
        if not all(map(is_classifier, members)):
            raise InputError("members must be classifiers")
        model.metadata_ = record.metadata
        model._seat(members)
        return model

    def _template(self) -> Any:
        template = SupervisedART() if self.estimator is None else self.estimator
        if not isinstance(template, _KINDS) or not is_classifier(template):
            raise InputError(
                f"estimator must be a SupervisedART or FuzzyARTMAP classifier, not {template!r:.60}"
            )
        return template

    def _arguments(self) -> dict[str, Any]:
        """Those that decide what the voters are, once they have their seeds."""
        template = self._template()
        params = template.get_params(deep=False) | {"shuffle": True, "random_state": None}
        return params | {"voters": self.voters, "estimator": template.KIND}

    def _recruits(self) -> list[Any]:
        template = self._template()
        if not isinstance(self.voters, numbers.Integral) or not 1 <= self.voters <= MAX_VOTERS:
            raise InputError(
                f"voters must be a whole number from 1 to {MAX_VOTERS:,}, not {self.voters!r:.60}"
            )
        state = template.random_state if self.random_state is None else self.random_state
        check_params(random_state=state)
        seeds = check_random_state(state).randint(1 << 31, size=int(self.voters)).tolist()
        return [clone(template).set_params(shuffle=True, random_state=seed) for seed in seeds]

    def _seat(self, members: list[Any]) -> None:
        self._members, self._recipe = members, self._arguments()
        for name in "n_features_in_", "feature_names_in_":
            if hasattr(members[0], name):
                setattr(self, name, getattr(members[0], name))

    def _synced(self) -> list[Any]:
        """The voters, once they have taken up the estimator's arguments that were set since."""
        check_is_fitted(self)
        recipe = self._arguments()
        for name in "estimator", "voters":
            if recipe[name] != self._recipe[name]:
                raise InputError(
                    f"{name} cannot change from {self._recipe[name]} to {recipe[name]} in a "
                    "fitted model; set it back, or call fit to start again"
                )
        if params := {name: recipe[name] for name in changed(self._recipe, recipe)}:
            self._in_all(lambda member: member.set_params(**params).thresholds())
            self._recipe = recipe
        return self._members

    def _in_all(self, change: Callable[[Any], Any]) -> list[Any]:
        """Make a change that replaces a voter's state, in every voter or in none."""
        trials = [copy.copy(member) for member in self._members]
        results = [change(trial) for trial in trials]
        for member, trial in zip(self._members, trials, strict=True):
            vars(member).update(vars(trial))
        return results

    def _count(self, answers: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Places in the classes as (voter, row), and votes as (row, class)."""
        classes = self.classes_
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
