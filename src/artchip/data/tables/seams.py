"""Where a recording's rows do not follow one another: skipped rows, jumps in time, new takes."""

import warnings
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from artchip.data.tables.cells import readings
from artchip.data.tables.table import Table
from artchip.wording import counted, listing

_FEWEST_TICKS, _RISING = 20, 0.95
_TAKE_WINDOWS, _TAKE_STEPS = 2, 100  # a take lasts at least this long, on average


def take_columns(table: Table, names: list[str], window: int) -> list[str]:
    """Those that hardly change, as a wearer's name or a motor's load does."""
    most = len(table.cells) / max(_TAKE_WINDOWS * window, _TAKE_STEPS)
    return [name for name in names if _changes(table.cells[name]).sum() + 1 < most]


def clock_columns(table: Table, names: list[str], window: int) -> dict[str, float]:
    """Those that keep rising, each with the longest tick that is no gap."""
    clocks = {}
    for name in names:
        ticks = np.diff(_times(table, name))
        rises, falls = ticks[ticks > 0], np.count_nonzero(ticks < 0)
        rising = len(rises) >= max(_FEWEST_TICKS, _RISING * (len(rises) + falls))
        if rising and falls * window < len(ticks):
            usual, slow = np.quantile(rises, [0.5, 0.95])
            clocks[name] = float(max(1.5 * usual, usual + 4 * (slow - usual)))
    return clocks


def _changes(column: pd.Series) -> np.ndarray:
    codes = pd.factorize(column)[0]
    return np.asarray(codes[1:] != codes[:-1])


def _times(table: Table, name: str) -> np.ndarray:
    column = table.cells[name]
    first = next(iter(column.dropna().head(1)), "")
    if column.dtype.kind in "biuf" or readings(str(first)):
        return table.numbers(name)[0]
    if not any(character.isdigit() for character in str(first)):
        return np.full(len(column), np.nan)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about guessing the format
        times = pd.to_datetime(column, errors="coerce", utc=True)
    return np.asarray((times - pd.Timestamp(0, tz="UTC")).dt.total_seconds())


@dataclass
class Seams:
    """Follows a recording through the pieces of its table, in order."""

    takes: list[str]
    clocks: dict[str, float]
    _jumps: list[int] = field(default_factory=list)  # the rows of the first few
    _count: int = 0
    _before: Any = None  # the last row so far: its number, its takes and its times

    @classmethod
    def of(cls, table: Table, takes: list[str], others: list[str], window: int) -> Self:
        """`others` are the columns that may be clocks."""
        return cls(takes, clock_columns(table, [x for x in others if x not in takes], window))

    def firsts(self, table: Table, usable: np.ndarray) -> np.ndarray:
        """For each row, whether it begins a stretch, if it is usable."""
        numbers = table.cells.index.to_numpy()
        before: Any = self._before or (-1, None, {})
        number, takes, times = before
        firsts = np.diff(numbers, prepend=number) != 1
        firsts[1:] |= ~usable[:-1]
        for name in self.takes:
            firsts[1:] |= _changes(table.cells[name])
        ends = table.cells[self.takes].iloc[[0, -1]].astype(object).fillna("").to_numpy().tolist()
        firsts[0] |= ends[0] != takes
        jumps = np.zeros(len(numbers), bool)
        for name, longest in self.clocks.items():
            now = _times(table, name)
            ticks, times[name] = np.diff(now, prepend=times.get(name, np.nan)), now[-1]
            jumps |= ~firsts & ((ticks > longest) | (ticks < 0))
        self._count += int(jumps.sum())
        self._jumps = [*self._jumps, *numbers[jumps][:5].tolist()][:5]
        self._before = numbers[-1] if usable[-1] else -1, ends[1], times
        return np.asarray(firsts | jumps)

    @property
    def notes(self) -> list[str]:
        if not self._count:
            return []
        return [
            f"The recording has {counted(self._count, 'gap')} in {listing(self.clocks)}, which no "
            f"window spans: before row {listing(self._jumps)}{', ...' * (self._count > 5)}."
        ]
