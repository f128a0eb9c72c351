"""Which training rows a fit holds out, to choose its settings on rows that it has not learned."""

from typing import NamedTuple, Self

import numpy as np

# Rows that the folds of one choice may learn between them.
_MOST_TAUGHT = 400_000


class Rows(NamedTuple):
    """Training rows, as the network takes them and in the order in which it learns them."""

    samples: np.ndarray
    tags: np.ndarray
    groups: np.ndarray | None = None  # numbered from 0; the rows of a group are held out together

    def take(self, rows: np.ndarray | slice) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(self.samples[rows], self.tags[rows], groups)

    def at_most(self, count: int) -> Self:
        """A random part in the same order, which keeps a row of every class."""
        if len(self.tags) <= count:
            return self
        chosen = np.random.default_rng(0).choice(len(self.tags), count, replace=False)
        return self.take(np.union1d(chosen, np.unique(self.tags, return_index=True)[1]))


def folds(rows: Rows, parts: int, enough: int) -> list[tuple[Rows, Rows]]:
    """Rows to learn and rows to hold out, for up to `parts` folds. A single row gives none.

    Folds stop once they have held out `enough` rows. Groups differ more than rows do, so all of
    them are held out in turn.
    """
    total = len(rows.tags)
    fold = _by_group(rows, parts)
    if fold is None:
        fold = np.random.default_rng(0).permutation(total) % parts
        parts = min(parts, -(-enough * parts // total))
    masks = (fold == i for i in range(min(parts, max(1, _MOST_TAUGHT // total))))
    return [(rows.take(~held), rows.take(held)) for held in masks if held.any() and not held.all()]


def _by_group(rows: Rows, parts: int) -> np.ndarray | None:
    """Each row's fold, or None if holding out a group would mostly leave its class untaught."""
    if rows.groups is None:
        return None
    _, firsts, groups = np.unique(rows.groups, return_index=True, return_inverse=True)
    # Dealt out class by class, so that the groups of a class fall in different folds.
    order = np.lexsort([np.random.default_rng(0).permutation(len(firsts)), rows.tags[firsts]])
    fold = (np.argsort(order) % parts)[groups]
    spread = np.bincount(np.unique(rows.tags * parts + fold) // parts) > 1
    return fold if spread[rows.tags].mean() >= 0.5 else None
