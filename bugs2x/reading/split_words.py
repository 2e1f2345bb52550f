"""Recognises a line in which copying from a PDF has put spaces inside names and numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from lark import Token

from bugs2x.errors import BadInput, Source
from bugs2x.reading.tokens import span_of

_GAP = re.compile(r"(?<=[\w.]) +(?=[\w.])|(?<=[0-9.][eE]) +(?=[-+])|(?<=[0-9.][eE][-+]) +")
_LOOP_HEAD = re.compile(r"(for *\( *)([\w.]+?)in(?=[\w(])")


def split_words(source: Source, tokens: Sequence[Token], failed: Token, in_arguments: bool) -> BadInput | None:
    """The error, with the mended line, if that is why the token cannot be read. Nothing is mended silently."""
    line = [token for token in tokens if token.line == failed.line]
    gaps = [(a, b) for a, b in pairwise(line) if _is_word(a) and _is_word(b) and a.end_pos != b.start_pos]
    names = {str(token) for token in tokens if token.type == "NAME"}
    calls = {a.start_pos for a, b in pairwise(line) if b == "("}

    def is_telling(a: Token, b: Token) -> bool:
        """Not if a forgotten comma or operator explains it as well."""
        if "." in (a, b) or a + b in (*names, "in", "for"):
            return True
        if a.type == b.type == "NUMBER":
            return not in_arguments or a.endswith(".") or b.startswith(".")
        goes_on = b.start_pos in calls or any(b is first for first, _ in gaps)
        return a.type == b.type == "NAME" and min(len(a), len(b)) <= 2 and goes_on

    telling = [gap for gap in gaps if is_telling(*gap)]
    if not telling or not any(failed is token for gap in gaps for token in gap):
        return None
    mended = span_of(source, line[0], line[-1]).text
    for _ in range(3):
        mended = _GAP.sub("", mended)
    mended = re.sub(r" +(?=[,)\]])|(?<=[(\[]) +|(?<=\w) +(?=\[)", "", _LOOP_HEAD.sub(r"\1\2 in ", mended))
    return BadInput(
        "spaces split a name or a number here, as they do in text that is copied from a PDF",
        span_of(source, *telling[0]),
        f"the line is probably meant to be `{mended}`; correct it, and check the others",
    )


def _is_word(token: Token) -> bool:
    return token.type in ("NAME", "NUMBER", "BOUND") or token == "."
