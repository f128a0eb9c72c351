from dataclasses import replace

import numpy as np
import pyogrio
import pytest
import rasterio
from rasterio import warp
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine
from scipy import ndimage

from artchip.data import bundled
from artchip.data.samples import Source, read_samples
from artchip.data.scenes.matching import match
from artchip.data.scenes.scene import open_scene
from artchip.errors import InputError
from tests.data.rasters import CRS, NORTH, WEST, box, fields, write, write_shapes

VALUES, LABELS = fields()
PIXELS = VALUES.reshape(3, -1).T


def said(samples):
    return " ".join(samples.notes)


def test_pines():
    samples = read_samples(Source([bundled.PINES_SCENE], labels=bundled.PINES_LABELS))
    pixels, labels = bundled.pines_scene()
    assert (pixels[labels > 0] == samples.X).all() and (samples.y == labels[labels > 0]).all()


def test_bands_may_differ_in_type_and_nodata_and_zero_is_a_value(tmp_path, source):
    one, two, three = VALUES[0].copy(), VALUES[1].astype("int16"), VALUES[2].astype("float32")
    one[0, 0], one[0, 1], two[0, 2], two[0, 3] = 0, 255, -9999, 255
    three[0, 4], three[0, 5] = np.nan, -3.4e38
    paths = [
        write(tmp_path / f"LT5_2024_B{n}.tif", band, nodata=nodata)
        for n, band, nodata in [(1, one, 255), (2, two, -9999), (3, three, -3.4e38)]
    ]
    samples = read_samples(replace(source, paths=paths))
    assert samples.pixels[:3].tolist() == [0, 3, 6]
    assert (samples.X[0, 0], samples.X[1, 1]) == (0, 255)
    assert samples.schema.features == ["B1", "B2", "B3"]


def test_a_fourth_band_is_data_unless_it_is_a_mask(tmp_path, source):
    values = fields(bands=4)[0]
    values[3, 0] = 0
    with rasterio.open(write(source.paths[0], values)) as raster:
        assert raster.colorinterp[3].name == "alpha"
    assert read_samples(source).X.shape == (600, 4)
    values[3, 1:] = 255
    write(source.paths[0], values)
    assert read_samples(source).X.shape == (570, 3)


def test_bands_are_chosen_and_found_again(tmp_path, source):
    def scene(*names):
        return open_scene([write(tmp_path / f"x_{name}.tif", VALUES[0]) for name in names])

    chosen = read_samples(replace(source, bands="3,1"))
    assert (PIXELS[:, [2, 0]] == chosen.X).all()
    assert [b.index for b in match(open_scene(source.paths), chosen.schema, None).bands] == [3, 1]
    write(source.paths[0], VALUES, ["B1", "B2", "B3"])
    schema = read_samples(source).schema
    assert match(scene("B3", "B9", "B1", "B2"), schema, None).names == ["B1", "B2", "B3"]
    for names in ("B2", "B3", "B4"), ("a", "b"):
        with pytest.raises(InputError, match="--bands"):
            match(scene(*names), schema, None)


def test_windows_cover_each_pixel_once(tmp_path, monkeypatch):
    monkeypatch.setattr("artchip.data.scenes.scene._WINDOW_VALUES", 1)
    values, labels = fields(300, 600)
    source = Source([write(tmp_path / "s.tif", values)], labels=write(tmp_path / "y.tif", labels))
    assert len(list(open_scene(source.paths).windows())) == 6
    assert np.array_equal(read_samples(source).X, values.reshape(3, -1).T)


def test_labels_on_a_coarser_grid_that_covers_a_part(source):
    write(source.labels, LABELS[:10:2, ::2] - 1, transform=Affine(60, 0, WEST, 0, -60, NORTH))
    assert np.array_equal(read_samples(source).y, LABELS[:10].ravel() - 1)


def test_labels_in_another_crs(source):
    (west, east), (north, _) = warp.transform(CRS, "EPSG:4326", [WEST, WEST + 900], [NORTH] * 2)
    transform = Affine((east - west) / 30, 0, west, 0, -0.001, north + 0.005)
    write(source.labels, LABELS, crs="EPSG:4326", transform=transform)
    assert np.array_equal(read_samples(source).y, LABELS.ravel())


