"""Which rows to test on, so that the accuracy is the one that new data would get."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from artchip.data.rows import Samples, Windows
from artchip.model.labels import sort_labels
from artchip.wording import counted, listing
from artchip.workflows.evaluate import Split
from artchip.workflows.folds import NO_FOLD, Folds, cut, deal
from artchip.workflows.likeness import copies, is_ordered
from artchip.workflows.regions import region_folds

# Testing this many independent rows gives an accuracy to about a point. Wide rows cost more.
_ENOUGH_ROWS, _ENOUGH_VALUES = 4000, 200_000


class Held(StrEnum):
    """What is held out."""

    TEST = "test"  # the user's own test data
    ROWS = "rows"  # at random
    BLOCKS = "blocks"  # of consecutive rows
    STRETCHES = "stretches"  # of a recording
    GROUPS = "groups"
    REGIONS = "regions"


_NO_FIGURE = {
    Held.ROWS: "too few classes have two different rows; add rows, or give --test",
    Held.BLOCKS: "too few classes have two different rows; add rows, or give --test",
    Held.STRETCHES: "too few classes have windows that lie apart; record for longer",
    Held.GROUPS: "too few classes occur in two groups; add groups, or give --test",
    Held.REGIONS: "too few classes are labelled in two places that lie apart; label more places",
}


@dataclass(frozen=True)
class HoldOut:
    held: Held
    method: str  # completes "Accuracy 90% ..."
    splits: list[Split]  # none where no honest figure is possible
    notes: list[str] = field(default_factory=list)  # for the user
    sampled: bool = False  # whether the splits leave out rows to save time

    @property
    def folded_method(self) -> str:
        return f"over {len(self.splits)} folds " * (len(self.splits) > 1) + self.method

    @property
    def obstacle(self) -> str:
        """Why there are no splits, and the cure."""
        return _NO_FIGURE[self.held]


def hold_out(samples: Samples, seed: int, most: int) -> HoldOut:
    """Folds that keep together whatever rows belong together, with `most` rows a side."""
    tags = _tags(samples)
    if samples.scene and not is_grouped(samples):
        return _regions(samples, tags, seed, most)
    if samples.windows:
        return _windows(samples, tags, seed, most)
    same = None if samples.scene else copies(samples.X, tags)
    notes = [] if same is None else [_copies_note(same)]
    rows = np.arange(len(tags)) if same is None else same
    if samples.groups is not None:
        folds = deal(tags, samples.groups, seed)
        folds = folds.only_learning(folds.fold_counts(rows) > 1)
        method = f"with whole groups of {samples.grouped_by!r} held out"
        return _split(Held.GROUPS, method, samples, folds, most, notes, samples.groups)
    firsts = np.unique(rows, return_index=True)[1]
    if is_ordered(samples.X[firsts], tags[firsts]):
        notes.append(
            "Rows resemble those next to them, so blocks of rows are held out. Only --group can "
            "give the accuracy on a new person, machine or site."
        )
        method = "with blocks of consecutive rows held out"
        return _split(Held.BLOCKS, method, samples, cut(tags, rows), most, notes, same)
    method = "on rows held out at random"
    return _split(Held.ROWS, method, samples, deal(tags, rows, seed), most, notes, same)


def at_random(samples: Samples, seed: int, most: int) -> HoldOut:
    """Folds that take every row to be independent."""
    folds = deal(_tags(samples), np.arange(len(samples.X)), seed)
    return _split(Held.ROWS, f"on {samples.unit}s held out at random", samples, folds, most, [])


def on_test(samples: Samples, test: Samples) -> HoldOut:
    """The user's test data, less whatever is training data too."""
    left, notes = unseen(test, samples)
    if left is None:
        return HoldOut(Held.TEST, "", [], notes)
    if (touching := _touching(left, samples)) >= 0.01:
        notes.append(
            f"{touching:.0%} of the test pixels touch a training pixel, so expect less on new "
            "ground. Without test labels, whole regions are held out."
        )
    split = Split(samples.X, samples.labels, left.X, left.labels, kept_together(samples))
    return HoldOut(Held.TEST, f"on {counted(len(left.X), f'test {left.unit}')}", [split], notes)


def unseen(test: Samples, training: Samples) -> tuple[Samples | None, list[str]]:
    """The test rows that were not trained on, if there are any, and notes for the user."""
    seen = test.seen_in(training)
    if seen.any() and not test.scene and _by_chance(test, training, seen):
        return test, []
    if seen.all():
        return None, [f"Every test {test.unit} is also trained on, so the test data is not used."]
    note = f"Left out {counted(seen.sum(), f'test {test.unit}')} also found in the training data."
    return test.take(~seen), [note] if seen.any() else []


