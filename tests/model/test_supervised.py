import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

from artchip import SupervisedART
from artchip.data import bundled
from artchip.errors import InputError
from artchip.limits import MAX_FEATURES
from artchip.model import network

pytestmark = pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")

X, y = load_iris(return_X_y=True)
PINES = bundled.pines()


def pines(**params):
    return SupervisedART(**PINES.params | params).fit(PINES.X_train, PINES.y_train)


def assert_same_nodes(a, b):
    np.testing.assert_array_equal(a.weights_, b.weights_)
    np.testing.assert_array_equal(a.node_labels_, b.node_labels_)


@pytest.mark.parametrize("memory", ["tags", "stacks"])
def test_chunks_equal_one_pass_even_with_classifying_between(memory):
    clf = SupervisedART(**PINES.params, memory=memory)
    for rows in np.split(np.arange(5000), [1, 2, 40, 2500, 4990]):
        clf.partial_fit(PINES.X_train[rows], PINES.y_train[rows])
        answers = clf.predict(PINES.X_test), clf.predict_proba(PINES.X_test[:50])
    whole = pines(memory=memory)
    assert_same_nodes(clf, whole)
    np.testing.assert_array_equal(answers[0], whole.predict(PINES.X_test))
    np.testing.assert_array_equal(answers[1], whole.predict_proba(PINES.X_test[:50]))


def test_a_class_may_arrive_late():
    clf = SupervisedART(0.9, input_range=(0, 8)).partial_fit(X[100:], ["v"] * 50)
    clf.partial_fit(X[:50], ["a longer name"] * 50, classes=["never seen"])
    assert clf.code_labels_.tolist() == ["v", "a longer name"]
    assert clf.classes_.tolist() == ["a longer name", "never seen", "v"]
    assert clf.predict(X[[0, 149]]).tolist() == ["a longer name", "v"]
    assert clf.predict_proba(X[[0, 149]]).round(2).tolist() == [[1, 0, 0], [0, 0, 1]]


def test_threads_give_the_same_answers():
    scene = np.tile(PINES.X_test, (8, 1))
    one, two = (pines(n_jobs=jobs).classify(scene) for jobs in (1, 2))
    np.testing.assert_equal(vars(one), vars(two))


def test_no_rows_get_no_answers():
    assert pines().classify(np.empty((0, 6))).label.shape == (0,)


@pytest.mark.parametrize(
    "params", [{}, {"memory": "stacks"}, {"choice": "difference"}, {"bits": 4}]
)
def test_confidence_agrees_with_predict_and_tells_right_from_wrong(params):
    clf = pines(**params)
    confidence, labels = clf.predict_proba(PINES.X_test), clf.predict(PINES.X_test)
    np.testing.assert_array_equal(clf.classes_[confidence.argmax(axis=1)], labels)
    np.testing.assert_allclose(confidence.sum(axis=1), 1)
    assert roc_auc_score(labels == PINES.y_test, confidence.max(axis=1)) > 0.7


def test_explain_gives_the_box_in_the_users_units():
    frame = pd.DataFrame({"red": [10, 30, 200], "nir": [120, 100, 5]})
    clf = SupervisedART(0.8, shuffle=False).fit(frame, ["wood", "wood", "sand"])
    inside, far = clf.explain(pd.DataFrame({"red": [20, 255], "nir": [110, 99]}))
    assert (inside.label, inside.node, inside.familiar) == ("wood", 0, True)
    assert inside.ranges == {"red": (10, 30), "nir": (100, 120)}
    assert (far.label, far.familiar) == ("sand", False)


def test_a_box_holds_the_scaled_rows_that_it_learned():
    clf = SupervisedART(0.85, bits=5)
    nodes = clf.learn(X, y).node
    low, high = np.moveaxis(clf.boxes_[nodes], -1, 0)
    assert ((low - 1e-12 <= X) & (high + 1e-12 >= X)).all()
    assert (high - low).max() < 0.6 * np.ptp(X, axis=0).max()


def test_epochs_drop_repeated_nodes_and_conflicts_are_counted():
    rows, labels = [[1], [1], [1], [200], [200]], [0, 1, 0, 1, 1]
    few, many = (SupervisedART(0.9, epochs=n, shuffle=False).fit(rows, labels) for n in (2, 9))
    assert many.n_nodes_ == few.n_nodes_ == 4
    assert many.conflicts_ == 3
    assert SupervisedART(arithmetic="float").fit(rows, labels).conflicts_ == 3


def test_auto_vigilance_stays_within_capacity_and_uses_it():
    data = bundled.statlog()
    clf = SupervisedART(capacity=400).fit(data.X_train, data.y_train)
    assert 200 < clf.n_nodes_ < 400
    assert_same_nodes(clf, SupervisedART(clf.vigilance_).fit(data.X_train, data.y_train))


def test_auto_vigilance_does_not_memorise_noise():
    rows, labels = make_classification(60_000, 6, flip_y=0.4, random_state=0)
    assert SupervisedART().fit(rows, labels).n_nodes_ < 25_000


def test_arguments_set_between_batches_take_effect_or_are_refused():
    clf = SupervisedART(0.5).fit(X[::2], y[::2])
    clf.set_params(vigilance=1.0, capacity=clf.n_nodes_ + 2)
    assert (clf.learn(X[1::2], y[1::2]).outcome == "committed").sum() == 2
    for change in {"bits": 4}, {"beta": 0.5}, {"input_range": (0, 9)}:
        before = clf.get_params()
        with pytest.raises(InputError, match="cannot change"):
            clf.set_params(**change).partial_fit(X, y)
        assert clf.format_.weight_bits == 8
        clf.set_params(**before)


