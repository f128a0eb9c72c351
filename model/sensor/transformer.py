"""The front end as a scikit-learn transformer."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from artchip.errors import InputError
from artchip.model.samples import as_input_error, check_groups, check_labels
from artchip.model.scaling import on_grid
from artchip.model.sensor.front_end import FrontEnd, check_windows, usual_hop, window_starts
from artchip.model.sensor.picking import MOST_FEATURES, pick


class WindowFeatures(TransformerMixin, BaseEstimator):
    """Turns windows of samples into whole-number features, exactly as the chip's front end does.

    X is windows, as (window, step, channel) or, for one channel, (window, step). With `window`
    given, X may instead be a recording, as (step, channel), with `y` and `groups` for each step.
    A window then starts every `hop` steps: by default, every half window.

    `fit` keeps up to `max_features` features: those that best part the classes of `y` or,
    without `y`, those that are least alike. None keeps all.

    >>> steps = np.arange(64)
    >>> windows = np.array([100 * (steps % 2), 100 * (steps // 8 % 2)])
    >>> WindowFeatures(max_features=None).fit_transform(windows)[:, :4].tolist()
    [[3200, 3200, 0, 100], [3200, 3200, 0, 100]]

    Attributes
    ----------
    front_end_ : what a model file keeps, and the chip is made from.
    input_range_ : the range to give an 8-bit network, in which features of one unit share a scale.
    """

    def __init__(
        self,
        window: int | None = None,
        hop: int | None = None,
        max_features: int | None = MOST_FEATURES,
    ) -> None:
        self.window = window
        self.hop = hop
        self.max_features = max_features

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array, tags.transformer_tags.preserves_dtype = True, []
        return tags

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """In a recording, no window spans a change of `y` or `groups`."""
        most = self.max_features
        if most is not None and (not isinstance(most, Integral) or most < 1):
            raise InputError(f"max_features must be None, or 1 or more, not {most!r}")
        X = self._checked(X, reset=True)
        window = X.shape[1] if self.window is None else self.window
        check_windows(window, 1)
        hop = usual_hop(window) if self.hop is None else self.hop
        y, groups = None if y is None else check_labels(y, len(X)), check_groups(groups, len(X))
        everything = FrontEnd.suiting(X.reshape(-1, X.shape[-1]), window, hop)
        if X.ndim == 3:
            features = _of_windows(everything, X)
        else:
            changes = [np.flatnonzero(x[1:] != x[:-1]) + 1 for x in (y, groups) if x is not None]
            edges = np.unique(np.concatenate([[0, len(X)], *changes]))
            starts = window_starts(np.column_stack([edges[:-1], edges[1:]]), window, hop)
            if not len(starts):
                raise InputError(
                    f"the longest stretch of one label and group has {np.diff(edges).max():,} "
                    f"time steps, and a window needs {window:,}; shorten the window"
                )
            features = everything.transform(X, starts)
            y = None if y is None else y[starts]
        picked = pick(everything, features, y if most else None, most or features.shape[1])
        self.front_end_ = everything.keeping(picked.columns)
        self.input_range_ = on_grid(picked.input_range, 8)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """A row of features for each window."""
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        return _of_windows(self.front_end_, X) if X.ndim == 3 else self.front_end_.transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        count = self.front_end_.channels
        names = getattr(self, "feature_names_in_", []) if input_features is None else input_features
        channels = list(names) if len(names) == count else [f"x{n}" for n in range(count)]
        return np.array(self.front_end_.names(channels), object)

    def _checked(self, X: Any, reset: bool) -> np.ndarray:
        """Windows in three dimensions, or a recording in two."""
        with as_input_error():
            if self.window is not None and np.ndim(X) == 1:
                X = np.asarray(X)[:, None]
            if self.window is not None and np.ndim(X) == 3 and not reset:
                return np.asarray(X)  # the front end checks it, whichever form it was fitted on
            X = validate_data(self, X, reset=reset, allow_nd=True, ensure_all_finite=reset)
        if X.ndim > 3:
            raise InputError(f"X must be (window, step, channel), not of the shape {X.shape}")
        if self.window is not None and reset:
            self.n_features_in_ = X.shape[-1]
        return X[..., None] if self.window is None and X.ndim == 2 else X


def _of_windows(front_end: FrontEnd, X: np.ndarray) -> np.ndarray:
    if X.shape[1] != front_end.window:
        raise InputError(
            f"a window has {front_end.window:,} time steps, but X has the shape {X.shape}; "
            "give (window, step, channel)"
        )
    return front_end.transform(X.reshape(-1, X.shape[2]), np.arange(len(X)) * front_end.window)
