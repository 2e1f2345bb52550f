"""Cells of text to numbers or to labels, and columns to arrays."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bugs2x import limits
from bugs2x.errors import Span
from bugs2x.reading.formats.variables import Entry, Variable, error_in
from bugs2x.reading.needs import Needs
from bugs2x.reading.typography import tidy_text

type Cells = NDArray[np.object_]
type Place = tuple[int, ...]

_WORDS = {
    **dict.fromkeys(("", "na", "n/a", "#n/a", "<na>", "nan", "null", "."), math.nan),
    **{sign + word: float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "infinity")},
    "true": 1.0,
    "false": 0.0,
}
_PLAIN = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([, '])[0-9]{3}(?:\1[0-9]{3})*(?:\.[0-9]*)?")
_SWAP_MARKS = str.maketrans(",.", ".,")
_SUBSCRIPTED = re.compile(r"([A-Za-z][\w.]*) *\[ *,?([ ,0-9]*)\]|([A-Za-z][\w.]*?)((?:\.[0-9]+)+)")


def number_in(cell: str, decimal_mark: str | None = None) -> float | None:
    """With a decimal mark, the other mark may group the thousands."""
    text = (cell if cell.isascii() else tidy_text(cell)).strip()
    if (word := _WORDS.get(text.lower())) is not None:
        return word
    text = text.translate(_SWAP_MARKS) if decimal_mark == "," else text
    if _PLAIN.fullmatch(text):
        return float(text)
    grouped = _GROUPED.fullmatch(text) if decimal_mark else None
    return float(text.replace(grouped[1], "")) if grouped else None


def in_natural_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Alphabetical, whatever the case and the accents, with `site2` before `site10`."""

    def key(label: str) -> tuple[list[str], str]:
        letters = "".join(c for c in unicodedata.normalize("NFKD", label.casefold()) if not unicodedata.combining(c))
        return [part.zfill(30) if part.isdigit() else part for part in re.split(r"([0-9]+)", letters)], label

    return tuple(sorted(set(labels), key=key))


def from_cells(
    name: str, cells: Cells, span_of: Callable[[int], Span | None], decimal_mark: str | None = None
) -> Entry:
    """Numbers if most of the cells are, and otherwise labels. `span_of` takes a flat position."""
    flat = cells.ravel().tolist()
    if decimal_mark != "," and not re.search("[^-+.0-9eE]", "".join(flat)):
        with suppress(ValueError):  # the usual column, in one step
            return Variable(cells.astype(float), span_of(0))
    numbers = {cell: number_in(cell, decimal_mark) for cell in dict.fromkeys(flat)}
    words = [cell for cell, number in numbers.items() if number is None]
    if not words:
        return Variable(np.array([numbers[cell] for cell in flat], float).reshape(cells.shape), span_of(0))
    labels = {
        cell: re.sub(r"[\s\0-\x1f\x7f-\x9f\ud800-\udfff]+", " ", unicodedata.normalize("NFC", tidy_text(cell))).strip()
        for cell, number in numbers.items()
        if number is None or not math.isnan(number)
    }
    present = [numbers[cell] is None for cell in flat if cell in labels]
    if 2 * sum(present) <= len(present) or all(re.fullmatch(r"[-+(]?[0-9][0-9,. ]*[-)%]?", word) for word in words):
        advice = "write plain numbers such as -1234.5, with no units or grouping, and NA for a missing value"
        return error_in(name, f"`{words[0].strip()[:40]}` is not a number", span_of(flat.index(words[0])), advice)
    levels = in_natural_order(labels.values())
    codes = {label: code for code, label in enumerate(levels, 1)}
    values = np.array([codes[labels[cell]] if cell in labels else np.nan for cell in flat], float)
    return Variable(values.reshape(cells.shape), span_of(flat.index(words[0])), levels)


@dataclass(frozen=True)
class Columns:
    """The columns of one variable: for each place after the row's index, the number of its column."""

    places: dict[Place, int]
    fault: str = ""

    def positions(self) -> NDArray[np.intp]:
        """The same as an array, with -1 where there is no column."""
        positions = np.full([max(axis) + 1 for axis in zip(*self.places)], -1)
        for place, column in self.places.items():
            positions[place] = column
        return positions


def parse_heading(heading: str, needs: Needs) -> tuple[str, Place]:
    """`y[2]`, `y[,2]` and `y.2` head the second column of y, unless the model has a `y.2` of its own."""
    heading = tidy_text(heading).strip()
    match = _SUBSCRIPTED.fullmatch(heading)
    if not match or (match[3] and needs.ranks and (needs.resembles(heading) or not needs.resembles(match[3]))):
        return heading, ()
    return match[1] or match[3], tuple(
        int(index[:10]) - 1 for index in re.findall("[0-9]+", match[2] or match[4] or "")
    )


def group_columns(headings: Sequence[str], needs: Needs, rows: int) -> dict[str, Columns]:
    found: dict[str, list[tuple[Place, int]]] = defaultdict(list)
    for column, heading in enumerate(headings):
        name, place = parse_heading(heading, needs)
        if name:
            found[name].append((place, column))
    return {name: Columns(dict(places), _fault(name, [p for p, _ in places], rows)) for name, places in found.items()}


def _fault(name: str, places: list[Place], rows: int) -> str:
    if len(set(places)) < len(places):
        return f"there are two columns for {name}; remove or rename one"
    if len(set(map(len, places))) > 1:
        return f"the columns of {name} differ in their number of indices"
    shape = [max(axis) + 1 for axis in zip(*places)]
    if any(-1 in place for place in places):
        return f"the columns of {name} are numbered from 0, but indices start at 1"
    # Years or days in the headings would make an array that is nearly all NA.
    is_sparse = math.prod(shape) > 100 * len(places)
    if is_sparse or len(shape) >= limits.AXES.most or rows * math.prod(shape) > limits.ELEMENTS.most:
        return f"the columns of {name} must be numbered 1, 2, 3, ..."
    return ""


def unwanted(span: Span | None) -> Variable:
    """Stands for a column that the model does not use, and that is not worth converting."""
    return Variable(np.empty(0), span)
