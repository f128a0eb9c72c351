import pandas as pd
from PIL import Image

from artchip.data import bundled
from tests.cli.test_train import Page

SWEEP = "sweep trees.csv --vigilance 0.5,0.99 --beta 1 --dynamics flying,fixed --json"


def test_compare_names_the_narrowest_format_within_floats_spread(artchip):
    options = "--bits 2,8,16 --frac-bits 0,8 --orders 3 --vigilance 0.9 --max-rows 300 --json"
    run = artchip("compare", bundled.STATLOG_TRAIN, options)
    rows = {(row["bits"], row["frac_bits"]): row for row in run.json["formats"]}
    assert list(rows) == [(2, 0), (2, 8), (8, 0), (8, 8), (16, 0)] and "16 + 8" in run.err
    assert run.json["narrowest"] == rows[8, 0] and rows[8, 0]["bits_per_node"] == 2 * 36 * 8
    assert rows[2, 0]["agreement"] < 0.9 < rows[8, 0]["agreement"]
    assert len(pd.read_csv("out/compare.csv")) == 6
    assert Image.open("out/compare.png").width > 500


def test_sweep_gives_the_same_results_on_a_cluster(artchip, trees, scheduler):
    here = pd.DataFrame(artchip(SWEEP, "-o here").json["results"])
    before = scheduler.scheduler.n_tasks
    artchip(SWEEP, "-o there --scheduler", scheduler.scheduler_address)
    assert scheduler.scheduler.n_tasks >= before + 4
    columns = ["dynamics", "vigilance", "beta", "accuracy", "nodes"]
    assert (here[columns] == pd.read_csv("there/sweep.csv")[columns]).all(axis=None)
    assert here.nodes[0] == 3 < here.nodes[1] and (here.fit_seconds > 0).all()


def test_a_sweep_of_one_setting(artchip, trees):
    assert "100.00%" in artchip("sweep trees.csv --vigilance 0.9 --beta 1 --dynamics fixed").out


def test_the_lifelong_rule_is_swept_once(artchip, trees):
    options = "--vigilance 0.5,0.9 --beta 1 --dynamics lifelong,flying --capacity 12 --json"
    first, *others = artchip("sweep trees.csv", options).json["results"]
    assert (first["dynamics"], first["vigilance"], first["beta"]) == ("lifelong", None, None)
    assert first["accuracy"] == 1 and first["nodes"] <= 12 and len(others) == 2
    assert "here: --dynamics lifelong\n" in artchip("sweep trees.csv --dynamics lifelong").out


def test_the_lifelong_rule_is_compared_with_its_widest_format(artchip, trees):
    result = artchip("compare trees.csv --dynamics lifelong --bits 1,8 --orders 2 --json").json
    assert (result["float"]["bits"], result["float"]["accuracy"]) == (16, 1)
    assert result["narrowest"]["bits"] == 8 and len(result["formats"]) == 6


def test_no_vigilance_is_given_for_the_lifelong_rule(artchip, trees):
    run = artchip("compare trees.csv --dynamics lifelong --bits 8 --frac-bits 2 --orders 2")
    assert run.out.startswith("Under the lifelong rule")
    artchip("train trees.csv --dynamics lifelong --vigilance auto -o m.json --report r.html")
    page = Page("r.html").text
    assert "Number formats" in page and "ρ" not in page


def test_a_bad_setting_is_refused(artchip, trees):
    assert "dynamics must be" in artchip("sweep trees.csv --dynamics fixed,fast", status=2).err
    assert "bits must be" in artchip("compare trees.csv --bits 8,40", status=2).err
