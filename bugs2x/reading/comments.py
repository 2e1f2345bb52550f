"""Gives each comment to the statement that it describes."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from dataclasses import replace

from lark import Token

from bugs2x.errors import Source
from bugs2x.reading.building import Statement, walk
from bugs2x.reading.syntax import Assignment, Comments, Distributed, For
from bugs2x.reading.tokens import span_of


def comment_lines(comment: Token) -> list[str]:
    """The text without its markers. Lines that hold only markers are left out."""
    if comment.startswith("#"):
        lines = [comment.strip().strip("#")]
    else:
        lines = [line.strip().strip("*") for line in comment[2:].removesuffix("*/").split("\n")]
    return [" ".join(line.split()) for line in lines if line.strip()]


def attach_comments(source: Source, block: tuple[Statement, ...], comments: list[Token]) -> tuple[Statement, ...]:
    spans = [part.span for part, _ in walk(block) if isinstance(part, Assignment | Distributed | For)]
    starts = [span.start for span in spans]
    above: dict[int, list[str]] = defaultdict(list)
    beside: dict[int, list[str]] = defaultdict(list)
    for comment in comments:
        position = span_of(source, comment).start
        following = bisect(starts, position)
        line_start = source.text.rfind("\n", 0, position) + 1
        labels_a_brace = source.text[line_start:position].rstrip().endswith("}")
        if following and spans[following - 1].end > line_start:
            beside[starts[following - 1]] += comment_lines(comment)
        elif following < len(starts) and not labels_a_brace:
            above[starts[following]] += comment_lines(comment)

    def commented(statement: Statement) -> Statement:
        if isinstance(statement, For):
            statement = replace(statement, body=tuple(map(commented, statement.body)))
        start = statement.span.start
        return replace(statement, comments=Comments(tuple(above[start]), " ".join(beside[start])))

    return tuple(map(commented, block))
