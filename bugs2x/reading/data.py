"""Data and initial values from files and Python objects, loaded together."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bugs2x import limits
from bugs2x.errors import BadInput, ErrorList, Span
from bugs2x.reading.blocks import read_contents
from bugs2x.reading.choosing import Choice, choose_data, choose_inits
from bugs2x.reading.formats.objects import Named, read_objects
from bugs2x.reading.formats.r_data import read_setting
from bugs2x.reading.formats.r_objects import entry_of
from bugs2x.reading.formats.variables import Array, Block, Entry, Order, Variable, error_in, shape_in_words
from bugs2x.reading.needs import Needs
from bugs2x.reading.source import read_file
from bugs2x.reading.syntax import Dialect

type Given = str | Path | Named | Block


@dataclass
class Dataset:
    values: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    """Scalars have no axes, NA is NaN, and `values["M"][i - 1, j - 1]` is `M[i, j]`."""
    spans: dict[str, Span] = field(default_factory=dict)
    """Where each name is first given, if in a file."""
    dialect: Dialect | None = None
    """What the formats imply, unless they disagree."""

    @classmethod
    def of(cls, variables: dict[str, Variable], dialect: Dialect | None) -> Dataset:
        spans = {name: variable.span for name, variable in variables.items() if variable.span}
        return cls({name: variable.values for name, variable in variables.items()}, spans, dialect)


def read_data(inputs: Iterable[Given], order: Order | None = None) -> Dataset:
    """Every variable of the inputs, with no model to say what is needed."""
    block = merged(data_in(inputs, Needs()).data)
    variables = readable(block.entries, block.entries)
    return Dataset.of({name: in_order(name, each, order) for name, each in variables.items()}, block.dialect)


def data_in(inputs: Iterable[Given], needs: Needs) -> Choice:
    """Each input is a file, a mapping or a data frame."""
    found = Choice()
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            file = read_file(given)
            choice = choose_data(read_contents(file, needs), needs, file.part)
            found.data += choice.data
            found.notes += choice.notes
            if file.is_workspace:
                found.notes += _parameters_among(choice.data[0], needs, file.name)
        else:
            found.data.append(from_python(given, needs))
    return found


def inits_in(inputs: Iterable[Given], needs: Needs) -> list[list[Block]]:
    """The blocks of each chain."""
    chains = []
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            file = read_file(given)
            chains += choose_inits(read_contents(file, needs), needs, file.part)
        else:
            chains.append([from_python(given, needs)])
    return chains


def settings_in(settings: Mapping[str, Any] | Sequence[str] | str, needs: Needs) -> dict[str, Entry]:
    if isinstance(settings, Mapping):
        return read_objects(settings, needs).entries
    members = [read_setting(setting) for setting in ([settings] if isinstance(settings, str) else settings)]
    return {member.name: entry_of(member) for member in members}


def from_python(given: Named | Block, needs: Needs) -> Block:
    if isinstance(given, Block):  # it has been read already, perhaps on another machine
        return given
    if not hasattr(given, "items"):
        advice = "give a file, a dict, a DataFrame or an xarray Dataset"
        raise BadInput(f"cannot read data from a {type(given).__name__}", advice=advice)
    return read_objects(given, needs)


def _parameters_among(block: Block, needs: Needs, file: str) -> list[str]:
    """A workspace often holds the true values from which its data were simulated."""
    names = ", ".join(name for name in block.entries if name in needs.stochastic - needs.outcomes)
    warning = f"warning: {file} gives values to {names}, which are therefore observed and not estimated"
    return [f"{warning}\n  help: save just the data, in a list"] if names and not block.name else []


def readable(entries: dict[str, Entry], needed: Iterable[str]) -> dict[str, Variable]:
    """Raises the faults of the variables that are needed, and drops the other faults."""
    errors = ErrorList()
    for name in needed:
        if isinstance(fault := entries.get(name), BadInput):
            errors.add(fault)
    errors.raise_any()
    return {name: entry for name, entry in entries.items() if isinstance(entry, Variable)}


def in_order(name: str, variable: Variable, order: Order | None) -> Variable:
    """Settles the order of an array whose file leaves it open."""
    if variable.order:
        return variable
    if not order:
        raise error_in(
            name,
            "the order of this array is ambiguous: it is spelt partly as in BUGS, which fills by rows, "
            "and partly as in R, which fills by columns",
            variable.span,
            "say how the values are listed, with --order row or --order column",
        )
    return refilled(variable, variable.values.shape, order)


def refilled(variable: Variable, shape: tuple[int, ...], order: Order) -> Variable:
    """The values, in the sequence in which the input lists them, laid out afresh."""
    listed = variable.values.ravel(order="C" if variable.order == "row" else "F")
    values = np.ascontiguousarray(listed.reshape(shape, order="C" if order == "row" else "F"))
    return replace(variable, values=values, order=order)


def merged(blocks: Sequence[Block]) -> Block:
    """A later block may fill in what earlier ones leave missing."""
    entries: dict[str, Entry] = {}
    for block in blocks:
        for name, entry in block.entries.items():
            entries[name] = _merge(name, entries[name], entry) if name in entries else entry
    return Block(entries, dialect_of(blocks))


def dialect_of(blocks: Sequence[Block]) -> Dialect | None:
    dialects = {block.dialect for block in blocks if block.dialect}
    return dialects.pop() if len(dialects) == 1 else None


def _merge(name: str, earlier: Entry, later: Entry) -> Entry:
    if isinstance(earlier, BadInput) or isinstance(later, BadInput):
        return earlier if isinstance(earlier, BadInput) else later
    where = f"at {earlier.span}" if earlier.span else "in an earlier input"
    if earlier.levels != later.levels or None in (earlier.order, later.order):
        return BadInput(f"{name} is given here, and also {where}", later.span, "give it once")
    if earlier.in_columns or later.in_columns:
        limits.ELEMENTS.check(prod(map(max, earlier.values.shape, later.values.shape)), name, later.span)
    old, new = _widened(earlier, later.values.shape), _widened(later, earlier.values.shape)
    if old.shape != new.shape and not old.size == new.size == 1:
        message = f"{name} is {shape_in_words(new.shape)} here, but {shape_in_words(old.shape)} {where}"
        return BadInput(message, later.span, "give it once, or with the same shape each time")
    new = new.reshape(old.shape)
    conflicts = np.argwhere((old != new) & ~np.isnan(old) & ~np.isnan(new))
    if len(conflicts):
        place = tuple(conflicts[0])
        element = f"{name}[{','.join(str(index + 1) for index in place)}]" if place else name
        message = f"{element} is {new[place]:.15g} here, but {old[place]:.15g} {where}"
        return BadInput(message, later.span, "a later input can only fill in values that are NA")
    in_columns = earlier.in_columns and later.in_columns
    return replace(
        earlier, values=np.where(np.isnan(old), new, old), span=earlier.span or later.span, in_columns=in_columns
    )


def _widened(variable: Variable, shape: tuple[int, ...]) -> Array:
    values = variable.values
    if not variable.in_columns or values.ndim != len(shape) or not shape:
        return values
    padding = [(0, max(0, wanted - size)) for size, wanted in zip(values.shape[1:], shape[1:])]
    return np.pad(values, [(0, 0), *padding], constant_values=np.nan)
