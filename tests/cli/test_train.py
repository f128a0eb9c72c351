import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from artchip import SupervisedART, load
from artchip.boards.plan import plan
from artchip.data import bundled
from tests.data import rasters

HOSTILE = ["<script>alert(1)</script>", r"$\nonsense{$ & \"x\"", "_{{ 7*7 }} 逞"]


def test_statlog_gives_the_published_workload(artchip):
    options = "--vigilance 0.95 --input-range 0,255 --no-shuffle -o m.json --json"
    result = artchip("train", bundled.STATLOG_TRAIN, "--test", bundled.STATLOG_TEST, options).json
    assert [result[key] for key in ("nodes", "accuracy", "rows", "features")] == [
        597,
        0.876,
        4435,
        36,
    ]
    assert len(result["classes"]) == 6


def test_the_saved_model_learned_every_row_with_the_options_given(artchip, trees):
    options = "--beta 0.5 --bits 6 --memory stacks --stack-depth 9,8,7 --dynamics fixed --seed 3"
    artchip("train trees.csv -o m.json", options)
    X = trees[["height", "girth"]]
    params = {"bits": 6, "memory": "stacks", "stack_depth": [9, 8, 7], "dynamics": "fixed"}
    expected = SupervisedART(beta=0.5, random_state=3, **params).fit(X, trees.kind)
    assert np.array_equal(load("m.json").weights_, expected.weights_)
    assert load("m.json").predict(X).tolist() == trees.kind.tolist()


def test_accuracy_is_not_measured_on_training_rows(artchip):
    rng = np.random.default_rng(0)
    np.savez("noise.npz", X=rng.random((400, 3)), y=rng.integers(2, size=400))
    assert artchip("train noise.npz -o m.json --vigilance 1 --json").json["accuracy"] < 0.65


def test_a_scene_is_also_tested_on_regions_it_has_not_seen(artchip):
    data = bundled.PINES_SCENE, "--labels", bundled.PINES_LABELS
    result = artchip("train", *data, "-o m.json --vigilance 0.98 --json").json
    assert result["rows"] == 10_249
    assert 0.2 < result["region_accuracy"] < 0.7 < result["accuracy"]


def test_other_labels_of_the_same_scene_can_be_the_test(artchip, scene):
    top = np.arange(260)[:, None] < 100
    rasters.write(Path("top.tif"), scene[1] * top, nodata=0)
    # Right where they cover training pixels, and right for one class in three elsewhere.
    rasters.write(Path("all.tif"), np.where(top, scene[1], 4 - scene[1]))
    run = artchip(
        "train scene.tif --labels top.tif --test-labels all.tif -o m.json --vigilance 0.5"
    )
    assert "Accuracy 33.3% on 4,800 test pixels" in run.out
    assert "Left out 2,999 test pixels" in run.err


def test_a_test_of_nothing_but_training_rows_gives_way_to_folds(artchip):
    rng = np.random.default_rng(0)
    np.savez("noise.npz", X=rng.random((400, 3)), y=rng.integers(2, size=400))
    run = artchip("train noise.npz --test noise.npz -o m.json --vigilance 1 --json")
    assert run.json["accuracy"] < 0.6 and run.json["held_out"] == "rows"
    assert "also trained on" in run.err


def test_test_pixels_among_the_training_pixels_are_pointed_out(artchip, scene):
    odd = np.arange(260)[:, None] % 2
    for name, rows in ("odd.tif", odd), ("even.tif", 1 - odd):
        rasters.write(Path(name), (scene[1] * rows).astype(np.uint8), nodata=0)
    run = artchip("train scene.tif --labels odd.tif --test-labels even.tif -o m.json --vigilance 0")
    assert "100% of the test pixels touch a training pixel" in run.err


def test_one_polygon_a_class_gives_no_figure_for_new_ground(artchip, scene):
    boxes = [(rasters.box(10 * n, 0, 10 * n + 9, 200), {"class": n}) for n in range(3)]
    rasters.write_shapes(Path("y.geojson"), boxes)
    command = "train scene.tif --labels y.geojson -o m.json --vigilance 0.5"
    assert artchip(command, "--json").json["region_accuracy"] is None
    assert "No honest accuracy on new ground" in artchip(command).out


