"""Where a raster's pixels lie on the ground."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from rasterio import warp
from rasterio.transform import Affine
from rasterio.windows import Window


@dataclass(frozen=True)
class Grid:
    height: int
    width: int
    crs: Any
    transform: Any
    bent: Any = None  # what places the pixels where no transform can: control points, say

    @classmethod
    def of(cls, raster: Any) -> "Grid":
        size = raster.height, raster.width
        if not raster.transform.is_identity:
            return cls(*size, raster.crs, raster.transform)
        points, crs = raster.gcps
        if transform := _fit(points):
            return cls(*size, crs, transform)
        places = [(point.row, point.col, point.x, point.y) for point in points]
        bent = places or raster.tags(ns="RPC") or raster.tags(ns="GEOLOCATION")
        return cls(*size, raster.crs, raster.transform, bent or None)

    @property
    def located(self) -> bool:
        return not self.transform.is_identity

    @property
    def matrix(self) -> np.ndarray:
        return np.reshape(tuple(self.transform), (3, 3))

    @property
    def corners(self) -> np.ndarray:
        """A column for each corner: its x, its y and 1."""
        return self.matrix @ [
            [0, self.width, self.width, 0],
            [0, 0, self.height, self.height],
            [1] * 4,
        ]

    def part(self, window: Window) -> "Grid":
        moved = self.matrix @ [[1, 0, window.col_off], [0, 1, window.row_off], [0, 0, 1]]
        return Grid(window.height, window.width, self.crs, Affine(*moved[:2].ravel()))

    def locate(self, positions: np.ndarray, other: "Grid") -> np.ndarray:
        """Our row and column for each row and column of `other`."""
        if self.coincides(other) or not (self.located and other.located):
            return positions
        ones = np.ones(len(positions))
        x, y, _ = other.matrix @ [positions[:, 1] + 0.5, positions[:, 0] + 0.5, ones]
        if not self._shares_crs(other):
            x, y = warp.transform(other.crs, self.crs, x, y)
        return np.floor(np.linalg.solve(self.matrix, [x, y, ones])[1::-1].T)

    def coincides(self, other: "Grid") -> bool:
        """Whether pixels lie on each other, as far as both grids say where they are."""
        if (self.height, self.width) != (other.height, other.width):
            return False
        if not all(grid.located or grid.bent for grid in (self, other)):
            return True
        return self.bent == other.bent and self._drift(other) < 0.01 and self._shares_crs(other)

    def coarsens(self, other: "Grid") -> bool:
        """Whether we cover the ground that `other` does, to within one of our larger pixels."""
        larger = abs(self.transform.determinant) > 1.01 * abs(other.transform.determinant)
        located = self.located and other.located and self._shares_crs(other)
        return larger and located and self._drift(other) < 1

    def _shares_crs(self, other: "Grid") -> bool:
        return not (self.crs and other.crs) or self.crs == other.crs

    def _drift(self, other: "Grid") -> float:
        """How far apart the corners lie, in our pixels."""
        return float(np.abs(np.linalg.solve(self.matrix, other.corners - self.corners)).max())


def _fit(points: list[Any]) -> Any:
    """The transform that meets every control point to within half a pixel, if there is one."""
    pixels = np.array([(point.col, point.row, 1) for point in points])
    places = np.array([(point.x, point.y) for point in points])
    if len(points) < 3:
        return None
    terms, _, rank, _ = np.linalg.lstsq(pixels, places)
    if rank < 3 or not np.linalg.det(terms[:2]):
        return None
    misses = np.linalg.solve(terms[:2].T, (pixels @ terms - places).T)
    return Affine(*terms.T.ravel()) if np.abs(misses).max() < 0.5 else None
