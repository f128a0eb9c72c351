from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, make_classification
from sklearn.tree import DecisionTreeClassifier

from artchip import SupervisedART, connect, load
from artchip.data.bundled import pines, statlog
from artchip.errors import InputError
from artchip.hw.sizing import size_core
from artchip.sim.verify import verify


@pytest.fixture(scope="module")
def data():
    return statlog()


@pytest.fixture(scope="module")
def model(data):
    return SupervisedART(budget=256, input_range=(0, 255)).fit(data.X_train, data.y_train)


@pytest.fixture(scope="module")
def small():
    data = pines()
    return replace(data, X_train=data.X_train[:1000], y_train=data.y_train[:1000])


def test_beats_plain_art_with_under_half_its_nodes(model, data):
    plain = SupervisedART(**data.params).fit(data.X_train, data.y_train)
    assert model.n_nodes_ <= 256 < plain.n_nodes_ / 2
    assert model.score(data.X_test, data.y_test) > plain.score(data.X_test, data.y_test) + 0.025


def test_familiar_tells_its_data_from_noise(model, data):
    assert 0.9 < model.classify(data.X_test).familiar.mean() < 0.98
    noise = np.random.default_rng(0).integers(30, 160, data.X_test.shape)
    assert not model.classify(noise).familiar.any()


def test_survives_the_model_file(model, data, tmp_path):
    model.save(tmp_path / "model.json")
    again = load(tmp_path / "model.json")
    assert again.vigilance_ == model.vigilance_
    assert np.array_equal(again.classify(data.X_test).node, model.classify(data.X_test).node)


def test_learns_a_new_class_and_keeps_the_old():
    X, y = load_digits(return_X_y=True)
    train, old = np.arange(len(y)) % 3 > 0, y != 7
    model = SupervisedART(budget=64, input_range=(0, 16)).fit(X[train & old], y[train & old])
    before = model.score(X[~train & old], y[~train & old])
    model.partial_fit(X[train & ~old], y[train & ~old])
    assert model.score(X[~train & ~old], y[~train & ~old]) > 0.9
    assert model.score(X[~train & old], y[~train & old]) > before - 0.02


def test_the_chip_matches_it_and_learns_a_new_class(small):
    woods, old = small.y_train == 14, small.y_test != 14
    model = SupervisedART(budget=64, input_range=(0, 255))
    model.fit(small.X_train[~woods], small.y_train[~woods])
    before = model.score(small.X_test[old], small.y_test[old])
    spec = size_core(model, 2)
    assert verify(model, spec, small.X_train[~woods], small.y_train[~woods]).mismatches == 0
    with connect("sim", model=model, lanes=2) as chip:
        chip.learn(small.X_train[woods], small.y_train[woods])
        right = chip.classify(small.X_test).label == small.y_test
        taught = chip.read_model()
    model.partial_fit(small.X_train[woods], small.y_train[woods])
    assert np.array_equal(taught.weights_, model.weights_)
    assert right[old].mean() > before - 0.06

    # One fit's recall of the new class varies by several points with its seed.
    recalls = [right[~old].mean()]
    for seed in range(1, 5):
        model.set_params(random_state=seed).fit(small.X_train[~woods], small.y_train[~woods])
        model.partial_fit(small.X_train[woods], small.y_train[woods])
        recalls.append(model.score(small.X_test[~old], small.y_test[~old]))
    assert np.mean(recalls) > 0.9


def test_ignores_features_that_are_only_noise():
    X, y = make_classification(
        1500, 24, n_informative=4, n_redundant=0, shuffle=False, random_state=0
    )
    lower, complement = np.hsplit(SupervisedART(budget=32).fit(X, y).weights_, 2)
    used = np.flatnonzero((lower + complement).any(axis=0))
    assert 0 < len(used) <= 8
    assert used[0] < 4


def overlapping():
    return make_classification(5000, 10, n_informative=4, n_classes=3, flip_y=0.2, random_state=3)


