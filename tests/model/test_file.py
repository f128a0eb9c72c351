import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

from artchip import ART1, FuzzyART, FuzzyARTMAP, SupervisedART, VotingART, load
from artchip.errors import InputError
from artchip.limits import MAX_MODEL_BYTES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FIXTURE = Path(__file__).parent.parent / "fixtures" / "model_v1.json"
X, y = load_iris(return_X_y=True, as_frame=True)
MODELS = {
    "tags": lambda: SupervisedART().fit(X, y),
    "stacks": lambda: SupervisedART(memory="stacks", stack_depth=[3, 9, 9], beta=0.3).fit(X, y),
    "float": lambda: SupervisedART(np.float32(0.9), arithmetic="float", beta=0.3).fit(X, y),
    "declared": lambda: SupervisedART(input_range=(0, 8)).partial_fit(X, y, classes=range(5)),
    "clusters": lambda: FuzzyART(0.8).fit(X),
    "binary": lambda: ART1(binarize=3).fit(X),
    "artmap": lambda: FuzzyARTMAP().fit(X, y),
    "analog": lambda: FuzzyARTMAP(0.7, targets="analog").fit(X, y),
    "memberships": lambda: FuzzyARTMAP(0.7, targets="memberships").fit(X, shares(y)),
    "voting": lambda: VotingART(SupervisedART(0.7), voters=2).fit(X, y),
}


def shares(y):
    return np.eye(3)[y] * 0.7 + 0.1


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a model.json"


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_the_saved_one(name, path):
    model = MODELS[name]()
    model.metadata_ = {"bands": [4, 3], "note": "</script> é"}
    model.save(path)
    text, loaded = path.read_text(), load(path)
    assert type(loaded) is type(model)
    assert loaded.metadata_ == model.metadata_
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    np.testing.assert_array_equal(getattr(loaded, "classes_", 0), getattr(model, "classes_", 0))
    loaded.save(path)
    assert path.read_text() == text
    if name != "voting":
        targets = shares(y) if name == "memberships" else y
        after = [vars(each.learn(X * 1.03, targets)) for each in (model, loaded)]
        np.testing.assert_equal(*after)
        np.testing.assert_array_equal(loaded.weights_, model.weights_)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([200, 3], np.uint8),
        np.array([2.0, -1.0], np.float32),
        np.array([True, False]),
        np.array(["1", 'é"\n']),
        np.array([b"\xff", b"ab"]),
        np.array([1, "1"], object),
        np.array(["2001-05-01", "1988-08-14"], "datetime64[ns]"),
    ],
)
def test_labels_keep_their_type(labels, path):
    SupervisedART().fit([[0], [255]], labels).save(path)
    np.testing.assert_array_equal(load(path).predict([[0], [255]]), labels, strict=True)


def test_an_empty_model_keeps_its_limits(path):
    MODELS["tags"]().with_nodes([], [], [], max_classes=2, capacity=5).save(path)
    model = load(path)
    assert (model.n_nodes_, model.max_classes_, model.node_limits_) == (0, 2, 5)


def test_format_version_1():
    model = load(FIXTURE)
    assert model.feature_names_in_.tolist() == ["red", "nir"]
    assert model.node_labels_.tolist() == ["wood", "wood", "sand"]
    result = model.classify([[20, 110], [90, 250], [190, 10]])
    assert result.label.tolist() == ["wood", "wood", "sand"]
    assert (result.node.tolist(), result.overlap.tolist()) == ([0, 1, 0], [470, 500, 495])


def test_a_failed_save_keeps_the_old_file(path):
    model = MODELS["tags"]()
    model.save(path)
    model.metadata_["open file"] = object()
    with pytest.raises(InputError, match="metadata_"):
        model.save(path)
    assert load(path).metadata_ == {}


def edited(**changes):
    return json.dumps(json.loads(FIXTURE.read_text()) | changes).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid JSON"),
        (FIXTURE.read_bytes()[:-30], "not valid JSON"),
        (pickle.dumps([1]), "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[1]", "not an artchip model"),
        (edited(version=3), "version 3, and this artchip reads versions 1 to 2"),
        (edited(kind="load"), "kind must be one of"),
        (edited(features=10**12), "<= 4096 - at .*features"),
        (edited(weights=[[1, 2, 3, 256]] * 3), "whole numbers from 0 to 255"),
        (edited(weights=[[1, 2, 3, 0.5]] * 3), "whole numbers from 0 to 255"),
        (edited(weights=[[1, 2, 3]] * 3), "rows of 4"),
        (edited(weights=[[1], [1, 2]]), "regular array"),
        (edited(codes=[0, 0, 2]), "tag below 2"),
        (edited(codes=[0]), "3 nodes need as many tags"),
        (edited(labels={"type": "str", "values": ["a", "a"]}), "must all differ"),
        (edited(input_range=[[0, 9], [9, 0]]), "low < high"),
        (edited(params={"capacity": 2}), "do not fit a capacity of 2"),
        (edited(params={"bits": 99}), "bits must"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(content, message, path):
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(path)


def test_missing_and_oversized_files(path):
    with pytest.raises(InputError, match="No such file"):
        load(path)
    with path.open("wb") as file:
        file.truncate(MAX_MODEL_BYTES + 1)
    with pytest.raises(InputError, match="past the limit"):
        load(path)


JUNK = [None, True, -1, 0, 3, 0.5, 1e308, 10**30, float("nan"), "", "auto", [], [[]], [1], {}]


def mutate(value, rng):
    """Replace or drop one part of a JSON value, at any depth."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(JUNK)
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = mutate(value[key], rng)
    return value


@pytest.mark.parametrize("name", MODELS)
def test_a_fuzzed_file_is_refused_or_works(name, path):
    MODELS[name]().save(path)
    state, rng, refused = json.loads(path.read_text()), random.Random(name), 0
    for _ in range(300):
        path.write_text(json.dumps(mutate(state, rng)))
        try:
            model = load(path)
            assert len(model.predict(X.to_numpy()[:3])) == 3
        except InputError:
            refused += 1
    assert 150 < refused < 300
