import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from artchip import ART1, FuzzyART, FuzzyARTMAP, SupervisedART

pytestmark = pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")

ESTIMATORS = [
    SupervisedART(),
    SupervisedART(memory="stacks", arithmetic="float", beta=0.5, epochs=2),
    FuzzyART(),
    FuzzyART(search="flagged"),
    FuzzyARTMAP(),
    FuzzyARTMAP(targets="analog"),
    ART1(),
]
X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_checks(estimator, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips itself
    results = check_estimator(estimator)
    assert len(results) > 40
    assert {result["status"] for result in results} == {"passed"}
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_pickle_goes_on_learning_like_the_original(estimator):
    centred = X - X.mean(axis=0)
    original = clone(estimator).fit(centred[::2], y[::2])
    copy = pickle.loads(pickle.dumps(original))
    for model in original, copy:
        model.partial_fit(centred[1::2], y[1::2])
    np.testing.assert_array_equal(copy.weights_, original.weights_)
    np.testing.assert_array_equal(copy.predict(centred), original.predict(centred))


def test_grid_search_over_a_pipeline_with_a_frame_and_text_labels():
    data = load_wine(as_frame=True)
    labels = pd.Series(data.target_names[data.target], dtype="category")
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), SupervisedART())
    grid = {"supervisedart__bits": [1, 8]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss").fit(data.data, labels)
    assert search.best_params_ == {"supervisedart__bits": 8}
    assert search.score(data.data, labels) > -0.1


def awkward(X):
    """With a constant column, negative values, and a few wild readings in every column."""
    X = X - 100.0
    rng = np.random.default_rng(0)
    for column in X.T:
        column[rng.choice(len(X), 2)] = -9999, 1e7
    return np.column_stack([X, np.full(len(X), -7.0)])


@pytest.mark.parametrize(
    ("load", "change", "least"),
    [
        (load_iris, np.copy, 0.93),
        (load_wine, np.copy, 0.93),
        (load_digits, np.copy, 0.93),
        (load_iris, awkward, 0.9),
        (load_wine, awkward, 0.9),
    ],
)
def test_defaults_give_a_good_model(load, change, least):
    X, y = load(return_X_y=True)
    assert cross_val_score(SupervisedART(), change(X), y).mean() > least
