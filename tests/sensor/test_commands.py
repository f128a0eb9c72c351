from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from artchip import load
from artchip.data.source import Source
from artchip.data.tables import formats
from artchip.errors import InputError
from artchip.host.notes import Notes
from artchip.hw.sizing import size_core
from artchip.sim.virtual_board import Storage
from artchip.workflows.holdout import hold_out
from artchip.workflows.recordings import read_recording
from tests.integration.folders import simulate
from tests.sensor.recordings import machines

TRAIN = "train noise.csv --window 32 --hop 10 --vigilance 0.9 -o model.json --json"


@pytest.fixture
def trained(artchip):
    machines().to_csv("noise.csv", index=False)
    return artchip(TRAIN, "--group unit --report report.html").json


def test_a_recording_is_learned_scored_and_taught_in_windows(artchip, trained):
    assert (trained["rows"], trained["held_out"], trained["accuracy"]) == (9 * 37, "groups", 1)
    assert 8 <= trained["features"] == load("model.json").n_features_in_ <= 40
    machines(seed=1).to_csv("new.csv", index=False)
    assert artchip("evaluate model.json new.csv --json").json["accuracy"] == 1
    machines(["knock"]).to_csv("knock.csv", index=False)
    assert artchip("evaluate model.json knock.csv --json").json["unfamiliar"] > 0.9
    assert artchip("teach model.json knock.csv -o more.json --json").json["rows"] == 3 * 37
    assert artchip("evaluate more.json knock.csv --json").json["accuracy"] == 1


def test_fractions_times_and_a_test_file(artchip):
    for seed, name in enumerate(["noise.csv", "test.csv"]):
        frame = machines(seed=seed)
        frame.assign(x=frame.x / 1000, t=frame.index / 50)[["t", *frame]].to_csv(name, index=False)
    run = artchip(TRAIN, "--test test.csv --max-features 3")
    assert "x by 8192" in run.err and "t (times)" in run.err and "unit (hardly" in run.err
    assert (run.json["accuracy"], run.json["features"]) == (1, 3)


def test_clusters_need_no_labels(artchip):
    machines()[["x", "y"]].to_csv("noise.csv", index=False)
    assert artchip(TRAIN, "--cluster").json["nodes"] >= 3
    assert artchip("classify model.json noise.csv -o out.csv --json").json["classified"] == 357


@pytest.mark.parametrize("group", [None, "unit"])
def test_no_window_spans_a_seam_or_shares_a_step_across_a_split(tmp_path, group):
    frame = machines(steps=300)
    frame["x"] = frame.index.to_numpy(float)
    frame.insert(0, "time", pd.to_datetime(frame.index + 9 * (frame.index >= 1000), unit="s"))
    frame.loc[100, "y"] = None
    frame.to_csv(tmp_path / "a.csv", index=False)
    windows = read_recording(Source([tmp_path / "a.csv"], features="x,y", group=group), 64, 3, True)
    assert "before row 1002" in " ".join(windows.notes)
    first, last = (windows.schema.features.index(f"x_{end}") for end in ("min", "max"))
    starts, ends = windows.X[:, first], windows.X[:, last]
    assert (ends - starts == 63).all() and (starts // 300 == ends // 300).all()
    assert not ((starts < 1000) & (ends >= 1000)).any() and 1000 in starts
    splits = hold_out(windows, 0, 10_000).splits
    assert len(splits) >= 3
    for split in splits:
        assert abs(split.X_train[:, first, None] - split.X_test[:, first]).min() >= 64


@pytest.mark.parametrize("suffix", ["csv", "npz"])
def test_pieces_give_the_answers_of_the_whole(artchip, trained, monkeypatch, suffix):
    frame = machines(steps=150, seed=2).astype({"x": float})
    frame["clock"] = frame.index + 5 * (frame.index >= 700)
    frame.loc[[99, 333, *range(1000, 1120)], "x"] = np.nan
    frame.to_csv("new.csv", index=False)
    np.savez_compressed("new.npz", **{x: np.array(frame[x].tolist()) for x in frame})
    runs = [(0, 99), (100, 333), (334, 450), (450, 700), (700, 900), (900, 1000), (1120, 1350)]
    starts = np.concatenate([np.arange(a, b - 31, 10) for a, b in runs])
    model = load("model.json")
    X = model.front_end_.transform(frame[["x", "y"]].fillna(0), starts)
    for rows in 50, 1 << 16:
        monkeypatch.setattr(formats, "PIECE_ROWS", rows)
        run = artchip(f"classify model.json new.{suffix} -o out.csv")
        assert "122 rows with missing values" in run.err and "1 gap in clock" in run.err
        out = pd.read_csv("out.csv")
        assert (out.first_row == starts + 1 + (suffix == "csv")).all()
        assert (out.state == frame.state.to_numpy()[starts + 31]).all()
        assert (out.predicted == model.predict(X)).all()
        assert (out.distance == model.classify(X).distance).all()


def test_what_cannot_make_windows_is_explained(artchip, trained):
    machines()[:20].to_csv("short.csv", index=False)
    machines().assign(y=lambda x: x.y.where(x.index % 9 > 0)).to_csv("holes.csv", index=False)
    machines()[:810].to_csv("brief.csv", index=False)
    for command, message in [
        ("classify model.json short.csv -o out.csv", "needs 32 time steps in a row"),
        ("classify model.json holes.csv -o out.csv", "longest stretch has 8"),
        ("evaluate model.json holes.csv", "longest stretch has 8"),
        ("train brief.csv --window 32 -o out.csv", "class rattle has no stretch"),
        ("train noise.csv --hop 4 -o out.csv", "add --window"),
    ]:
        assert message in artchip(command, status=2).err


def test_verify_and_generate_take_raw_samples(artchip, trained):
    assert artchip("verify model.json noise.csv --lanes 1 --json").json["mismatches"] == 0
    artchip("generate model.json -o core --lanes 1 --bus axi")
    assert "sample_value" in Path("core/artchip_core.v").read_text()
    assert "each window of 32 time steps" in Path("core/artchip_core.md").read_text()
    sources = (Path(f"core/artchip_core{ending}.v").resolve() for ending in ("_tb", ""))
    assert simulate(*sources)[1].startswith("PASS")


def test_a_board_refuses_a_model_that_its_front_end_was_not_built_for(trained):
    model = load("model.json")
    storage = Storage.programmed(model, size_core(model, 1))
    notes = Notes(None, storage.layout)
    notes._read_flash = lambda at, size: storage.flash.cells[at : at + size].tobytes()
    notes.check_loadable(model)
    loud = model.front_end_.transform(30 * machines(["hum"], 1)[["x", "y"]])
    assert model.widen(loud, ["loud"] * len(loud))
    with pytest.raises(InputError, match="another input range"):
        notes.check_loadable(model)


def test_the_demo_flags_learns_and_keeps_a_new_exercise(artchip):
    story = artchip("demo --sensor -o demo --json").json
    before, taught, restored = story["stages"].values()
    assert story["mismatches"] == 0 and restored == taught
    assert before["new_flagged"] > 0.8 > 0.1 > before["known_flagged"]
    assert taught["new_right"] > 0.9 and taught["known_right"] > before["known_right"] - 0.05
