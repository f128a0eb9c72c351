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
from artchip.model.rules import DYNAMICS
from artchip.workflows.evaluate import Split, pinned
from artchip.workflows.parallel import Workers

VIGILANCES = (0.0, 0.7, 0.8, 0.9, 0.95, 0.98)
BETAS = (0.15, 0.5, 1.0)


def sweep(
    estimator: Any,
    split: Split,
    vigilances: Sequence[float] | None = None,
    betas: Sequence[float] | None = None,
    dynamics: Sequence[str] | None = None,
    workers: Workers | None = None,
) -> pd.DataFrame:
    """A row a setting: dynamics, vigilance, beta, accuracy, nodes, fit_seconds, predict_seconds.

    Times are the CPU time of the thread that did the work, so other jobs do not add to them.
    """
    axes = dynamics or DYNAMICS, vigilances or VIGILANCES, betas or BETAS
    settings = [
        {"dynamics": rule, "vigilance": vigilance, "beta": beta}
        for rule, vigilance, beta in product(*map(dict.fromkeys, axes))
    ]
    for setting in settings:
        check_params(**setting)
    estimator, split = pinned(clone(estimator).set_params(**settings[0]), split)
    run = partial(_run, estimator, split)
    return pd.DataFrame((workers or Workers()).map("Sweeping", run, settings))


def _run(estimator: Any, split: Split, setting: dict[str, Any]) -> dict[str, Any]:
    model = clone(estimator).set_params(**setting)
    # Loads the kernels, which is no part of this setting's time.
    model.fit(split.X_train[:2], split.y_train[:2]).predict(split.X_test[:1])
    start = time.thread_time()
    model.fit(split.X_train, split.y_train)
    fitted = time.thread_time()
    answers = model.predict(split.X_test)
    predicted = time.thread_time()
    return setting | {
        "accuracy": float(np.mean(answers == split.y_test)),
        "nodes": model.n_nodes_,
        "fit_seconds": round(fitted - start, 6),
        "predict_seconds": round(predicted - fitted, 6),
    }
