import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from artchip.data import bundled
from artchip.data.labels import Known
from artchip.data.samples import Source, read_samples
from artchip.data.source import Dialect
from artchip.data.tables import formats
from artchip.data.tables.columns import match_features
from artchip.data.tables.formats import read_table
from artchip.errors import InputError

CLEAN = "size,mass,kind\n1.5,1200,oak\n2.25,980,elm\n0.5,1500,oak\n3,45,elm\n"
X = [[1.5, 1200], [2.25, 980], [0.5, 1500], [3, 45]]
Y = ["oak", "elm", "oak", "elm"]
BODY = CLEAN.split("\n", 1)[1]
FRAME = pd.DataFrame(X, columns=["size", "mass"]).assign(kind=Y)


def said(samples):
    return " ".join(samples.notes)


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "runs of spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "padded cells": CLEAN.replace(",", " , "),
    "quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "title": "Trees of 2024\n\n" + CLEAN,
    "padded title": "Trees,,\n,,\n" + CLEAN,
    "export details": "# Exported: today\nRows,4\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": CLEAN.replace("kind\n", "kind\nm,kg,\n"),
    "group names": "tree,tree,class\n" + CLEAN,
    "savetxt header": "# " + CLEAN.replace(",", " "),
    "blank rows": CLEAN.replace("elm\n", "elm\n\n,,\n  \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,3725,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "exponent and wide digits": CLEAN.replace("1200", "1.2E3").replace("45", "４５"),
    "data frame index": FRAME.to_csv(),
    "R row names": "size mass kind\n"
    + FRAME.rename(index="r{}".format).to_csv(sep=" ", header=False),
    "remarks": FRAME.assign(Remarks="checked").to_csv(index=False),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, text):
    samples = read(text)
    assert (samples.X.tolist(), samples.y.tolist()) == (X, Y)
    assert samples.schema.features == ["size", "mass"]


@pytest.mark.parametrize("text", [BODY, "A title\n" + BODY, BODY.replace(",", " ")])
def test_without_a_header_no_row_is_lost(read, text):
    samples = read(text)
    assert (samples.X.tolist(), samples.schema.named) == (X, False)


@pytest.mark.parametrize("header", ["450,520,class", "0,1,2"])
def test_a_header_of_numbers_is_not_a_row(read, header):
    assert read(f"{header}\n{BODY}").X.tolist() == X


def test_the_user_settles_whether_there_is_a_header(read):
    assert read(f"9,3,wood\n{BODY}", dialect=Dialect(header=True)).X.tolist() == X
    assert len(read(f"0,1,2\n{BODY}", dialect=Dialect(header=False)).X) == 5


@settings(max_examples=40)
@given(
    st.integers(1, 6),
    st.integers(8, 30),
    st.sampled_from([",.", ";,", ";.", "\t.", "\t,", " .", "|."]),
    st.booleans(),
    st.integers(0, 99),
)
def test_what_pandas_writes_comes_back(tmp_path_factory, width, rows, marks, header, seed):
    values = np.random.default_rng(seed).normal(0, 500, (rows, width)).round(2)
    frame = pd.DataFrame(values).add_prefix("f").assign(label=np.arange(rows) % 2)
    path = tmp_path_factory.mktemp("t") / "t.csv"
    frame.to_csv(path, sep=marks[0], decimal=marks[1], header=header, index=False)
    samples = read_samples(Source([path]))
    assert (samples.X.tolist(), samples.y.tolist()) == (values.tolist(), frame.label.tolist())


def test_statlog_reads_as_numpy_reads_it():
    samples, statlog = read_samples(Source([bundled.STATLOG_TRAIN])), bundled.statlog()
    assert (statlog.X_train == samples.X).all() and (samples.y == statlog.y_train).all()


