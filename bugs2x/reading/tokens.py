"""The grammar, and a model's text cut into its tokens."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lark import Lark, Token

from bugs2x.errors import Source, Span


@cache
def grammar() -> Lark:
    text = Path(__file__).with_name("bugs.lark").read_text(encoding="utf-8")
    return Lark(text, parser="lalr", lexer="basic", start=["block", "declarations", "formula"], keep_all_tokens=True)


def span_of(source: Source, first: Token, last: Token | None = None) -> Span:
    return Span(source, first.start_pos or 0, (last or first).end_pos or 0)


def code_tokens(source: Source, comments: list[Token]) -> Iterator[Token]:
    """Yields the code on demand, and moves the comments that it passes to `comments`."""
    for token in grammar().lex(source.text, dont_ignore=True):
        if token.type == "COMMENT":
            comments.append(token)
        elif token.type != "SPACE":
            yield token
