"""Fuzzy ART: the `fixed` dynamics with a single class."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from artchip.model import tuning
from artchip.model.estimators.boxes import ONE_CLASS, BoxEstimator
from artchip.model.estimators.clusterer import Clusterer
from artchip.model.estimators.manual import with_parameters
from artchip.model.holdout import Rows
from artchip.model.kernels import variants
from artchip.model.network import Network, Taught
from artchip.model.rules import Dynamics
from artchip.progress import Progress

_SEARCHES = {
    "original": variants.ORIGINAL,
    "flagged": variants.FLAGGED,
    "compact": variants.COMPACT,
}
_AUTO_SIDE = 2  # of a box, in standard deviations


@with_parameters(
    search="'scan' is Compact Fuzzy ART as the chip runs it. The thesis' 'original', 'flagged' "
    "and 'compact' find one winner at a time, and add the comparisons that they make to "
    "`comparisons_`. All give the same categories."
)
class FuzzyART(Clusterer, BoxEstimator):
    """A clusterer whose categories are boxes.

    `labels_` holds the node that learned each row of the last call, or -1 where none did.
    """

    KIND = "FuzzyART"
    _IMPLIED: ClassVar[dict[str, Any]] = {"dynamics": Dynamics.FIXED}

    def __init__(
        self,
        vigilance: float | str = 0.75,
        beta: float = 1.0,
        alpha: float = 0.001,
        commit: str = "fast",
        choice: str = "weber",
        arithmetic: str = "fixed",
        bits: int = 8,
        frac_bits: int | None = None,
        capacity: int | None = None,
        input_range: Any = "auto",
        search: str = "scan",
        epochs: int = 1,
        shuffle: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = 1,
        unfamiliar: float = 0.05,
    ) -> None:
        self.vigilance = vigilance
        self.beta = beta
        self.alpha = alpha
        self.commit = commit
        self.choice = choice
        self.arithmetic = arithmetic
        self.bits = bits
        self.frac_bits = frac_bits
        self.capacity = capacity
        self.input_range = input_range
        self.search = search
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.unfamiliar = unfamiliar

    def _start(self, X: np.ndarray, whole: bool) -> np.ndarray:
        samples = self._begin(self._setup(), X, whole, ONE_CLASS, None)
        if self.vigilance == "auto":
            vigilance = tuning.from_spread(self._state.network, samples, _AUTO_SIDE)
            self._state = replace(self._state, vigilance=vigilance)
            rows = Rows(samples, np.zeros(len(samples), np.int64))
            self._calibrate_on_folds(rows, self.epochs if whole else 1)
        return samples

    def _teach(self, network: Network, samples: np.ndarray, progress: Progress) -> Taught:
        least = float(self._state.setup.threshold(self._state.vigilance))
        if self.search == "scan":
            return network.learn(samples, np.zeros(len(samples), np.int64), least, progress)
        size = int(self.capacity or len(network) + len(samples))
        count = np.array([getattr(self, "comparisons_", 0)])
        arguments = least, _SEARCHES[self.search], size, count
        result = network.run(variants.learn_counting, samples, lambda _: arguments, progress, size)
        self.comparisons_ = int(count[0])
        return result
