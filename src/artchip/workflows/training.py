"""Train on every row, and measure accuracy on rows that were not trained on."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from artchip.data.samples import Samples
from artchip.progress import Progress, silent
from artchip.workflows.evaluate import Trial, split_regions, split_rows, try_out


@dataclass(frozen=True)
class Training:
    estimator: Any  # unfitted
    samples: Samples
    model: Any
    rows: Trial | None = None  # tested on test data, or on rows held out at random
    regions: Trial | None = None  # tested on whole regions of a scene, held out

    @property
    def learned(self) -> int:
        """How many rows `model` learned."""
        if self.rows and self.rows.model is self.model:
            return len(self.rows.split.y_train)
        return len(self.samples.X)

    @property
    def tested_on(self) -> str:
        kind = "test" if self.rows and self.rows.model is self.model else "held-out"
        return f"{kind} {self.samples.unit}s"


def train(
    estimator: Any, samples: Samples, test: Samples | None, seed: int, progress: Progress = silent
) -> Training:
    if samples.y is None:
        return Training(estimator, samples, clone(estimator).fit(samples.X))
    model = clone(estimator).fit(samples.X, samples.y, progress=progress)
    split = split_rows(samples, test, seed)
    if test and split:
        return Training(estimator, samples, model, Trial.of(model, split))
    rows = try_out(estimator, split, _renamed(progress, "with rows held out"))
    regions = split_regions(samples, seed)
    by_region = try_out(estimator, regions, _renamed(progress, "with regions held out"))
    return Training(estimator, samples, model, rows, by_region)


def _renamed(progress: Progress, suffix: str) -> Progress:
    return lambda task, done, total: progress(f"{task} {suffix}", done, total)
