"""The thesis' experiments, as measurements."""

import time
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from artchip import FuzzyART, FuzzyARTMAP, SupervisedART
from artchip.data.bundled import pines_scene, statlog
from artchip.workflows.evaluate import Split

SETTINGS = (0.98, 0.5), (0.95, 0.2), (0.9, 0.15), (0.7, 0.15), (0.0, 0.15)
TOP = 1.0, 0.5  # where three of the dynamics should meet
DYNAMICS = "flying", "floating", "fixed", "free"
SEARCHES = "original", "flagged", "compact"
DRAWS, TRAINING_PIXELS = 10, 9000
SIZES = 200, 600, 1000, 3000, 6000, TRAINING_PIXELS
TIMED = (0.9, 1.0), (0.95, 1.0), (0.98, 0.5), (0.98, 1.0), (0.99, 1.0), (1.0, 1.0)
CODES = {"input_range": (0, 255), "shuffle": False}


@dataclass(frozen=True)
class Data:
    name: str
    draws: list[Split]


@cache
def scene() -> tuple[np.ndarray, np.ndarray]:
    """Indian Pines without its three rarest classes, which leaves the thesis' 13."""
    pixels, labels = pines_scene()
    return pixels, np.where(np.isin(labels, (1, 7, 9)), 0, labels)


def pines_draws() -> Data:
    pixels, labels = scene()
    X, y = pixels[labels > 0], labels[labels > 0]
    orders = (np.random.default_rng(seed).permutation(len(y)) for seed in range(DRAWS))
    parts = (np.split(order, [TRAINING_PIXELS]) for order in orders)
    return Data("Indian Pines", [Split(X[a], y[a], X[b], y[b]) for a, b in parts])


def statlog_draws() -> Data:
    data = statlog()
    X, y = data.X_train, data.y_train
    orders = (np.random.default_rng(seed).permutation(len(y)) for seed in range(DRAWS))
    return Data("Statlog", [Split(X[i], y[i], data.X_test, data.y_test) for i in orders])


def network(setting: tuple[float, float], **params: Any) -> SupervisedART:
    """Supervised ART-II unless told otherwise, as in the thesis' tables."""
    return SupervisedART(*setting, **CODES | {"memory": "stacks"} | params)


def outcome(model: Any, split: Split, rows: int | None = None) -> dict[str, Any]:
    model.fit(split.X_train[:rows], split.y_train[:rows])
    return {
        "accuracy": 100 * model.score(split.X_test, split.y_test),
        "nodes": model.n_nodes_,
        "weights": hash(model.weights_.tobytes()),
    }


def by_dynamics(data: Data) -> pd.DataFrame:
    return pd.DataFrame(
        {"vigilance": setting[0], "dynamics": rule, "draw": draw}
        | outcome(network(setting, dynamics=rule), split)
        for setting, rule in product((TOP, *SETTINGS), DYNAMICS)
        for draw, split in enumerate(data.draws)
        # At ρ = 1 every row is a node, which `free` is not claimed to share.
        if (setting, rule) != (TOP, "free")
    )


def by_size(data: Data) -> pd.DataFrame:
    return pd.DataFrame(
        {"rows": rows} | outcome(network(SETTINGS[0]), split, rows)
        for rows, split in product(SIZES, data.draws)
    )


def by_network(data: Data) -> pd.DataFrame:
    return pd.DataFrame(
        {"network": name, "draw": draw} | outcome(model, split)
        for draw, split in enumerate(data.draws)
        for name, model in (
            ("ARTMAP", FuzzyARTMAP(*SETTINGS[0], **CODES)),
            ("ART-I", network(SETTINGS[0], memory="tags")),
            ("ART-II", network(SETTINGS[0])),
        )
    )


def by_search(data: Data) -> pd.DataFrame:
    """The original search ranks every node that there is room for, so all three get a capacity."""
    X = data.draws[0].X_train[:2000]
    models = [FuzzyART(0.9, search=name, capacity=1024, **CODES).fit(X) for name in SEARCHES]
    return pd.DataFrame(
        [(hash(one.labels_.tobytes()), one.comparisons_) for one in models],
        index=SEARCHES,
        columns=["categories", "comparisons"],
    )


def training_times(data: Data, repeats: int = 5) -> pd.DataFrame:
    """The least CPU time of several fits. The two memories take turns, to share any other load."""
    split, rows = data.draws[0], []
    for rule, setting, _, memory in product(
        ("flying", "fixed"), TIMED, range(repeats), ("tags", "stacks")
    ):
        model, start = network(setting, dynamics=rule, memory=memory), time.thread_time()
        model.fit(split.X_train, split.y_train)
        rows.append((rule, *setting, memory, time.thread_time() - start, model.n_nodes_))
    keys = ["dynamics", "vigilance", "beta"]
    frame = pd.DataFrame(rows, columns=[*keys, "memory", "seconds", "nodes"])
    times = frame.pivot_table("seconds", keys, "memory", aggfunc="min")
    return times.assign(ratio=times.tags / times.stacks, nodes=frame.groupby(keys).nodes.max())


@dataclass(frozen=True)
class Results:
    """What the claims are judged on, for one data set."""

    name: str
    dynamics: pd.DataFrame
    networks: pd.DataFrame
    searches: pd.DataFrame
    times: pd.DataFrame

    @classmethod
    def of(cls, data: Data) -> "Results":
        parts = by_dynamics, by_network, by_search, training_times
        return cls(data.name, *(measure(data) for measure in parts))

    def mean(self, measure: str) -> pd.DataFrame:
        """A row a vigilance, and a column a dynamics."""
        return self.dynamics.pivot_table(measure, "vigilance", "dynamics")
