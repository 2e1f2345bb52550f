"""Data that are already Python objects, or become them through JSON or NumPy's archives."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from io import BytesIO
from typing import Any, Protocol

import numpy as np

from bugs2x import limits
from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.formats.cells import from_cells, group_columns, in_natural_order
from bugs2x.reading.formats.variables import Block, Entry, Variable, is_generator_setting
from bugs2x.reading.needs import Needs
from bugs2x.reading.source import File

_JSON_KEY = re.compile(r'(?<!\\)"((?:[^"\\]|\\.)*+)"(\s*+:)?')
_JSON_ADVICE = 'JSON data look like {"N": 2, "y": [1.5, null]}, with no comments and no comma after the last item'


class Named(Protocol):
    """A mapping, a data frame or an xarray Dataset."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


def read_objects(objects: Named, needs: Needs, spans: Mapping[str, Span] | None = None) -> Block:
    items = list(objects.items())
    if hasattr(objects, "coords"):
        items += [(name, values) for name, values in objects.coords.items() if name in needs.inputs]
    entries: list[tuple[str, Entry]] = []
    for name, value in items:
        if not isinstance(name, str) and not (hasattr(objects, "columns") and needs.ranks):
            raise BadInput(f"{name!r} cannot name a variable", advice="use the model's names as keys or column names")
        if isinstance(name, str) and not is_generator_setting(name):
            try:
                entries.append((name, _variable(name, value, (spans or {}).get(name))))
            except BadInput as error:
                entries.append((name, error))
    return Block(tabulated(entries, needs) if hasattr(objects, "columns") else dict(entries))


def tabulated(columns: Sequence[tuple[str, Entry]], needs: Needs) -> dict[str, Entry]:
    """The columns of a data frame, with `y[1]` and `y[2]` joined to a matrix."""
    entries: dict[str, Entry] = {}
    for name, group in group_columns([heading for heading, _ in columns], needs, 1).items():
        parts = [columns[column][1] for column in group.places.values()]
        if group.fault:
            entries[name] = BadInput(group.fault, parts[0].span)
        elif fault := next((part for part in parts if isinstance(part, BadInput)), None):
            entries[name] = fault
        else:
            variables = {place: part for place, part in zip(group.places, parts) if isinstance(part, Variable)}
            entries[name] = _side_by_side(name, variables, group.positions().shape)
    return entries


def _side_by_side(name: str, columns: dict[tuple[int, ...], Variable], shape: tuple[int, ...]) -> Entry:
    first = next(iter(columns.values()))
    if not shape:
        return replace(first, in_columns=True)
    filled = [column for column in columns.values() if not np.isnan(column.values).all()] or [first]
    kinds = {column.levels if column.is_factor else column.levels is None for column in filled}
    if len(kinds) > 1 or len({column.values.shape for column in columns.values()}) > 1:
        return BadInput(f"the columns of {name} differ in type, length or levels", first.span)
    levels = filled[0].levels
    if levels and not filled[0].is_factor:
        levels = in_natural_order(label for column in filled for label in column.levels or ())
    values = np.full((first.values.size, *shape), np.nan)
    for place, column in columns.items():
        np.moveaxis(values, 0, -1)[place] = (column.recoded(levels) if levels else column).values
    return Variable(values, first.span, levels, filled[0].is_factor, in_columns=True)


