import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from artchip import FuzzyART
from artchip.model.ranges import choose_scaling
from artchip.model.scaling import SaturationWarning


def range_of(rows, mode="auto", dtype=float):
    scaling = choose_scaling(np.array(rows, dtype), mode, 8)
    return np.transpose([scaling.low, scaling.high]).tolist()


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_codes_pass_unchanged_whatever_their_type(dtype):
    assert range_of([[0, 7, 10], [128, 7, 42]], dtype=dtype) == [[0, 255]] * 3


@pytest.mark.parametrize(
    "rows",
    [
        [[0, 10], [127, 100]],  # the top bit is unused
        [[0, 10], [200, 41]],  # under an eighth of the codes
        [[0, 10], [200, 99.5]],
        [[-1, 10], [200, 100]],
        [[0, 10], [256, 100]],
    ],
)
def test_anything_else_is_scaled_with_headroom(rows):
    low, high = np.array(rows, float)
    expected = np.transpose([low - (high - low) / 10, high + (high - low) / 10])
    np.testing.assert_allclose(range_of(rows), expected)


def test_minmax_and_constant_columns():
    assert range_of([[1, -8, 0], [3, -8, 0]], "minmax") == [[1, 3], [-12, -4], [-0.5, 0.5]]


def test_extreme_outliers_are_left_outside_but_a_rare_flag_is_not():
    rows = np.column_stack([np.linspace(0, 1, 101), np.zeros(101)])
    rows[50] = 1e9, 1
    np.testing.assert_allclose(range_of(rows), [[-0.1, 1.1], [-0.1, 1.1]])


@given(st.integers(1, 16), st.integers(-1000, 1000), st.integers(1, 1000))
def test_a_code_is_the_nearest_integer_with_halves_rounded_up(bits, low, span):
    values = np.arange(low, low + span + 1)[:: span // 50 + 1]
    model = FuzzyART(bits=bits, input_range=(low, low + span)).fit([[low]])
    exact = [Fraction(int(value) - low, span) * (2**bits - 1) for value in values]
    expected = [math.floor(place + Fraction(1, 2)) for place in exact]
    assert model.encode(values[:, None]).ravel().tolist() == expected


def test_saturation_is_counted_once_over_all_chunks():
    model = FuzzyART(input_range=(0, 10), n_jobs=2).fit([[5, 5]])
    with pytest.warns(SaturationWarning, match="2 values outside"):
        assert model.encode([[-1, 1e308], [0, 10]]).tolist() == [[0, 255], [0, 255]]
    with pytest.warns(SaturationWarning) as caught:
        model.predict(np.tile([11, 5], (100_000, 1)))
    assert [pickle.loads(pickle.dumps(warning.message)).count for warning in caught] == [100_000]


@pytest.mark.parametrize(
    "params", [{}, {"bits": 4}, {"arithmetic": "float"}, {"input_range": (-1, 255)}]
)
def test_bytes_are_encoded_as_any_other_type(params):
    values = np.arange(256)[:, None]
    model = FuzzyART(**{"input_range": (0, 255)} | params).fit(values)
    np.testing.assert_array_equal(model.encode(values.astype(np.uint8)), model.encode(values))