def thresholds():
    rng = np.random.default_rng(3)
    X = rng.random((5000, 10))
    return X, ((X[:, 0] > 0.7) | (X[:, 1] > 0.4) & (X[:, 2] < 0.5)) ^ (rng.random(5000) < 0.15)


@pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")
@pytest.mark.parametrize("nodes", [12, 64])
@pytest.mark.parametrize("make", [overlapping, thresholds])
def test_is_no_worse_than_a_tree_on_noisy_classes(make, nodes):
    X, y = make()
    ours, tree = (
        learner.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
        for learner in (
            SupervisedART(budget=nodes),
            DecisionTreeClassifier(max_leaf_nodes=nodes, random_state=0),
        )
    )
    assert ours >= tree


@pytest.mark.parametrize(
    "params",
    [
        {"choice": "difference"},
        {"arithmetic": "float"},
        {"bits": 4},
        {"bits": 16, "beta": 0.5},
        {"memory": "stacks", "stack_depth": 6},
    ],
    ids=str,
)
def test_beats_a_tree_in_every_format(small, params):
    model = SupervisedART(budget=64, input_range=(0, 255), **params)
    tree = DecisionTreeClassifier(max_leaf_nodes=64, random_state=0)
    step = 17 if params.get("bits") == 4 else 1
    tree.fit(np.rint(small.X_train / step), small.y_train)
    model.fit(small.X_train, small.y_train)
    theirs = tree.score(np.rint(small.X_test / step), small.y_test)
    assert model.score(small.X_test, small.y_test) > theirs


@settings(max_examples=40)
@given(
    rows=st.integers(1, 150),
    features=st.integers(1, 4),
    values=st.sampled_from([1, 2, 50]),
    classes=st.integers(1, 4),
    budget=st.integers(4, 200),
    bits=st.sampled_from([1, 3, 8]),
    choice=st.sampled_from(["weber", "difference"]),
    limits=st.sampled_from(
        [
            {},
            {"capacity": 5},
            {"arithmetic": "float"},
            {"memory": "stacks", "stack_depth": 2},
            {"memory": "stacks", "stack_depth": [1, 3, 2, 9]},
        ]
    ),
)
def test_keeps_every_class_within_every_limit(
    rows, features, values, classes, budget, bits, choice, limits
):
    rng = np.random.default_rng(rows)
    X, y = rng.integers(values, size=(rows, features)), rng.integers(classes, size=rows)
    model = SupervisedART(budget=budget, bits=bits, choice=choice, **limits).fit(X, y)
    assert model.n_nodes_ <= min(budget, limits.get("capacity", budget))
    assert set(model.node_labels_) == set(y)
    assert model.classify(X).familiar.mean() >= 0.9


def test_parts_a_few_clean_points():
    X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]
    assert SupervisedART(budget=4).fit(X, y).predict(X).tolist() == y


def test_a_stack_of_no_depth_gets_no_node():
    model = SupervisedART(budget=2, memory="stacks", stack_depth=[1, 0, 1], shuffle=False)
    assert model.fit([[0], [1], [2]], list("abc")).node_labels_.tolist() == ["a", "c"]


def test_the_seed_decides_the_boxes_and_a_given_vigilance_stays(small):
    first, same, other = (
        SupervisedART(0.9, budget=32, random_state=seed).fit(
            small.X_train[:200], small.y_train[:200]
        )
        for seed in (1, 1, 2)
    )
    assert first.weights_.tobytes() == same.weights_.tobytes() != other.weights_.tobytes()
    assert first.vigilance_ == 0.9


@pytest.mark.parametrize("params", [{"budget": 2}, {"budget": 9, "capacity": 2}])
def test_refuses_fewer_nodes_than_classes(params):
    with pytest.raises(InputError, match="of 2 cannot give a node to each of 3 classes"):
        SupervisedART(**params).fit([[0], [1], [2]], [0, 1, 2])
