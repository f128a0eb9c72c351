"""The sensor front end: accuracy beside a forest, speed and memory in Python, and its logic."""

import os
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from artchip.boards.plan import plan
from artchip.boards.synthesis import synthesise
from artchip.data import bundled
from artchip.data.source import Source
from artchip.hw.sensor.core import step_cycles
from artchip.hw.sensor.front_end import WindowCoder
from artchip.hw.sensor.program import Program
from artchip.report.sensor_demo import watch_windows
from artchip.workflows.answers import Classifier
from artchip.workflows.evaluate import saturation_ignored
from artchip.workflows.parallel import Workers
from artchip.workflows.recipe import Recipe
from artchip.workflows.recordings import Playback, keeping, read_recording
from bench.common import cpu_time, table

SEEDS = 5


def splits():
    """Each as a name, windows, and which of them are held out."""
    for window in 128, 256:
        windows, wearers = watch_windows(window)
        yield f"Smartwatch, wearers 8 to 10, window {window}", windows, wearers >= 8
    if folder := os.environ.get("ARTCHIP_DATA"):
        source = Source([Path(folder, "sensors", "bearings.npz")], target="fault", group="load")
        windows = read_recording(source, 1024, None, labelled=True)
        for load in 1, 0:
            yield f"Bearings, load {load}", windows, windows.groups == load


def accuracy(windows, held, seed):
    """A lifelong model, its schema, and its features, nodes and each column's accuracy."""
    train = windows.take(~held)
    recipe = Recipe({"dynamics": "lifelong", "random_state": seed})
    picker = recipe.menu(train).candidates[0].estimator
    model = picker.fit(train.X, train.y, train.groups).network_
    picked = keeping(windows, picker.columns_)
    (X, y), test = ((picked.X[rows], picked.y[rows]) for rows in (~held, held))
    peers = clone(model).set_params(input_range="auto"), RandomForestClassifier(random_state=seed)
    nearest = KNeighborsClassifier(1, p=1).fit(model.encode(X), y)
    scores = [model.score(*test), *(peer.fit(X, y).score(*test) for peer in peers)]
    scores.append(nearest.score(model.encode(test[0]), test[1]))
    return model, picked.schema, [X.shape[1], model.n_nodes_, *scores]


def summary(trials):
    features, nodes, ours, *others = np.array(trials).T
    spread = f"{ours.mean():.1%} ({ours.min():.1%} to {ours.max():.1%})"
    return [
        f"{features.mean():.0f}",
        f"{nodes.mean():.0f}",
        spread,
        *(f"{x.mean():.1%}" for x in others),
    ]


def speed(model, values):
    front_end = model.front_end_
    rate = values.size / cpu_time(lambda: front_end.transform(values), 5)
    planned = plan(model, "icebreaker")
    cycles = step_cycles(Program.of(model), planned.spec)
    return [f"{rate / 1e6:.0f} million", cycles, f"{planned.estimate.luts:,}"]


def peak_memory(model, schema, copies):
    """Of `artchip classify`, on the smartwatch recording that many times over."""
    watch = bundled.watch()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.npz")
        np.savez(path, **pd.DataFrame(np.tile(watch.X, (copies, 1)), columns=watch.channels))
        tracemalloc.start()
        playback = Playback(Source([path]), schema, model.front_end_)
        playback.classify(Classifier(model, schema), Path(folder, "out.csv"), Workers())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return f"{peak / 2**20:.0f} MiB for {copies * len(watch.X):,} time steps"


def run():
    rows, rates, models = [], [], []
    with saturation_ignored():
        for name, windows, held in splits():
            trials = [accuracy(windows, held, seed) for seed in range(SEEDS)]
            model, schema, _ = trials[0]
            rows.append([name, *summary([figures for *_, figures in trials])])
            rates.append([name, *speed(model, windows.windows.values)])
            models.append((model, schema))
        short, long = (peak_memory(*models[0], copies) for copies in (1, 8))
    used = synthesise(WindowCoder(Program.of(models[0][0]), 4), "icebreaker").resources
    heads = "Held out", "Features", "Nodes", "artchip", "Own ranges", "Forest", "1-NN"
    return f"""# Sensors

## Accuracy

Each model is what `train --window --group --dynamics lifelong` makes from the other wearers or the
other load, with a hop of 64 for the smartwatch, and windows of 1,024 and a hop of 512 for the
bearings. Figures are means of {SEEDS} seeds, with our range in brackets. "Own ranges" has
`input_range="auto"`, so that features of one unit do not share a scale. The forest has 100 trees
and the same features. 1-NN keeps every training window's codes.

{table(heads, rows)}

The bearings are Case Western Reserve University's, read from `$ARTCHIP_DATA/sensors/bearings.npz`
and left out without it. These held-out wearers and loads were seen while the front end was
designed, so the figures may flatter it. Most of the smartwatch's errors fall within two pairs of
exercises, which some wearers do almost alike.

## Speed and size

Python's rate is of `front_end_.transform`, in CPU time on one core. The chip's is `step_cycles`
for the core that `build` plans for the iCEBreaker, whose estimate covers link and flash too.
[Boards](boards.md) has the routed design.

{table(["Model", "Samples a second in Python", "Cycles a time step", "Logic cells"], rates)}

Classifying an `.npz` recording allocates at most {short}, and {long}.

The smartwatch's front end, without its core, synthesises for the iCEBreaker to {used.luts:,} logic
cells, {used.brams} block RAMs and {used.dsps} multipliers.
"""
