"""As scikit-learn estimators, in files, and under bad input."""

import doctest
import json
from importlib import import_module

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import check_estimator

from artchip import ART1, ART2, ART3, FuzzyART, GaussianART, TaggedART, load
from artchip.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")

X, y = load_iris(return_X_y=True, as_frame=True)
y = y.map({0: "setosa", 1: "versicolor", 2: "virginica"})
OURS = [ART2(), ART3(), GaussianART(), TaggedART()]
MODULES = ART2(), ART3(), GaussianART(1e-3, X.std()), FuzzyART(0.9), ART1(binarize=3)
EVERY = [*OURS, *map(TaggedART, MODULES)]


def name(model):
    return "-".join(type(one).__name__ for one in (model, getattr(model, "module", None)) if one)


@pytest.mark.parametrize("model", [*OURS, TaggedART(ART2())], ids=name)
def test_scikit_learns_checks(model, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips itself
    results = check_estimator(model, on_fail=None)
    failed = {x["check_name"]: str(x["exception"]) for x in results if x["status"] != "passed"}
    if isinstance(model, ART2 | ART3):  # this check ignores the tag that rules out such data
        assert "Negative values" in failed.pop("check_clustering")
    assert len(results) > 40
    assert not failed


@pytest.mark.parametrize("model", OURS, ids=name)
def test_help_has_every_parameter_and_an_example_that_runs(model):
    assert all(f"\n{parameter} : " in model.__doc__ for parameter in model.get_params())
    names = vars(import_module(model.__module__))
    example = doctest.DocTestParser().get_doctest(model.__doc__, names, "help", None, 0)
    assert doctest.DocTestRunner().run(example, clear_globs=False) == (0, len(example.examples))
    assert example.examples


@pytest.mark.parametrize("model", EVERY, ids=name)
def test_a_loaded_model_goes_on_like_the_saved_one(model, tmp_path):
    saved = clone(model).fit(X[:100:2], y[:100:2])
    saved.metadata_["place"] = "Gaspé"
    saved.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    for one in saved, loaded:
        one.partial_fit(X[1::2], y[1::2])
    assert (type(loaded), loaded.metadata_) == (type(saved), saved.metadata_)
    np.testing.assert_array_equal(loaded.feature_names_in_, X.columns)
    np.testing.assert_array_equal(loaded.weights_, saved.weights_)
    np.testing.assert_array_equal(loaded.predict(X), saved.predict(X))


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("weights", [[1.0] * 9], "needs 10 weights"),
        ("weights", [[0.0] * 10], "out of range"),
        ("codes", [], "for each node"),
        ("codes", [7], "has no label"),
        ("sigma", None, "sigma must be"),
        ("params", {"module": {"kind": "TaggedART", "params": {}}}, "kind must be"),
        ("params", {"module": 3}, "Expected `object`"),
    ],
)
def test_a_damaged_file_is_refused(key, value, message, tmp_path):
    path = tmp_path / "model.json"
    TaggedART().fit(X[:1], y[:1]).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    with pytest.raises(InputError, match=f"damaged.*{message}"):
        load(path)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GaussianART(vigilance=2), "vigilance must be a number from 0 to 1 or 'auto'"),
        (GaussianART(sigma=0), "sigma must be"),
        (GaussianART(sigma=[1, 2]), "or 4 of them"),
        (GaussianART(sigma="wide"), "sigma must be"),
        (GaussianART(epochs=0), "epochs must be"),
        (ART2(vigilance="auto"), "vigilance must be"),
        (ART2(c=0.2), "must not exceed 1"),
        (ART2(theta=np.nan), "theta must be"),
        (ART3(search_time=0), "search_time must be"),
        (TaggedART(GaussianART), "module must be one of GaussianART"),
        (TaggedART(FuzzyART(capacity=9)), "capacity=None; SupervisedART"),
    ],
)
def test_a_bad_argument_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, y)
    assert not hasattr(model, "n_nodes_")


@pytest.mark.parametrize(
    ("module", "value", "message"),
    [(ART2(), -1, "Negative"), (ART3(), np.nan, "NaN"), (GaussianART(), 1e200, "rescale")],
)
def test_refused_rows_change_nothing(module, value, message):
    model, bad = TaggedART(module).fit(X[:60], y[:60]), X.copy()
    weights, bad.iloc[-1, 2] = model.weights_, value
    for call in model.fit, model.partial_fit, model.score:
        with pytest.raises(InputError, match=message):
            call(bad, y)
    np.testing.assert_array_equal(model.weights_, weights)
    assert len(model.classes_) == 2


def test_only_vigilance_may_change_between_lessons():
    model = TaggedART(GaussianART(0)).fit(X[:50], y[:50])
    assert model.set_params(module__vigilance=1).partial_fit(X[:5], y[:5]).n_nodes_ == 6
    for change in {"module__sigma": 3}, {"module": ART2()}:
        with pytest.raises(InputError, match="cannot change"):
            model.set_params(**change).partial_fit(X, y)


def test_a_range_of_series_is_no_change_between_lessons(tmp_path):
    model = TaggedART(FuzzyART(input_range=(X.min(), X.max()))).fit(X[:50], y[:50])
    model.partial_fit(X, y).save(tmp_path / "model.json")
    np.testing.assert_array_equal(load(tmp_path / "model.json").weights_, model.weights_)


def test_a_first_batch_must_show_the_scale():
    with pytest.raises(InputError, match="give sigma a number"):
        GaussianART().partial_fit(X[:1])
    assert GaussianART(sigma=1).partial_fit(X[:1]).n_nodes_ == 1
