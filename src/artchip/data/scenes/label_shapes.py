"""Ground truth from polygons and points."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyogrio
import shapely
from rasterio import features, warp
from rasterio._err import CPLE_BaseError  # what warp raises, under no public name
from rasterio.windows import Window

from artchip.data.labels import Known, spell
from artchip.data.names import LABEL_NAME, finder
from artchip.data.regions import components
from artchip.data.scenes.grid import Grid
from artchip.data.scenes.local import shape_files
from artchip.data.scenes.truth import CONTESTED, Shapes, Truth, unplaceable
from artchip.data.source import Source
from artchip.errors import InputError
from artchip.wording import counted, listing


def shape_truth(
    path: Path, grid: Grid, source: Source, known: Known | None, notes: list[str]
) -> Truth:
    if grid.bent:
        raise unplaceable(path)
    shapes, labels, groups, crs = _read_shapes(path, source, known, notes)
    if not grid.located:
        notes.append("The scene has no georeferencing, so coordinates count its pixels.")
    elif crs and grid.crs and grid.crs != crs:
        shapes = shapely.transform(shapes, lambda points: _project(path, points, crs, grid.crs))
    codes = np.unique(labels, return_inverse=True)[1]
    tree = shapely.STRtree(shapes)

    def within(part: Grid) -> np.ndarray:
        return tree.query(shapely.Polygon(part.corners[:2].T))

    def read(window: Window) -> np.ndarray:
        part = grid.part(window)
        near = sorted(within(part), key=lambda index: (codes[index], index))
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
        contested = codes[highest] != codes[lowest]
        return np.select([highest < 0, contested], [np.nan, CONTESTED], highest)

    on_scene = np.isin(np.arange(len(shapes)), within(grid))
    return Truth(read, Shapes(labels, _clusters(tree, codes), groups, on_scene))


def _clusters(tree: Any, codes: np.ndarray) -> np.ndarray:
    """Number the shapes, alike where two of a class overlap and so label the same field."""
    pairs = tree.query(tree.geometries)
    pairs = pairs[:, (pairs[0] < pairs[1]) & (codes[pairs[0]] == codes[pairs[1]])]
    ends = (shapely.make_valid(tree.geometries[end]) for end in pairs)
    return components(pairs[:, shapely.relate_pattern(*ends, "T********")], len(codes))


def read_fields(path: Path, layer: str | None) -> tuple[Any, dict[str, np.ndarray], str | None]:
    """A layer's geometries, its columns and its CRS."""
    # GeoJSON takes a field named id for the record's number, and complains if it repeats.
    warnings.filterwarnings("ignore", "Several features with id")
    try:
        layers = pyogrio.list_layers(path.absolute())
        names = [name for name, geometry in layers if geometry or len(layers) == 1]
        if layer not in names and (layer or len(names) != 1):
            raise InputError(f"{path}: choose one of {listing(names)} with --label-layer")
        meta, _, shapes, columns = pyogrio.raw.read(
            path.absolute(), layer or names[0], force_2d=True, datetime_as_string=True
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path} cannot be read as polygons or points: {error}") from error
    return shapes, dict(zip(meta["fields"], columns, strict=True)), meta["crs"]


def _read_shapes(
    path: Path, source: Source, known: Known | None, notes: list[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None, str | None]:
    """The shapes that have a label, their labels, their values of --group, and their CRS."""
    shape_files(path)
    shapes, fields, crs = read_fields(path, source.label_layer)
    group = source.group and _choose_field(path, list(fields), source.group, "--group")
    field = _choose_field(
        path, [f for f in fields if f != group], source.label_field, "--label-field"
    )
    shapes = shapely.from_wkb(shapes, on_invalid="fix")
    labels = spell(pd.Series(fields[field]), known)
    usable = (labels != "") & ~(shapely.is_missing(shapes) | shapely.is_empty(shapes))
    if not usable.any():
        raise InputError(f"{path} has no shape with a value for {field!r}")
    notes.append(f"Labels: the field {field!r} of {counted(usable.sum(), 'shape')}.")
    if not usable.all():
        notes.append(f"Skipped {counted((~usable).sum(), 'record')} with no shape or no label.")
    records = np.flatnonzero(usable)
    shapes = shapes[records]
    if len(set(labels[records])) == len(records):  # dissolved by class, so each part is a field
        shapes, owners = shapely.get_parts(shapes, return_index=True)
        records = records[owners]
    groups = pd.factorize(spell(pd.Series(fields[group])))[0][records] if group else None
    return shapes, labels[records], groups, crs


def _choose_field(path: Path, fields: list[str], choice: str | None, option: str) -> str:
    if choice is None:
        likely = [name for name in fields if LABEL_NAME.fullmatch(name.lower())] or fields
    else:
        likely = list(filter(None, [finder(fields)(choice)]))
    if len(likely) != 1:
        raise InputError(
            f"{path}: name one of its fields with {option}; it has {listing(fields) or 'none'}"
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
