"""Against artlib's C++ Fuzzy ARTMAP, which we did not write."""

import numpy as np
import pytest
from artlib.optimized.backends.cpp import cppFuzzyARTMAP

from artchip import SupervisedART
from artchip.data import bundled
from artchip.model.labels import assign_codes


@pytest.mark.parametrize(("workload", "nodes"), [(bundled.pines, 1431), (bundled.statlog, 597)])
def test_weights_equal_artlibs(workload, nodes):
    data = workload()
    clf = SupervisedART(**data.params).fit(data.X_train, data.y_train)
    fmt = clf.format_
    # Dividing by 256 keeps artlib's floats exact, so its ties break as ours do.
    _, weights, tags = cppFuzzyARTMAP.fit(
        np.hstack([data.X_train, 255 - data.X_train]) / 256,
        assign_codes([], data.y_train)[1].astype(np.int32),
        rho=(fmt.threshold(data.vigilance) - 0.5) / (256 * fmt.features),
        alpha=fmt.alpha_q / 1024,
        beta=1.0,
        MT="MT+",
        epsilon=1e-10,
        weights=None,
        cluster_labels=None,
    )
    assert clf.n_nodes_ == nodes
    np.testing.assert_array_equal(clf.weights_, np.array(weights) * 256)
    np.testing.assert_array_equal(clf.node_codes_, tags)
