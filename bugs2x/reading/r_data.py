"""Data in the notation of S and R: BUGS lists, `dump` and `dput`.

This is a scanner rather than a grammar, so that a run of numbers is a single step.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.numerals import NUMBER_ADVICE, NUMERAL, convert
from bugs2x.reading.variables import MOST_AXES, MOST_ELEMENTS, Array, Contents, Variable, is_generator_setting

STRING = r'"(?:[^"\\\n]|\\.)*+"|\'(?:[^\'\\\n]|\\.)*+\''
NAME = rf"(?:[A-Za-z.][\w.]*+|`[^`\n]++`|{STRING})"
DEEPEST_NESTING = 20
CONVERSIONS = ("as.integer", "as.numeric", "as.double", "as.vector")
ZEROS = ("integer", "numeric", "double", "logical")

_SPACE = re.compile(r"\s*+")
_NUMERAL = re.compile(NUMERAL)
_NUMERALS = re.compile(rf"{NUMERAL}(?=\s*+[,)])(?:\s*+,\s*+{NUMERAL}(?=\s*+[,)]))*+")
_TEXT = re.compile(rf"{STRING}|NULL\b|NA_character_\b|character\(0\)")
_LOGICAL = re.compile(r"[TF](?![\w.(])")
_FUNCTION = re.compile(r"([A-Za-z][\w.]*+)\s*+\(")
_LABEL = re.compile(rf"({NAME})\s*+=")
_ASSIGNED = re.compile(rf"({NAME})\s*+(?:<-|=)")
_SEPARATOR = re.compile(r"[\s;]*+")
_FOUND = re.compile(r"[^\s,()]{1,30}|\S")


@dataclass(frozen=True)
class _Argument:
    """A value, with its name or else "". The value is None for text, which only labels and settings may be."""

    name: str
    value: Array | list[_Argument] | None
    span: Span


def read_list(source: Source, code: str, start: int) -> Contents:
    """As in OpenBUGS, what follows the list is ignored."""
    scanner = _Scanner(source, code, start, evaluated_by_r=False)
    members = scanner.value()
    if scanner.accept(","):
        raise scanner.error("the list has ended before this comma", "remove the extra `)` before it", back=1)
    if not isinstance(members, list):
        raise BadInput("these values have no name", Span(source, start, start + 1), "write `list(name = ...)`")
    written_by_r = scanner.used_r_order or re.search(r"[0-9]L\b", code[start : scanner.position] if "L" in code else "")
    return Contents(_variables(members), None if written_by_r else "openbugs")


def read_dump(source: Source, code: str, start: int) -> Contents:
    scanner = _Scanner(source, code, start, evaluated_by_r=True)
    members: list[_Argument] = []
    while scanner.take(_SEPARATOR) and scanner.position < len(code):
        label = scanner.take(_ASSIGNED)
        if not label:
            raise scanner.unexpected("`name <- value`", "a data file holds only values; compute them beforehand")
        member = scanner.named_value(label)
        members += member.value if isinstance(member.value, list) else [member]
    return Contents(_variables(members), "jags")


def _variables(members: list[_Argument]) -> dict[str, Variable]:
    variables = {}
    for member in members:
        if not member.name:
            advice = "write `name = value`, with `c(...)` around several numbers and one list in each file"
            raise BadInput("this value has no name", member.span, advice)
        if is_generator_setting(member.name):
            continue
        if not isinstance(member.value, np.ndarray):
            advice = "give numbers, coding categories as 1, 2, ... and a table as a matrix"
            raise BadInput(f"{member.name} is not a number or an array of numbers", member.span, advice)
        variables[member.name] = Variable(member.value, member.span)
    return variables


class _Scanner:
    def __init__(self, source: Source, code: str, position: int, evaluated_by_r: bool) -> None:
        self.source, self.code, self.position = source, code, position
        self.evaluated_by_r = evaluated_by_r
        self.used_r_order = False
        self.calls: list[tuple[str, Span]] = []
        self.variable = ""

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        space = _SPACE.match(self.code, self.position)
        self.position = space.end() if space else self.position
        if match := pattern.match(self.code, self.position):
            self.position = match.end()
        return match

    def accept(self, symbol: str) -> bool:
        self.take(_SPACE)
        found = self.code.startswith(symbol, self.position)
        self.position += found
        return found

    def error(self, message: str, advice: str, span: Span | None = None, back: int = 0) -> BadInput:
        place = span or Span(self.source, self.position - back, self.position)
        return BadInput(f"in {self.variable}: {message}" if self.variable else message, place, advice)

    def unexpected(self, expected: str, advice: str) -> BadInput:
        if found := self.take(_FOUND):
            return self.error(f"expected {expected}, found `{found[0]}`", advice, back=len(found[0]))
        if self.calls:
            function, span = self.calls[-1]
            return self.error(f"this `{function}(` is never closed", "add the missing `)`", span)
        return self.error(f"expected {expected}, but the file ends", advice)

    def named_value(self, label: re.Match[str]) -> _Argument:
        name = label[1].strip("\"'`")
        outer = self.variable
        if not self.calls or self.calls[-1][0] == "list":
            self.variable = name
        value = self.value()
        self.variable = outer
        return _Argument(name, value, Span(self.source, *label.span(1)))

    def value(self) -> Array | list[_Argument] | None:
        if first := self.take(_NUMERAL):
            number = convert(first[0]).reshape(())
            return self.range_from(float(number)) if self.accept(":") else number
        if self.take(_TEXT):
            return None
        if logical := self.take(_LOGICAL):
            return np.array(float(logical[0] == "T"))
        if function := self.take(_FUNCTION):
            return self.call(function[1], Span(self.source, *function.span()))
        raise self.unexpected("a number", NUMBER_ADVICE)

    def range_from(self, first: float) -> Array:
        end = self.take(_NUMERAL)
        if not end:
            raise self.unexpected("a number after `:`", NUMBER_ADVICE)
        distance = float(convert(end[0])[0]) - first
        if not abs(distance) < MOST_ELEMENTS:
            raise self.error("this range is too long or has no end", "check both ends", back=len(end[0]))
        return first + math.copysign(1, distance) * np.arange(int(abs(distance)) + 1, dtype=np.float64)

    def arguments(self, function: str) -> list[_Argument]:
        arguments = []
        while not self.accept(")"):
            here = Span(self.source, self.position, self.position + 1)
            if function == "c" and (numerals := self.take(_NUMERALS)):
                arguments.append(_Argument("", convert(numerals[0]), here))
            elif label := self.take(_LABEL):
                arguments.append(self.named_value(label))
            else:
                arguments.append(_Argument("", self.value(), here))
            if not self.accept(",") and not self.code.startswith(")", self.position):
                raise self.unexpected("`,` or `)`", "put commas between plain numbers, with no arithmetic")
        return arguments

    def call(self, function: str, span: Span) -> Array | list[_Argument] | None:
        if function not in ("list", "c", "structure", "matrix", "array", "rep", *CONVERSIONS, *ZEROS):
            raise self.error(
                f"`{function}` cannot be used in a data file", "compute the values in R and dump() them", span
            )
        if len(self.calls) == DEEPEST_NESTING:
            raise self.error("this is nested too deeply", "write the values in one `c(...)`", span)
        self.calls.append((function, span))
        arguments = self.arguments(function)
        value = self.evaluate(function, arguments)
        self.calls.pop()
        return value

    def evaluate(self, function: str, arguments: list[_Argument]) -> Array | list[_Argument] | None:
        match function:
            case "list":
                return arguments
            case "c":
                return self.join(arguments)
            case "structure":
                return self.structure(arguments)
            case "matrix":
                return self.matrix(self.bind(arguments, "data", "nrow", "ncol", "byrow", "dimnames"))
            case "array":
                given = self.bind(arguments, "data", "dim", "dimnames")
                return self.fill(self.numbers(given, "data"), self.sizes(given, "dim"), "F", recycle=True)
            case "rep":
                return self.repeat(self.bind(arguments, "x", "times", "each"))
            case _ if function in ZEROS:
                return np.zeros(math.prod(self.sizes(self.bind(arguments, "length"), "length")))
        values = self.numbers(self.bind(arguments, "x"), "x")
        values = values.ravel(order="F") if values.ndim else values
        return np.asarray(np.trunc(values)) if function == "as.integer" else values

    def call_error(self, message: str, advice: str) -> BadInput:
        return self.error(message, advice, self.calls[-1][1])

    def bind(self, arguments: list[_Argument], *names: str) -> dict[str, _Argument]:
        given = {argument.name: argument for argument in arguments if argument.name}
        free = (name for name in names if name not in given)
        for argument in arguments:
            name = argument.name or next(free, "")
            if name not in names:
                raise self.error(
                    "unexpected argument", f"`{self.calls[-1][0]}` takes {', '.join(names)}", argument.span
                )
            given[name] = argument
        return given

    def numbers(self, given: dict[str, _Argument], name: str) -> Array:
        values = given[name].value if name in given else None
        if not isinstance(values, np.ndarray):
            raise self.call_error(f"`{self.calls[-1][0]}` needs numbers for its `{name}`", NUMBER_ADVICE)
        return values

    def sizes(self, given: dict[str, _Argument], name: str) -> tuple[int, ...]:
        sizes = self.numbers(given, name).ravel().tolist()
        is_whole = all(0 <= size <= MOST_ELEMENTS and size.is_integer() for size in sizes)
        if not (is_whole and 0 < len(sizes) <= MOST_AXES and math.prod(size or 1 for size in sizes) <= MOST_ELEMENTS):
            raise self.error(f"`{name}` is not a possible size", "sizes are whole numbers", given[name].span)
        return tuple(map(int, sizes))

    def join(self, arguments: list[_Argument]) -> Array | None:
        parts = [each.value.ravel(order="F") for each in arguments if isinstance(each.value, np.ndarray)]
        for each in arguments:
            if each.name and isinstance(each.value, np.ndarray) and each.value.ndim:
                raise self.call_error(f"this `c(` is still open at {each.name}", "add the missing `)`")
        return np.concatenate([np.empty(0), *parts]) if len(parts) == len(arguments) else None

    def structure(self, arguments: list[_Argument]) -> Array | list[_Argument] | None:
        given = {argument.name: argument for argument in arguments}
        if len(given) < len(arguments) or ("" in given) == (".Data" in given):
            raise self.call_error("`structure` needs one vector of values", "write `.Data = c(...), .Dim = c(...)`")
        data = given.get(".Data") or given[""]
        size_name = next((name for name in (".Dim", "dim") if name in given), None)
        if misspelt := next((name for name in given if name.lower().strip(".") in ("dim", "dims")), None):
            if not size_name:
                raise self.error(f"unknown attribute `{misspelt}`", "write `.Dim`", given[misspelt].span)
        if not size_name or not isinstance(data.value, np.ndarray):
            return data.value
        shape = self.sizes(given, size_name)
        if data.name and self.evaluated_by_r and self.is_in_list() and sum(size > 1 for size in shape) > 1:
            raise self.call_error(
                "the order of this array is ambiguous: BUGS fills `.Data` by rows, but R fills it by columns",
                "for rows, remove the assignment before `list(`; for columns, remove `.Data =`",
            )
        return self.fill(data.value, shape, "C" if data.name and not self.evaluated_by_r else "F")

    def is_in_list(self) -> bool:
        return any(function == "list" for function, _ in self.calls)

    def matrix(self, given: dict[str, _Argument]) -> Array:
        values = self.numbers(given, "data")
        rows, columns = (self.sizes(given, name)[0] if name in given else 0 for name in ("nrow", "ncol"))
        rows = rows or math.ceil(values.size / (columns or 1))
        columns = columns or math.ceil(values.size / (rows or 1))
        by_row = "byrow" in given and self.numbers(given, "byrow").any()
        return self.fill(values, (rows, columns), "C" if by_row else "F", recycle=True)

    def repeat(self, given: dict[str, _Argument]) -> Array:
        values = self.numbers(given, "x").ravel(order="F")
        each, times = (self.sizes(given, name) if name in given else (1,) for name in ("each", "times"))
        if len(each) > 1 or len(times) not in (1, values.size * each[0]):
            raise self.call_error(
                "the counts of `rep` do not match its values", "give one count, or one for each value"
            )
        self.require_room(values.size * each[0] * max(times))
        values = np.repeat(values, each[0])
        return np.tile(values, times[0]) if len(times) == 1 else np.repeat(values, times)

    def require_room(self, size: int) -> None:
        if size > MOST_ELEMENTS:
            raise self.call_error(f"{size:,} values are too many", "check the sizes")

    def fill(self, values: Array, shape: tuple[int, ...], order: Literal["C", "F"], recycle: bool = False) -> Array:
        size = math.prod(shape)
        self.require_room(size)
        self.used_r_order |= order == "F" or recycle
        if recycle and values.size == 1:
            return np.full(shape, values.item())
        if values.size != size:
            raise self.call_error(
                f"there are {values.size} values, but the dimensions {' x '.join(map(str, shape))} need {size}",
                "correct the dimensions or the values; write NA for each missing value",
            )
        return np.ascontiguousarray(values.ravel(order="F").reshape(shape, order=order))
