"""A translation with its reasons, for the terminal and as a page."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

from bugs2x.analysis.model import Model
from bugs2x.errors import Source, Span, Unsupported, printable
from bugs2x.passes import Style, prepare, results_of
from bugs2x.reading.parser import parse_model
from bugs2x.results.explaining.notes import DATA, Teacher, general_notes
from bugs2x.results.explaining.passages import Passage, matched
from bugs2x.results.files import write_text
from bugs2x.results.programs import Translated, program_for
from bugs2x.targets.program import TITLES

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions, RenderResult

WIDTH = 100


@dataclass(frozen=True, repr=False)
class Explanation:
    source: Source
    model: Model
    program: Translated
    passages: list[Passage]
    remarks: list[str]
    """About the program as a whole."""

    @property
    def title(self) -> str:
        return f"{PurePath(self.source.name).name}: from {TITLES[self.model.dialect]} to {TITLES[self.program.target]}"

    def told_once(self) -> Iterator[tuple[Passage, list[str]]]:
        """Each passage, with the notes on topics that no earlier one has had."""
        told: set[str] = set()
        for passage in self.passages:
            yield passage, [note for topic, note in passage.notes.items() if topic not in told]
            told.update(passage.notes)

    def __str__(self) -> str:
        parts = [[self.title]]
        for passage, notes in self.told_once():
            lines = [f"{passage.title}:", *(f"    {text}" for text in passage.bugs)]
            for block, code in passage.by_block().items():
                lines += [f"  in {block}:", *(f"    {text}" for text in code)]
            parts.append([*lines, *(line for note in notes for line in _wrapped(note, "  - "))])
        parts += [_wrapped(remark, "") for remark in self.remarks]
        return "\n\n".join("\n".join(printable(line).rstrip() for line in part) for part in parts)

    __repr__ = __str__

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        from bugs2x.results.explaining.terminal import side_by_side

        return side_by_side(self, options.max_width)

    def _repr_html_(self) -> str:
        from bugs2x.results.pages.notebook import framed

        return framed(self.to_html(), self.title)

    def to_html(self) -> str:
        """One page that needs no other file."""
        from bugs2x.results.pages.lesson import lesson_page

        return lesson_page(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(path, self.to_html())


def explained(source: Source, model: Model, target: str, style: Style) -> Explanation:
    outputs, places = results_of(model), dict[int, Span]()
    program = program_for(model, target, style, outputs)
    if target in DATA:
        printed = prepare(model, target, style, outputs).model
    else:
        from bugs2x.targets.bugs.translation import translation

        translated = translation(model, "jags" if target == "jags" else "openbugs")
        printed, places = translated.rewritten, translated.places
    passages, teacher = matched(parse_model(source, model.dialect), program, places), Teacher(model, printed, program)
    for passage in passages:
        passage.notes = dict(teacher.notes(passage))
    remarks = list(general_notes(passages, program))
    if program.code.strip() == source.text.strip():
        remarks.append(f"{TITLES[target]} runs this model as it is.")
    elif target in DATA and style != "fast":
        remarks += _for_speed(model, printed, target, passages)
    return Explanation(source, model, program, passages, remarks)


def _for_speed(model: Model, printed: Model, target: str, passages: list[Passage]) -> list[str]:
    try:
        fast = prepare(model, target, "fast", results_of(model)).model
    except Unsupported:
        return []
    shown = {(statement.span, statement.note) for statement in printed.statements}
    added = [s for s in fast.statements if s.note and (s.span, s.note) not in shown]
    changes = dict.fromkeys(f"`{p.name}` ({s.note})" for p in passages for s in added if p.holds(s.span))
    if not changes:
        return []
    return [f"For speed, `bugs2x run` also rewrites {', '.join(changes)}. `--style fast` shows how."]


def _wrapped(text: str, bullet: str) -> list[str]:
    return textwrap.wrap(
        text, WIDTH, initial_indent=bullet, subsequent_indent=" " * len(bullet), break_on_hyphens=False
    )
