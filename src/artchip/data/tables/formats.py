"""The table formats: delimited text, workbooks, ARFF and NumPy archives."""

import csv
import io
import math
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from artchip.data.source import Dialect
from artchip.data.tables.cells import decimal_marks
from artchip.data.tables.layout import (
    HEAD_ROWS,
    SPACES,
    Layout,
    Rows,
    find_layout,
    find_separator,
    split,
)
from artchip.data.tables.table import Reread, Table, assemble
from artchip.errors import InputError
from artchip.limits import MAX_FEATURES
from artchip.wording import listing

MAX_TABLE_BYTES = 1 << 31  # unpacked
MAX_COLUMNS = 2 * MAX_FEATURES
PIECE_ROWS = 1 << 16
_FOREIGN = {".xls", ".ods", ".parquet", ".gz", ".zip", ".json", ".mat"}
_HEAD_CHARACTERS = 1 << 19
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|(\S+))""", re.IGNORECASE)


def read_table(path: Path, dialect: Dialect | None = None) -> Table:
    suffix = path.suffix.lower()
    if suffix in _FOREIGN:
        raise InputError(f"{path}: {suffix} is not a format that artchip reads; save it as CSV")
    reader = {".xlsx": _workbook, ".xlsm": _workbook, ".arff": _arff, ".npz": _archive}
    with _explained(path):
        _check_size(path, packed=suffix in {".xlsx", ".xlsm", ".npz"})
        return reader.get(suffix, _delimited)(path, dialect or Dialect())


def read_pieces(path: Path, dialect: Dialect) -> Iterator[Table]:
    """The table some rows at a time, whatever its size. Workbooks and ARFF come whole."""
    suffix = path.suffix.lower()
    if suffix in {*_FOREIGN, ".xlsx", ".xlsm", ".arff"} or not path.stat().st_size:
        yield read_table(path, dialect)
        return
    with _explained(path):
        yield from _archive_pieces(path) if suffix == ".npz" else _texts(path, dialect, PIECE_ROWS)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {getattr(error, 'encoding', 'such')} text; save it as UTF-8, or name "
            "its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from error
    except (ValueError, LookupError, SyntaxError, csv.Error, zipfile.BadZipFile) as error:
        cause = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        raise InputError(f"{path} cannot be read as a table: {cause}") from error


def _check_size(path: Path, packed: bool) -> None:
    size = path.stat().st_size
    if not size:
        raise InputError(f"{path} is empty")
    if packed:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > MAX_TABLE_BYTES:
        raise InputError(
            f"{path} holds {size:,} bytes and the limit is {MAX_TABLE_BYTES:,}; split it"
        )


def _check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"{path} has more than {MAX_COLUMNS:,} columns; remove some")


def _open(path: Path, dialect: Dialect) -> TextIO:
    return path.open(encoding=dialect.encoding or "utf-8-sig")


def _open_below(path: Path, dialect: Dialect, skip: int) -> TextIO:
    file = _open(path, dialect)
    for _ in range(skip):
        file.readline()
    return file


def _stretches(
    path: Path, dialect: Dialect, skip: int, size: int | None
) -> Iterator[tuple[Callable[[], TextIO], int]]:
    """A way to open each `size` lines below the first `skip`, and how many come before them."""
    if size is None:
        yield partial(_open_below, path, dialect, skip), skip
        return
    with _open_below(path, dialect, skip) as file:
        while text := "".join(lines := list(islice(file, size))):
            quotes = text.count('"')
            while quotes % 2 and len(lines) < 2 * size and (line := file.readline()):
                lines.append(line)  # a quoted cell goes on
                quotes += line.count('"')
            if text.strip(" \t\n,;"):
                yield partial(io.StringIO, "".join(lines)), skip
            skip += len(lines)


def _delimited(path: Path, dialect: Dialect) -> Table:
    return next(_texts(path, dialect, None))


def _texts(path: Path, dialect: Dialect, size: int | None) -> Iterator[Table]:
    with _open(path, dialect) as file:
        head = file.read(_HEAD_CHARACTERS)
    if len(head) == _HEAD_CHARACTERS:
        head = head.rpartition("\n")[0] or head
    separator = find_separator(head)
    rows, lines = split(head, separator)
    _check_width(path, max(map(len, rows), default=0))
    layout = find_layout(rows, dialect.header)
    body = rows[layout.start :]
    if not any(map(any, body)):
        raise InputError(f"{path} has no rows of data")
    width = max(layout.width, *map(len, body))
    sep = r"\s+" if separator == SPACES else separator
    default = "," if separator == ";" else None
    decimal = dialect.decimal or _decimal(path, chain(*body), default)
    for opened, skip in _stretches(path, dialect, lines[layout.start], size):
        parse = partial(_parse, opened, skip, width, sep=sep)
        yield _parsed(path, parse, rows, layout, decimal, default)


def _parsed(
    path: Path,
    parse: Callable[..., pd.DataFrame],
    rows: Rows,
    layout: Layout,
    decimal: str | None,
    default: str | None,
) -> Table:
    cells = parse(decimal=decimal or ".")
    if not decimal:  # the first rows hold whole numbers only, so the later ones must tell
        words = (cells[n].dropna().unique() for n in cells if cells[n].dtype.kind not in "biuf")
        commas = (cell for cell in map(str, chain(*words)) if "," in cell)
        decimal = _decimal(path, islice(commas, 10_000), default) or "."
        cells = parse(decimal=decimal) if decimal == "," else cells
    if len(extra := cells.iloc[:, layout.width :].dropna(how="all")):
        raise InputError(
            f"{path}: row {extra.index[0]} has more than the {layout.width} cells of the others; "
            "put quotes around a cell that holds the separator"
        )
    return _laid_out(path, cells, rows, layout, decimal, partial(_as_text, parse))


def _as_text(parse: Callable[..., pd.DataFrame], places: list[int]) -> pd.DataFrame:
    return parse(usecols=places, dtype=object)


def _parse(opened: Callable[[], TextIO], skip: int, width: int, **options: object) -> pd.DataFrame:
    try:
        with opened() as file:
            cells = pd.read_csv(
                file,
                names=range(width),
                index_col=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
                **options,
            )
    except pd.errors.ParserError as error:
        located = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + skip), str(error))
        raise ValueError(located) from error
    return cells.set_axis(cells.index + skip + 1)


def _decimal(path: Path, cells: Iterable[str], default: str | None) -> str | None:
    mark, doubtful = decimal_marks(dict.fromkeys(cells))
    if mark is None and doubtful and not default:
        raise InputError(
            f"{path}: the comma in {doubtful!r} may mark decimals or thousands; "
            "say which with --decimal , or --decimal ."
        )
    return mark or (doubtful and default)


def _laid_out(
    path: Path, cells: pd.DataFrame, rows: Rows, layout: Layout, decimal: str, reread: Reread
) -> Table:
    table = assemble(path, cells, layout.names, decimal, reread)
    skipped = [row + 1 for row in range(layout.start) if any(rows[row]) and row != layout.header]
    if skipped:
        table.notes.insert(0, f"Skipped titles or units above the data: row {listing(skipped)}.")
    return table


def _workbook(path: Path, dialect: Dialect) -> Table:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it cannot keep
        with pd.ExcelFile(path, engine="openpyxl") as book:
            visible = [
                sheet.title for sheet in book.book.worksheets if sheet.sheet_state == "visible"
            ]
            if dialect.sheet not in [None, *book.sheet_names]:
                raise InputError(
                    f"{path} has no sheet {dialect.sheet!r}; "
                    f"its sheets are {listing(book.sheet_names)}"
                )
            wanted = [dialect.sheet] if dialect.sheet else visible
            sheets = pd.read_excel(book, wanted, header=None, dtype=object, keep_default_na=False)
    name = max(sheets, key=lambda name: sheets[name].size)
    cells = sheets[name].map(lambda cell: None if str(cell).strip() == "" else cell).astype(object)
    cells = cells.loc[:, cells.notna().any().cummax()]
    _check_width(path, cells.shape[1])
    head = cells.head(HEAD_ROWS).to_numpy()
    rows = [["" if pd.isna(cell) else str(cell).strip() for cell in row] for row in head]
    layout = find_layout(rows, dialect.header)
    typed = (cell for cell in head[layout.start :].ravel() if isinstance(cell, str))
    decimal = dialect.decimal or _decimal(path, typed, None) or "."
    cells = (
        cells.set_axis(cells.index + 1).iloc[layout.start :].set_axis(range(cells.shape[1]), axis=1)
    )
    table = _laid_out(
        path,
        cells,
        rows,
        layout,
        decimal,
        lambda places: cells[places].map(_shown, na_action="ignore"),
    )
    if len(book.sheet_names) > 1 and not dialect.sheet:
        table.notes.insert(0, f"Read {name!r}, the largest visible sheet; --sheet chooses another.")
    return table


def _shown(cell: object) -> str:
    """A workbook's cell as text. A date is stored as its midnight."""
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell)