def test_zero_is_a_class_unless_someone_says_otherwise(source):
    write(source.labels, LABELS // 3)
    assert "--unlabelled 0" in said(read_samples(source))
    assert read_samples(replace(source, unlabelled=0)).classes == [1]


@pytest.mark.parametrize("suffix", [".geojson", ".shp", ".gpkg"])
def test_polygons(tmp_path, source, suffix):
    records = [
        (box(0, 0, 4, 2), {"cover": "corn", "n": 1}),
        (box(3, 0, 8, 1), {"cover": "hay", "n": 2}),
    ]
    path = write_shapes(tmp_path / "in.geojson", records)
    meta, _, shapes, columns = pyogrio.raw.read(path)
    path = tmp_path / f"y{suffix}"
    pyogrio.raw.write(path, shapes, columns, meta["fields"], crs=CRS, geometry_type="Polygon")
    with pytest.raises(InputError, match="--label-field; it has cover, n"):
        read_samples(replace(source, labels=path))
    samples = read_samples(replace(source, labels=path, label_field="cover"))
    assert samples.pixels.tolist() == [0, 1, 2, 4, 5, 6, 7, 30, 31, 32, 33]
    assert samples.y.tolist() == ["corn"] * 3 + ["hay"] * 4 + ["corn"] * 4
    assert "1 pixel where classes overlap" in said(samples)


def test_points_in_degrees(tmp_path, source):
    points = [{"type": "Point", "coordinates": (WEST + x, NORTH - 45)} for x in (15, 615, 9000)]
    records = [
        (warp.transform_geom(CRS, "EPSG:4326", p), {"class": n}) for n, p in enumerate(points)
    ]
    samples = read_samples(replace(source, labels=write_shapes(tmp_path / "y.json", records, None)))
    assert (samples.pixels.tolist(), samples.y.tolist()) == ([30, 50], [0, 1])
    assert "shape of class 2" in said(samples)


def test_a_class_lost_to_nodata_is_named(tmp_path, source):
    write(source.paths[0], np.where(LABELS == 1, 0, VALUES), nodata=0)
    records = [(box(0, 0, 5, 5), {"class": "water"}), (box(20, 0, 25, 5), {"class": "wood"})]
    samples = read_samples(replace(source, labels=write_shapes(tmp_path / "y.geojson", records)))
    assert "Nodata removes the whole of class water" in said(samples)


def test_refusals_name_the_cause(tmp_path, source):
    far = Affine(30, 0, 0, 0, -30, 0)
    (tmp_path / "text.tif").write_text("no raster")
    (tmp_path / "cut.tif").write_bytes(source.paths[0].read_bytes()[:900])
    metres = write_shapes(tmp_path / "m.geojson", [(box(0, 0, 5, 5), {"class": 1})], None)
    for change, message in [
        ({"labels": None}, "needs --labels"),
        ({"labels": write(tmp_path / "far.tif", LABELS, transform=far)}, "no label falls"),
        ({"labels": write(tmp_path / "real.tif", LABELS / 2)}, "whole numbers"),
        ({"labels": write(tmp_path / "3.tif", VALUES)}, "3 bands"),
        ({"labels": write(tmp_path / "p.tif", LABELS[1:], crs=None, transform=None)}, "georef"),
        ({"labels": metres}, "CRS"),
        ({"paths": [*source.paths, source.labels]}, "cannot be a band"),
        ({"paths": [*source.paths, tmp_path / "far.tif"]}, "not on the grid"),
        ({"paths": [tmp_path / "text.tif"]}, "cannot be opened"),
        ({"paths": [tmp_path / "cut.tif"]}, "damaged"),
        ({"bands": "4"}, "no band '4'"),
    ]:
        with pytest.raises(InputError, match=message):
            read_samples(replace(source, **change))


def test_regions_are_scipys_connected_patches():
    labels = bundled.pines_scene()[1]
    pixels = np.flatnonzero(labels)
    ours = read_samples(Source([bundled.PINES_SCENE], labels=bundled.PINES_LABELS)).groups
    patches = sum(
        ndimage.label(labels == n, np.ones((3, 3)))[0] * 20 + n * (labels == n)
        for n in range(1, 17)
    )
    theirs = patches.ravel()[pixels]
    assert len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True)))


def test_nodata_does_not_cut_a_field_in_two(tmp_path, source):
    write(source.paths[0], np.where(np.arange(20)[:, None] == 5, 0, VALUES), nodata=0)
    samples = read_samples(source)
    assert np.array_equal(samples.groups, samples.y - 1)
    boxes = box(0, 0, 4, 9), box(2, 7, 4, 12), box(4, 0, 8, 9)  # two overlap, and one only abuts
    records = [(shape, {"class": 1, "farm": "x"}) for shape in boxes]
    drawn = replace(source, labels=write_shapes(tmp_path / "y.geojson", records))
    samples = read_samples(drawn)
    assert np.array_equal(samples.groups, samples.positions[:, 1] >= 4)
    assert not read_samples(replace(drawn, group="farm")).groups.any()


def test_test_pixels_that_were_trained_on_are_found_in_a_crop(tmp_path, source):
    training = read_samples(source)
    training = training.take(training.positions[:, 1] < 12)
    moved = Affine(30, 0, WEST + 300, 0, -30, NORTH)
    crop = replace(source, paths=[write(tmp_path / "c.tif", VALUES[:, :, 10:], transform=moved)])
    test = read_samples(crop)
    assert np.array_equal(test.seen_in(training), test.positions[:, 1] < 2)


def test_shapes_that_label_nothing_are_counted(tmp_path, source):
    boxes = box(0, 0, 4, 2), box(-9, 0, -5, 2), box(40, 0, 50, 2), box(9.1, 0, 9.2, 2)
    path = write_shapes(tmp_path / "y.geojson", [(shape, {"class": 1}) for shape in boxes])
    notes = said(read_samples(replace(source, labels=path)))
    assert "3 of 4 shapes label no pixel: 2 off the scene, and 1 between" in notes


def test_control_points_place_a_scene_or_are_refused(tmp_path, source):
    def swath(bend):
        corners = (0, 0, 0), (0, 30, 0), (20, 0, 0), (20, 30, bend)
        points = [
            GroundControlPoint(r, c, WEST + 30 * c + b, NORTH - 30 * r) for r, c, b in corners
        ]
        return [write(tmp_path / "swath.tif", VALUES, transform=None, gcps=points)]

    shapes = write_shapes(tmp_path / "y.geojson", [(box(2, 1, 4, 2), {"class": 1})])
    assert read_samples(Source(swath(0), labels=shapes)).pixels.tolist() == [32, 33]
    for labels in shapes, source.labels:
        with pytest.raises(InputError, match="control points"):
            read_samples(Source(swath(300), labels=labels))
