"""Long lines of generated Python, broken at brackets."""

from __future__ import annotations

import re
import textwrap
from itertools import pairwise

WIDTH = 100
INDENT = "    "


def folded(line: str) -> list[str]:
    if len(line) <= WIDTH:
        return [line]
    indent = line[: len(line) - len(line.lstrip())]
    code, marker, comment = line.partition("# ")
    if not marker:
        return _broken(line, indent)
    comments = textwrap.wrap(comment, WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")
    return [*comments, *(folded(code.rstrip()) if code.strip() else [])]


def _outside_brackets(text: str) -> str:
    """The text with all that is inside brackets or quotes blanked."""
    depth, kept = 0, []
    for character in re.sub(r'"[^"]*"', lambda match: "_" * len(match[0]), text):
        depth -= character in ")]}"
        kept.append("_" if depth else character)
        depth += character in "([{"
    return "".join(kept)


def _split(text: str, pattern: str) -> list[str]:
    cuts = [0, *(match.end() for match in re.finditer(pattern, _outside_brackets(text))), len(text)]
    return [text[start:end].strip() for start, end in pairwise(cuts)]


def _broken(line: str, indent: str, *, is_bracketed: bool = False) -> list[str]:
    if len(line) <= WIDTH:
        return [line]
    text, inner = line.strip(), indent + INDENT
    outline = _outside_brackets(text)
    for operators in (r" (?=[&|] )", r" (?=[-+] )", r" (?=[*/] )"):
        if len(terms := _split(text, operators)) > 1:
            if is_bracketed:
                return [part for term in terms for part in _broken(indent + term, indent, is_bracketed=False)]
            if match := re.search(r" \+?= ", outline):
                value = _broken(inner + text[match.end() :], inner, is_bracketed=True)
                return [f"{indent}{text[: match.end()]}(", *value, f"{indent})"]
    groups = list(re.finditer(r"[({]_+[)}]", outline))
    if not groups:
        return [line]
    start, end = max(groups, key=lambda group: len(group[0])).span()
    inside = text[start + 1 : end - 1]
    items = [inside] if len(inner + inside) <= WIDTH else _split(inside, ", ")
    if len(items) > 1:
        items[-1] += ","
    body = [part for item in items for part in _broken(inner + item, inner, is_bracketed=True)]
    return [indent + text[: start + 1], *body, indent + text[end - 1 :]]
