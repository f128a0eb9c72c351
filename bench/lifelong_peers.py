"""Other learners of streams, behind the two calls that the lifelong benchmark makes."""

import hashlib
import json
import pickle
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from river.forest import ARFClassifier
from scipy.spatial.distance import cdist

from artchip import tools


class Forest:
    """river's adaptive random forest, with its defaults."""

    def __init__(self) -> None:
        self.forest = ARFClassifier(seed=0)

    def partial_fit(self, X: np.ndarray, y: np.ndarray) -> None:
        for row, label in zip(X.tolist(), y.tolist(), strict=True):
            self.forest.learn_one(dict(enumerate(row)), label)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.array([self.forest.predict_one(dict(enumerate(row))) for row in X.tolist()])

    @property
    def kilobytes(self) -> float:
        return len(pickle.dumps(self.forest)) / 1000


class Window:
    """The nearest neighbours, by city-block distance, among the last `rows` rows."""

    def __init__(self, rows: int, neighbours: int = 1) -> None:
        self.rows, self.neighbours = rows, neighbours
        self.X = self.y = np.empty(0)

    def partial_fit(self, X: np.ndarray, y: np.ndarray) -> None:
        if len(self.y):
            X, y = np.concatenate([self.X, X]), np.concatenate([self.y, y])
        self.X, self.y = X[-self.rows :], y[-self.rows :]

    def predict(self, X: np.ndarray) -> np.ndarray:
        """A tied vote goes to the nearest of the tied."""
        ranks = np.argsort(cdist(X, self.X, "cityblock"), kind="stable")
        labels = self.y[ranks[:, : self.neighbours]]
        votes = (labels[:, :, None] == labels[:, None, :]).sum(axis=2)
        return labels[np.arange(len(X)), votes.argmax(axis=1)]


def with_forest(trial: Callable[..., Any], *arrays: np.ndarray) -> tuple[Any, float]:
    """`trial(forest, *arrays)` and the forest's final size. It takes a while, so it is cached."""

    def make(folder: Path) -> None:
        forest = Forest()
        (folder / "river.json").write_text(json.dumps([trial(forest, *arrays), forest.kilobytes]))

    digests = [hashlib.sha256(array.tobytes()).hexdigest() for array in arrays]
    path = tools.cached("river.json", [version("river"), trial.__name__, *digests], make)
    result, kilobytes = json.loads(path.read_text())
    return result, kilobytes