def _arff(path: Path, dialect: Dialect) -> Table:
    # SciPy's reader refuses string attributes and accents, and the data section is plain CSV.
    with _open(path, dialect) as file:
        names, skip = [], 0
        while not (line := file.readline()).strip().lower().startswith("@data"):
            if not line:
                raise ValueError("it has no @data line")
            if attribute := _ATTRIBUTE.match(line.strip()):
                names.append("".join(attribute.groups("")))
            skip += 1
        _check_width(path, len(names))
        head = re.sub(r"(?m)^\s*%.*", "", file.read(_HEAD_CHARACTERS))
        if head.lstrip().startswith("{"):
            raise ValueError("it is sparse ARFF; save it with every value written out")
        quote = next(iter(re.findall("['\"]", head)), "'")
    syntax = {"quotechar": quote, "escapechar": "\\", "comment": "%"}
    opened = partial(_open_below, path, dialect, skip + 1)
    parse = partial(_parse, opened, skip + 1, len(names), **syntax)
    return assemble(path, parse(), names, reread=partial(_as_text, parse))


def _archive(path: Path, dialect: Dialect) -> Table:
    with np.load(path, allow_pickle=False) as archive:
        return _of_arrays(path, {name: archive[name] for name in archive.files})


def _archive_pieces(path: Path) -> Iterator[Table]:
    """An archive whose arrays are not stored row after row comes whole."""
    with zipfile.ZipFile(path) as archive, ExitStack() as stack:
        files = {
            x.removesuffix(".npy"): stack.enter_context(archive.open(x)) for x in archive.namelist()
        }
        heads = {
            name: np.lib.format.read_array_header_1_0(file)
            for name, file in files.items()
            if np.lib.format.read_magic(file) == (1, 0)
        }
        rows = max((shape[0] for shape, *_ in heads.values() if shape), default=0)
        long = {name: head for name, head in heads.items() if head[0][:1] == (rows,)}
        awkward = any(by_column or dtype.hasobject for _, by_column, dtype in long.values())
        if awkward or rows <= PIECE_ROWS or len(heads) < len(files):
            yield read_table(path)
            return
        for start in range(0, rows, PIECE_ROWS):
            count, arrays = min(PIECE_ROWS, rows - start), {}
            for name, (shape, _, dtype) in long.items():
                content = files[name].read(count * math.prod(shape[1:]) * dtype.itemsize)
                arrays[name] = np.frombuffer(content, dtype).reshape(count, *shape[1:])
            yield _of_arrays(path, arrays, start)


def _of_arrays(path: Path, arrays: dict[str, np.ndarray], skip: int = 0) -> Table:
    """One matrix of features with vectors beside it, or a vector for each column."""
    shapes = listing(f"{name} {array.shape}" for name, array in arrays.items())
    matrices = [array for array in arrays.values() if array.ndim == 2 and array.shape[1] > 1]
    rows = len(matrices[0]) if matrices else max((a.size for a in arrays.values()), default=0)
    vectors = {
        name: array.ravel().astype(str) if array.dtype.kind == "S" else array.ravel()
        for name, array in arrays.items()
        if array.shape in {(rows,), (rows, 1)}
    }
    if len(matrices) > 1 or any(a.ndim > 2 for a in arrays.values()) or not (matrices or vectors):
        raise ValueError(f"it holds {shapes}; save one matrix X and its labels y")
    _check_width(path, sum(matrix.shape[1] for matrix in matrices) + len(vectors))
    parts = [*map(pd.DataFrame, matrices), pd.DataFrame(vectors)]
    cells = pd.concat(parts, axis=1, ignore_index=True)
    cells = cells.set_axis(cells.index + skip + 1)
    return assemble(path, cells, None if matrices else list(vectors))
