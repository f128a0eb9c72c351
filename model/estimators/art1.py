"""ART1, which clusters binary vectors."""

from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from artchip.errors import InputError
from artchip.model.estimators.estimator import Arrays, Clusterer
from artchip.model.format import Format, as_written
from artchip.model.kernels import variants
from artchip.model.kernels.search import NONE
from artchip.model.network import Network, arithmetic_of
from artchip.model.results import Learned
from artchip.model.rules import Rules
from artchip.model.samples import check_finite
from artchip.progress import Progress

# α is a fraction with no larger denominator, so that cross-products fit 64 bits.
_DENOMINATOR = 10**9


class ART1(Clusterer):
    """A clusterer whose categories are the bits that their members share.

    Values above `binarize` are ones; with None, the data must be binary already. An all-zero row
    belongs to no cluster: its node is -1. docs/python.md describes the other arguments.
    """

    _FROZEN: ClassVar[tuple[str, ...]] = ("binarize",)

    def __init__(
        self,
        vigilance: float = 0.5,
        alpha: float = 0.001,
        binarize: float | None = 0.5,
        capacity: int | None = None,
        epochs: int = 1,
        shuffle: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.vigilance = vigilance
        self.alpha = alpha
        self.binarize = binarize
        self.capacity = capacity
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _configure(self) -> None:
        if self.vigilance == "auto":
            raise InputError("ART1's vigilance must be a number from 0 to 1, not 'auto'")

    def _empty(self) -> Network:
        alpha = as_written(self.alpha).limit_denominator(_DENOMINATOR) or Fraction(1, _DENOMINATOR)
        one_bit = Format(self.n_features_in_, bits=1, frac_bits=0, alpha=1, beta=1)
        rule = arithmetic_of(one_bit, Rules(dynamics="fixed"))._replace(
            alpha=float(alpha.numerator), gain=float(alpha.denominator)
        )
        return Network(rule, self.n_features_in_, self.capacity)

    def _scale(self, X: np.ndarray) -> tuple[np.ndarray, int]:
        check_finite(X)
        cut = self._settings["binarize"]
        if cut is None and not ((X == 0) | (X == 1)).all():
            raise InputError("with binarize=None, X must hold only 0 and 1; give a threshold")
        return ((cut or 0) < X).astype(self._network.dtype, order="C"), 0

    def _thresholds(self, level: float) -> np.ndarray:
        """The least overlap that passes, by the number of ones in the input."""
        top, bottom = as_written(level).as_integer_ratio()
        return np.array([-(-top * ones // bottom) for ones in range(self.n_features_in_ + 1)])

    def _teach(self, samples: np.ndarray, progress: Progress) -> Arrays:
        arguments = (self._thresholds(self.vigilance_),)
        return self._network.run(variants.learn_binary, samples, lambda _: arguments, progress)

    def _learned(self, outcomes: np.ndarray, places: np.ndarray) -> Learned:
        learned = super()._learned(outcomes, places)
        return Learned(np.where(outcomes == NONE, "ignored", learned.outcome), learned.node)

    def _winners(self, samples: np.ndarray) -> Arrays:
        places, overlaps = super()._winners(samples)
        return np.where(samples.any(axis=1), places, NONE), overlaps

    def _familiar(self, samples: np.ndarray, overlaps: np.ndarray, level: float) -> np.ndarray:
        ones = samples.sum(axis=1)
        return (ones > 0) & (overlaps >= self._thresholds(level)[ones])
