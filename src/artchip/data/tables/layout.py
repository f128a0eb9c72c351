"""Where a table's header and data lie, judged from its first rows."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise

from artchip.data.names import LABEL_NAME, fold
from artchip.data.tables.cells import is_gap, readings

HEAD_ROWS = 200
SPACES = " "
Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    names: list[str] | None  # None where the table has no header
    header: int | None  # the header's row
    start: int  # the first row of data
    width: int


def split(text: str, separator: str) -> tuple[Rows, list[int]]:
    """The first rows' cells, and how many lines lie before each row."""
    if separator == SPACES:
        text = re.sub(r"(?m)^ +| +$", "", text.replace("\t", " "))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, lines = [], [0]
    for row in islice(reader, HEAD_ROWS):
        rows.append([cell.strip() for cell in row])
        lines.append(reader.line_num)
    return rows, lines


def find_separator(text: str) -> str:
    """The separator that gives rows of one length with the largest share of numbers."""

    def merit(separator: str) -> float:
        rows = [row for row in split(text, separator)[0] if any(row)][-20:]
        width = _commonest([len(row) for row in rows])
        if width < 2:
            return 0
        cells = [cell for row in rows if len(row) == width for cell in row[:50]]
        share = (sum(bool(readings(cell)) for cell in cells) + 0.1) / (len(rows) * min(width, 50))
        # Spaces also occur inside the cells of other tables.
        return share * (0.7 * (len(rows) > 1 or share > 0.5) if separator == SPACES else 1)

    return max([",", ";", "\t", "|", SPACES], key=merit)


def find_layout(rows: Rows, header: bool | None) -> Layout:
    """`header` says whether there is one; None leaves that to the cells."""
    head = _Head(rows)
    first = next((row for row in head.used if head.is_data(row)), len(rows))
    above = [row for row in head.used if row < first]
    titles = [row for row in above if head.could_name(row)]
    if header is not False and titles:
        # Of several, the names differ most: units and group names repeat. Export details that
        # tie with them are set off by a blank row.
        chosen = max(titles, key=lambda row: (len(set(rows[row]) - {""}), row + 1 in head.used))
        units = [row for row in above if row > chosen and head.gives_units(row)]
        return head.named(chosen, max([chosen, *units]) + 1)
    if first < len(rows) and (header or (header is None and head.numbers_name(first))):
        return head.named(first, first + 1)
    gappy = [row for row in above if not head.words[row] and head.filled(row) > 1]
    return Layout(None, None, min([first, *gappy]), head.width)


def _commonest(values: list[int]) -> int:
    return max(Counter(values).items(), key=lambda item: item[::-1], default=(0, 0))[0]


class _Head:
    """For each row, how many of the numeric columns hold a number and how many a word."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.used = [index for index, row in enumerate(rows) if any(row)]
        body = self.used[len(self.used) // 2 :]
        self.width = _commonest([len(rows[row]) for row in body])
        self.usual = _commonest([self.filled(row) for row in body])
        kinds = [[_kind(cell) for cell in row] + [""] * (self.width - len(row)) for row in rows]
        self.numeric = [
            column
            for column in range(self.width)
            if (seen := Counter(kinds[row][column] for row in body))["number"]
            >= max(seen["word"], 1)
        ]
        columns = self.numeric or range(self.width)
        counts = [Counter(row[column] for column in columns) for row in kinds]
        self.numbers = [count["number"] for count in counts]
        # A row of nothing but dashes gives units; among numbers, a dash is a gap.
        self.words = [
            count["word"] or int(set(row) - {""} == {"-"})
            for count, row in zip(counts, rows, strict=True)
        ]

    def filled(self, row: int) -> int:
        return sum(map(bool, self.rows[row]))

    def could_name(self, row: int) -> bool:
        cells = self.rows[row]
        too_long = any(cells[self.width + (cells[0] == "#") :]) and cells[0].startswith("#")
        enough = 2 * self.filled(row) > self.usual or (len(cells) == self.width == 2 and cells[1])
        return bool(self.words[row] and enough and not too_long)

    def gives_units(self, row: int) -> bool:
        """As against a row of data with a typing error, whose other words recur below it."""
        words = {item for item in enumerate(self.rows[row]) if _kind(item[1]) == "word"}
        below = (item for later in self.rows[row + 1 :] for item in enumerate(later))
        return bool(self.words[row]) and words.isdisjoint(below)

    def is_data(self, row: int) -> bool:
        if not self.numeric:
            return row > self.used[0]
        if self.numbers[row] <= self.words[row] or self.rows[row][0].startswith("#"):
            return False
        # A short row above the header is a detail such as "Rows,150".
        return self.filled(row) >= self.usual or not any(
            self.could_name(later) and not self.numbers[later]
            for later in self.used
            if row < later <= row + 20
        )

    def numbers_name(self, row: int) -> bool:
        """Whether a row of numbers is a header: wavelengths, say, or a data frame's 0, 1, 2."""
        cells = [cell for cell in self.rows[row] if cell]
        values = [max(found.values()) for cell in cells if (found := readings(cell))]
        if len({(a < b) - (a > b) for a, b in pairwise(values)}) > 1 or len(set(values)) < len(
            values
        ):
            return False
        below = {cell for later in self.rows[row + 1 :] for cell in later}
        if any(LABEL_NAME.fullmatch(fold(cell)) and cell not in below for cell in cells):
            return True
        if self.words[row] and len(values) > 3:
            return True
        counting = len(cells) > 1 and cells == [str(index) for index in range(len(cells))]
        return counting and (len(cells) > 4 or any("." in cell for cell in below))

    def named(self, header: int, start: int) -> Layout:
        names = list(self.rows[header])
        if names[0].startswith("#") and len(names) >= self.width:  # as numpy.savetxt writes
            names = names[1:] if len(names) > self.width else [names[0].lstrip("# "), *names[1:]]
        data = [row for row in self.rows[start:] if any(row)]
        full = all(len(row) == self.width and row[-1] for row in data)
        if len(names) == self.width - 1 and full and len({row[0] for row in data}) == len(data):
            names = ["", *names]  # R gives its row names no heading
        return Layout(names, header, start, max(self.width, len(names)))


def _kind(cell: str) -> str:
    return "" if is_gap(cell) else "number" if readings(cell) else "word"
