"""What the estimators whose nodes are boxes have in common."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np
from sklearn.base import is_classifier, is_clusterer

from artchip.errors import InputError
from artchip.model import familiar, ranges, widening
from artchip.model.coding import Coding
from artchip.model.estimators.base import NetworkEstimator
from artchip.model.estimators.checks import check_params
from artchip.model.estimators.state import Setup, State
from artchip.model.format import Format, as_decimal
from artchip.model.holdout import Rows, folds
from artchip.model.io import schema
from artchip.model.labels import Labels
from artchip.model.network import Limits, Network
from artchip.model.rules import Rules
from artchip.model.samples import check_finite, check_samples
from artchip.model.scaling import Range, Scaling, check_range
from artchip.model.sensor.front_end import FrontEnd

# The radius comes from this many folds, or from as many as hold out this many rows.
FOLDS, HELD_ROWS = 10, 4000
_MOST_EPOCHS = 3  # later ones hardly move a box
# The attributes that describe a training run, and not the model.
_OF_A_RUN = "conflicts_", "labels_", "comparisons_"
# A clusterer's nodes all have tag 0, as on its core.
ONE_CLASS = Labels(np.array([0]))


@dataclass(frozen=True)
class Explanation:
    """Why a row got its answer: the winning node's box, as a range for each feature."""

    label: Any
    node: int
    familiar: bool
    ranges: dict[str, tuple[float, float]]


