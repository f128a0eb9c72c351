"""What every estimator does around its Network: start, resume, train in epochs and classify."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from artchip.errors import InputError
from artchip.model.estimators.checks import all_or_nothing, check_params
from artchip.model.network import Network
from artchip.model.results import Classified, Learned
from artchip.model.rules import OUTCOMES
from artchip.model.samples import check_samples
from artchip.model.scaling import warn_saturated
from artchip.progress import Progress, silent

Arrays = tuple[np.ndarray, ...]

_OUTCOMES = np.array(OUTCOMES)
_CHUNK = 1 << 15


class NetworkEstimator(BaseEstimator, ABC):
    # The arguments that the meaning of existing weights depends on.
    _FROZEN: ClassVar[tuple[str, ...]] = ()

    _network: Network
    _settings: dict[str, Any]  # the arguments that the network was made with
    n_features_in_: int
    vigilance_: float
    metadata_: dict[str, Any]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_network")

    @property
    def n_nodes_(self) -> int:
        return len(self._fitted)

    @property
    def weights_(self) -> np.ndarray:
        """A copy of the weights, one row a node, in address order."""
        return self._fitted.nodes()[0]

    def predict(self, X: Any) -> np.ndarray:
        """The answer of each row's winning node, familiar or not."""
        return self._in_chunks(X, lambda samples: (self._answers(self._winners(samples)[0]),))[0]

    def classify(self, X: Any, level: float | None = None) -> Classified:
        """Each row's winning node. It is familiar if it matches to `level`, or to the vigilance."""
        if level is not None:
            check_params(level=level)

        def work(samples: np.ndarray) -> Arrays:
            places, overlaps = self._winners(samples)
            familiar = self._familiar(
                samples, overlaps, self.vigilance_ if level is None else level
            )
            distances = self._network.distances(places, overlaps)
            numbers = self._network.numbers(places)
            return self._answers(places), numbers, overlaps, familiar, distances

        return Classified(*self._in_chunks(X, work))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, atomically."""
        from artchip.model.io.file import save

        save(self, path)

    def _configure(self) -> None:
        """Derive what follows from the checked arguments, short of the network."""

    @abstractmethod
    def _empty(self) -> Network: ...

    def _adapt(self, X: np.ndarray, whole: bool) -> None:
        """Fit what is not the network to the first rows, which are all there is if `whole`."""

    @abstractmethod
    def _scale(self, X: np.ndarray) -> tuple[np.ndarray, int]:
        """Checked rows as the network's samples, and how many values saturated."""

    @abstractmethod
    def _familiar(self, samples: np.ndarray, overlaps: np.ndarray, level: float) -> np.ndarray: ...

    def _winners(self, samples: np.ndarray) -> Arrays:
        return self._network.classify(samples)

    def _answers(self, places: np.ndarray) -> np.ndarray:
        return self._network.numbers(places)

    @property
    def _fitted(self) -> Network:
        if not hasattr(self, "_network"):
            check_is_fitted(self)
        return self._network

    def _reset(self) -> None:
        """Take up the arguments, with no nodes."""
        self._settings = self.get_params(deep=False)
        check_params(**self._settings)
        self._configure()
        self._network = self._empty()

    def _begin(self, X: Any, whole: bool) -> np.ndarray:
        X = check_samples(self, X, first=True)
        self._reset()
        self._adapt(X, whole)
        self.metadata_ = {}
        return self._encode(X)

    def _resume(self, X: Any) -> np.ndarray:
        """Encode more rows to learn, after taking up any arguments set since the last ones."""
        if any(getattr(self, name) is not value for name, value in self._settings.items()):
            before, nodes = self._frozen(), self._network.nodes()
            retune = self.vigilance not in ("auto", self._settings["vigilance"])
            with all_or_nothing(self, keep=True):
                self._reset()
                for name, value in self._frozen().items():
                    if value != before[name]:
                        raise InputError(
                            f"{name} cannot change from {before[name]} to {value} between "
                            "batches; set it back, or call fit to start again"
                        )
                self._install(*nodes)
                if retune:
                    self.vigilance_ = float(str(self.vigilance))
        return self._encode(check_samples(self, X))

    def _frozen(self) -> dict[str, Any]:
        return {name: np.asarray(self._settings[name], object).tolist() for name in self._FROZEN}

    def _install(self, weights: Any, codes: Any) -> None:
        """Replace the nodes with these, which are in address order."""
        self._network = self._empty().holding(weights, codes)

    def _encode(self, X: np.ndarray) -> np.ndarray:
        samples, outside = self._scale(X)
        warn_saturated(outside)
        return samples

    def _in_chunks(self, X: Any, work: Callable[[np.ndarray], Arrays]) -> Arrays:
        """Encode and answer the rows a chunk at a time, on `n_jobs` threads."""
        network = self._fitted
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
            samples, outside = self._scale(X[start : start + size])
            return work(samples), outside

        starts = range(0, max(len(X), 1), size)
        if threads > 1:
            with ThreadPoolExecutor(threads) as pool:
                parts, outside = zip(*pool.map(answer, starts), strict=True)
        else:
            parts, outside = zip(*map(answer, starts), strict=True)
        warn_saturated(sum(outside))
        return parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))

    def _order(self, rows: int) -> np.ndarray | slice:
        """The order in which `fit` learns its rows."""
        if not self.shuffle:
            return slice(None)
        return check_random_state(self.random_state).permutation(rows)

    def _train(self, one_pass: Callable[[Progress], Arrays], progress: Progress) -> Arrays:
        """Run every epoch. Return the last one's outcomes and places."""
        result: Arrays = ()
        for epoch in range(self.epochs):
            if epoch:
                self._keep(self._distinct())

            def report(task: str, done: int, total: int | None, epoch: int = epoch) -> None:
                progress(task, epoch * (total or 0) + done, total and total * self.epochs)

            result = one_pass(report)
        self._network.prepare()
        return result

    def _distinct(self, *columns: np.ndarray) -> np.ndarray:
        """The nodes that equal no earlier one in weights, class and any further `columns`."""
        table = np.column_stack([*self._network.nodes(), *columns])
        return np.sort(np.unique(table, axis=0, return_index=True)[1])

    def _keep(self, nodes: np.ndarray) -> None:
        self._install(*(column[nodes] for column in self._network.nodes()))

    def _learned(self, outcomes: np.ndarray, places: np.ndarray) -> Learned:
        return Learned(_OUTCOMES.take(outcomes), self._network.numbers(places))


