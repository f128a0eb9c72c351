"""A scene's training pixels, with their labels and the fields that they lie in."""

from dataclasses import replace

import numpy as np
import pandas as pd

from artchip.data import fills
from artchip.data.labels import Known, settle
from artchip.data.leaks import label_copies
from artchip.data.regions import patches
from artchip.data.rows import Samples, check_features
from artchip.data.scenes.label_raster import raster_truth
from artchip.data.scenes.local import holds_shapes
from artchip.data.scenes.matching import has_names, match
from artchip.data.scenes.scene import Scene, open_scene
from artchip.data.scenes.truth import Shapes, Truth
from artchip.data.schema import Schema, Units
from artchip.data.source import Source
from artchip.errors import InputError
from artchip.limits import MAX_CLASSES
from artchip.wording import counted, listing

MAX_TRAINING_VALUES = 1 << 29


def scene_samples(
    source: Source, schema: Schema | None, labelled: bool, known: Known | None
) -> Samples:
    """The labelled pixels with data in every band, or all such pixels, in the scene's order."""
    whole = open_scene(source.paths)
    if schema:
        scene = match(whole, schema, source.bands, source.nodata)
    else:
        scene = whole.choose(source.bands)
        scene = scene.filled(fills.declared(source.nodata, len(scene.bands)))
    check_features(len(scene.bands))
    notes: list[str] = []
    truth = _truth(source, scene, known, notes) if labelled else None
    X, marks, pixels, stored = _gather(scene, truth)
    if truth and not truth.shapes and (blanks := _label_fills(marks, source)):
        notes.append(
            f"Took {listing(f'{n:.10g}' for n in blanks)} in {source.labels} for no label."
        )
        X, marks, pixels, stored = (a[~np.isin(marks, blanks)] for a in (X, marks, pixels, stored))
    guessed = {
        name: fills.guess(values[stored], source.nodata)
        for name, values in zip(scene.names, X.T, strict=True)
    }
    valid = stored & np.isfinite(marks)
    for values, found in zip(X.T, guessed.values(), strict=True):
        valid &= ~fills.matches(values, found)
    lost: set[str] = set()
    if truth and any(guessed.values()):
        lost = _classes(truth, marks[stored]) - _classes(truth, marks[valid])
    fills.explain(guessed, sorted(lost), notes)
    if truth:
        notes += _losses(source, truth, marks, valid)
    if not valid.any():
        raise InputError(f"no pixel to learn has data in every band. {' '.join(notes)}")
    X, scene = X[valid], scene.filled(list(guessed.values()))
    own = Schema(
        scene.names,
        whole.names,
        has_names(whole.names),
        fills=fills.record(fills.declared(source.nodata, len(scene.bands), schema), guessed),
        units=schema.units if schema else _units(scene, X),
    )
    samples = Samples(X, None, own, notes, scene, pixels[valid])
    if truth and truth.shapes:
        samples = _by_shape(samples, source, truth.shapes, marks[valid].astype(int), known)
    elif truth:
        # Regions are found first, since a stripe of nodata does not make two fields of one.
        regions = patches(pixels, marks, scene.grid.width)[valid]
        samples = _by_number(samples, source, truth, marks[valid].astype(np.int64), known)
        samples = replace(samples, groups=pd.factorize(regions)[0])
    if truth and not (schema or source.bands):
        samples = _without_copies(samples, scene)
    return replace(samples, notes=[*(samples.scene or scene).notes, *notes])


def _truth(source: Source, scene: Scene, known: Known | None, notes: list[str]) -> Truth:
    if source.labels is None:
        raise InputError("a scene needs --labels: a raster of class numbers, polygons or points")
    if any(source.labels.samefile(band.path) for band in scene.bands):
        raise InputError(f"{source.labels} holds the labels, so it cannot be a band of DATA too")
    if holds_shapes(source.labels):
        from artchip.data.scenes.label_shapes import shape_truth  # a second GDAL to load

        return shape_truth(source.labels, scene.grid, source, known, notes)
    if source.group:
        raise InputError("--group names a field of shapes; a label raster is held out by region")
    return raster_truth(source.labels, scene.grid, source.unlabelled)


def _gather(scene: Scene, truth: Truth | None) -> list[np.ndarray]:
    """The bands, the mark that `truth` reads, the flat index and the validity of each pixel."""
    parts, total = [], 0
    for window in scene.windows():
        marks = truth.read(window) if truth else np.zeros((window.height, window.width))
        wanted = ~np.isnan(marks)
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
            parts.append((values[:, wanted].T, marks[wanted], flat, valid[wanted]))
    if not parts:
        raise InputError(
            "no label falls on the centre of any pixel; "
            "check that labels and scene have the right CRS"
        )
    gathered = [np.concatenate(part) for part in zip(*parts, strict=True)]
    order = np.argsort(gathered[2], kind="stable")
    return [part[order] for part in gathered]


