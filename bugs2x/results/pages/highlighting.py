"""Code as coloured HTML."""

from __future__ import annotations

from markupsafe import Markup, escape
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String, is_token_subtype

LEXERS = {"stan": "stan", "pymc": "python", "jags": "jags", "openbugs": "bugs"}
CLASSES = ((Comment, "c"), (Keyword, "k"), (Name.Builtin, "f"), (Name.Function, "f"), (Number, "n"), (String, "n"))


def highlighted(code: str, language: str, cuts: list[int]) -> list[Markup]:
    """The code between each cut and the next."""
    pieces = [Markup()] * (len(cuts) - 1)
    at = 0
    for start, token, text in get_lexer_by_name(LEXERS[language]).get_tokens_unprocessed(code):
        kind = next((name for parent, name in CLASSES if is_token_subtype(token, parent)), "")
        while text and at < len(pieces):
            part, text = text[: cuts[at + 1] - start], text[cuts[at + 1] - start :]
            pieces[at] += Markup('<i class="%s">%s</i>') % (kind, part) if kind and part.strip() else escape(part)
            start += len(part)
            at += start == cuts[at + 1]
    return pieces


def highlighted_lines(code: str, language: str) -> list[Markup]:
    """Each without its end."""
    code = code.rstrip("\n") + "\n"
    ends = [cut for n, character in enumerate(code) if character == "\n" for cut in (n, n + 1)]
    return highlighted(code, language, [0, *ends])[::2]
