"""CSV, TSV and the sheets of a workbook: a column for each variable, under a row of names."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from bugs2x import limits
from bugs2x.errors import BadInput, Source, Span, in_words
from bugs2x.reading.formats.cells import Cells, Columns, from_cells, group_columns, number_in, parse_heading, unwanted
from bugs2x.reading.formats.variables import Block, Entry, Variable, error_in
from bugs2x.reading.needs import Needs

ROWS_ABOVE_THE_HEADER = 50
SEPARATORS = "\t;,| "
FORMATS = "data may be a BUGS list or table, an R file, JSON, npz, or CSV or xlsx with the model's names in a header"
_SUMMARY = re.compile(r"\s*(?:grand |sub)?(?:totals?|sum|mean|average)\s*:?\s*", re.IGNORECASE)
_MAY_GROUP = re.compile(r"[^,.]*[0-9][,.][0-9]{3}\s*")


class NoHeader(BadInput):
    """The sheet is not a table of the model's variables."""


class _Row(NamedTuple):
    line: int
    """From 0."""
    cells: list[str]


def read_sheet(source: Source, needs: Needs, *, is_typed: bool = False) -> Block:
    """`is_typed` marks the text of a workbook, which is separated by tabs and has its numbers in one spelling."""
    sheets = [_Sheet(source, separator, needs, is_typed) for separator in ("\t" if is_typed else SEPARATORS)]
    return max(sheets, key=lambda sheet: sheet.score).block()


