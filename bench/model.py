"""The model's speed on a CPU: against its peers, from tiny inputs to huge ones, and at start-up."""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from artlib.optimized.backends.cpp.FuzzyARTMAP import FuzzyARTMAP as Artlib
from llvmlite.binding import get_host_cpu_name
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from artchip import SupervisedART, load
from artchip.data import bundled
from artchip.data.bundled import Workload
from artchip.model.scaling import SaturationWarning
from bench.common import best_time, cpu_time, table

FIRST_CALLS = """
import time
start = time.process_time()
import numpy as np
from artchip import SupervisedART
imported = time.process_time()
X = np.random.default_rng(0).integers(256, size=(3000, 6), dtype=np.uint8)
SupervisedART(0.9).fit(X, X[:, 0] // 64).predict(X)
print(imported - start, time.process_time() - imported)
"""


def mixture(rows: int, features: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Bytes from 16 overlapping Gaussian classes, whose features mix three hidden ones."""
    rng = np.random.default_rng(seed)
    centres, mixing = rng.normal(0, 3, (16, 3)), rng.normal(size=(3, features))
    y = rng.integers(16, size=rows)
    X = (centres[y] + rng.normal(size=(rows, 3))) @ (mixing / np.linalg.norm(mixing, axis=0))
    X += rng.normal(0, 0.2, X.shape)
    return (128 + 10 * X).round().clip(0, 255).astype(np.uint8), y


def synthetic() -> Workload:
    X, y = mixture(10_249, 6)
    return Workload("synthetic", 0.98, X[:5000], y[:5000], X[5000:], y[5000:])


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def peers(data: Workload) -> tuple[list[list[str]], list[str]]:
    """A row for each classifier, and a row of our speed against artlib's."""
    codes = np.unique(np.r_[data.y_train, data.y_test], return_inverse=True)[1]
    plain = data.X_train, data.y_train, data.X_test, data.y_test
    train, test = (np.hstack([X / 255, 1 - X / 255]) for X in (data.X_train, data.X_test))
    coded = train, codes[: len(train)], test, codes[len(train) :]
    entries = {
        "artlib C++": (partial(Artlib, data.vigilance, 0.001, 1.0), coded, 3),
        "artchip": (partial(SupervisedART, **data.params), plain, 100),
        "artchip, float": (partial(SupervisedART, **data.params, arithmetic="float"), plain, 30),
        "1-NN": (partial(KNeighborsClassifier, 1), plain, 5),
        "100-tree forest": (partial(RandomForestClassifier, random_state=0), plain, 1),
    }
    rows, times = [], {}
    for name, (make, (X, y, X_test, y_test), repeats) in entries.items():
        model = make().fit(X, y)
        accuracy = np.mean(model.predict(X_test) == y_test)
        fit = cpu_time(lambda make=make, X=X, y=y: make().fit(X, y), repeats)
        predict = cpu_time(partial(model.predict, X_test), repeats)
        times[name] = np.array([fit, predict])
        rates = f"{len(X) / fit:,.0f}", f"{len(X_test) / predict:,.0f}"
        nodes = f"{model.n_nodes_:,}" if hasattr(model, "n_nodes_") else ""
        rows.append([data.name, name, nodes, f"{accuracy:.1%}", *rates])
    ratios = (times["artlib C++"] / times[name] for name in ("artchip", "artchip, float"))
    return rows, [data.name, *(f"{ratio:.0f}×" for pair in ratios for ratio in pair)]


def second_core() -> float:
    data = bundled.pines()
    X = np.tile(data.X_test, (200, 1))
    models = (SupervisedART(**data.params, n_jobs=jobs) for jobs in (1, 2))
    one, two = (
        best_time(partial(model.fit(data.X_train, data.y_train).predict, X), 20) for model in models
    )
    return one / two


def calls(rows: int, features: int, vigilance: float, folder: Path) -> dict[str, str]:
    """Every public method on a model that learned this many rows."""
    X, y = mixture(rows, features, seed=1)
    model, path = SupervisedART(vigilance, input_range=(0, 255)), folder / "model.json"
    many: dict[str, Callable[[], object]] = {
        "`fit`": partial(model.fit, X, y),
        "`fit`, all defaults": partial(SupervisedART().fit, X, y),
        "`predict`": partial(model.predict, X),
        "`classify`": partial(model.classify, X),
        "`predict_proba`": partial(model.predict_proba, X),
        "`explain`, up to 1,000 rows": partial(model.explain, X[:1000]),
        "`save`": partial(model.save, path),
        "`load`": partial(load, path),
    }
    column = {
        name: duration(cpu_time(call, 1 if rows > 10_000 else 5)) for name, call in many.items()
    }
    one_row = {
        "`predict`, one row": partial(model.predict, X[:1]),
        "`partial_fit`, one row": partial(model.partial_fit, X[:1], y[:1]),
    }
    nodes = {"Nodes": f"{model.n_nodes_:,}"}
    return nodes | column | {name: duration(cpu_time(call, 20)) for name, call in one_row.items()}


def scaling() -> str:
    sizes = (20, 2, 0.9), (5000, 6, 0.98), (1_000_000, 6, 0.9), (30_000, 200, 1.0)
    with tempfile.TemporaryDirectory() as folder:
        columns = [calls(*size, Path(folder)) for size in sizes]
    header = ["Rows × features, ρ", *(f"{n:,} × {m}, {rho}" for n, m, rho in sizes)]
    return table(header, ([name, *(column[name] for column in columns)] for name in columns[0]))


def start_up() -> str:
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"NUMBA_CACHE_DIR": cache}
        (_, cold), (imports, warm) = (
            map(
                float, subprocess.check_output([sys.executable, "-c", FIRST_CALLS], env=env).split()
            )
            for _ in range(2)
        )
    return (
        f"A new process takes {duration(imports)} to import the estimator, and {duration(warm)} "
        f"for its first `fit` and `predict`. They take {duration(cold)} once, while Numba compiles."
    )


def run() -> str:
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", SaturationWarning)
        results = [peers(data) for data in (bundled.pines(), synthetic(), bundled.statlog())]
        gain = second_core()
        sizes = scaling()
    ratios = [row for _, row in results]
    tools = ", ".join(f"{name} {version(name)}" for name in ("artlib", "numba", "scikit-learn"))
    header = "Data", "Classifier", "Nodes", "Accuracy", "Learned a second", "Classified a second"
    return f"""# The model on a CPU

`python -m bench model`, on one {get_host_cpu_name()} core, with {tools}.
Each figure is the least CPU time of repeated calls to the public estimator; only the second core's
gain goes by the clock, and it needs both cores idle.
Ours includes validation, scaling and labels, and `fit` includes building
the index that `predict` prunes with. artlib gets its inputs already scaled and complement-coded.
`synthetic` is a six-band scene of the size of `pines` that nothing was tuned to: 16 Gaussian
classes, seed 0.

{table(header, (row for rows, _ in results for row in rows))}

1-NN learns by storing its rows, and it and the forest can be the more accurate. artlib's time grows
with the nodes faster than ours, so the ratios below are smaller for smaller models.

{table(["Times artlib's speed", "`fit`", "`predict`", "`fit`, float", "`predict`, float"], ratios)}

On a million rows of `pines`, two cores `predict` {gain:.2f} times as fast as one.

## From tiny to huge

The same generator with seed 1. Each method is given the training rows. The classes overlap, so
match tracking goes on committing nodes however many rows there are.

{sizes}

{start_up()}
"""