def test_groups_are_held_out_whole_by_every_command(artchip, wearers):
    options = "wearers.csv --group wearer --vigilance 0.95 --json"
    trained = artchip("train -o m.json", options).json
    swept = artchip("sweep --beta 1 --dynamics flying", options).json
    compared = artchip("compare --bits 8 --orders 2", options).json
    assert "wearer" not in trained["feature_names"] and trained["spread"] > 0
    assert trained["accuracy"] == swept["best"]["accuracy"] < 0.6
    assert compared["float"]["accuracy"] < 0.6
    assert artchip("train wearers.csv --vigilance 0.95 -o m.json --json").json["accuracy"] > 0.95


def test_groups_that_each_hold_a_class_give_no_figure(artchip, trees):
    trees.assign(site=trees.kind + " wood").to_csv("sites.csv", index=False)
    options = "sites.csv --target kind --group site"
    run = artchip("train -o m.json", options)
    assert "No honest accuracy is possible" in run.out and "Accuracy" not in run.out
    assert load("m.json").n_nodes_ == 3
    assert "two groups" in artchip("sweep", options, status=2).err


def test_the_default_is_no_worse_than_guessing(artchip):
    rng = np.random.default_rng(0)
    y = rng.random(500) < 0.2
    np.savez("noise.npz", X=rng.random((500, 4)), y=y.astype(int))
    result = artchip("train noise.npz -o m.json --json").json
    assert result["accuracy"] > 1 - y.mean() - 0.01 > result["tried"][0]["accuracy"]
    assert load("m.json").predict(rng.random((2000, 4))).mean() < 0.03
    assert load("m.json").budget == result["budget"] is not None


def test_the_smaller_model_wins_a_tie(artchip, trees):
    run = artchip("train trees.csv -o m.json")
    assert "Kept a fit with no budget" in run.out and "budget of 256 nodes, 100.0%" in run.out
    assert load("m.json").n_nodes_ == 3


@pytest.mark.parametrize("option", ["--vigilance auto", "--vigilance 0.9", "--budget 9"])
def test_nothing_else_is_tried_when_the_user_chose(artchip, trees, option):
    assert "Kept" not in artchip("train trees.csv -o m.json", option).out


@pytest.mark.parametrize("options", ["--vigilance auto", "--budget 12 --unfamiliar 0.2"])
def test_the_false_alarms_are_those_of_new_rows(artchip, options):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=6000)
    X = rng.normal(size=(6000, 4)) + 3 * y[:, None]
    np.savez("blobs.npz", X=X[:2000], y=y[:2000])
    reported = artchip("train blobs.npz -o m.json --json", options).json["false_alarms"]
    aim = 0.2 if "--unfamiliar" in options else 0.05
    flagged = np.mean(~load("m.json").classify(X[2000:]).familiar)
    assert (reported, flagged) == pytest.approx((aim, aim), rel=0.4)


def test_conflicting_rows_are_reported(artchip, trees):
    pd.concat([trees, trees[:2].assign(kind="yew")]).to_csv("twice.csv", index=False)
    assert re.search(r"\d rows have the same codes", artchip("train twice.csv -o m.json").err)


def test_budget(artchip):
    result = artchip("train", bundled.STATLOG_TEST, "--budget 24 -o m.json --json").json
    assert result["nodes"] <= 24 and result["accuracy"] > 0.8


def test_a_budgeted_report(artchip, trees):
    artchip("train trees.csv --budget 6 -o m.json --report r.html")
    assert "over 3 training orders" in Page("r.html").text


def test_a_lifelong_model_keeps_to_its_capacity(artchip, trees):
    artchip("train trees.csv --dynamics lifelong --capacity 9 -o m.json --report r.html")
    model = load("m.json")
    assert (model.rules_.dynamics, model.node_limits_) == ("lifelong", 9)
    assert model.score(trees[["height", "girth"]], trees.kind) == 1
    assert "lifelong dynamics" in Page("r.html").text


def test_a_board_sets_the_budget(artchip):
    run = artchip("train", bundled.STATLOG_TEST, "--features 13-24 --board icebreaker -o m.json")
    model = load("m.json")
    assert f"room for {model.capacity}." in run.err and model.n_nodes_ <= model.budget
    assert model.dynamics == "lifelong" and model.budget < model.capacity
    assert plan(model, "icebreaker").spec.capacity == model.capacity


