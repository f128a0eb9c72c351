"""Which columns of a table are the features, and which holds the labels."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from artchip.data import fills
from artchip.data.labels import spell
from artchip.data.leaks import label_copies
from artchip.data.names import LABEL_NAME, select
from artchip.data.schema import Schema
from artchip.data.tables.table import SAMPLE_ROWS, Table
from artchip.errors import InputError
from artchip.wording import counted, listing

_ID_NAME = re.compile(
    r"(.* )?id|id .*|index|idx|row|no|nr|#|fid|objectid|unnamed 0"
    r"|(sample|row|serial|record|case|patient|subject)( code)? ?(number|num|no|nr|id)"
)
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)( .*)?")
_DATE = re.compile(r"\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}|\d{1,2}:\d\d")
_SERIAL_DAYS = 25_569, 73_051  # as spreadsheets number the days from 1970 to 2100
_REMARKS = re.compile("(remark|comment|note)s?")
_MOST_MISSING = 0.3  # a column with more gaps would cost more rows than it is worth
_GAPPY = f"over {_MOST_MISSING:.0%} missing"


def named_like_labels(table: Table) -> list[str]:
    return [name for name in table.names if LABEL_NAME.fullmatch(name.lower()) and len(name) > 1]


def choose_one(table: Table, choice: str, option: str) -> str:
    chosen = select(choice, table.names, "column")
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
    likely = [
        name for name in table.typed(named or table.names[:50]) if not _unlike_labels(table, name)
    ]
    if len(named) == len(likely) == 1:
        return likely[0]
    hint = f" (perhaps one of {listing(likely)})" if likely else ""
    raise InputError(
        f"{table.path}: the last column, {last!r}, {fault}; "
        f"name the label column with --target{hint}"
    )


def _unlike_labels(table: Table, name: str) -> str | None:
    column = table.typed([name])[name]
    labels = spell(column.iloc[:: len(column) // SAMPLE_ROWS + 1])
    given = labels[labels != ""]
    kinds = len(set(given))
    if 2 * len(given) < len(labels):
        return "is mostly empty"
    if len(given) > 1 and column.nunique() == 1:
        return "has one value only"
    fractions = (np.nan_to_num(table.sample(name).numbers(name)[0]) % 1).any()
    if name in named_like_labels(table):  # then only codes such as 2.10 need to recur
        scattered = fractions and kinds > max(6, len(given) / 10)
    else:
        scattered = (fractions and kinds > 6) or kinds > max(10, len(given) / 2)
    return "has too many different values to be classes" if scattered else None


def choose_features(
    table: Table,
    choice: str | None,
    target: str | None,
    group: str | None,
    nodata: Sequence[float],
    barred: Mapping[str, str],
) -> list[str]:
    """The user's choice, or else every column of measurements. Notes say what is left out.

    `barred` are columns that are already known to be none, with the reasons.
    """
    if choice is not None:
        features = select(choice, table.names, "column")
        if target in features:
            raise InputError(f"{target!r} holds the labels, so it cannot be among --features")
        if group in features:
            raise InputError(f"{group!r} is the --group, so it cannot be among --features")
        return features
    faults = {
        name: barred.get(name) or _unlike_feature(table, name, nodata)
        for name in table.names
        if name not in (target, group)
    }
    if all(faults.values()):  # then it is rows that are missing, not columns
        faults |= {name: None for name, fault in faults.items() if fault == _GAPPY}
    features = [name for name, fault in faults.items() if not fault]
    if len(features) > 1 and _is_unnamed_id(table, features):
        faults[features.pop(0)] = "row ids"
    if target:
        labels = spell(table.typed([target])[target])
        given = labels != ""
        values = ((name, table.numbers(name)[0][given]) for name in features)
        faults |= dict.fromkeys(label_copies(values, labels[given], target), "copies of the label")
        features = [name for name in features if not faults[name]]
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


def _unlike_feature(table: Table, name: str, nodata: Sequence[float] = ()) -> str | None:
    sample = table.sample(name)
    values, words = sample.numbers(name)
    if words.sum() > np.isfinite(values).sum():
        return "dates" if _DATE.match(str(sample.cells[name][words].iloc[0])) else "text"
    values = table.numbers(name)[0]
    found = values[~np.isnan(values) & ~fills.matches(values, nodata)]
    found = found[~fills.matches(found, fills.guess(found, nodata))]
    plain = " ".join(re.findall(r"[^\W_]+|#", re.sub("(?<=[a-z])(?=I[dD]$)", " ", name).lower()))
    if not len(found):
        return "empty"
    if len(values) >= 20 and len(found) < (1 - _MOST_MISSING) * len(values):
        return _GAPPY
    if _DATE_NAME.fullmatch(plain) or (plain == "time" and (np.diff(found) > 0).all()):
        return "dates"
    if plain == "day" and _SERIAL_DAYS[0] <= found.min() <= found.max() <= _SERIAL_DAYS[1]:
        return "dates"
    if (found != np.floor(found)).any():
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
        features = select(choice, table.names, "column")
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
