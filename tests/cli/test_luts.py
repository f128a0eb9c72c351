"""Fitting a frozen model to a number of LUTs."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from artchip import SupervisedART, load
from artchip.boards.flow.harness import Design
from artchip.boards.sizing import luts
from artchip.boards.sizing.luts import WithinLuts, logic_for
from artchip.boards.synthesis import synthesise
from artchip.data import bundled


def estimate(model):
    """The logic of a model's nodes, counted plainly."""
    logic = logic_for(model.format_, 0)
    pairs = [list(zip(*np.split(node, 2), strict=True)) for node in model.weights_]
    tables = {(feature, pair) for node in pairs for feature, pair in enumerate(node)}
    own = sum(logic.node + sum(logic.adder[pair] for pair in node) for node in pairs)
    return own + sum(logic.table[pair] for _, pair in tables)


def test_a_trained_core_fits_and_beats_a_tree(artchip, tmp_path):
    data = bundled.statlog()
    trained = artchip(
        "train", bundled.STATLOG_TRAIN, "--test", bundled.STATLOG_TEST,
        "--luts 1500 --bits 4 -o model.json --json",
    ).json  # fmt: skip
    artchip("generate model.json --frozen -o core")
    verilog = (tmp_path / "core" / "artchip_core.v").read_text()
    used = synthesise(Design(verilog, "artchip_core"), "ulx3s").resources
    assert 1200 < used.luts <= trained["luts"] <= 1500
    assert used.brams == used.dsps == 0
    tree = DecisionTreeClassifier(random_state=0).fit(data.X_train, data.y_train)
    assert trained["accuracy"] > tree.score(data.X_test, data.y_test)
    assert (load("model.json").weights_ == 0).mean() > 0.6


@pytest.mark.parametrize("bits", [2, 4, 5])
def test_idle_features_lose_their_terms(bits):
    X = np.random.default_rng(0).random((1200, 12))
    y = (X[:, 0] > 0.5) + 2 * (X[:, 7] > 0.5)
    fit = WithinLuts(SupervisedART(bits=bits), 700).fit(X[:800], y[:800], effort=0.25)
    model = fit.network_
    assert estimate(model) <= logic_for(model.format_, 700).total
    assert set(model.node_labels_) == {0, 1, 2, 3}
    assert model.score(X[800:], y[800:]) > 0.9
    assert (np.delete(model.weights_, [0, 7, 12, 19], axis=1) == 0).mean() > 0.8


def test_a_core_that_synthesises_too_large_is_fitted_again(monkeypatch):
    data, counts = bundled.statlog(), []

    def count(model):
        counts.append(500 + 1.5 * estimate(model))
        return counts[-1]

    monkeypatch.setattr(luts, "frozen_luts", count)
    fit = WithinLuts(SupervisedART(bits=3), 1500).fit(data.X_train[::4], data.y_train[::4])
    assert counts[0] > 1500 > counts[-1] == fit.luts_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--luts 300", "at least 511 LUTs"),
        ("--luts 900 --bits 8", "2 to 6 bits"),
        ("--luts 900 --choice weber --voters 3", "drop --voters and --choice"),
        ("--luts 900 --dynamics lifelong", "drop --dynamics"),
        ("--luts 900 --board ulx3s", "drop --board"),
        ("--luts 900 --window 4", "--window"),
    ],
)
def test_what_cannot_work_is_refused(artchip, trees, options, message):
    assert message in artchip("train trees.csv -o model.json", options, status=2).err


def test_widths_that_cannot_part_the_classes_are_not_tried():
    y = np.arange(600) % 3
    X = np.random.default_rng(0).normal(size=(600, 20)) + np.array([0, 5, 5000])[y, None]
    assert luts.usable_bits(X, y, 1000) == [4, 3, 5]
