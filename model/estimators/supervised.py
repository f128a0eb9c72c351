"""Supervised ART-I (`memory="tags"`) and Supervised ART-II (`memory="stacks"`)."""

from typing import Any

import numpy as np

from artchip.model.estimators.labelled import LabelledEstimator
from artchip.progress import Progress


class SupervisedART(LabelledEstimator):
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

    def _fit(self, samples: np.ndarray, targets: np.ndarray, progress: Progress) -> None:
        if self.budget is None:
            return super()._fit(samples, targets, progress)
        from artchip.model.budget.fit import fit_budget

        wide = samples.astype(np.int64 if self._network.rule.exact else np.float64)
        weights, codes, self.vigilance_ = fit_budget(self, wide, targets, progress)
        self._install(weights, codes)
