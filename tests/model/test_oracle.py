"""The vectorised search against the naive one."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from artchip import SupervisedART
from artchip.model import network
from artchip.model.labels import assign_codes
from artchip.model.plain import Node, Oracle
from artchip.model.rules import THESIS_DYNAMICS, Choice, Commit, Memory


@st.composite
def networks(draw):
    params = {
        "vigilance": draw(st.sampled_from([0.0, 0.55, 0.8, 0.93, 1.0])),
        "beta": draw(st.sampled_from([1.0, 0.5, 0.15, 0.001])),
        "alpha": draw(st.sampled_from([0.001, 0.1, 1.0, 1e-12])),
        "memory": draw(st.sampled_from(Memory)),
        "commit": draw(st.sampled_from(Commit)),
        "choice": draw(st.sampled_from(Choice)),
        "bits": draw(st.sampled_from([1, 2, 4, 8, 13, 16])),
        "frac_bits": draw(st.sampled_from([0, 2, 8])),
    }
    if params["memory"] == "tags":
        params["capacity"] = draw(st.sampled_from([None, 1, 33]))
    else:
        params["stack_depth"] = draw(st.sampled_from([None, 2, [40, 0, 3]]))
    return params


def rows_of(classified):
    columns = vars(classified).values()
    return list(zip(*(column.tolist() for column in columns), strict=True))


def for_oracle(X, params):
    return (X if params["arithmetic"] == "fixed" else X / (2 ** params["bits"] - 1)).tolist()


@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
@pytest.mark.parametrize("dynamics", THESIS_DYNAMICS)
@settings(max_examples=25)
@given(networks(), st.sampled_from([1, 2, 3, 7]), st.integers(0, 2**32))
def test_learning_and_classifying_match(dynamics, arithmetic, params, features, seed):
    params = params | {"dynamics": dynamics, "arithmetic": arithmetic}
    rng, top = np.random.default_rng(seed), 2 ** params["bits"] - 1
    # Drawn from few values, so that ties and repeats are common at any width.
    X = rng.choice([0, top, *rng.integers(top + 1, size=6)], (130, features))
    y = assign_codes([], rng.integers(3, size=110))[1]
    oracle, rows = Oracle(**params), for_oracle(X, params)
    expected = [oracle.learn(row, tag) for row, tag in zip(rows[:110], y, strict=True)]

    clf = SupervisedART(**params, input_range=(0, top))
    learned = clf.learn(X[:110], y)
    assert list(zip(learned.outcome, learned.node, strict=True)) == expected
    assert clf.weights_.tolist() == [node.weights for node in oracle.nodes]
    assert clf.node_codes_.tolist() == [node.tag for node in oracle.nodes]
    assert clf.node_numbers_.tolist() == [node.number for node in oracle.nodes]
    for level in None, 0.55:
        answers = [oracle.classify(row, level) for row in rows[110:]]
        assert rows_of(clf.classify(X[110:], level)) == answers


@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
@settings(max_examples=30)
@given(networks(), st.sampled_from([1, 2, 5]), st.sampled_from([161, 1100]), st.integers(0, 2**32))
def test_pruning_never_changes_a_winner(arithmetic, params, features, nodes, seed):
    params = params | {"arithmetic": arithmetic, "capacity": None, "stack_depth": None}
    rng, top = np.random.default_rng(seed), 2 ** params["bits"] - 1
    X = rng.integers(top + 1, size=(2100, features))
    oracle, rows = Oracle(**params), for_oracle(X, params)
    # Small boxes, a few of them crossed, around some of the rows.
    weights = np.array([oracle.input(row) for row in rows[-nodes:]])
    weights = weights - oracle.one * rng.choice([0, 0.02, 0.1, -0.02], weights.shape)
    weights = weights.clip(0, oracle.one).astype(int if oracle.fixed else float)
    blank = SupervisedART(**params, input_range=(0, top)).fit(X[:1], [0])
    clf = blank.with_nodes(weights, rng.integers(3, size=nodes), [0, 1, 2])

    scanned = rows_of(clf.classify(X[:1000]))
    assert clf._state.network._index is None
    assert rows_of(clf.classify(X))[:1000] == scanned
    assert clf._state.network._index is not None
    columns = clf.weights_.tolist(), clf.node_codes_, clf.node_numbers_
    oracle.nodes = list(map(Node, *columns))
    assert [oracle.classify(row) for row in rows[:3]] == scanned[:3]


def test_choices_that_float64_cannot_tell_apart():
    params = {"vigilance": 0.0, "alpha": 1e-9, "bits": 16, "frac_bits": 8}
    oracle = Oracle(**params)
    inputs = oracle.input([40000] * 15)
    n = sum(inputs)
    # S = N for both, so T = N / (1 + 4N), and N differs by one part in 250 million.
    weights = [[inputs[0] - 1, *inputs[1:]], inputs]
    assert (n - 1) / (1 + 4 * (n - 1)) == n / (1 + 4 * n)
    blank = SupervisedART(**params, input_range=(0, 65535)).fit([[0] * 15], [0])
    assert blank.with_nodes(weights, [0, 1], ["a", "b"]).predict([[40000] * 15]) == ["b"]


@pytest.mark.parametrize("arithmetic", ["fixed", "float"])
@settings(max_examples=30)
@given(
    networks(), st.sampled_from(THESIS_DYNAMICS[:3]), st.sampled_from([2, 5]), st.integers(0, 2**32)
)
def test_pruning_never_changes_what_is_learned(arithmetic, params, dynamics, features, seed):
    rng, top = np.random.default_rng(seed), 2 ** params["bits"] - 1
    X, y = rng.integers(top + 1, size=(6000, features)), rng.integers(3, size=6000)
    params = params | {"arithmetic": arithmetic, "dynamics": dynamics, "input_range": (0, top)}
    params["capacity" if params["memory"] == "tags" else "stack_depth"] = 1500
    results = []
    for sort_from in 1, np.inf:
        with patch.multiple(network, _SORT_ROWS=sort_from, _SORT_AFTER=1):
            clf = SupervisedART(**params)
            parts = [vars(clf.learn(X[i : i + 500], y[i : i + 500])) for i in range(0, 6000, 500)]
        assert bool(clf._state.network._sorted.rows) == (sort_from == 1)
        results.append([parts, clf.weights_, clf.node_codes_, vars(clf.classify(X[:50]))])
    np.testing.assert_equal(*results)
