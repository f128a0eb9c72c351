"""Choose a model, train it on every row, and measure it on rows that it has not learned.

A new kind of model is a `Candidate`. It is fitted afresh on each fold, so whatever its `fit`
chooses is measured too. A new kind of data is `Samples` whose `groups` say what belongs together.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from artchip.data.samples import Samples
from artchip.wording import listing
from artchip.workflows.answers import members
from artchip.workflows.evaluate import saturation_ignored
from artchip.workflows.holdout import Held, HoldOut, at_random, hold_out, kept_together, on_test
from artchip.workflows.parallel import Workers
from artchip.workflows.recipe import Candidate, Menu
from artchip.workflows.recordings import keeping
from artchip.workflows.validation import Trial, Validation, choose, validate

FOLD_ROWS = 50_000  # a side. Larger data is measured on a sample, and then learned whole.


@dataclass(frozen=True)
class Choice:
    kept: Candidate
    rivals: dict[str, Validation] = field(default_factory=dict)  # by name, the kept one too
    validation: Validation | None = None  # of choosing so, which the rivals' own would flatter

    @property
    def verdict(self) -> str | None:
        if len(self.rivals) < 2 or not self.validation:
            return None
        scores = "; ".join(
            f"{name}, {one.score.accuracy:.1%} with {one.nodes:,} nodes"
            for name, one in self.rivals.items()
        )
        return f"Kept {self.kept.name}. Tried {self.validation.hold_out.method}: {scores}."


@dataclass(frozen=True)
class Training:
    samples: Samples
    choice: Choice
    model: Any
    learned: int  # rows
    rows: Validation | None = None  # on test data, on a table's folds, or on random pixels
    regions: Validation | None = None  # on whole regions of a scene
    notes: list[str] = field(default_factory=list)  # for the user
    obstacle: str | None = None  # why there is no honest accuracy
    luts: int | None = None  # of the frozen core, where they were limited

    @property
    def validations(self) -> list[Validation]:
        """The best guide to new data first."""
        tested = self.rows and self.rows.hold_out.held == Held.TEST
        both = [self.rows, self.regions] if tested else [self.regions, self.rows]
        return [one for one in both if one]

    @property
    def findings(self) -> list[str]:
        """What was chosen and measured, a sentence or two a line."""
        lines = [self.choice.verdict] if self.choice.verdict else []
        if self.luts:
            lines.append(f"Its frozen core synthesises to {self.luts:,} LUTs of an ECP5.")
        if self.obstacle:
            where = " on new ground" if self.samples.scene else ""
            lines.append(f"No honest accuracy{where} is possible: {self.obstacle}.")
        for one in self.validations:
            score, alarms = one.score, one.false_alarms
            flagged = "" if alarms is None else f", false alarms {alarms:.1%}"
            lines.append(
                f"Accuracy {score.accuracy:.1%} {one.method} (mean over classes "
                f"{score.mean_recall:.1%}{flagged})."
            )
            if self.samples.scene and one.hold_out.held == Held.ROWS:
                lines[-1] += " Their neighbours were learned, so expect less on new ground."
        if self.validations and members(self.model)[0].radius_ is None:
            lines.append(
                "The vigilance decides what is familiar. With --budget, or with no --vigilance, "
                "false alarms are calibrated."
            )
        return lines


def train(
    menu: Menu, samples: Samples, test: Samples | None, seed: int, workers: Workers
) -> Training:
    if samples.y is None:
        only = menu.candidates[0]
        model = clone(only.estimator).fit(samples.X, progress=workers.progress)
        return _picked(Training(samples, Choice(only), model, len(samples.X), notes=menu.notes))
    tested = test and on_test(samples, test)
    notes = menu.notes + (tested.notes if tested else [])
    if tested and tested.splits and len(menu.candidates) == 1:
        found = _fitted(samples, Choice(menu.candidates[0]), workers)
    else:
        found = _cross_validated(menu, samples, seed, workers, not (tested and tested.splits))
    if tested and tested.splits:
        with saturation_ignored():
            rows = Validation(tested, [Trial.of(found.model, tested.splits[0])])
        found = replace(found, rows=rows, obstacle=None, notes=[])
    return _picked(replace(found, notes=[*notes, *found.notes, *_advice(found)]))


def _picked(training: Training) -> Training:
    """A recording's model is the network alone, on the features that were picked for it."""
    if not training.samples.windows:
        return training
    picker = training.model
    samples = keeping(training.samples, picker.columns_)
    note = f"Picked {len(picker.columns_)} of {training.samples.X.shape[1]:,} features: "
    notes = [*training.notes, f"{note}{listing(samples.schema.features, 40)}."]
    return replace(training, samples=samples, model=picker.network_, notes=notes)


