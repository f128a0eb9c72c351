"""Teaching a trained model, or a chip that holds it, so that no failure loses the lesson."""

import copy
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from artchip.host.chip import Chip
from artchip.host.contents import with_room
from artchip.hw.sizing import as_on_core

# Is given the taught model and how many rows it has learned, before anything else can fail.
Keep = Callable[[Any, int], None]


@dataclass(frozen=True)
class Lesson:
    """Classes to forget, and then rows to learn once and in order."""

    X: np.ndarray
    y: np.ndarray | None = None
    forget: Sequence[Any] = ()


@dataclass(frozen=True)
class Taught:
    model: Any
    outcomes: np.ndarray  # one a row
    widened: bool  # whether the input range grew to hold the rows
    saved: bool = False  # in a board's flash


def teach(
    model: Any, lesson: Lesson, keep: Keep, device: Callable[[Any], AbstractContextManager[Any]]
) -> Taught:
    """`device(model)` gives a chip loaded with it, or None. `model` itself is left as it is."""
    ready = without(model, lesson.forget)
    widened = bool(len(lesson.X)) and ready.widen(lesson.X, lesson.y)
    with device(model) as chip:
        if chip is None:
            outcomes = _learn(ready, lesson, len(lesson.X))
            keep(ready, len(lesson.X))
            return Taught(ready, outcomes, widened)
        if widened:
            chip.load(ready)
        for label in () if widened else lesson.forget:
            chip.forget(label)
        try:
            outcomes = _learn(chip, lesson, len(lesson.X))
            taught = chip.read_model(limits=False)
        except BaseException:
            if chip.rows_taught:
                keep(_as_the_chip_was(chip, ready, lesson), chip.rows_taught)
            raise
        keep(taught, len(lesson.X))
        if chip.has_flash:
            chip.save()
    return Taught(taught, outcomes, widened, chip.has_flash)


def without(model: Any, labels: Sequence[Any]) -> Any:
    """A copy of `model` that has forgotten these classes."""
    model = copy.deepcopy(model)
    for label in labels:
        model.forget(label)
    return model


def _learn(learner: Any, lesson: Lesson, rows: int) -> np.ndarray:
    if not rows:
        return np.empty(0, str)
    return learner.learn(lesson.X[:rows], None if lesson.y is None else lesson.y[:rows]).outcome


def _as_the_chip_was(chip: Chip, ready: Any, lesson: Lesson) -> Any:
    """The chip may be past asking, but the model learns just as it did."""
    twin = as_on_core(ready, chip.spec)
    _learn(twin, lesson, chip.rows_taught)
    return with_room(ready, chip.spec).with_nodes(
        twin.weights_,
        twin.node_codes_,
        twin.coding_.labels,
        radius=twin.radius_,
        node_states=twin.node_states_,
        state=twin.state_,
    )
