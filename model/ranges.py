"""How `input_range="auto"` is chosen: wide enough for every class, and no wider.

Fill values and stray readings are left outside. A class is never taken for either, however rare.
"""

from typing import Any, NamedTuple

import numpy as np

from artchip.errors import InputError
from artchip.model.scaling import Range, Scaling, check_range

HEADROOM = 0.1
# A feature has stray readings if its span is over _EXTREME times that of its middle 90%.
# They are the values more than _FENCE such spans from that middle, and from their own class.
_EXTREME, _FENCE, _FEWEST_ROWS = 16, 3, 20
# A fill value repeats, this many times the spread of a feature's distinct values from them.
_FILL, _FEWEST_VALUES = 32, 5
# A class is remote once its median lies this many median deviations from the feature's.
_REMOTE = 64
# A range hides two classes from each other if it costs this much of `Spread.separation`.
HIDDEN = 0.4


class Spread(NamedTuple):
    """Where each class lies, as (class, feature), without fill values and stray readings."""

    low: np.ndarray
    lower: np.ndarray  # quartile
    median: np.ndarray
    upper: np.ndarray
    high: np.ndarray
    remote: np.ndarray  # far from most rows

    def separation(self, scaling: Scaling | None = None) -> np.ndarray:
        """How far apart each pair of classes lies in its best feature, in values or in codes.

        It is 0 where their medians agree, and 1 where they hardly overlap.
        """
        lower, median, upper = self.lower, self.median, self.upper
        blur = np.full(median.shape[1], np.finfo(float).tiny)
        if scaling is not None:
            lower, median, upper = np.clip([lower, median, upper], scaling.low, scaling.high)
            blur = 2 * scaling.step
        best = np.zeros((len(median), len(median)))
        for middle, width, least in zip(median.T, (upper - lower).T, blur, strict=True):
            gap, widths = abs(middle - middle[:, None]), width + width[:, None]
            best = np.maximum(best, gap / np.maximum(gap, np.maximum(widths, least)))
        return best


def choose_scaling(
    X: np.ndarray, input_range: Any, bits: int, tags: np.ndarray | None = None
) -> Scaling:
    """The scaling that the `input_range` argument gives for these rows, of these classes."""
    if not isinstance(input_range, str):
        return Scaling(*check_range(input_range, X.shape[1]), bits)
    low, high = X.min(axis=0).astype(float), X.max(axis=0).astype(float)
    if input_range == "minmax":
        return Scaling(*_padded(low, high, 0), bits)
    if _are_codes(X, low, high, bits):
        return Scaling(*check_range((0, (1 << bits) - 1), X.shape[1]), bits)
    classes = spread_of(X, tags)
    reach = _padded(classes.low.min(axis=0), classes.high.max(axis=0), HEADROOM)
    wide = Scaling(*reach, bits)
    return _beside_remote_classes(classes, wide) if classes.remote.any() else wide


def check_varies(X: np.ndarray, input_range: Any, name: str) -> None:
    """Refuse a first batch that says nothing of the range that later ones will need."""
    if isinstance(input_range, str) and (X[0] == X).all():
        raise InputError(
            "the first batch cannot define a range, because nothing varies in it; "
            f"give {name}=(low, high), or start with more rows"
        )


