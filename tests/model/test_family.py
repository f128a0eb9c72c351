"""Fuzzy ART, Fuzzy ARTMAP and ART1."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from artchip import ART1, FuzzyART, FuzzyARTMAP, SupervisedART
from artchip.data import bundled
from artchip.errors import InputError
from artchip.model import plain as oracle

pytestmark = pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")

SEARCHES = "scan", "original", "flagged", "compact"


@pytest.mark.parametrize(
    "params", [{}, {"capacity": 40}, {"beta": 0.5, "commit": "slow"}, {"choice": "difference"}]
)
@pytest.mark.parametrize("search", SEARCHES)
def test_every_search_is_the_fixed_dynamics_with_one_class(search, params):
    X = np.random.default_rng(0).integers(8, size=(150, 3))
    params = params | {"vigilance": 0.86, "bits": 3, "frac_bits": 2}
    expected = oracle.Oracle(**params, dynamics="fixed")
    nodes = [expected.learn(row, 0)[1] for row in X.tolist()]
    model = FuzzyART(**params, search=search, shuffle=False).fit(X)
    assert model.labels_.tolist() == nodes
    assert model.weights_.tolist() == [node.weights for node in expected.nodes]
    result = model.classify(X[:10])
    assert result.label.tolist() == result.node.tolist()
    assert result.node.tolist() == [expected.classify(row)[1] for row in X[:10].tolist()]


@pytest.mark.parametrize(
    ("search", "each", "to_commit"), [("original", 49, 4), ("flagged", 3, 4), ("compact", 2, 3)]
)
def test_comparisons_to_find_a_winner(search, each, to_commit):
    model = FuzzyART(0.95, capacity=50, search=search).fit([[0], [100], [200]])
    before = model.comparisons_
    assert model.partial_fit([[101]]).comparisons_ == before + each
    # A new input shuts off all three, and Compact has no uncommitted node to find after them.
    assert model.partial_fit([[255]]).comparisons_ == before + each + each * to_commit


def test_shuffled_assignments_belong_to_their_rows():
    X = np.repeat([[0], [120], [250]], 20, axis=0)
    model = FuzzyART("auto", epochs=2).set_params(vigilance=0.9).fit(X)
    np.testing.assert_array_equal(model.labels_, model.predict(X))
    assert model.n_nodes_ == 3


@pytest.mark.parametrize(
    "params",
    [{}, {"beta": 0.5, "capacity": 300}, {"arithmetic": "float"}, {"vigilance": 0, "epochs": 2}],
)
def test_artmap_with_labels_equals_supervised_art(params):
    data = bundled.pines()
    artmap, single = (
        kind(**data.params | params).fit(data.X_train[:3000], data.y_train[:3000])
        for kind in (FuzzyARTMAP, SupervisedART)
    )
    rest = data.X_train[3000:], data.y_train[3000:] + 8  # some classes are new
    np.testing.assert_equal(vars(artmap.learn(*rest)), vars(single.learn(*rest)))
    np.testing.assert_array_equal(artmap.weights_, single.weights_)
    np.testing.assert_array_equal(artmap.predict(data.X_test), single.predict(data.X_test))
    np.testing.assert_array_equal(
        artmap.map_field_, np.eye(len(single.classes_))[single.node_codes_]
    )


def test_artmap_approximates_a_function_in_chunks_or_at_once():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 2))
    y = np.column_stack([50 * np.sin(6 * X[:, 0]), X.sum(axis=1)])
    params = {"vigilance": 0.9, "input_range": (0, 1), "target_range": ([-50, 0], [50, 2])}
    whole = FuzzyARTMAP(**params, targets="analog", shuffle=False).fit(X[:2000], y[:2000])
    assert whole.score(X[2000:], y[2000:]) > 0.97
    assert whole.map_field_.shape == (whole.n_nodes_, whole.module_b_.n_nodes_)
    chunked = FuzzyARTMAP(**params, targets="analog")
    for rows in np.split(np.arange(2000), [1, 30, 900]):
        chunked.partial_fit(X[rows], y[rows])
    np.testing.assert_array_equal(chunked.map_field_, whole.map_field_)
    np.testing.assert_array_equal(chunked.predict(X), whole.predict(X))


def test_memberships_resonate_when_they_overlap_by_the_map_vigilance():
    model = FuzzyARTMAP(0.5, targets="memberships", map_vigilance=0.8, input_range=(0, 255))
    learned = model.learn([[10], [20], [30]], [[0.7, 0.3], [0.5, 0.5], [0.4, 0.6]])
    assert learned.outcome.tolist() == ["committed", "updated", "committed"]
    assert model.map_field_.tolist() == [[0.5, 0.3], [0.4, 0.6]]
    np.testing.assert_allclose(model.predict([[15]]), [[0.625, 0.375]])
    with pytest.raises(InputError, match="sum to 1"):
        model.learn([[10]], [[0.7, 0.7]])


@settings(max_examples=60)
@given(
    st.sampled_from([0.0, 0.3, 0.55, 0.8, 1.0]),
    st.sampled_from([0.001, 0.2, 1.0]),
    st.sampled_from([1, 5, 20]),
    st.sampled_from([0.2, 0.7]),
    st.integers(0, 2**32),
)
def test_art1_matches_the_oracle(vigilance, alpha, width, density, seed):
    X = np.random.default_rng(seed).random((80, width)) < density
    nodes, weights = oracle.art1(X.astype(int).tolist(), vigilance, alpha)
    model = ART1(vigilance, alpha, binarize=None, shuffle=False).fit(X)
    assert (model.labels_.tolist(), model.weights_.tolist()) == (nodes, weights)


def test_art1_binarizes_and_puts_zeros_in_no_cluster():
    model = ART1(0.7, binarize=5)
    learned = model.learn([[9, 9, 0], [5, 5, 5], [0, 0, 6]])
    assert learned.outcome.tolist() == ["committed", "ignored", "committed"]
    result = model.classify([[9, 9, 9], [9, 0, 0], [0, 0, 0]])
    assert (result.label.tolist(), result.familiar.tolist()) == ([0, 0, -1], [False, True, False])
    with pytest.raises(InputError, match="only 0 and 1"):
        ART1(binarize=None).fit([[0, 2]])
