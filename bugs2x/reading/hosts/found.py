"""A model, with what the file around it adds."""

from __future__ import annotations

import re
from dataclasses import dataclass

from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.pages import Page
from bugs2x.reading.syntax import Dialect

_MONITORS = re.compile(r"#monitor#([^#\n]*)")


@dataclass(frozen=True)
class Found:
    source: Source
    """The model alone. Its spans lead back to the user's file."""
    names: tuple[str, ...] = ()
    """The variable, function, file or chunk that holds it."""
    dialect: Dialect | None = None
    """What the surroundings suggest."""
    values: Page | None = None
    """The data and initial values that go with it."""
    monitors: tuple[str, ...] = ()
    fault: BadInput | None = None
    """Why it cannot be read; this matters only if it is chosen."""

    @property
    def place(self) -> Span:
        start = len(self.source.text) - len(self.source.text.lstrip())
        return Span(self.source, start, start + 1).in_file

    def __str__(self) -> str:
        return f"{self.place.source.name}:{self.place.line}  {', '.join(self.names)}".rstrip()


def monitors_in(text: str) -> tuple[str, ...]:
    """runjags's `#monitor# a, b`."""
    return tuple(names for line in _MONITORS.findall(text) if (names := line.strip(" \t,")))
