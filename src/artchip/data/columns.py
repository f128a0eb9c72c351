"""Which columns of a table are the features, and which holds the labels."""

import re
from collections.abc import Callable

import numpy as np

from artchip.data.cells import counted, listing
from artchip.data.labels import spell
from artchip.data.layout import LABEL_NAME
from artchip.data.schema import Schema
from artchip.data.table import Table
from artchip.errors import InputError

_ID_NAME = re.compile(
    r"(.* )?id|id .*|index|idx|row|no|nr|#|fid|objectid|unnamed 0"
    r"|(sample|row|serial|record|case|patient|subject)( code)? ?(number|num|no|nr|id)"
)
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)( .*)?")
_DATE = re.compile(r"\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}|\d{1,2}:\d\d")
_REMARKS = re.compile("(remark|comment|note)s?")
_MOST_MISSING = 0.3  # a column with more gaps would cost more rows than it is worth


def select(
    choice: str, names: list[str], find: Callable[[str], str | None], noun: str
) -> list[str]:
    """Resolve a list such as "red,nir" or "1-5,7". A name comes before a number."""
    chosen = []
    for item in [choice] if find(choice) else [part.strip() for part in choice.split(",")]:
        span = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", item)
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, 0)
        if name := find(item):
            chosen.append(name)
        elif 1 <= first <= last <= len(names):
            chosen += names[first - 1 : last]
        else:
            raise InputError(
                f"there is no {noun} {item!r}; give a number from 1 to {len(names)}, "
                f"or one of {listing(names, 40)}"
            )
    if len(set(chosen)) < len(chosen):
        raise InputError(f"{choice!r} names a {noun} twice")
    return chosen


def named_like_labels(table: Table) -> list[str]:
    return [name for name in table.names if LABEL_NAME.fullmatch(name.lower()) and len(name) > 1]


def choose_one(table: Table, choice: str, option: str) -> str:
    chosen = select(choice, table.names, table.find, "column")
    if len(chosen) > 1:
        raise InputError(f"{option} takes one column, not {choice!r}")
    return chosen[0]


def choose_target(table: Table, choice: str | None, group: str | None) -> str:
    if choice is not None:
        target = choose_one(table, choice, "--target")
        if target == group:
            raise InputError(f"{target!r} holds the labels, so it cannot be the --group too")
        return target
    candidates = [n for n in table.names if n != group and not _REMARKS.fullmatch(n.lower())]
    last = (candidates or table.names)[-1]
    named = [name for name in named_like_labels(table) if name != group]
    fault = _unlike_labels(table, last)
    if not fault:
        if named and last not in named:
            table.notes.append(f"If the labels are {named[0]!r} and not {last!r}, use --target.")
        return last
    likely = [name for name in named or table.names[:50] if not _unlike_labels(table, name)]
    if len(named) == len(likely) == 1:
        return likely[0]
    hint = f" (perhaps one of {listing(likely)})" if likely else ""
    raise InputError(
        f"{table.path}: the last column, {last!r}, {fault}; "
        f"name the label column with --target{hint}"
    )


def _unlike_labels(table: Table, name: str) -> str | None:
    sample = table.sample(name)
    labels = spell(sample.cells[name])
    given = labels[labels != ""]
    kinds = len(set(given))
    if 2 * len(given) < len(labels):
        return "is mostly empty"
    if len(given) > 1 and table.cells[name].nunique() == 1:
        return "has one value only"
    fractions = np.nan_to_num(sample.numbers(name)[0]) % 1
    # A few rows of each of many classes look like ids, unless the column's name says otherwise.
    scattered = kinds > 10 and 2 * kinds > len(given) and name not in named_like_labels(table)
    if (kinds > 6 and fractions.any()) or scattered:
        return "has too many different values to be classes"
    return None


def choose_features(
    table: Table, choice: str | None, target: str | None, group: str | None
) -> list[str]:
    """The user's choice, or else every column of measurements. Notes say what is left out."""
    if choice is not None:
        features = select(choice, table.names, table.find, "column")
        if target in features:
            raise InputError(f"{target!r} holds the labels, so it cannot be among --features")
        if group in features:
            raise InputError(f"{group!r} is the --group, so it cannot be among --features")
        return features
    faults = {
        name: _unlike_feature(table, name) for name in table.names if name not in (target, group)
    }
    features = [name for name, fault in faults.items() if not fault]
    if len(features) > 1 and _is_unnamed_id(table, features):
        faults[features.pop(0)] = "row ids"
    reasons = [
        f"{listing(name for name in faults if faults[name] == fault)} ({fault})"
        for fault in dict.fromkeys(filter(None, faults.values()))
    ]
    if not features:
        found = f", only {'; '.join(reasons)}" if reasons else ""
        raise InputError(f"{table.path} has no column of measurements{found}; see --features")
    if reasons:
        table.notes.append(f"Left out: {'; '.join(reasons)}. --features overrides this.")
    return features


