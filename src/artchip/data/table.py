"""A table's cells under their column names, whatever file they came from."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from artchip.data.cells import counted, fold, listing, numbers, readings, tidy
from artchip.errors import InputError

_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|sum:?")


@dataclass
class Table:
    path: Path
    cells: pd.DataFrame  # indexed by the file's own row numbers
    named: bool  # False where the names are ours: "column 1" and so on
    decimal: str = "."
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def numbers(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A column's values, NaN where it has none, and which of those cells hold a word."""
        return numbers(self.cells[name], self.decimal)

    def sample(self, name: str) -> "Table":
        """Enough of one column to tell its kind, since words are slow to read as numbers."""
        return replace(self, cells=self.cells[[name]].iloc[:: len(self.cells) // 2000 + 1])

    def find(self, name: str) -> str | None:
        """The column of that name or, failing that, the one that differs in case and spacing."""
        if name in self.cells.columns:
            return name
        alike = [column for column in self.names if name_key(column) == name_key(name)]
        return alike[0] if len(alike) == 1 else None


def name_key(name: str) -> str:
    return re.sub(r"[\s_.()\[\]-]+", "", fold(name))


def assemble(path: Path, cells: pd.DataFrame, names: list[str] | None, decimal: str = ".") -> Table:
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
    return Table(path, cells, names is not None, decimal, notes)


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


def distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for place, given in enumerate(names, 1):
        name = given or f"column {place}"
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        unique.append(name)
    return unique
