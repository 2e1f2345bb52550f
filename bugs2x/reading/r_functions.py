"""The functions of R that may appear in a data file."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bugs2x.errors import BadInput, Span
from bugs2x.reading.numerals import NUMBER_ADVICE
from bugs2x.reading.variables import MOST_AXES, MOST_ELEMENTS, Array, error_in

type Value = Array | list[Argument] | None
"""None stands for text, which only labels and settings may be."""


@dataclass(frozen=True)
class Argument:
    name: str
    value: Value
    span: Span


@dataclass
class Invocation:
    """A call in the value of `variable`, within the notation of a BUGS list, an R dump or a list inside a dump."""

    function: str
    span: Span
    variable: str
    notation: Literal["list", "dump", "list in dump"]
    arguments: list[Argument]

    @property
    def fills_by_rows(self) -> bool:
        return self.notation == "list" and any(argument.name == ".Data" for argument in self.arguments)

    def error(self, message: str, advice: str, span: Span | None = None) -> BadInput:
        return error_in(self.variable, message, span or self.span, advice)

    def bind(self, *names: str) -> dict[str, Argument]:
        given = {argument.name: argument for argument in self.arguments if argument.name}
        free = (name for name in names if name not in given)
        for argument in self.arguments:
            name = argument.name or next(free, "")
            if name not in names:
                raise self.error("unexpected argument", f"`{self.function}` takes {', '.join(names)}", argument.span)
            given[name] = argument
        return given

    def numbers(self, given: dict[str, Argument], name: str) -> Array:
        values = given[name].value if name in given else None
        if not isinstance(values, np.ndarray):
            raise self.error(f"`{self.function}` needs numbers for its `{name}`", NUMBER_ADVICE)
        return values

    def counts(self, given: dict[str, Argument], name: str) -> tuple[int, ...]:
        counts = self.numbers(given, name).ravel().tolist()
        if not (counts and all(0 <= count <= MOST_ELEMENTS and count.is_integer() for count in counts)):
            raise self.error(f"`{name}` is not a possible size", "sizes are whole numbers", given[name].span)
        return tuple(map(int, counts))

    def require_room(self, *shape: int) -> None:
        if len(shape) > MOST_AXES or math.prod(size or 1 for size in shape) > MOST_ELEMENTS:
            raise self.error("this array is too large", "check its dimensions")

    def fill(self, values: Array, shape: tuple[int, ...], by_rows: bool) -> Array:
        self.require_room(*shape)
        size = math.prod(shape)
        if values.size == 1 and self.function != "structure":
            return np.full(shape, values.item())
        if values.size != size:
            raise self.error(
                f"there are {values.size} values, but the dimensions {' x '.join(map(str, shape))} need {size}",
                "correct the dimensions or the values; write NA for each missing value",
            )
        return np.ascontiguousarray(values.ravel(order="F").reshape(shape, order="C" if by_rows else "F"))


def _join(call: Invocation) -> Value:
    parts = [np.empty(0)]
    for argument in call.arguments:
        if not isinstance(argument.value, np.ndarray):
            return None
        parts.append(argument.value.ravel(order="F"))
    return np.concatenate(parts)


def _structure(call: Invocation) -> Value:
    given = {argument.name: argument for argument in call.arguments}
    if len(given) < len(call.arguments) or ("" in given) == (".Data" in given):
        raise call.error("`structure` needs one vector of values", "write `.Data = c(...), .Dim = c(...)`")
    data = given.get(".Data") or given[""]
    size_name = next((name for name in given if name.lower().strip(".") in ("dim", "dims")), None)
    if size_name not in (None, ".Dim", "dim"):
        raise call.error(f"unknown attribute `{size_name}`", "write `.Dim`")
    if not size_name or not isinstance(data.value, np.ndarray):
        return data.value
    shape = call.counts(given, size_name)
    if data.name and call.notation == "list in dump" and sum(size > 1 for size in shape) > 1:
        raise call.error(
            "the order of this array is ambiguous: BUGS fills `.Data` by rows, but R fills it by columns",
            "for rows, remove the assignment before `list(`; for columns, remove `.Data =`",
        )
    return call.fill(data.value, shape, call.fills_by_rows)


def _matrix(call: Invocation) -> Value:
    given = call.bind("data", "nrow", "ncol", "byrow", "dimnames")
    values = call.numbers(given, "data")
    rows, columns = (call.counts(given, name)[0] if name in given else 0 for name in ("nrow", "ncol"))
    rows = rows or math.ceil(values.size / (columns or 1))
    columns = columns or math.ceil(values.size / (rows or 1))
    return call.fill(values, (rows, columns), by_rows="byrow" in given and bool(call.numbers(given, "byrow").any()))


def _array(call: Invocation) -> Value:
    given = call.bind("data", "dim", "dimnames")
    return call.fill(call.numbers(given, "data"), call.counts(given, "dim"), by_rows=False)


def _repeat(call: Invocation) -> Value:
    given = call.bind("x", "times", "each")
    values = call.numbers(given, "x").ravel(order="F")
    each, times = (call.counts(given, name) if name in given else (1,) for name in ("each", "times"))
    if len(each) > 1 or len(times) not in (1, values.size * each[0]):
        raise call.error("the counts of `rep` do not match its values", "give one count, or one for each value")
    call.require_room(values.size, each[0], max(times))
    values = np.repeat(values, each[0])
    return np.tile(values, times[0]) if len(times) == 1 else np.repeat(values, times)


def _zeros(call: Invocation) -> Value:
    return np.zeros(call.counts(call.bind("length"), "length")[0])


def _as_numeric(call: Invocation) -> Array:
    values = call.numbers(call.bind("x"), "x")
    return values.ravel(order="F") if values.ndim else values


FUNCTIONS: dict[str, Callable[[Invocation], Value]] = {
    "list": lambda call: call.arguments,
    "c": _join,
    "structure": _structure,
    "matrix": _matrix,
    "array": _array,
    "rep": _repeat,
    "as.integer": lambda call: np.asarray(np.trunc(_as_numeric(call))),
    **dict.fromkeys(("as.numeric", "as.double"), _as_numeric),
    **dict.fromkeys(("integer", "numeric", "logical"), _zeros),
}
