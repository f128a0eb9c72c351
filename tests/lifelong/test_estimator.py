"""What the lifelong rule promises, through the estimator."""

import numpy as np
import pytest

from artchip import SupervisedART, load
from artchip.data.bundled import pines

DATA = pines()
X, Y = DATA.X_train, DATA.y_train
WOODS, WHEAT = 14, 13


def fresh(**params):
    return SupervisedART(dynamics="lifelong", input_range=(0, 255), shuffle=False, **params)


def held(clf):
    arrays = clf.weights_, clf.node_labels_, clf.node_states_
    return *(array.tolist() for array in arrays), clf.state_, clf.radius_


def recall(clf, label):
    return (clf.predict(DATA.X_test[DATA.y_test == label]) == label).mean()


def test_chunks_saved_and_loaded_in_between_equal_one_pass(tmp_path):
    clf = fresh(capacity=40)
    for rows in np.split(np.arange(len(Y)), [1, 30, 2500]):
        clf.partial_fit(X[rows], Y[rows]).save(tmp_path / "model.json")
        clf = load(tmp_path / "model.json")
    assert held(clf) == held(fresh(capacity=40).fit(X, Y))


def test_classes_that_arrive_one_after_another_all_get_nodes():
    order, clf = np.argsort(Y, kind="stable"), fresh()
    assert set(clf.learn(X[order], Y[order]).outcome) == {"updated", "committed", "replaced"}
    assert clf.n_nodes_ == 256
    assert set(clf.node_labels_) == set(Y)
    assert clf.score(DATA.X_test, DATA.y_test) > 0.66


def test_a_forgotten_class_frees_its_nodes_and_the_rest_keep_their_states():
    clf = fresh().fit(X, Y)
    states, state = clf.node_states_[clf.node_labels_ != WOODS], clf.state_
    clf.forget(WOODS)
    assert (clf.node_states_.tolist(), clf.state_) == (states.tolist(), state)
    assert clf.learn(X[Y == WOODS], Y[Y == WOODS]).outcome[0] == "committed"
    assert recall(clf, WOODS) > 0.9


def test_teaching_rightly_mends_a_burst_of_wrong_labels():
    clf, rows = fresh().fit(X, Y), X[Y == WOODS][:200]
    before = recall(clf, WOODS)
    assert recall(clf.partial_fit(rows, [WHEAT] * 200), WOODS) < before - 0.02
    assert recall(clf.partial_fit(rows, [WOODS] * 200), WOODS) > before - 0.02


@pytest.mark.parametrize("share", [0.05, 0.2])
def test_the_radius_flags_the_share_asked_for(share):
    familiar = fresh(unfamiliar=share).fit(X, Y).classify(DATA.X_test).familiar
    assert 1 - familiar.mean() == pytest.approx(share, rel=0.4)
