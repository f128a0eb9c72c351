"""ART1, which clusters binary vectors."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from artchip.errors import InputError
from artchip.model.estimators.base import Arrays, NetworkEstimator
from artchip.model.estimators.checks import check_params
from artchip.model.estimators.clusterer import Clusterer
from artchip.model.estimators.manual import with_parameters
from artchip.model.estimators.state import Setup, State
from artchip.model.format import as_decimal, as_written
from artchip.model.io import schema
from artchip.model.kernels import variants
from artchip.model.kernels.search import NONE
from artchip.model.network import Network, Taught, arithmetic_of
from artchip.model.results import Learned
from artchip.model.rules import Dynamics
from artchip.model.samples import check_finite
from artchip.model.scaling import Encoded
from artchip.progress import Progress

# α is a fraction with no larger denominator, so that cross-products fit 64 bits.
_DENOMINATOR = 10**9


@dataclass(frozen=True)
class Binarizer:
    """ART1's scaling."""

    cut: float | None

    def encode(self, X: np.ndarray, dtype: DTypeLike) -> Encoded:
        check_finite(X)
        if self.cut is None and not ((X == 0) | (X == 1)).all():
            raise InputError("with binarize=None, X must hold only 0 and 1; give a threshold")
        return Encoded(((self.cut or 0) < X).astype(dtype, order="C"), np.zeros(len(X), bool), 0)


@with_parameters(
    vigilance="ρ, from 0 to 1: the share of an input's ones that its category must hold.",
    alpha="The choice parameter, above 0 and up to 1. Higher favours categories with more ones.",
    binarize="Values above it are ones. With None, the data must be binary already.",
    capacity="The most nodes, or None for no limit.",
)
class ART1(Clusterer, NetworkEstimator):
    """A clusterer whose categories are the bits that their members share.

    An all-zero row belongs to no cluster: its node is -1.
    """

    KIND = "ART1"
    _IMPLIED: ClassVar[dict[str, Any]] = {
        "dynamics": Dynamics.FIXED,
        "bits": 1,
        "frac_bits": 0,
        "beta": 1,
    }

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

    def predict(self, X: Any) -> np.ndarray:
        """Each row's winning node, familiar or not."""
        return self.classify(X).label

    def restore(self, record: schema.NetworkRecord) -> Self:
        """Become the model that `to_record` described. The arguments are already its own."""
        setup, weights = self._named_as(record)._setup(), schema.matrix(record.weights, "weights")
        network = self._empty(setup).holding(weights, np.zeros(len(weights)))
        self._state = State(setup, Binarizer(self.binarize), network, record.vigilance)
        return self

    def _empty(self, setup: Setup) -> Network:
        if self.vigilance == "auto":
            raise InputError("ART1's vigilance must be a number from 0 to 1, not 'auto'")
        alpha = as_written(setup.format.alpha).limit_denominator(_DENOMINATOR) or Fraction(
            1, _DENOMINATOR
        )
        rule = arithmetic_of(setup.format, setup.rules)._replace(
            alpha=float(alpha.numerator), gain=float(alpha.denominator)
        )
        return Network(rule, self.n_features_in_, setup.limits)

    def _start(self, X: np.ndarray, whole: bool) -> np.ndarray:
        setup = self._setup()
        network = self._empty(setup)
        self._state = State(setup, Binarizer(self.binarize), network, as_decimal(self.vigilance))
        return self._encode(X)

    def _thresholds(self, level: float) -> np.ndarray:
        """The least overlap that passes, by the number of ones in the input."""
        top, bottom = as_written(level).as_integer_ratio()
        return np.array([-(-top * ones // bottom) for ones in range(self.n_features_in_ + 1)])

    def _teach(self, network: Network, samples: np.ndarray, progress: Progress) -> Taught:
        arguments = (self._thresholds(self._state.vigilance),)
        return network.run(variants.learn_binary, samples, lambda _: arguments, progress)

    def _learned(self, outcomes: np.ndarray, places: np.ndarray) -> Learned:
        learned = super()._learned(outcomes, places)
        return Learned(np.where(outcomes == NONE, "ignored", learned.outcome), learned.node)

    def _winners(self, X: Any, level: float | None = None) -> Arrays:
        state = self._fitted
        level = state.vigilance if level is None else level
        check_params(level=level)
        thresholds = self._thresholds(level)

        def work(rows: Encoded) -> Arrays:
            places, overlaps = state.network.classify(rows.codes)
            ones, distances = rows.codes.sum(axis=1), state.network.distances(places, overlaps)
            familiar = (ones > 0) & (overlaps >= thresholds[ones])
            return np.where(ones > 0, places, NONE), overlaps, distances, familiar

        return self._in_chunks(X, work)