def _cross_validated(
    menu: Menu, samples: Samples, seed: int, workers: Workers, pixels_too: bool
) -> Training:
    honest = hold_out(samples, seed, FOLD_ROWS)
    # Folds that give no honest figure still tell a good candidate from a bad one.
    folds = honest if honest.splits or samples.windows else at_random(samples, seed, FOLD_ROWS)
    choice = _choose(menu.candidates, folds, workers)
    rows = regions = None
    if honest.held != Held.REGIONS:
        rows = choice.validation if honest.splits else None
    elif not honest.splits:
        rows = choice.validation
    else:
        regions, scattered = choice.validation, at_random(samples, seed, FOLD_ROWS)
        if pixels_too:
            rows = validate(choice.kept.estimator, scattered, workers, "Testing random pixels")
    notes = list(honest.notes)
    if folds.sampled:
        notes.append(f"Each fold learned {FOLD_ROWS:,} {samples.unit}s, and the model learned all.")
    obstacle = None if honest.splits else honest.obstacle
    found = _fitted(samples, choice, workers)
    return replace(found, rows=rows, regions=regions, notes=notes, obstacle=obstacle)


def _choose(candidates: list[Candidate], folds: HoldOut, workers: Workers) -> Choice:
    if not folds.splits:
        return Choice(candidates[0])
    tried: list[tuple[Candidate, Validation]] = []
    for candidate in candidates:
        if not (candidate.last_resort and any(_beats_guessing(one) for _, one in tried)):
            task = f"Testing {candidate.name}"
            tried.append((candidate, validate(candidate.estimator, folds, workers, task)))
    trials = [one.trials for _, one in tried]
    best, by_fold = choose(
        np.array([[trial.right for trial in row] for row in trials]),
        np.array([[rival.rank or trial.nodes for trial in one.trials] for rival, one in tried]),
        np.array([len(split.y_test) for split in folds.splits]),
    )
    unflattered = Validation(folds, [trials[rival][fold] for fold, rival in enumerate(by_fold)])
    return Choice(tried[best][0], {rival.name: one for rival, one in tried}, unflattered)


def _beats_guessing(validation: Validation) -> bool:
    """By more than two standard errors."""
    score = validation.score
    error = np.sqrt(score.majority * (1 - score.majority) / score.support.sum())
    return bool(score.accuracy >= min(1, score.majority + 2 * error))


def _fitted(samples: Samples, choice: Choice, workers: Workers) -> Training:
    model, groups = clone(choice.kept.estimator), kept_together(samples)
    model.fit(samples.X, samples.y, groups, progress=workers.progress)
    if hasattr(model, "luts_"):
        return Training(samples, choice, model.network_, len(samples.X), luts=model.luts_)
    return Training(samples, choice, model, len(samples.X))


def _advice(training: Training) -> list[str]:
    network, notes = members(training.model)[0], []
    open_ended = network.budget is None
    if network.conflicts_:
        cure = open_ended and network.rules_.dynamics == "flying"
        notes.append(
            f"{network.conflicts_:,} rows have the same codes as a row of another class."
            + " Each may cost a node; see --dynamics flying-minus and --budget." * cure
        )
    for score in (one.score for one in training.validations[:1]):
        if score.accuracy < score.majority:
            notes.append(
                f"Always answering with the commonest class would score {score.majority:.1%}."
                + " Where classes overlap, --budget makes a smaller, often better model."
                * (open_ended and len(training.choice.rivals) < 2)
            )
    return notes