class _Sheet:
    def __init__(self, source: Source, separator: str, needs: Needs, is_typed: bool) -> None:
        self.source, self.separator, self.needs, self.is_typed = source, separator, needs, is_typed
        self.top = list(islice(self._rows(strict=False), ROWS_ABOVE_THE_HEADER))
        self.header = max(self.top, key=self._score, default=_Row(0, []))
        self.score = self._score(self.header)
        self.rows: list[_Row] = []

    def _rows(self, *, strict: bool) -> Iterator[_Row]:
        lines = (line[0] for line in re.finditer(r".*\n|.+", self.source.text))
        # A comma inside `y[,1]` does not end a heading.
        lines = (re.sub(r"(?<=\w\[)[ ,0-9]++(?=\])", _without_commas, line) if "[" in line else line for line in lines)
        reader, line = csv.reader(lines, delimiter=self.separator, skipinitialspace=True), 0
        try:
            for cells in reader:
                if strict and reader.line_num > line + 1 and self._swallows_rows(cells):
                    raise csv.Error("a quote opens here and is not closed on this line")
                yield _Row(line, cells[:-1] if self.separator == " " and cells[-1:] == [""] else cells)
                line = reader.line_num
        except csv.Error as error:
            if strict:
                raise BadInput(f"this row cannot be read: {error}", self._span(_Row(line, []), 0)) from None

    def _swallows_rows(self, cells: list[str]) -> bool:
        width = len(self.header.cells)
        return any(line.count(self.separator) >= width - 1 for cell in cells for line in cell.split("\n")[1:-1])

    def _score(self, row: _Row) -> tuple[int, int]:
        """The header is the row with most of the model's names."""
        names = [parse_heading(cell, self.needs)[0] for cell in row.cells]
        names = [name for name in names if re.fullmatch(r"[A-Za-z][\w.]*", name) and number_in(name) is None]
        return len({name for name in names if self.needs.resembles(name)}), len(names)

    def _span(self, row: _Row, column: int) -> Span:
        text = self.source.text
        start = next(islice(re.finditer("^", text, re.MULTILINE), row.line, None)).start()
        mark = re.escape(self.separator)
        cells = re.compile(rf' *+((?:"[^"]*+"|\[[ ,0-9]*\]|[^{mark}\n])*+){mark}?').finditer(text, start)
        return Span(self.source, *list(islice(cells, column + 1))[-1].span(1))

    def block(self) -> Block:
        if not self.score[0]:
            names = f" ({in_words(sorted(self.needs.data))})" if self.needs.data else ""
            message = f"no column is named after a variable of the model{names}"
            raise NoHeader(message, self._span(self.header, 0), FORMATS)
        self._require_one_table()
        headings = self._read_rows()
        limits.CSV_CELLS.check(len(headings) * len(self.rows), "this table", self._span(self.header, 0))
        table = np.array([[*row.cells, *[""] * len(headings)][: len(headings) + 1] for row in self.rows], object)
        table[:, -1] = ""  # where an array has no column
        groups = group_columns(headings, self.needs, len(table))
        wanted = {
            name: table[:, c.positions()] for name, c in groups.items() if self.needs.resembles(name) and not c.fault
        }
        marks = {name: set[str]() if self.is_typed else _marks_shown(cells) for name, cells in wanted.items()}
        entries: dict[str, Entry] = {}
        for name, columns in groups.items():
            if name in wanted:
                entries[name] = self._entry(name, columns, wanted[name], marks[name] or set().union(*marks.values()))
            elif self.needs.resembles(name):
                entries[name] = BadInput(columns.fault, self._span(self.header, max(columns.places.values())))
            else:
                entries[name] = unwanted(None)
        return Block(entries, span=self._span(self.header, 0))

    def _require_one_table(self) -> None:
        """What stands above the header is skipped, so it must not be data."""
        for row, below in pairwise(self.top[: self.top.index(self.header) + 1]):
            for column, cell in enumerate(row.cells):
                near = [*row.cells[column + 1 : column + 2], *below.cells[column : column + 1]]
                if cell.strip() in self.needs.data and any(
                    each.strip()[:1].isdigit() or each[:1] == "-" for each in near
                ):
                    advice = "give it a column beside the others, a sheet or a file of its own, or use --set"
                    raise BadInput(f"{cell.strip()} stands above the table", self._span(row, column), advice)

    def _read_rows(self) -> list[str]:
        """Returns the headings."""
        below = [row for row in self._rows(strict=True) if row.line > self.header.line]
        headings = self.header.cells
        # In a single column, pandas writes "" for a missing value.
        missing = [""] if len(headings) == 1 else None
        self.rows = [row for row in below if row.cells == missing or not (_is_empty(row) or _is_comment(row))]
        if any(number_in(cell) is not None for cell in headings if re.search("[0-9]", cell)) and (
            not self.rows or any(self.needs.resembles(row.cells[0].strip()) for row in self.rows[:5])
        ):
            advice = "put the names in one row, with each variable's values below its name; or use --set"
            raise BadInput("this sheet has a variable in each row", self._span(self.header, 0), advice)
        if not self.rows:
            raise NoHeader("there are no rows under this header", self._span(self.header, 0))
        gaps = (row for row in below if row.line < self.rows[-1].line and row.cells != missing and _is_empty(row))
        if missing and (gap := next(gaps, None)):
            raise BadInput("this empty row may be a missing value", self._span(gap, 0), "write NA, or remove it")
        if self._has_row_names():
            headings = ["", *headings]
        self._require_whole_rows(headings)
        return headings

    def _has_row_names(self) -> bool:
        """R's write.table gives them no heading."""
        width = len(self.header.cells) + 1
        if self.separator == "," or not all(len(row.cells) == width and row.cells[-1] for row in self.rows):
            return False
        are_numbered = all(row.cells[0] == str(n) for n, row in enumerate(self.rows, 1))
        return are_numbered or all(self._span(row, 0).text.startswith('"') for row in (self.header, self.rows[0]))

    def _require_whole_rows(self, headings: list[str]) -> None:
        named = max(n for n, heading in enumerate(headings) if heading.strip()) + 1
        for row in self.rows:
            if len(row.cells) < named or any(map(str.strip, row.cells[len(headings) :])):
                advice = "write NA for each missing value, quote a cell that holds the separator, and remove any notes"
                message = f"the header has {len(headings)} columns, but this row has {len(row.cells)}"
                raise BadInput(message, self._span(row, 0), advice)
        last = self.rows[-1]
        for column, cell in enumerate(last.cells):
            if _SUMMARY.fullmatch(cell) and not any(row.cells[column : column + 1] == [cell] for row in self.rows[:-1]):
                advice = "remove the row; if it does hold data, rename this cell"
                raise BadInput("the last row looks like a summary of the others", self._span(last, column), advice)

    def _entry(self, name: str, columns: Columns, cells: Cells, marks: set[str]) -> Entry:
        positions = columns.positions().ravel()

        def span_of(position: int) -> Span:
            row, place = divmod(position, len(positions))
            return self._span(self.rows[row], int(positions[place]) if positions[place] >= 0 else 0)

        usual = "," if self.separator == ";" else "."
        mark = next(iter(marks)) if len(marks) == 1 else usual
        if len(marks) != 1 and not self.is_typed:
            doubtful = (n for n, cell in enumerate(cells.flat) if usual not in cell and _has_two_readings(cell))
            if (position := next(doubtful, None)) is not None:
                message = f"`{str(cells.flat[position]).strip()}` may have a decimal mark or a separator of thousands"
                advice = "save the file with decimal points, commas between the columns, and no separators of thousands"
                return error_in(name, message, span_of(position), advice)
        entry = from_cells(name, cells, span_of, None if self.is_typed else mark)
        if isinstance(entry, Variable):
            return replace(entry, in_columns=True)
        advice = "the workbook holds no number in this cell; enter one, or clear the cell if the value is missing"
        return BadInput(entry.message, entry.span, advice) if self.is_typed else entry


def _without_commas(indices: re.Match[str]) -> str:
    return indices[0].replace(",", " ")


def _is_empty(row: _Row) -> bool:
    return not "".join(row.cells).strip()


def _is_comment(row: _Row) -> bool:
    return row.cells[0].startswith("# ") and not any(row.cells[1:])


def _has_two_readings(cell: str) -> bool:
    return bool(_MAY_GROUP.fullmatch(cell)) and None not in (number_in(cell, "."), number_in(cell, ","))


def _marks_shown(cells: Cells) -> set[str]:
    """The decimal marks without which some cell is no number. Of two, the commoner, so that the other is refused."""
    counts = {".": 0, ",": 0}
    for cell in islice((cell for cell in cells.flat if "." in cell or "," in cell), 10_000):
        if len(marks := [mark for mark in counts if number_in(cell, mark) is not None]) == 1:
            counts[marks[0]] += 1
    return {max(counts, key=counts.__getitem__)} if any(counts.values()) else set()
