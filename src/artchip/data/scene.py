"""A scene: the bands of one raster or of several, read a window at a time."""

import math
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio import warp
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.transform import Affine
from rasterio.windows import Window

from artchip.data.cells import counted, listing, tidy
from artchip.data.columns import select
from artchip.data.schema import Schema
from artchip.data.table import distinct, name_key
from artchip.errors import InputError

TILE = 256
MAX_PIXELS = 1 << 36
_WINDOW_VALUES = 1 << 24  # bounds the memory that one window takes


def open_raster(path: Path, mode: str = "r", **profile: Any) -> Any:
    # A plain picture is a scene too. The filter is global because threads open rasters.
    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    try:
        return rasterio.open(path, mode, **profile)
    except rasterio.errors.RasterioIOError as error:
        raise InputError(f"{path} cannot be opened as a raster: {error}") from error


@dataclass(frozen=True)
class Grid:
    height: int
    width: int
    crs: Any
    transform: Any

    @classmethod
    def of(cls, raster: Any) -> "Grid":
        return cls(raster.height, raster.width, raster.crs, raster.transform)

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
        if self.crs and other.crs and self.crs != other.crs:
            x, y = warp.transform(other.crs, self.crs, x, y)
        return np.floor(np.linalg.solve(self.matrix, [x, y, ones])[1::-1].T)

    def coincides(self, other: "Grid") -> bool:
        """Whether pixels lie on each other, as far as both grids say where they are."""
        if (self.height, self.width) != (other.height, other.width):
            return False
        if not (self.located and other.located):
            return True
        drift = np.abs(np.linalg.solve(self.matrix, other.corners - self.corners)).max()  # pixels
        return bool(drift < 0.01) and (not (self.crs and other.crs) or self.crs == other.crs)


@dataclass(frozen=True)
class Band:
    path: Path
    index: int  # from 1, in its file
    name: str
    dtype: str
    nodata: float | None
    masked: bool  # its file has a mask, or an alpha band that is one


