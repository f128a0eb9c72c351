"""Checks of the estimators' arguments, and the undoing of a fit that fails."""

import numbers
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from artchip.errors import InputError
from artchip.limits import MAX_CLASSES, MAX_NODES
from artchip.model.rules import Choice, Commit, Dynamics, Memory, Numbers

# What a value must be, in words, and the test of it.
Demand = tuple[str, Callable[[Any], bool]]


def _is(kind: type, value: Any) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _one_of(*names: str) -> Demand:
    text = " or ".join(repr(str(name)) for name in names)
    return text, lambda v: isinstance(v, str) and v in names


def _whole(low: int, high: int) -> Demand:
    text = f"a whole number from {low:,} to {high:,}"
    return text, lambda v: _is(numbers.Integral, v) and low <= v <= high


def _either(*demands: Demand) -> Demand:
    text = " or ".join(text for text, _ in demands)
    return text, lambda v: any(test(v) for _, test in demands)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


_NONE: Demand = "None", lambda v: v is None
_LEVEL: Demand = "a number from 0 to 1", lambda v: _is(numbers.Real, v) and 0 <= v <= 1
_RATE: Demand = "a number above 0 and at most 1", lambda v: _is(numbers.Real, v) and 0 < v <= 1
_NODES = _whole(1, MAX_NODES)
_DEPTHS: Demand = (
    "a list of depths, one a tag",
    lambda v: _is_list(v) and 0 < len(v) <= MAX_CLASSES and all(map(_whole(0, MAX_NODES)[1], v)),
)
_RANGE = _either(_one_of("auto", "minmax"), ("(low, high)", lambda v: _is_list(v) and len(v) == 2))

_DEMANDS: dict[str, Demand] = {
    "vigilance": _either(_LEVEL, _one_of("auto")),
    "level": _LEVEL,
    "unfamiliar": ("a share from 0 to 0.5", lambda v: _is(numbers.Real, v) and 0 <= v <= 0.5),
    "effort": ("a number above 0 and at most 100", lambda v: _is(numbers.Real, v) and 0 < v <= 100),
    "beta": _RATE,
    "alpha": _either(_RATE, _NONE),
    "dynamics": _one_of(*Dynamics),
    "memory": _one_of(*Memory),
    "commit": _one_of(*Commit),
    "choice": _one_of(*Choice),
    "arithmetic": _one_of(*Numbers),
    "bits": _whole(1, 16),
    "frac_bits": _either(_whole(0, 8), _NONE),
    "capacity": _either(_NODES, _NONE),
    "stack_depth": _either(_NODES, _DEPTHS, _NONE),
    "budget": _either(_NODES, _NONE),
    "max_classes": _either(_whole(1, MAX_CLASSES), _NONE),
    "input_range": _RANGE,
    "epochs": _whole(1, 10_000),
    "shuffle": ("True or False", lambda v: isinstance(v, bool | np.bool_)),
    "random_state": _either(
        _whole(0, 2**32 - 1),
        ("a RandomState", lambda v: isinstance(v, np.random.RandomState)),
        _NONE,
    ),
    "n_jobs": _either(
        ("a whole number other than 0", lambda v: _is(numbers.Integral, v) and v != 0), _NONE
    ),
    "search": _one_of("scan", "original", "flagged", "compact"),
    "targets": _one_of("labels", "analog", "memberships"),
    "target_vigilance": _LEVEL,
    "target_range": _RANGE,
    "map_vigilance": _RATE,
    "binarize": _either(("a number", lambda v: _is(numbers.Real, v) and abs(v) < 1e300), _NONE),
}


def check_params(**params: Any) -> None:
    for name, value in params.items():
        text, test = _DEMANDS[name]
        if not test(value):
            raise InputError(f"{name} must be {text}, not {value!r:.60}")
    memory = params.get("memory")
    if memory == "stacks" and params["capacity"] is not None:
        raise InputError("capacity applies to memory='tags'; limit stacks with stack_depth")
    if memory == "tags" and params["stack_depth"] is not None:
        raise InputError("stack_depth applies to memory='stacks'; limit tags with capacity")
    if params.get("dynamics") == Dynamics.LIFELONG:
        for name, only in ("memory", Memory.TAGS), ("arithmetic", Numbers.FIXED):
            if params.get(name, only) != only:
                raise InputError(f"dynamics='lifelong' needs {name}='{only}'; leave {name} out")


@contextmanager
def all_or_nothing(estimator: Any) -> Iterator[None]:
    """Put the estimator's attributes back if the block fails. It must replace them, not edit."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


@contextmanager
def starting_over(estimator: Any) -> Iterator[None]:
    """Fit from nothing. The old model comes back if the block fails."""
    with all_or_nothing(estimator):
        for name in [name for name in vars(estimator) if name.endswith("_") or name == "_state"]:
            delattr(estimator, name)
        estimator.metadata_ = {}
        yield
