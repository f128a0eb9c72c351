"""Checks of the rows that users give. Every refusal is an InputError."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d, validate_data

from artchip.errors import InputError
from artchip.limits import MAX_FEATURES
from artchip.model.labels import as_labels


@contextmanager
def as_input_error() -> Iterator[None]:
    """scikit-learn's refusals already name the cause."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
    except np.exceptions.DTypePromotionError:
        raise InputError("every column must hold numbers; drop or convert any dates") from None


def check_samples(estimator: Any, X: Any, first: bool = False) -> np.ndarray:
    """`X` as a matrix of numbers. The first call records its width and names, and later ones
    compare with them. NaN is left for the scaling to find, except in the first.
    """
    # scikit-learn's validation takes many times as long as classifying one row.
    if (
        not first
        and type(X) is np.ndarray
        and X.dtype.kind in "biuf"
        and X.shape[1:] == (estimator.n_features_in_,)
        and not hasattr(estimator, "feature_names_in_")
    ):
        return X
    if np.ma.isMaskedArray(X) and np.ma.is_masked(X):
        raise InputError("X contains masked values; drop those rows or fill in the values")
    with as_input_error():
        X = validate_data(
            estimator, X, reset=first, ensure_all_finite=False, ensure_min_samples=int(first)
        )
        if X.dtype.kind not in "biuf":
            X = X.astype(float)
    if X.shape[1] > MAX_FEATURES:
        raise InputError(
            f"{X.shape[1]:,} features are past the limit of {MAX_FEATURES:,}; select fewer"
        )
    if first:
        check_finite(X)
    return X


def check_finite(X: np.ndarray, name: str = "X") -> None:
    if X.dtype.kind == "f" and not np.isfinite(X).all():
        row, column = np.argwhere(~np.isfinite(X))[0]
        raise InputError(
            f"{name} contains NaN or infinity, first at row {row}, column {column}; "
            "drop those rows or fill in the values"
        )


def check_labels(y: Any, rows: int) -> np.ndarray:
    """`y` as a vector with a label for each of `rows` rows."""
    if y is not None:
        with as_input_error():
            y = as_labels(y)
            y = y if y.ndim == 1 and y.dtype.kind != "c" else column_or_1d(y, warn=True)
    return check_targets(y, rows)


def check_targets(y: np.ndarray | None, rows: int) -> np.ndarray:
    if y is None:
        raise InputError("learning requires y to be passed, but the target y is None")
    if len(y) != rows:
        raise InputError(f"X has {rows} rows but y has {len(y)}; give one target a row")
    return y


def check_groups(groups: Any, rows: int) -> np.ndarray | None:
    """Each row's group, numbered from 0."""
    if groups is None:
        return None
    groups = as_labels(groups)
    if groups.shape != (rows,):
        raise InputError(f"X has {rows} rows but groups has shape {groups.shape}; give one a row")
    # As text, so that missing values make one group.
    keys = groups.astype(str) if groups.dtype == object else groups
    return np.unique(keys, return_inverse=True)[1]
