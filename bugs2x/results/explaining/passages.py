"""Matches the lines of a program with the user's statements."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bugs2x.analysis.model import Relation, Statement
from bugs2x.errors import Span
from bugs2x.language.algebra import refs_in
from bugs2x.reading.syntax import Assignment, Distributed, For, ModelText
from bugs2x.targets.program import Program

_BLOCK = re.compile(r"(?:def )?([a-z][\w ]*?)(?: ?\{|\(.*:)$")
_LOOP = re.compile(r"\s+(?:for|if|while)\b.*[{:]$")
_DECLARATION = {
    "stan": re.compile(r"\s+[a-z][^=~]*?(?:<.*>)?\S* (\w+)(?: = .*)?;"),
    "pymc": re.compile(r"\s+(\w+) = (?!draws\[).*"),
}


@dataclass(frozen=True)
class Line:
    number: int
    """From 0."""
    code: str
    """Without its comment."""
    block: str
    heads: tuple[str, ...]
    """The loops and conditions around it."""
    origin: Statement | None
    declares: str | None
    """The variable, under the model's name for it."""


@dataclass
class Passage:
    """One statement of the user's, or without one the data, and the lines that stand for it."""

    item: Assignment | Distributed | None = None
    loops: tuple[For, ...] = ()
    lines: list[Line] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    """By topic, so that each topic can be told only once."""

    @property
    def name(self) -> str:
        return refs_in(self.item.target)[0].name if self.item else ""

    @property
    def title(self) -> str:
        return f"line {self.item.span.line}" if self.item else "the data"

    @property
    def bugs(self) -> list[str]:
        heads = [f"for ({range_of(loop)})" for loop in self.loops]
        body = [" ".join(self.item.span.text.split())] if self.item else []
        return ["  " * depth + text for depth, text in enumerate([*heads, *body])]

    def holds(self, span: Span | None) -> bool:
        return bool(self.item and span and self.item.span.start <= span.start < self.item.span.end)

    def by_block(self) -> dict[str, list[str]]:
        """The code in each block, inside the heads of its loops."""
        blocks: dict[str, list[str]] = {}
        shown: tuple[str, ...] = ()
        start: Line | None = None
        for line in self.lines:
            path = (line.block, *line.heads)
            same = next((n for n, (a, b) in enumerate(zip(path, shown)) if a != b), min(len(path), len(shown)))
            code = blocks.setdefault(line.block, [])
            code += ["  " * depth + head.strip() for depth, head in enumerate(line.heads) if depth + 1 >= same]
            goes_on = (
                start and path == shown and line.origin is start.origin and _indent(line.code) > _indent(start.code)
            )
            code.append("  " * (len(line.heads) + 2 * bool(goes_on and code[-1][-1] != ";")) + line.code.strip())
            shown, start = path, start if goes_on else line
        return blocks


def range_of(loop: For) -> str:
    values = "".join(loop.values.span.text.split()) if loop.values.span else "..."
    return f"{loop.counter} in {values}"


def _passages(items: Iterable[Assignment | Distributed | For], loops: tuple[For, ...]) -> Iterator[Passage]:
    for item in items:
        yield from _passages(item.body, (*loops, item)) if isinstance(item, For) else [Passage(item, loops)]


def matched(text: ModelText, program: Program, places: Mapping[int, Span]) -> list[Passage]:
    """`places` are for the targets whose lines have no origins. The data come first, if any lines declare them."""
    passages = list(_passages((*text.data_block, *text.model_block), ()))
    data, lines = Passage(), list(_lines(program))
    spans = {line.number: line.origin.span if line.origin else places.get(line.number + 1) for line in lines}
    written: dict[str, list[Span | None]] = {}
    for line in lines:
        if isinstance(line.origin, Relation):
            written.setdefault(line.origin.name, []).append(line.origin.span)
    for line in lines:
        about: Sequence[Span | None] = [spans[line.number]]
        if line.declares and not about[0]:
            about = written.get(line.declares, [])
        owners = [p for p in passages if any(map(p.holds, about))]
        owners = owners or [p for p in passages if p.name == line.declares]
        if line.declares and not owners and line.declares not in written:
            owners = [data]
        for passage in owners:
            passage.lines.append(line)
    return [data, *passages] if data.lines else passages


def _lines(program: Program) -> Iterator[Line]:
    """Those that do something."""
    marker, block, heads = "//" if program.target == "stan" else "#", "", list[str]()
    variables = {own: name for name, own in program.names.items()}
    for number, text in enumerate(program.code.split("\n")):
        code = text.partition(marker)[0].rstrip()
        if not code.strip(" }"):
            continue
        heads = [head for head in heads if _indent(head) < _indent(code)]
        if not _indent(code) and (opening := _BLOCK.match(code)):
            block = opening[1]
        elif _LOOP.match(code):
            heads.append(code.removesuffix(" {"))
        elif not _indent(code) and program.target == "pymc":
            block = ""
        elif program.target not in _DECLARATION:
            yield Line(number, code, block, tuple(heads), None, None)
        elif block in ("build", "generate") if program.target == "pymc" else block != "functions":
            declared = _DECLARATION[program.target].fullmatch(code)
            name = variables.get(declared[1]) if declared else None
            yield Line(number, code, block, tuple(heads), program.origins[number], name)


def _indent(code: str) -> int:
    return len(code) - len(code.lstrip())