def test_a_workbook_gives_its_largest_sheet_wherever_the_table_lies(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        pd.DataFrame(["About"]).to_excel(book, sheet_name="notes", index=False)
        FRAME.to_excel(book, sheet_name="trees", index=False, startrow=2, startcol=1)
    samples = read_samples(Source([path]))
    assert (samples.X.tolist(), samples.y.tolist()) == (X, Y) and "'trees'" in said(samples)
    with pytest.raises(InputError, match="its sheets are notes, trees"):
        read_samples(Source([path], dialect=Dialect(sheet="x")))


def test_arff(read):
    head = "% c\n@RELATION r\n@attribute 'tree size' real\n@ATTRIBUTE mass numeric\n"
    rows = BODY.replace("oak", "'oak, red'") + "% c\n?,1,elm\n"
    samples = read(head + "@attribute kind {'oak, red',elm}\n\n@data\n" + rows, "t.arff")
    assert (samples.X.tolist(), samples.y.tolist()) == (X, ["oak, red", "elm"] * 2)
    assert samples.schema.features == ["tree size", "mass"]


def test_npz(tmp_path):
    np.savez(path := tmp_path / "t.npz", y=Y, X=X)
    samples = read_samples(Source([path]))
    assert (samples.X.tolist(), samples.y.tolist()) == (X, Y)
    np.savez(path, X=X, y=np.array(Y, object))
    with pytest.raises(InputError, match="pickle"):
        read_samples(Source([path]))
    np.savez(path, X_train=X, X_test=X, y=Y)
    with pytest.raises(InputError, match="save one matrix"):
        read_samples(Source([path]))


def test_columns_left_out_are_named_with_the_reason(read):
    rows = np.arange(30)
    columns = {"n": rows + 1, "PlotID": rows * 7 % 11, "site": "north", "day": "2024-01-31"}
    columns |= {"rare": np.where(rows < 5, 1.5, np.nan), "index of heat": rows % 7, "y": rows % 2}
    text = pd.DataFrame(columns).to_csv(index=False)
    samples = read(text)
    assert samples.schema.features == ["index of heat"]
    assert "n, PlotID (row ids); site (text); day (dates); rare (over 30% missing)" in said(samples)
    assert read(text, features="6,plot id,1").schema.features == ["index of heat", "PlotID", "n"]


def test_an_unnamed_id_is_told_from_a_large_measurement(read):
    rows = [(1_000_003 + n * n, n % 7, n % 2) for n in range(30)]
    assert read("".join(f"{a},{b},{y}\n" for a, b, y in rows)).X.shape == (30, 1)
    assert read("".join(f"{a},{b * 99_999},{y}\n" for a, b, y in rows)).X.shape == (30, 2)


@pytest.mark.parametrize("gap", ["", "?", "NA", "inf", "#DIV/0!", "about 3"])
def test_a_row_with_a_gap_is_counted_and_located(read, gap):
    samples = read(CLEAN.replace("1.5,", f"{gap},"))
    assert samples.X.tolist() == X[1:]
    assert "1 row with missing values (size: 1): row 2" in said(samples)


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        ("1 2.0 1 2", [1, 2, 1, 2]),
        ("01 1 01 1", ["01", "1", "01", "1"]),
        ("None - None NA", ["None", "-", "None"]),
        ("EU NA EU NA", ["EU", "NA", "EU", "NA"]),
        ("a a a a A", ["a", "a", "a", "a", "A"]),
        ("oak oak oak oak Oak. elm", ["oak"] * 5 + ["elm"]),
        ("AaBb AABB AaBb AABB", ["AaBb", "AABB"] * 2),
        ("é e\u0301 x x", ["é", "é", "x", "x"]),
    ],
)
def test_labels(read, written, labels):
    rows = "".join(f"{n}.5,{label}\n" for n, label in enumerate(written.split()))
    assert read("v,kind\n" + rows).y.tolist() == labels


def test_a_lone_label_is_pointed_out(read):
    assert "spelling: 'oka'" in said(read(CLEAN + BODY * 4 + "1,2,oka\n"))


def test_labels_take_a_models_spelling(read):
    text = CLEAN.replace("oak", "Oak.").replace("elm", "7")
    assert read(text, known=Known(["oak", "ash"])).y.tolist() == ["oak", "7", "oak", "7"]
    with pytest.raises(InputError, match="classes are numbers"):
        read(text, known=Known([7, 8]))


def test_a_models_columns_are_found_by_name_or_by_place(read):
    schema = read(FRAME.to_csv()).schema
    shuffled = FRAME[["kind", "mass", "size"]].rename(columns=str.upper).assign(other=1)
    for text in shuffled.to_csv(index=False), FRAME.to_csv(header=False):
        samples = read(text, schema=schema)
        assert (samples.X.tolist(), samples.y.tolist()) == (X, Y)
    with pytest.raises(InputError, match="lacks mass"):
        read(CLEAN.replace("mass", "age"), schema=schema)


def test_a_missing_column_is_not_guessed_at(read, tmp_path):
    def write(lines):
        (tmp_path / "new.csv").write_text("".join(lines))
        return tmp_path / "new.csv"

    rows = [(f"r{n}", n % 5, n % 7, n % 2) for n in range(30)]
    schema = read("".join(f"{a},{b},{c},{d}\n" for a, b, c, d in rows)).schema
    table = read_table(write(f"{a},{b},{c}\n" for a, b, c, _ in rows))
    assert match_features(table, schema, None) == ["column 2", "column 3"]
    with pytest.raises(InputError, match="--features"):
        match_features(read_table(write(f"{b},{c},{d}\n" for _, b, c, d in rows)), schema, None)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "size,mass,kind\n", "no rows of data"),
        ("t.csv", CLEAN.replace("oak", "chêne").encode("cp1252"), "--encoding"),
        ("t.csv", CLEAN.replace("0.5", "0,5"), "row 4 has more than the 3 cells"),
        ("t.csv", CLEAN + BODY * 60 + "0,5,1,oak\n", "line 246"),
        ("t.csv", 'v,kind\n"1,234",a\n"2,500",b\n', "'1,234' may mark decimals or thousands"),
        ("t.csv", "a,b\n" + "".join(f"1,{n}.5\n" for n in range(9)), "--target"),
        ("t.csv", "a,b\nx,u\ny,v\n", "no column of measurements"),
        ("t.csv", ("1," * 9000 + "a\n") * 3, "more than 8,192 columns"),
        ("t.csv", "1" * 2_000_000, "cannot be read as a table"),
        ("t.xlsx", CLEAN, "cannot be read as a table"),
        ("t.arff", "@attribute a real\n@data\n{0 1}\n", "sparse"),
        ("t.xls", CLEAN, "save it as CSV"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


def test_options_cure_those_refusals(read):
    encoded = CLEAN.replace("oak", "chêne").encode("utf-16")
    assert read(encoded, dialect=Dialect(encoding="utf-16")).y[0] == "chêne"
    for mark, value in (",", 1.234), (".", 1234):
        assert read('v,k\n"1,234",a\n"2,500",b\n', dialect=Dialect(decimal=mark)).X[0, 0] == value


def test_an_archives_size_is_judged_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_TABLE_BYTES", 10_000)
    np.savez_compressed(path := tmp_path / "t.npz", X=np.zeros((1000, 10)))
    assert path.stat().st_size < 10_000
    with pytest.raises(InputError, match="the limit is 10,000"):
        read_samples(Source([path]))
