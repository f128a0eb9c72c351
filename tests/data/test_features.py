"""What must not be learned as a measurement: fill values, groups and copies of the label."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from artchip.data import bundled
from artchip.data.samples import Source, read_samples
from artchip.errors import InputError
from tests.data.rasters import fields, write

VALUES, LABELS = fields()
KIND = np.arange(60) % 3
FRAME = pd.DataFrame(np.random.default_rng(0).random((60, 2)).round(3), columns=["a", "b"])


def csv(**more):
    return FRAME.assign(**more, kind=np.array(["oak", "elm", "ash"])[KIND]).to_csv(index=False)


@pytest.mark.parametrize("fill", [-9999, -999.9, -32768, 65535, -3.4028235e38, 9.96921e36])
def test_an_undeclared_fill_is_missing(read, source, fill):
    samples = read(csv(a=FRAME.a.mask(FRAME.index < 7, fill)))
    assert np.array_equal(samples.X, FRAME[7:]) and samples.schema.fills == [[fill], []]
    values = VALUES.astype("float32")
    values[1, :3] = fill
    write(source.paths[0], values)
    assert read_samples(source).pixels.tolist() == list(range(90, 600))


def test_nines_among_other_values_are_data(read):
    assert len(read(csv(a=(FRAME.a * 900).mask(FRAME.index < 7, 999))).X) == 60


@pytest.mark.parametrize("lowest", [17, 24])
def test_measurements_beyond_1e20_are_data(read, lowest):
    samples = read(csv(a=np.logspace(lowest, 30, 60)))
    assert samples.X.shape == (60, 2) and not samples.schema.fills


def test_a_spreadsheets_serial_days_are_dates(read):
    assert read(csv(day=45_000 + np.arange(60) // 7)).schema.features == ["a", "b"]
    assert read(csv(day=np.arange(60) // 7)).schema.features == ["a", "b", "day"]


def test_a_guess_never_removes_a_class(read):
    text = csv(a=FRAME.a.mask(FRAME.index % 3 == 0, 9999))
    with pytest.raises(InputError, match="class oak has nothing else"):
        read(text, features="a,b")
    assert len(read(text, features="a,b", nodata=(9999,)).X) == 40
    assert len(read(text, nodata=(np.nan,)).X) == 60


def test_a_model_remembers_nodata(source):
    write(source.paths[0], np.where(np.arange(30) < 2, 0, VALUES))
    schema = read_samples(replace(source, nodata=(0.0,))).schema
    assert len(read_samples(source, schema).X) == 560
    assert len(read_samples(replace(source, nodata=(np.nan,)), schema).X) == 600


@pytest.mark.parametrize(
    "copies",
    [
        {"code": KIND * 10.5},
        {"code": np.where(np.arange(60) < 4, np.nan, KIND)},
        {"class_id": np.where(np.arange(60) < 2, 2, KIND)},
        {"subclass": np.arange(60) % 6},
        {"is_oak": KIND == 0, "is_elm": KIND == 1},
    ],
    ids=["numbered", "with gaps", "with slips", "finer", "one-hot"],
)
def test_copies_of_the_label_are_left_out(read, copies):
    assert read(csv(**copies)).schema.features == ["a", "b"]
    assert read(csv(**copies), features=",".join(copies)).schema.features == list(copies)


def test_telling_features_are_kept(read):
    assert len(read(csv(needles=KIND == 0, mass=KIND + FRAME.a / 9)).schema.features) == 4
    assert read(csv(a=KIND, b=KIND * 2)).schema.features == ["a", "b"]


def test_labels_stacked_as_a_band_are_left_out(source):
    write(source.paths[0], np.stack([LABELS, *VALUES[:2]]))
    samples = read_samples(source)
    assert samples.schema.features == samples.scene.names == ["band 2", "band 3"]
    assert np.array_equal(samples.X.T, VALUES[:2].reshape(2, -1))


def test_a_group_is_neither_a_feature_nor_the_label(read):
    text = FRAME.assign(kind=KIND, site=["1.1", "1.10"] * 30).to_csv(index=False)
    samples = read(text, group="site")
    assert (samples.schema.features, samples.schema.target) == (["a", "b"], "kind")
    assert samples.groups.tolist() == [0, 1] * 30


def test_the_watch_reads_as_a_table():
    watch, samples = bundled.watch(), read_samples(Source([bundled.WATCH], group="subject"))
    assert np.array_equal(watch.X, samples.X) and np.array_equal(watch.y, samples.y)
    assert len(set(zip(watch.groups, samples.groups, strict=True))) == 10


def test_decimal_commas_that_begin_late(read):
    text = "v;kind\n" + "".join(f"{n % 7};{'ab'[n % 2]}\n" for n in range(300)) + "1,234;a\n"
    assert read(text).X[-1, 0] == 1.234


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        FRAME.assign(kind=KIND).to_excel(book, sheet_name="old", index=False)
        FRAME.assign(kind=KIND)[:9].to_excel(book, sheet_name="new", index=False)
        book.book.active, book.sheets["old"].sheet_state = 1, "hidden"
    source = Source([path])
    assert len(read_samples(source).X) == 9
    assert len(read_samples(replace(source, dialect=replace(source.dialect, sheet="old"))).X) == 60


def test_a_fill_among_class_numbers_is_no_class(source):
    write(source.labels, np.array([0, 1, 2, -9999], "int16")[LABELS])
    assert read_samples(source).classes == [1, 2]
