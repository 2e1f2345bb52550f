"""An explanation in colour, in two columns where the terminal has room for them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.rule import Rule
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from bugs2x.errors import printable
from bugs2x.results.pages.highlighting import LEXERS

if TYPE_CHECKING:
    from bugs2x.results.explaining.explanation import Explanation

ROOM_FOR_TWO = 110


def side_by_side(explanation: Explanation, width: int) -> Iterator[RenderableType]:
    yield Text(printable(explanation.title), "bold")
    for passage, notes in explanation.told_once():
        yield Rule(Text(passage.title, "dim"), align="left", style="dim")
        bugs, blocks = _code(passage.bugs, explanation.model.dialect), list[RenderableType]()
        for block, code in passage.by_block().items():
            blocks += [Text(f"{block}:", "dim"), _code([f"  {line}" for line in code], explanation.program.target)]
        if width >= ROOM_FOR_TWO:
            columns = Table.grid(padding=(0, 3), expand=True)
            columns.add_column(ratio=2)
            columns.add_column(ratio=3)
            columns.add_row(bugs, Group(*blocks))
            yield columns
        else:
            yield from [bugs, *blocks] if passage.bugs else blocks
        bullets = Table.grid(padding=(0, 1))
        for note in notes:
            bullets.add_row(" -", _prose(note))
        yield bullets
    yield Rule(style="dim")
    yield from map(_prose, explanation.remarks)


def _code(lines: Sequence[str], language: str) -> RenderableType:
    return Syntax("\n".join(map(printable, lines)), LEXERS[language], theme="ansi_dark", word_wrap=True)


def _prose(note: str) -> Text:
    return Text.assemble(*((part, "bold" if n % 2 else "") for n, part in enumerate(printable(note).split("`"))))
