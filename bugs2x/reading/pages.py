"""A page as WinBUGS and runjags users keep it: models, lists, tables and blocks of values, with prose between."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bugs2x import limits
from bugs2x.errors import Source, Span
from bugs2x.reading.typography import closing, without_comments

MODEL_OPENING = (
    r"\b(?:model|Model|MODEL)\s*+\{"
    r"|^ *+model\b *+[\w.]*+\s*+(?:;\s*+(?:(?:const|var)\b[^{}]{0,5000}+)?)?\{"
)
_COLUMN = r'"?[A-Za-z][\w.]*+ *+\[ *+(?:,[ ,0-9]*+)?\]"?'
_OPENING = re.compile(
    rf"(?P<model>{MODEL_OPENING})"
    r"|\b(?P<data>data\s*+\{)|\b(?P<inits>inits\s*+\{)"
    r"|(?P<list>(?:\bstructure\s*+\(\s*+)?\blist\s*+\((?=\s*+(?:[\"'`]?[\w.]++[\"'`]?\s*+=|list\s*+\(|[-\d)]|c\()))"
    rf"|^ *+(?P<table>{_COLUMN}(?= *+(?:$|{_COLUMN}|[-\d])))",
    re.MULTILINE,
)
_TABLE_END = re.compile(rf"\b(?:END|End|end)\b|(?={MODEL_OPENING}|\blist\s*+\()|\Z", re.MULTILINE)
_R_NOTATION = re.compile(r'["`]|\b(?:NA|structure|list|TRUE|FALSE|\d++L)\b')


@dataclass(frozen=True)
class Item:
    kind: str
    """`model`, `list`, `table`, or runjags's `data` and `inits`."""
    span: Span
    prose: Span
    """What stands between the item before and this one."""


@dataclass(frozen=True)
class Page:
    source: Source
    code: str
    """The text without its comments."""
    items: list[Item]


def read_page(source: Source) -> Page:
    code = without_comments(source.text)
    items: list[Item] = []
    for kind, start, end in _extents(code):
        if kind == "model" and _is_jags_data_block(code, items, start):
            start = items.pop().span.start
        limits.ITEMS.check(len(items) + 1, "this file", Span(source, start, start + 1))
        items.append(Item(kind, Span(source, start, end), Span(source, items[-1].span.end if items else 0, start)))
    return Page(source, code, items)


def _extents(code: str) -> Iterator[tuple[str, int, int]]:
    # Every item has a bracket, and a long CSV file need not be searched.
    position = 0 if any(bracket in code for bracket in "{([") else len(code)
    while opening := _OPENING.search(code, position):
        kind = opening.lastgroup or ""
        start = opening.start(kind)
        if kind == "table":
            position = next(_TABLE_END.finditer(code, opening.end())).end()
        else:
            position = closing(code, start, "()" if kind == "list" else "{}") or len(code)
        # Prose may have braces too.
        if kind in ("list", "table") or re.search("~|<|=", code[opening.end() : position]):
            yield kind, start, position


def _is_jags_data_block(code: str, items: list[Item], model_start: int) -> bool:
    """runjags has a `data { }` of its own, which holds an R dump."""
    if not items or items[-1].kind != "data":
        return False
    block = items[-1].span
    return not code[block.end : model_start].strip() and not _R_NOTATION.search(code, block.start, block.end)
