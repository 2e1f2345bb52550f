"""R's values, from text or from a binary file, as blocks of variables."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bugs2x.errors import BadInput, Span
from bugs2x.reading.formats.cells import from_cells
from bugs2x.reading.formats.objects import tabulated
from bugs2x.reading.formats.r_functions import Argument, Frame
from bugs2x.reading.formats.variables import Block, Entry, Variable, is_generator_setting
from bugs2x.reading.needs import Needs
from bugs2x.reading.syntax import Dialect


def blocks_of(
    members: list[Argument], needs: Needs, dialect: Dialect | None = None, span: Span | None = None, name: str = ""
) -> list[Block]:
    """The members that are values make one block, and each list among them makes more."""
    entries: dict[str, Entry] = {}
    inner = []
    for number, member in enumerate(members, 1):
        if isinstance(member.value, list) and not _is_variable(member.name, member.value, needs):
            label = f"{name}${member.name}" if name and member.name else member.name or f"{name}[[{number}]]"
            inner += blocks_of(member.value, needs, dialect, member.span, label)
        elif not member.name and member.span and not name:
            advice = "write `name = value`, with `c(...)` around several numbers"
            raise BadInput("this value has no name", member.span, advice)
        elif member.name and not is_generator_setting(member.name):
            entries[member.name] = entry_of(member)
    if isinstance(members, Frame):
        entries = tabulated(list(entries.items()), needs)
    return [Block(entries, dialect, name, span), *inner] if entries or not inner else inner


def _is_variable(name: str, members: list[Argument], needs: Needs) -> bool:
    return name in needs.data and not any(member.name in needs.data for member in members)


def entry_of(member: Argument) -> Entry:
    name, value, span = member.name, member.value, member.span
    if isinstance(value, Frame):
        # rjags takes a data frame of numbers for a matrix.
        columns = [entry_of(column) for column in value]
        numbers = [np.atleast_1d(each.values) for each in columns if isinstance(each, Variable) and not each.levels]
        if len(numbers) == len(columns) and len({len(each) for each in numbers}) == 1:
            return Variable(np.column_stack(numbers), span, order="column")
    if isinstance(value, np.ndarray):
        value = from_cells(name, value, lambda _: span) if value.dtype == object else Variable(value)
        value = replace(value, order="column") if isinstance(value, Variable) else value
    if isinstance(value, Variable):
        return replace(value, span=span)
    if isinstance(value, BadInput):
        return value
    kind = "NULL, or an object of another kind" if value is None else "a list"
    return BadInput(f"{name} is {kind}, and not an array of numbers", span, "give it as a vector, a matrix or an array")
