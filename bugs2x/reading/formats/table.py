"""The rectangular format of BUGS: a header such as `x[] Y[,1] Y[,2]`, rows of numbers, and `END`."""

from __future__ import annotations

import math
import re
from collections import defaultdict

import numpy as np

from bugs2x import limits
from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.formats.numerals import NUMBER_ADVICE, NUMERAL, convert
from bugs2x.reading.formats.variables import Array, Block, Entry, Variable, error_in, unlisted_values

_HEADING = re.compile(r'\s*+"?(([A-Za-z][\w.]*+) *+\[([^\]\n]*+)\])"?')
_INDICES = re.compile(r" *(, *[1-9][0-9]{0,17} *)*")
_CELLS = re.compile(rf"((?:\s*+(?![-+] ){NUMERAL}(?!\S))*+\s*+)(\S{{0,30}})")

type Columns = dict[tuple[int, ...], int]


def read_table(source: Source, code: str, start: int) -> Block:
    """`code` is the text without comments, up to the end of the table."""
    columns: dict[str, Columns] = defaultdict(dict)
    spans: dict[str, Span] = {}
    names: list[str] = []
    while heading := _HEADING.match(code, start):
        name, span = heading[2], Span(source, *heading.span(1))
        columns[name][_place_in_row(heading[3], span, columns[name])] = len(names)
        spans.setdefault(name, span)
        names.append(name)
        start = heading.end()
    rest = code[start:].partition("\n")[0]
    if rest.strip() and not re.match(rf"\s*{NUMERAL}", rest):
        place = Span(source, start + len(rest) - len(rest.lstrip()), start + len(rest))
        advice = "head each column like `x[]` or `Y[,2]`, and separate columns by spaces or tabs"
        raise BadInput("this cannot head a column", place, advice)
    rows = _rows(source, code, start, names)
    variables, unlisted = dict[str, Entry](), unlisted_values()
    for name, places in columns.items():
        shape = [max(axis) + 1 for axis in zip(*places)]
        limits.AXES.check(1 + len(shape), name, spans[name])
        unlisted.add(len(rows) * (math.prod(shape) - len(places)), spans[name])
        variables[name] = Variable(_gathered(rows, places, shape), spans[name], in_columns=True)
    return Block(variables, "openbugs", span=spans[names[0]])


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


def _rows(source: Source, code: str, start: int, names: list[str]) -> Array:
    match = _CELLS.match(code, start)
    assert match is not None
    cells, word, end = match[1], match[2], match.end(1)
    if word.upper() not in ("", "END"):
        advice = f"separate columns by spaces or tabs, and finish with END; {NUMBER_ADVICE}"
        name = names[len(cells[cells.rfind("\n") + 1 :].split()) % len(names)]
        raise error_in(name, f"expected a number, found `{word}`", Span(source, end, end + len(word)), advice)
    if not cells.strip():
        raise BadInput("the table has no rows", Span(source, start, start), "put the values under the header")
    _require_whole_rows(source, cells, start, len(names))
    return convert(cells).reshape(-1, len(names))


def _require_whole_rows(source: Source, cells: str, start: int, width: int) -> None:
    """Rows may wrap if they all do. Otherwise a lost cell would shift the later ones to other columns."""
    characters = np.frombuffer(f" {cells}".encode(), dtype=np.uint8)
    blank = characters <= ord(" ")
    cell_starts = np.flatnonzero(blank[:-1] & ~blank[1:])
    line_of_cell = np.searchsorted(np.flatnonzero(characters[1:] == ord("\n")), cell_starts)
    _, first_cells, counts = np.unique(line_of_cell, return_index=True, return_counts=True)
    odd = np.flatnonzero(counts % width)
    rows_start_lines = np.isin(np.arange(0, len(cell_starts), width), first_cells).all()
    header_wraps = source.text.count("[", source.text.rfind("\n", 0, start) + 1, start) < width
    wrapped = len(odd) == len(counts) and rows_start_lines and (header_wraps or counts.min() < counts.max())
    if len(cell_starts) % width or (len(odd) and not wrapped):
        position = start + int(cell_starts[first_cells[odd[0]]])
        message = f"the table has {width} columns, but this row has {counts[odd[0]]}"
        raise BadInput(message, Span(source, position, position + 1), "write NA for each missing value")


def _gathered(rows: Array, columns: Columns, shape: list[int]) -> Array:
    values = np.full((len(rows), *shape), np.nan)
    for place, column in columns.items():
        np.moveaxis(values, 0, -1)[place] = rows[:, column]
    return values
