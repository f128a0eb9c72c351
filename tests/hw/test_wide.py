"""Data with many features, folded, through the driver."""

import numpy as np
import pytest

from artchip import SupervisedART
from artchip.data import bundled
from artchip.hw.sizing import size_core
from artchip.sim.verify import verify


def statlog():
    workload = bundled.statlog()
    return workload.X_train[::15], workload.y_train[::15]


def spectra():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=80)
    return np.clip(
        rng.integers(256, size=(4, 200))[y] + rng.integers(-30, 31, (80, 200)), 0, 255
    ), y


@pytest.mark.parametrize(("data", "features", "fold"), [(statlog, 36, 3), (spectra, 200, 17)])
def test_many_features_fold_and_match_the_model(data, features, fold):
    X, y = data()
    model = SupervisedART(vigilance=0.88, input_range=(0, 255)).partial_fit(X, y)
    spec = size_core(model, lanes=2, spare_nodes=3)
    assert (spec.format.features, spec.fold) == (features, fold)
    found = verify(model, spec, X, y)
    assert found.mismatches == 0, found.first_difference
    assert 4 < found.nodes == model.n_nodes_ < len(X)
    assert found.classify.worst >= -(-found.nodes // 2) * fold
