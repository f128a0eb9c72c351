"""A table's complete rows, with their labels and groups."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from artchip.data import fills
from artchip.data.labels import Known, settle, spell
from artchip.data.rows import Samples, check_features
from artchip.data.schema import Schema
from artchip.data.source import Source
from artchip.data.tables import columns
from artchip.data.tables.formats import read_table
from artchip.data.tables.seams import Seams, clock_columns, take_columns
from artchip.data.tables.table import Table
from artchip.errors import InputError
from artchip.wording import counted, listing


def table_samples(
    source: Source, schema: Schema | None, labelled: bool, known: Known | None
) -> Samples:
    table = read_table(source.paths[0], source.dialect)
    group = source.group and columns.choose_one(table, source.group, "--group")
    features, target = _choose_columns(table, source, schema, labelled, group)
    noun = "channel" if source.window else "feature"
    check_features(len(features))
    used = f"{counted(len(features), noun)}: {_span(features, table.names)}."
    table.notes.append(f"Labels: {target}. {used}" if labelled else used)
    declared = fills.declared(source.nodata, len(features), schema)
    X = feature_values(table, features, declared)
    usable = ~np.isnan(X).any(axis=1)
    guessed = dict(zip(features, (fills.guess(x, source.nodata) for x in X.T), strict=True))
    for values, found in zip(X.T, guessed.values(), strict=True):
        values[fills.matches(values, found)] = np.nan
    complete = complete_rows(table, features, X)
    y, names = None, dict[str, str]()
    if labelled and target:
        texts = spell(table.typed([target])[target], known)
        lost = set(texts[usable]) - set(texts[complete]) - {""} if any(guessed.values()) else ()
        fills.explain(guessed, sorted(lost), table.notes)
        complete = _labelled_rows(table, target, texts, complete)
        where = f"{table.path}: the column {target!r}"
        y, names = settle(texts[complete], X[complete], where, table.notes, known)
    else:
        fills.explain(guessed, (), table.notes)
    if not complete.any():
        raise InputError(f"{table.path} has no complete row. {' '.join(table.notes)}")
    remembered = fills.record(declared, guessed)
    own = Schema(features, table.names, table.named, target, names, tabular=True, fills=remembered)
    groups = pd.factorize(spell(table.typed([group])[group])[complete])[0] if group else None
    samples = Samples(X[complete], y, own, table.notes, groups=groups, grouped_by=group)
    if not source.window:
        return samples
    if schema is None:
        others = [name for name in table.names if name not in (*features, target, group)]
        takes = [*filter(None, [group]), *take_columns(table, others, source.window)]
        schema = own = replace(own, takes=takes)
    seams = seams_of(table, schema, features, source.window)
    firsts = seams.firsts(table, complete)[complete]
    table.notes.extend(seams.notes)
    return replace(samples, schema=own, firsts=firsts)


def seams_of(table: Table, schema: Schema, channels: list[str], window: int) -> Seams:
    """For a recording that has the `schema`'s channels under these names."""
    places = dict(zip(schema.columns, table.names, strict=False))
    if table.named and schema.named:
        find = table.find
    else:
        find = (places if len(table.names) == len(schema.columns) else {}).get
    others = [name for name in table.names if name not in (*channels, find(schema.target or ""))]
    return Seams.of(table, [x for x in map(find, schema.takes) if x in others], others, window)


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
        barred = _unlike_channels(table, source.window) if source.window else {}
        chosen = columns.choose_features(
            table, source.features, target, group, source.nodata, barred
        )
        return chosen, target
    features = columns.match_features(table, schema, source.features)
    target = target or columns.match_target(table, schema, features)
    if labelled and (target is None or target in features):
        raise InputError(f"{table.path} has no column of labels; name it with --target")
    return features, target


def _unlike_channels(table: Table, window: int) -> dict[str, str]:
    takes = take_columns(table, table.names, window)
    clocks = clock_columns(table, [name for name in table.names if name not in takes], window)
    return dict.fromkeys(takes, "hardly changing; see --group") | dict.fromkeys(clocks, "times")


def _span(features: list[str], names: list[str]) -> str:
    first = names.index(features[0])
    if len(features) > 12 and features == names[first : first + len(features)]:
        return f"{features[0]} to {features[-1]}"
    return listing(features, 40)


def feature_values(
    table: Table,
    features: list[str],
    declared: Sequence[Sequence[float]],
    may_be_empty: bool = False,
) -> np.ndarray:
    """A row for each of the table's, with NaN for gaps, words and each feature's fill values."""
    X = np.empty((len(table.cells), len(features)), order="F")
    wordy = []
    for values, name, own in zip(X.T, features, declared, strict=True):
        values[:], words = table.numbers(name)
        if words.any():
            row = table.cells.index[words.argmax()]
            wordy.append(f"row {row} has {str(table.cells.at[row, name])[:40]!r} for {name}")
        if np.isnan(values).all() and not may_be_empty:
            raise InputError(f"{table.path}: {name!r} holds no numbers. {listing(wordy[-1:])}")
        values[fills.matches(values, own)] = np.nan
    if wordy:
        table.notes.append(f"What is not a number counts as missing: {listing(wordy, 3)}.")
    return X


def complete_rows(table: Table, features: list[str], X: np.ndarray) -> np.ndarray:
    gaps = np.isnan(X)
    complete = np.asarray(~gaps.any(axis=1))
    if len(rows := table.cells.index[~complete]):
        gappy = [f"{name}: {n:,}" for name, n in zip(features, gaps.sum(axis=0), strict=True) if n]
        table.notes.append(
            f"Cannot use {counted(len(rows), 'row')} with missing values ({listing(gappy, 5)}): "
            f"row {listing(rows, 5)}."
        )
    return complete


def _labelled_rows(
    table: Table, target: str, texts: np.ndarray, complete: np.ndarray
) -> np.ndarray:
    if len(bare := table.cells.index[complete & (texts == "")]):
        table.notes.append(
            f"Skipped {counted(len(bare), 'row')} with no label: row {listing(bare, 5)}."
        )
    usable = complete & (texts != "")
    if lost := sorted(set(texts) - set(texts[usable]) - {"", target}):
        table.notes.append(f"Missing values leave no row of class {listing(lost)}.")
    return usable
