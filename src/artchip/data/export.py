"""Tables that we write, in which users' text stays text when a spreadsheet opens them."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from artchip.errors import InputError
from artchip.files import replacing

_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t"}
# A lone sign and a signed number are safe.
_FORMULA = re.compile(r"(?![+-]([\d.,]*|[\d.]+[eE][+-]?\d+)\Z)\s*[=+\-@\t\r]")


def separator_for(path: Path) -> str:
    if path.suffix.lower() not in _SEPARATORS:
        raise InputError(f"tables are written as CSV or TSV; name it {path.stem}.csv")
    return _SEPARATORS[path.suffix.lower()]


def write_table(path: Path, frame: pd.DataFrame) -> None:
    write_tables(path, [frame])


def write_tables(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    """One table, of the rows of each frame in turn."""
    separator = separator_for(path)
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for place, frame in enumerate(frames):
            safe = pd.DataFrame({_as_text(name): _column(frame[name]) for name in frame.columns})
            safe.to_csv(file, sep=separator, index=False, header=not place)


def _column(column: pd.Series) -> Any:
    if column.dtype.kind in "biuf":
        # A gap turns whole numbers into floats, and this turns them back.
        return column.convert_dtypes().array if column.hasnans else column.to_numpy()
    codes, cells = pd.factorize(column)
    return np.array([*map(_as_text, cells), ""], dtype=object)[codes]


def _as_text(cell: object) -> str:
    text = str(cell)
    return f"'{text}" if _FORMULA.match(text) else text
