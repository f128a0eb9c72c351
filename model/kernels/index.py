"""A copy of a network's nodes in which near ones share a row, with a bound on each row.

A node's cost grows with each of its weights, its scale and its offset. So the least of each over a
row make a node that costs no more than any in the row, and one vector measures LANES such bounds.
Nodes keep their tags and numbers, so ties break as they do in address order.
"""

from collections.abc import Callable

import numpy as np

from artchip.model.kernels import winners
from artchip.model.kernels.bank import aligned, empty_bank, empty_scan
from artchip.model.kernels.learning import Sorted
from artchip.model.kernels.search import Arithmetic, Bank
from artchip.model.kernels.simd import LANES

_BATCH = 64
_PICKS = 32


def by_position(weights: np.ndarray) -> np.ndarray:
    """An order of the nodes made by halving them, in whole rows, across their widest spread."""
    order, edges = np.arange(len(weights)), np.array([0, -(-len(weights) // LANES)])
    while np.diff(edges).max() > 1:
        starts = edges[:-1] * LANES
        sizes = np.diff(starts, append=len(order))
        # Evenly spaced nodes of each part are enough to find its widest spread.
        picks = starts + sizes * np.arange(_PICKS)[:, None] // _PICKS
        axes = weights.take(order[picks], axis=0).var(axis=0, dtype=np.float32).argmax(axis=1)
        keys = weights[order, axes.repeat(sizes)].astype(float)
        order = order[np.argsort(keys + starts.repeat(sizes) * (keys.max() + 1))]
        edges = np.union1d(edges, (edges[:-1] + edges[1:]) // 2)
    return order


def _in_rows(values: np.ndarray) -> np.ndarray:
    """Values by node as (row, ..., lane). The last node is repeated to fill its row."""
    filled = values.take(np.arange(-(-len(values) // LANES) * LANES), axis=0, mode="clip")
    return np.moveaxis(filled.reshape(-1, LANES, *values.shape[1:]), 1, -1)


class Index:
    def __init__(self, rule: Arithmetic, source: Bank, places: np.ndarray) -> None:
        weights = source.weights[places // LANES, :, places % LANES]
        order = by_position(weights)
        self.rule, self.places = rule, places[order]
        self.mean_norm = source.norms[places].mean()
        rows, width = -(-len(places) // LANES), weights.shape[1]

        self.bank = empty_bank(rows, width, weights.dtype)
        self.bank.weights[:] = _in_rows(weights[order])
        for new, old in zip(self.bank[1:], source[1:], strict=True):
            new[: len(places)] = old[self.places]

        self.bounds = empty_bank(-(-rows // LANES), width, weights.dtype)
        self.bounds.weights[:] = _in_rows(self.bank.weights.min(axis=2))
        # Summed in the kernels' order, so that no float overlap exceeds its norm.
        self.bounds.norms[:] = self.bounds.weights.cumsum(axis=1)[:, -1].ravel()
        self.bounds.scales[:rows] = _in_rows(source.scales[self.places]).min(axis=1)
        self.bounds.offsets[:rows] = _in_rows(source.offsets[self.places]).min(axis=1)

    def classify(self, samples: np.ndarray, places: np.ndarray, overlaps: np.ndarray) -> None:
        """Fill in each sample's winner, as a place in the source, and its overlap."""
        self._run(winners.by_bounds, samples, places, overlaps)
        places[:] = self.places.take(places)

    def class_costs(self, samples: np.ndarray, limits: np.ndarray, classes: int) -> np.ndarray:
        """Each class's least cost as (sample, tag); infinite from the sample's limit up."""
        costs = np.full((len(samples), classes), np.inf, np.float32)
        self._run(winners.class_costs, samples, limits, costs)
        return costs

    def for_learning(self) -> Sorted:
        """What learning needs to go on in `bank` and keep `bounds` true."""
        highest = aligned(self.bounds.weights.shape, self.bank.weights.dtype)
        highest[:] = _in_rows(self.bank.weights.max(axis=2))
        scan = empty_scan(self.bounds)
        return Sorted(len(self.bank.weights), self.bounds, highest, scan.costs, scan.overlaps)

    def _run(self, kernel: Callable[..., None], samples: np.ndarray, *arrays: np.ndarray) -> None:
        size = max(1, min(_BATCH, len(samples)))
        batch = winners.Batch(
            inputs=np.empty((size, self.bank.weights.shape[1]), samples.dtype),
            floors=aligned((size, len(self.bounds.norms)), np.float32),
            limits=np.empty(size, np.float32),
            starts=np.empty(size, np.uint32),
            pairs=np.empty(size * LANES + 1, np.uint16),
        )
        kernel(self.rule, self.bank, empty_scan(self.bank), samples, *arrays, self.bounds, batch)
