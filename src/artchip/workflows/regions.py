"""Folds of a scene. Pixels resemble their neighbours, so whole stretches of ground are held out."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from artchip.data.regions import components, patches
from artchip.workflows.folds import Folds, cut, deal

_VAST = 0.1  # of the scene
_MOST_REACH = 0.1  # of the labels' extent
_STEPS = 0.25, 0.35, 0.5, 0.7  # of the reach: the cells of ever coarser grids
_PROBES, _TARGETS = 200, 20_000


def region_folds(
    tags: np.ndarray, pieces: np.ndarray, positions: np.ndarray, area: int, drawn: bool, seed: int
) -> Folds:
    """Deal whole regions, and cut those that span much of the scene into strips.

    `pieces` are shapes if `drawn`, or else a label raster's patches. A region is the pieces of a
    class that lie closer together than the classes do: a cluster of points, say, or a field drawn
    in parts. Strips keep the closest pieces together, and cut only a patch that is vast by itself.
    """
    whole = drawn | (np.bincount(pieces)[pieces] <= _VAST * area)
    reach = _reach(tags, positions)
    for cell in sorted({max(2, round(step * reach)) for step in _STEPS}):
        regions = _joined(tags, pieces, positions // cell)
        by_region = pd.DataFrame(positions).groupby(regions)
        sides = (by_region.max() - by_region.min() + 1).to_numpy()
        vast = (sides.prod(axis=1) > _VAST * area)[regions]
        pieces = pd.factorize(np.where(vast, pieces, -1 - regions))[0]
    along = positions[np.arange(len(tags)), sides.argmax(axis=1)[regions]]
    centres = np.bincount(pieces, along) / np.bincount(pieces)
    places = np.where(whole, centres[pieces], along)
    vast &= (pd.Series(places).groupby(regions).nunique() > 1).to_numpy()[regions]
    dealt, strips = deal(tags, regions, seed), cut(regions, places)
    return Folds(
        np.where(vast, strips.tests, dealt.tests), np.where(vast, strips.guards, dealt.guards)
    )


def _joined(tags: np.ndarray, pieces: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Number the pieces so that those of one class in touching cells share a number."""
    rows, columns = cells.T
    # Each class has a grid of its own, one below another.
    height, width = int(rows.max()) + 2, int(columns.max()) + 1
    cell, used = pd.factorize((tags * height + rows) * width + columns, sort=True)
    patch, first = patches(used, np.zeros(len(used)), width)[cell], pieces.max() + 1
    joined = components(np.array([pieces, first + patch]), first + patch.max() + 1)
    return pd.factorize(joined[pieces])[0]


def _reach(tags: np.ndarray, positions: np.ndarray) -> float:
    """How far a labelled pixel usually is from one of another class."""
    rng = np.random.default_rng(0)
    probes, targets = (
        rng.choice(len(tags), min(most, len(tags)), replace=False) for most in (_PROBES, _TARGETS)
    )
    distances = cdist(positions[probes], positions[targets], "chebyshev")
    distances[tags[probes, None] == tags[targets]] = np.inf
    extent = np.ptp(positions, axis=0).max()
    return float(min(np.median(distances.min(axis=1)), _MOST_REACH * extent))
