import os
import re
import resource
import signal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.shutil

from artchip import ART1, SupervisedART, load
from artchip.workflows.answers import Classifier
from tests.data import rasters


def written(path="out.csv"):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def listing():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.fixture
def mapped(artchip, scene):
    artchip("train scene.tif --labels labels.tif -o m.json --vigilance 0.9")
    return scene


def test_each_row_gets_an_answer_beside_its_other_columns(artchip, trees):
    artchip("train trees.csv -o m.json --vigilance auto")
    trees.loc[1, "girth"] = np.nan
    trees[["girth", "id", "height"]].assign(predicted="old").to_csv("new.csv", index=False)
    result = artchip("classify m.json new.csv -o out.csv --json").json
    out = written()
    assert list(out) == ["id", "predicted (2)", "predicted", "match", "status", "distance"]
    assert out.id.tolist() == trees.id.tolist()
    assert out.predicted.tolist() == trees.kind.mask(trees.girth.isna(), "").tolist()
    assert (out.status[1], result["missing"], result["classified"]) == ("missing", 1, 89)


def test_rejection_cannot_be_taken_for_a_class_called_unknown(artchip, trees):
    trees.replace("oak", "unknown").to_csv("trees.csv", index=False)
    artchip("train trees.csv -o m.json --vigilance 0.92")
    Path("new.csv").write_text("height,girth\n2,2\n-3,5.5\n")
    for option, answer, status in [
        ("", "unknown", "unfamiliar"),
        ("--reject", "", "rejected"),
        ("--reject 0.1", "unknown", "familiar"),
    ]:
        run = artchip("classify m.json", option, "new.csv -o out.csv")
        assert written()[["predicted", "status"]].to_numpy().tolist() == [
            ["unknown", "familiar"],
            [answer, status],
        ]
        assert run.err.count("1 value outside the input range") == 1
    assert "0 to 1" in artchip("classify m.json new.csv -o out.csv --reject 2", status=2).err


def test_formulas_stay_text(artchip, trees):
    hostile = trees.replace({"oak": "=cmd|'/c calc'!A1", "elm": "-1", "ash": "@SUM(1)"})
    hostile.assign(**{"+name": "-2+3"}).to_csv("trees.csv", index=False)
    artchip("train trees.csv --target kind -o m.json --vigilance auto")
    artchip("classify m.json trees.csv -o out.csv")
    assert written().predicted[:3].tolist() == ["'=cmd|'/c calc'!A1", "-1", "'@SUM(1)"]
    assert written()["'+name"][0] == "'-2+3"


def test_a_model_fitted_in_python(artchip, trees):
    X = trees[["girth", "height"]] * [1, -1]
    X.assign(kind=trees.kind).to_csv("new.csv", index=False)
    for rows in X.to_numpy(), X[["height", "girth"]]:
        SupervisedART().fit(rows, trees.kind).save("m.json")
        assert "warning" not in artchip("classify m.json new.csv -o out.csv").err
        assert written().predicted.tolist() == trees.kind.tolist()


def test_a_model_without_boxes_is_refused(artchip, trees):
    ART1().fit(np.eye(2)).save("m.json")
    assert "ART1" in artchip("classify m.json trees.csv -o out.csv", status=2).err


def test_the_class_map(artchip, mapped):
    target = Path("my maps (2)/é.tif")
    result = artchip("classify m.json scene.tif --json -o", target).json
    with rasterio.open(target) as raster:
        assert (raster.crs, raster.transform) == (rasters.CRS, rasters.TRANSFORM)
        assert raster.profile["tiled"] and raster.profile["compress"] == "lzw"
        assert len({raster.colormap(1)[value] for value in (1, 2, 3)}) == 3
        classes = raster.read(1, masked=True)
    assert np.flatnonzero(classes.mask).tolist() == [0] and (classes == mapped[1]).all()
    assert result["counts"] == {"1": 2599, "2": 2600, "3": 2600}


def test_a_window_of_nodata(artchip, mapped):
    mapped[0][:, :256] = 255
    rasters.write(Path("new.tif"), mapped[0], nodata=255)
    result = artchip("classify m.json new.tif -o map.tif --json").json
    assert (result["classified"], result["missing"]) == (4 * 30, 256 * 30)


