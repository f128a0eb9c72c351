"""The calibrated radius: how often it flags known classes, and that it finds unknown ones."""

import numpy as np
import pytest
from sklearn.base import clone

from artchip import FuzzyART, FuzzyARTMAP, SupervisedART, VotingART, load
from artchip.data.bundled import statlog
from artchip.errors import InputError
from artchip.model import familiar
from artchip.model.estimators import classifier

pytestmark = pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")


def blobs(rows, classes=(0, 1, 2), seed=0):
    """Overlapping classes in 12 features, each raised in two of its own."""
    rng = np.random.default_rng(seed)
    y = rng.choice(classes, rows)
    return rng.normal(size=(rows, 12)) + 2.5 * np.eye(6).repeat(2, axis=1)[y], y


def flagged(model, X):
    return 1 - model.classify(X).familiar.mean()


NEW = blobs(4000, seed=1)[0]


@pytest.mark.parametrize(
    "model",
    [
        SupervisedART(),
        SupervisedART(memory="stacks", beta=0.5, epochs=2),
        SupervisedART(arithmetic="float"),
        SupervisedART(budget=24),
        SupervisedART(0.9, budget=24),
        FuzzyARTMAP(),
        FuzzyART("auto"),
        VotingART(voters=3),
    ],
    ids=repr,
)
def test_one_new_row_in_twenty_is_flagged(model):
    assert 0.03 < flagged(clone(model).fit(*blobs(2000)), NEW) < 0.07


def test_a_first_batch_calibrates_and_later_ones_leave_the_radius():
    model = SupervisedART().partial_fit(*blobs(1000))
    radius = model.radius_
    assert 0.03 < flagged(model, NEW) < 0.07
    assert model.partial_fit(*blobs(200, seed=2)).radius_ == radius


def test_many_rows_are_calibrated_in_the_pass_that_learns_them(monkeypatch):
    monkeypatch.setattr(classifier, "HELD_ROWS", 600)
    X, y = blobs(7000)
    model = SupervisedART().fit(X, y)
    assert 0.025 < flagged(model, NEW) < 0.075
    assert np.array_equal(model.weights_, SupervisedART(model.vigilance_).fit(X, y).weights_)


@pytest.mark.parametrize("budget", [None, 64])
def test_a_class_is_unknown_until_it_is_taught(budget):
    data = statlog()
    old, cotton = data.y_train != "cotton crop", data.y_test == "cotton crop"
    model = SupervisedART(budget=budget, input_range=(0, 255))
    model.fit(data.X_train[old], data.y_train[old])
    assert flagged(model, data.X_test[cotton]) > 0.9
    assert 0.02 < flagged(model, data.X_test[~cotton]) < 0.07
    model.partial_fit(data.X_train[~old], data.y_train[~old])
    assert flagged(model, data.X_test[cotton]) < 0.35
    assert 0.02 < flagged(model, data.X_test) < 0.08


def test_clean_classes_leave_the_space_between_them_unknown():
    rng = np.random.default_rng(0)
    centres = np.array([[10, 10], [30, 30], [10, 60], [30, 80]])
    places = rng.integers(4, size=400)
    # Each class has two patches, which one box could span without a wrong answer.
    model = SupervisedART().fit(centres[places] + rng.normal(size=(400, 2)), places // 2)
    assert model.classify(centres).familiar.all()
    assert not model.classify([[20, 20], [30, 10], [20, 45]]).familiar.any()


@pytest.mark.parametrize("budget", [None, 12])
def test_groups_keep_near_copies_out_of_the_calibration(budget):
    X, y = blobs(300)
    groups = np.arange(300).repeat(8)
    copies = X[groups] + np.random.default_rng(0).normal(0, 0.05, (2400, 12)), y[groups]
    honest = SupervisedART(budget=budget).fit(*copies, groups=[f"g{g}" for g in groups])
    assert 0.015 < flagged(honest, NEW) < 0.1
    assert flagged(SupervisedART(budget=budget).fit(*copies), NEW) > 0.1
    with pytest.raises(InputError, match="2400 rows but groups"):
        honest.fit(*copies, groups=groups[1:])


def test_a_group_for_each_class_cannot_be_held_out_so_rows_are():
    X, y = blobs(1000)
    assert SupervisedART().fit(X, y, groups=y).radius_ == SupervisedART().fit(X, y).radius_


@pytest.mark.parametrize("budget", [None, 4])
@pytest.mark.parametrize("rows", [1, 2, 5, 12])
def test_tiny_data_knows_its_own_rows_and_not_distant_ones(rows, budget):
    y = np.arange(rows) % 2
    X = np.random.default_rng(rows).normal(50 + 40 * y[:, None], 2, (rows, 3))
    model = SupervisedART(budget=budget, input_range=(0, 255)).fit(X, y)
    assert model.classify(X).familiar.all()
    assert not model.classify([[0, 250, 130]]).familiar.any()


@pytest.mark.parametrize(("vigilance", "level"), [("auto", None), (0, None), ("auto", 0)])
def test_a_row_far_outside_the_range_is_unfamiliar_though_its_codes_are_not(vigilance, level):
    X = np.linspace(0, 100, 300)[:, None]
    model = SupervisedART(vigilance, input_range="minmax").fit(X, X[:, 0] > 50)
    result = model.classify([[100], [124], [126], [-1e300]], level)
    assert result.familiar.tolist() == [True, True, False, False]
    assert len(set(result.distance[:3])) == 1
    assert [why.familiar for why in model.explain([[100], [126]])] == [True, False]


def test_a_given_vigilance_or_level_keeps_the_thesis_rule():
    X, y = blobs(300)
    given, tuned = SupervisedART(0.9).fit(X, y), SupervisedART().fit(X, y)
    assert given.radius_ is None
    for result in given.classify(X * 0.9), tuned.classify(X * 0.9, level=0.9):
        assert np.array_equal(result.familiar, result.overlap >= 0.9 * 12 * 255)
    assert given.thresholds() == tuned.thresholds(0.9) == (2754, 3060)
    assert tuned.thresholds() == (0, tuned.radius_)


def test_the_share_can_change_after_fitting_or_loading(tmp_path):
    SupervisedART().fit(*blobs(2000)).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    for share in 0.2, 0.01, 0.05:
        assert 0.5 * share < flagged(model.set_params(unfamiliar=share), NEW) < 1.5 * share
    assert model.set_params(unfamiliar=0).radius_ == model.format_.input_norm


def test_calibrate_gives_any_model_a_radius():
    model = SupervisedART(0.95).fit(*blobs(500))
    assert flagged(model, NEW) > 0.5
    assert 0.03 < flagged(model.calibrate(blobs(1000, seed=2)[0]), NEW) < 0.07


@pytest.mark.parametrize("held", [4, 19, 60, 1000])
def test_the_radius_errs_towards_fewer_alarms_with_few_held_out_rows(held):
    draws = np.random.default_rng(0).exponential(size=(2000, held))
    radii = [familiar.radius_of(familiar.calibration_of([draw]), 0.05) for draw in draws]
    assert 0.035 < np.exp(-np.array(radii)).mean() < (0.055 if held > 18 else 0.1)
