"""Fuzzy ARTMAP: the baseline with two modules and a map field, which Supervised ART replaces."""

import copy
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from sklearn.metrics import r2_score
from sklearn.utils import RegressorTags, check_array
from sklearn.utils.metaestimators import available_if

from artchip.errors import InputError
from artchip.limits import MAX_CLASSES
from artchip.model import ranges
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.estimators.classifier import Classifier
from artchip.model.estimators.fuzzy_art import FuzzyART
from artchip.model.estimators.manual import with_parameters
from artchip.model.estimators.state import Setup
from artchip.model.io import schema
from artchip.model.labels import Labels
from artchip.model.mapped import MappedNetwork
from artchip.model.rules import Dynamics
from artchip.model.samples import as_input_error, check_targets

_SHARED_WITH_ART_B = "beta", "alpha", "commit", "choice", "arithmetic", "bits", "frac_bits"


def _classifies(estimator: "FuzzyARTMAP") -> bool:
    return estimator.targets == "labels"


@with_parameters(
    targets="With 'labels' it is a classifier: ART_b is a one-hot code, and the result equals "
    "Supervised ART-I's. With 'analog' ART_b is `module_b_`, a FuzzyART, and a prediction is the "
    "centre of the linked box. With 'memberships' each target is a row that sums to one.",
    target_vigilance="ART_b's vigilance, for analog targets.",
    target_range="ART_b's input range, for analog targets.",
    map_vigilance="The overlap that a row of memberships needs with a node's links.",
)
class FuzzyARTMAP(Classifier, BoxEstimator):
    """ART_a clusters the inputs, ART_b the targets, and `map_field_` links their nodes."""

    KIND = "FuzzyARTMAP"
    _IMPLIED: ClassVar[dict[str, Any]] = {"dynamics": Dynamics.FLYING}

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
        unfamiliar: float = 0.05,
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
        self.unfamiliar = unfamiliar

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.targets != "labels":
            tags.estimator_type = "regressor"
            tags.classifier_tags, tags.regressor_tags = None, RegressorTags()
            tags.target_tags.multi_output = True
        return tags

    @property
    def map_field_(self) -> np.ndarray:
        """The links, as (ART_a node, ART_b node or tag)."""
        state: Any = self._fitted
        return state.network.links(len(state.labels))

    predict_proba = available_if(_classifies)(Classifier.predict_proba)
    forget = available_if(_classifies)(Classifier.forget)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for labels, and R² for other targets."""
        if _classifies(self):
            return super().score(X, y, sample_weight)
        return r2_score(y, self.predict(X), sample_weight=sample_weight)

    def to_record(self) -> schema.NetworkRecord:
        record = super().to_record()
        if self.targets != "analog":
            return record
        module_b = self.module_b_.to_record()
        return msgspec.structs.replace(record, module_b=module_b, flat_targets=self.flat_targets_)

    def restore(self, record: schema.NetworkRecord) -> Self:
        columns = len(super().restore(record).code_labels_)
        if self.targets == "analog":
            if record.module_b is None or record.flat_targets is None:
                raise InputError("analog targets need module_b and flat_targets")
            self.module_b_ = record.module_b.estimator(FuzzyART).restore(record.module_b)
            self.flat_targets_ = record.flat_targets
            if self.module_b_.n_nodes_ < columns:
                raise InputError("module_b needs a node for each label")
        shape = self.n_nodes_, columns
        if (
            self.targets == "memberships"
            and self.n_nodes_
            and np.array(record.map_field).shape != shape
        ):
            raise InputError("map_field needs a row for each node and a column for each label")
        return self

    def _empty(self, setup: Setup) -> MappedNetwork:
        network = MappedNetwork.of(setup.format, setup.rules, setup.limits)
        return network.linked(self.map_vigilance, graded=self.targets == "memberships")

    def _targets(
        self, y: Any, rows: int, order: np.ndarray | slice, labels: Labels, room: int | None
    ) -> tuple[Labels, np.ndarray]:
        if _classifies(self):
            return super()._targets(y, rows, order, labels, room)
        with as_input_error():
            graded = self.targets == "memberships"
            y = y if y is None else check_array(y, ensure_2d=graded, dtype=float, input_name="y")
        y = check_targets(y, rows)[order]
        if not graded:
            tags = self._cluster(y)
            return Labels(np.arange(self.module_b_.n_nodes_)), tags
        columns = len(labels) or min(y.shape[1], MAX_CLASSES)
        if y.shape[1] != columns or y.min() < 0 or not np.allclose(y.sum(axis=1), 1):
            raise InputError(
                f"memberships must be rows of {columns} values, none negative, that sum to 1"
            )
        return Labels(np.arange(columns)), y

    def _cluster(self, y: np.ndarray) -> np.ndarray:
        """ART_b's winner for each target. Nothing in ART_a affects it, so it can run first."""
        rows = y.reshape(len(y), -1)
        shared = {name: getattr(self, name) for name in _SHARED_WITH_ART_B}
        shared["vigilance"] = self.target_vigilance
        if hasattr(self, "module_b_"):
            module = copy.deepcopy(self.module_b_).set_params(**shared).partial_fit(rows)
        else:
            module = FuzzyART(**shared, input_range=self.target_range, shuffle=False).fit(rows)
            self.flat_targets_ = y.ndim == 1
        if module.n_nodes_ > MAX_CLASSES:
            raise InputError(
                f"ART_b grew past the limit of {MAX_CLASSES:,} nodes; lower target_vigilance"
            )
        self.module_b_ = module
        return module.labels_

    def _start(self, X: Any, y: Any, groups: Any, whole: bool) -> Any:
        started = super()._start(X, y, groups, whole)
        if self.targets == "analog" and not whole:
            ranges.check_varies(np.asarray(y), self.target_range, "target_range")
        return started

    def _answers(self, places: np.ndarray) -> np.ndarray:
        state: Any = self._state
        kind = state.setup.params["targets"]
        if kind == "labels":
            return super()._answers(places)
        if kind == "memberships":
            return state.network.memberships(places)
        centres = self.module_b_.boxes_.mean(axis=2)[state.network.tags(places)]
        return centres[:, 0] if self.flat_targets_ else centres
