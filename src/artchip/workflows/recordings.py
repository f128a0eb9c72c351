"""A recording's time steps as windows: all at once to learn them, or as they come to classify."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from artchip.data import fills
from artchip.data.export import write_tables
from artchip.data.labels import Known
from artchip.data.rows import Samples, Windows
from artchip.data.samples import read_samples
from artchip.data.schema import Schema
from artchip.data.source import Source
from artchip.data.tables.columns import match_features
from artchip.data.tables.formats import read_pieces
from artchip.data.tables.samples import feature_values, seams_of
from artchip.data.tables.table import Table
from artchip.errors import InputError
from artchip.model.scaling import warn_saturated
from artchip.model.sensor.front_end import FrontEnd, check_windows, usual_hop, window_starts
from artchip.wording import counted, listing
from artchip.workflows.answers import Classifier, Tally
from artchip.workflows.evaluate import saturation_ignored
from artchip.workflows.parallel import Workers

_MOST_VALUES = 1 << 27  # of all windows' features
_BROKEN = "a gap, a missing cell or a change of label or group ends a stretch"


def read_recording(source: Source, window: int, hop: int | None, labelled: bool) -> Samples:
    """Its windows, with every feature that a front end can give."""
    hop = usual_hop(window) if hop is None else hop
    check_windows(window, hop)
    steps = read_samples(replace(source, window=window), None, labelled)
    front_end = FrontEnd.suiting(steps.X, window, hop)
    if set(front_end.scales) != {1}:
        channels = zip(steps.schema.features, front_end.scales, strict=True)
        scales = listing(f"{name} by {scale:.10g}" for name, scale in channels if scale != 1)
        steps.notes.append(f"A chip takes whole numbers, so values are multiplied: {scales}.")
    return windows_of(steps, front_end)


def read_windows(
    source: Source, schema: Schema, front_end: FrontEnd, labelled: bool, known: Known | None
) -> Samples:
    """A recording's windows, as a model sees them."""

    def recognises(steps: np.ndarray, label: Any) -> bool:
        assert known
        return len(steps) < front_end.window or known.recognises(front_end.transform(steps), label)

    source = replace(source, window=front_end.window)
    of_steps = known and replace(known, recognises=recognises)
    windows = windows_of(read_samples(source, schema.of_channels, labelled, of_steps), front_end)
    return replace(windows, schema=replace(windows.schema, features=schema.features))


def windows_of(steps: Samples, front_end: FrontEnd) -> Samples:
    """None spans a seam of the recording, or a change of label."""
    assert steps.firsts is not None
    firsts, window = steps.firsts.copy(), front_end.window
    firsts[1:] |= steps.labels[1:] != steps.labels[:-1]
    runs = _runs(firsts)
    starts, lengths = window_starts(runs, window, front_end.hop), np.diff(runs).ravel()
    if not len(starts):
        raise _too_short(lengths.max(), window, len(runs) > 1)
    if len(starts) * len(front_end.features) > _MOST_VALUES:
        raise InputError(
            f"{len(starts):,} windows are too many to hold; raise --hop, or cut the file"
        )
    channels = steps.schema.features
    windows = replace(
        steps.take(starts),
        X=front_end.transform(steps.X, starts),
        schema=replace(steps.schema, features=front_end.names(channels), channels=channels),
        firsts=None,
        windows=Windows(front_end, steps.X, starts),
    )
    if lost := set(steps.classes) - set(windows.classes):
        raise InputError(
            f"class {listing(sorted(map(steps.schema.name, lost)))} has no stretch as long as a "
            f"window of {window:,} time steps ({_BROKEN}); record it for longer, or leave it out"
        )
    if short := np.count_nonzero(lengths < window):
        steps.notes.append(
            f"Left out {counted(lengths[lengths < window].sum(), 'time step')} in {short:,} of "
            f"{len(runs):,} stretches, which are shorter than a window."
        )
    return windows


