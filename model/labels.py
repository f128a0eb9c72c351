"""Class codes: labels of any type are numbered in the order in which they first arrive."""

import numbers
from typing import Any

import numpy as np

from artchip.errors import InputError
from artchip.limits import MAX_CLASSES


def as_labels(y: Any) -> np.ndarray:
    """`y` as an array, without NumPy's turning of a list's numbers into text beside strings."""
    array = np.asarray(y)
    if array.dtype.kind in "USf" and isinstance(y, list | tuple):
        objects = np.array(y, dtype=object)
        if (objects != array.astype(object)).any():
            return objects
    return array


def assign_codes(labels: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Extend the code table `labels` with the new labels of `y`. Return it, and `y`'s codes."""
    labels, y = as_labels(labels), as_labels(y)
    if y.ndim != 1:
        raise InputError(f"y should be a 1d array of labels, not one of shape {y.shape}")
    keys = _keys(y)
    try:
        table = {key: code for code, key in enumerate(dict.fromkeys(_keys(labels) + keys))}
    except TypeError as error:
        raise InputError(f"labels must be hashable, as numbers and text are: {error}") from None
    codes = np.fromiter(map(table.__getitem__, keys), np.int64, len(keys))
    if len(table) == len(labels):
        return labels, codes
    if any(map(_is_missing, table)):
        raise InputError("y contains NaN, infinity or a missing label; drop those rows")
    if len(table) > MAX_CLASSES:
        raise InputError(
            f"{len(table):,} distinct labels are past the limit of {MAX_CLASSES:,} classes; "
            "check that y holds classes and not measurements or row ids"
        )
    # Codes first appear in rising order, so each new one raises the running maximum.
    firsts = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(labels), len(table)))
    return _join(labels, y[firsts]), codes


def sort_labels(labels: np.ndarray) -> np.ndarray:
    """Sorted, and by type first where types that have no common order are mixed."""
    try:
        return np.sort(labels)
    except TypeError:
        return labels[np.argsort([f"{type(label).__name__} {label}" for label in labels])]


def is_continuous(labels: np.ndarray) -> bool:
    return any(isinstance(label, float) and not label.is_integer() for label in labels.tolist())


def _keys(labels: np.ndarray) -> list[Any]:
    # tolist() would turn dates into numbers that depend on their unit.
    return list(labels) if labels.dtype.kind in "mM" else labels.tolist()


def _is_missing(label: Any) -> bool:
    # pandas' NA is not even unequal to itself.
    same = label == label
    unequal = same is not True and same is not np.True_
    return label is None or unequal or (isinstance(label, numbers.Real) and abs(label) == np.inf)


def _join(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    if not len(old):
        return new
    kinds = {old.dtype.kind, new.dtype.kind}
    if len(kinds) == 1 or (kinds == {"i", "u"} and np.result_type(old, new).kind == "i"):
        return np.concatenate([old, new])
    if kinds <= set("iuf"):
        with np.errstate(invalid="ignore"):
            alike = new.astype(old.dtype)
        if alike.tolist() == new.tolist():
            return np.concatenate([old, alike])
    return np.concatenate([old.astype(object), new.astype(object)])
