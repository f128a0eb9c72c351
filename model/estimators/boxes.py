"""What the estimators whose nodes are boxes have in common: scaling, format, rules and limits."""

import copy
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from artchip.errors import InputError
from artchip.model import scaling
from artchip.model.coding import Coding
from artchip.model.estimators.checks import check_params
from artchip.model.estimators.estimator import NetworkEstimator
from artchip.model.familiar import Thresholds, thresholds
from artchip.model.format import Format
from artchip.model.labels import Labels, as_labels, assign_codes
from artchip.model.network import Limits, Network
from artchip.model.results import Classified
from artchip.model.rules import Rules
from artchip.model.samples import check_samples


@dataclass(frozen=True)
class Explanation:
    """Why a row got its answer: the winning node's box, as a range for each feature."""

    label: Any
    node: int
    familiar: bool
    ranges: dict[str, tuple[float, float]]


class BoxEstimator(NetworkEstimator):
    _FROZEN: ClassVar[tuple[str, ...]] = ("arithmetic", "bits", "input_range")
    # The rules that a subclass does not take as arguments, where they are not Rules' defaults.
    _RULES: ClassVar[dict[str, str]] = {}
    # What `with_nodes` copies.
    _CARRIED: ClassVar[tuple[str, ...]] = (
        "n_features_in_",
        "feature_names_in_",
        "input_range_",
        "metadata_",
    )

    format_: Format
    rules_: Rules
    input_range_: scaling.Range
    code_labels_: np.ndarray
    node_limits_: Limits
    max_classes_: int | None

    radius_: int | None = None

    @property
    def coding_(self) -> Coding:
        """The scaling and the label table: all that a host needs to talk to a core."""
        scaler = scaling.Scaling(*self.input_range_, self.format_.bits)
        return Coding(scaler, Labels(self.code_labels_), getattr(self, "feature_names_in_", None))

    def thresholds(self, level: float | None = None) -> Thresholds:
        """The level and the radius at which a core gives `classify`'s `familiar`."""
        return thresholds(self.format_, self.rules_, self.vigilance_, self.radius_, level)

    @property
    def node_codes_(self) -> np.ndarray:
        return self._fitted.bank.codes[self._network.places()].astype(np.int64)

    @property
    def node_numbers_(self) -> np.ndarray:
        return self._fitted.numbers(self._network.places())

    @property
    def node_labels_(self) -> np.ndarray:
        return self._answers(self._fitted.places())

    @property
    def boxes_(self) -> np.ndarray:
        """Each node's box in the user's units, as (node, feature, low and high)."""
        return self._boxes(self._fitted.places())

    def encode(self, X: Any) -> np.ndarray:
        """The codes that the chip receives, or values in [0, 1] under float arithmetic."""
        wide = np.int64 if self._fitted.rule.exact else np.float64
        return self._encode(check_samples(self, X)).astype(wide, copy=False)

    def classify(self, X: Any, level: float | None = None) -> Classified:
        result = super().classify(X, level)
        far = self.coding_.scaling.encode(check_samples(self, X)).far
        return replace(result, familiar=result.familiar & ~far)

    def explain(self, X: Any) -> list[Explanation]:
        """Each row's winning node, as a range for each named feature in the user's units."""
        places, overlaps = self._in_chunks(X, self._winners)
        familiar = overlaps >= self._threshold()
        # Rows with the same winner and flag share one explanation.
        keys, rows = np.unique(2 * places + familiar, return_inverse=True)
        places = keys // 2
        unnamed = [f"x{i}" for i in range(self.n_features_in_)]
        names = list(getattr(self, "feature_names_in_", unnamed))
        columns = self._answers(places), self._network.numbers(places), keys, self._boxes(places)
        explanations = [
            Explanation(label, node, bool(key % 2), dict(zip(names, map(tuple, box), strict=True)))
            for label, node, key, box in zip(*(column.tolist() for column in columns), strict=True)
        ]
        return [explanations[row] for row in rows.tolist()]

    def with_nodes(
        self,
        weights: Any,
        codes: Any,
        labels: Any,
        max_classes: int | None = None,
        *,
        radius: Any = ...,
        **params: Any,
    ) -> Self:
        """A new estimator with this one's scaling and format, holding exactly these nodes.

        Nodes are in address order and `labels` are by class code. `params` replace constructor
        arguments. `max_classes` limits the class codes, as a chip does.
        """
        check_is_fitted(self)
        other = type(self)(**self._settings | {"n_jobs": self.n_jobs} | params)
        for name in self._CARRIED:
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
        other.radius_ = self.radius_ if radius is ... else radius
        return other

    def _restore(
        self, vigilance: float, weights: Any, codes: Any, labels: Any, max_classes: int | None
    ) -> None:
        """Become fitted with nodes from outside, given the input range and the feature count."""
        check_params(level=vigilance, max_classes=max_classes)
        self._reset()
        self.vigilance_, self.max_classes_ = float(str(vigilance)), max_classes
        labels = labels.by_tag if isinstance(labels, Labels) else as_labels(labels)
        if len(assign_codes([], labels)[0]) != len(labels):
            raise InputError("the labels of the class codes must all differ")
        self._set_labels(labels.copy())
        self._install(weights, codes)

    def _configure(self) -> None:
        params = self._settings
        frac_bits = (0 if self.beta == 1 else 2) if self.frac_bits is None else self.frac_bits
        # Through str, so that a float32 is read as the decimal it was written as.
        alpha, beta = float(str(self.alpha)), float(str(self.beta))
        self.format_ = Format(self.n_features_in_, int(self.bits), int(frac_bits), alpha, beta)
        chosen = {field.name: params[field.name] for field in fields(Rules) if field.name in params}
        self.rules_ = Rules(**self._RULES | chosen)
        limits = params["stack_depth" if self.rules_.memory == "stacks" else "capacity"]
        self.node_limits_ = np.asarray(limits).tolist()

    def _frozen(self) -> dict[str, Any]:
        return super()._frozen() | {"frac_bits (None follows beta)": self.format_.frac_bits}

    def _empty(self) -> Network:
        return Network.of(self.format_, self.rules_, self.node_limits_)

    def _adapt(self, X: np.ndarray, whole: bool) -> None:
        if not whole:
            scaling.check_varies(X, self.input_range, "input_range")
        self.input_range_ = scaling.choose_range(X, self.input_range, self.format_.bits)
        self.max_classes_ = None
        self._set_labels(np.empty(0))

    def _install(self, weights: Any, codes: Any) -> None:
        classes = len(self.code_labels_)
        self._check_room(self.code_labels_)
        if not np.isin(codes, np.arange(classes)).all():
            raise InputError(f"each node needs a class code below {classes}")
        super()._install(weights, codes)

    def _set_labels(self, labels: np.ndarray) -> None:
        self._check_room(labels)
        self.code_labels_ = labels

    def _check_room(self, labels: np.ndarray) -> None:
        depths = len(self.node_limits_) if isinstance(self.node_limits_, list) else None
        for limit, source in (depths, "the stack_depth list"), (self.max_classes_, "the chip"):
            if limit is not None and len(labels) > limit:
                raise InputError(
                    f"class {labels[limit:].tolist()[0]!r} is beyond the {limit} classes that "
                    f"{source} allows; make room for {len(labels)} classes"
                )

    def _scale(self, X: np.ndarray) -> tuple[np.ndarray, int]:
        codes, _, saturated = scaling.Scaling(*self.input_range_, self.format_.bits).encode(
            X, self._network.dtype
        )
        return codes, saturated

    def _threshold(self, level: float | None = None) -> float:
        return self.rules_.threshold(self.format_, self.vigilance_ if level is None else level)

    def _familiar(self, samples: np.ndarray, overlaps: np.ndarray, level: float) -> np.ndarray:
        return overlaps >= self._threshold(level)

    def _boxes(self, places: np.ndarray) -> np.ndarray:
        one, (low, high) = self._network.rule.one, self.input_range_
        lower, complement = np.hsplit(self._network.weights(places), 2)
        # Slow commitment can cross the edges. The best match then lies between them all the same.
        edges = np.sort([lower, one - complement], axis=0)
        if self._network.rule.exact:
            # A code stands for half a step either side, unless the values are the codes.
            coded = (high - low == (1 << self.format_.bits) - 1) & (low % 1 == 0)
            half = np.where(coded, 0, self._network.rule.unit / 2)
            edges = np.clip([edges[0] - half, edges[1] + half], 0, one)
        return np.moveaxis(low + edges * (high - low) / one, 0, -1)
