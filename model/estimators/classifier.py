"""Learning from labelled rows, for Supervised ART and Fuzzy ARTMAP alike."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, is_classifier

from artchip.model import tuning
from artchip.model.confidence import confidence
from artchip.model.estimators.boxes import FOLDS, HELD_ROWS
from artchip.model.estimators.checks import all_or_nothing, starting_over
from artchip.model.estimators.state import State
from artchip.model.familiar import distances_of
from artchip.model.holdout import Rows
from artchip.model.kernels.search import NONE
from artchip.model.labels import Labels
from artchip.model.network import Network
from artchip.model.results import Learned
from artchip.model.samples import check_groups, check_labels, check_samples
from artchip.progress import Progress, silent


class Classifier(ClassifierMixin):
    """A mixin that gives a BoxEstimator its labels, and `fit` and `learn` with `y`."""

    _state: State

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted.classes

    def fit(self, X: Any, y: Any, groups: Any = None, *, progress: Progress = silent) -> Self:
        """Forget everything and learn these rows.

        Rows with one value in `groups` are held out together when settings are chosen.
        """
        with starting_over(self):
            self._train(*self._start(X, y, groups, whole=True), progress)
        return self

    def learn(self, X: Any, y: Any, groups: Any = None, *, progress: Progress = silent) -> Learned:
        """One pass in the order given, exactly as the chip learns.

        The first batch also sets the input range, the vigilance and the radius. Only it uses
        `groups`.
        """
        if hasattr(self, "_state"):
            state = self._synced()
            X = check_samples(self, X)
            with all_or_nothing(self):
                labels, targets = self._targets(y, len(X), slice(None), state.labels, state.room)
                samples = self._encode(X)
            return self._learn(samples, targets, labels, progress)
        with starting_over(self):
            rows, targets = self._start(X, y, groups, whole=False)
            state = self._state
            if self.vigilance == "auto" and not state.setup.lifelong:
                self._state = replace(
                    state, vigilance=tuning.from_spread(state.network, rows.samples)
                )
            if state.setup.calibrates and not state.setup.lifelong:
                self._calibrate_on_folds(rows, epochs=1)
            self._state = replace(self._state, labels=Labels())
            return self._learn(rows.samples, targets, state.labels, progress)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, groups: Any = None) -> Self:
        """`learn`. A class may arrive at any time; `classes` only lists it early in `classes_`."""
        listed = None if classes is None else Labels().assign(classes)[0].present
        self.learn(X, y, groups)
        if listed is not None:
            self.list_classes(listed)
        return self

    def list_classes(self, classes: Any) -> None:
        """Add to `classes_` some that have not arrived."""
        state = self._fitted
        self._state = replace(state, listed=state.listed.assign(classes)[0])

    def forget(self, label: Any) -> Self:
        """Free a class's nodes and its tag. The others keep their order, and are renumbered."""
        state = self._synced()
        tag, listed = state.labels.tag_of(label), state.listed.present
        state.network.forget(tag)
        others = np.array([name != label for name in listed], bool)
        self._state = replace(
            state, labels=state.labels.without(tag), listed=Labels(listed[others])
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """A confidence for each of `classes_`, from how well its best node ranks.

        The winner's class always has the highest.
        """
        state = self._fitted
        # Listed classes that have not arrived have no tag yet. They get the next ones.
        tags, grain = state.labels.assign(state.classes)[1], 0.5**state.setup.format.bits
        return self._in_chunks(
            X, lambda rows: (confidence(state.network, rows.codes, tags, grain),)
        )[0]

    def _targets(
        self, y: Any, rows: int, order: np.ndarray | slice, labels: Labels, room: int | None
    ) -> tuple[Labels, np.ndarray]:
        """`labels` with any new class entered, and what the network learns of `y`, in `order`."""
        return labels.assign(check_labels(y, rows)[order], room)

    def _answers(self, places: np.ndarray) -> np.ndarray:
        return self._state.labels.take(self._state.network.tags(places))

    def _start(self, X: Any, y: Any, groups: Any, whole: bool) -> tuple[Rows, np.ndarray]:
        """Become an empty model for the first rows, which are all there are if `whole`."""
        X = check_samples(self, X, first=True)
        setup, groups = self._setup(), check_groups(groups, len(X))
        order = self._order(len(X)) if whole else slice(None)
        labels, targets = self._targets(y, len(X), order, Labels(), None)
        tags = targets if targets.ndim == 1 else targets.argmax(axis=1)
        samples = self._begin(setup, X[order], whole, labels, tags if is_classifier(self) else None)
        if whole:
            self.conflicts_ = _count_conflicts(samples, tags)
        return Rows(samples, tags, None if groups is None else groups[order]), targets

    def _train(self, rows: Rows, targets: np.ndarray, progress: Progress) -> None:
        """Choose the vigilance and the radius, and run every epoch."""
        setup, network = self._state.setup, self._state.network
        tuned = self.vigilance == "auto" and not setup.lifelong  # which tracks its own radius
        if tuned:
            vigilance = tuning.by_validation(
                lambda: Network.of(setup.format, setup.rules, setup.limits),
                setup.threshold,
                rows,
                progress,
            )
            self._state = replace(self._state, vigilance=vigilance)
        threshold, total = setup.threshold(self._state.vigilance), len(targets)

        def teach(report: Progress, part: slice = slice(None)) -> Any:
            return network.learn(rows.samples[part], targets[part], threshold, report)

        # In one shuffled pass over many rows, the last ones are a fold that costs no second fit.
        if (
            tuned
            and self.shuffle
            and self.epochs == 1
            and rows.groups is None
            and total > FOLDS * HELD_ROWS
        ):
            head, tail = slice(-HELD_ROWS), slice(-HELD_ROWS, None)
            teach(lambda task, done, _: progress(task, done, total), head)
            self._calibrate([distances_of(network, rows.take(tail))])
            teach(lambda task, done, _: progress(task, total - HELD_ROWS + done, total), tail)
            network.prepare()
        else:
            if tuned:
                self._calibrate_on_folds(rows, self.epochs)
            network.in_epochs(self.epochs, teach, progress)
        if not setup.lifelong:
            self._confirm(Labels(), network.tags(network.places()))

    def _learn(
        self, samples: np.ndarray, targets: np.ndarray, labels: Labels, progress: Progress
    ) -> Learned:
        before = self._state
        network = before.network.safe_for(len(samples))
        if network is not before.network or labels is not before.labels:
            self._state = replace(before, network=network, labels=labels)
        try:
            outcomes, places = network.learn(
                samples, targets, before.setup.threshold(before.vigilance), progress
            )
        except BaseException:
            if network is before.network:  # cut short: what was learned keeps its labels
                self._confirm(before.labels, network.tags(network.places()))
            else:
                self._state = before
            raise
        if labels is not before.labels:
            self._confirm(before.labels, targets[places != NONE])
        return self._learned(outcomes, places)

    def _confirm(self, before: Labels, learned: np.ndarray) -> None:
        """A new class is one only if a row of it was learned."""
        if is_classifier(self):
            self._state = replace(self._state, labels=self._state.labels.confirmed(before, learned))


def _count_conflicts(samples: np.ndarray, tags: np.ndarray) -> int:
    """How many rows equal a row of another class."""
    # A random linear hash of 16-bit words: two rows that differ collide once in 2^49 at worst.
    words = np.ascontiguousarray(samples).view(np.uint16)
    factors = np.random.default_rng(0).integers(1 << 64, size=words.shape[1], dtype=np.uint64)
    keys = np.einsum("ij,j->i", words, factors)
    order = np.argsort(keys)
    keys, tags = keys[order], tags[order]
    repeats = keys[1:] == keys[:-1]
    groups = np.cumsum(np.append(False, ~repeats))
    return int(np.bincount(groups)[np.unique(groups[1:][repeats & (tags[1:] != tags[:-1])])].sum())
