"""Accuracy, nodes and time over vigilance, learning rate and dynamics."""

import time
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from artchip.model.estimators.checks import check_params
from artchip.model.rules import THESIS_DYNAMICS, Dynamics
from artchip.workflows.evaluate import Split
from artchip.workflows.parallel import Workers
from artchip.workflows.study import pinned
from artchip.workflows.validation import choose, spread

VIGILANCES = (0.0, 0.7, 0.8, 0.9, 0.95, 0.98)
BETAS = (0.15, 0.5, 1.0)
_AXES = "dynamics", "vigilance", "beta"


def sweep(
    estimator: Any,
    splits: Split | Sequence[Split],
    vigilances: Sequence[float] | None = None,
    betas: Sequence[float] | None = None,
    dynamics: Sequence[str] | None = None,
    workers: Workers | None = None,
) -> pd.DataFrame:
    """A row a setting: dynamics, vigilance, beta, accuracy, spread, nodes and two times.

    The lifelong rule has no vigilance or beta, and so one row.
    Nodes and times are means over the splits. Times are the CPU time of the thread that did the
    work, so other jobs do not add to them. `attrs` has the `best` row's number, and the
    `best_accuracy` to expect of it: its own has the luck of a winner.
    """
    grid = [
        {"vigilance": vigilance, "beta": beta}
        for vigilance, beta in product(
            *map(dict.fromkeys, (vigilances or VIGILANCES, betas or BETAS))
        )
    ]
    settings = [
        {"dynamics": str(rule)} | point
        for rule in dict.fromkeys(dynamics or THESIS_DYNAMICS)
        for point in ([{}] if rule == Dynamics.LIFELONG else grid)
    ]
    for setting in settings:
        check_params(**estimator.get_params() | setting)
    pairs = pinned(clone(estimator).set_params(**settings[0]), splits)
    runs = list((workers or Workers()).map("Sweeping", partial(_run, pairs), settings))
    results = pd.DataFrame(row for row, _ in runs)
    results.attrs = _winner([hits for _, hits in runs], results.nodes.to_numpy())
    return results


def _run(
    pairs: list[tuple[Any, Split]], setting: dict[str, Any]
) -> tuple[dict[str, Any], list[np.ndarray]]:
    """A setting's row, and which of its answers on each split were right."""
    hits: list[np.ndarray] = []
    costs = []
    for estimator, split in pairs:
        model = clone(estimator).set_params(**setting)
        if not hits:  # loads the kernels, which is no part of this setting's time
            model.fit(split.X_train[:2], split.y_train[:2]).predict(split.X_test[:1])
        start = time.thread_time()
        model.fit(split.X_train, split.y_train)
        fitted = time.thread_time()
        answers = model.predict(split.X_test)
        costs.append((model.n_nodes_, fitted - start, time.thread_time() - fitted))
        hits.append(answers == split.y_test)
    nodes, fit_seconds, predict_seconds = np.mean(costs, axis=0).tolist()
    return dict.fromkeys(_AXES) | setting | {
        "accuracy": float(np.concatenate(hits).mean()),
        "spread": spread([fold.mean() for fold in hits]),
        "nodes": round(nodes),
        "fit_seconds": round(fit_seconds, 6),
        "predict_seconds": round(predict_seconds, 6),
    }, hits


def _winner(hits: list[list[np.ndarray]], nodes: np.ndarray) -> dict[str, Any]:
    if len(hits[0]) == 1:  # the halves of a single test stand in for folds
        hits = [[whole[::2], whole[1::2]] if len(whole) > 1 else [whole] * 2 for (whole,) in hits]
    right = np.array([[fold.sum() for fold in setting] for setting in hits])
    rows = np.array([len(fold) for fold in hits[0]])
    best, by_fold = choose(right, np.broadcast_to(nodes[:, None], right.shape), rows, tie=0)
    expected = right[by_fold, range(len(rows))].sum() / rows.sum()
    return {"best": best, "best_accuracy": float(expected)}
