import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from artchip import SupervisedART
from artchip.data import bundled
from artchip.report import figures
from artchip.workflows.compare import compare
from artchip.workflows.evaluate import Score, Split, hold_out
from artchip.workflows.sweep import sweep


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 20)), min_size=1, max_size=12))
def test_a_hold_out_splits_no_group_and_leaves_every_class_to_learn(fields):
    classes, sizes = zip(*fields, strict=True)
    y, groups = np.repeat(classes, sizes), np.repeat(np.arange(len(fields)), sizes)
    split = hold_out(groups, y, groups)
    divisible = {label for label in classes if classes.count(label) > 1}
    if not divisible:
        assert split is None
        return
    assert len(split.y_train) + len(split.y_test) == len(y)
    assert not set(split.X_train) & set(split.X_test)
    assert (set(split.y_train), set(split.y_test)) == (set(classes), divisible)


def test_a_quarter_of_each_class_is_held_out():
    y = np.repeat(["a", "b"], [400, 40])
    assert np.unique(hold_out(y, y).y_test, return_counts=True)[1].tolist() == [100, 10]


def test_scores_are_scikit_learns():
    truth, answers = np.random.default_rng(0).choice(["c", "a", "b"], (2, 200))
    score = Score.of(truth, answers)
    assert np.array_equal(score.confusion, metrics.confusion_matrix(truth, answers))
    assert score.accuracy == metrics.accuracy_score(truth, answers)
    assert score.mean_recall == pytest.approx(metrics.balanced_accuracy_score(truth, answers))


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


def test_names_are_not_read_as_mathematics():
    names = [r"$\nonsense{$", "_hidden"]
    maps = figures.maps_figure({names[0]: figures.paint(np.eye(2, dtype=int), 2)}, names)
    assert [text.get_text() for text in maps.legends[0].get_texts()] == names
    for figure in maps, figures.confusion_figure(Score.of(*[np.array(names)] * 2), names):
        assert figures.render(figure).startswith(b"\x89PNG")
