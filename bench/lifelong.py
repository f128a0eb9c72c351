"""The lifelong rule: any order, drift, noise and later lessons, beside its peers."""

import copy
import os
import warnings
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from artchip import SupervisedART
from artchip.data import bundled
from artchip.model.lifelong.state import NODE_BITS
from artchip.model.scaling import SaturationWarning
from artchip.workflows.evaluate import Split
from bench.common import PICTURES, cpu_time, table
from bench.lifelong_peers import Window, with_forest

NODES, ORDERS = 256, 5
NOISE, NOISY_ROWS = 0.1, (10_000, 90_000, 900_000, *[1_000_000] * 9)
LESSON_ROWS, SPARE_NODES, BURSTS = 200, 128, (10, 50)
STYLES = "o-", "s--", "d-.", "^:"
BUNDLED = {"`statlog`": bundled.statlog, "`pines`": bundled.pines}
OURS, THESIS, TUNED, RIVER = "Lifelong", "Thesis", "Thesis, ρ tuned ahead", "river's forest"


def model(dynamics: str = "lifelong", **params: Any) -> SupervisedART:
    """For rows that are codes already, so that every learner sees the same numbers."""
    given = {"capacity": NODES, "input_range": (0, 255), "shuffle": False} | params
    return SupervisedART(dynamics=dynamics, **given)


