"""Signs that a table's rows are not independent: copies, and rows that follow from the last."""

import numpy as np
import pandas as pd

_MOST_ROWS = 20_000  # that a judgement is made on
_MOST_VALUES = 1 << 21
_FAR = 8  # a far row lies this fraction of its class further on


def copies(X: np.ndarray, tags: np.ndarray) -> np.ndarray | None:
    """A number for each row, which its copies share. None if rows repeat only by chance.

    Coarse features repeat by chance, and new rows will repeat them just as often.
    """
    numbers = _numbers(X)
    distinct = numbers.max() + 1
    if distinct == len(X):
        return None
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(X))[:_MOST_ROWS]
    rows = rows[np.argsort(tags[rows], kind="stable")]
    # Shuffling each feature within each class parts the copies, and leaves the chance repeats.
    parts = np.split(X[rows], np.flatnonzero(np.diff(tags[rows])) + 1)
    shuffled = np.concatenate([rng.permuted(part, axis=0) for part in parts])
    repeats, by_chance = (len(rows) - len(set(n)) for n in (numbers[rows], _numbers(shuffled)))
    coarse = 2 * pd.DataFrame(shuffled).nunique().max() <= len(rows) - repeats
    return None if coarse and 0 < repeats <= 2 * by_chance else numbers


def _numbers(X: np.ndarray) -> np.ndarray:
    """Equal rows get equal numbers, which count from 0 in order of first appearance."""
    return pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X), index=False))[0]


def is_ordered(X: np.ndarray, tags: np.ndarray) -> bool:
    """Whether a row is nearer to the next of its class than to a far one: a sign test."""
    order = np.argsort(tags, kind="stable")
    sizes = np.bincount(tags)
    lags, ends = sizes[tags[order]] // _FAR + 2, sizes.cumsum()[tags[order]]
    starts = np.flatnonzero(np.arange(len(X)) + lags < ends)
    if not len(starts):
        return False
    starts = starts[:: len(starts) * X.shape[1] // _MOST_VALUES + 1]
    row, near, far = (X[order[starts + lag]].astype(float) for lag in (0, 1, lags[starts]))
    # Sorting by a feature brings like rows together, but makes them no less independent.
    unsorted = (near > row).any(axis=0) & (near < row).any(axis=0)
    scales = unsorted / np.maximum(np.abs(far - row).mean(axis=0), 1e-300)
    signs = np.sign(((np.abs(far - row) - np.abs(near - row)) * scales).sum(axis=1))
    votes = np.count_nonzero(signs)
    return bool(signs.sum() > max(0.25 * votes, 3 * np.sqrt(votes)))
