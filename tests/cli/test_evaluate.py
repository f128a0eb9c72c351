from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rasterio.transform import Affine
from sklearn import metrics

from artchip import load
from artchip.data import bundled
from tests.cli.test_train import HOSTILE, Page
from tests.data import rasters


def test_a_table_scores_as_scikit_learn_scores_it(artchip):
    artchip("train", bundled.STATLOG_TRAIN, "--vigilance 0.9 -o m.json")
    result = artchip("evaluate m.json", bundled.STATLOG_TEST, "--json").json
    frame = pd.read_csv(bundled.STATLOG_TEST)
    truth, answers = frame.pop("class"), load("m.json").classify(frame)
    assert result["accuracy"] == metrics.accuracy_score(truth, answers.label)
    assert result["kappa"] == pytest.approx(metrics.cohen_kappa_score(truth, answers.label))
    assert result["confusion"] == metrics.confusion_matrix(truth, answers.label).tolist()
    assert result["unfamiliar"] == np.mean(~answers.familiar) > 0
    theirs = metrics.classification_report(truth, answers.label, output_dict=True)
    assert list(result["classes"]) == sorted(set(truth))
    for label, measures in result["classes"].items():
        assert list(measures.values()) == pytest.approx(list(theirs[label].values()))


def test_a_class_that_the_model_lacks_counts_as_wrong(artchip, trees):
    artchip("train trees.csv --vigilance 0.5 -o m.json")
    trees.replace("oak", HOSTILE[0]).to_csv("other.csv", index=False)
    run = artchip("evaluate m.json other.csv --report r.html")
    assert "Accuracy 66.7%" in run.out and "has no class" in run.err
    page = Page("r.html")
    assert HOSTILE[0] in page.text and "kappa" in page.text and "script" not in page.tags


@pytest.mark.parametrize(
    ("crs", "transform", "area"),
    [
        (rasters.CRS, rasters.TRANSFORM, 900),
        ("EPSG:2263", Affine(10, 0, 10**6, 0, -10, 200_000), 3.048**2),  # in feet
        ("EPSG:4326", Affine(1e-4, 0, 10, 0, -1e-4, 60.013), 5.580 * 11.141),
        (None, Affine.identity(), None),
    ],
)
def test_areas_are_those_of_the_whole_map(artchip, crs, transform, area):
    values, labels = rasters.fields(260, 30)
    values[0, 0, 0], labels[50:] = 255, 0
    rasters.write(Path("scene.tif"), values, nodata=255, crs=crs, transform=transform)
    rasters.write(Path("y.tif"), labels, nodata=0, crs=crs, transform=transform)
    artchip("train scene.tif --labels y.tif --vigilance 0.5 -o m.json")
    classes = artchip("evaluate m.json scene.tif --labels y.tif --json").json["classes"]
    assert [(one["support"], one["pixels"]) for one in classes.values()][:2] == [
        (499, 2599),
        (500, 2600),
    ]
    assert classes["2"]["area_m2"] == (area and pytest.approx(2600 * area, rel=0.001))


def test_a_scenes_page_has_its_maps_and_areas(artchip, scene):
    artchip("train scene.tif --labels labels.tif --vigilance 0.5 -o m.json")
    run = artchip("evaluate m.json scene.tif --labels labels.tif --report r.html")
    page = Page("r.html")
    assert "234.00" in run.out and "234.00" in page.text and len(page.links) == 1


def test_the_chip_scores_as_the_model_does(artchip, trees):
    artchip("train trees.csv --vigilance 0.9 -o m.json")
    trees.assign(girth=trees.girth[::-1].to_numpy()).to_csv("other.csv", index=False)
    command = "evaluate m.json other.csv --json"
    on_chip = artchip(command, "--device sim --lanes 2").json
    assert on_chip == artchip(command).json and 0 < on_chip["unfamiliar"] < 1


def test_what_cannot_be_scored_is_refused(artchip, trees):
    artchip("train trees.csv --cluster -o clusters.json")
    assert "use classify" in artchip("evaluate clusters.json trees.csv", status=2).err
    artchip("train trees.csv --vigilance 0.5 -o m.json")
    trees.drop(columns=["id", "kind"]).to_csv("bare.csv", index=False)
    assert "--target" in artchip("evaluate m.json bare.csv", status=2).err
    assert "would overwrite" in artchip("evaluate m.json trees.csv --report m.json", status=2).err
