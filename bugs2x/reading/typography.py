"""Undoes what typesetting and word processors do to code, and finds what is not code."""

from __future__ import annotations

import re
import unicodedata

from bugs2x.errors import Source

# An escaped quote opens nothing. Otherwise each one in a string that is never closed would be tried to the line's end.
STRING = r"""(?<!\\)(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
_LOOKALIKES = {
    "~": "\u223c\u02dc\u2053\u301c",
    "<-": "\u2190\u27f5\uf0df",  # the last is the arrow that Word takes from Wingdings
    "-": "\u2212\u2010\u2011\u2012\u2013\u2014",
    "*": "\u2217\u00d7\u22c5\u00b7",
    "^": "\u02c6",
    "/": "\u2215\u2044",
    "<=": "\u2264",
    ">=": "\u2265",
    "!=": "\u2260",
    '"': "\u201c\u201d\u201e",
    "'": "\u2018\u2019",
    " ": "\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000",
    "": "\ufeff\u200b\u200e\u200f\u2060",
}
# Not all of NFKC, which would turn a square into the digit 2: only ligatures and full-width forms.
_PLAIN = {
    **{
        chr(code): unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFB00, 0xFB07), *range(0xFF01, 0xFF5F))
    },
    **{character: plain for plain, characters in _LOOKALIKES.items() for character in characters},
}
_TYPESET = re.compile(f"[{''.join(_PLAIN)}]")
_COMMENT = re.compile(rf"{STRING}|(#[^\n]*|(?<![\w.])/\*[\s\S]*?(?:\*/|\Z))")


def tidy(source: Source) -> Source:
    return source if source.text.isascii() else source.replaced(_TYPESET, _PLAIN.__getitem__)


def tidy_text(text: str) -> str:
    return _TYPESET.sub(lambda match: _PLAIN[match[0]], text)


def without_comments(text: str) -> str:
    """Spaces take the place of comments and of unusual white space, so that positions stay as they are."""
    if "#" in text or "/*" in text:
        text = _COMMENT.sub(lambda match: _blanked(match[0]) if match[1] else match[0], text)
    return re.sub(r"[^\S \n]", " ", text.replace("\t", " "))


def _blanked(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def closing(code: str, start: int, brackets: str) -> int | None:
    """The position after the bracket that closes the first one from `start`."""
    depth = 0
    for bracket in re.compile(rf'"[^"\n]*+"|[{brackets}]').finditer(code, start):
        depth += (bracket[0] == brackets[0]) - (bracket[0] == brackets[1])
        if not depth and bracket[0] == brackets[1]:
            return bracket.end()
    return None
