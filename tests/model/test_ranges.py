"""The automatic range among rare classes and fill values, and widening it for a lesson."""

import copy

import numpy as np
import pytest

from artchip import FuzzyART, SupervisedART, VotingART, load
from artchip.data.bundled import statlog
from artchip.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")


def table(*classes, seed=0):
    """Each class is (label, rows, mean of the first feature). The second feature is noise."""
    rng = np.random.default_rng(seed)
    labels, rows, means = zip(*classes, strict=True)
    X = rng.normal(size=(sum(rows), 2))
    X[:, 0] += np.repeat(means, rows)
    return X, np.repeat(labels, rows)


def worst_recall(model, *classes):
    X, y = table(*((label, 200, mean) for label, _, mean in classes), seed=1)
    right = model.predict(X) == y
    return min(right[y == label].mean() for label in set(y))


@pytest.mark.parametrize(
    "classes",
    [
        [("ok", 900, 0), ("hot", 10, 200), ("fire", 10, 400)],
        [("ok", 900, 0), ("hot", 3, 5000), ("fire", 2, 9000), ("cold", 4, -7000)],
        [("a", 500, 0), ("b", 500, 6), ("hot", 12, 150), ("fire", 12, 300)],
        [("a", 500, 0), ("b", 500, 6), ("fault", 12, 1e5)],
        [("a", 300, 0), ("b", 300, 6), ("fault", 300, -1e5)],
    ],
)
def test_no_class_is_hidden_however_rare_or_remote(classes, tmp_path):
    SupervisedART().fit(*table(*classes)).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert worst_recall(model, *classes) > 0.95
    X, y = table(*classes)
    assert all(model.classify(X[y == label]).familiar.mean() > 0.9 for label in set(y))
    assert not model.classify([[1e7, 0]]).familiar.any()


def test_classes_that_no_range_can_part_are_refused_with_the_cure():
    classes = ("a", 500, 0), ("b", 500, 6), ("hot", 12, 1e4), ("fire", 12, 2e4)
    with pytest.raises(InputError, match=r"feature 0 .* raise bits"):
        SupervisedART().fit(*table(*classes))
    assert worst_recall(SupervisedART(bits=16).fit(*table(*classes)), *classes) > 0.95


@pytest.mark.parametrize("fills", [[-9999], [3.4e38], [-777, -12345, 55555]])
@pytest.mark.parametrize("share", [0.01, 0.12, 0.7])
def test_fill_values_stay_outside_the_range(share, fills):
    X, y = table(("a", 500, 0), ("b", 500, 6))
    rng = np.random.default_rng(2)
    filled = rng.random(1000) < share
    X[filled] = rng.choice(fills, (filled.sum(), 1))
    for model in SupervisedART().fit(X, y), FuzzyART().fit(X):
        assert np.abs(model.input_range_).max() < 12
        assert not model.classify(X[filled]).familiar.any()


def test_a_repeated_value_that_marks_a_class_is_no_fill():
    X, y = table(("ok", 900, 0), ("stuck", 30, 0))
    X[y == "stuck", 0] = 4095
    result = SupervisedART().fit(X, y).classify([[4095, 0]])
    assert (result.label.tolist(), result.familiar.tolist()) == (["stuck"], [True])


OLD, LESSON = [("cold", 100, 10), ("mild", 100, 20)], [("hot", 30, 40), ("fire", 30, 90)]


@pytest.mark.parametrize(
    "model",
    [
        SupervisedART(),
        SupervisedART(0.9, memory="stacks", arithmetic="float"),
        SupervisedART(budget=6),
        VotingART(voters=2),
    ],
    ids=repr,
)
def test_a_lesson_beyond_the_range_widens_it_and_keeps_the_old_classes(model):
    model.fit(*table(*OLD))
    assert not model.widen(*table(*OLD, ("between", 30, 15), seed=3))
    assert model.widen(*table(*LESSON))
    model.partial_fit(*table(*LESSON))
    assert worst_recall(model, *OLD, *LESSON) > 0.97
    familiar = model.classify([[10, 0], [90, 0], [65, 0]]).familiar.tolist()
    assert familiar == [True, True, False]


@pytest.mark.parametrize(
    ("lesson", "harm"),
    [([("sun", 30, 1e5)], "too few codes"), ([("a", 30, 2000), ("b", 30, 2003)], "same codes")],
)
def test_a_lesson_that_would_spoil_a_class_is_refused(lesson, harm):
    model = SupervisedART().fit(*table(*OLD))
    before = copy.deepcopy(model)
    with pytest.raises(InputError, match=f"feature 0 .*{harm}.* train again"):
        model.widen(*table(*lesson))
    np.testing.assert_equal(model.input_range_, before.input_range_)
    np.testing.assert_equal(model.weights_, before.weights_)


def test_one_stray_reading_in_a_lesson_widens_nothing():
    X, y = table(("between", 60, 15))
    X[7, 0] = 1e6
    assert not SupervisedART().fit(*table(*OLD)).widen(X, y)


@pytest.mark.parametrize("budget", [None, 32])
def test_widening_keeps_accuracy_and_calibration_on_real_data(budget):
    data = statlog()
    model = SupervisedART(budget=budget).fit(data.X_train / 3, data.y_train, effort=0.3)
    before = model.score(data.X_test / 3, data.y_test)
    assert model.widen(data.X_train[:50] / 3 + 40, ["cloud"] * 50)
    assert model.score(data.X_test / 3, data.y_test) > before - 0.015
    assert 0.92 < model.classify(data.X_test / 3).familiar.mean() < 0.98
