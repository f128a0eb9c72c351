"""What one cell of a table means: a number, a gap or a word."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from artchip.data.names import fold

GAPS = frozenset(
    {"", "?", "-", "--", ".", "na", "n/a", "nan", "null", "none", "<na>", "inf", "-inf", "+inf"}
    | {"infinity", "-infinity", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!"}
)
_TRUTH = {"true": 1.0, "false": 0.0}
_DRESSING = str.maketrans({"−": "-", "%": None, "$": None, "€": None, "£": None})


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+|\d+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?")


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_PLAIN = {
    ".": str.maketrans("", "", ", '’"),
    ",": str.maketrans(",", ".", ". '’"),
}


def is_gap(text: str) -> bool:
    return fold(text) in GAPS


def readings(text: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes it a number."""
    bare = fold(text).translate(_DRESSING).strip()
    if bare in _TRUTH:
        return dict.fromkeys(_SPELLINGS, _TRUTH[bare])
    return {
        mark: float(bare.translate(_PLAIN[mark]))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(bare)
    }


def decimal_marks(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark that most telling cells use, and a cell such as 1,234 that needs it to be read."""
    votes = {".": 0, ",": 0}
    doubtful = None
    for cell in cells:
        values = readings(cell)
        if len(values) == 1 and next(iter(values)) in cell:
            votes[next(iter(values))] += 1
        elif len(values) == 2 and "," in cell:
            doubtful = doubtful or cell
    return (max(votes, key=votes.__getitem__) if any(votes.values()) else None), doubtful


def numbers(column: pd.Series, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """The column's values, NaN where it has none, and which of those cells hold a word."""
    if column.dtype.kind in "biuf":
        values, words = column.to_numpy(dtype=float), np.zeros(len(column), bool)
    else:
        codes, cells = pd.factorize(column.to_numpy(dtype=object))
        # The extra entry answers for code -1, an empty cell.
        found, wordy = np.full(len(cells) + 1, np.nan), np.zeros(len(cells) + 1, bool)
        if decimal == ".":
            found[:-1] = pd.to_numeric(cells, errors="coerce")
        for index in np.flatnonzero(np.isnan(found[:-1])):
            found[index], wordy[index] = _value(cells[index], decimal)
        values, words = found[codes], wordy[codes]
    return np.where(np.isfinite(values), values, np.nan), words


def _value(cell: object, decimal: str) -> tuple[float, bool]:
    if isinstance(cell, int | float):
        return cell, False
    values = readings(str(cell))
    if values:
        return values.get(decimal, next(iter(values.values()))), False
    return np.nan, not is_gap(str(cell))