def _unlike_feature(table: Table, name: str) -> str | None:
    sample = table.sample(name)
    values, words = sample.numbers(name)
    if words.sum() > np.isfinite(values).sum():
        return "dates" if _DATE.match(str(sample.cells[name][words].iloc[0])) else "text"
    values = table.numbers(name)[0]
    found = values[~np.isnan(values)]
    plain = " ".join(re.findall(r"[^\W_]+|#", re.sub("(?<=[a-z])(?=I[dD]$)", " ", name).lower()))
    if not len(found):
        return "empty"
    if len(values) >= 20 and len(found) < (1 - _MOST_MISSING) * len(values):
        return f"over {_MOST_MISSING:.0%} missing"
    if _DATE_NAME.fullmatch(plain) or (plain == "time" and (np.diff(found) > 0).all()):
        return "dates"
    if (found % 1).any():
        return None
    counts_rows = len(found) >= 20 and np.ptp(found) + 1 == len(found) == len(np.unique(found))
    unheaded = table.named and name == "column 1"
    return "row ids" if counts_rows or unheaded or _ID_NAME.fullmatch(plain) else None


def _is_unnamed_id(table: Table, features: list[str]) -> bool:
    """A first column of large, nearly distinct whole numbers, where no header can tell us."""
    if table.named or features[0] != table.names[0]:
        return False
    first = np.nan_to_num(table.numbers(features[0])[0])
    if (first % 1).any() or len(np.unique(first)) < 0.9 * len(first) or np.median(first) < 1e5:
        return False
    largest = max(np.nanmax(np.abs(table.numbers(name)[0])) for name in features[1:])
    return bool(np.median(first) > 100 * largest)


def match_features(table: Table, schema: Schema, choice: str | None) -> list[str]:
    """The columns that hold a model's features: by name where both sides have names."""
    wanted = len(schema.features)
    if choice is not None:
        features = select(choice, table.names, table.find, "column")
        if len(features) != wanted:
            raise InputError(f"--features names {len(features)} and the model has {wanted}")
        return features
    if table.named and schema.named:
        found = {name: table.find(name) for name in schema.features}
        if absent := [name for name, column in found.items() if column is None]:
            raise InputError(
                f"{table.path} lacks {listing(absent)}, which the model needs; it has "
                f"{listing(table.names)}. If they go by other names, list them with --features"
            )
        if len(set(found.values())) == wanted:
            return [column for column in found.values() if column]
    if placed := schema.by_place(table.names):
        _check_unambiguous(table, schema, placed)
        return placed
    if schema.target is None and len(table.names) == wanted + 1:
        return table.names[:-1]
    raise InputError(
        f"{table.path} has {counted(len(table.names), 'column')} and the model has "
        f"{counted(wanted, 'feature')}; list their columns with --features"
    )


def _check_unambiguous(table: Table, schema: Schema, placed: list[str]) -> None:
    """With one column fewer than in training, either the labels or a row id may be the one gone."""
    if len(schema.features) + 1 == len(table.names) < len(schema.columns) and schema.target:
        (other,) = set(table.names) - set(placed)
        if not (_unlike_feature(table, other) or _is_unnamed_id(table, [other, *placed])):
            raise InputError(
                f"{table.path} has one column more than the model's features, and no names to "
                "tell which; list the features' numbers with --features"
            )


def match_target(table: Table, schema: Schema, features: list[str]) -> str | None:
    """The column that holds labels for a model, if there is one."""
    target: str | None = table.names[-1]
    if schema.target and table.named and schema.named:
        target = table.find(schema.target)
    elif schema.target in schema.columns:
        same = len(table.names) == len(schema.columns)
        target = table.names[schema.columns.index(schema.target)] if same else None
    return None if target in features else target


def feature_values(
    table: Table, features: list[str], nodata: tuple[float, ...] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """A matrix with a row for each of the table's, and which rows are complete."""
    X = np.empty((len(table.cells), len(features)), order="F")
    gappy, wordy = [], []
    for index, name in enumerate(features):
        X[:, index], words = table.numbers(name)
        X[np.isin(X[:, index], nodata), index] = np.nan
        gaps = int(np.isnan(X[:, index]).sum())
        if words.any():
            row = table.cells.index[words.argmax()]
            wordy.append(f"row {row} has {str(table.cells.at[row, name])[:40]!r} for {name}")
        if gaps == len(X):
            raise InputError(f"{table.path}: {name!r} holds no numbers. {listing(wordy[-1:])}")
        if gaps:
            gappy.append(f"{name}: {gaps:,}")
    complete = np.asarray(~np.isnan(X).any(axis=1))
    if gappy:
        rows = table.cells.index[~complete]
        table.notes.append(
            f"Cannot use {counted(len(rows), 'row')} with missing values ({listing(gappy, 5)}): "
            f"row {listing(rows, 5)}."
        )
    if wordy:
        table.notes.append(f"What is not a number counts as missing: {listing(wordy, 3)}.")
    return X, complete
