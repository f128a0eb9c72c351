"""A scene: the bands of one raster or of several, read a window at a time."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.windows import Window

from artchip.data import fills
from artchip.data.names import distinct, select, tidy
from artchip.data.scenes.grid import Grid
from artchip.data.scenes.local import open_raster, raster_files
from artchip.errors import InputError
from artchip.wording import counted, listing

TILE = 256
MAX_PIXELS = 1 << 36
_WINDOW_VALUES = 1 << 24  # bounds the memory that one window takes
_NO_OVERVIEWS = {"OVERVIEW_LEVEL": "NONE"}  # they may be averaged, or older than the pixels


@dataclass(frozen=True)
class Band:
    path: Path
    index: int  # from 1, in its file
    name: str
    description: str
    dtype: str
    grid: Grid
    units: tuple[float, float]  # the scale and offset that its file declares
    nodata: tuple[float, ...]
    masked: bool  # its file has a mask
    alpha: int | None  # its file's alpha band
    convert: tuple[float, float] | None = None  # a gain and a bias, applied on reading


@dataclass(frozen=True)
class Scene:
    bands: list[Band]

    @cached_property
    def finest(self) -> Band:
        return max(
            self.bands, key=lambda band: (band.grid.height * band.grid.width, band.grid.located)
        )

    @property
    def grid(self) -> Grid:
        return self.finest.grid

    @property
    def names(self) -> list[str]:
        return [band.name for band in self.bands]

    @property
    def notes(self) -> list[str]:
        notes = [f"{counted(len(self.bands), 'band')}: {listing(self.names, 20)}."]
        if coarse := [band.name for band in self.bands if not band.grid.coincides(self.grid)]:
            notes.append(f"Repeated the pixels of {listing(coarse)} to fit {self.finest.name}.")
        if converted := [band.name for band in self.bands if band.convert]:
            notes.append(f"Converted {listing(converted)} to the scale and offset of training.")
        return notes

    def only(self, names: list[str]) -> "Scene":
        bands = {band.name: band for band in self.bands}
        return Scene([bands[name] for name in names])

    def choose(self, choice: str | None) -> "Scene":
        return self if choice is None else self.only(select(choice, self.names, "band"))

    def filled(self, values: list[list[float]]) -> "Scene":
        """With more nodata values for each band."""
        pairs = zip(self.bands, values, strict=True)
        return Scene([replace(band, nodata=(*band.nodata, *more)) for band, more in pairs])

    def windows(self) -> Iterator[Window]:
        """Whole tiles of the class map, as tall as the input's so that each is decoded once."""
        tiles = max(1, _WINDOW_VALUES // (max(len(self.bands), 4) * TILE * TILE))
        with open_raster(self.finest.path) as raster:
            tall = min(-(-raster.block_shapes[0][0] // TILE), math.isqrt(tiles))
        rows, columns = tall * TILE, tiles // tall * TILE
        for top in range(0, self.grid.height, rows):
            for left in range(0, self.grid.width, columns):
                height = min(rows, self.grid.height - top)
                yield Window(left, top, min(columns, self.grid.width - left), height)

    def read(
        self, window: Window | None = None, shape: tuple[int, int] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Values (band, row, column), and where every band has data.

        They are those of a `window`, or of the whole scene thinned to `shape`.
        """
        part = window or Window(0, 0, self.grid.width, self.grid.height)
        size = shape or (part.height, part.width)
        dtype = np.result_type(*{"float64" if band.convert else band.dtype for band in self.bands})
        values, valid = np.empty((len(self.bands), *size), dtype), np.ones(size, bool)
        done = 0
        for _, group in groupby(self.bands, lambda band: (band.path, band.dtype)):
            bands = list(group)
            planes = values[done : done + len(bands)]
            done += len(bands)
            if shape:
                valid &= _read(bands, None, planes, **_NO_OVERVIEWS)
            elif bands[0].grid.coincides(self.grid):
                valid &= _read(bands, part, planes)
            else:
                valid &= _read_coarse(bands, self.grid.part(part), planes)
        return values, valid


def _read(bands: list[Band], window: Window | None, out: np.ndarray, **options: str) -> np.ndarray:
    """Fill `out` with bands of one file, and return where all have data."""
    first, valid = bands[0], np.ones(out.shape[1:], bool)
    with open_raster(first.path, **options) as raster:
        raster.read([band.index for band in bands], window=window, out=out)
        if first.masked:
            valid &= raster.read_masks(first.index, window=window, out_shape=valid.shape) > 0
        if first.alpha:
            valid &= raster.read(first.alpha, window=window, out_shape=valid.shape) > 0
    for band, plane in zip(bands, out, strict=True):
        if np.dtype(band.dtype).kind == "f":
            valid &= np.isfinite(plane)
        if band.nodata:
            valid &= ~fills.matches(plane, band.nodata)
        if band.convert:
            plane[:] = plane * band.convert[0] + band.convert[1]
    return valid


def _read_coarse(bands: list[Band], part: Grid, out: np.ndarray) -> np.ndarray:
    """As `_read`, giving each pixel of `part` the value of the larger one that it lies in."""
    grid = bands[0].grid
    ours = np.linalg.solve(grid.matrix, part.matrix)
    rows = np.floor(ours[1, 1] * (np.arange(part.height) + 0.5) + ours[1, 2]).astype(int)
    columns = np.floor(ours[0, 0] * (np.arange(part.width) + 0.5) + ours[0, 2]).astype(int)
    near_rows, near_columns = rows.clip(0, grid.height - 1), columns.clip(0, grid.width - 1)
    top, left = near_rows[0], near_columns[0]
    window = Window(left, top, near_columns[-1] - left + 1, near_rows[-1] - top + 1)
    coarse = np.empty((len(bands), window.height, window.width), out.dtype)
    valid = _read(bands, window, coarse)[np.ix_(near_rows - top, near_columns - left)]
    out[:] = coarse.take(near_rows - top, axis=1).take(near_columns - left, axis=2)
    return valid & np.outer(rows == near_rows, columns == near_columns)


def open_scene(paths: list[Path]) -> Scene:
    bands: list[Band] = []
    for path, stem in zip(paths, _short_names(paths), strict=True):
        raster_files(path)
        with open_raster(path) as raster:
            if not raster.count or any("complex" in dtype for dtype in raster.dtypes):
                raise InputError(f"{path} has no bands of real numbers; export them as a GeoTIFF")
            if raster.height * raster.width > MAX_PIXELS:
                raise InputError(f"{path} has more than {MAX_PIXELS:,} pixels; cut it into parts")
            bands += _bands(path, raster, stem if len(paths) > 1 else None)
    names = distinct([band.name for band in bands])
    scene = Scene([replace(band, name=name) for band, name in zip(bands, names, strict=True)])
    for path, grid in {band.path: band.grid for band in bands}.items():
        if not (grid.coincides(scene.grid) or grid.coarsens(scene.grid)):
            raise InputError(
                f"{path} ({grid.width} × {grid.height}) is not on the grid of {scene.finest.path} "
                f"({scene.grid.width} × {scene.grid.height}); leave it out, or resample it with "
                "`rio warp --like`"
            )
    return scene


def _bands(path: Path, raster: Any, stem: str | None) -> list[Band]:
    """A file's bands. Among several files, their names begin with its `stem`."""
    grid, alpha = Grid.of(raster), _alpha(path, raster)
    alone = raster.count - bool(alpha) == 1
    units = zip(raster.scales, raster.offsets, strict=True)
    details = raster.descriptions, raster.dtypes, units, raster.nodatavals, raster.mask_flag_enums
    bands = []
    for index, (text, dtype, own, nodata, flags) in enumerate(zip(*details, strict=True), 1):
        description = tidy(text or "") or f"band {index}"
        name = description if stem is None else stem if alone else f"{stem} {description}"
        masked = MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags
        empty = (nodata,) if nodata is not None and math.isfinite(nodata) else ()
        bands.append(
            Band(path.absolute(), index, name, description, dtype, grid, own, empty, masked, alpha)
        )
    return [band for band in bands if band.index != alpha]


def _alpha(path: Path, raster: Any) -> int | None:
    """GDAL calls the last of any four 8-bit bands alpha, though it is often near infrared."""
    if raster.count == 1 or ColorInterp.alpha not in raster.colorinterp:
        return None
    index = raster.count - raster.colorinterp[::-1].index(ColorInterp.alpha)
    with open_raster(path, **_NO_OVERVIEWS) as pixels:
        alpha = pixels.read(index, out_shape=(min(raster.height, 512), min(raster.width, 512)))
    shown = alpha[alpha > 0]
    if not len(shown):
        return None if raster.dtypes == ("uint8",) * 4 else index
    opaque = shown.max() == 1 or shown.max() >= 255
    return index if opaque and np.mean(shown == shown.max()) > 0.5 else None


def _short_names(paths: list[Path]) -> list[str]:
    """File names without the scene's id: B1, B2 and so on, which other scenes share."""
    stems = [path.stem for path in paths]
    alike = (
        letters[0]
        for letters in takewhile(lambda one: len(set(one)) == 1, zip(*stems, strict=False))
    )
    shared = re.sub(r"[^\W_]*$", "", "".join(alike))
    return [stem.removeprefix(shared) or stem for stem in stems]
