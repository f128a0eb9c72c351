"""Ways to share rows among folds, so that rows which resemble each other stay together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

FOLDS = 5
NO_FOLD = -1
_SLICES = 4  # in a fold of a run. The slice on either side of a fold is its guard.


@dataclass(frozen=True)
class Folds:
    tests: np.ndarray  # the fold that tests each row; with NO_FOLD it is only learned
    guards: np.ndarray  # the fold that neither tests nor learns it, as it lies too near

    @property
    def numbers(self) -> list[int]:
        return np.unique(self.tests[self.tests != NO_FOLD]).tolist()

    def rows(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows that a fold learns, and those that it tests."""
        tested = self.tests == fold
        return np.flatnonzero(~tested & (self.guards != fold)), np.flatnonzero(tested)

    def only_learning(self, rows: np.ndarray) -> "Folds":
        return Folds(*(np.where(rows, NO_FOLD, folds) for folds in (self.tests, self.guards)))

    def fold_counts(self, keys: np.ndarray) -> np.ndarray:
        """For each row, how many folds test a row with its key. Keys count from 0."""
        present = np.zeros((keys.max() + 1, FOLDS + 1), bool)
        present[keys, self.tests] = True
        return present[:, :FOLDS].sum(axis=1)[keys]


def deal(tags: np.ndarray, groups: np.ndarray, seed: int) -> Folds:
    """Deal whole groups like cards, class by class and largest first, so folds are alike."""
    sizes = np.bincount(groups)
    # A group of several classes counts for the rarest, which most needs spreading.
    rarity = np.bincount(tags).argsort(kind="stable").argsort()
    suits = np.full(len(sizes), len(rarity))
    np.minimum.at(suits, groups, rarity[tags])
    # A stream of our own: data that was shuffled with this same seed would be put back in order.
    shuffled = np.random.default_rng(seed).spawn(1)[0].permutation(len(sizes))
    order = np.lexsort([shuffled, -sizes, suits])
    order = order[sizes[order] > 0]
    folds = np.full(len(sizes), NO_FOLD)
    folds[order] = np.arange(len(order)) % FOLDS
    return Folds(folds[groups], np.full(len(tags), NO_FOLD))


def cut(runs: np.ndarray, places: np.ndarray) -> Folds:
    """Cut each run into one block a fold, in order of `places`. Equal places stay together."""
    by_run = pd.Series(places).groupby(runs)
    shares = ((by_run.rank() - 0.5) / by_run.transform("size")).to_numpy()
    tests, slices = np.divmod((shares * FOLDS * _SLICES).astype(int), _SLICES)
    edges = [slices == 0, slices == _SLICES - 1]
    return Folds(tests, np.select(edges, [tests - 1, tests + 1], NO_FOLD))
