"""A fitted estimator as plain JSON values, and back. Nothing that is read is trusted."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

import artchip
from artchip.errors import InputError
from artchip.limits import MAX_CLASSES, MAX_FEATURES
from artchip.model.estimators.boxes import BoxEstimator
from artchip.model.estimators.checks import check_params
from artchip.model.labels import assign_codes, sort_labels
from artchip.model.scaling import check_range

State = dict[str, Any]

_NETWORKS = "SupervisedART", "FuzzyART", "FuzzyARTMAP", "ART1"
_NUMBERS = [np.dtype(code).name for code in "?bBhHiIqQefd"]
_TIME_UNITS = "Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns"
_DATES = [f"datetime64[{unit}]" for unit in _TIME_UNITS]
# NumPy pads every string to the longest, so longer ones are loaded as objects.
_LONGEST_PADDED = 1000


def state_of(model: Any) -> State:
    check_is_fitted(model)
    if hasattr(model, "estimators_"):
        return _voting_state(model)
    state = {
        **_recipe(model, model._settings | {"n_jobs": model.n_jobs}),
        "features": model.n_features_in_,
        "feature_names": getattr(model, "feature_names_in_", None),
        "metadata": model.metadata_,
        "vigilance": model.vigilance_,
    }
    if isinstance(model, BoxEstimator):
        state["input_range"] = model.input_range_
        state["max_classes"] = model.max_classes_
        state["labels"] = _labels_state(model.code_labels_)
        if len(getattr(model, "classes_", [])) > len(model.code_labels_):
            state["classes"] = _labels_state(model.classes_)
        state["codes"] = model.node_codes_
    if hasattr(model, "module_b_"):
        state["module_b"], state["flat_targets"] = state_of(model.module_b_), model.flat_targets_
    if state["params"].get("targets") == "memberships":
        state["map_field"] = model.map_field_
    return state | {"weights": model.weights_}


def model_of(state: State, kinds: tuple[str, ...] = (*_NETWORKS, "VotingART")) -> Any:
    model = _unfitted(state, kinds)
    if state["kind"] == "VotingART":
        return _restore_voting(model, state)
    features = model.n_features_in_ = _field(state, "features", int)
    _require(1 <= features <= MAX_FEATURES, f"features must be from 1 to {MAX_FEATURES}")
    if state["feature_names"] is not None:
        names = _field(state, "feature_names", list)
        _require([*map(type, names)] == [str] * features, f"feature_names needs {features} strings")
        model.feature_names_in_ = np.array(names, object)
    model.metadata_ = _field(state, "metadata", dict)
    weights = _numbers(state, "weights")
    if not isinstance(model, BoxEstimator):
        check_params(level=state["vigilance"])
        model.vigilance_ = state["vigilance"]
        model._reset()
        model._install(weights, np.zeros(len(weights)))
        return model
    model.input_range_ = check_range(_numbers(state, "input_range"), features)
    labels, codes = _labels_of(state["labels"]), _numbers(state, "codes")
    model._restore(state["vigilance"], weights, codes, labels, state["max_classes"])
    if "classes" in state:
        model._list_classes(_labels_of(state["classes"]))
    if state["kind"] == "FuzzyARTMAP":
        _restore_map(model, state)
    return model


def _restore_map(model: Any, state: State) -> None:
    columns = len(model.code_labels_)
    if model.targets == "analog":
        model.module_b_ = model_of(state["module_b"], ("FuzzyART",))
        model.flat_targets_ = _field(state, "flat_targets", bool)
        _require(model.module_b_.n_nodes_ >= columns, "module_b needs a node for each label")
    elif model.targets == "memberships" and model.n_nodes_:
        links = _numbers(state, "map_field")
        _require(
            links.shape == (model.n_nodes_, columns)
            and 0 <= links.min() <= links.max() <= 1 + 1e-4
            and links.any(axis=1).all(),
            "map_field needs a row of links from 0 to 1 for each node",
        )
        model._link(links)


def _voting_state(model: Any) -> State:
    params = model.get_params(deep=False)
    if model.estimator is not None:
        params["estimator"] = _recipe(model.estimator, model.estimator.get_params(deep=False))
    return _recipe(model, params) | {
        "metadata": getattr(model, "metadata_", {}),
        "members": [state_of(member) for member in model.estimators_],
    }


def _restore_voting(model: Any, state: State) -> Any:
    if model.estimator is not None:
        model.estimator = _unfitted(model.estimator, _NETWORKS)
    members = _field(state, "members", list)
    _require(len(members) > 0, "members is empty")
    model.estimators_ = [model_of(member, ("SupervisedART", "FuzzyARTMAP")) for member in members]
    first = model.estimators_[0]
    classes = first.classes_
    for member in model.estimators_:
        _require(member.n_features_in_ == first.n_features_in_, "members differ in features")
        classes = assign_codes(classes, member.classes_)[0]
    model.classes_, model.metadata_ = sort_labels(classes), _field(state, "metadata", dict)
    for name in "n_features_in_", "feature_names_in_":
        if hasattr(first, name):
            setattr(model, name, getattr(first, name))
    return model


def _recipe(model: Any, params: State) -> State:
    """The kind and the arguments. A subclass is saved as the estimator that it extends."""
    kinds = (cls.__name__ for cls in type(model).__mro__)
    if isinstance(params["random_state"], np.random.RandomState):
        params = params | {"random_state": None}
    return {"kind": next(kind for kind in kinds if kind in artchip.__all__), "params": params}


def _unfitted(state: State, kinds: tuple[str, ...]) -> Any:
    _require(state["kind"] in kinds, f"kind must be one of {', '.join(kinds)}")
    params = {
        name: tuple(value) if name.endswith("_range") and isinstance(value, list) else value
        for name, value in _field(state, "params", dict).items()
    }
    return getattr(artchip, state["kind"])(**params)


def _labels_state(labels: np.ndarray) -> State:
    kind = {"U": "str", "S": "bytes"}.get(labels.dtype.kind, labels.dtype.name)
    if kind == "bytes":
        labels = np.strings.decode(labels, "latin-1")
    elif kind in _DATES:
        labels = labels.astype(str)
    values = [label.item() if isinstance(label, np.generic) else label for label in labels]
    for value in values:
        if not isinstance(value, str | int | float):
            raise InputError(f"a model file cannot hold the label {value!r}; use text or numbers")
    return {
        "type": kind if kind in (*_NUMBERS, *_DATES, "str", "bytes") else "object",
        "values": values,
    }


def _labels_of(state: State) -> np.ndarray:
    kind, values = state["type"], _field(state, "values", list)
    _require(kind in (*_NUMBERS, *_DATES, "str", "bytes", "object"), "unknown type of label")
    _require(len(values) <= MAX_CLASSES, f"there are over {MAX_CLASSES} labels")
    _require(
        all(isinstance(v, str | int | float) for v in values), "labels must be text or numbers"
    )
    if kind == "bytes":
        values = [value.encode("latin-1") for value in values]
    if kind in ("str", "bytes") and any(len(value) > _LONGEST_PADDED for value in values):
        kind = "object"
    labels = np.array(values, kind)
    _require(kind in _DATES or labels.tolist() == values, f"labels are not of type {kind}")
    return labels


def _numbers(state: State, name: str) -> np.ndarray:
    try:
        return np.array(_field(state, name, list), float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a regular array of numbers") from None


def _field(state: State, name: str, kind: type) -> Any:
    _require(type(state[name]) is kind, f"{name} must be of type {kind.__name__}")
    return state[name]


def _require(condition: Any, complaint: str) -> None:
    if not condition:
        raise InputError(complaint)
