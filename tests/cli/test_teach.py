import numpy as np
import pytest

from artchip import load


@pytest.fixture
def ash(trees):
    """two.csv lacks the class that ash.csv holds."""
    trees[trees.kind != "ash"].to_csv("two.csv", index=False)
    trees[trees.kind == "ash"].iloc[:, ::-1].to_csv("ash.csv", index=False)
    return trees[trees.kind == "ash"]


def test_a_new_class_is_learned_as_partial_fit_learns_it(artchip, ash):
    artchip("train two.csv -o m.json --input-range 0,25 --vigilance 0.9")
    result = artchip("teach m.json ash.csv -o m2.json --test trees.csv --json").json
    old = load("m.json")
    assert result["committed"] == result["nodes"] - old.n_nodes_ == 30 - result["updated"]
    old.partial_fit(ash[["height", "girth"]], ash.kind)
    assert np.array_equal(load("m2.json").weights_, old.weights_)
    assert result["new_classes"] == ["ash"]
    assert result["before"]["recall"] == {"ash": 0, "elm": 1, "oak": 1}
    assert result["after"]["recall"] == {"ash": 1, "elm": 1, "oak": 1}


def test_a_full_memory_is_reported(artchip, ash):
    artchip("train two.csv -o m.json --input-range 0,25 --vigilance 0.7 --capacity 2")
    run = artchip("teach m.json ash.csv -o m.json")
    assert "30 were refused" in run.out and "memory full" in run.err
