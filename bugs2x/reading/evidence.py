"""Which dialect a model's syntax shows, leaving aside the names of its functions and distributions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import IntEnum

from bugs2x.reading.building import Part, Statement, walk
from bugs2x.reading.layout import Layout
from bugs2x.reading.syntax import Assignment, Bounds, Call, Dialect, Distributed, Empty, Expr, For, Number, Ref

JAGS_OPERATORS = frozenset({"^", "%*%", "<", "<=", ">", ">=", "==", "!=", "&&", "||"})
JAGS_KEYWORDS = frozenset({"var", "data", "model"})


class Weight(IntEnum):
    """People carry habits of spelling from one dialect to the other more readily than constructs."""

    SPELLING = 1
    LAYOUT = 2
    CONSTRUCT = 3


type Clue = tuple[Weight, Dialect]


def dialect_shown(layout: Layout, statements: tuple[Statement, ...]) -> Dialect | None:
    clues = {*_in_layout(layout), *_in_tokens(layout)}
    clues.update(clue for part, _ in walk(statements) for clue in _in_part(part))
    heaviest = max((weight for weight, _ in clues), default=None)
    dialects = [dialect for weight, dialect in clues if weight == heaviest]
    return dialects[0] if len(dialects) == 1 else None


def _in_layout(layout: Layout) -> Iterator[Clue]:
    if layout.data_block:
        yield Weight.CONSTRUCT, "jags"
    if any(comment.startswith("/*") for comment in layout.comments):
        yield Weight.LAYOUT, "jags"
    # Statements outside the model are a mistake, and must not choose the dialect that would skip them.
    if (layout.after or not layout.opens_as_jags) and not layout.misplaced_statement():
        yield Weight.LAYOUT, "openbugs"


def _in_tokens(layout: Layout) -> Iterator[Clue]:
    for token in layout.model_block:
        if token == "=":
            yield Weight.CONSTRUCT, "jags"
        elif token in JAGS_KEYWORDS:
            yield Weight.LAYOUT, "openbugs"
        elif token.type == "NUMBER" and not _is_openbugs_number(token):
            yield Weight.SPELLING, "jags"


def _in_part(part: Part) -> Iterator[Clue]:
    match part:
        case Call() if part.name in JAGS_OPERATORS:
            yield Weight.CONSTRUCT, "jags"
        case Call() if part.name[0].isalpha() and any(map(_is_range, part.args)):
            yield Weight.CONSTRUCT, "jags"
        case Bounds():
            if part.kind == "C":
                yield Weight.CONSTRUCT, "openbugs"
            if not (_is_plain(part.lower) and _is_plain(part.upper)):
                yield Weight.LAYOUT, "jags"
        case For():
            if not part.body:
                yield Weight.LAYOUT, "openbugs"
            if not any(_is_range(each) for each, _ in walk([part.values])):
                yield Weight.CONSTRUCT, "jags"
        case Distributed() if not all(map(_is_plain, part.distribution.args)):
            yield Weight.LAYOUT, "jags"
        case Assignment() if _has_split_arrow(part):
            yield Weight.CONSTRUCT, "openbugs"
        case Assignment(target=Call(args=(_, _))):
            yield Weight.CONSTRUCT, "openbugs"
        case Assignment(target=Ref(indices=indices)) if Empty() in indices:
            yield Weight.LAYOUT, "jags"


def _is_openbugs_number(text: str) -> bool:
    return float(text) < 2**31 if text.isdigit() else "." in text and "e" not in text


def _is_range(part: Part) -> bool:
    return isinstance(part, Call) and part.name == ":"


def _is_plain(argument: Expr | None) -> bool:
    """OpenBUGS takes only a node or a signed number."""
    match argument:
        case None | Ref() | Number() | Call("neg", (Number(),)):
            return True
    return False


def _has_split_arrow(assignment: Assignment) -> bool:
    assert assignment.target.span is not None
    after_target = assignment.span.source.text[assignment.target.span.end : assignment.span.end]
    return re.match(r"\s*<\s", after_target) is not None
