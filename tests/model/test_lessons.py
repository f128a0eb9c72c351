"""Changing a fitted model: forgetting, refused classes, new arguments and the limit on nodes."""

import inspect
import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris

from artchip import ART1, FuzzyART, FuzzyARTMAP, SupervisedART, VotingART, load
from artchip.errors import InputError
from artchip.model import network
from artchip.model.plain import Oracle
from artchip.model.rules import THESIS_DYNAMICS, Memory

X, y = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])[y]


def reloaded(model, folder):
    model.save(folder / "model.json")
    return load(folder / "model.json")


@pytest.mark.parametrize("memory", Memory)
@pytest.mark.parametrize("dynamics", THESIS_DYNAMICS)
def test_forgetting_matches_the_oracle_and_learning_goes_on(dynamics, memory):
    rng = np.random.default_rng(0)
    rows, tags = rng.integers(16, size=(240, 3)), np.arange(240) % 4
    params = {"vigilance": 0.85, "dynamics": dynamics, "memory": memory, "bits": 4}
    oracle, model = Oracle(**params), SupervisedART(**params, input_range=(0, 15))
    for part, names in (slice(120), "abcd"), (slice(120, None), "aecd"):
        learned = model.learn(rows[part], np.array(list(names))[tags[part]])
        expected = [*map(oracle.learn, rows[part].tolist(), tags[part])]
        assert list(zip(learned.outcome, learned.node, strict=True)) == expected
        model.forget(names[1])
        oracle.forget(1)
        assert model.weights_.tolist() == [node.weights for node in oracle.nodes]
        assert model.node_numbers_.tolist() == [node.number for node in oracle.nodes]
        assert model.code_labels_.tolist() == ["a", None, "c", "d"]


@pytest.mark.parametrize("kind", [SupervisedART, FuzzyARTMAP, VotingART])
def test_a_forgotten_class_is_gone_from_every_answer(kind, tmp_path):
    model = kind(**{} if kind is VotingART else {"shuffle": False}).fit(X, NAMES)
    for each in (
        model.forget("setosa"),
        reloaded(model, tmp_path),
        pickle.loads(pickle.dumps(model)),
    ):
        assert each.classes_.tolist() == ["versicolor", "virginica"]
        assert each.predict(X).dtype == NAMES.dtype
        assert not each.classify(X[:50]).familiar.any()
        assert each.score(X[50:], NAMES[50:]) > 0.95
        assert np.array_equal(each.classes_[each.predict_proba(X).argmax(axis=1)], each.predict(X))
        assert each.partial_fit(X[:50], ["back"] * 50).score(X[:50], ["back"] * 50) == 1
    with pytest.raises(InputError, match="no class 'setosa'; the classes are"):
        model.forget("setosa")


def test_forgetting_makes_room_for_a_class_and_may_empty_the_model(tmp_path):
    model = SupervisedART(0.8, memory="stacks", stack_depth=[9] * 3, shuffle=False).fit(X, y)
    with pytest.raises(InputError, match="forget a class"):
        model.learn(X[:1], [7])
    assert model.forget(1).partial_fit(X[50:60], [7] * 10).code_labels_.tolist() == [0, 7, 2]
    empty = reloaded(model.forget(0).forget(2).forget(7), tmp_path)
    assert (empty.n_nodes_, len(empty.code_labels_), len(empty.classes_)) == (0, 0, 0)


def test_a_class_whose_rows_were_all_refused_is_not_a_class():
    full = SupervisedART(0.5, capacity=2, input_range=(0, 8), shuffle=False).fit(X, NAMES)
    assert full.classes_.tolist() == ["setosa", "versicolor"]
    assert set(full.learn(X[100:], [7] * 50).outcome) == {"full"}
    assert full.classes_.dtype == NAMES.dtype
    stacked = SupervisedART(0.5, memory="stacks", stack_depth=[4, 0, 4]).partial_fit(X, NAMES)
    assert stacked.code_labels_.tolist() == ["setosa", None, "virginica"]


def test_an_interrupted_lesson_keeps_just_the_classes_that_it_reached():
    def interrupt(task, done, total):
        raise KeyboardInterrupt

    model = SupervisedART(0.8).fit(X[:50], NAMES[:50])
    with pytest.raises(KeyboardInterrupt):
        model.learn(np.tile(X[0], (3000, 1)), ["early"] * 2999 + ["late"], progress=interrupt)
    assert model.classes_.tolist() == ["early", "setosa"]