class BoxEstimator(NetworkEstimator):
    """An estimator of complement-coded inputs: its view of the nodes in the user's units."""

    front_end_: FrontEnd | None = None  # what makes the features, if they are a recording's

    @property
    def format_(self) -> Format:
        return self._fitted.setup.format

    @property
    def rules_(self) -> Rules:
        return self._fitted.setup.rules

    @property
    def node_limits_(self) -> Limits:
        return self._fitted.setup.limits

    @property
    def max_classes_(self) -> int | None:
        return self._fitted.max_classes

    @property
    def input_range_(self) -> Range:
        scaling = self._fitted.scaling
        return scaling.low, scaling.high

    @property
    def code_labels_(self) -> np.ndarray:
        return self._fitted.labels.by_tag

    @property
    def coding_(self) -> Coding:
        """The scaling and the label table: all that a host needs to talk to a core."""
        state = self._synced()
        return Coding(state.scaling, state.labels, getattr(self, "feature_names_in_", None))

    @property
    def radius_(self) -> Any:
        """The largest familiar distance, or None where the thesis' rule decides."""
        return self._fitted.network.radius

    @property
    def node_codes_(self) -> np.ndarray:
        network = self._fitted.network
        return network.tags(network.places())

    @property
    def node_numbers_(self) -> np.ndarray:
        network = self._fitted.network
        return network.numbers(network.places())

    @property
    def node_labels_(self) -> np.ndarray:
        return self._answers(self._fitted.network.places())

    @property
    def node_states_(self) -> np.ndarray:
        """What the lifelong rule keeps of each node. Zero under the other dynamics."""
        network = self._fitted.network
        return network.extras().get("node_states", np.zeros(len(network), np.int64))

    @property
    def state_(self) -> int:
        """What the lifelong rule keeps beside its nodes. Zero under the other dynamics."""
        return self._fitted.network.extras().get("state", 0)

    @property
    def boxes_(self) -> np.ndarray:
        """Each node's box in the user's units, as (node, feature, low and high)."""
        return self._boxes(self._fitted.network.places())

    def thresholds(self, level: float | None = None) -> familiar.Thresholds:
        """The level and the radius at which a core gives `classify`'s `familiar`."""
        return self._synced().thresholds(level)

    def encode(self, X: Any) -> np.ndarray:
        """The codes that the chip receives, or values in [0, 1] under float arithmetic."""
        wide = np.int64 if self._fitted.network.rule.exact else np.float64
        return self._encode(check_samples(self, X)).astype(wide, copy=False)

    def explain(self, X: Any) -> list[Explanation]:
        """Each row's winning node, as a range for each named feature in the user's units."""
        places, _, _, flags = self._winners(X)
        # Rows with the same winner and flag share one explanation.
        keys, rows = np.unique(2 * places + flags, return_inverse=True)
        places, network = keys // 2, self._state.network
        unnamed = [f"x{i}" for i in range(self.n_features_in_)]
        names = list(getattr(self, "feature_names_in_", unnamed))
        columns = self._answers(places), network.numbers(places), keys, self._boxes(places)
        explanations = [
            Explanation(label, node, bool(key % 2), dict(zip(names, map(tuple, box), strict=True)))
            for label, node, key, box in zip(*(column.tolist() for column in columns), strict=True)
        ]
        return [explanations[row] for row in rows.tolist()]

    def calibrate(self, X: Any) -> Self:
        """Set the radius afresh, from rows of known classes that the model has not learned."""
        self._synced()
        distances = self._winners(X)[2]
        if not len(distances):
            raise InputError("there are no rows to calibrate on; give a hundred or more")
        self._calibrate([distances])
        return self

    def widen(self, X: Any, y: Any = None) -> bool:
        """Make the input range hold a lesson, before `learn`. Return whether it had to change.

        The nodes are recoded, so a chip must then be loaded again. If the wider range would
        spoil the old classes, this raises InputError and changes nothing.
        """
        state = self._synced()
        X = check_samples(self, X)
        check_finite(X)
        labelled = y is not None and is_classifier(self)
        tags = self.coding_.assign(y, len(X))[1] if labelled else np.zeros(len(X), int)
        old, before = state.scaling, state.network
        gridded = self.front_end_ is not None
        new = widening.wider(old, X, tags, state.labels.tags, gridded) if len(X) else None
        if new is None:
            return False
        shrink = float((old.step / new.step).mean())
        after = self._empty(state.setup).holding(
            widening.recoded(before, old, new),
            before.nodes()[1],
            before.radius and state.setup.radius(before.radius * shrink),
            **before.extras(),
        )
        widening.check_kept(before, after, old, new, state.labels)
        self._state = replace(
            state,
            scaling=new,
            network=after,
            vigilance=round(1 - (1 - state.vigilance) * shrink, 6),
            calibration=state.calibration * shrink,
        )
        return True

    def with_nodes(
        self,
        weights: Any,
        codes: Any,
        labels: Any,
        max_classes: int | None = None,
        *,
        radius: Any = ...,
        node_states: Any = None,
        state: int | None = None,
        **params: Any,
    ) -> Self:
        """A new estimator with this one's scaling and format, holding exactly these nodes.

        Nodes are in address order and `labels` are by tag, with None at a vacant one. `params`
        replace constructor arguments. `max_classes` limits the tags, as a chip does. `radius`
        replaces this one's; None restores the thesis' rule. `node_states` and `state` are the
        lifelong rule's, which without them takes the nodes as settled.
        """
        own = self._synced()
        other = type(self)(**self.get_params(deep=False) | params)
        for name, value in vars(self).items():
            if name.endswith("_") and name not in _OF_A_RUN:
                setattr(other, name, copy.deepcopy(value))
        setup, vigilance = other._setup(own.setup.format.alpha), params.get("vigilance", "auto")
        # Distances follow the weights' scale, if `params` change it.
        scale = setup.radius(np.inf) / own.setup.radius(np.inf)
        calibration = own.calibration * scale
        if radius is ... and "unfamiliar" in params and len(calibration):
            radius = setup.calibrated(calibration)
        elif radius is ...:
            radius = own.network.radius and setup.radius(own.network.radius * scale)
        other._restore(
            setup,
            replace(own.scaling, bits=setup.format.bits),
            own.vigilance if vigilance == "auto" else vigilance,
            other._empty(setup).holding(
                weights, codes, radius, node_states=node_states, state=state
            ),
            labels=Labels.of(labels),
            max_classes=own.max_classes if max_classes is None else max_classes,
            calibration=calibration,
        )
        return other

    def to_record(self) -> schema.NetworkRecord:
        record, state = super().to_record(), self._state
        listed = len(state.classes) > len(state.labels.present)
        return msgspec.structs.replace(
            record,
            input_range=self.input_range_,
            reach=state.scaling.reach,
            front_end=self.front_end_,
            radius=state.network.radius,
            calibration=state.calibration if len(state.calibration) else None,
            max_classes=state.max_classes,
            labels=schema.LabelTable.of(state.labels),
            classes=schema.LabelTable.of(Labels(state.classes)) if listed else None,
            codes=self.node_codes_,
            **state.network.extras(),
        )

    def restore(self, record: schema.NetworkRecord) -> Self:
        """Become the model that `to_record` described. The arguments are already its own."""
        if record.input_range is None or record.labels is None or record.codes is None:
            raise InputError(f"a {record.kind} needs input_range, labels and codes")
        setup, features = self._named_as(record)._setup(record.alpha), record.features
        self.front_end_ = record.front_end
        reach = record.reach and check_range(record.reach, features)
        network = self._empty(setup).holding(
            schema.matrix(record.weights, "weights"),
            record.codes,
            record.radius,
            node_states=record.node_states,
            state=record.state,
            map_field=record.map_field and schema.matrix(record.map_field, "map_field"),
        )
        self._restore(
            setup,
            Scaling(*check_range(record.input_range, features), setup.format.bits, reach),
            record.vigilance,
            network,
            labels=record.labels.read(),
            listed=record.classes.read() if record.classes else Labels(),
            max_classes=record.max_classes,
            calibration=np.sort(record.calibration or []),
        )
        return self

    def _restore(
        self, setup: Setup, scaling: Scaling, vigilance: float, network: Network, **rest: Any
    ) -> None:
        """Become fitted with parts from outside."""
        check_params(level=vigilance, max_classes=rest["max_classes"])
        if is_clusterer(self):
            rest["labels"] = ONE_CLASS
        state = State(setup, scaling, network, as_decimal(vigilance), **rest)
        if not np.isin(network.tags(network.places()), state.labels.tags).all():
            raise InputError(f"each node needs a tag below {len(state.labels)} that has a label")
        self._state = state

    def _begin(
        self, setup: Setup, X: np.ndarray, whole: bool, labels: Labels, tags: np.ndarray | None
    ) -> np.ndarray:
        """Become an empty model with a range for these first rows, and encode them."""
        if not whole:
            ranges.check_varies(X, self.input_range, "input_range")
        scaling = ranges.choose_scaling(X, self.input_range, setup.format.bits, tags)
        vigilance = 0.0 if self.vigilance == "auto" else as_decimal(self.vigilance)
        self._state = State(setup, scaling, self._empty(setup), vigilance, labels)
        return self._encode(X)

    def _calibrate_on_folds(self, rows: Rows, epochs: int) -> None:
        """Calibrate on networks that each learn all but a fold of the rows, by the thesis' rule."""
        setup, threshold = self._state.setup, self._state.setup.threshold(self._state.vigilance)

        def held_out(taught: Rows, held: Rows) -> np.ndarray:
            network = Network.of(setup.format, setup.rules, setup.limits)
            for _ in range(min(epochs, _MOST_EPOCHS)):
                network.learn(taught.samples, taught.tags, threshold)
            return familiar.distances_of(network, held)

        self._calibrate(held_out(*fold) for fold in folds(rows, FOLDS, HELD_ROWS))

    def _calibrate(self, distances: Iterable[np.ndarray]) -> None:
        """Take the radius from held-out distances or, with none to go by, from the vigilance."""
        self._state = state = replace(self._state, calibration=familiar.calibration_of(distances))
        if len(state.calibration):
            state.network.radius = state.setup.calibrated(state.calibration)
        else:
            state.network.radius = state.setup.radius_at(state.vigilance)

    def _boxes(self, places: np.ndarray) -> np.ndarray:
        network, scaling = self._state.network, self._state.scaling
        one, low, high = network.rule.one, scaling.low, scaling.high
        lower, complement = np.hsplit(network.weights(places), 2)
        # Slow commitment can cross the edges. The best match then lies between them all the same.
        edges = np.sort([lower, one - complement], axis=0)
        if network.rule.exact:
            # A code stands for half a step either side, unless the values are the codes.
            half = np.where((scaling.step == 1) & (low % 1 == 0), 0, network.rule.unit / 2)
            edges = np.clip([edges[0] - half, edges[1] + half], 0, one)
        return np.moveaxis(low + edges * (high - low) / one, 0, -1)