def _by_chance(test: Samples, training: Samples, seen: np.ndarray) -> bool:
    """Whether features are so coarse that new rows would repeat the training rows as these do."""
    if seen.all() and pd.DataFrame(training.X).duplicated().mean() < 0.75:
        return False
    tags = pd.factorize(np.concatenate([training.labels, test.labels], dtype=object))[0]
    return copies(np.concatenate([training.X, test.X]), tags) is None


def _touching(test: Samples, training: Samples) -> float:
    """The share of a scene's test pixels that are next to a training pixel."""
    if not (test.scene and training.scene) or (positions := test.positions) is None:
        return 0
    ours, theirs = training.scene.grid, test.scene.grid
    if not (ours.located and theirs.located) and test.scene.bands != training.scene.bands:
        return 0  # nothing says that they show the same ground
    places = ours.locate(positions[:: len(positions) // 2000 + 1], theirs)
    tree = KDTree(training.positions, balanced_tree=False)
    return float(np.mean(tree.query(places[np.isfinite(places).all(axis=1)], p=np.inf)[0] <= 1))


def is_grouped(samples: Samples) -> bool:
    """Whether the user said which rows belong together."""
    return samples.grouped_by is not None


def kept_together(samples: Samples) -> np.ndarray | None:
    """The groups that a fit must not part in its own trials: the user's, or else copies."""
    if is_grouped(samples) or samples.windows:
        return samples.groups
    return None if samples.scene else copies(samples.X, _tags(samples))


def _tags(samples: Samples) -> np.ndarray:
    return pd.factorize(samples.labels)[0]


def _copies_note(same: np.ndarray) -> str:
    repeats = counted(len(same) - same.max() - 1, "repeated row")
    return f"Found {repeats}. No row is tested by a network that learned its copy."


def _windows(samples: Samples, tags: np.ndarray, seed: int, most: int) -> HoldOut:
    if samples.groups is not None and np.ptp(samples.groups):
        folds = deal(tags, samples.groups, seed)
        method = f"with whole groups of {samples.grouped_by!r} held out"
        by_group = _split(Held.GROUPS, method, samples, folds, most, [], samples.groups)
        if by_group.splits:
            return by_group
    note = (
        "Stretches of time are held out. Only a --group with each class in two groups can give "
        "the accuracy on a new person, machine or load."
    )
    folds, method = cut(tags, np.arange(len(tags))), "with stretches of time held out"
    return _split(Held.STRETCHES, method, samples, folds, most, [note], samples.groups)


def _apart(windows: Windows, learn: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Those of the rows to `learn` that share no time step with a row to `test`."""
    ours, theirs, length = windows.starts[learn], windows.starts[test], windows.front_end.window
    return learn[
        np.searchsorted(theirs, ours - length + 1) == np.searchsorted(theirs, ours + length)
    ]


def _regions(samples: Samples, tags: np.ndarray, seed: int, most: int) -> HoldOut:
    positions = samples.positions
    assert samples.scene and samples.groups is not None and positions is not None
    area = samples.scene.grid.height * samples.scene.grid.width
    folds = region_folds(tags, samples.groups, positions, area, samples.from_shapes, seed)
    return _split(Held.REGIONS, "with whole regions held out", samples, folds, most, [])


def _split(
    held: Held,
    method: str,
    samples: Samples,
    folds: Folds,
    most: int,
    notes: list[str],
    groups: np.ndarray | None = None,
) -> HoldOut:
    X, y, tags = samples.X, samples.labels, _tags(samples)
    # A class in one fold would be missing from the network that is tested on it.
    lone = folds.fold_counts(tags) < 2
    folds = folds.only_learning(lone)
    if len(np.unique(tags[folds.tests != NO_FOLD])) < min(2, tags.max() + 1):
        return HoldOut(held, method, [], notes)
    if lone.any():
        names = listing(map(samples.schema.name, sort_labels(pd.unique(y[lone])).tolist()))
        notes = [*notes, f"Too few to divide, so learned but not tested {method}: class {names}."]
    splits: list[Split] = []
    rng, sampled = np.random.default_rng(0).spawn(1)[0], False
    for fold in folds.numbers:
        sides = folds.rows(fold)
        if samples.windows:
            sides = _apart(samples.windows, *sides), sides[1]
            if not len(sides[0]):
                continue
        sampled |= len(sides[0]) > most
        learn, test = (np.sort(rng.permutation(rows)[:most]) for rows in sides)
        own = None if groups is None else groups[learn]
        splits.append(Split(X[learn], y[learn], X[test], y[test], own))
        tested = sum(len(split.y_test) for split in splits)
        enough = tested >= _ENOUGH_ROWS or tested * X.shape[1] >= _ENOUGH_VALUES
        if held == Held.ROWS and len(splits) > 1 and enough:
            break
    return HoldOut(held, method, splits, notes, sampled)