class Clusterer(ClusterMixin, NetworkEstimator):
    """`labels_` holds the node that learned each row of the last call, or -1 where none did."""

    def fit(self, X: Any, y: Any = None, *, progress: Progress = silent) -> Self:
        """Forget everything and learn these rows."""
        with all_or_nothing(self):
            samples = self._begin(X, whole=True)
            self.vigilance_ = self._first_vigilance(samples)
            order = self._order(len(samples))
            ordered = samples[order]
            _, places = self._train(lambda report: self._teach(ordered, report), progress)
            self.labels_ = np.empty_like(places)
            self.labels_[order] = self._network.numbers(places)
        return self

    def learn(self, X: Any, y: Any = None, *, progress: Progress = silent) -> Learned:
        """One pass in the order given."""
        if hasattr(self, "_network"):
            samples = self._resume(X)
        else:
            with all_or_nothing(self):
                samples = self._begin(X, whole=False)
                self.vigilance_ = self._first_vigilance(samples)
        learned = self._learned(*self._teach(samples, progress))
        self.labels_ = learned.node
        return learned

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        self.learn(X)
        return self

    def _first_vigilance(self, samples: np.ndarray) -> float:
        return float(str(self.vigilance))

    @abstractmethod
    def _teach(self, samples: np.ndarray, progress: Progress) -> Arrays: ...
