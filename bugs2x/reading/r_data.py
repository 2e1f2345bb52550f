"""Data in the notation of S and R: BUGS lists, `dump` and `dput`.

This is a scanner rather than a grammar, so that a run of numbers is a single step.
"""

from __future__ import annotations

import math
import re
from typing import Literal

import numpy as np

from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.numerals import NUMBER_ADVICE, NUMERAL, convert
from bugs2x.reading.r_functions import FUNCTIONS, Argument, Invocation, Value
from bugs2x.reading.variables import MOST_ELEMENTS, Array, Contents, Variable, error_in, is_generator_setting

STRING = r'"(?:[^"\\\n]|\\.)*+"|\'(?:[^\'\\\n]|\\.)*+\''
NAME = rf"(?:[A-Za-z.][\w.]*+|`[^`\n]++`|{STRING})"
DEEPEST_NESTING = 20

_SPACE = re.compile(r"\s*+")
_NUMERAL = re.compile(NUMERAL)
_NUMERALS = re.compile(rf"{NUMERAL}(?=\s*+[,)])(?:\s*+,\s*+{NUMERAL}(?=\s*+[,)]))*+")
_TEXT = re.compile(rf"{STRING}|NULL\b|NA_character_\b|character\(0\)")
_LOGICAL = re.compile(r"[TF](?![\w.(])")
_FUNCTION = re.compile(r"([A-Za-z][\w.]*+)\s*+\(")
# OpenBUGS reads the point of `.Data` and `.Dim` as a symbol, so a line may break after it.
_LABEL = re.compile(rf"(\.\s++D[a-z]++|{NAME})\s*+=")
_ASSIGNED = re.compile(rf"({NAME})\s*+(?:<-|=)")
_SEPARATOR = re.compile(r"[\s;]*+")
_FOUND = re.compile(r"[^\s,()]{1,30}|\S")


def read_list(source: Source, code: str, start: int) -> Contents:
    """As in OpenBUGS, what follows the list is ignored."""
    scanner = _Scanner(source, code, start, "list")
    members = scanner.value()
    if scanner.accept(","):
        raise scanner.error("the list has ended before this comma", "remove the extra `)` before it", ",")
    if not isinstance(members, list):
        raise BadInput("these values have no name", Span(source, start, start + 1), "write `list(name = ...)`")
    return Contents(_variables(members), None if scanner.looks_like_r else "openbugs")


def read_dump(source: Source, code: str, start: int) -> Contents:
    scanner = _Scanner(source, code, start, "dump")
    members: list[Argument] = []
    while scanner.take(_SEPARATOR) and scanner.position < len(code):
        label = scanner.take(_ASSIGNED)
        if not label:
            raise scanner.unexpected("`name <- value`", "a data file holds only values; compute them beforehand")
        member = scanner.named_value(label)
        members.append(member)
    # `dump("data")` writes one list that holds all the variables.
    if len(members) == 1 and isinstance(members[0].value, list):
        members = members[0].value
    return Contents(_variables(members), "jags")


def _variables(members: list[Argument]) -> dict[str, Variable]:
    variables = {}
    for member in members:
        if not member.name:
            advice = "write `name = value`, with `c(...)` around several numbers and one list in each file"
            raise BadInput("this value has no name", member.span, advice)
        if is_generator_setting(member.name):
            continue
        if isinstance(member.value, list):
            advice = "make each of its members a variable, and keep one set of data or initial values in a file"
            raise BadInput(f"{member.name} is a list, not an array of numbers", member.span, advice)
        if member.value is None:
            advice = "give numbers, coding categories as 1, 2, ..."
            raise BadInput(f"{member.name} holds text or NULL, not numbers", member.span, advice)
        variables[member.name] = Variable(member.value, member.span)
    return variables


class _Scanner:
    def __init__(self, source: Source, code: str, position: int, notation: Literal["list", "dump"]) -> None:
        self.source, self.code, self.position = source, code, position
        self.notation = notation
        self.looks_like_r = False
        self.calls: list[Invocation] = []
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

    def error(self, message: str, advice: str, last_read: str) -> BadInput:
        span = Span(self.source, self.position - len(last_read), self.position)
        return error_in(self.variable, message, span, advice)

    def unexpected(self, expected: str, advice: str) -> BadInput:
        if found := self.take(_FOUND):
            return self.error(f"expected {expected}, found `{found[0]}`", advice, found[0])
        if self.calls:
            call = self.calls[-1]
            return call.error(f"this `{call.function}(` is never closed", "add the missing `)`")
        return self.error(f"expected {expected}, but the file ends", advice, "")

    def named_value(self, label: re.Match[str]) -> Argument:
        name = re.sub(r"^\.\s+", ".", label[1]).strip("\"'`")
        outer = self.variable
        if not self.calls or self.calls[-1].function == "list":
            self.variable = name
        value = self.value()
        self.variable = outer
        return Argument(name, value, Span(self.source, *label.span(1)))

    def value(self) -> Value:
        if first := self.take(_NUMERAL):
            number = self.numbers(first[0]).reshape(())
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
            raise self.error("this range is too long or has no end", "check both ends", end[0])
        return first + math.copysign(1, distance) * np.arange(int(abs(distance)) + 1, dtype=np.float64)

    def argument(self, function: str) -> Argument:
        here = Span(self.source, self.position, self.position + 1)
        if function == "c" and (numerals := self.take(_NUMERALS)):
            return Argument("", self.numbers(numerals[0]), here)
        if label := self.take(_LABEL):
            return self.named_value(label)
        return Argument("", self.value(), here)

    def numbers(self, numerals: str) -> Array:
        self.looks_like_r |= "L" in numerals
        return convert(numerals)

    def call(self, function: str, span: Span) -> Value:
        if function not in FUNCTIONS:
            advice = "compute the values in R, and write them with dump()"
            raise error_in(self.variable, f"`{function}` cannot be used in a data file", span, advice)
        if len(self.calls) == DEEPEST_NESTING:
            raise error_in(self.variable, "this is nested too deeply", span, "write the values in one `c(...)`")
        in_list = any(outer.function == "list" for outer in self.calls)
        notation = "list in dump" if self.notation == "dump" and in_list else self.notation
        call = Invocation(function, span, self.variable, notation, [])
        self.calls.append(call)
        while not self.accept(")"):
            call.arguments.append(self.argument(function))
            if not self.accept(",") and not self.code.startswith(")", self.position):
                raise self.unexpected("`,` or `)`", "put commas between plain numbers, with no arithmetic")
        self.calls.pop()
        self.looks_like_r |= function not in ("list", "c") and not call.fills_by_rows
        return FUNCTIONS[function](call)
