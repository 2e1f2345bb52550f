"""Data and initial values from files and Python objects, loaded together."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.objects import Columns, read_json, read_objects
from bugs2x.reading.r_data import NAME, STRING, read_dump, read_list
from bugs2x.reading.source import read_source
from bugs2x.reading.syntax import Dialect
from bugs2x.reading.table import read_table
from bugs2x.reading.variables import Array, Contents, Variable, shape_in_words

FORMATS = "data may be a BUGS `list(...)`, a table headed like `x[] y[]`, an R dump, or a JSON object"
# Any line may open the data, so that a title can stand above a list or a table.
_OPENING = re.compile(
    r"^ *+(?:(?P<model>model\s*+\{)"
    r"|(?:[Dd]ata|[Ii]nits|DATA|INITS)?[ :]*+(?P<list>(?:structure\s*\(\s*)?list\s*\()"
    r'|(?P<table>"?[A-Za-z][\w.]*+ *+\[[ ,0-9]*+\](?!"? *(?:<-|=|~)))'
    rf"|(?P<dump>{NAME}\s*+(?:<-|=)))",
    re.MULTILINE,
)


@dataclass
class Dataset:
    values: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    """Scalars have no axes, NA is NaN, and `values["M"][i - 1, j - 1]` is `M[i, j]`."""
    spans: dict[str, Span] = field(default_factory=dict)
    """Where each name is first given, if in a file."""
    dialect: Dialect | None = None
    """What the formats imply, unless they disagree."""


def read_data(inputs: Iterable[str | Path | Columns]) -> Dataset:
    """Each input is a file, a mapping or a data frame. A later one may fill in what earlier ones leave missing."""
    variables: dict[str, Variable] = {}
    dialects: set[Dialect] = set()
    for each in inputs:
        contents = _read_input(each)
        if contents.dialect:
            dialects.add(contents.dialect)
        for name, variable in contents.variables.items():
            variables[name] = _merge(name, variables[name], variable) if name in variables else variable
    return Dataset(
        {name: variable.values for name, variable in variables.items()},
        {name: variable.span for name, variable in variables.items() if variable.span},
        dialects.pop() if len(dialects) == 1 else None,
    )


def _read_input(given: str | Path | Columns) -> Contents:
    if isinstance(given, str | os.PathLike):
        return _read_text(read_source(given))
    if not hasattr(given, "items"):
        raise BadInput(f"cannot read data from a {type(given).__name__}", advice="give a file, a dict or a DataFrame")
    return read_objects(given, {})


def _read_text(source: Source) -> Contents:
    if re.match(r"\s*[{\[]", source.text):
        return read_json(source)
    code = _without_comments(source.text)
    if not code.strip():
        raise BadInput("there are no data in this file", Span(source, 0, 0), FORMATS)
    opening = _OPENING.search(code)
    if not opening:
        start = len(code) - len(code.lstrip())
        raise BadInput("this is not a format of data that bugs2x reads", Span(source, start, start + 1), FORMATS)
    kind = opening.lastgroup or ""
    if kind == "model":
        raise BadInput("this is a model, not data", Span(source, *opening.span(kind)), FORMATS)
    reader = {"list": read_list, "table": read_table, "dump": read_dump}[kind]
    return reader(source, code, 0 if kind == "dump" else opening.start(kind))


def _without_comments(text: str) -> str:
    """Spaces take the place of comments and of unusual white space, so that positions stay as they are."""
    if "#" in text:
        text = re.sub(rf"{STRING}|(#[^\n]*)", lambda match: " " * len(match[0]) if match[1] else match[0], text)
    return re.sub(r"[^\S \n]", " ", text.replace("\t", " "))


def _merge(name: str, earlier: Variable, later: Variable) -> Variable:
    where = f"at {earlier.span}" if earlier.span else "in an earlier input"
    old, new = _widened(earlier, later.values.shape), _widened(later, earlier.values.shape)
    if old.shape != new.shape:
        message = f"{name} is {shape_in_words(new.shape)} here, but {shape_in_words(old.shape)} {where}"
        raise BadInput(message, later.span, "give it once, or with the same shape each time")
    conflicts = np.argwhere((old != new) & ~np.isnan(old) & ~np.isnan(new))
    if len(conflicts):
        place = tuple(conflicts[0])
        element = f"{name}[{','.join(str(index + 1) for index in place)}]" if place else name
        message = f"{element} is {new[place]:.15g} here, but {old[place]:.15g} {where}"
        raise BadInput(message, later.span, "a later input can only fill in values that are NA")
    values = np.where(np.isnan(old), new, old)
    return Variable(values, earlier.span or later.span, earlier.may_widen and later.may_widen)


def _widened(variable: Variable, shape: tuple[int, ...]) -> Array:
    values = variable.values
    if not variable.may_widen or values.ndim != len(shape):
        return values
    padding = [(0, max(0, wanted - size)) for size, wanted in zip(values.shape[1:], shape[1:])]
    return np.pad(values, [(0, 0), *padding], constant_values=np.nan)
