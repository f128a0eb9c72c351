"""What every estimator does around its Network: take up arguments, classify, save and load."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from artchip.errors import InputError
from artchip.model.estimators.checks import check_params
from artchip.model.estimators.state import Setup, State, changed
from artchip.model.format import as_decimal
from artchip.model.io import schema
from artchip.model.network import Network
from artchip.model.networks import network_of
from artchip.model.results import Classified, Learned
from artchip.model.rules import Outcome
from artchip.model.samples import check_samples
from artchip.model.scaling import Encoded, warn_saturated

Arrays = tuple[np.ndarray, ...]

_OUTCOMES = np.array([outcome.value for outcome in Outcome])
_CHUNK = 1 << 15
# The arguments that the meaning of existing weights depends on.
_FROZEN = "arithmetic", "bits", "input_range", "binarize", "targets", "target_range"


class NetworkEstimator(BaseEstimator):
    """The base of every estimator with one network. All that it has learned is in `_state`."""

    KIND: ClassVar[str]  # its name in a model file, which a subclass inherits
    _IMPLIED: ClassVar[dict[str, Any]] = {}  # the values of the arguments that it does not take

    _state: State
    n_features_in_: int
    metadata_: dict[str, Any]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    @property
    def n_nodes_(self) -> int:
        return len(self._fitted.network)

    @property
    def weights_(self) -> np.ndarray:
        """A copy of the weights, one row a node, in address order."""
        return self._fitted.network.nodes()[0]

    @property
    def vigilance_(self) -> float:
        return self._fitted.vigilance

    def predict(self, X: Any) -> np.ndarray:
        """The answer of each row's winning node, familiar or not."""
        network = self._fitted.network
        return self._in_chunks(X, lambda rows: (self._answers(network.classify(rows.codes)[0]),))[0]

    def classify(self, X: Any, level: float | None = None) -> Classified:
        """Each row's winning node, and whether the row is familiar.

        With a `level`, a row is familiar if it matches the node to that share of its norm.
        """
        network = self._fitted.network
        places, overlaps, distances, familiar = self._winners(X, level)
        return Classified(
            self._answers(places), network.numbers(places), overlaps, familiar, distances
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, atomically."""
        schema.write(self.to_record(), path)

    def to_record(self) -> schema.NetworkRecord:
        """What the model file holds."""
        state = self._synced()
        check_params(n_jobs=self.n_jobs)
        weights: Any = state.network.nodes()[0]
        return schema.NetworkRecord(
            kind=self.KIND,
            params=self.get_params(deep=False),
            features=self.n_features_in_,
            feature_names=getattr(self, "feature_names_in_", None),
            metadata=self.metadata_,
            vigilance=state.vigilance,
            alpha=state.setup.format.alpha,
            weights=weights,
        )

    def _named_as(self, record: schema.NetworkRecord) -> Self:
        self.n_features_in_, self.metadata_ = record.features, record.metadata
        if record.feature_names is not None:
            self.feature_names_in_ = np.array(record.feature_names, object)
        return self

    def _empty(self, setup: Setup) -> Network:
        return network_of(setup.format, setup.rules, setup.limits)

    def _answers(self, places: np.ndarray) -> np.ndarray:
        """What the nodes at these places answer."""
        return self._state.network.numbers(places)

    def _winners(self, X: Any, level: float | None = None) -> Arrays:
        """Each row's winning place, its overlap and distance, and whether it is familiar."""
        state = self._fitted
        thresholds = state.thresholds(level)

        def work(rows: Encoded) -> Arrays:
            places, overlaps = state.network.classify(rows.codes)
            distances = state.network.distances(places, overlaps)
            return places, overlaps, distances, thresholds.passes(overlaps, distances) & ~rows.far

        return self._in_chunks(X, work)

    def _setup(self, alpha: float | None = None) -> Setup:
        return Setup.of(self.get_params(deep=False), self.n_features_in_, self._IMPLIED, alpha)

    @property
    def _fitted(self) -> State:
        """The state to read. A change of arguments that is refused waits for `fit`."""
        if not hasattr(self, "_state"):
            check_is_fitted(self)
        with suppress(InputError):
            self._synced()
        return self._state

    def _synced(self) -> State:
        """The state to learn in or to pass on, once it has taken up the arguments set since."""
        if not hasattr(self, "_state"):
            check_is_fitted(self)
        state = self._state
        if changed(state.setup.params, vars(self)) not in ([], ["n_jobs"]):
            self._state = self._under(self._setup(state.setup.format.alpha), state)
        return self._state

    def _under(self, setup: Setup, state: State) -> State:
        """`state` under other arguments."""
        old, names = state.setup, changed(state.setup.params, setup.params)
        moves = {name: (old.params[name], setup.params[name]) for name in names if name in _FROZEN}
        finer = setup.format.frac_bits - old.format.frac_bits
        # The lifelong rule needs finer weights, and a shift gives them exactly.
        if finer and not (finer > 0 and setup.lifelong):
            moves["frac_bits (None follows beta)"] = old.format.frac_bits, setup.format.frac_bits
        for name, (before, after) in moves.items():
            raise InputError(
                f"{name} cannot change from {before} to {after} in a fitted model; "
                "set it back, or call fit to start again"
            )
        vigilance, calibration = state.vigilance, state.calibration * (1 << finer)
        if "vigilance" in names and setup.params["vigilance"] != "auto":
            vigilance = as_decimal(setup.params["vigilance"])
        radius = state.network.radius and state.network.radius * (1 << finer)
        if "unfamiliar" in names and len(calibration):
            radius = setup.calibrated(calibration)
        elif radius is None and setup.lifelong:
            radius = setup.radius_at(vigilance)
        weights, tags = state.network.nodes()
        network = self._empty(setup).holding(
            weights * (1 << finer), tags, radius, **state.network.extras()
        )
        return replace(
            state, setup=setup, network=network, vigilance=vigilance, calibration=calibration
        )

    def _order(self, rows: int) -> np.ndarray | slice:
        """The order in which `fit` learns its rows."""
        if not self.shuffle:
            return slice(None)
        return check_random_state(self.random_state).permutation(rows)

    def _encode(self, X: np.ndarray) -> np.ndarray:
        """Checked rows as the network's samples."""
        rows = self._state.scaling.encode(X, self._state.network.dtype)
        warn_saturated(rows.saturated)
        return rows.codes

    def _learned(self, outcomes: np.ndarray, places: np.ndarray) -> Learned:
        return Learned(_OUTCOMES.take(outcomes), self._state.network.numbers(places))

    def _in_chunks(self, X: Any, work: Callable[[Encoded], Arrays]) -> Arrays:
        """Encode and answer the rows a chunk at a time, on `n_jobs` threads."""
        network, scaling = self._state.network, self._state.scaling
        X = check_samples(self, X)
        if not network.rows:
            raise InputError("the model is empty; teach it some samples before classifying")
        network.prepare(len(X))
        threads = 1
        # Below this much work a thread takes longer to start than it saves.
        if self.n_jobs != 1 and len(X) * network.rows * network.width > 1 << 22:
            check_params(n_jobs=self.n_jobs)
            threads = effective_n_jobs(self.n_jobs)
        size = network.chunk(min(_CHUNK, -(-len(X) // threads)))

        def answer(start: int) -> tuple[Arrays, int]:
            rows = scaling.encode(X[start : start + size], network.dtype)
            return work(rows), rows.saturated

        starts = range(0, max(len(X), 1), size)
        if threads > 1:
            with ThreadPoolExecutor(threads) as pool:
                parts, saturated = zip(*pool.map(answer, starts), strict=True)
        else:
            parts, saturated = zip(*map(answer, starts), strict=True)
        warn_saturated(sum(saturated))
        return parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))
