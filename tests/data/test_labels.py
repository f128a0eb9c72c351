"""Labels stay as typed, and mean the right one of a model's classes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyogrio
import pytest

from artchip.data.labels import Known
from artchip.data.samples import Source, read_samples
from artchip.errors import InputError
from tests.data.rasters import box, fields, write, write_shapes

LABELS = fields()[1]


def table(*classes):
    """Each class is its label, its centre and its number of rows."""
    noise = np.random.default_rng(0).normal
    rows = [f"{noise(at):.3f},{label}\n" for label, at, count in classes for _ in range(count)]
    return "v,class\n" + "".join(rows)


@pytest.mark.parametrize(
    "labels",
    ["1.1 1.10", "7 007", "1.0 1.5", "1000 1e3", "True TRUE", "1 +1", "1 9007199254740993.5"],
)
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("suffix", ["csv", "arff"])
def test_labels_stay_as_typed_wherever_they_first_appear(read, labels, order, suffix):
    first, second = labels.split()[::order]
    text = table((first, 0, 250), (second, 30, 100))
    if suffix == "arff":
        text = text.replace("v,class", "@attribute v real\n@attribute class string\n@data")
    assert read(text, f"t.{suffix}").y.tolist() == [first] * 250 + [second] * 100


def test_a_dozen_dotted_codes_are_classes(read):
    codes = [f"2.{n}" for n in range(1, 13)]
    assert read(table(*((code, 0, 20) for code in codes))).classes == codes


def test_a_rare_spelling_is_a_slip_only_among_the_rows_of_the_usual_one(read):
    assert read(table(("AABB", 0, 100), ("aabb", 0, 8), ("x", 9, 9))).classes == ["AABB", "x"]
    assert read(table(("AABB", 0, 100), ("aabb", 20, 8))).classes == ["AABB", "aabb"]


def test_a_workbooks_text_and_dates_stay_as_shown(tmp_path):
    columns = {"day": pd.Timestamp("2024-01-31"), "v": [1.5, 2.5] * 2, "class": ["007", 7] * 2}
    pd.DataFrame(columns).to_excel(path := tmp_path / "t.xlsx", index=False)
    samples = read_samples(Source([path], group="day"))
    assert samples.classes == ["007", "7"]


@pytest.mark.parametrize(
    ("classes", "label", "recognised", "meant"),
    [
        (["AABB", "x"], "aabb", False, "aabb"),
        (["AABB", "x"], "aabb", True, "AABB"),
        (["1.1", "x"], "1.10", False, "1.10"),
        (["1.5", "x"], "1.50", True, "1.5"),
        (["1.0", "1.5"], "1.0", False, "1.0"),
        (["1.0", "1.5"], "2.0", False, "2.0"),
        (["NA", "EU"], "NA", False, "NA"),
        ([1, 2], "2.0", False, 2),
        ([True, False], "True", False, True),
    ],
)
def test_a_twin_joins_a_class_only_if_the_model_recognises_it(
    read, classes, label, recognised, meant
):
    known = Known(classes, recognises=lambda rows, label: recognised)
    assert read(table((label, 0, 5)), known=known, target="class").classes == [meant]


def test_a_padded_number_is_not_filed_under_the_plain_one(read):
    with pytest.raises(InputError, match="'007' is not one"):
        read(table(("007", 0, 5), (8, 9, 5)), known=Known([7, 8], recognises=lambda *_: False))


def test_rasters_are_matched_by_name_before_number(source):
    write(source.labels, LABELS, tags={"CLASS_1": "marsh", "CLASS_2": "sand", "CLASS_3": "wood"})
    samples = read_samples(source, known=Known([1, 2], {"1": "wood", "2": "sand"}))
    assert samples.classes == [4, 2, 1]
    assert samples.schema.class_names == {"1": "wood", "2": "sand", "4": "marsh"}
    assert read_samples(source, known=Known(["wood"])).classes == ["marsh", "sand", "wood"]


def test_named_shapes_teach_a_model_of_named_numbers(tmp_path, source):
    records = [(box(0, 0, 4, 2), {"class": "wood"}), (box(9, 0, 12, 2), {"class": "ice"})]
    shapes = replace(source, labels=write_shapes(tmp_path / "y.geojson", records))
    samples = read_samples(shapes, known=Known([5], {"5": "wood"}))
    assert (samples.classes, samples.schema.name(6)) == ([5, 6], "ice")


CATEGORIES = "<CategoryNames><Category/><Category>wood</Category></CategoryNames>"
ATTRIBUTES = (
    "<GDALRasterAttributeTable>"
    '<FieldDefn index="0"><Name>Value</Name><Type>0</Type><Usage>5</Usage></FieldDefn>'
    '<FieldDefn index="1"><Name>Cover</Name><Type>2</Type><Usage>2</Usage></FieldDefn>'
    '<Row index="0"><F>1</F><F>wood</F></Row></GDALRasterAttributeTable>'
)


@pytest.mark.parametrize("xml", [CATEGORIES, ATTRIBUTES], ids=["categories", "attributes"])
def test_names_beside_a_label_raster(tmp_path, source, xml):
    (tmp_path / "y.tif.aux.xml").write_text(
        f'<PAMDataset><PAMRasterBand band="1">{xml}</PAMRasterBand></PAMDataset>'
    )
    assert read_samples(source).schema.class_names == {"1": "wood"}


def test_names_and_colours_as_arcgis_saves_them(tmp_path, source):
    columns = {"Value": 2, "Red": 255, "Green": 16, "Blue": 0, "ClassName": "sand"}
    values = [np.array([value], object if value == "sand" else int) for value in columns.values()]
    pyogrio.raw.write(
        tmp_path / "y.tif.vat.dbf", None, values, list(columns), driver="ESRI Shapefile"
    )
    schema = read_samples(source).schema
    assert (schema.class_names, schema.colours) == ({"2": "sand"}, {"2": "ff1000"})


def test_a_maps_rejected_pixels_are_no_class(source):
    write(source.labels, np.where(LABELS == 3, 254, LABELS), tags={"UNKNOWN_VALUE": 254})
    assert read_samples(source).classes == [1, 2]
