"""Each network against its equations, and against code that shares nothing with it."""

import numpy as np
import pytest
from artlib import GaussianART as Artlib
from artlib.optimized.backends.cpp import cppGaussianARTMAP
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.preprocessing import minmax_scale

from artchip import ART1, ART2, ART3, FuzzyART, GaussianART, SupervisedART, TaggedART
from artchip.data import bundled
from artchip.model.family.art3 import trace
from bench.family import ROW, WEIGHTS


def shuffled(load):
    X, y = load(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return X[order], y[order]


@pytest.mark.parametrize(("load", "vigilance"), [(load_iris, 0.1), (load_wine, 1e-4)])
def test_gaussian_art_finds_artlibs_categories(load, vigilance):
    X = minmax_scale(shuffled(load)[0]).clip(0, 1)
    sigma = np.linspace(0.1, 0.2, X.shape[1])
    ours = GaussianART(vigilance, sigma, shuffle=False).fit(X)
    theirs = Artlib(vigilance, sigma, alpha=1e-300).fit(X)
    assert 5 < ours.n_nodes_ < len(X) / 2
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_array_equal(ours.predict(X[:30]), theirs.predict(X[:30]))
    weights = np.array(theirs.W)
    np.testing.assert_allclose(
        np.hstack([ours.means_, ours.deviations_]), weights[:, : 2 * X.shape[1]], atol=1e-12
    )
    np.testing.assert_array_equal(ours.counts_, weights[:, -1])


def test_tagged_gaussian_art_equals_artlibs_gaussian_artmap():
    data = bundled.pines()
    X, y, sigma = data.X_train[:1500] / 255, data.y_train[:1500], np.full(6, 0.05)
    ours = TaggedART(GaussianART(1e-3, sigma, shuffle=False)).fit(X, y)
    _, weights, labels = cppGaussianARTMAP.fit(
        X, y.astype(np.int32), 1e-3, 1e-300, sigma, "MT+", 1e-300, None, None
    )
    np.testing.assert_array_equal(ours.node_labels_, labels)
    np.testing.assert_allclose(ours.weights_[:, :6], np.array(weights)[:, :6], atol=1e-12)


def test_tagged_gaussian_art_is_accurate_by_default():
    data = bundled.statlog()
    assert TaggedART().fit(data.X_train, data.y_train).score(data.X_test, data.y_test) >= 0.89


def test_gaussian_art_is_unmoved_by_units_and_by_a_thousand_features():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = rng.normal(size=(40, 1000)) + 10 * y[:, None]
    for units in 1, np.logspace(-30, 30, 1000):
        model = GaussianART(shuffle=False).fit(X * units)
        np.testing.assert_array_equal([model.labels_, model.predict(X * units)], [y, y])


@pytest.mark.parametrize("beta", [1.0, 0.5])
def test_tagged_fuzzy_art_is_supervised_art(beta):
    X, y = shuffled(load_digits)
    X, y, params = X[:600], y[:600], {"vigilance": 0.6, "beta": beta, "input_range": (0, 16)}
    ours = TaggedART(FuzzyART(**params, epochs=2)).fit(X, y)
    chips = SupervisedART(**params, epochs=2, arithmetic="float").fit(X, y)
    np.testing.assert_allclose(ours.weights_, chips.weights_)
    np.testing.assert_array_equal(ours.predict(X[:, ::-1]), chips.predict(X[:, ::-1]))


@pytest.mark.parametrize("module", [ART1(0.6, binarize=8), ART2(), ART3(), GaussianART(1e-20)])
def test_tags_of_one_class_change_nothing(module):
    X = load_digits().data[:80]
    tagged = TaggedART(module).fit(X, np.zeros(len(X)))
    assert 3 < tagged.n_nodes_ < len(X)
    np.testing.assert_array_equal(tagged.weights_, module.fit(X).weights_)


@pytest.mark.parametrize("module", [ART2(theta=0), ART3(theta=0), GaussianART(sigma=9)])
def test_a_wrong_class_splits_a_category(module):
    X, y = [[10, 8], [10, 7], [8, 10], [7, 10]], list("aabb")
    assert module.set_params(shuffle=False).fit(X).n_nodes_ == 1
    tagged = TaggedART(module).fit(X, y)
    assert tagged.node_labels_.tolist() == ["a", "b"]
    assert tagged.predict(X).tolist() == y


def art2_by_its_equations(X, vigilance, theta, a=10, b=10, c=0.1, d=0.9):
    """With the paper's list of reset nodes, and Euler steps of the weights."""

    def unit(x):
        return x / (1e-12 + np.linalg.norm(x))

    def settled(row, u, z, iterations):
        for _ in range(iterations):
            x, q = unit(row + a * u), unit(u + d * z)
            u = unit(x * (x >= theta) + b * q * (q >= theta))
        return u

    nodes, labels, blank = [], [], np.zeros(X.shape[1])
    for row in map(unit, X):
        u = settled(row, blank, blank, 10)
        for node in [*np.argsort([-u @ z for z in nodes]), len(nodes)]:
            z = [*nodes, blank][node]
            p = u + d * z
            if np.linalg.norm(u + c * p) / (1 + c * np.linalg.norm(p)) >= vigilance:
                break
        u = settled(row, u, z, 10)
        for _ in range(1500):
            z = z + 5 * d * (u + d * z - z)
            u = settled(row, u, z, 1)
        nodes[node : node + 1] = [z]
        labels.append(node)
    return labels, nodes


def test_art2_follows_its_equations():
    X = np.random.default_rng(3).random((12, 5))
    labels, nodes = art2_by_its_equations(X, 0.95, 0.25)
    model = ART2(0.95, 0.25, shuffle=False).fit(X)
    assert 2 < len(nodes) < 9
    assert model.labels_.tolist() == labels
    np.testing.assert_allclose(model.weights_, nodes, atol=0.02)
    np.testing.assert_allclose(np.linalg.norm(model.weights_, axis=1), 10)


@pytest.mark.parametrize("kind", [ART2, ART3])
def test_only_direction_counts_and_a_blank_row_has_no_node(kind):
    X = np.array([[1, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 1, 1], [1, 1, 0.1, 0]])
    for scales in 1, np.logspace(-200, 200, 5)[:, None]:
        model = kind(shuffle=False).fit(X * scales)
        assert model.labels_.tolist() == model.predict(X).tolist() == [0, -1, 1, 2, 0]


def visits(search):
    active = search.node >= 0
    return search.node[active & (search.node != np.roll(search.node, 1))].tolist()


def test_art3_tries_the_large_weights_again_and_again_and_settles_on_the_parallel_ones():
    search = trace(ROW, WEIGHTS, 0.98)
    order = visits(search)
    assert order[:8] == [0, 1, 2, 3] * 2
    assert order.index(4) == len(order) - 1
    assert (search.node[search.time > 0.4] == 4).all()
    assert (search.match[search.time > 0.4] > 0.999).all()


def test_art3_stays_on_the_first_node_at_a_lower_vigilance():
    search = trace(ROW, WEIGHTS, 0.9)
    assert (search.node[2:] == 0).all()
    assert 0.9 < search.match[-1] < 0.98


@pytest.mark.parametrize("vigilance", [0.98, 0.9999])
def test_art3_gives_equal_rows_one_node(vigilance):
    assert ART3(vigilance).fit(np.tile([0.75, 0.39, 0.31, 0.31, 0.31], (5, 1))).n_nodes_ == 1


def test_art3_learns_without_losing_a_graded_pattern():
    X = np.tile([5.9, 2.8, 4.3, 1.3], (1000, 1))
    assert ART3(theta=0).fit(X).n_nodes_ == 1
    # A faint feature that is in no later row dies away.
    X = np.vstack([[1, 1, 0.35], np.tile([1, 1, 0], (50, 1))])
    first, last = (ART3(theta=0.1, shuffle=False).fit(rows).weights_ for rows in (X[:1], X))
    assert last.shape == first.shape
    assert (last[0, 2::3] < 0.8 * first[0, 2::3]).all()
