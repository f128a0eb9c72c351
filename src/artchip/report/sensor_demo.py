"""The story on the bundled smartwatch: an exercise is flagged, taught, and kept without power."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from artchip.data import bundled
from artchip.data.rows import Samples
from artchip.data.source import Source
from artchip.hw.sizing import as_on_core, size_core
from artchip.hw.spec import Ports
from artchip.progress import Progress
from artchip.sim.integration import write_folder
from artchip.sim.sensor import differing
from artchip.sim.sensor_board import SensorBoard
from artchip.workflows.evaluate import saturation_ignored
from artchip.workflows.recipe import Recipe
from artchip.workflows.recordings import keeping, read_recording

WINDOW, HOP, FEATURES, WEARER, NEW = 128, 64, 32, 8, "PEN"


@dataclass(frozen=True)
class Stage:
    """Shares of the chip's decisions, on windows that it has not learned."""

    known_right: float
    known_flagged: float
    new_right: float
    new_flagged: float


@dataclass(frozen=True)
class SensorDemo:
    trained: int  # windows
    taught: int
    tested: int
    stages: dict[str, Stage]
    mismatches: int
    files: dict[str, Path]


def watch_windows(window: int = WINDOW) -> tuple[Samples, np.ndarray]:
    """The bundled recording's windows, and the wearer of each."""
    source = Source([bundled.WATCH], target="exercise", group="subject")
    windows = read_recording(source, window, HOP, labelled=True)
    assert windows.windows
    return windows, bundled.watch().groups[windows.windows.starts]


def halves(windows: Samples) -> tuple[Samples, Samples]:
    """The earlier and the later windows of each unbroken stretch, which share no time step."""
    assert windows.windows
    runs = np.cumsum(np.diff(windows.windows.starts, prepend=-WINDOW) != HOP) - 1
    middles = np.searchsorted(runs, runs) + np.bincount(runs)[runs] // 2
    places = np.arange(len(runs))
    return windows.take(places <= middles - WINDOW // HOP), windows.take(places >= middles)


def run_sensor_demo(folder: Path, progress: Progress) -> SensorDemo:
    windows, wearers = watch_windows()
    training = windows.take((wearers < WEARER) & (windows.labels != NEW))
    recipe = Recipe({"dynamics": "lifelong"}, max_features=FEATURES)
    picker = recipe.menu(training).candidates[0].estimator
    model = picker.fit(training.X, training.y, training.groups, progress=progress).network_
    earlier, test = halves(keeping(windows.take(wearers == WEARER), picker.columns_))
    lesson, new = earlier.take(earlier.labels == NEW), test.labels == NEW
    assert lesson.windows and test.windows
    with saturation_ignored():
        # Wearers differ more than exercises do, so "familiar" is set on this wearer.
        model.calibrate(earlier.X[earlier.labels != NEW])
        files = {"model": folder / "model.json", "core": folder / "core"}
        test.schema.store(model)
        model.save(files["model"])
        spec = size_core(model, 1, model.n_features_in_, ports=Ports.PARTS)
        write_folder(model, spec, files["core"], progress=progress)

        board, twin = SensorBoard(model, spec, progress), as_on_core(model, spec)
        coding, tags = twin.coding_.assign(lesson.y, len(lesson.X))
        stages, mismatches, (_, values, starts) = {}, 0, test.windows

        def observe(stage: str) -> None:
            nonlocal mismatches
            decisions = board.stream(values, starts, progress=progress)
            mismatches += len(differing(decisions, twin, test.X))
            right, flagged = coding.labels.take(decisions.tag) == test.y, ~decisions.familiar
            shares = (x[rows].mean() for rows in (~new, new) for x in (right, flagged))
            stages[stage] = Stage(*map(float, shares))

        observe("As trained")
        board.stream(values, lesson.windows.starts, tags, progress)
        twin.learn(lesson.X, lesson.y)
        observe("Taught")
        board.save()
        board.power_cycle()
        observe("After a power cut")
    return SensorDemo(len(training.X), len(lesson.X), len(test.X), stages, mismatches, files)
