"""Going as soon as workflows/evaluate.py stops using it."""

import numpy as np


def regions(pixels: np.ndarray, y: np.ndarray, height: int, width: int) -> np.ndarray:
    """Number the fields: patches of touching pixels of one class. `pixels` must ascend.

    A patch that covers a tenth of the scene could never be held out, so it is cut along an
    8 × 8 grid.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, columns = np.divmod(pixels, width)
    edges = []
    for down, right in (0, 1), (1, -1), (1, 0), (1, 1):
        neighbour = pixels + down * width + right
        place = np.minimum(np.searchsorted(pixels, neighbour), len(pixels) - 1)
        touch = (pixels[place] == neighbour) & (rows[place] == rows + down) & (y[place] == y)
        edges.append([np.flatnonzero(touch), place[touch]])
    ends = np.concatenate(edges, axis=1)
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(len(y), len(y)))
    patch = connected_components(graph, directed=False)[1].astype(np.int64)
    vast = np.bincount(patch)[patch] > height * width / 10
    block = rows * 8 // height * 8 + columns * 8 // width
    return np.unique(patch * 64 + np.where(vast, block, 0), return_inverse=True)[1]
