"""The grammar, and a model's text cut into its tokens."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lark import Lark, Token

from bugs2x import limits
from bugs2x.errors import Source, Span


@cache
def grammar() -> Lark:
    here, starts = Path(__file__).parent, ["block", "declarations", "formula"]
    # Making the tables takes a fifth of a small translation, so they are kept with the compiled modules.
    tables = str(here / "__pycache__" / "bugs.lark.pickle")
    text = (here / "bugs.lark").read_text(encoding="utf-8")
    return Lark(text, parser="lalr", lexer="basic", start=starts, keep_all_tokens=True, cache=tables)


def span_of(source: Source, first: Token, last: Token | None = None) -> Span:
    return Span(source, first.start_pos or 0, (last or first).end_pos or 0)


def code_tokens(source: Source, comments: list[Token]) -> Iterator[Token]:
    """Yields the code on demand, and moves the comments that it passes to `comments`."""
    symbols = limits.Tally(limits.SYMBOLS, "the model")
    for token in grammar().lex(source.text, dont_ignore=True):
        if token.type == "COMMENT":
            comments.append(token)
        elif token.type != "SPACE":
            symbols.add(1, span_of(source, token))
            yield token
