"""Gaussian ART's speed against artlib's, each network's cost, and a picture of ART 3's search."""

from functools import partial
from importlib.metadata import version

import numpy as np
from artlib.optimized.backends.cpp import cppGaussianARTMAP as artlib
from llvmlite.binding import get_host_cpu_name
from matplotlib.figure import Figure

from artchip import ART2, ART3, GaussianART, TaggedART
from artchip.data import bundled
from artchip.model.family.art3 import trace
from artchip.report import figures
from bench.common import PICTURES, cpu_time, table

# Four nodes have large weights that match part of the row. The fifth has small, parallel ones.
ROW = [1, 1, 1, 0, 0, 0, 0]
WEIGHTS = [
    [1.00, 1.00, 0, 1.00, 0, 0, 0],
    [0.97, 0.97, 0, 0, 0.97, 0, 0],
    [0.94, 0.94, 0, 0, 0, 0.94, 0],
    [0.91, 0.91, 0, 0, 0, 0, 0.91],
    [0.36, 0.36, 0.36, 0, 0, 0, 0],
]
# What artlib adds to Πσ and in match tracking. Its 1e-10 would swamp both in 36 dimensions.
TINY = 1e-300


def draw_search() -> None:
    figure = Figure((9, 3.8), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey="row")
    for (above, below), vigilance in zip(panels.T, (0.98, 0.9), strict=True):
        time, match, node = trace(ROW, WEIGHTS, vigilance, 0.4)
        above.plot(time[node >= 0], node[node >= 0] + 1, "s", markersize=4)
        above.set(title=f"ρ = {vigilance}", yticks=range(1, 6))
        below.plot(time[1:], match[1:])
        below.axhline(vigilance, color="grey", linestyle="--")
        below.set(xlabel="Time")
    panels[0, 0].set(ylabel="Active node")
    panels[1, 0].set(ylabel="Match")
    figures.save(figure, PICTURES / "art3_search.png", dpi=90)


def against_artlib(data: bundled.Workload, margin: float, tagged: bool) -> list[str]:
    X, test = data.X_train / 255, data.X_test / 255
    y = np.unique(data.y_train, return_inverse=True)[1].astype(np.int32) * np.int32(tagged)
    vigilance, sigma = np.exp(-0.5 * (X.shape[1] ** 0.5 + margin) ** 2), 0.5 * X.std(axis=0)
    module = GaussianART(vigilance, sigma, shuffle=False)
    ours, settings = TaggedART(module) if tagged else module, (vigilance, TINY, sigma, "MT+", TINY)
    _, weights, tags = artlib.fit(X, y, *settings, None, None)
    ours.fit(X, y).predict(test)
    calls = (
        (X, partial(ours.fit, X, y), partial(artlib.fit, X, y, *settings, None, None)),
        (
            test,
            partial(ours.predict, test),
            partial(artlib.predict, test, *settings, weights, tags),
        ),
    )
    cells = [data.name, f"`{type(ours).__name__}`", f"{ours.n_nodes_:,} / {len(weights):,}"]
    for rows, *pair in calls:
        mine, theirs = (len(rows) / cpu_time(call, 3) for call in pair)
        cells.append(f"{mine:,.0f} / {theirs:,.0f} = {mine / theirs:.1f}")
    return cells


def cost(kind: type, X: np.ndarray) -> list[str]:
    model = kind().fit(X[:9])
    model.predict(X[:9])
    fit, predict = cpu_time(partial(model.fit, X), 1), cpu_time(partial(model.predict, X), 3)
    rates = f"{model.n_nodes_:,}", f"{len(X) / fit:,.0f}", f"{len(X) / predict:,.0f}"
    calls = (cpu_time(partial(call, X[:1]), 20) for call in (model.partial_fit, model.predict))
    return [f"`{kind.__name__}`", *rates, *(f"{1e6 * seconds:,.0f} µs" for seconds in calls)]


def run() -> str:
    draw_search()
    workloads = bundled.pines(), bundled.statlog()
    peers = [against_artlib(data, *how) for data in workloads for how in ((3, False), (0, True))]
    costs = [cost(kind, workloads[0].X_train) for kind in (GaussianART, ART2, ART3)]
    rates, single = ("`fit`, rows/s", "`predict`, rows/s"), ("Learning a row", "Predicting a row")
    return f"""\
# The networks without a core

`python -m bench family` writes this page and [the picture of ART 3's search](../family.md#art-3).
Times are CPU time on one thread ({get_host_cpu_name()}), after Numba has compiled.

## Gaussian ART against artlib

Each cell is ours / artlib {version("artlib")}'s. Rates are rows a second, the best of three runs.
artlib's C++ form is its Gaussian ARTMAP, which clusters when all rows have one class. It is called
directly, without its Python wrapper; ours includes the checks of the input. Both get the rows in
one order, and the ρ and σ that our defaults stand for.

{table(("Data", "Ours", "Nodes", "`fit`", "`predict`"), peers)}

## Each clusterer

With its defaults, on the 5,000 training pixels of `pines`. ART 2 iterates its field to rest for
each row, and ART 3 simulates each search step by step.

{table(("", "Nodes", *rates, *single), costs)}"""
