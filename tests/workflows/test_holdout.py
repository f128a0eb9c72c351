"""Most cases have labels that cannot be foretold, so any accuracy above chance is a leak."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.neighbors import KNeighborsClassifier

from artchip.data import bundled
from artchip.data.samples import Samples, Source, read_samples
from artchip.data.schema import Schema
from artchip.workflows.holdout import Held, at_random, hold_out, unseen
from tests.data import rasters

ALL = 10**6


def table(X, y, groups=None):
    grouped_by = None if groups is None else "site"
    return Samples(X, y, Schema([], [], False), [], groups=groups, grouped_by=grouped_by)


def recalled(found):
    """The accuracy of a classifier that remembers every row."""
    hits = [
        KNeighborsClassifier(1).fit(one.X_train, one.y_train).predict(one.X_test) == one.y_test
        for one in found.splits
    ]
    return np.concatenate(hits).mean()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7)), min_size=1, max_size=40))
def test_no_group_is_parted_and_no_class_is_tested_unlearned(rows):
    y, groups = np.array(rows).T
    groups = np.unique(groups, return_inverse=True)[1]
    found = hold_out(table(np.arange(len(y))[:, None], y, groups), 0, ALL)
    tested = [row for split in found.splits for row in split.X_test[:, 0]]
    assert len(tested) == len(set(tested))
    for split in found.splits:
        assert len(split.y_train) + len(split.y_test) == len(y) and split.known.all()
        # Only the rows of a class that is never tested stay behind when their group is held out.
        learned = split.X_train[np.isin(split.y_train, y[tested]), 0]
        assert not set(groups[learned]) & set(groups[split.X_test[:, 0]])


def test_each_fold_has_its_share_of_each_class():
    y = np.repeat(["a", "b"], [400, 40])
    found = hold_out(table(np.random.default_rng(0).random((440, 2)), y), 0, ALL)
    counts = [np.unique(split.y_test, return_counts=True)[1].tolist() for split in found.splits]
    assert found.held == Held.ROWS and counts == [[80, 8]] * 5


@pytest.mark.parametrize("grouped", [False, True])
def test_a_copy_of_a_training_row_is_never_tested(grouped):
    rng = np.random.default_rng(0)
    X, y, rows = rng.random((300, 3)), rng.integers(2, size=300), rng.integers(300, size=700)
    samples = table(X[rows], y[rows], np.arange(700) % 10 if grouped else None)
    assert recalled(hold_out(samples, 0, ALL)) < 0.6 < 0.85 < recalled(at_random(samples, 0, ALL))


def test_coarse_features_may_repeat():
    X = np.random.default_rng(0).integers(2, size=(200, 2))
    samples, test = (table(part, part[:, 0] ^ part[:, 1]) for part in (X[:150], X[150:]))
    assert recalled(hold_out(samples, 0, ALL)) == 1
    assert len(unseen(test, samples)[0].X) == 50


def test_training_rows_are_left_out_of_a_test():
    X, y = np.random.default_rng(0).random((100, 3)), np.arange(100) % 2
    assert np.array_equal(unseen(table(X[50:], y[50:]), table(X[:70], y[:70]))[0].X, X[70:])


def test_overlapping_windows_are_held_out_in_blocks():
    noise = np.random.default_rng(0).normal(size=(4, 1000, 8))
    X = sliding_window_view(noise, 40, axis=1).mean(axis=-1).reshape(-1, 8)
    samples = table(X, np.repeat(np.arange(4), len(X) // 4))
    found = hold_out(samples, 0, ALL)
    assert found.held == Held.BLOCKS and "--group" in found.notes[0]
    assert recalled(found) < 0.35 < 0.95 < recalled(at_random(samples, 0, ALL))


@pytest.mark.parametrize("by", ["label", "feature"])
def test_sorting_a_table_does_not_make_it_a_recording(by):
    data = bundled.pines()
    order = np.argsort(data.y_train if by == "label" else data.X_train[:, 3], kind="stable")
    assert hold_out(table(data.X_train[order], data.y_train[order]), 0, ALL).held == Held.ROWS


def test_large_data_is_sampled():
    rng = np.random.default_rng(0)
    found = hold_out(table(rng.random((30_000, 2)), rng.integers(3, size=30_000)), 0, 5000)
    assert found.sampled and [len(split.y_train) for split in found.splits] == [5000, 5000]


def _point(row, column):
    place = rasters.WEST + 30 * column + 15, rasters.NORTH - 30 * row - 15
    return {"type": "Point", "coordinates": [float(value) for value in place]}


@pytest.mark.parametrize("labels", ["polygons", "halves", "points", "raster", "striped raster"])
def test_a_field_is_never_on_both_sides(tmp_path, labels):
    rng = np.random.default_rng(1)
    rows, columns = np.indices((160, 160))
    field, classes = rows // 20 * 8 + columns // 20, rng.permutation(64) % 4 + 1
    values = rng.uniform(500, 4000, (4, 64))[:, field] + rng.normal(0, 10, (4, 160, 160))
    stripes = rows % 7 > 4
    scene = rasters.write(tmp_path / "scene.tif", (values * ~stripes).astype(np.uint16), nodata=0)
    drawn = {
        "polygons": lambda x, y: [rasters.box(x, y, x + 16, y + 16)],
        "halves": lambda x, y: [rasters.box(x + n, y, x + n + 7, y + 16) for n in (0, 9)],
        "points": lambda x, y: [
            _point(*rng.integers((y + 3, x + 3), (y + 13, x + 13))) for _ in range(12)
        ],
    }
    if labels in drawn:
        shapes = [
            (shape, {"class": int(classes[n])})
            for n in range(64)
            for shape in drawn[labels](n % 8 * 20 + 2, n // 8 * 20 + 2)
        ]
        path = rasters.write_shapes(tmp_path / "y.geojson", shapes)
    else:
        inside = (rows % 20 > 3) & (columns % 20 > 3) & ~(stripes & (labels != "raster"))
        path = rasters.write(tmp_path / "y.tif", (classes[field] * inside).astype("u1"), nodata=0)
    samples = read_samples(Source([scene], labels=path))
    assert recalled(hold_out(samples, 0, ALL)) < 0.4 < 0.95 < recalled(at_random(samples, 0, ALL))


def test_a_patch_that_fills_the_scene_is_cut_into_strips_with_a_gap_between(tmp_path):
    labels = rasters.fields(200, 30)[1]
    scene = rasters.write(tmp_path / "scene.tif", np.indices(labels.shape).astype(np.uint8))
    samples = read_samples(Source([scene], labels=rasters.write(tmp_path / "y.tif", labels)))
    splits = hold_out(samples, 0, ALL).splits
    assert sum(len(split.y_test) for split in splits) == labels.size
    for split in splits:
        learned, tested = (np.unique(X[:, 0]).astype(int) for X in (split.X_train, split.X_test))
        assert np.abs(learned[:, None] - tested).min() > 10
