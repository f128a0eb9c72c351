"""Fuzzy ART: the `fixed` dynamics with a single class."""

from typing import Any, ClassVar

import numpy as np

from artchip.model.estimators import tuning as auto
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.estimators.estimator import Arrays, Clusterer
from artchip.model.kernels import variants
from artchip.progress import Progress

_SEARCHES = {
    "original": variants.ORIGINAL,
    "flagged": variants.FLAGGED,
    "compact": variants.COMPACT,
}
_AUTO_SIDE = 2  # of a box, in standard deviations


class FuzzyART(Clusterer, BoxEstimator):
    """A clusterer whose categories are boxes.

    Every `search` gives the same categories. "scan" is Compact Fuzzy ART as the chip runs it. The
    thesis' "original", "flagged" and "compact" find one winner at a time, and add the comparisons
    that they make to `comparisons_`. docs/python.md describes the other arguments.
    """

    _RULES: ClassVar[dict[str, str]] = {"dynamics": "fixed"}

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

    def _set_labels(self, labels: np.ndarray) -> None:
        self.code_labels_ = np.array([0])

    def _first_vigilance(self, samples: np.ndarray) -> float:
        if self.vigilance == "auto":
            return auto.from_spread(self._network, samples, _AUTO_SIDE)
        return super()._first_vigilance(samples)

    def _teach(self, samples: np.ndarray, progress: Progress) -> Arrays:
        network, least = self._network, float(self._threshold())
        if self.search == "scan":
            return network.learn(samples, np.zeros(len(samples), np.int64), least, progress)
        size = int(self.capacity or len(network) + len(samples))
        count = np.array([getattr(self, "comparisons_", 0)])
        arguments = least, _SEARCHES[self.search], size, count
        result = network.run(variants.learn_counting, samples, lambda _: arguments, progress, size)
        self.comparisons_ = int(count[0])
        return result
