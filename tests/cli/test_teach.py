from pathlib import Path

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
    assert "Not learned, for want of room: ash" in run.out and "New classes" not in run.out
    assert load("m.json").classes_.tolist() == ["elm", "oak"]


def test_each_row_is_counted_once_among_voters(artchip, ash):
    artchip("train two.csv -o m.json --input-range 0,25 --vigilance 0.9 --voters 3")
    result = artchip("teach m.json ash.csv -o m2.json --json").json
    assert result["updated"] + result["committed"] == result["rows"] == 30


def test_a_class_is_forgotten_with_or_without_a_lesson(artchip, ash):
    artchip("train trees.csv -o m.json --input-range 0,25 --vigilance 0.9")
    assert artchip("teach m.json --forget ash -o m2.json --json").json["forgotten"] == ["ash"]
    assert np.array_equal(load("m2.json").weights_, load("m.json").forget("ash").weights_)
    again = artchip("teach m.json ash.csv --forget ash --forget elm -o m3.json --json").json
    assert again["new_classes"] == ["ash"] and load("m3.json").classes_.tolist() == ["ash", "oak"]
    assert "no class 'fir'" in artchip("teach m.json --forget fir -o m4.json", status=2).err
    assert "nothing to teach" in artchip("teach m.json -o m4.json", status=2).err


def test_a_model_that_has_forgotten_every_class_is_taught_afresh(artchip, ash):
    artchip("train two.csv -o m.json --input-range 0,25 --vigilance 0.9")
    forget = "teach m.json --forget oak --forget elm --json"
    assert artchip(forget, "ash.csv -o m2.json").json["new_classes"] == ["ash"]
    assert artchip(forget, "-o empty.json --test two.csv").json["after"]["accuracy"] == 0
    result = artchip("teach empty.json trees.csv -o m3.json --test trees.csv --json").json
    assert result["before"]["recall"] == {"ash": 0, "elm": 0, "oak": 0}
    assert result["after"]["accuracy"] == 1


def test_classes_beyond_the_range_are_told_apart(artchip, trees):
    artchip("train trees.csv -o m.json --vigilance 0.9")
    top = trees.height.max()
    giants = trees[:20].assign(height=[2 * top, 3 * top] * 10, kind=["fir", "Ash"] * 10)
    giants.to_csv("giants.csv", index=False)
    assert artchip("teach m.json giants.csv -o m2.json --json").json["widened"]
    for table in giants, trees:
        assert load("m2.json").score(table[["height", "girth"]], table.kind) == 1
    giants.assign(height=giants.height * 1e4, girth=giants.height * 1e4).to_csv(
        "absurd.csv", index=False
    )
    artchip("teach m.json absurd.csv -o m3.json", status=2)
    assert not Path("m3.json").exists()
