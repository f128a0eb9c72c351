"""A scene gives the same pixels however its bands are masked, named, scaled or sampled."""

from dataclasses import replace

import numpy as np
import pytest
import rasterio
from rasterio.enums import ColorInterp, Resampling
from rasterio.transform import Affine

from artchip.data.samples import read_samples
from artchip.data.scenes.scene import open_scene
from artchip.errors import InputError
from tests.data.rasters import NORTH, WEST, fields, write

VALUES = fields()[0]
PIXELS = VALUES.reshape(3, -1).T


@pytest.mark.parametrize(
    ("bands", "opaque", "nodata"), [(4, 65535, None), (2, 1, None), (3, 255, 9)]
)
def test_an_alpha_band_masks_any_number_of_bands(source, bands, opaque, nodata):
    alpha = np.full((1, 20, 30), opaque, "uint16")
    alpha[:, :2], alpha[:, 2:6] = 0, (opaque + 1) // 2  # a feathered edge
    about = {"colorinterp": [ColorInterp.undefined] * bands + [ColorInterp.alpha]}
    values = np.concatenate([fields(bands=bands)[0], alpha])
    write(source.paths[0], values, about=about, nodata=nodata)
    assert read_samples(source).X.shape == (540, bands)


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ("B2,B3,B8A", "B02,B03,B8a"),
        ("B2,B3,B4", "SR_B2,SR_B3,SR_B4"),
        ("Band 2,Band 3,Band 4", "B02_10m,B03_10m,B04_10m"),
        ("green,red,NIR", "Green band,Red band,Near infrared"),
        ("B2 green,B3 red,B4 nir", "B3 green,B4 red,B5 nir"),
    ],
)
def test_respelled_bands_are_found_in_any_order(source, trained, given):
    write(source.paths[0], VALUES, trained.split(","))
    schema = read_samples(source).schema
    write(source.paths[0], VALUES[::-1], given.split(",")[::-1])
    assert np.array_equal(read_samples(source, schema).X, PIXELS)


@pytest.mark.parametrize("given", ["B4,B3,B2", "rot,gruen,blau", "nir,swir1,swir2"])
def test_names_that_cannot_be_matched_are_not_taken_by_place(source, given):
    write(source.paths[0], VALUES, ["blue", "green", "red"])
    schema = read_samples(source).schema
    write(source.paths[0], VALUES, given.split(","))
    with pytest.raises(InputError, match="--bands"):
        read_samples(source, schema)
    assert np.array_equal(read_samples(replace(source, bands="1-3"), schema).X, PIXELS)


def test_names_that_say_nothing_are_taken_by_place(source):
    write(source.paths[0], VALUES, ["2019-04", "2019-05", "2019-06"])
    schema = read_samples(source).schema
    write(source.paths[0], VALUES, ["2020-04", "2020-05", "2020-06"])
    assert np.array_equal(read_samples(source, schema).X, PIXELS)


def scaled(source, values, scale, offset):
    write(source.paths[0], values, about={"scales": [scale] * 3, "offsets": [offset] * 3})
    return source


@pytest.mark.parametrize(
    ("trained", "values", "given"),
    [
        (1e-4, VALUES + np.uint16(1000), (1e-4, -0.1)),
        (1e-4, VALUES * 1e-4, (1, 0)),
        (1e-4, VALUES, (1, 0)),
        (1, VALUES, (1e-4, 0)),
        (1, VALUES * np.uint16(4), (0.25, 0)),
    ],
    ids=["new offset", "true values", "tags lost", "tags gained", "new scale"],
)
def test_a_scene_is_read_in_the_units_of_training(source, trained, values, given):
    schema = read_samples(scaled(source, VALUES, trained, 0)).schema
    assert pytest.approx(PIXELS) == read_samples(scaled(source, values, *given), schema).X


def test_units_that_nothing_settles_are_refused(source):
    schema = read_samples(source).schema
    with pytest.raises(InputError, match="true scale and offset"):
        read_samples(scaled(source, VALUES + np.uint16(1000), 1e-4, -0.1), schema)


@pytest.mark.parametrize("step", [2, 6])
def test_coarse_bands_are_repeated_on_the_finest_grid(tmp_path, monkeypatch, step):
    monkeypatch.setattr("artchip.data.scenes.scene._WINDOW_VALUES", 1)
    fine = fields(301, 263)[0][0]
    coarse = fine[: 301 - step : step, ::step].copy()  # short of the last row, past the last column
    coarse[0, 0] = 0
    wide = Affine(30 * step, 0, WEST, 0, -30 * step, NORTH)
    paths = (
        write(tmp_path / "c.tif", coarse, transform=wide, nodata=0),
        write(tmp_path / "f.tif", fine),
    )
    scene = open_scene(list(paths))
    expected = np.pad(coarse.repeat(step, 0).repeat(step, 1), [(0, 1), (0, 0)])[:, :263]
    windows = list(scene.windows())
    assert len(windows) == 4
    for window in windows:
        (repeated, own), valid = scene.read(window)
        assert np.array_equal(repeated * valid, expected[window.toslices()])
        assert np.array_equal(own, fine[window.toslices()])


def test_a_thinned_scene_ignores_old_overviews(source):
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open(source.paths[0], "r+") as raster:
        raster.build_overviews([2], Resampling.nearest)
    with rasterio.open(source.paths[0], "r+") as raster:
        raster.write(np.full_like(VALUES, 7))
    assert (open_scene(source.paths).read(shape=(10, 15))[0] == 7).all()
