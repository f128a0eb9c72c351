"""A table's cells under their column names, whatever file they came from."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from artchip.data.names import distinct, finder, fold, tidy
from artchip.data.tables.cells import numbers, readings
from artchip.errors import InputError
from artchip.wording import counted, listing

# Gives the text of a file's columns, by their places, under the file's row numbers.
Reread = Callable[[list[int]], pd.DataFrame]

SAMPLE_ROWS = 2000
_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|sum:?")


@dataclass
class Table:
    path: Path
    cells: pd.DataFrame  # indexed by the file's own row numbers
    named: bool  # False where the names are ours: "column 1" and so on
    decimal: str = "."
    notes: list[str] = field(default_factory=list)
    reread: Reread | None = None  # None where `cells` lost nothing in the reading
    places: dict[str, int] = field(default_factory=dict)  # each column's, in the file
    _typed: dict[str, pd.Series] = field(default_factory=dict)
    # Not an argument, so that `replace` gives a table of other rows its own.
    _numbers: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def numbers(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A column's values, NaN where it has none, and which of those cells hold a word."""
        found = self._numbers.get(name) or numbers(self.cells[name], self.decimal)
        if self.cells[name].dtype.kind not in "biuf":  # text is slow to read as numbers
            self._numbers[name] = found
        return found

    def typed(self, names: list[str]) -> pd.DataFrame:
        """Columns as the file spells them, where `cells` has made 1.1 of 1.10 or 7 of 007."""
        parsed = [
            name
            for name in names
            if name not in self._typed and pd.api.types.infer_dtype(self.cells[name]) != "string"
        ]
        if parsed and self.reread:
            text = self.reread([self.places[name] for name in parsed]).loc[self.cells.index]
            self._typed |= {name: text[self.places[name]] for name in parsed}
        columns = {name: self._typed.get(name, self.cells[name]) for name in names}
        return pd.DataFrame(columns, self.cells.index)

    def sample(self, name: str) -> "Table":
        """Enough of one column to tell its kind, since words are slow to read as numbers."""
        return replace(self, cells=self.cells[[name]].iloc[:: len(self.cells) // SAMPLE_ROWS + 1])

    @cached_property
    def find(self) -> Callable[[str], str | None]:
        """The column of a name or, failing that, the one that differs in case and spacing."""
        return finder(self.names)


def assemble(
    path: Path,
    cells: pd.DataFrame,
    names: list[str] | None,
    decimal: str = ".",
    reread: Reread | None = None,
) -> Table:
    """Name the columns, and drop what is not data: blank rows and columns, and a footer."""
    given = [tidy(name) for name in names or []]
    given += [""] * (cells.shape[1] - len(given))
    filled = cells.notna().to_numpy()
    columns = [index for index, name in enumerate(given) if name or filled[:, index].any()]
    if names is None and columns:
        # An empty column between others keeps its place, since only places tell them apart.
        columns = list(range(columns[0], columns[-1] + 1))
    rows = np.flatnonzero(filled.any(axis=1))
    notes = []
    if len(rows) and (blank := rows[-1] - rows[0] + 1 - len(rows)):
        notes.append(f"Skipped {counted(blank, 'blank row')}.")
    cells = cells.iloc[rows, columns]
    end = len(cells)
    while end > max(1, len(cells) - 20) and _is_footer(cells, end - 1):
        end -= 1
    if end < len(cells):
        notes.append(f"Skipped a total or a note below the data: row {listing(cells.index[end:])}.")
    if not end:
        raise InputError(f"{path} has no rows of data")
    cells = cells.iloc[:end].set_axis(distinct([given[index] for index in columns]), axis=1)
    places = dict(zip(cells.columns, columns, strict=True))
    return Table(path, cells, names is not None, decimal, notes, reread, places)


def _is_footer(cells: pd.DataFrame, row: int) -> bool:
    filled = cells.iloc[row].dropna()
    first, column = str(filled.iloc[0]), cells[filled.index[0]]
    if _TOTAL.fullmatch(fold(first)):
        return bool((column == first).sum() == 1)
    if len(filled) > 1 or cells.shape[1] < 2 or column.name != cells.columns[0]:
        return False
    # A lone row id belongs to a row whose values are all missing.
    among_numbers = bool(readings(str(column.iloc[0])))
    return first.startswith(("#", "`")) or (
        not readings(first) and len(first) > 4 and (among_numbers or first.count(" ") > 1)
    )
