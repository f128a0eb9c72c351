import numpy as np
import pytest
from sklearn import metrics

from artchip.workflows.evaluate import Score
from artchip.workflows.validation import choose


def test_scores_are_scikit_learns():
    rng = np.random.default_rng(0)
    truth = rng.choice(["c", "a", "b", "never given"], 200)
    answers = np.where(rng.random(200) < 0.5, rng.choice(["a", "b", "never true"], 200), "c")
    score = Score.of(truth, answers)
    assert np.array_equal(score.confusion, metrics.confusion_matrix(truth, answers))
    assert score.accuracy == metrics.accuracy_score(truth, answers)
    assert score.kappa == pytest.approx(metrics.cohen_kappa_score(truth, answers))
    recall = metrics.recall_score(truth, answers, labels=np.unique(truth), average="macro")
    assert score.mean_recall == pytest.approx(recall)
    theirs = metrics.precision_recall_fscore_support(truth, answers, zero_division=np.nan)
    ours = np.array([list(measures.values()) for measures in score.by_class.values()], float)
    np.testing.assert_allclose(ours.T, theirs)


def test_one_class_has_no_kappa():
    assert Score.of(np.ones(7, int), np.ones(7, int)).kappa is None


def test_the_better_rival_is_chosen_or_the_smaller_in_a_tie():
    rows, nodes = np.array([1000, 1000]), np.array([[900, 900], [50, 50]])
    assert choose(np.array([[900, 900], [880, 880]]), nodes, rows)[0] == 0
    assert choose(np.array([[900, 900], [897, 897]]), nodes, rows)[0] == 1


def test_a_fold_has_no_say_in_which_rival_it_scores():
    right = np.array([[90, 50, 50], [50, 55, 55]])
    assert choose(right, np.ones((2, 3)), np.full(3, 100)) == (0, [1, 0, 0])
