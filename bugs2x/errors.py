"""What can go wrong, where, and the exit status that goes with it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches

UNTRUSTWORTHY = 4
EXCERPT_WIDTH = 100


@dataclass(frozen=True)
class Source:
    """A file's name as the user gave it, and its text with "\\n" for every line end."""

    name: str
    text: str = field(repr=False)


@dataclass(frozen=True)
class Span:
    """The characters `source.text[start:end]`."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The line, cut to a screen's width, with carets under the span."""
        before = self.source.text[self.start - self.column + 1 : self.start][-EXCERPT_WIDTH:]
        after = self.source.text[self.start : self.start + EXCERPT_WIDTH].partition("\n")[0]
        shown = "".join(c if c.isprintable() else " " for c in before + after).rstrip()
        carets = "^" * max(1, min(self.end - self.start, len(after)))
        margin = " " * len(str(self.line))
        return f" {self.line} | {shown}\n {margin} | {' ' * len(before)}{carets}"


def describe(severity: str, message: str, span: Span | None, advice: str = "") -> str:
    lines = [f"{span}: {severity}: {message}", span.excerpt()] if span else [f"{severity}: {message}"]
    return "\n".join([*lines, f"  help: {advice}"] if advice else lines)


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
