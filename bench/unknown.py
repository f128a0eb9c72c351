"""Telling a class that was never taught: false alarms and finds, beside 1-NN."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.model_selection import GroupKFold, KFold

from artchip import SupervisedART
from artchip.data import bundled
from artchip.model.scaling import SaturationWarning
from bench.common import table
from bench.tables import PENDIGITS, pendigits

SHARE, BUDGET = 0.05, 128
WINDOW, HOP = 128, 64
MODELS = {"default": None, f"budget {BUDGET}": BUDGET}


class Case(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    tests: list[np.ndarray]  # masks; the other rows train
    groups: np.ndarray | None = None


def windows() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The smartwatch's windows: each axis' mean, ends, and log mean Haar detail at each octave."""
    watch = bundled.watch()
    changes = (watch.y[1:] != watch.y[:-1]) | (watch.groups[1:] != watch.groups[:-1])
    runs = np.split(np.arange(len(watch.y)), np.flatnonzero(changes) + 1)
    starts = np.concatenate([run[: 1 - WINDOW : HOP] for run in runs])
    signal = watch.X[starts[:, None] + np.arange(WINDOW)].astype(float)
    features = [signal.mean(axis=1), signal.min(axis=1), signal.max(axis=1)]
    while signal.shape[1] > 2:
        even, odd = signal[:, ::2], signal[:, 1::2]
        features.append(np.log2(1 + abs(even - odd).mean(axis=1)))
        signal = (even + odd) / 2
    return np.hstack(features), watch.y[starts], watch.groups[starts]


def cases() -> Iterator[tuple[str, Case]]:
    for name, data in ({"`statlog`": bundled.statlog()} | pendigits()).items():
        X, y = np.vstack([data.X_train, data.X_test]), np.append(data.y_train, data.y_test)
        test = np.arange(len(y)) >= len(data.y_train)
        if name == "pendigits":
            yield f"{name}, same writers", Case(X, y, [np.random.default_rng(0).permutation(test)])
            name += ", new writers"
        yield name, Case(X, y, [test])
    X, y, wearers = windows()
    yield "smartwatch, every wearer", Case(X, y, [wearers % 3 == i for i in range(3)], wearers)
    yield "smartwatch, wearers 8 to 10", Case(X, y, [wearers >= 8], wearers)


def nearest(codes: np.ndarray, rows: np.ndarray, stored: np.ndarray) -> np.ndarray:
    return cdist(codes[rows], codes[stored], "cityblock").min(axis=1)


def trial(case: Case, test: np.ndarray, novel: object) -> Iterator[list[float]]:
    """For each model and then 1-NN: nodes, false alarms, finds, and finds at exactly SHARE."""
    train, new = np.flatnonzero(~test & (case.y != novel)), case.y[test] == novel
    groups = None if case.groups is None else case.groups[train]

    def figures(nodes: int, distance: np.ndarray, flagged: np.ndarray) -> list[float]:
        ideal = distance[new] > np.quantile(distance[~new], 1 - SHARE)
        return [nodes, flagged[~new].mean(), flagged[new].mean(), ideal.mean()]

    for budget in MODELS.values():
        model = SupervisedART(budget=budget).fit(case.X[train], case.y[train], groups)
        result = model.classify(case.X[test])
        yield figures(model.n_nodes_, result.distance, ~result.familiar)
    codes = model.encode(case.X).astype(float)
    splitter = (
        KFold(10, shuffle=True, random_state=0) if groups is None else GroupKFold(len(set(groups)))
    )
    held = [nearest(codes, train[b], train[a]) for a, b in splitter.split(train, groups=groups)]
    distance = nearest(codes, test, train)
    yield figures(len(train), distance, distance > np.quantile(np.concatenate(held), 1 - SHARE))


def run() -> str:
    rows = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SaturationWarning)
        for name, case in cases():
            trials = [[*trial(case, test, y)] for test in case.tests for y in np.unique(case.y)]
            means = np.mean(trials, axis=0)
            for model, (nodes, *shares) in zip([*MODELS, "1-NN"], means, strict=True):
                alarms, found, ideal = (f"{share:.1%}" for share in shares)
                ratios = [f" ({ratio:.0%})" for ratio in shares[1:] / means[-1, 2:]]
                found, ideal = (
                    (found, ideal) if model == "1-NN" else (found + ratios[0], ideal + ratios[1])
                )
                rows.append((name, model, f"{nodes:,.0f}", alarms, found, ideal))
    header = "Data", "Model", "Nodes", "False alarms", "Found", f"Found at exactly {SHARE:.0%}"
    return f"""\
# Telling the unknown

Each class is left out of `fit` in turn, and the figures are means over the classes. *False alarms*
are the test rows of known classes that `familiar` flags, at the default `unfamiliar={SHARE}`.
*Found* are the flagged test rows of the class left out. The last column moves the radius until
exactly {SHARE:.0%} of the known test rows are flagged, so it compares the distances alone. In
brackets is our figure as a share of 1-NN's.

{table(header, rows)}

1-NN keeps every training row, measures city-block distance on the same codes, and is calibrated
on held-out training rows as we are.

A radius can only be right for rows like those that were held out to set it. The published test
rows of pendigits are by other writers, and its file does not say who wrote a row, so no writer can
be held out; "same writers" shuffles both files before splitting. The smartwatch is fitted with
`groups` set to the wearer. "Every wearer" tests each third of the ten in turn. Wearers differ
widely, so most false alarms fall on a few of them, and a radius that allows for those is generous
to the rest. Its rows are windows of {WINDOW} samples, {HOP} apart: each axis' mean, least and
greatest value, and log₂ of its mean Haar detail at six octaves.

{PENDIGITS}"""