def _label_fills(marks: np.ndarray, source: Source) -> list[float]:
    """Fill values among class numbers. 999 is not one, since it often means "other"."""
    return [n for n in fills.guess(pd.unique(marks), source.nodata) if not 0 <= n < 65535]


def _classes(truth: Truth, marks: np.ndarray) -> set[str]:
    found = pd.unique(marks[np.isfinite(marks)]).astype(np.int64)
    if truth.shapes:
        return set(truth.shapes.labels[found])
    return {truth.names.get(str(number), str(number)) for number in found}


def _losses(source: Source, truth: Truth, marks: np.ndarray, valid: np.ndarray) -> list[str]:
    """What to say of the labels that are not learned."""
    notes, clear = [], np.isfinite(marks)
    if not truth.shapes:
        found = np.unique(marks[clear])
        if (found % 1).any() or len(found) > MAX_CLASSES:
            raise InputError(
                f"{source.labels} has {len(found):,} different values from {found[0]:g} to "
                f"{found[-1]:g}; labels are whole numbers, of at most {MAX_CLASSES:,} classes"
            )
        if (zeros := np.mean(marks == 0)) > 0.4:
            notes.append(
                f"Class 0 has {zeros:.0%} of the pixels. If 0 means no label, give --unlabelled 0."
            )
    if not clear.all():
        notes.append(f"Skipped {counted((~clear).sum(), 'pixel')} where classes overlap.")
    if empty := int(np.count_nonzero(clear & ~valid)):
        notes.append(f"Skipped {counted(empty, 'labelled pixel')} with nodata.")
        if lost := sorted(_classes(truth, marks) - _classes(truth, marks[valid])):
            notes.append(f"Nodata removes the whole of class {listing(lost)}.")
    if shapes := truth.shapes:
        idle = ~np.isin(shapes.clusters, shapes.clusters[pd.unique(marks[valid]).astype(int)])
        if idle.any():
            notes.append(
                f"{idle.sum():,} of {counted(len(idle), 'shape')} label no pixel: "
                f"{np.count_nonzero(idle & ~shapes.on_scene):,} off the scene, and "
                f"{np.count_nonzero(idle & shapes.on_scene):,} between pixels' centres, on nodata "
                "or under other shapes."
            )
        if absent := sorted(set(shapes.labels) - _classes(truth, marks)):
            notes.append(f"No pixel's centre lies in a shape of class {listing(absent)}.")
    return notes


def _units(scene: Scene, X: np.ndarray) -> list[Units]:
    ends = zip(scene.bands, X.min(axis=0).tolist(), X.max(axis=0).tolist(), strict=True)
    return [Units(*band.units, low, high) for band, low, high in ends]


def _by_shape(
    samples: Samples, source: Source, shapes: Shapes, owners: np.ndarray, known: Known | None
) -> Samples:
    """Label the pixels as the shapes that own them are. A label was typed once for each shape."""
    means = pd.DataFrame(samples.X).groupby(owners).mean()
    used = means.index.to_numpy()
    y, names = settle(
        shapes.labels[used], means.to_numpy(), str(source.labels), samples.notes, known
    )
    groups = shapes.clusters if shapes.groups is None else shapes.groups
    return replace(
        samples,
        y=y[np.searchsorted(used, owners)],
        schema=replace(samples.schema, class_names=names),
        groups=pd.factorize(groups[owners])[0],
        grouped_by=source.group,
        from_shapes=True,
    )


def _by_number(
    samples: Samples, source: Source, truth: Truth, numbers: np.ndarray, known: Known | None
) -> Samples:
    """Label the pixels from a raster, whose colours go to the classes that are new."""
    y, names = settle(numbers, samples.X, str(source.labels), samples.notes, known, truth.names)
    firsts = pd.Series(numbers).drop_duplicates()
    colours = {
        str(y[row]): truth.colours[str(number)]
        for row, number in firsts.items()
        if str(number) in truth.colours and not (known and y[row] in known.classes)
    }
    return replace(samples, y=y, schema=replace(samples.schema, class_names=names, colours=colours))


def _without_copies(samples: Samples, scene: Scene) -> Samples:
    copies = label_copies(zip(scene.names, samples.X.T, strict=True), samples.labels)
    if not copies:
        return samples
    samples.notes.append(
        f"Left out: {listing(copies)} (copies of the label). --bands overrides this."
    )
    kept = [place for place, name in enumerate(scene.names) if name not in copies]
    old = samples.schema
    schema = replace(
        old,
        features=[old.features[place] for place in kept],
        fills=old.fills and [old.fills[place] for place in kept],
        units=[old.units[place] for place in kept],
    )
    return replace(samples, X=samples.X[:, kept], schema=schema, scene=scene.only(schema.features))
