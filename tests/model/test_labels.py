import numpy as np
import pandas as pd
import pytest

from artchip import SupervisedART
from artchip.errors import InputError
from artchip.limits import MAX_CLASSES
from artchip.model.labels import assign_codes


def test_tags_follow_first_arrival():
    labels, tags = assign_codes(["z"], ["m", "z", "a", "m"])
    assert (labels.tolist(), tags.tolist()) == (["z", "m", "a"], [1, 0, 2, 1])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["a"], ["a much longer label"]),
        ([1], ["1"]),
        ([1, "one"], [2]),
        (np.array([200], np.uint8), [-1, 300]),
        (np.array([2**64 - 1], np.uint64), [-1]),
        ([2**53 + 1], [0.5]),
        ([True], [2]),
    ],
)
def test_no_label_is_altered(old, new):
    labels, _ = assign_codes(old, new)
    expected = [*np.array(old, object), *new]
    assert [(type(x), x) for x in labels.tolist()] == [(type(x), x) for x in expected]


def test_equal_numbers_are_one_class():
    labels, tags = assign_codes([1], [2.0, 1.0])
    assert (labels.dtype.kind, tags.tolist()) == ("i", [1, 0])


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT, np.inf])
def test_missing_labels_are_refused(gap):
    with pytest.raises(InputError, match="missing label"):
        assign_codes([], ["a", gap, "b", gap])


def test_too_many_classes_are_refused():
    with pytest.raises(InputError, match="row ids"):
        assign_codes([], np.arange(MAX_CLASSES + 1))


@pytest.mark.parametrize(
    "labels",
    [[1, "b"], [True, False], pd.Categorical(["x", "y"]), pd.array([7, 3]), pd.Series(["p", "q"])],
)
def test_predictions_are_the_labels_given(labels):
    rows = [[0], [255]]
    assert SupervisedART().fit(rows, labels).predict(rows).tolist() == list(labels)