def test_match_levels_and_rejection_on_a_map(artchip, mapped):
    values = mapped[0]
    values[0, 5] = 0
    rasters.write(Path("new.tif"), values)
    artchip("classify m.json new.tif -o map.tif --match --reject 0.8")
    expected = load("m.json").classify(values.reshape(3, -1).T, level=0.8)
    with rasterio.open("map.tif") as raster:
        classes, levels = raster.read().reshape(2, -1)
        unknown = int(raster.tags(1)["UNKNOWN_VALUE"])
        assert levels * raster.scales[1] == pytest.approx(expected.overlap / 765, abs=1e-4)
    assert 0 < (classes == unknown).sum() < 100
    assert np.array_equal(classes, np.where(expected.familiar, expected.label, unknown))


@pytest.mark.parametrize("labels", [[0, 254, 255], [-1, 5, 70_000], ["<b>", "a & b", "é"]])
def test_no_class_takes_the_value_of_nodata_or_unknown(artchip, scene, labels):
    X, y = scene[0][:, 1:].reshape(3, -1).T, np.array(labels)[scene[1][1:].ravel() - 1]
    SupervisedART(vigilance=0.8).fit(X, y).save("m.json")
    artchip("classify m.json scene.tif -o map.tif")
    with rasterio.open("map.tif") as raster:
        tags, values = raster.tags(1), raster.read(1)[1, ::10].tolist()
        assert not {raster.nodata, int(tags["UNKNOWN_VALUE"])} & set(values)
    assert [tags[f"CLASS_{value}"] for value in values] == [str(label) for label in labels]
    if values != labels:
        names = [node.text for node in ElementTree.parse("map.tif.aux.xml").iter("Category")]
        assert names[1:] == [str(label) for label in labels]


def test_a_cluster_writes_the_same_map(artchip, mapped, scheduler):
    artchip("classify m.json scene.tif -o here.tif")
    before = scheduler.scheduler.n_tasks
    artchip("classify m.json scene.tif -o there.tif --scheduler", scheduler.scheduler_address)
    assert scheduler.scheduler.n_tasks >= before + 2
    assert Path("here.tif").read_bytes() == Path("there.tif").read_bytes()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_the_old_map(artchip, mapped, monkeypatch, stop):
    Path("map.tif").write_text("old")
    before, answer = listing(), Classifier.answer
    # A job started in the background inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupted(self, X):
        if len(X) < 1000:  # the second window
            os.kill(os.getpid(), stop)
        return answer(self, X)

    monkeypatch.setattr(Classifier, "answer", interrupted)
    artchip("classify m.json scene.tif -o map.tif --jobs 1", status=130)
    assert listing() == before


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.9, 0.999])
@pytest.mark.parametrize(("data", "output"), [("scene.tif", "map.tif"), ("x.npz", "out.csv")])
def test_a_full_disk_leaves_the_old_output(artchip, mapped, data, output, share):
    np.savez("x.npz", X=mapped[0].reshape(3, -1).T[1:])
    command = f"classify m.json {data} -o {output} --match"
    artchip(command)
    before, limits = listing(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * len(before[output])), limits[1]))
    try:
        run = artchip(command, status=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert re.search("disk full|too large", run.err) and listing() == before


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("m.json scene.tif -o scene.tif", "would overwrite"),
        ("m.json scene.tif -o link.tif", "would overwrite"),
        ("m.json scene.tif -o m.json", "would overwrite"),
        ("m.json scene.tif -o map.csv", "GeoTIFF"),
        ("m.json labels.tif -o map.tif", "reads 3 bands"),
        ("m.json trees.csv -o out.xlsx", "CSV or TSV"),
        ("trees.csv scene.tif -o map.tif", "trees.csv"),
    ],
)
def test_refusals(artchip, mapped, trees, command, message):
    Path("link.tif").symlink_to("scene.tif")
    before = listing()
    assert message in artchip("classify", command, status=2).err
    assert listing() == before


def test_carried_cells_stay_as_typed_and_distance_is_the_models(artchip, trees):
    artchip("train trees.csv -o m.json --vigilance 0.9")
    X = np.random.default_rng(0).uniform(0, 24, (240, 2)).round(1)
    carried = {"zip": ["10001"] * 239 + ["00501"], "release": "1.10", "ok": "TRUE"}
    carried["key"] = ["", *["9007199254740993"] * 239]
    pd.DataFrame(X, columns=["height", "girth"]).assign(**carried).to_csv("new.csv", index=False)
    artchip("classify m.json new.csv -o out.csv")
    assert written()[list(carried)].equals(written("new.csv")[list(carried)])
    expected = load("m.json").classify(pd.read_csv("new.csv")[["height", "girth"]]).distance
    assert expected.any() and written().distance.tolist() == [str(steps) for steps in expected]


