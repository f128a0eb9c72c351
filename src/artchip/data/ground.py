"""Ground truth for a scene, and how a label raster on any grid gives it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import rasterio
from rasterio import warp
from rasterio.windows import Window

from artchip.data.scene import Grid, open_raster
from artchip.errors import InputError

CLASS_TAG = "CLASS_"


@dataclass(frozen=True)
class Ground:
    read: Callable[[Window], np.ndarray]  # NaN where a pixel has no label, -inf where it has two
    classes: np.ndarray | None = None  # what the values index; None where they are the labels
    groups: np.ndarray | None = None  # indexed as `classes` is
    names: dict[str, str] = field(default_factory=dict)


def raster_ground(path: Path, grid: Grid) -> Ground:
    with open_raster(path) as raster:
        own, tags = Grid.of(raster), raster.tags(1)
        # Our own class maps may carry a second band, of match levels.
        if raster.count != 1 and raster.descriptions[:1] != ("class",):
            raise InputError(f"{path} has {raster.count} bands; labels take one, of class numbers")
    aligned = grid.coincides(own)
    if not aligned and not (grid.located and own.located):
        raise InputError(
            f"{path} is {own.width} × {own.height} and the scene is {grid.width} × {grid.height}; "
            "labels on another grid need both files to be georeferenced"
        )
    # A file with no CRS is taken to share the other's. If neither has one, any will do.
    crs = grid.crs or own.crs or "EPSG:3857"

    def read(window: Window) -> np.ndarray:
        with open_raster(path) as raster:
            if aligned:
                return raster.read(1, window=window, masked=True).astype(float).filled(np.nan)
            values = np.full((window.height, window.width), np.nan)
            warp.reproject(
                rasterio.band(raster, 1),
                values,
                src_crs=own.crs or crs,
                dst_crs=crs,
                dst_transform=grid.part(window).transform,
                dst_nodata=np.nan,
            )
            return values

    names = {key.removeprefix(CLASS_TAG): tags[key] for key in tags if key.startswith(CLASS_TAG)}
    return Ground(read, names=names)