def coded(X: np.ndarray, y: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    """The codes that a default fit on `X` gives."""
    scaler = SupervisedART(dynamics="lifelong", capacity=1).fit(X, y)
    return [scaler.encode(rows).astype(np.uint8) for rows in (X, *others)]


def splits() -> Iterator[tuple[str, Split]]:
    found = {
        name: (data.X_train, data.y_train, data.X_test, data.y_test)
        for name, load in BUNDLED.items()
        for data in [load()]
    }
    for name in ("pendigits", "optdigits") if (folder := os.environ.get("ARTCHIP_DATA")) else ():
        train, test = (
            np.loadtxt(Path(folder, "tables", f"{name}.{end}"), int, delimiter=",")
            for end in ("tra", "tes")
        )
        found[name] = train[:, :-1], train[:, -1], test[:, :-1], test[:, -1]
    for name, (X, y, X_test, y_test) in found.items():
        X, X_test = coded(X, y, X_test)
        yield name, Split(X, y, X_test, y_test)


def memory_bits(X: np.ndarray, y: np.ndarray) -> tuple[int, int]:
    """Of all our nodes, and of one stored row."""
    features, tag = X.shape[1], (len(np.unique(y)) - 1).bit_length()
    return NODES * (20 * features + NODE_BITS + tag), 8 * features + tag


def window(X: np.ndarray, y: np.ndarray, neighbours: int = 1) -> Window:
    ours, row = memory_bits(X, y)
    return Window(ours // row, neighbours)


def lessons(split: Split, seed: int, by_class: bool) -> list[np.ndarray]:
    """A `progress` trial's arguments: the rows in order, where each lesson ends, and the test."""
    rng = np.random.default_rng(seed)
    order, (_, tags) = rng.permutation(len(split.y_train)), np.unique(split.y_train, False, True)
    turns = rng.permutation(tags.max() + 1)[tags[order]] * by_class
    order = order[np.argsort(turns, kind="stable")]
    ends = np.cumsum(np.bincount(turns))
    return [split.X_train[order], split.y_train[order], ends, split.X_test, split.y_test]


def progress(learner: Any, *arrays: np.ndarray) -> list[float]:
    """After each lesson, the accuracy on the test rows of the classes seen so far."""
    (X, y, ends, X_test, y_test), scores = arrays, []
    for start, end in zip([0, *ends], ends, strict=False):
        learner.partial_fit(X[start:end], y[start:end])
        seen = np.isin(y_test, y[:end])
        scores.append(float((learner.predict(X_test[seen]) == y_test[seen]).mean()))
    return scores


def prequential(learner: Any, X: np.ndarray, y: np.ndarray) -> float:
    right = 0
    for at in range(len(y)):
        right += at > 0 and learner.predict(X[at : at + 1])[0] == y[at]
        learner.partial_fit(X[at : at + 1], y[at : at + 1])
    return float(right / len(y))


def tuned(X: np.ndarray, y: np.ndarray) -> SupervisedART:
    """At the vigilance that it would choose if it saw all the rows first."""
    return model("flying", vigilance=model("flying", shuffle=True).fit(X, y).vigilance_)


def draw(curves: dict[str, dict[str, list[float]]]) -> None:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True)
    for axes, (name, lines) in zip(panels, curves.items(), strict=True):
        for (learner, scores), style in zip(lines.items(), STYLES, strict=True):
            axes.plot(range(1, len(scores) + 1), 100 * np.array(scores), style, label=learner, ms=4)
        axes.set(title=name.strip("`"), xlabel="Classes taught, one after another", ylim=(0, 103))
        axes.locator_params("x", integer=True)
        axes.grid(alpha=0.3)
    panels[0].set(ylabel="Accuracy on those classes, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(PICTURES / "lifelong.png", dpi=100)


def orders(found: dict[str, Split]) -> str:
    rows, curves = [], {}
    for name, split in found.items():
        X, y = split.X_train, split.y_train
        learners = {OURS: model(), THESIS: model("flying"), TUNED: tuned(X, y), "": window(X, y)}
        for by_class in False, True:
            trials = [lessons(split, seed, by_class) for seed in range(ORDERS)]
            taught = {key: [copy.deepcopy(x) for _ in trials] for key, x in learners.items()}
            runs = {
                key: np.array([progress(x, *trial) for x, trial in zip(each, trials, strict=True)])
                for key, each in taught.items()
            }
            river = with_forest(progress, *trials[0])[0] if name in BUNDLED else None
            if river and by_class:
                curves[name] = {key: runs[key][0] for key in (OURS, THESIS, TUNED)} | {RIVER: river}
            alarms = np.mean([~x.classify(split.X_test).familiar for x in taught[OURS]])
            ours, *peers = (run[:, -1] for run in runs.values())
            rows.append(
                [
                    name,
                    "A class at a time" if by_class else "Shuffled",
                    f"**{ours.mean():.1%}** ± {100 * ours.std(ddof=1):.1f}",
                    *(f"{scores.mean():.1%}" for scores in peers),
                    f"{river[-1]:.1%}" if river else "",
                    f"{alarms:.1%}",
                ]
            )
    draw(curves)
    return f"""\
## Any order

Test accuracy after one pass from empty: the mean of {ORDERS} orders, with our standard deviation.
The thesis' rule is `flying`, in as many nodes, at the vigilance that it takes from its first batch,
and at the one that it would choose if it saw all the rows ahead.
The window is 1-NN on the last rows that fit in our memory. river is slow, and ran on the first
order of the bundled sets. The last column is the share of test rows that we call unfamiliar, at
`unfamiliar=0.05`; the digits' test rows are by new writers.

{table(("Data", "Order", OURS, THESIS, TUNED, "Window", RIVER, "False alarms"), rows)}

![Accuracy as the classes arrive, in the first order](../img/lifelong.png)"""


def drift() -> str:
    rows = []
    for name in ("weather", "outdoor") if (folder := os.environ.get("ARTCHIP_DATA")) else ():
        stream = np.load(Path(folder, "streams", f"{name}.npz"))
        (X,), y = coded(stream["X"], stream["y"]), stream["y"]
        river, kilobytes = with_forest(prequential, stream["X"], y)
        peers = tuned(X, y), window(X, y), window(X, y, 5)
        rows.append(
            [
                name,
                f"**{prequential(model(), X, y):.1%}** ({memory_bits(X, y)[0] / 8000:.1f} kB)",
                *(f"{prequential(peer, X, y):.1%}" for peer in peers),
                f"{river:.1%} ({kilobytes:,.0f} kB)",
                f"{(y[1:] == y[:-1]).mean():.1%}",
            ]
        )
    header = "Stream", OURS, TUNED, "Window, 1-NN", "Window, 5-NN", RIVER, "The last label"
    return f"""\
## Drift

Each row is tested and then learned. The input range comes from the whole stream. Our memory is
the nodes' weights, tags and states, and river's is its pickle.

{table(header, rows)}"""


def noise(found: dict[str, Split]) -> str:
    rows = []
    for name in BUNDLED:
        split, rng, learner, scores = found[name], np.random.default_rng(0), model(), []
        labels, tags = np.unique(split.y_train, return_inverse=True)
        for count in NOISY_ROWS:
            drawn = rng.integers(len(tags), size=count)
            shifts = rng.integers(1, len(labels), count) * (rng.random(count) < NOISE)
            learner.partial_fit(split.X_train[drawn], (tags[drawn] + shifts) % len(labels))
            scores.append((labels[learner.predict(split.X_test)] == split.y_test).mean())
        shown = *scores[:3], scores[-1], max(scores), min(scores[2:])
        rows.append([name, *(f"{score:.1%}" for score in shown)])
    counts = (f"{count:,}" for count in np.cumsum(NOISY_ROWS)[[0, 1, 2, -1]])
    return f"""\
## Wrong labels

Training rows are drawn again and again, and {NOISE:.0%} get another class's label. Test accuracy is
taken after the numbers of rows shown, and after every million.

{table(("Data", *counts, "Best", "Worst from a million on"), rows)}"""


def large_classes(split: Split) -> np.ndarray:
    labels, counts = np.unique(split.y_train, return_counts=True)
    return labels[counts >= LESSON_ROWS]


def rows_of(split: Split, label: Any, count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(split.X_train[split.y_train == label])[:count]


def burst(start: SupervisedART, split: Split, count: int) -> Iterator[list[float]]:
    """Each class's recall: at first, after rows of it are taught wrongly, and then rightly."""
    labels = large_classes(split)
    for label, wrong in zip(labels, np.roll(labels, -1), strict=True):
        learner, X = copy.deepcopy(start), rows_of(split, label, count)
        test = split.X_test[split.y_test == label]
        recalls = [(learner.predict(test) == label).mean()]
        for taught in wrong, label:
            learner.partial_fit(X, np.full(count, taught))
            recalls.append((learner.predict(test) == label).mean())
        yield recalls


def later_lessons(found: dict[str, Split]) -> str:
    bursts, carried, added = [], [], []
    for name in BUNDLED:
        split = found[name]
        X, y, *_ = lessons(split, 0, by_class=False)
        test = split.X_test, split.y_test
        fitted = model(budget=NODES, capacity=NODES + SPARE_NODES).fit(X, y)
        for kind, start in ("One pass", model().fit(X, y)), ("Budgeted", fitted):
            for count in BURSTS:
                each = np.array(list(burst(start, split, count)))
                worst = 100 * (each[:, 0] - each[:, 2]).max()
                cells = (f"{recall:.1%}" for recall in each.mean(axis=0))
                bursts.append([name, kind, count, *cells, f"{worst:.1f}"])

        results = {spare: [] for spare in (SPARE_NODES, 0)}
        for label in large_classes(split):
            old = split.y_test != label
            start = model(budget=NODES).fit(X[y != label], y[y != label])
            before = start.score(split.X_test[old], split.y_test[old])
            for spare, each in results.items():
                learner = copy.deepcopy(start).set_params(capacity=NODES + spare)
                learner.partial_fit(rows_of(split, label, LESSON_ROWS), np.full(LESSON_ROWS, label))
                right = learner.predict(split.X_test) == split.y_test
                each.append([right[~old].mean(), 100 * (before - right[old].mean())])
        for spare, each in results.items():
            recall, lost = np.transpose(each)
            added.append(
                [name, spare, f"{recall.mean():.1%}", f"{lost.mean():.1f} ({lost.max():.1f})"]
            )
            learner = copy.deepcopy(fitted).set_params(capacity=NODES + spare)
            scores = [
                fitted.score(*test),
                *(learner.partial_fit(X, y).score(*test) for _ in range(10)),
            ]
            carried.append([name, spare, *(f"{scores[at]:.1%}" for at in (0, 1, 10))])

    recalls = "Before", "After the burst", "Mended", "Points lost, worst class"
    return f"""\
In a burst, rows of one class are taught as another, and then the same rows are taught rightly.
Figures are that class's recall, averaged over the classes with {LESSON_ROWS} training rows or more.

{table(("Data", "Model", "Rows", *recalls), bursts)}

## After a budgeted fit

`budget={NODES}` places the boxes, and the rule then learns the training rows again.

{table(("Data", "Spare nodes", "The fit", "After one pass", "After ten"), carried)}

Each large class is left out of the fit in turn, and then {LESSON_ROWS} of its rows, and no
others, are taught. Part of the loss is the new class's due, as it overlaps the old. The thesis'
rule is measured [in the same way](accuracy.md#teaching-a-new-class).

{table(("Data", "Spare nodes", "New class's recall", "Points that the old lose (worst)"), added)}"""


def speed(found: dict[str, Split]) -> str:
    rows = []
    for name, split in found.items():
        drawn = np.random.default_rng(0).integers(len(split.y_train), size=200_000)
        X, y = split.X_train[drawn], np.unique(split.y_train, return_inverse=True)[1][drawn]
        learner = model().fit(X, y)
        calls = (lambda X=X, y=y: model().partial_fit(X, y)), lambda X=X, x=learner: x.predict(X)
        rows.append([name, X.shape[1], *(f"{len(y) / cpu_time(f, 3) / 1e6:.2f}" for f in calls)])
    return f"""\
## Speed

Millions of rows a second through `partial_fit` and `predict`, in CPU time on one core, for 200,000
rows.

{table(("Data", "Features", "Learned", "Classified"), rows)}"""


def run() -> str:
    warnings.simplefilter("ignore", SaturationWarning)
    found = dict(splits())
    sections = orders(found), drift(), noise(found), later_lessons(found), speed(found)
    return f"""\
# Learning that never stops

`python -m bench lifelong` runs [the lifelong rule](../lifelong.md) with its defaults and
{NODES} nodes. The peer is the default adaptive random forest of river {version("river")}.
The rule's constants were chosen by validation on the training rows of these and nine other sets,
and on the first halves of the two streams. Test figures were looked at between rounds of that, and
decided which sets got more work.

pendigits and optdigits (E. Alpaydin, F. Alimoglu and C. Kaynak, UCI), weather (NOAA; R. Elwell and
R. Polikar) and outdoor (V. Losing, B. Hammer and H. Wersing) are not bundled. They are read from
`tables/*.tra`, `tables/*.tes` and `streams/*.npz` in `$ARTCHIP_DATA`, and left out without it.

""" + "\n\n".join(sections)
