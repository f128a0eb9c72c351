"""Which of a front end's features earn their logic, and the range that each one's codes span."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import qr

from artchip.model.kernels.jit import kernel
from artchip.model.scaling import Range
from artchip.model.sensor.front_end import FrontEnd
from artchip.model.sensor.statistics import LINEAR, LOG_BITS

MOST_FEATURES = 24
_FEWEST = 8  # so that a class that is taught later has something to differ in
_HEADROOM = 0.25
_SHARED = 0.7  # no logarithm's span is less than this share of the widest
_ROWS, _BLOCKS, _MOST_CANDIDATES = 800, 5, 256
# A margin is the lead of a window's own class, over the two distances plus _DRIFT codes.
_DRIFT, _SHARPNESS, _NEGLIGIBLE = 256, 1.5, 0.01
_OUT = np.iinfo(np.int16).max


@dataclass(frozen=True)
class Picked:
    columns: list[int]
    input_range: Range


def pick(
    front_end: FrontEnd, X: np.ndarray, y: np.ndarray | None, groups: np.ndarray | None, most: int
) -> Picked:
    """Up to `most` columns of `X`, which has a row for each window, in time order."""
    middle, span = (X.min(axis=0) / 2 + X.max(axis=0) / 2), _spans(front_end, X)
    rows = np.random.default_rng(0).permutation(len(X))[:_ROWS]
    codes = np.rint(((X[rows] - middle) / span + 0.5) * 255).astype(np.int16)
    tags = np.zeros(len(X), int) if y is None else pd.factorize(y)[0]
    if front_end.window == 1:
        columns = list(range(X.shape[1]))
    elif np.ptp(tags[rows]):
        columns = _by_margin(codes, tags[rows], takes(tags, groups)[rows], most)
    else:
        columns = _least_alike(codes)[:most]
    columns, half = sorted(columns), (0.5 + _HEADROOM) * span
    return Picked(columns, ((middle - half)[columns], (middle + half)[columns]))


def takes(tags: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Which windows are too alike to test each other: a group's or, for a class that has only one
    group, those of a stretch of time.
    """
    groups = np.zeros(len(tags), int) if groups is None else pd.factorize(groups)[0]
    by_class = pd.Series(groups).groupby(tags)
    blocks = tags * _BLOCKS + by_class.cumcount() * _BLOCKS // by_class.transform("size")
    return np.where(by_class.transform("nunique") > 1, groups, groups.max() + 1 + blocks)


def _spans(front_end: FrontEnd, X: np.ndarray) -> np.ndarray:
    """Each feature's span, widened to that of the features that share its unit.

    A sensor's offset, or a quiet band, hardly varies within one recording, and so tells recordings
    apart perfectly. Stretched over all the codes, its drift would outweigh what tells the classes.
    """
    spans = np.maximum(np.ptp(X.astype(float), axis=0), 1)
    if front_end.window == 1:
        return spans
    logs = np.array([name not in LINEAR for _, name in front_end.features])
    spans[logs] = np.maximum(spans[logs], max(_SHARED * spans[logs].max(), 1 << LOG_BITS))
    for column, (channel, name) in enumerate(front_end.features):
        if name in LINEAR:
            swing = 2 ** (
                np.median(X[:, front_end.features.index((channel, "range"))]) / 2**LOG_BITS
            )
            summed = front_end.window if name in ("sum", "magnitude") else 1
            spans[column] = max(spans[column], swing * summed)
    return spans


def _least_alike(codes: np.ndarray) -> list[int]:
    """The columns, each being the one that those before it explain least."""
    return qr(codes - codes.mean(axis=0), mode="r", pivoting=True)[1].tolist()


def _by_margin(codes: np.ndarray, tags: np.ndarray, takes: np.ndarray, most: int) -> list[int]:
    """Add the feature that most widens the nearest neighbour's margin, while one does."""
    columns = np.ascontiguousarray(codes.T)
    alike, same = takes[:, None] == takes, tags[:, None] == tags
    barred = (np.array([alike | ~same, alike | same]) * _OUT).astype(np.int16)
    distances, nearest = np.zeros_like(barred[0]), np.empty((2, len(tags)))

    def margin(column: int) -> float:
        _nearest(distances, columns[column], barred, nearest)
        own, other = nearest
        return float(np.tanh(_SHARPNESS * (other - own) / (other + own + _DRIFT)).mean())

    left, chosen, margins = list(range(len(columns))), list[int](), []
    while left and len(chosen) < min(most, _OUT // 256):
        scores = {column: margin(column) for column in left}
        best, *left = sorted(left, key=lambda column: -scores[column])[:_MOST_CANDIDATES]
        chosen.append(best)
        margins.append(scores[best])
        distances += abs(columns[best][:, None] - columns[best])
    enough = np.array(margins) >= max(margins) - _NEGLIGIBLE * abs(max(margins))
    return chosen[: max(_FEWEST, int(enough.argmax()) + 1)]


@kernel
def _nearest(distances: np.ndarray, codes: np.ndarray, barred: np.ndarray, out: np.ndarray) -> None:
    """With one more feature, each row's distance from its own class and from any other."""
    for i in range(len(codes)):
        own = other = np.int16(_OUT)
        for j in range(len(codes)):
            distance = np.int16(distances[i, j] + np.int16(abs(np.int16(codes[j] - codes[i]))))
            own = min(own, np.int16(distance | barred[0, i, j]))
            other = min(other, np.int16(distance | barred[1, i, j]))
        out[0, i], out[1, i] = own, other