@pytest.mark.parametrize(
    "params",
    [
        {"vigilance": 0.97},
        {"capacity": 40},
        {"dynamics": "free", "alpha": 0.5},
        {"memory": "stacks"},
    ],
)
def test_arguments_set_after_fit_reach_every_copy(params, tmp_path):
    model = SupervisedART(0.7, input_range=(0, 8)).fit(X[::2], y[::2]).set_params(**params)
    nodes = model.weights_, model.node_codes_, model.code_labels_
    copies = model.with_nodes(*nodes), reloaded(model, tmp_path)
    assert model.vigilance_ == params.get("vigilance", 0.7)
    expected = vars(model.learn(X[1::2], y[1::2]))
    for each in copies:
        assert params.items() <= each.get_params().items()
        np.testing.assert_equal(vars(each.learn(X[1::2], y[1::2])), expected)


def test_arguments_set_after_fit_reach_every_voter(tmp_path):
    jury = VotingART(SupervisedART(0.7), 2).fit(X, y).set_params(estimator__vigilance=0.95)
    assert [one.vigilance_ for one in reloaded(jury, tmp_path).estimators_] == [0.95] * 2
    with pytest.raises(InputError, match="voters cannot change from 2 to 3"):
        jury.set_params(voters=3).save(tmp_path / "model.json")


@pytest.mark.parametrize("params", [{"bits": 4}, {"capacity": 1}, {"vigilance": 7}])
def test_an_argument_that_cannot_apply_is_never_saved_and_waits_for_fit(params, tmp_path):
    model = SupervisedART(0.7).fit(X, y)
    before = model.predict(X)
    with pytest.raises(InputError, match=next(iter(params))):
        model.set_params(**params).save(tmp_path / "model.json")
    assert np.array_equal(model.predict(X), before)


@pytest.mark.parametrize("kind", [SupervisedART, FuzzyARTMAP, FuzzyART])
def test_a_lesson_past_the_limit_on_nodes_changes_nothing(kind, monkeypatch, tmp_path):
    monkeypatch.setattr(network, "MAX_NODES", 64)
    model = kind(1.0, input_range=(0, 8)).fit(X[:40], y[:40])
    weights = model.weights_
    with pytest.raises(InputError, match="past the limit of 64 nodes"):
        model.partial_fit(X, y)
    assert np.array_equal(reloaded(model, tmp_path).weights_, weights)
    assert model.code_labels_.tolist() == [0]


def test_voters_count_each_row_once():
    jury = VotingART(SupervisedART(1.0, capacity=60, input_range=(0, 8)), 3).fit(X[:50], y[:50])
    outcomes = jury.learn(X[50:], y[50:]).outcome
    assert len(outcomes) == 100
    assert 10 < (outcomes == "committed").sum() <= 40 < (outcomes == "full").sum()


@pytest.mark.parametrize("kind", [SupervisedART, FuzzyART, FuzzyARTMAP, ART1, VotingART])
def test_help_describes_every_parameter(kind):
    for name, parameter in inspect.signature(kind).parameters.items():
        assert f"\n{name} : default={parameter.default!r}\n    " in kind.__doc__


@pytest.mark.parametrize(
    "start",
    [
        lambda: SupervisedART(dynamics="lifelong", capacity=12).fit(X[::2], y[::2]),
        lambda: SupervisedART(dynamics="lifelong", capacity=12).partial_fit(X[::2], y[::2]),
        lambda: SupervisedART(dynamics="lifelong", budget=12).fit(X[::2], y[::2]),
        lambda: SupervisedART(budget=12).fit(X[::2], y[::2]).set_params(dynamics="lifelong"),
    ],
)
@pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")
def test_every_copy_of_a_lifelong_model_goes_on_alike(start, tmp_path):
    model = start()
    assert model.score(X, y) > 0.85
    model.partial_fit(X[1::2], y[1::2]).forget(1)
    parts = model.weights_, model.node_codes_, model.code_labels_
    copies = [
        reloaded(model, tmp_path),
        pickle.loads(pickle.dumps(model)),
        model.with_nodes(*parts, node_states=model.node_states_, state=model.state_),
    ]
    rng = np.random.default_rng(0)
    lesson = X[rng.integers(150, size=400)], rng.integers(4, size=400)

    def after(each):
        return (
            vars(each.learn(*lesson)),
            each.weights_,
            each.node_states_,
            each.state_,
            each.radius_,
        )

    expected = after(model)
    assert "replaced" in expected[0]["outcome"]
    assert (model.n_nodes_, model.format_.frac_bits) == (12, 2)
    for each in copies:
        np.testing.assert_equal(after(each), expected)
