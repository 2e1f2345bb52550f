"""Data that are already Python objects, or become them through JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.variables import Array, Contents, Variable, is_generator_setting

_JSON_KEY = re.compile(r'"((?:[^"\\]|\\.)*+)"(\s*+:)?')
# Stan's JSON spells these as strings.
_SPECIAL_VALUES = ("nan", "inf", "infinity")


class Columns(Protocol):
    """A mapping or a data frame."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


def read_objects(columns: Columns, spans: dict[str, Span]) -> Contents:
    variables = {}
    for name, value in columns.items():
        if not isinstance(name, str):
            raise BadInput(f"{name!r} cannot name a variable", advice="use the model's names as keys or column names")
        if name in variables:
            raise BadInput(f"there are two columns named {name}", advice="remove or rename one")
        if not is_generator_setting(name):
            variables[name] = Variable(_as_array(name, value, spans.get(name)), spans.get(name))
    return Contents(variables)


def read_json(source: Source) -> Contents:
    try:
        members = json.loads(source.text, parse_int=float)
    except json.JSONDecodeError as error:
        advice = 'JSON data look like {"N": 2, "y": [1.5, null]}'
        raise BadInput(f"invalid JSON: {error.msg}", Span(source, error.pos, error.pos + 1), advice) from None
    except RecursionError:
        raise BadInput("this JSON is nested too deeply", Span(source, 0, 1), "nest one list for each index") from None
    if not isinstance(members, dict):
        raise BadInput("JSON data must be one object", Span(source, 0, 1), 'write {"name": values, ...}')
    return read_objects(
        members, {key[1]: Span(source, *key.span(1)) for key in _JSON_KEY.finditer(source.text) if key[2]}
    )


def _as_array(name: str, value: Any, span: Span | None) -> Array:
    if hasattr(value, "isna"):
        # pandas has missing values of its own, which NumPy cannot convert.
        value = np.ma.array(np.asarray(value), mask=np.asarray(value.isna()))
    try:
        array = np.asarray(value)
        if isinstance(value, list | tuple) and array.ndim > 1 and any(map(np.ma.isMaskedArray, value)):
            value = np.ma.stack(value)
    except ValueError:
        raise BadInput(f"the rows of {name} differ in length", span, "pad the short ones with missing values") from None
    missing = np.ma.getmaskarray(value) if isinstance(value, np.ma.MaskedArray) else np.False_
    if array.dtype.kind in "biuf":
        return np.where(missing, np.nan, array.astype(np.float64))
    if array.dtype.kind not in "OU":
        raise BadInput(f"{name} holds {array.dtype} values", span, "convert them to real numbers")
    cells = np.where(missing, np.array(None), np.asarray(value, dtype=object))
    return np.fromiter((_as_number(name, cell, span) for cell in cells.flat), np.float64).reshape(cells.shape)


def _as_number(name: str, cell: Any, span: Span | None) -> float:
    if cell is None or (isinstance(cell, str) and cell == "NA"):
        return np.nan
    try:
        if not isinstance(cell, str) or cell.lower().lstrip("+-") in _SPECIAL_VALUES:
            return float(cell)
    except (TypeError, ValueError, OverflowError):
        pass
    advice = "give numbers or nested lists of them, and code categories as 1, 2, ..."
    raise BadInput(f"{name} holds {cell!r:.40}, which is not a number", span, advice)
