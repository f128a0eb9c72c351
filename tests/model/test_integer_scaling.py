"""The integer form of the scaling against the float formula, which is the definition."""

import numpy as np
import pytest

from artchip.model.integer_scaling import LEAST, MOST, IntegerScaling
from artchip.model.scaling import Scaling


def agree(low, high, bits, values):
    scaling = Scaling(np.array([low], float), np.array([high], float), bits)
    whole, values = IntegerScaling.of(scaling), np.clip(values, LEAST, MOST).astype(np.int64)
    codes, far, _ = scaling.encode(values[:, None])
    found = [whole.encode([x]) for x in values.tolist()]
    assert found == list(zip(codes.tolist(), far.tolist(), strict=True)), (low, high, bits)
    assert max(whole.lines[0].slope, whole.lines[0].offset) < 1 << 96
    return whole.lines[0]


def test_every_value_of_ranges_with_headroom_whose_ties_fall_both_ways():
    lines = [
        agree(low - 0.1 * span, low + span + 0.1 * span, 8, np.arange(low - span, low + 2 * span))
        for span in (1, 13, 34, 50, 102, 170, 374, 850)
        for low in (0, 27, -1000)
    ]
    assert any(line.late for line in lines)


@pytest.mark.parametrize("bits", [1, 4, 8, 12])
def test_the_edges_of_codes_in_ranges_of_every_size(bits):
    rng = np.random.default_rng(bits)
    ranges = [(0.2, 0.7), (3, 3.5), (-1e30, 1e30), (1e12, 2e12), (-2e12, -1e12), (LEAST, MOST)]
    for size in 10.0 ** np.arange(-1, 12):
        low = rng.normal() * size
        ranges.append((low, low + rng.random() * size))
    for low, high in ranges:
        shares = np.append(
            (rng.integers(1 << bits, size=40) + 0.5) / (2**bits - 1), [-0.25, 0, 1, 1.25]
        )
        edges = np.append(np.floor(low + shares * (high - low)), [LEAST, 0, MOST])
        agree(low, high, bits, np.add.outer(edges, [-1, 0, 1]).ravel())


def test_a_range_with_whole_ends_has_no_late_value():
    assert not any(agree(-7, span - 7, 8, np.arange(-9, span)).late for span in (2, 102, 510, 1530))
