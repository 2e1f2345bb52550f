"""The rectangular format of BUGS: a header such as `x[] Y[,1] Y[,2]`, rows of numbers, and `END`."""

from __future__ import annotations

import math
import re
from collections import defaultdict

import numpy as np

from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.numerals import NUMBER_ADVICE, NUMERAL, convert
from bugs2x.reading.variables import MOST_AXES, MOST_ELEMENTS, Array, Contents, Variable

_HEADING = re.compile(r"\s*+(([A-Za-z][\w.]*+) *+\[([^\]\n]*+)\])")
_INDICES = re.compile(rf" *(, *[1-9][0-9]{{0,8}} *){{0,{MOST_AXES - 1}}}")
_CELLS = re.compile(rf"((?:\s*+(?![-+] ){NUMERAL}(?!\S))*+\s*+)(\S{{0,30}})")

type Columns = dict[tuple[int, ...], int]


def read_table(source: Source, code: str, start: int) -> Contents:
    columns: dict[str, Columns] = defaultdict(dict)
    spans: dict[str, Span] = {}
    width = 0
    while heading := _HEADING.match(code, start):
        name, span = heading[2], Span(source, *heading.span(1))
        columns[name][_place_in_row(heading[3], span, columns[name])] = width
        spans.setdefault(name, span)
        start, width = heading.end(), width + 1
    rows = _rows(source, code, start, width)
    variables = {name: _gather(rows, columns[name], spans[name]) for name in columns}
    return Contents(variables, "openbugs")


def _place_in_row(indices: str, span: Span, earlier: Columns) -> tuple[int, ...]:
    if not _INDICES.fullmatch(indices):
        advice = "leave the first index empty and count the others from 1, as in `x[]` and `Y[,2]`"
        raise BadInput(f"{span.text} cannot head a column", span, advice)
    place = tuple(int(index) - 1 for index in indices.split(",")[1:])
    if place in earlier:
        raise BadInput(f"the table has two columns {span.text}", span, "remove or rename one")
    if earlier and len(next(iter(earlier))) != len(place):
        raise BadInput(f"{span.text} has another number of indices than before", span, "give each column the same")
    return place


def _rows(source: Source, code: str, start: int, width: int) -> Array:
    match = _CELLS.match(code, start)
    assert match is not None
    cells, word, end = match[1], match[2], match.end(1)
    if word.upper() not in ("", "END"):
        advice = f"separate columns by spaces or tabs, and finish with END; {NUMBER_ADVICE}"
        raise BadInput(f"expected a number in the table, found `{word}`", Span(source, end, end + len(word)), advice)
    if not cells.strip():
        raise BadInput("the table has no rows", Span(source, start, start), "put the values under the header")
    _require_whole_rows(source, cells, start, width)
    return convert(cells).reshape(-1, width)


def _require_whole_rows(source: Source, cells: str, start: int, width: int) -> None:
    """Rows may be wrapped throughout, but an odd line among whole ones has lost or gained a cell."""
    characters = np.frombuffer(f" {cells}".encode(), dtype=np.uint8)
    blank = characters <= ord(" ")
    cell_starts = np.flatnonzero(blank[:-1] & ~blank[1:])
    line_of_cell = np.searchsorted(np.flatnonzero(characters[1:] == ord("\n")), cell_starts)
    _, first_cells, counts = np.unique(line_of_cell, return_index=True, return_counts=True)
    odd = np.flatnonzero(counts % width)
    if len(cell_starts) % width or 0 < len(odd) < len(counts):
        position = start + int(cell_starts[first_cells[odd[0]]])
        message = f"this row has {counts[odd[0]]} values, but the table has {width} columns"
        raise BadInput(message, Span(source, position, position + 1), "write NA for each missing value")


def _gather(rows: Array, columns: Columns, span: Span) -> Variable:
    shape = (len(rows), *(max(axis) + 1 for axis in zip(*columns)))
    if math.prod(shape) > MOST_ELEMENTS:
        raise BadInput(f"the array of {span.text} would be too large", span, "check the indices in the header")
    values = np.full(shape, np.nan)
    for place, column in columns.items():
        values[:, *place] = rows[:, column]
    return Variable(values, span, may_widen=True)