def test_a_board_too_small_for_the_features_is_refused(artchip):
    np.savez("wide.npz", X=np.random.default_rng(0).random((6, 1000)), y=[0, 1] * 3)
    run = artchip("train wide.npz --bits 16 --board ice40_hx8k_b_evn -o m.json", status=2)
    assert "fewer features" in run.err and "--board ulx3s" in run.err


def test_a_column_named_label_may_have_a_row_for_each_class(artchip):
    Path("few.csv").write_text(
        "a,b,label\n" + "".join(f"{n % 7},{n % 5},k{n}\n" for n in range(15))
    )
    assert len(artchip("train few.csv -o m.json --json").json["classes"]) == 15


def test_voters_train_classify_and_learn(artchip, trees):
    artchip("train trees.csv --voters 3 --vigilance auto -o m.json --report r.html")
    assert len(load("m.json").estimators_) == 3
    trees.assign(height=trees.height[::-1].to_numpy(), kind="yew")[:9:3].to_csv(
        "yew.csv", index=False
    )
    artchip("teach m.json yew.csv -o m.json")
    for data in "trees.csv", "yew.csv":
        artchip("classify m.json", data, "-o out.csv")
        assert pd.read_csv("out.csv").eval("kind == predicted").all()


def test_clusters(artchip, trees, scene):
    result = artchip("train trees.csv --cluster --vigilance 0.8 -o m.json --json").json
    assert (result["nodes"], result["features"], result["accuracy"]) == (3, 2, None)
    artchip("classify m.json trees.csv -o out.csv")
    assert len(pd.read_csv("out.csv").groupby(["kind", "predicted"])) == 3
    assert artchip("teach m.json trees.csv -o m.json --json").json["updated"] == 90
    artchip("train scene.tif --cluster --vigilance 0.85 -o m.json --report r.html")
    assert len(artchip("classify m.json scene.tif -o map.tif --json").json["counts"]) == 3
    assert "--budget" in artchip("train trees.csv --cluster --budget 3 -o m.json", status=2).err


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_keeps_names_as_text(artchip, scene):
    boxes = [
        (rasters.box(10 * n, top, 10 * n + 9, top + 5), {"class": HOSTILE[n]})
        for n in range(3)
        for top in (1, 50)
    ]
    rasters.write_shapes(Path("y.geojson"), boxes)
    rasters.write(Path("scene.tif"), scene[0], names=["<b>red</b>", "<a href=x>", "b"])
    run = artchip("train scene.tif --labels y.geojson -o m.json --report r.html")
    page = Page("r.html")
    assert "warning" not in run.err
    assert not page.tags & {"script", "a", "link"}
    assert len(page.links) == 2 and all(link.startswith("data:image/png") for link in page.links)
    for text in (
        *HOSTILE,
        "<b>red</b>",
        "regions held out",
        "false alarms",
        "Decision tree",
        "8 bits",
    ):
        assert text in page.text
    assert re.search(r"icebreaker\s+yes", page.text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vigilance 2", "vigilance must be"),
        ("--vigilance high", "vigilance must be"),
        ("--unfamiliar 5", "unfamiliar must be"),
        ("--unfamiliar 0.1 --vigilance 0.9", "leave out --unfamiliar"),
        ("--bits 17", "bits must be"),
        ("--input-range 5,x", "--input-range takes numbers"),
        ("--memory stacks --capacity 9", "stack_depth"),
        ("--target colour", "no column 'colour'"),
        ("--features height,kind", "holds the labels"),
        ("--labels trees.csv", "a table takes --target"),
        ("--report trees.csv", "would overwrite trees.csv"),
        ("--report m.json", "would overwrite m.json"),
    ],
)
def test_bad_usage_leaves_files_as_they_were(artchip, trees, options, message):
    Path("m.json").write_text("old")
    run = artchip("train trees.csv -o m.json --json", options, status=2)
    assert message in run.err and not run.out
    assert Path("m.json").read_text() == "old" and len(pd.read_csv("trees.csv")) == 90


def test_the_model_is_saved_even_if_its_report_cannot_be(artchip, trees, tmp_path):
    artchip("train trees.csv --vigilance 0.8 -o model.json --report trees.csv/page.html", status=2)
    assert (tmp_path / "model.json").exists()


def test_a_lifelong_model_takes_a_share_of_false_alarms_at_any_vigilance(artchip, trees):
    artchip("train trees.csv --dynamics lifelong --vigilance 0.9 --unfamiliar 0.1 -o model.json")
    assert load("model.json").unfamiliar == 0.1
