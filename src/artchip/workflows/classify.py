"""Classify a whole table or scene, and write the answers."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from artchip.data import fills
from artchip.data.export import separator_for, write_table
from artchip.data.legend import MATCH_STEPS, MapValues
from artchip.data.schema import Schema
from artchip.data.source import Source
from artchip.data.tables.columns import match_features
from artchip.data.tables.formats import read_table
from artchip.data.tables.samples import complete_rows, feature_values
from artchip.data.tables.table import Table
from artchip.errors import InputError
from artchip.model.scaling import warn_saturated
from artchip.workflows.answers import Answers, Classifier, Tally, valid_pixels
from artchip.workflows.evaluate import saturation_ignored
from artchip.workflows.parallel import Workers
from artchip.workflows.recordings import Playback

if TYPE_CHECKING:
    from artchip.data.scenes.scene import Scene

_CHUNK_VALUES = 1 << 20


def prepare(
    source: Source, model: Any, schema: Schema, path: Path, match: bool
) -> tuple[Any, list[str]]:
    """Check the input, before a chip is loaded. Return its notes, and the work that is left.

    The work takes a `Classifier` and `workers`, writes `path` and returns a `Tally`.
    """
    if schema.channels:
        separator_for(path)
        playback = Playback(source, schema, model.front_end_)
        return partial(playback.classify, path=path), playback.notes
    if source.is_scene:
        from artchip.data.scenes import matching  # GDAL is slow to load
        from artchip.data.scenes.scene import open_scene

        scene = matching.match(open_scene(source.paths), schema, source.bands, source.nodata)
        return partial(classify_scene, scene=scene, path=path, match=match), scene.notes
    separator_for(path)
    table = read_table(source.paths[0], source.dialect)
    features = match_features(table, schema, source.features)
    X = feature_values(table, features, fills.declared(source.nodata, len(features), schema))
    if not complete_rows(table, features, X).any():
        raise InputError(f"{table.path} has no complete row. {' '.join(table.notes)}")
    return partial(classify_table, table=table, features=features, X=X, path=path), table.notes


def classify_table(
    classifier: Classifier,
    table: Table,
    features: list[str],
    X: np.ndarray,
    path: Path,
    workers: Workers,
) -> Tally:
    """Write a row for each of the table's: its other columns as typed, then the answer."""
    complete = ~np.isnan(X).any(axis=1)
    X = X[complete]
    chunks = np.array_split(X, X.size // _CHUNK_VALUES + 1)
    with saturation_ignored():
        parts = list(workers.map("Classifying", classifier.answer, chunks))
    answers = Answers(*map(np.concatenate, zip(*parts, strict=True)))

    def column(values: np.ndarray, missing: Any) -> np.ndarray:
        if complete.all():  # so that whole distances are not written as floats
            return values
        whole = np.full(len(complete), missing, object if isinstance(missing, str) else float)
        whole[complete] = values
        return whole

    absent = {"predicted": "", "status": "missing"}
    ours = {x: column(v, absent.get(x, np.nan)) for x, v in classifier.columns(answers).items()}
    write_table(
        path, classifier.beside(table.typed(list(table.cells.columns.drop(features))), ours)
    )
    tally = classifier.tally(X, answers, len(complete) - len(X))
    warn_saturated(tally.saturated)
    return tally


def classify_scene(
    classifier: Classifier, scene: "Scene", path: Path | None, workers: Workers, match: bool = False
) -> Tally:
    """Count each class's pixels and write the class map, if it has a `path`.

    Only a few windows are in memory at a time.
    """
    from artchip.data.classmap import write_class_map

    values = MapValues.of(classifier.legend, match)
    total = Tally(np.zeros(len(classifier.classes), int))
    windows = list(scene.windows())
    work = partial(_classify_window, classifier, scene, values, match)

    def tiles() -> Generator[tuple[Any, np.ndarray]]:
        results = workers.map("Classifying", work, windows)
        for window, (tile, tally) in zip(windows, results, strict=True):
            total.add(tally)
            yield window, tile

    with saturation_ignored(), closing(tiles()) as stream:
        if path:
            write_class_map(path, scene, classifier.legend, stream, match)
        for _ in stream:
            pass
    warn_saturated(total.saturated if path else 0)
    return total


def _classify_window(
    classifier: Classifier, scene: "Scene", written: MapValues, match: bool, window: Any
) -> tuple[np.ndarray, Tally]:
    values, valid = scene.read(window)
    tile = np.full((1 + match, *valid.shape), written.nodata, written.classes.dtype)
    tally = Tally(np.zeros(len(classifier.classes), int), missing=int(np.count_nonzero(~valid)))
    # A few rows at a time, since a pixel's answer takes ten times the memory of its bands.
    step = max(1, _CHUNK_VALUES // values[:, 0].size)
    for top in range(0, len(valid), step):
        rows = slice(top, top + step)
        X = valid_pixels(values[:, rows], valid[rows])
        if not len(X):
            continue
        answers = classifier.answer(X)
        classes = written.classes[answers.place]
        if classifier.reject:
            classes[~answers.familiar] = written.unknown
        tile[0, rows][valid[rows]] = classes
        if match:
            tile[1, rows][valid[rows]] = np.rint(answers.match * MATCH_STEPS)
        tally.add(classifier.tally(X, answers))
    return tile, tally