def keeping(windows: Samples, columns: list[int]) -> Samples:
    """With only these features."""
    assert windows.windows
    own = windows.windows._replace(front_end=windows.windows.front_end.keeping(columns))
    schema = replace(windows.schema, features=[windows.schema.features[i] for i in columns])
    return replace(windows, X=windows.X[:, columns], schema=schema, windows=own)


def _runs(firsts: np.ndarray) -> np.ndarray:
    edges = np.concatenate([[0], np.flatnonzero(firsts[1:]) + 1, [len(firsts)]])
    return np.column_stack([edges[:-1], edges[1:]])


def _too_short(longest: int, window: int, broken: bool) -> InputError:
    what = f"{_BROKEN}, and the longest stretch" if broken else "the recording"
    return InputError(
        f"a window needs {window:,} time steps in a row, but {what} "
        f"has {longest:,}; record for longer, or train with a shorter --window"
    )


class Playback:
    """A recording that is classified a piece at a time, so that its length takes no memory."""

    def __init__(self, source: Source, schema: Schema, front_end: FrontEnd) -> None:
        if source.is_scene:
            raise InputError("this model reads a recording, which is a table and not a scene")
        pieces = read_pieces(source.paths[0], source.dialect)
        first, schema = next(pieces), schema.of_channels
        self._pieces, self._front_end, self.notes = chain([first], pieces), front_end, first.notes
        self._names, self._channels = first.names, match_features(first, schema, source.features)
        self._fills = fills.declared(source.nodata, len(self._channels), schema)
        self._seams = seams_of(first, schema, self._channels, front_end.window)

    def classify(self, classifier: Classifier, path: Path, workers: Workers) -> Tally:
        """Write a row for each window: its rows, its last row's other cells, and the answer."""
        tally = Tally(np.zeros(len(classifier.classes), int))

        def frames() -> Iterator[pd.DataFrame]:
            for table, X, ends in self._windows():
                answers = classifier.answer(X)
                tally.add(classifier.tally(X, answers))
                workers.progress("Classifying", int(tally.counts.sum()), None)
                rows = {"first_row": ends - self._front_end.window + 1, "last_row": ends}
                carried = table.typed([x for x in self._names if x not in self._channels])
                yield classifier.beside(carried.loc[ends], rows | classifier.columns(answers))

        with saturation_ignored():
            write_tables(path, frames())
        warn_saturated(tally.saturated)
        return tally

    def _windows(self) -> Iterator[tuple[Table, np.ndarray, np.ndarray]]:
        """For each piece in which windows end: their features, and their last rows' numbers."""
        window, hop = self._front_end.window, self._front_end.hop
        # The end of the stretch that is under way, and where in it the next window starts.
        kept, due = np.empty((0, len(self._channels))), 0
        longest = stretches = missing = first_missing = 0
        for table in self._pieces:
            table.cells = table.cells.reindex(columns=self._names)
            X = feature_values(table, self._channels, self._fills, may_be_empty=True)
            usable = ~np.isnan(X).any(axis=1)
            firsts, numbers = self._seams.firsts(table, usable)[usable], table.cells.index
            missing += int((~usable).sum())
            first_missing = first_missing or int(next(iter(numbers[~usable]), 0))
            if not usable.any():
                continue
            stretches += int(firsts.sum())
            if firsts[0]:
                kept, due = kept[:0], 0
            X = np.concatenate([kept, X[usable]])
            runs = _runs(np.concatenate([np.zeros(len(kept), bool), firsts]))
            longest = max(longest, int(np.diff(runs).max()))
            runs[0, 0] = due
            starts = window_starts(runs, window, hop)
            if len(starts):
                ends = numbers[usable][starts + window - 1 - len(kept)].to_numpy()
                yield table, self._front_end.transform(X, starts), ends
            due = int(runs[-1, 0]) + hop * int(np.count_nonzero(starts >= runs[-1, 0]))
            kept, due = X[due:], max(0, due - len(X))
        if longest < window:
            raise _too_short(longest, window, stretches + missing > 1)
        if missing:
            self.notes.append(
                f"No window spans the {counted(missing, 'row')} with missing values, of which the "
                f"first is row {first_missing}."
            )
        self.notes += self._seams.notes
