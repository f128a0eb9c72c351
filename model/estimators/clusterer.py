"""Learning from rows without labels."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin

from artchip.model.estimators.checks import starting_over
from artchip.model.estimators.state import State
from artchip.model.network import Network, Taught
from artchip.model.results import Learned
from artchip.model.samples import check_samples
from artchip.progress import Progress, silent


class Clusterer(ClusterMixin, ABC):
    """A mixin that gives a NetworkEstimator `fit` and `learn` without `y`."""

    _state: State

    def fit(self, X: Any, y: Any = None, *, progress: Progress = silent) -> Self:
        """Forget everything and learn these rows."""
        with starting_over(self):
            samples = self._start(check_samples(self, X, first=True), whole=True)
            order = self._order(len(samples))
            ordered, network = samples[order], self._state.network
            _, places = network.in_epochs(
                self.epochs, lambda report: self._teach(network, ordered, report), progress
            )
            self.labels_ = np.empty_like(places)
            self.labels_[order] = network.numbers(places)
        return self

    def learn(self, X: Any, y: Any = None, *, progress: Progress = silent) -> Learned:
        """One pass in the order given."""
        if hasattr(self, "_state"):
            self._synced()
            return self._learn(self._encode(check_samples(self, X)), progress)
        with starting_over(self):
            samples = self._start(check_samples(self, X, first=True), whole=False)
            return self._learn(samples, progress)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """`learn`, returning the estimator."""
        self.learn(X)
        return self

    def _learn(self, samples: np.ndarray, progress: Progress) -> Learned:
        network = self._state.network.safe_for(len(samples))
        taught = self._teach(network, samples, progress)
        self._state = replace(self._state, network=network)
        learned = self._learned(*taught)
        self.labels_ = learned.node
        return learned

    @abstractmethod
    def _start(self, X: np.ndarray, whole: bool) -> np.ndarray:
        """Make the state from the first rows, which are all there are if `whole`. Encode them."""

    @abstractmethod
    def _teach(self, network: Network, samples: np.ndarray, progress: Progress) -> Taught: ...
