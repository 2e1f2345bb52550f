"""Data in the notation of S and R: BUGS lists, `dump` and `dput`.

This is a scanner rather than a grammar, so that a run of numbers is a single step.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bugs2x import limits
from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.formats.numerals import NUMBER_ADVICE, NUMERAL, convert
from bugs2x.reading.formats.r_functions import FUNCTIONS, Argument, Invocation, Value
from bugs2x.reading.formats.variables import Array, Variable, error_in, unlisted_values
from bugs2x.reading.typography import STRING, tidy

NAME = rf"(?:[A-Za-z.][\w.]*+|`[^`\n]++`|{STRING})"
COST_OF_A_MEMBER = 1000
"""A member of a list takes about as long to copy as this many numbers."""
COMPUTE_IN_R = "bugs2x runs no script: make the list in R, save it with saveRDS(), and give that file"

_SPACE = re.compile(r"\s*+")
_NUMERAL = re.compile(NUMERAL)
_NUMERALS = re.compile(rf"{NUMERAL}(?=\s*+[,)])(?:\s*+,\s*+{NUMERAL}(?=\s*+[,)]))*+")
_TEXT = re.compile(rf"{STRING}|NA_character_\b")
_TEXTS = re.compile(rf"(?:{STRING})(?=\s*+[,)])(?:\s*+,\s*+(?:{STRING})(?=\s*+[,)]))*+")
_NOTHING = re.compile(r"NULL\b|character\(0\)|<pointer: [^>\n]*+>")
_NAME = re.compile(r"[A-Za-z.][\w.]*+(?!\s*+[(\[$])")
_FUNCTION = re.compile(r"([A-Za-z][\w.]*+)\s*+\(")
# OpenBUGS reads the point of `.Data` and `.Dim` as a symbol, so a line may break after it.
_LABEL = re.compile(rf"(\.\s++D[a-z]++|{NAME})\s*+=")
_ASSIGNED = re.compile(rf"({NAME})\s*+(?:<-|=)")
_SEPARATOR = re.compile(r"[\s;]*+")
_FOUND = re.compile(r"[^\s,()]{1,30}|\S")


def read_list(source: Source, code: str, start: int) -> tuple[list[Argument], bool]:
    """The members, and whether they are spelt as only R spells them."""
    scanner = Scanner(source, code, start, "list", unlisted_values())
    members = scanner.value()
    if scanner.accept(","):
        raise scanner.error("the list has ended before this comma", "remove the extra `)` before it", ",")
    if not isinstance(members, list):
        raise BadInput("these values have no name", Span(source, start, start + 1), "write `list(name = ...)`")
    return members, scanner.looks_like_r


def read_dump(source: Source, code: str, start: int) -> list[Argument]:
    members: dict[str, Argument] = {}
    scanner = Scanner(
        source, code, start, "dump", unlisted_values(), lambda name: members[name].value if name in members else None
    )
    while scanner.take(_SEPARATOR) and scanner.position < len(code):
        label = scanner.take(_ASSIGNED)
        if not label:
            raise scanner.unexpected("`name <- value`", "a data file holds only values; compute them beforehand")
        member = scanner.named_value(label)
        members[member.name] = member
    return list(members.values())


def read_setting(setting: str) -> Argument:
    """`N=50`, from the command line."""
    source = tidy(Source("--set", setting))
    members = read_dump(source, source.text, 0) if "=" in setting else []
    if len(members) != 1:
        raise BadInput(f"--set takes a name and its value, as in --set N=50, and not {setting}")
    return members[0]


def _texts(quoted: str) -> NDArray[np.object_]:
    return np.array([re.sub(r"\\(.)", r"\1", text[1:-1]) for text in re.findall(STRING, quoted)] or ["NA"], object)


def _size(value: Value) -> int:
    if isinstance(value, list):
        return sum(COST_OF_A_MEMBER + _size(member.value) for member in value)
    return value.size if isinstance(value, np.ndarray) else value.values.size if isinstance(value, Variable) else 0


class Scanner:
    def __init__(
        self,
        source: Source,
        code: str,
        position: int,
        notation: Literal["list", "dump", "list in dump"],
        unlisted: limits.Tally,
        look_up: Callable[[str], Value] = lambda _: None,
    ) -> None:
        """`look_up` gives the value of a name, or None."""
        self.source, self.code, self.position = source, code, position
        self.notation, self.unlisted, self.look_up = notation, unlisted, look_up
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
        if not self.calls or self.calls[-1].function in ("list", "data.frame"):
            self.variable = name
        value = self.value()
        self.variable = outer
        return Argument(name, value, Span(self.source, *label.span(1)))

    def value(self) -> Value:
        if first := self.take(_NUMERAL):
            number = self.numbers(first[0]).reshape(())
            return self.range_from(float(number)) if self.accept(":") else number
        if text := self.take(_TEXT):
            return _texts(text[0]).reshape(())
        if self.take(_NOTHING):
            return None
        if function := self.take(_FUNCTION):
            return self.call(function[1], Span(self.source, *function.span()))
        if name := self.take(_NAME):
            if (value := self.look_up(name[0])) is not None:
                self.unlisted.add(_size(value), Span(self.source, *name.span()))
                return value
            if name[0] in ("T", "F"):
                return np.array(float(name[0] == "T"))
            self.position = name.start()
        raise self.unexpected("a number", NUMBER_ADVICE)

    def range_from(self, first: float) -> Array:
        end = self.take(_NUMERAL)
        if not end:
            raise self.unexpected("a number after `:`", NUMBER_ADVICE)
        distance = float(convert(end[0])[0]) - first
        if not math.isfinite(distance):
            raise self.error("this range has no end", "check both ends", end[0])
        self.unlisted.add(abs(distance) + 1, Span(self.source, *end.span()))
        return first + math.copysign(1, distance) * np.arange(int(abs(distance)) + 1, dtype=np.float64)

    def argument(self, function: str) -> Argument:
        here = Span(self.source, self.position, self.position + 1)
        if function == "c" and (numerals := self.take(_NUMERALS)):
            return Argument("", self.numbers(numerals[0]), here)
        if function == "c" and (quoted := self.take(_TEXTS)):
            return Argument("", _texts(quoted[0]), here)
        if label := self.take(_LABEL):
            return self.named_value(label)
        return Argument("", self.value(), here)

    def numbers(self, numerals: str) -> Array:
        self.looks_like_r |= "L" in numerals.replace("FALSE", "")
        return convert(numerals)

    def call(self, function: str, span: Span) -> Value:
        if function not in FUNCTIONS:
            raise error_in(self.variable, f"`{function}` cannot be used in a data file", span, COMPUTE_IN_R)
        limits.DATA_NESTING.check(len(self.calls) + 1, self.variable or "this value", span)
        in_list = any(outer.function == "list" for outer in self.calls)
        notation = "list in dump" if self.notation == "dump" and in_list else self.notation
        call = Invocation(function, span, self.variable, notation, [], self.unlisted)
        self.calls.append(call)
        while not self.accept(")"):
            start = self.position
            call.arguments.append(self.argument(function))
            if call.arguments[-1].name == ".Dim":
                call.is_typed_by_r = re.search("[L:]|as.integer", self.code[start : self.position]) is not None
            if not self.accept(",") and not self.code.startswith(")", self.position):
                raise self.unexpected("`,` or `)`", "put commas between plain numbers, with no arithmetic")
        self.calls.pop()
        self.looks_like_r |= function not in ("list", "c") and not call.has_bugs_spelling
        return FUNCTIONS[function](call)
