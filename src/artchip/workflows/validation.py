"""Accuracy on held-out rows, and choosing by it without flattering the one chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from artchip.workflows.answers import count_nodes
from artchip.workflows.evaluate import Score, Split, saturation_ignored
from artchip.workflows.holdout import HoldOut
from artchip.workflows.parallel import Workers

_TIE = 0.005  # in accuracy
_EFFORT = 0.25  # of a budgeted fit that is only tested


@dataclass(frozen=True)
class Trial:
    """What a network that learned one side of a split made of the other."""

    split: Split
    nodes: int
    answers: np.ndarray
    familiar: np.ndarray

    @classmethod
    def of(cls, model: Any, split: Split) -> "Trial":
        result = model.classify(split.X_test)
        return cls(split, count_nodes(model), result.label, result.familiar)

    @property
    def right(self) -> int:
        return int(np.count_nonzero(self.answers == self.split.y_test))


@dataclass(frozen=True)
class Validation:
    """A trial for each split of a hold-out."""

    hold_out: HoldOut
    trials: list[Trial]

    @cached_property
    def score(self) -> Score:
        return pooled(self.hold_out.splits, [trial.answers for trial in self.trials])

    @property
    def spread(self) -> float | None:
        return spread([trial.right / len(trial.answers) for trial in self.trials])

    @property
    def nodes(self) -> int:
        return round(sum(trial.nodes for trial in self.trials) / len(self.trials))

    @property
    def false_alarms(self) -> float | None:
        """The share flagged unfamiliar, among the tested rows whose class was learned."""
        flags = [trial.familiar[trial.split.known] for trial in self.trials]
        familiar = np.concatenate(flags)
        return float(np.mean(~familiar)) if len(familiar) else None

    @property
    def method(self) -> str:
        """Completes "Accuracy 90%"."""
        margin = "" if self.spread is None else f"± {100 * self.spread:.1f} "
        return margin + self.hold_out.folded_method


def pooled(splits: Sequence[Split], answers: Sequence[np.ndarray]) -> Score:
    """The score of each split's answers, taken together."""
    truth = np.concatenate([split.y_test for split in splits])
    return Score.of(truth, np.concatenate(answers), splits[0].classes)


def spread(accuracies: Sequence[float]) -> float | None:
    """Their standard deviation."""
    return float(np.std(accuracies, ddof=1)) if len(accuracies) > 1 else None


def validate(estimator: Any, hold_out: HoldOut, workers: Workers, task: str) -> Validation:
    # A fit limits BLAS to one thread and then restores it, which fits on threads would muddle.
    with saturation_ignored(), threadpool_limits(1):
        trials = list(workers.map(task, partial(_try, estimator), hold_out.splits))
    return Validation(hold_out, trials)


def _try(estimator: Any, split: Split) -> Trial:
    return Trial.of(fit_trial(estimator, split), split)


def fit_trial(estimator: Any, split: Split) -> Any:
    """A copy of `estimator` that has learned the split's training rows."""
    return clone(estimator).fit(split.X_train, split.y_train, split.groups, effort=_EFFORT)


def choose(
    right: np.ndarray, nodes: np.ndarray, rows: np.ndarray, tie: float = _TIE
) -> tuple[int, list[int]]:
    """The most accurate rival, or the smallest that ties with it, by all folds and for each.

    `right` and `nodes` are (rival, fold), and `rows` is each fold's size. The choice for a fold is
    made on the other folds, so scoring it there measures the choosing as well, without the
    winner's luck.
    """

    def best(folds: np.ndarray) -> int:
        accuracy = right[:, folds].sum(axis=1) / rows[folds].sum()
        close = accuracy >= accuracy.max() - tie
        return int(np.where(close, nodes[:, folds].sum(axis=1), np.inf).argmin())

    every = np.arange(len(rows))
    return best(every), [best(every[every != fold]) for fold in every]
