import numpy as np
import pytest
from sklearn.model_selection import KFold, cross_val_score

from artchip import SupervisedART
from artchip.data import bundled
from artchip.workflows.compare import compare
from artchip.workflows.evaluate import Split
from artchip.workflows.sweep import sweep

pytestmark = pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")


def test_a_sweep_holds_the_published_workload():
    pines = bundled.pines()
    results = sweep(SupervisedART(**pines.params), Split.of(pines), [0.5, 0.98], [1], ["flying"])
    assert (results.nodes[1], round(results.accuracy[1], 4)) == (1431, 0.795)


def test_a_comparison_averages_plain_fits_in_one_range():
    split = Split.of(bundled.pines()).thinned(500)
    row = compare(SupervisedART(vigilance=0.9), split, [5], orders=3).formats[0]
    accuracies = [
        SupervisedART(vigilance=0.9, bits=5, input_range=(0, 255), random_state=seed)
        .fit(split.X_train, split.y_train)
        .score(split.X_test, split.y_test)
        for seed in range(3)
    ]
    assert (row.accuracy, row.spread) == pytest.approx(
        (np.mean(accuracies), np.std(accuracies, ddof=1))
    )


def test_a_sweeps_winner_is_not_scored_on_the_rows_that_made_it_win():
    rng = np.random.default_rng(0)
    claimed, expected = [], []
    for _ in range(12):
        X, y = rng.random((240, 4)), rng.integers(2, size=240)
        splits = [Split(X[a], y[a], X[b], y[b]) for a, b in KFold(3).split(X)]
        results = sweep(SupervisedART(), splits, [0.3, 0.6, 0.8, 0.9], [0.3, 1], ["fixed", "free"])
        claimed.append(results.accuracy[results.attrs["best"]])
        expected.append(results.attrs["best_accuracy"])
    assert np.mean(claimed) > 0.53 and np.mean(expected) == pytest.approx(0.5, abs=0.025)


def test_a_sweep_over_folds_is_cross_validation():
    data = Split.of(bundled.pines()).thinned(600)
    X, y, folds = data.X_train, data.y_train, KFold(3)
    splits = [Split(X[a], y[a], X[b], y[b]) for a, b in folds.split(X)]
    row = sweep(SupervisedART(bits=6), splits, [0.9], [1], ["flying"]).iloc[0]
    scores = cross_val_score(SupervisedART(0.9, bits=6), X, y, cv=folds)
    assert (row.accuracy, row.spread) == pytest.approx((scores.mean(), scores.std(ddof=1)))
