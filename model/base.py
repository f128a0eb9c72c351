"""What the estimators whose nodes are boxes have in common: scaling, limits and the node memory."""

import copy
import os
from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from artchip.errors import InputError
from artchip.limits import MAX_NODES
from artchip.model import scaling
from artchip.model.checks import check_params, check_samples
from artchip.model.format import Format
from artchip.model.labels import as_labels, assign_codes, sort_labels
from artchip.model.network import Limits, Network
from artchip.model.results import Classified, Learned
from artchip.model.rules import OUTCOMES, Rules

_OUTCOMES = np.array(OUTCOMES)


class NetworkEstimator(BaseEstimator):
    """An estimator around one Network."""

    _network: Network
    n_features_in_: int
    metadata_: dict[str, Any]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_network")

    @property
    def _fitted(self) -> Network:
        if not hasattr(self, "_network"):
            check_is_fitted(self)
        return self._network

    @property
    def n_nodes_(self) -> int:
        return len(self._fitted)

    @property
    def weights_(self) -> np.ndarray:
        """A copy of the weights, one row a node, in address order."""
        return self._fitted.nodes()[0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, atomically."""
        from artchip.model.file import save

        save(self, path)

    def _order(self, rows: int) -> np.ndarray | slice:
        """The order in which `fit` learns its rows."""
        if not self.shuffle:
            return slice(None)
        return check_random_state(self.random_state).permutation(rows)

    def _learned(self, outcomes: np.ndarray, places: np.ndarray) -> Learned:
        return Learned(_OUTCOMES[outcomes], self._network.numbers(places))


class BoxEstimator(NetworkEstimator):
    # The rules that a subclass does not take as arguments, where they are not Rules' defaults.
    _RULES: ClassVar[dict[str, str]] = {}

    format_: Format
    rules_: Rules
    vigilance_: float
    input_range_: scaling.Range
    code_labels_: np.ndarray
    node_limits_: Limits
    max_classes_: int | None

    @property
    def node_codes_(self) -> np.ndarray:
        network = self._fitted
        return network.bank.codes[network.places()].astype(np.int64)

    @property
    def node_numbers_(self) -> np.ndarray:
        return self._fitted.numbers(self._fitted.places())

    @property
    def node_labels_(self) -> np.ndarray:
        codes = self.node_codes_
        return self.code_labels_[codes]

    def encode(self, X: Any) -> np.ndarray:
        """The codes that the chip receives, or values in [0, 1] under float arithmetic."""
        exact = self._fitted.rule.exact
        return self._encode(check_samples(self, X)).astype(np.int64 if exact else np.float64)

    def classify(self, X: Any, level: float | None = None) -> Classified:
        """Each row's winning node. It is familiar if it matches to `level`, or to the vigilance."""
        if level is not None:
            check_params(level=level)
        places, overlaps = self._winners(X)
        familiar = overlaps >= self._threshold(level)
        return Classified(self._answers(places), self._network.numbers(places), overlaps, familiar)

    def predict(self, X: Any) -> np.ndarray:
        return self._answers(self._winners(X)[0])

    def with_nodes(
        self, weights: Any, codes: Any, labels: Any, max_classes: int | None = None, **params: Any
    ) -> Self:
        """A new estimator with this one's scaling and format, holding exactly these nodes.

        Nodes are in address order and `labels` are by class code. `params` replace constructor
        arguments. `max_classes` limits the class codes, as a chip does.
        """
        check_is_fitted(self)
        other = type(self)(**self._settings | {"n_jobs": self.n_jobs} | params)
        for name in ("n_features_in_", "feature_names_in_", "input_range_", "metadata_"):
            if hasattr(self, name):
                setattr(other, name, copy.deepcopy(getattr(self, name)))
        vigilance = params.get("vigilance", "auto")
        other._restore(
            self.vigilance_ if vigilance == "auto" else vigilance,
            weights,
            codes,
            labels,
            self.max_classes_ if max_classes is None else max_classes,
        )
        return other

    def _begin(self, X: Any, whole: bool) -> np.ndarray:
        """Set up an empty network from the first rows, which are all there is if `whole`."""
        check_params(**self.get_params(deep=False))
        X = check_samples(self, X, first=True)
        if not whole and isinstance(self.input_range, str) and (X[0] == X).all():
            raise InputError(
                "the first batch cannot define a range, because no feature varies in it; "
                "give input_range=(low, high), or start with more rows"
            )
        self._configure()
        self.input_range_ = scaling.choose_range(X, self.input_range, self.format_.bits)
        self.max_classes_, self.metadata_ = None, {}
        self._set_labels(np.empty(0))
        return self._encode(X)

    def _configure(self) -> None:
        """Derive the format, the rules and an empty network from checked arguments."""
        self._settings = params = self.get_params(deep=False)
        frac_bits = params["frac_bits"]
        if frac_bits is None:
            frac_bits = 0 if self.beta == 1 else 2
        # Through str, so that a float32 is read as the decimal it was written as.
        alpha, beta = float(str(self.alpha)), float(str(self.beta))
        self.format_ = Format(self.n_features_in_, int(self.bits), int(frac_bits), alpha, beta)
        chosen = {field.name: params[field.name] for field in fields(Rules) if field.name in params}
        self.rules_ = Rules(**self._RULES | chosen)
        limits = params["stack_depth" if self.rules_.memory == "stacks" else "capacity"]
        self.node_limits_ = np.asarray(limits).tolist()
        self._network = self._empty()

    def _empty(self) -> Network:
        return Network.of(self.format_, self.rules_, self.node_limits_)

    def _restore(
        self, vigilance: float, weights: Any, codes: Any, labels: Any, max_classes: int | None
    ) -> None:
        """Become fitted with nodes from outside, given the input range and the feature count."""
        check_params(**self.get_params(deep=False), level=vigilance, max_classes=max_classes)
        self._configure()
        self.vigilance_, self.max_classes_ = float(str(vigilance)), max_classes
        labels = as_labels(labels)
        if len(assign_codes([], labels)[0]) != len(labels):
            raise InputError("the class codes' labels must all differ")
        self._set_labels(labels.copy())
        self._install(weights, codes)

    def _install(self, weights: Any, codes: Any) -> None:
        network = self._empty()
        weights, codes = check_weights(network, weights), np.asarray(codes)
        classes = len(self.code_labels_)
        if codes.shape != (len(weights),) or not np.isin(codes, np.arange(classes)).all():
            raise InputError(f"each of {len(weights)} nodes needs a class code below {classes}")
        codes = codes.astype(np.int64)
        order = np.argsort(codes, kind="stable") if network.rule.stacks else slice(None)
        self._network = network.holding(weights[order], codes[order])

    def _set_labels(self, labels: np.ndarray) -> None:
        depths = len(self.node_limits_) if isinstance(self.node_limits_, list) else None
        for limit, source in ((depths, "the stack_depth list"), (self.max_classes_, "the chip")):
            if limit is not None and len(labels) > limit:
                raise InputError(
                    f"class {labels[limit:].tolist()[0]!r} is beyond the {limit} classes that "
                    f"{source} allows; make room for {len(labels)} classes"
                )
        self.code_labels_, self.classes_ = labels, sort_labels(labels)

    def _resume(self, X: Any) -> np.ndarray:
        """Encode more rows to learn, after taking up any arguments set since the last ones."""
        if any(getattr(self, name) is not value for name, value in self._settings.items()):
            params = self.get_params(deep=False)
            if params["vigilance"] == self._settings["vigilance"]:
                del params["vigilance"]
            new = self.with_nodes(*self._network.nodes(), self.code_labels_, **params)
            if (
                (new.format_.bits, new.format_.frac_bits, new.rules_.arithmetic)
                != (self.format_.bits, self.format_.frac_bits, self.rules_.arithmetic)
            ) or repr(self.input_range) != repr(self._settings["input_range"]):
                raise InputError(
                    "the number format and input_range cannot change between batches "
                    "(frac_bits follows beta unless it is set); call fit to start again"
                )
            new.classes_ = self.classes_
            vars(self).update(vars(new))
        return self._encode(check_samples(self, X))

    def _encode(self, X: np.ndarray) -> np.ndarray:
        samples, outside = scaling.scale(
            X, self.input_range_, self.format_.bits, self._network.dtype
        )
        scaling.warn_saturated(outside)
        return samples

    def _threshold(self, level: float | None = None) -> float:
        return self.rules_.threshold(self.format_, self.vigilance_ if level is None else level)

    def _winners(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        if not self._fitted.rows:
            raise InputError("the model is empty; teach it some samples before classifying")
        return self._network.classify(self._encode(check_samples(self, X)))

    def _answers(self, places: np.ndarray) -> np.ndarray:
        return self.code_labels_.take(self._network.bank.codes.take(places))


def check_weights(network: Network, weights: Any) -> np.ndarray:
    weights = np.asarray(weights)
    if not weights.size:
        return np.empty((0, network.width))
    if weights.shape[1:] != (network.width,) or len(weights) > MAX_NODES:
        raise InputError(
            f"weights must be at most {MAX_NODES:,} rows of {network.width}, not {weights.shape}"
        )
    if (
        weights.dtype.kind not in "iuf"
        or not 0 <= weights.min() <= weights.max() <= network.rule.one
        or (network.rule.exact and weights.dtype.kind == "f" and (weights % 1).any())
    ):
        kind = "whole numbers" if network.rule.exact else "numbers"
        raise InputError(f"weights must be {kind} from 0 to {network.rule.one:.0f}")
    return weights