def read_json(source: Source, needs: Needs) -> list[Block]:
    """An object is one block. A list of objects is a table if they are its rows, or else a block for each chain."""

    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for name, value in pairs:
            if name in members and members[name] != value:
                raise BadInput(f"{name} is given twice", spans.get(name), "remove one")
            members[name] = value
        return members

    spans = {key[1]: Span(source, *key.span(1)) for key in _JSON_KEY.finditer(source.text) if key[2]}
    try:
        members = json.loads(source.text, parse_int=float, object_pairs_hook=once_each)
    except json.JSONDecodeError as error:
        raise BadInput(f"invalid JSON: {error.msg}", Span(source, error.pos, error.pos + 1), _JSON_ADVICE) from None
    except RecursionError:
        raise BadInput("this JSON is nested too deeply", Span(source, 0, 1), "nest one list for each index") from None
    objects = members if isinstance(members, list) and members else [members]
    if not all(isinstance(each, dict) for each in objects):
        raise BadInput("JSON data must be one object", Span(source, 0, 1), 'write {"name": values, ...}')
    if isinstance(members, list) and any(needs.ranks.get(name) for name in needs.data & members[0].keys()):
        names = dict.fromkeys(name for row in members for name in row)
        if not any(isinstance(members[0].get(name), list) for name in needs.data):
            objects = [{name: [row.get(name) for row in members] for name in names}]
    return [replace(read_objects(each, needs, spans), name=f"object{n}") for n, each in enumerate(objects, 1)]


def read_npz(file: File, needs: Needs) -> Block:
    """Arrays of objects are pickles, which would run code, and are refused."""
    arrays, faults = dict[str, Any](), dict[str, Entry]()
    with np.load(BytesIO(file.content), allow_pickle=False) as archive:
        for name in archive.files:
            try:
                arrays[name] = archive[name]
                _require_unicode(arrays[name])
            except Exception as error:  # NumPy passes on whatever zipfile and its parser of headers raise
                advice = "save it as an array of numbers or of strings, with NaN for missing values"
                faults[name] = BadInput(f"cannot read {name} in {file.name}: {error}", advice=advice)
    readable = {name: array for name, array in arrays.items() if name not in faults}
    return Block(read_objects(readable, needs).entries | faults)


def _require_unicode(array: Any) -> None:
    """NumPy loads any bytes as text, and fails only when they are used."""
    if array.dtype.kind == "U":
        array.tobytes().decode("utf-32-be" if array.dtype.str[0] == ">" else "utf-32-le")


def _variable(name: str, value: Any, span: Span | None) -> Entry:
    categories = getattr(getattr(value, "dtype", None), "categories", None)
    if categories is not None and categories.dtype.kind not in "biuf":
        codes = np.asarray(getattr(value, "cat", value).codes)
        return Variable(np.where(codes < 0, np.nan, codes + 1.0), span, tuple(map(str, categories)), is_factor=True)
    if hasattr(value, "isna"):
        # pandas has missing values of its own, which NumPy cannot convert.
        value = np.ma.array(np.asarray(value), mask=np.asarray(value.isna()))
    try:
        array = np.asarray(value)
        if isinstance(value, list | tuple) and array.ndim > 1 and any(map(np.ma.isMaskedArray, value)):
            value = np.ma.stack(value)
    except ValueError:
        raise BadInput(f"the rows of {name} differ in length", span, "pad the short ones with missing values") from None
    limits.AXES.check(array.ndim, name, span)
    limits.ELEMENTS.check(array.size, name, span)
    missing = np.ma.getmaskarray(value) if isinstance(value, np.ma.MaskedArray) else np.False_
    if array.dtype.kind in "biuf":
        return Variable(np.where(missing, np.nan, array.astype(np.float64)), span)
    if array.dtype.kind not in "OUT":
        raise BadInput(f"{name} holds {array.dtype} values", span, "convert them to real numbers")
    cells = np.where(missing, np.array(None), np.asarray(value, dtype=object))
    texts = np.array([_text(name, cell, span) for cell in cells.flat], object).reshape(cells.shape)
    return from_cells(name, texts, lambda _: span)


def _text(name: str, cell: Any, span: Span | None) -> str:
    if cell is None or isinstance(cell, str) or type(cell).__name__ == "NAType":
        return "" if cell is None else str(cell)
    try:
        return repr(float(cell))
    except (TypeError, ValueError, OverflowError):
        advice = "give numbers, labels, or nested lists of them"
        raise BadInput(f"{name} holds {cell!r:.40}, which is not a number", span, advice) from None
