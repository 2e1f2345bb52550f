"""The functions of R that may appear in a data file."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bugs2x import limits
from bugs2x.errors import BadInput, Span, dimensions
from bugs2x.reading.formats.numerals import NUMBER_ADVICE
from bugs2x.reading.formats.variables import Array, Order, Variable, error_in

type Value = NDArray[Any] | Variable | list[Argument] | BadInput | None
"""Text is an array of objects. A Variable is a factor, or an array whose order needs watching. None is NULL."""


class Frame(list["Argument"]):
    """A data frame."""


@dataclass(frozen=True)
class Argument:
    name: str
    value: Value
    span: Span | None


@dataclass
class Invocation:
    """A call in the value of `variable`, within the notation of a BUGS list, an R dump or a list inside a dump."""

    function: str
    span: Span
    variable: str
    notation: Literal["list", "dump", "list in dump"]
    arguments: list[Argument]
    unlisted: limits.Tally
    is_typed_by_r: bool = False
    """Whether it has integers as R writes them, which BUGS cannot read."""

    @property
    def has_bugs_spelling(self) -> bool:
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

    def array(self, given: dict[str, Argument], name: str) -> NDArray[Any]:
        values = given[name].value if name in given else None
        values = values.values if isinstance(values, Variable) and not values.is_flat else values
        if not isinstance(values, np.ndarray):
            raise self.error(f"`{self.function}` needs values for its `{name}`", NUMBER_ADVICE)
        return values

    def numbers(self, given: dict[str, Argument], name: str) -> Array:
        if (values := self.array(given, name)).dtype == object:
            raise self.error(f"`{self.function}` needs numbers for its `{name}`", NUMBER_ADVICE)
        return values

    def counts(self, given: dict[str, Argument], name: str) -> tuple[int, ...]:
        counts = self.numbers(given, name).ravel().tolist()
        if not (counts and all(count >= 0 and count.is_integer() for count in counts)):
            raise self.error(f"`{name}` is not a possible size", "sizes are whole numbers", given[name].span)
        limits.ELEMENTS.check(max(counts), self.variable or "this array", given[name].span)
        return tuple(map(int, counts))

    def fill(self, values: NDArray[Any], shape: tuple[int, ...], by_rows: bool) -> NDArray[Any]:
        limits.AXES.check(len(shape), self.variable or "this array", self.span)
        limits.ELEMENTS.check(math.prod(size or 1 for size in shape), self.variable or "this array", self.span)
        size = math.prod(shape)
        if values.size == 1 and self.function != "structure":
            self.unlisted.add(size, self.span)
            return np.full(shape, values.item(), values.dtype)
        if values.size != size:
            raise self.error(
                f"there are {values.size} values, but the dimensions {dimensions(shape)} need {size}",
                "correct the dimensions or the values; write NA for each missing value",
            )
        return np.ascontiguousarray(values.ravel(order="F").reshape(shape, order="C" if by_rows else "F"))


def texts(values: NDArray[Any]) -> NDArray[np.object_]:
    if values.dtype == object:
        return values
    return np.array(["NA" if np.isnan(x) else f"{x:.15g}" for x in values.flat], object).reshape(values.shape)


def with_attributes(value: Value, attributes: dict[str, Value], span: Span | None) -> Value:
    """A factor or a data frame, where the attributes make it one."""
    classes, levels = attributes.get("class"), attributes.get("levels", attributes.get(".Label"))
    if isinstance(value, list):
        names = attributes.get("names", attributes.get(".Names"))
        if isinstance(names, np.ndarray):
            value = [replace(member, name=str(name)) for member, name in zip(value, names.flat)]
        return Frame(value) if isinstance(classes, np.ndarray) and "data.frame" in classes.flat else value
    if isinstance(value, np.ndarray) and isinstance(levels, np.ndarray) and value.dtype != object:
        if not np.isin(value[~np.isnan(value)], np.arange(levels.size) + 1).all():
            return BadInput("this factor has codes for which it has no levels", span)
        return Variable(value, span, tuple(texts(levels).flat), is_factor=True, order="column")
    return value


def _join(call: Invocation) -> Value:
    if any(isinstance(argument.value, list) for argument in call.arguments):
        return [
            member for each in call.arguments for member in (each.value if isinstance(each.value, list) else [each])
        ]
    parts = [call.array({"x": each}, "x").ravel(order="F") for each in call.arguments if each.value is not None]
    is_text = any(part.dtype == object for part in parts)
    return np.concatenate([*map(texts, parts)] if is_text else [np.empty(0), *parts])


def _structure(call: Invocation) -> Value:
    given = {argument.name: argument for argument in call.arguments}
    if len(given) < len(call.arguments) or ("" in given) == (".Data" in given):
        raise call.error("`structure` needs one vector of values", "write `.Data = c(...), .Dim = c(...)`")
    data = given.get(".Data") or given[""]
    size_name = next((name for name in given if name.lower().strip(".") in ("dim", "dims")), None)
    if size_name not in (None, ".Dim", "dim"):
        raise call.error(f"unknown attribute `{size_name}`", "write `.Dim`")
    value = data.value
    if size_name and isinstance(value, np.ndarray):
        shape = call.counts(given, size_name)
        order = _order_of(call, size_name) if sum(size > 1 for size in shape) > 1 else "column"
        value = call.fill(value, shape, by_rows=order == "row")
        if order != "column" and value.dtype != object:
            return Variable(value, order=order, is_flat=True)
    return with_attributes(value, {name: argument.value for name, argument in given.items()}, call.span)


def _order_of(call: Invocation, size_name: str) -> Order | None:
    """BUGS fills an array by rows and R by columns, so a mixture of their spellings says nothing."""
    has_data = any(argument.name == ".Data" for argument in call.arguments)
    is_typed_by_r = call.is_typed_by_r or size_name == "dim"
    if call.notation == "list":
        return None if has_data == is_typed_by_r else "row" if has_data else "column"
    return None if has_data and call.notation == "list in dump" else "column"


def _factor(call: Invocation) -> Value:
    given = call.bind("x", "levels", "labels", "ordered")
    values = call.array(given, "x")
    if "levels" in given:
        levels = tuple(texts(call.array(given, "levels")).flat)
    elif values.dtype == object:
        # As R sorts them: by letter whatever the case, and digit by digit.
        levels = tuple(sorted(set(values.flat) - {"NA"}, key=lambda label: (label.casefold(), label.swapcase())))
    else:
        levels = tuple(texts(np.unique(values[~np.isnan(values)])))
    codes = {label: code for code, label in enumerate(levels, 1)}
    labels = tuple(texts(call.array(given, "labels")).flat) if "labels" in given else levels
    if len(set(labels)) != len(levels):
        raise call.error("this factor needs a different label for each level", "correct its levels or its labels")
    coded = np.array([codes.get(label, np.nan) for label in texts(values).flat], float)
    return Variable(coded, call.span, labels, is_factor=True)


def _bind(call: Invocation) -> Value:
    """`cbind` and `rbind`."""
    parts = [call.numbers({"x": each}, "x") for each in call.arguments]
    parts = [part.T if call.function == "rbind" else part for part in parts]
    rows = max((len(part) for part in parts if part.ndim), default=1)
    if not parts or any(part.ndim > 2 or (part.ndim and len(part) != rows) for part in parts):
        raise call.error(f"the arguments of `{call.function}` differ in length", "write NA for each missing value")
    call.unlisted.add(sum(rows for part in parts if not part.ndim), call.span)
    matrix = np.column_stack([part if part.ndim else np.full(rows, part) for part in parts])
    return matrix.T if call.function == "rbind" else matrix


def _extent(call: Invocation) -> Value:
    """`length`, `nrow` and `ncol`."""
    values = call.array(call.bind("x"), "x")
    if call.function != "length" and values.ndim < 2:
        raise call.error(f"`{call.function}` needs a matrix", "use `length` for a vector")
    return np.array(float(values.size if call.function == "length" else values.shape[call.function == "ncol"]))


def _matrix(call: Invocation) -> Value:
    given = call.bind("data", "nrow", "ncol", "byrow", "dimnames")
    values = call.array(given, "data")
    rows, columns = (call.counts(given, name)[0] if name in given else 0 for name in ("nrow", "ncol"))
    rows = rows or math.ceil(values.size / (columns or 1))
    columns = columns or math.ceil(values.size / (rows or 1))
    return call.fill(values, (rows, columns), by_rows="byrow" in given and bool(call.numbers(given, "byrow").any()))


def _array(call: Invocation) -> Value:
    given = call.bind("data", "dim", "dimnames")
    return call.fill(call.numbers(given, "data"), call.counts(given, "dim"), by_rows=False)


def _repeat(call: Invocation) -> Value:
    given = call.bind("x", "times", "each")
    values = call.array(given, "x").ravel(order="F")
    each, times = (call.counts(given, name) if name in given else (1,) for name in ("each", "times"))
    if len(each) > 1 or len(times) not in (1, values.size * each[0]):
        raise call.error("the counts of `rep` do not match its values", "give one count, or one for each value")
    call.unlisted.add(values.size * each[0] * max(1, *times), call.span)
    values = np.repeat(values, each[0])
    return np.tile(values, times[0]) if len(times) == 1 else np.repeat(values, times)


def _zeros(call: Invocation) -> Value:
    call.unlisted.add(length := call.counts(call.bind("length"), "length")[0], call.span)
    return np.zeros(length)


def _as_numeric(call: Invocation) -> Array:
    values = call.numbers(call.bind("x"), "x")
    return values.ravel(order="F") if values.ndim else values


FUNCTIONS: dict[str, Callable[[Invocation], Value]] = {
    "list": lambda call: call.arguments,
    "data.frame": lambda call: Frame(each for each in call.arguments if each.name != "stringsAsFactors"),
    "c": _join,
    "structure": _structure,
    "matrix": _matrix,
    "array": _array,
    "rep": _repeat,
    "as.integer": lambda call: np.asarray(np.trunc(_as_numeric(call))),
    **dict.fromkeys(("factor", "as.factor"), _factor),
    **dict.fromkeys(("cbind", "rbind"), _bind),
    **dict.fromkeys(("length", "nrow", "ncol"), _extent),
    **dict.fromkeys(("as.numeric", "as.double"), _as_numeric),
    **dict.fromkeys(("integer", "numeric", "logical"), _zeros),
}