def spread_of(X: np.ndarray, tags: np.ndarray | None) -> Spread:
    """Classes come in the rising order of their tags. Without tags the rows are one class."""
    tags = np.zeros(len(X), int) if tags is None else np.unique(tags, return_inverse=True)[1]
    order, sizes = np.argsort(tags, kind="stable"), np.bincount(tags)
    columns, tags = X[order].T.astype(float, order="C"), tags[order]
    for column in columns:
        _blank_fill(column, tags, sizes)

    ordered = np.sort(columns)
    least, bottom, middle, top, most = _ranks(ordered, 0.05)
    core = top - bottom
    strays = (len(X) >= _FEWEST_ROWS) & (core > 0) & (most - least > _EXTREME * core)
    deviation = _ranks(np.sort(abs(ordered - middle[:, None])), 0)[2]

    def of_class(values: np.ndarray) -> np.ndarray:
        values = np.sort(values)
        _, lower, median, upper, _ = _ranks(values, 0.25)
        margin = np.where(strays, _FENCE * np.maximum(core, upper - lower), np.inf)
        shared = _within(values, bottom - _FENCE * core, top + _FENCE * core)
        kept = shared | _within(values, lower - margin, upper + margin)
        low, high = (
            values.min(1, initial=np.inf, where=kept),
            values.max(1, initial=-np.inf, where=kept),
        )
        # A class that is nothing but fill here takes no part in the range.
        return np.where(kept.any(axis=1), [low, lower, median, upper, high], middle)

    parts = np.split(columns, np.cumsum(sizes)[:-1], axis=1)
    low, lower, median, upper, high = np.stack([*map(of_class, parts)], axis=1)
    remote = (deviation > 0) & (abs(median - middle) > _REMOTE * deviation)
    return Spread(low, lower, median, upper, high, remote & ~remote.all(axis=0))


def _blank_fill(column: np.ndarray, tags: np.ndarray, sizes: np.ndarray) -> None:
    """Turn fill values to NaN, unless one marks a class: most of its rows, and few others."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) < _FEWEST_VALUES:
        return
    _, lower, _, upper, _ = _ranks(values[None], 0.25)
    margin = _FILL * (upper - lower)
    far = (values < lower - margin) | (values > upper + margin)
    for value in values[far & (counts > max(1, len(column) // 100))]:
        filled = column == value
        marked = np.bincount(tags[filled], minlength=len(sizes)) > sizes / 2
        if not marked[tags[filled]].mean() > 0.9 or marked.all():
            column[filled] = np.nan


def _ranks(ordered: np.ndarray, tail: float) -> np.ndarray:
    """Of each sorted row, less its NaNs: the ends, the values `tail` inside, and the median."""
    count = np.count_nonzero(~np.isnan(ordered), axis=1)
    inside, last = (count * tail).astype(int), count - 1
    return ordered[np.arange(len(ordered)), [0 * last, inside, last // 2, last - inside, last]]


def _within(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return (values >= low[:, None]) & (values <= high[:, None])


def _beside_remote_classes(classes: Spread, wide: Scaling) -> Scaling:
    """`wide`, unless it leaves too few codes to part the other classes.

    Remote classes then take the end codes, which the headroom keeps for them alone.
    """
    low = classes.low.min(axis=0, initial=np.inf, where=~classes.remote)
    high = classes.high.max(axis=0, initial=-np.inf, where=~classes.remote)
    narrow = Scaling(*_padded(low, high, HEADROOM), wide.bits, reach=(wide.low, wide.high))
    apart = np.array([classes.separation(wide), classes.separation(narrow)])
    near = np.flatnonzero(~classes.remote.any(axis=1))
    muddled = (apart[0][near][:, near] + np.eye(len(near))).min(initial=1) < 1
    wide_hides, narrow_hides = (apart.max(axis=0) - apart).max(axis=(1, 2)) > HIDDEN
    if wide_hides and narrow_hides:
        feature = (wide.step / narrow.step).argmax()
        raise InputError(
            f"in feature {feature} some classes lie within {low[feature]:g} to {high[feature]:g} "
            f"and others spread from {classes.low[:, feature].min():g} to "
            f"{classes.high[:, feature].max():g}, so {wide.bits} bits cannot part them all; "
            "raise bits, take the feature's logarithm, or give the input range"
        )
    return narrow if wide_hides or (muddled and not narrow_hides) else wide


def _padded(low: np.ndarray, high: np.ndarray, headroom: float) -> Range:
    with np.errstate(over="ignore", invalid="ignore"):
        pad = np.where(low == high, np.maximum(np.abs(low), 1) / 2, headroom * (high - low))
        return check_range((low - pad, high + pad), len(low))


def _are_codes(X: np.ndarray, low: np.ndarray, high: np.ndarray, bits: int) -> bool:
    codes, spans = 1 << bits, (high - low)[high > low]
    fit = low.min() >= 0 and codes / 2 <= high.max() < codes and (spans >= codes / 8).all()
    return bool(fit and (X.dtype.kind != "f" or (np.floor(X) == X).all()))
