"""Ground truth from polygons and points."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyogrio
import shapely
from rasterio import features, warp
from rasterio._err import CPLE_BaseError
from rasterio.windows import Window

from artchip.data.cells import counted, listing
from artchip.data.ground import Ground
from artchip.data.labels import settle, spell
from artchip.data.layout import LABEL_NAME
from artchip.data.scene import Grid
from artchip.errors import InputError

_CONTESTED = -np.inf


def shape_ground(
    path: Path, grid: Grid, field: str | None, layer: str | None, notes: list[str]
) -> Ground:

    shapes, labels, crs = _read_features(path, field, layer, notes)
    if crs and grid.crs and grid.crs != crs:
        shapes = shapely.transform(shapes, lambda points: _project(path, points, crs, grid.crs))
    codes = np.unique(labels, return_inverse=True)[1]
    tree = shapely.STRtree(shapes)

    def read(window: Window) -> np.ndarray:
        part = grid.part(window)
        near = sorted(tree.query(shapely.Polygon(part.corners[:2].T)), key=codes.__getitem__)
        if not near:
            return np.full((window.height, window.width), np.nan)
        # Later shapes cover earlier ones, so the two orders differ where classes overlap.
        highest, lowest = (
            features.rasterize(
                [(shapes[index], index) for index in order],
                (window.height, window.width),
                fill=-1,
                transform=part.transform,
                dtype="int32",
            )
            for order in (near, near[::-1])
        )
        return np.select(
            [highest < 0, codes[highest] != codes[lowest]], [np.nan, _CONTESTED], highest
        )

    return Ground(read, labels, np.arange(len(labels)))


def _read_features(
    path: Path, field: str | None, layer: str | None, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, str | None]:

    # GeoJSON takes a field named id for the record's number, and complains if it repeats.
    warnings.filterwarnings("ignore", "Several features with id")
    try:
        layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
        if layer not in layers and (layer or len(layers) != 1):
            raise InputError(f"{path}: choose one of {listing(layers)} with --label-layer")
        meta, _, shapes, columns = pyogrio.raw.read(path, layer or layers[0], force_2d=True)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path} cannot be read as polygons or points: {error}") from error
    fields = dict(zip(meta["fields"], columns, strict=True))
    field = _choose_field(path, list(fields), field)
    shapes, texts = shapely.from_wkb(shapes, on_invalid="fix"), spell(pd.Series(fields[field]))
    usable = (texts != "") & ~shapely.is_missing(shapes) & ~shapely.is_empty(shapes)
    if not usable.any():
        raise InputError(f"{path} has no shape with a value for {field!r}")
    notes.append(f"Labels: the field {field!r} of {counted(usable.sum(), 'shape')}.")
    if not usable.all():
        notes.append(f"Skipped {counted((~usable).sum(), 'record')} with no shape or no label.")
    labels = settle(texts[usable], f"{path}: the field {field!r}", notes)
    return shapes[usable], labels, meta["crs"]


def _choose_field(path: Path, fields: list[str], choice: str | None) -> str:
    if choice is None:
        likely = [name for name in fields if LABEL_NAME.fullmatch(name.lower())] or fields
    else:
        likely = (
            [choice] if choice in fields else [f for f in fields if f.lower() == choice.lower()]
        )
    if len(likely) != 1:
        raise InputError(
            f"{path}: name the field that holds the classes with --label-field; "
            f"it has {listing(fields) or 'no fields'}"
        )
    return likely[0]


def _project(path: Path, points: np.ndarray, source: str, target: Any) -> np.ndarray:
    try:
        return np.column_stack(warp.transform(source, target, points[:, 0], points[:, 1]))
    except CPLE_BaseError as error:
        raise InputError(
            f"{path}: its coordinates do not fit its CRS, {source} ({error}); "
            "save it again with the right CRS"
        ) from error
