"""A scene's training pixels, and the regions that they form."""

import numpy as np

from artchip.data.cells import counted, listing
from artchip.data.ground import Ground, raster_ground
from artchip.data.regions import patches
from artchip.data.samples import Samples, Source, check_features
from artchip.data.scene import Scene, open_scene
from artchip.data.schema import Schema
from artchip.errors import InputError
from artchip.limits import MAX_CLASSES

MAX_TRAINING_VALUES = 1 << 29
_SHAPES = {".geojson", ".json", ".shp", ".gpkg", ".fgb", ".kml", ".zip"}


def scene_samples(source: Source, schema: Schema | None, labelled: bool) -> Samples:
    """The labelled pixels with data in every band, or all such pixels, in the scene's order."""
    whole = open_scene(source.paths)
    scene = whole.match(schema, source.bands) if schema else whole.choose(source.bands)
    check_features(len(scene.bands))
    notes = [scene.note]
    ground = _ground(source, scene, notes) if labelled else None
    X, values, pixels, valid = _gather(scene, ground, source.unlabelled)
    for fill in source.nodata:
        valid &= (fill != X).all(axis=1)
    y, names, groups, grouped_by = None, {}, None, None
    if ground:
        y, valid = _labels(source, ground, values, valid, notes)
        if ground.groups is None:
            groups, grouped_by = patches(pixels, values, scene.grid.width)[valid], "region"
        else:
            groups, grouped_by = ground.groups[values[valid].astype(int)], "shape"
        groups = np.unique(groups, return_inverse=True)[1]
        names = {str(c): ground.names[str(c)] for c in np.unique(y) if str(c) in ground.names}
    if not valid.any():
        raise InputError(f"no pixel to learn has data in every band. {' '.join(notes)}")
    own = Schema(scene.names, whole.names, whole.named, class_names=names)
    return Samples(X[valid], y, own, notes, scene, pixels[valid], groups, grouped_by)


def _ground(source: Source, scene: Scene, notes: list[str]) -> Ground:
    if source.labels is None:
        raise InputError("a scene needs --labels: a raster of class numbers, polygons or points")
    if source.labels.resolve() in {band.path for band in scene.bands}:
        raise InputError(f"{source.labels} holds the labels, so it cannot be a band of DATA too")
    if source.labels.suffix.lower() not in _SHAPES:
        return raster_ground(source.labels, scene.grid)
    from artchip.data.shapes import shape_ground

    return shape_ground(source.labels, scene.grid, source.label_field, source.label_layer, notes)


def _gather(scene: Scene, ground: Ground | None, unlabelled: int | None) -> list[np.ndarray]:
    """The bands, ground value, flat index and validity of each labelled pixel."""
    parts, total = [], 0
    for window in scene.windows():
        truth = ground.read(window) if ground else np.zeros((window.height, window.width))
        wanted = ~np.isnan(truth)
        if ground and ground.classes is None and unlabelled is not None:
            wanted &= truth != unlabelled
        rows, columns = np.nonzero(wanted)
        total += len(rows) * len(scene.bands)
        if total > MAX_TRAINING_VALUES:
            raise InputError(
                f"the training pixels hold more than {MAX_TRAINING_VALUES:,} values; label or "
                "cut out a part of the scene, and give --unlabelled 0 if 0 means no label"
            )
        if len(rows):
            values, valid = scene.read(window)
            flat = (rows + window.row_off) * scene.grid.width + columns + window.col_off
            parts.append((values[:, wanted].T, truth[wanted], flat, valid[wanted]))
    if not parts:
        raise InputError("no label falls on the scene; check that both have the right CRS")
    gathered = [np.concatenate(part) for part in zip(*parts, strict=True)]
    order = np.argsort(gathered[2], kind="stable")
    return [part[order] for part in gathered]


def _labels(
    source: Source, ground: Ground, values: np.ndarray, valid: np.ndarray, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The usable pixels' labels, and which pixels those are."""
    clear = np.isfinite(values)
    if not clear.all():
        notes.append(f"Skipped {counted((~clear).sum(), 'pixel')} where classes overlap.")
    found = np.unique(values[clear])
    if ground.classes is None and ((found % 1).any() or len(found) > MAX_CLASSES):
        raise InputError(
            f"{source.labels} has {len(found):,} different values from {found[0]:g} to "
            f"{found[-1]:g}; labels are whole numbers, of at most {MAX_CLASSES:,} classes"
        )
    y = values[clear].astype(np.int64)
    if ground.classes is not None:
        y = ground.classes[y]
        if absent := sorted(set(ground.classes) - set(y)):
            notes.append(f"No pixel's centre lies in a shape of class {listing(absent)}.")
    elif (zeros := np.mean(y == 0)) > 0.4:
        notes.append(
            f"Class 0 has {zeros:.0%} of the pixels. If 0 means no label, give --unlabelled 0."
        )
    kept = y[valid[clear]]
    if len(kept) < len(y):
        notes.append(f"Skipped {counted(len(y) - len(kept), 'labelled pixel')} with nodata.")
        if lost := sorted(set(y) - set(kept)):
            names = [ground.names.get(str(label), label) for label in lost]
            notes.append(f"Nodata removes the whole of class {listing(names)}.")
    return kept, valid & clear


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
