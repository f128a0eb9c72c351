"""The commands that simulate a core. Most share one small model, as each core is compiled."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from artchip import load
from artchip.boards.plan import plan
from artchip.host.chip import Chip
from artchip.hw.sizing import size_core
from artchip.sim.virtual_board import VirtualBoard


@pytest.fixture
def trained(artchip, trees):
    artchip("train trees.csv -o m.json --vigilance 0.95 --capacity 40")


def test_verify(artchip, trained):
    result = artchip("verify m.json trees.csv --lanes 2 --json").json
    assert [result[key] for key in ("mismatches", "learned", "classified")] == [0, 90, 90]
    assert 0 < result["cycles_per_classify"] < result["latency_cycles"]


def test_verify_checks_a_folded_core_but_leaves_a_boards_shape_to_the_board(artchip, trained):
    plain, folded = (
        artchip(f"verify m.json trees.csv --lanes 2 --json {fold}").json
        for fold in ("", "--fold 2")
    )
    assert folded["mismatches"] == 0 and folded["latency_cycles"] > plain["latency_cycles"]
    assert "drop --prune" in artchip("verify m.json trees.csv --board ulx3s --prune", status=2).err


def test_verify_fails_on_a_difference_and_shows_it(artchip, trained, monkeypatch):
    classify = Chip.classify

    def faulty(self, X, level=None):
        result = classify(self, X, level)
        return replace(result, overlap=result.overlap + (np.arange(len(X)) == 7))

    monkeypatch.setattr(Chip, "classify", faulty)
    run = artchip("verify m.json trees.csv --lanes 2", status=1)
    assert "2 results differ" in run.out and "entry 7" in run.out


def test_verify_simulates_a_boards_core(artchip, trained):
    result = artchip("verify m.json trees.csv --board icebreaker --json").json
    assert (result["mismatches"], result["lanes"]) == (
        0,
        plan(load("m.json"), "icebreaker").spec.lanes,
    )
    assert "needs --board" in artchip("verify m.json trees.csv --fastest", status=2).err


def test_the_chip_classifies_as_the_model_does(artchip, trained):
    assert artchip("classify m.json trees.csv -o model.csv --reject 0.96 --json").json["rejected"]
    artchip("classify m.json trees.csv -o chip.csv --reject 0.96 --device sim --lanes 2")
    assert Path("chip.csv").read_text() == Path("model.csv").read_text()


def test_a_board_classifies_through_its_serial_port(artchip, trained):
    artchip("classify m.json trees.csv -o model.csv")
    with VirtualBoard(size_core(load("m.json"), 2)) as board:
        artchip("classify m.json trees.csv -o board.csv --baud 115200 --device", board.port)
    assert Path("board.csv").read_text() == Path("model.csv").read_text()


def test_the_chip_is_taught_as_the_model_is(artchip, trained, trees):
    trees.assign(height=trees.height[::-1].to_numpy(), kind="yew").to_csv("yew.csv", index=False)
    on_model = artchip("teach m.json yew.csv -o model.json --json").json
    on_chip = artchip("teach m.json yew.csv -o chip.json --json --device sim --lanes 2").json
    assert on_chip | {"model": "model.json"} == on_model and on_chip["committed"]
    assert np.array_equal(load("chip.json").weights_, load("model.json").weights_)
    assert load("chip.json").metadata_ == load("model.json").metadata_


def test_a_new_simulated_core_cannot_be_read(artchip):
    assert "artchip board" in artchip("read --device sim -o m.json", status=2).err


def test_a_float_model_has_no_core(artchip, trees):
    artchip("train trees.csv -o m.json --arithmetic float")
    assert "floating point" in artchip("verify m.json trees.csv", status=2).err


def test_demo(artchip):
    result = artchip("demo --json -o", Path("my demo")).json
    counts = [result[key] for key in ("mismatches", "learned", "classified", "nodes")]
    assert counts == [0, 5000, 21_025, 1431] and round(result["accuracy"], 4) == 0.795
    assert load(result["model"]).n_nodes_ == 1431
    assert any("module" in path.read_text() for path in Path(result["core"]).rglob("*.v"))
    assert Image.open(result["map"]).width > 500
    assert "soybean clean" in Path(result["report"]).read_text(encoding="utf-8")
