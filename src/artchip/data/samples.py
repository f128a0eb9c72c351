"""From the files that a user names to the rows that a network learns."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from artchip.data import columns
from artchip.data.cells import counted, listing
from artchip.data.formats import Dialect, read_table
from artchip.data.labels import align, settle, spell
from artchip.data.schema import Schema
from artchip.data.table import Table
from artchip.errors import InputError
from artchip.limits import MAX_FEATURES

if TYPE_CHECKING:
    from artchip.data.scene import Scene

_RASTERS = {".tif", ".tiff", ".gtiff", ".vrt", ".img", ".jp2", ".png", ".jpg", ".jpeg", ".bmp"}
_RASTERS |= {".bil", ".bsq", ".bip", ".nc", ".hdf", ".h5", ".pix", ".ers", ".grd", ".lan"}


@dataclass(frozen=True)
class Source:
    """A table or a scene, and the user's choices of what to read from it."""

    paths: list[Path]
    target: str | None = None
    features: str | None = None
    dialect: Dialect = field(default_factory=Dialect)
    bands: str | None = None
    labels: Path | None = None
    label_field: str | None = None
    label_layer: str | None = None
    unlabelled: int | None = None
    group: str | None = None  # a table's column, or a field of a scene's shapes
    nodata: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.is_scene:
            if self.target or self.features:
                raise InputError("a scene takes --labels and --bands, not --target or --features")
        elif len(self.paths) > 1:
            raise InputError(f"DATA is one table, or rasters only; got {listing(self.paths)}")
        elif self.labels or self.bands:
            raise InputError("a table takes --target and --features, not --labels or --bands")

    @property
    def is_scene(self) -> bool:
        # An ENVI raster has any suffix, and a header file beside it.
        return all(
            path.suffix.lower() in _RASTERS
            or (path.suffix.lower() in {"", ".dat", ".raw"} and path.with_suffix(".hdr").exists())
            for path in self.paths
        )


@dataclass(frozen=True)
class Samples:
    X: np.ndarray
    y: np.ndarray | None  # None where labels were not asked for
    schema: Schema
    notes: list[str]  # what was used and what was left out, for the user
    scene: "Scene | None" = None
    pixels: np.ndarray | None = None  # each row's flat index in the scene, ascending
    groups: np.ndarray | None = None  # from 0; rows that share one must be held out together
    grouped_by: str | None = None  # "shape", "region", or the user's column or field

    @property
    def labels(self) -> np.ndarray:
        """`y`, with all rows in one class where there is none."""
        return np.zeros(len(self.X), int) if self.y is None else self.y

    @property
    def classes(self) -> list[Any]:
        return [] if self.y is None else pd.unique(self.y).tolist()

    @property
    def unit(self) -> str:
        return "pixel" if self.scene else "row"

    @property
    def positions(self) -> np.ndarray | None:
        """Each pixel's row and column in the scene."""
        if self.scene is None or self.pixels is None:
            return None
        return np.column_stack(np.divmod(self.pixels, self.scene.grid.width))

    def take(self, rows: np.ndarray) -> "Samples":
        """The rows that a mask, or ascending indices, choose."""
        arrays = {name: getattr(self, name) for name in ("X", "y", "pixels", "groups")}
        return replace(self, **{name: a[rows] for name, a in arrays.items() if a is not None})

    def seen_in(self, training: "Samples") -> np.ndarray:
        """Which rows `training` has too: the same values and, in scenes, at the same place."""
        ours, theirs = self.X, training.X
        if self.scene and training.scene and self.positions is not None:
            places = training.scene.grid.locate(self.positions, self.scene.grid)
            ours = np.column_stack([ours, places])
            theirs = np.column_stack([theirs, np.asarray(training.positions)])
        ours, theirs = (
            pd.util.hash_pandas_object(pd.DataFrame(X, dtype=float), index=False)
            for X in (ours, theirs)
        )
        return np.asarray(ours.isin(theirs))

    def aligned(self, classes: Iterable[object]) -> "Samples":
        return replace(self, y=align(self.labels, classes))


def read_samples(source: Source, schema: Schema | None = None, labelled: bool = True) -> Samples:
    """The complete rows or valid pixels. With a model's `schema`, its features in its order."""
    if source.is_scene:
        from artchip.data.pixels import scene_samples

        return scene_samples(source, schema, labelled)
    table = read_table(source.paths[0], source.dialect)
    group = source.group and columns.choose_one(table, source.group, "--group")
    features, target = _choose_columns(table, source, schema, labelled, group)
    check_features(len(features))
    used = f"{counted(len(features), 'feature')}: {_span(features, table.names)}."
    table.notes.append(f"Labels: {target}. {used}" if labelled else used)
    X, usable = columns.feature_values(table, features, source.nodata)
    y = None
    if labelled:
        texts = spell(table.cells[target])
        if len(bare := table.cells.index[usable & (texts == "")]):
            table.notes.append(
                f"Skipped {counted(len(bare), 'row')} with no label: row {listing(bare, 5)}."
            )
        usable &= texts != ""
        if lost := sorted(set(texts) - set(texts[usable]) - {"", target}):
            table.notes.append(f"Missing values leave no row of class {listing(lost)}.")
        y = settle(texts[usable], f"{table.path}: the column {target!r}", table.notes)
    if not usable.any():
        raise InputError(f"{table.path} has no complete row. {' '.join(table.notes)}")
    own = Schema(features, table.names, table.named, target, tabular=True)
    groups = pd.factorize(spell(table.cells[group])[usable])[0] if group else None
    return Samples(X[usable], y, own, table.notes, groups=groups, grouped_by=group)


def _choose_columns(
    table: Table, source: Source, schema: Schema | None, labelled: bool, group: str | None
) -> tuple[list[str], str | None]:
    target = None
    if source.target or (labelled and schema is None):
        target = columns.choose_target(table, source.target, group)
    elif schema is None and not source.features and (named := columns.named_like_labels(table)):
        target = named[0]
        table.notes.append(f"Left out: {target} (labels). --features overrides this.")
    if schema is None:
        return columns.choose_features(table, source.features, target, group), target
    features = columns.match_features(table, schema, source.features)
    target = target or columns.match_target(table, schema, features)
    if labelled and (target is None or target in features):
        raise InputError(f"{table.path} has no column of labels; name it with --target")
    return features, target


def _span(features: list[str], names: list[str]) -> str:
    first = names.index(features[0])
    if len(features) > 12 and features == names[first : first + len(features)]:
        return f"{features[0]} to {features[-1]}"
    return listing(features, 40)


def check_features(count: int) -> None:
    if count > MAX_FEATURES:
        raise InputError(
            f"the data has {count:,} features and the limit is {MAX_FEATURES:,}; "
            "choose some with --features or --bands"
        )
