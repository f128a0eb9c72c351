"""Which of a front end's features earn their logic, and the range that each one's codes span."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import qr

from artchip.model.scaling import Range
from artchip.model.sensor.front_end import FrontEnd
from artchip.model.sensor.statistics import LINEAR, LOG_BITS

MOST_FEATURES = 40
_FEWEST = 8  # so that a class that is taught later has something to differ in
_HEADROOM = 0.25
_SHARED = 0.7  # no logarithm's span is less than this share of the widest
_ROWS, _MOST_CANDIDATES = 5000, 256
_DRIFT = 0.05  # of its span: a feature that parts the classes by less earns little
_FOLDED = 0.5
_NEGLIGIBLE = 0.001  # of the classes' variance that the features explain


@dataclass(frozen=True)
class Picked:
    columns: list[int]
    input_range: Range


def pick(front_end: FrontEnd, X: np.ndarray, y: np.ndarray | None, most: int) -> Picked:
    """Up to `most` columns of `X`, which has a row for each window."""
    middle, span = (X.min(axis=0) / 2 + X.max(axis=0) / 2), _spans(front_end, X)
    rows = np.random.default_rng(0).permutation(len(X))[:_ROWS]
    scaled = (X[rows] - middle) / span
    tags = np.zeros(len(rows), int) if y is None else pd.factorize(y[rows])[0]
    if front_end.window == 1:
        columns = list(range(X.shape[1]))
    elif np.ptp(tags):
        columns = _most_telling(scaled, tags, most)
    else:
        columns = _least_alike(scaled)[:most]
    # Those that were picked have earned some of the stretch that sharing a span denied them.
    span = np.sqrt(span * np.maximum(np.ptp(X.astype(float), axis=0), 1))
    columns, half = sorted(columns), (0.5 + _HEADROOM) * span
    return Picked(columns, ((middle - half)[columns], (middle + half)[columns]))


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


def _least_alike(scaled: np.ndarray) -> list[int]:
    """The columns, each being the one that those before it explain least."""
    return qr(scaled - scaled.mean(axis=0), mode="r", pivoting=True)[1].tolist()


def _most_telling(scaled: np.ndarray, tags: np.ndarray, most: int) -> list[int]:
    """Backward elimination under a ridge regression of the classes on the features.

    Each feature also enters folded about its median, which shows a class that lies on both sides
    of another, as a watch on either wrist does.
    """
    terms = np.stack([scaled, _FOLDED * abs(scaled - np.median(scaled, axis=0))], axis=2)
    terms = (terms - terms.mean(axis=0)).reshape(len(tags), -1)
    means = pd.DataFrame(terms).groupby(tags).mean().to_numpy()
    between = means.T * np.sqrt(np.bincount(tags) / len(tags))
    alone = np.square(between).reshape(scaled.shape[1], -1).sum(axis=1)
    columns = np.argsort(-alone)[: max(most, _MOST_CANDIDATES)].tolist()
    kept = np.add.outer(2 * np.array(columns), [0, 1]).ravel()
    terms, between = terms[:, kept], between[kept]
    inverse = np.linalg.inv(terms.T @ terms / len(tags) + _DRIFT**2 * np.eye(len(kept)))
    enough = 0.0
    while len(columns) > min(most, _FEWEST):
        slopes = inverse @ between
        worth = (np.square(slopes).sum(axis=1) / inverse.diagonal()).reshape(-1, 2).sum(axis=1)
        if len(columns) <= most:
            explained = (slopes * between).sum()
            enough = max(enough, (1 - _NEGLIGIBLE) * explained)
            if explained - worth.min() < enough:
                break
        del columns[worth.argmin()]
        gone = np.arange(len(between)) // 2 == worth.argmin()
        links = inverse[~gone][:, gone]
        inverse = inverse[~gone][:, ~gone] - links @ np.linalg.solve(
            inverse[gone][:, gone], links.T
        )
        between = between[~gone]
    return columns
