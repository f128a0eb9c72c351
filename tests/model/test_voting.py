import numpy as np
import pandas as pd
import pytest
from scipy.stats import mode
from sklearn.utils.estimator_checks import check_estimator

from artchip import FuzzyART, FuzzyARTMAP, SupervisedART, VotingART, load
from artchip.data.bundled import pines
from artchip.errors import InputError

BASE = SupervisedART(vigilance=0.95, input_range=(0, 255))


@pytest.fixture(scope="module")
def data():
    return pines()


@pytest.fixture(scope="module")
def jury(data):
    return VotingART(BASE, 5).fit(data.X_train, data.y_train)


def test_follows_the_scikit_learn_contract():
    check_estimator(VotingART(voters=3))


def test_answers_with_the_commonest_vote_and_its_share(jury, data):
    commonest = mode([member.predict(data.X_test) for member in jury.estimators_])
    assert np.array_equal(jury.predict(data.X_test), commonest.mode)
    assert np.array_equal(jury.predict_proba(data.X_test).max(axis=1), commonest.count / 5)


def test_beats_every_voter_and_agreement_is_confidence(jury, data):
    right = jury.predict(data.X_test) == data.y_test
    assert right.mean() > max(one.score(data.X_test, data.y_test) for one in jury.estimators_)
    unanimous = jury.predict_proba(data.X_test).max(axis=1) == 1
    assert right[unanimous].mean() > right[~unanimous].mean() + 0.2


def test_classify_reports_the_best_match_in_the_majority(jury, data):
    X = data.X_test[:200]
    result, own = jury.classify(X, 0.97), [one.classify(X, 0.97) for one in jury.estimators_]
    assert np.array_equal(result.label, jury.predict(X))
    for row, label in enumerate(result.label):
        best = max((one for one in own if one.label[row] == label), key=lambda r: r.overlap[row])
        for field in "node", "overlap", "familiar":
            assert getattr(result, field)[row] == getattr(best, field)[row]


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("kind", [SupervisedART, FuzzyARTMAP])
def test_voters_differ_in_order_but_not_in_range(data, method, kind):
    X = pd.DataFrame(data.X_train[:500] / 7, columns=list("abcdef"))
    jury = getattr(VotingART(kind(shuffle=False), 3), method)(X, data.y_train[:500])
    assert len({one.weights_.tobytes() for one in jury.estimators_}) == 3
    assert len({np.array(one.input_range_).tobytes() for one in jury.estimators_}) == 1
    assert list(jury.feature_names_in_) == list("abcdef")


def test_the_seed_is_the_estimators_unless_given(data):
    def weights(seed, **own):
        jury = VotingART(SupervisedART(0.9, random_state=seed), 2, **own)
        return jury.fit(data.X_train[:300], data.y_train[:300]).estimators_[1].weights_.tobytes()

    assert weights(1) == weights(1) == weights(2, random_state=1) != weights(2)


def test_learns_a_new_class_of_another_type_and_saves_it(data, tmp_path):
    jury = VotingART(BASE, 3).fit(data.X_train[:300], data.y_train[:300])
    cloud = [[255, 0] * 3, [254, 1] * 3]
    jury.partial_fit(cloud, ["cloud"] * 2).save(tmp_path / "jury.json")
    again = load(tmp_path / "jury.json")
    assert "cloud" in jury.classes_.tolist()
    assert again.predict(cloud).tolist() == ["cloud"] * 2
    assert np.array_equal(again.predict_proba(data.X_test), jury.predict_proba(data.X_test))


def test_refused_rows_change_no_voter(data):
    jury = VotingART(BASE, 3).fit(data.X_train[:300], data.y_train[:300])
    before = [one.weights_.tobytes() for one in jury.estimators_]
    for method in jury.fit, jury.partial_fit:
        with pytest.raises(InputError, match="rows"):
            method(data.X_test[:10], data.y_test[:9])
    assert [one.weights_.tobytes() for one in jury.estimators_] == before


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [({"voters": 0}, "voters"), ({"voters": 2.5}, "voters"), ({"estimator": FuzzyART()}, "class")],
)
def test_refuses_bad_arguments(arguments, complaint):
    with pytest.raises(InputError, match=complaint):
        VotingART(**arguments).fit([[0], [1]], [0, 1])