@dataclass(frozen=True)
class Scene:
    bands: list[Band]
    grid: Grid
    named: bool

    @property
    def names(self) -> list[str]:
        return [band.name for band in self.bands]

    @property
    def note(self) -> str:
        return f"{counted(len(self.bands), 'band')}: {listing(self.names, 20)}."

    def find(self, name: str) -> str | None:
        return next((own for own in self.names if name_key(own) == name_key(name)), None)

    def only(self, names: list[str]) -> "Scene":
        bands = {band.name: band for band in self.bands}
        return replace(self, bands=[bands[name] for name in names])

    def choose(self, choice: str | None) -> "Scene":
        return self if choice is None else self.only(select(choice, self.names, self.find, "band"))

    def match(self, schema: Schema, choice: str | None) -> "Scene":
        """The bands that hold a model's features: by name where they have the same names."""
        wanted = len(schema.features)
        found = [
            self.find(name) if self.named and schema.named else None for name in schema.features
        ]
        if choice is not None:
            names = self.choose(choice).names
        elif all(found):
            names = [name for name in found if name]
        else:
            names = schema.by_place(self.names) or self.names
            if any(name and name != placed for name, placed in zip(found, names, strict=False)):
                raise InputError(
                    f"the model reads {listing(schema.features)} and the scene has "
                    f"{listing(self.names)}; list the bands to use, in order, with --bands"
                )
        if len(names) != wanted:
            raise InputError(
                f"the model reads {counted(wanted, 'band')} ({listing(schema.features)}), not "
                f"{len(names)}; give the same bands as in training, or choose them with --bands"
            )
        return self.only(names)

    def windows(self) -> Iterator[Window]:
        """Whole tiles of the class map, as tall as the input's so that each is decoded once."""
        tiles = max(1, _WINDOW_VALUES // (max(len(self.bands), 4) * TILE * TILE))
        with open_raster(self.bands[0].path) as raster:
            tall = min(-(-raster.block_shapes[0][0] // TILE), math.isqrt(tiles))
        rows, columns = tall * TILE, tiles // tall * TILE
        for top in range(0, self.grid.height, rows):
            for left in range(0, self.grid.width, columns):
                height = min(rows, self.grid.height - top)
                yield Window(left, top, min(columns, self.grid.width - left), height)

    def read(
        self, window: Window | None = None, shape: tuple[int, int] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Values (band, row, column), thinned to `shape`, and where every band has data."""
        window = window or Window(0, 0, self.grid.width, self.grid.height)
        shape = shape or (window.height, window.width)
        values = np.empty((len(self.bands), *shape), np.result_type(*(b.dtype for b in self.bands)))
        valid = np.ones(shape, bool)
        done = 0
        for (path, dtype), group in groupby(self.bands, lambda band: (band.path, band.dtype)):
            bands = list(group)
            planes = values[done : done + len(bands)]
            done += len(bands)
            with open_raster(path) as raster:
                try:
                    raster.read([band.index for band in bands], window=window, out=planes)
                    if bands[0].masked:
                        valid &= (
                            raster.read_masks(bands[0].index, window=window, out_shape=shape) > 0
                        )
                except rasterio.errors.RasterioIOError as error:
                    raise InputError(f"{path} is damaged: {error.__cause__ or error}") from error
            for band, plane in zip(bands, planes, strict=True):
                floating = np.dtype(dtype).kind == "f"
                if floating:
                    valid &= np.isfinite(plane)
                if band.nodata is not None:
                    valid &= plane != (
                        np.dtype(dtype).type(band.nodata) if floating else band.nodata
                    )
        return values, valid


def open_scene(paths: list[Path]) -> Scene:
    bands: list[Band] = []
    grids, named = [], len(paths) > 1
    for path, stem in zip(paths, _short_names(paths), strict=True):
        with open_raster(path) as raster:
            grids.append(Grid.of(raster))
            _check(path, raster, grids[0], paths[0])
            named = named or all(raster.descriptions)
            bands += _bands(path, raster, stem, alone=len(paths) == 1)
    names = distinct([band.name for band in bands])
    return Scene(
        [replace(b, name=name) for b, name in zip(bands, names, strict=True)], grids[0], named
    )


def _check(path: Path, raster: Any, grid: Grid, first: Path) -> None:
    if not raster.count or any("complex" in dtype for dtype in raster.dtypes):
        raise InputError(f"{path} has no bands of real numbers; export them as a GeoTIFF")
    if raster.height * raster.width > MAX_PIXELS:
        raise InputError(f"{path} has more than {MAX_PIXELS:,} pixels; cut it into parts")
    if not grid.coincides(Grid.of(raster)):
        raise InputError(
            f"{path} ({raster.width} × {raster.height}) is not on the grid of {first} "
            f"({grid.width} × {grid.height}); leave it out, or resample it with `rio warp --like`"
        )


def _bands(path: Path, raster: Any, stem: str, alone: bool) -> list[Band]:
    alpha = raster.colorinterp[-1] == ColorInterp.alpha and _is_mask(raster)
    count = raster.count - alpha
    bands = []
    details = raster.descriptions, raster.dtypes, raster.nodatavals, raster.mask_flag_enums
    for index, description, dtype, nodata, flags in zip(
        range(1, count + 1), *details, strict=False
    ):
        name = tidy(description or "") or f"band {index}"
        if not alone:
            name = stem if count == 1 else f"{stem} {name}"
        masked = alpha if MaskFlags.alpha in flags else MaskFlags.per_dataset in flags
        bands.append(Band(path.resolve(), index, name, dtype, nodata, masked))
    return bands


def _is_mask(raster: Any) -> bool:
    """GDAL calls the last of any four 8-bit bands alpha, though it is often near infrared."""
    shape = min(raster.height, 512), min(raster.width, 512)
    alpha = raster.read(raster.count, out_shape=shape)
    return (
        raster.count > 1 and alpha.max() >= 255 and np.isin(alpha, [0, alpha.max()]).mean() > 0.95
    )


def _short_names(paths: list[Path]) -> list[str]:
    """File names without the scene's id: B1, B2 and so on, which other scenes share."""
    stems = [path.stem for path in paths]
    alike = (
        letters[0]
        for letters in takewhile(lambda one: len(set(one)) == 1, zip(*stems, strict=False))
    )
    shared = re.sub(r"[^\W_]*$", "", "".join(alike))
    return [stem.removeprefix(shared) or stem for stem in stems]