def test_a_calibrated_model_rejects_what_lies_between_or_beyond_its_classes(artchip, trees):
    artchip("train trees.csv -o m.json --vigilance auto")
    Path("new.csv").write_text("height,girth\n2,2\n2,22\n7,7\n5000,5000\n")
    artchip("classify m.json new.csv -o out.csv --reject")
    assert written().predicted.tolist() == ["oak", "", "", ""]


def legend(artchip, model):
    artchip("classify", model, "scene.tif -o map.tif")
    with rasterio.open("map.tif") as raster:
        tags = {name: int(tag[6:]) for tag, name in raster.tags(1).items() if "CLASS" in tag}
        return {name: (value, raster.colormap(1)[value][:3]) for name, value in tags.items()}


def test_a_class_keeps_its_value_and_colour_as_others_come_and_go(artchip, scene):
    shapes = [(rasters.box(10 * n, 1, 10 * n + 9, 9), {"class": c}) for n, c in enumerate("cba")]
    rasters.write_shapes(Path("old.geojson"), shapes[:2])
    rasters.write_shapes(Path("new.geojson"), shapes[2:])
    artchip("train scene.tif --labels old.geojson -o m.json --vigilance 0.9 --input-range 0,255")
    before = legend(artchip, "m.json")
    artchip("teach m.json scene.tif --labels new.geojson -o m.json")
    after = legend(artchip, "m.json")
    assert after == before | {"a": (3, after["a"][1])}
    assert len({colour for _, colour in after.values()}) == 3
    model = load("m.json")
    model.forget("b")
    model.save("m.json")
    assert legend(artchip, "m.json") == {name: after[name] for name in "ac"}


def test_a_label_raster_gives_names_and_colours(artchip, scene):
    colours = {1: (0, 90, 0), 2: (200, 200, 0), 3: (0, 0, 200)}
    rasters.write(Path("y.tif"), scene[1] % 3, tags={"CLASS_1": "wood"}, colours=colours, nodata=0)
    rasters.write(
        Path("z.tif"), scene[1] // 3, tags={"CLASS_1": "sea"}, colours={1: colours[3]}, nodata=0
    )
    artchip("train scene.tif --labels y.tif -o m.json --vigilance 0.9 --input-range 0,255")
    artchip("teach m.json scene.tif --labels z.tif -o m.json")
    expected = {"wood": (1, colours[1]), "2": (2, colours[2]), "sea": (3, colours[3])}
    assert legend(artchip, "m.json") == expected


def test_teaching_files_a_twin_by_where_its_rows_lie(artchip, trees):
    artchip("train trees.csv -o m.json --vigilance auto")
    Path("new.csv").write_text("height,girth,kind\n" + "2,2,Oak\n2,22,ELM\n" * 3)
    assert artchip("teach m.json new.csv -o m.json --json").json["new_classes"] == ["ELM"]


@pytest.mark.parametrize("option", ["TIFF_USE_OVR", "USE_RRD"])
def test_a_new_map_loses_the_old_ones_pyramids(artchip, mapped, option):
    artchip("classify m.json scene.tif -o map.tif")
    before = set(listing())
    with rasterio.Env(**{option: True}), rasterio.open("map.tif", "r+") as raster:
        raster.build_overviews([2])
    assert set(listing()) > before
    artchip("classify m.json scene.tif -o map.tif")
    assert set(listing()) == before


@pytest.mark.parametrize(
    "command",
    [
        "classify m.json s.vrt -o scene.tif",
        "teach m.json s.vrt --labels labels.tif -o scene.tif",
        "train labels.tif --labels y.vrt --test s.vrt --test-labels y.vrt -o scene.tif",
    ],
)
def test_no_output_replaces_the_source_of_a_vrt(artchip, mapped, command):
    rasterio.shutil.copy("scene.tif", "s.vrt", driver="VRT")
    rasterio.shutil.copy("labels.tif", "y.vrt", driver="VRT")
    before = listing()
    assert "would overwrite" in artchip(command, status=2).err
    assert listing() == before
