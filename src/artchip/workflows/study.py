"""What `compare` and `sweep` share: their splits, and settings that stay put."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from artchip.data.samples import Samples
from artchip.errors import InputError
from artchip.workflows.evaluate import Split, saturation_ignored
from artchip.workflows.holdout import Held, HoldOut, at_random, hold_out, on_test
from artchip.workflows.validation import fit_trial

STUDY_ROWS = 20_000  # a study fits dozens of networks, so by default it takes no more rows


def study_hold_out(samples: Samples, test: Samples | None, seed: int, most: int) -> HoldOut:
    """The splits that `train` would measure on, with at most `most` rows a side."""
    notes = []
    if test:
        tested = on_test(samples, test)
        if tested.splits:
            sampled = max(len(samples.X), len(test.X)) > most
            return replace(tested, splits=[tested.splits[0].thinned(most)], sampled=sampled)
        notes += tested.notes
    found = hold_out(samples, seed, most)
    if not found.splits and found.held == Held.REGIONS:
        notes.append(f"These figures flatter new ground, as {found.obstacle}.")
        found = at_random(samples, seed, most)
    if not found.splits:
        raise InputError(f"nothing can be held out: {found.obstacle}")
    return replace(found, notes=[*notes, *found.notes])


def pinned(estimator: Any, splits: Split | Sequence[Split]) -> list[tuple[Any, Split]]:
    """Settle the `auto` arguments first, so that trials differ only in what a study varies.

    Each split has its own input range, and all have the first one's vigilance.
    """
    pairs = []
    for split in [splits] if isinstance(splits, Split) else splits:
        with saturation_ignored():
            model = fit_trial(estimator, split)
        estimator, ends = (
            clone(estimator).set_params(vigilance=model.vigilance_),
            model.input_range_,
        )
        # Clipped beforehand, values cannot saturate in a worker, whose warnings we could not catch.
        X_train, X_test = (np.clip(X, *ends) for X in (split.X_train, split.X_test))
        clipped = replace(split, X_train=X_train, X_test=X_test)
        pairs.append((clone(estimator).set_params(input_range=ends), clipped))
    return pairs
