"""Which labelled pixels lie in one field, and so resemble each other more than the rest."""

import numpy as np


def patches(pixels: np.ndarray, y: np.ndarray, width: int) -> np.ndarray:
    """Number the patches of touching pixels of one class. `pixels` are ascending flat indices."""
    rows = pixels // width
    edges = []
    for down, right in (0, 1), (1, -1), (1, 0), (1, 1):
        neighbour = pixels + down * width + right
        place = np.minimum(np.searchsorted(pixels, neighbour), len(pixels) - 1)
        touch = (pixels[place] == neighbour) & (rows[place] == rows + down) & (y[place] == y)
        edges.append([np.flatnonzero(touch), place[touch]])
    return components(np.concatenate(edges, axis=1), len(y))


def components(pairs: np.ndarray, count: int) -> np.ndarray:
    """Number `count` items so that the two in each column of `pairs` share a number."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(count, count))
    return connected_components(graph, directed=False)[1]
