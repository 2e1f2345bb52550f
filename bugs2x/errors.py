"""What can go wrong, where, and the exit status that goes with it."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import accumulate
from operator import itemgetter

UNTRUSTWORTHY = 4
EXCERPT_WIDTH = 100


type Piece = tuple[str, Span]
"""Text, and the place that it comes from."""


@dataclass(frozen=True)
class Source:
    """A file's name as the user gave it, and its text with "\\n" for every line end."""

    name: str
    text: str = field(repr=False)
    origins: tuple[tuple[int, Span], ...] = field(default=(), repr=False, hash=False)
    """For text that is taken out of a file, where each stretch starts and what it stands for."""

    @classmethod
    def joined(cls, name: str, pieces: Iterable[Piece]) -> Source:
        kept = [piece for piece in pieces if piece[0]]
        starts = accumulate((len(text) for text, _ in kept), initial=0)
        return cls(name, "".join(text for text, _ in kept), tuple(zip(starts, (span for _, span in kept))))

    def piece(self, start: int = 0, end: int | None = None) -> Piece:
        span = Span(self, start, len(self.text) if end is None else end)
        return span.text, span

    def part(self, start: int, end: int | None = None) -> Source:
        return Source.joined(self.name, [self.piece(start, end)])

    def replaced(self, pattern: re.Pattern[str], replacement: Callable[[str], str]) -> Source:
        pieces, position = [], 0
        for match in pattern.finditer(self.text):
            pieces += [self.piece(position, match.start()), (replacement(match[0]), Span(self, *match.span()))]
            position = match.end()
        return Source.joined(self.name, [*pieces, self.piece(position)]) if pieces else self


@dataclass(frozen=True)
class Span:
    """The characters `source.text[start:end]`. Lines and columns are those of the user's file."""

    source: Source
    start: int
    end: int

    @property
    def in_file(self) -> Span:
        if not self.source.origins:
            return self
        first, last = self._origin(self.start), self._origin(max(self.start, self.end - 1))
        return Span(first.source, first.start, last.end if last.source is first.source else first.end).in_file

    def _origin(self, position: int) -> Span:
        origins = self.source.origins
        offset, origin = origins[bisect(origins, position, key=itemgetter(0)) - 1]
        start = max(origin.start, min(origin.start + position - offset, origin.end - 1))
        return Span(origin.source, start, start + 1)

    @property
    def own_line(self) -> int:
        """The line within `source.text`."""
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def line(self) -> int:
        return self.in_file.own_line

    @property
    def column(self) -> int:
        place = self.in_file
        return place.start - place.source.text.rfind("\n", 0, place.start)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def __str__(self) -> str:
        return f"{self.in_file.source.name}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The line, cut to a screen's width, with carets under the span."""
        place = self.in_file
        before = place.source.text[place.start - place.column + 1 : place.start][-EXCERPT_WIDTH:]
        after = place.source.text[place.start : place.start + EXCERPT_WIDTH].partition("\n")[0]
        shown = (before + after).rstrip()
        carets = "^" * max(1, min(place.end - place.start, len(after)))
        margin = " " * len(str(place.line))
        return f" {place.line} | {shown}\n {margin} | {' ' * len(before)}{carets}"


def printable(text: str) -> str:
    """The user's text without what a terminal would take for a command, or a compiler for the end of a line."""
    return "".join(c if c.isprintable() else " " for c in text)


def describe(severity: str, message: str, span: Span | None, advice: str = "") -> str:
    text = f"{span}: {severity}: {message}\n{span.excerpt()}" if span else f"{severity}: {message}"
    text += f"\n  help: {advice}" if advice else ""
    return "\n".join(map(printable, text.split("\n")))


class Bugs2xError(Exception):
    """A failure that the user can act on. `str()` gives the whole message."""

    exit_status = 1

    def __init__(self, message: str, span: Span | None = None, advice: str = "") -> None:
        super().__init__(message)
        self.message, self.span, self.advice = message, span, advice

    def __str__(self) -> str:
        return describe("error", self.message, self.span, self.advice)


class BadInput(Bugs2xError):
    """The model, the data or an option is wrong."""

    exit_status = 2


class Unsupported(Bugs2xError):
    """A valid model that the target cannot express, or an engine that cannot be had."""

    exit_status = 3


class SeveralModels(BadInput):
    """A file holds several models, and none is chosen."""

    def __init__(self, problem: str, listing: str) -> None:
        self.listing = f"{listing}\nChoose one with --model, by its number or its name."
        super().__init__(f"{problem}\n{self.listing}")


class SeveralErrors(BadInput):
    def __init__(self, errors: list[BadInput]) -> None:
        super().__init__(errors[0].message, errors[0].span, errors[0].advice)
        self.errors = errors

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.errors))


class ErrorList:
    """Gathers independent errors, so that one run reports them all."""

    MOST = 10

    def __init__(self) -> None:
        self._errors: dict[str, BadInput] = {}

    def add(self, error: BadInput) -> None:
        for each in error.errors if isinstance(error, SeveralErrors) else [error]:
            self._errors.setdefault(each.message, each)

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            self.add(error)

    def raise_any(self) -> None:
        errors = sorted(self._errors.values(), key=lambda error: error.span.start if error.span else 0)
        if errors:
            raise errors[0] if len(errors) == 1 else SeveralErrors(errors[: self.MOST])


def did_you_mean(name: str, known: Iterable[str], otherwise: str = "") -> str:
    by_lower = {candidate.lower(): candidate for candidate in sorted(known) if candidate != name}
    close = get_close_matches(name.lower(), by_lower, n=3)
    close.sort(key=lambda candidate: not name.lower().startswith(candidate))
    return f"did you mean {by_lower[close[0]]}? {otherwise}".strip() if close else otherwise


def dimensions(shape: Iterable[int]) -> str:
    return " x ".join(map(str, shape))


def in_words(items: Iterable[str], most: int = 12) -> str:
    """A list for a message, cut short if it is long."""
    every = list(items)
    return ", ".join(every) if len(every) <= most else f"{', '.join(every[:most])} and {len(every) - most} more"
