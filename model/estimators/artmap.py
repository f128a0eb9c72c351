"""Fuzzy ARTMAP: the baseline with two modules and a map field, which Supervised ART replaces."""

from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import r2_score
from sklearn.utils import RegressorTags, check_array
from sklearn.utils.metaestimators import available_if

from artchip.errors import InputError
from artchip.limits import MAX_CLASSES
from artchip.model import scaling
from artchip.model.estimators.estimator import Arrays
from artchip.model.estimators.fuzzy_art import FuzzyART
from artchip.model.estimators.labelled import LabelledEstimator, codes_of
from artchip.model.kernels import variants
from artchip.model.rules import FLOAT_EPSILON
from artchip.progress import Progress

_SHARED_WITH_ART_B = "beta", "alpha", "commit", "choice", "arithmetic", "bits", "frac_bits"


class FuzzyARTMAP(LabelledEstimator):
    """ART_a clusters the inputs, ART_b the targets, and `map_field_` links their nodes.

    With `targets="labels"` ART_b is a one-hot code, and the result equals Supervised ART-I's. With
    "analog" it is `module_b_`, a FuzzyART, and a prediction is the centre of the linked box. With
    "memberships" each target is a row that sums to one, and goes to the map field as it is.
    docs/python.md describes the other arguments.
    """

    _FROZEN: ClassVar[tuple[str, ...]] = (*LabelledEstimator._FROZEN, "targets", "target_range")
    _CARRIED: ClassVar[tuple[str, ...]] = (
        *LabelledEstimator._CARRIED,
        "module_b_",
        "flat_targets_",
    )

    module_b_: FuzzyART
    flat_targets_: bool  # analog targets came as a vector, so predictions are one too

    def __init__(
        self,
        vigilance: float | str = "auto",
        beta: float = 1.0,
        alpha: float = 0.001,
        commit: str = "fast",
        choice: str = "weber",
        arithmetic: str = "fixed",
        bits: int = 8,
        frac_bits: int | None = None,
        capacity: int | None = None,
        input_range: Any = "auto",
        targets: str = "labels",
        target_vigilance: float = 0.95,
        target_range: Any = "auto",
        map_vigilance: float = 0.75,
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
        self.targets = targets
        self.target_vigilance = target_vigilance
        self.target_range = target_range
        self.map_vigilance = map_vigilance
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.targets != "labels":
            tags.estimator_type = "regressor"
            tags.classifier_tags, tags.regressor_tags = None, RegressorTags()
            tags.target_tags.multi_output = True
        return tags

    @property
    def map_field_(self) -> np.ndarray:
        """The links, as (ART_a node, ART_b node or class code)."""
        nodes = len(self._fitted)
        return self._field[:nodes, : len(self.code_labels_)].copy()

    predict_proba = available_if(lambda self: self.targets == "labels")(
        LabelledEstimator.predict_proba
    )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for labels, and R² for other targets."""
        if self.targets == "labels":
            return super().score(X, y, sample_weight)
        return r2_score(y, self.predict(X), sample_weight=sample_weight)

    def _adapt(self, X: np.ndarray, whole: bool) -> None:
        super()._adapt(X, whole)
        self._link()

    def _restore(self, *state: Any) -> None:
        super()._restore(*state)
        self._link()

    def _link(self, links: np.ndarray | None = None) -> None:
        """Fill the map field. By default each node is linked to its class code alone."""
        if links is None:
            links = self.node_codes_[:, None] == np.arange(len(self.code_labels_))
        self._field = links.astype(float if self.targets == "memberships" else np.uint8)

    def _as_targets(self, y: Any) -> np.ndarray:
        if self.targets == "labels":
            return super()._as_targets(y)
        return check_array(y, ensure_2d=self.targets != "analog", dtype=float, input_name="y")

    def _targets(self, y: np.ndarray, whole: bool) -> np.ndarray:
        if self.targets == "labels":
            return super()._targets(y, whole)
        if self.targets == "analog":
            y, columns = self._cluster(y, whole), self.module_b_.n_nodes_
        else:
            columns = len(self.code_labels_) or min(y.shape[1], MAX_CLASSES)
            if y.shape[1] != columns or y.min() < 0 or not np.allclose(y.sum(axis=1), 1):
                raise InputError(
                    f"memberships must be rows of {columns} values, none negative, that sum to 1"
                )
        if columns > len(self.code_labels_):
            self._set_labels(np.arange(columns))
        return y

    def _cluster(self, y: np.ndarray, whole: bool) -> np.ndarray:
        """ART_b's winner for each target. Nothing in ART_a affects it, so it can run first."""
        rows = y.reshape(len(y), -1)
        if not hasattr(self, "module_b_"):
            if not whole:
                scaling.check_varies(rows, self.target_range, "target_range")
            self.module_b_ = FuzzyART(input_range=self.target_range, shuffle=False)
            self.flat_targets_ = y.ndim == 1
        module = self.module_b_
        module.vigilance = self.target_vigilance
        for name in _SHARED_WITH_ART_B:
            setattr(module, name, getattr(self, name))
        codes = (module.fit(rows) if whole else module.partial_fit(rows)).labels_
        if module.n_nodes_ > MAX_CLASSES:
            raise InputError(
                f"ART_b grew past the limit of {MAX_CLASSES:,} nodes; lower target_vigilance"
            )
        return codes

    def _teach(self, samples: np.ndarray, targets: np.ndarray, progress: Progress) -> Arrays:
        columns, codes = len(self.code_labels_), np.require(codes_of(targets), np.int64, ["C", "W"])
        least, map_least = float(self._threshold()), self.map_vigilance * (1 - FLOAT_EPSILON)

        def arguments(chunk: slice) -> tuple[Any, ...]:
            # A new ART_b node's column starts at zero for committed nodes.
            short = np.subtract((len(self._network.bank.codes), columns), self._field.shape)
            if short.max() > 0 or not self._field.flags.writeable:
                self._field = np.pad(self._field, [(0, max(more, 0)) for more in short])
            outputs = targets[chunk]
            if outputs.ndim == 1:
                outputs = outputs[:, None] == np.arange(columns)
            outputs = np.require(outputs, self._field.dtype, ["C", "W"])
            return least, codes[chunk], outputs, self._field, float(map_least)

        return self._network.run(variants.learn_mapped, samples, arguments, progress)

    def _distinct(self, *columns: np.ndarray) -> np.ndarray:
        return super()._distinct(*([self.map_field_] if self.targets == "memberships" else []))

    def _keep(self, nodes: np.ndarray) -> None:
        super()._keep(nodes)
        self._link(self._field[nodes])

    def _answers(self, places: np.ndarray) -> np.ndarray:
        kind = self._settings["targets"]
        if kind == "labels":
            return super()._answers(places)
        if kind == "memberships":
            links = self._field[places]
            return links / links.sum(axis=1, keepdims=True)
        centres = self.module_b_._boxes(self._network.bank.codes[places]).mean(axis=2)
        return centres[:, 0] if self.flat_targets_ else centres