def test_a_range_of_series_may_be_set_again():
    frame = pd.DataFrame(X)
    clf = SupervisedART(0.5, input_range=(frame.min(), frame.max())).fit(X, y)
    assert clf.set_params(input_range=(frame.min(), frame.max())).score(X, y) > 0.9


def test_with_nodes_carries_the_scaling_and_takes_limits():
    clf = SupervisedART().fit(X, y)
    clf.metadata_["bands"] = [1, 2]
    empty = clf.with_nodes([], [], [], max_classes=2, capacity=1)
    assert (empty.vigilance_, empty.metadata_) == (clf.vigilance_, {"bands": [1, 2]})
    np.testing.assert_array_equal(empty.encode(X), clf.encode(X))
    with pytest.raises(InputError, match="empty"):
        empty.predict(X)
    assert empty.learn(X[[0, 50]], ["a", "b"]).outcome.tolist() == ["committed", "full"]
    with pytest.raises(InputError, match="class 'c' is beyond the 2 classes"):
        empty.learn(X[:2], ["b", "c"])
    with pytest.raises(InputError, match="do not fit a capacity of 1"):
        clf.with_nodes(clf.weights_, clf.node_codes_, clf.code_labels_, capacity=1)


def test_refused_rows_change_nothing():
    clf = SupervisedART(0.9, memory="stacks", stack_depth=[9, 9]).fit(X[:100], y[:100])
    before = clf.with_nodes(clf.weights_, clf.node_codes_, clf.code_labels_)
    for method in clf.partial_fit, clf.fit:
        for rows, labels in (X, y), (X * np.nan, y * 0), (X, y[:3]), (X, y + 0.5):
            with pytest.raises(InputError):
                method(rows, labels)
            assert_same_nodes(clf, before)
            assert clf.classes_.tolist() == [0, 1]


def test_a_refused_first_batch_leaves_the_estimator_unfitted():
    clf = SupervisedART()
    with pytest.raises(InputError, match=r"give input_range=\(low, high\)"):
        clf.partial_fit(X[:1], y[:1])
    with pytest.raises(NotFittedError):
        clf.predict(X)


def test_an_interrupted_fit_keeps_the_old_model():
    calls = []

    def interrupt(task, done, total):
        calls.append((done, total))
        if done > 5000:
            raise KeyboardInterrupt

    clf = SupervisedART(0.9, epochs=2).fit(X, y)
    with pytest.raises(KeyboardInterrupt):
        clf.fit(PINES.X_train, PINES.y_train, progress=interrupt)
    assert calls == [(2048, 10000), (4096, 10000), (5000, 10000), (7048, 10000)]
    assert clf.score(X, y) > 0.95


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"vigilance": 1.1}, "vigilance must be a number from 0 to 1 or 'auto', not 1.1"),
        ({"vigilance": float("nan")}, "vigilance must"),
        ({"beta": 0}, "beta must be a number above 0"),
        ({"alpha": "small"}, "alpha must"),
        ({"bits": 17}, "bits must be a whole number from 1 to 16"),
        ({"bits": 8.0}, "bits must"),
        ({"frac_bits": 9}, "frac_bits must"),
        ({"dynamics": "walking"}, "'flying-minus'"),
        ({"capacity": 0}, "capacity must"),
        ({"memory": "stacks", "capacity": 9}, "limit stacks with stack_depth"),
        ({"stack_depth": 9}, "limit tags with capacity"),
        ({"memory": "stacks", "stack_depth": [1, -1]}, "stack_depth must"),
        ({"input_range": (1, 1)}, "low < high"),
        ({"input_range": ([0, 0], 9)}, "4 numbers, one a feature"),
        ({"epochs": 0}, "epochs must"),
        ({"n_jobs": 0}, "n_jobs must"),
    ],
)
def test_bad_arguments(params, message):
    with pytest.raises(InputError, match=message):
        SupervisedART(**params).fit(X, y)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.array([[1, 2, np.nan, 4]]), "NaN"),
        (np.array([[1, 2, -np.inf, 4]]), "infinity"),
        ([[1, 2, None, 4]], "NaN"),
        (np.ma.masked_greater(X, 7), "masked values"),
        (pd.DataFrame(X).astype({0: "datetime64[ns]"}), "dates"),
        (X[:, :3], "3 features, but SupervisedART is expecting 4"),
        (X[0], "2D array"),
        ([["a", "b", "c", "d"]], "strings"),
    ],
)
def test_bad_rows(rows, message):
    with pytest.raises(InputError, match=message):
        SupervisedART().fit(X, y).predict(rows)


def test_limits(monkeypatch):
    with pytest.raises(InputError, match="past the limit of 4,096"):
        SupervisedART().fit(np.zeros((2, MAX_FEATURES + 1)), [0, 1])
    with pytest.raises(InputError, match="too wide"):
        SupervisedART(bits=16, frac_bits=8).fit(np.zeros((2, 17)), [0, 1])
    with pytest.raises(InputError, match="level must"):
        pines().classify(PINES.X_test, level=2)
    with pytest.raises(InputError, match="level must"):
        pines().thresholds(level=90)
    monkeypatch.setattr(network, "MAX_NODES", 100)
    with pytest.raises(InputError, match="grew past the limit of 100 nodes"):
        pines()
