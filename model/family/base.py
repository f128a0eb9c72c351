"""What the estimators without a core do around their rule: fit, predict, save and load."""

import os
from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from artchip.errors import InputError
from artchip.model.estimators.checks import check_params, starting_over
from artchip.model.estimators.state import changed
from artchip.model.family.rule import Keys, Nodes, Rule
from artchip.model.family.search import NO_NODE
from artchip.model.io import schema
from artchip.model.samples import check_finite, check_samples

ORDER_HELP = {"random_state": "The seed of that order."}
_OF_FIT = "epochs", "shuffle", "random_state"


class FloatEstimator(BaseEstimator, ABC):
    """Nodes that learn by the rule of a module, which for a clusterer is itself."""

    KIND: ClassVar[str]  # its name in a model file

    n_features_in_: int
    metadata_: dict[str, Any]
    _nodes: Nodes
    _rule: Rule
    _params: Keys  # the module's arguments, as the rule took them
    _measured: Keys

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_nodes")

    @property
    def n_nodes_(self) -> int:
        check_is_fitted(self)
        return self._nodes.count

    @property
    def weights_(self) -> np.ndarray:
        """A copy of the weights, one row a node. docs/family.md has each network's columns."""
        count = self.n_nodes_
        return self._nodes.weights[:, :count].T.copy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, atomically."""
        schema.write(self.to_record(), path)

    def to_record(self) -> schema.NetworkRecord:
        """What the model file holds."""
        weights: Any = self.weights_
        self._sync()
        vigilance = self._params["vigilance"]
        return schema.NetworkRecord(
            kind=self.KIND,
            params=self.get_params(deep=False),
            features=self.n_features_in_,
            feature_names=getattr(self, "feature_names_in_", None),
            metadata=self.metadata_,
            vigilance=np.exp(self._rule.vigilance) if vigilance == "auto" else vigilance,
            weights=weights,
            **self._measured,
        )

    def restore(self, record: schema.NetworkRecord) -> Self:
        """Become the model that `to_record` described. The arguments are already its own."""
        self.n_features_in_, self.metadata_ = record.features, record.metadata
        if record.feature_names is not None:
            self.feature_names_in_ = np.array(record.feature_names, object)
        self._measured = {"sigma": record.sigma, "input_range": record.input_range}
        self._take_up(*self._module())
        weights, width = schema.matrix(record.weights, "weights"), self._rule.width
        if len(weights) and weights.shape[1] != width:
            raise InputError(f"each node needs {width} weights, not {weights.shape[1]}")
        weights = weights.reshape(-1, width)
        if not (np.isfinite(weights).all() and self._rule.allows(weights)):
            raise InputError("some weights are out of range")
        self._nodes = Nodes(weights, np.zeros(len(weights)))
        return self

    @abstractmethod
    def _module(self) -> tuple[type[Rule], Keys]:
        """The module's rule and arguments."""

    def _take_up(self, rule: type[Rule], params: Keys) -> None:
        check_params(**{name: params[name] for name in _OF_FIT})
        self._rule = rule(params, self.n_features_in_, self._measured)
        self._params = deepcopy(params)

    def _sync(self) -> None:
        """Take up the arguments set since, unless the meaning of the weights depends on them."""
        rule, params = self._module()
        names = changed(self._params, params) if rule is type(self._rule) else ["module"]
        for name in names:
            if name not in ("vigilance", *_OF_FIT):
                raise InputError(
                    f"{name} cannot change in a fitted model; "
                    "set it back, or call fit to start again"
                )
        if names:
            self._take_up(rule, params)

    def _rows(self, X: Any, first: bool = False) -> np.ndarray:
        X = check_samples(self, X, first).astype(float, copy=False)
        check_finite(X)
        return X

    def _start(self, X: np.ndarray, tags: np.ndarray, whole: bool) -> np.ndarray:
        """Learn the first rows, as `fit` does if they are the `whole`. Return each one's node."""
        rule, params = self._module()
        self._measured = rule.measure(params, X, tags, whole)
        self._take_up(rule, params)
        self._nodes = Nodes(np.empty((0, self._rule.width)), [])
        order = np.arange(len(X))
        if whole and params["shuffle"]:
            order = check_random_state(params["random_state"]).permutation(len(X))
        samples, winners = self._rule.encode(X).take(order, axis=0), np.empty_like(order)
        for _ in range(params["epochs"] if whole else 1):
            winners[order] = self._rule.learn(self._nodes, samples, tags[order])
        return winners

    def _samples(self, X: Any) -> np.ndarray:
        """Rows to classify."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if not self._nodes.count:
            raise InputError("the model is empty, as it has seen only blank rows; teach it others")
        return self._rule.encode(self._rows(X))


class Module(ClusterMixin, FloatEstimator):
    """A clusterer: a network whose nodes all have one tag."""

    RULE: ClassVar[type[Rule]]

    def fit(self, X: Any, y: Any = None) -> Self:
        """Forget everything and learn these rows. `labels_` is the node that learned each."""
        return self._first(X, whole=True)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """One more pass, in the order given."""
        if not self.__sklearn_is_fitted__():
            return self._first(X, whole=False)
        self._sync()
        samples = self._rule.encode(self._rows(X))
        self.labels_ = self._rule.learn(self._nodes, samples, np.zeros(len(samples), np.int64))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's winning node, whatever its match."""
        samples = self._samples(X)
        winners = self._rule.classify(self._nodes, samples)
        return np.where(self._rule.patterns(samples), winners, NO_NODE)

    def _first(self, X: Any, whole: bool) -> Self:
        with starting_over(self):
            X = self._rows(X, first=True)
            self.labels_ = self._start(X, np.zeros(len(X), np.int64), whole)
        return self

    def _module(self) -> tuple[type[Rule], Keys]:
        return self.RULE, self.get_params(deep=False)
