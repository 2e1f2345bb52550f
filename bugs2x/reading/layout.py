"""Finds the blocks of a model file among the prose and data that OpenBUGS allows around them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lark import Token

from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.tokens import code_tokens, span_of

WRAP_IN_MODEL = "put all the statements between `model {` and `}`"
STATEMENT = re.compile(r"~\s*+d[\w.]++\s*+\(|<-")
"""What tells a statement from prose."""


@dataclass
class Layout:
    """A file's tokens by part. A block that is never closed runs to the end of the file."""

    source: Source
    before: list[Token] = field(default_factory=list)
    data_block: list[Token] = field(default_factory=list)
    model_block: list[Token] = field(default_factory=list)
    after: list[Token] = field(default_factory=list)
    comments: list[Token] = field(default_factory=list)

    @property
    def opens_as_jags(self) -> bool:
        keyword = "data" if self.data_block else "model"
        return self.before[-1:] == [keyword] and self.before[0] in (keyword, "var")

    def comments_between(self, first: Token, last: Token) -> list[Token]:
        """Includes a remark that follows `last` on its line."""
        start = span_of(self.source, first).start
        end = f"{self.source.text}\n".index("\n", span_of(self.source, last).end)
        return [comment for comment in self.comments if start < span_of(self.source, comment).start < end]

    @property
    def declarations(self) -> list[Token]:
        """What follows `var`, unless it is part of a classic BUGS heading, which defines nothing."""
        return self.before[1:-1] if self.opens_as_jags else []

    def misplaced_statement(self) -> BadInput | None:
        """The error for a statement outside the model, which OpenBUGS alone would skip."""
        if stray := next((token for token in self.before if token in ("~", "<-")), None):
            return BadInput("this statement comes before the model", span_of(self.source, stray), WRAP_IN_MODEL)
        if stray := next((token for token in self.after if token in ("~", "<-", "=")), None):
            line = span_of(self.source, stray).line
            return BadInput(
                f"this brace ends the model, but there is a statement after it on line {line}",
                span_of(self.source, self.model_block[-1]),
                "remove the extra `}` at or above this line, or move what follows the model to a data file",
            )
        return None


def find_layout(source: Source) -> Layout:
    layout = Layout(source)
    tokens = code_tokens(source, layout.comments)
    layout.before, block = _next_block(tokens)
    _require_model(source, layout.before, block)
    if layout.before[-1:] == ["data"] and "model" not in layout.before:
        layout.data_block = block
        between, block = _next_block(tokens)
        if between[:1] != ["model"] or not block:
            _refuse_data_block(source, layout.data_block, between)
    layout.model_block = block
    last = layout.comments[-1] if layout.comments else None
    if last and last.startswith("/*") and not last.endswith("*/"):
        raise BadInput("this comment is never closed", span_of(source, last), "add the missing `*/`")
    # A data list may be huge, so only its first token is read.
    for token in tokens:
        layout.after.append(token)
        if token == "list":
            break
    return layout


def _next_block(tokens: Iterator[Token]) -> tuple[list[Token], list[Token]]:
    before: list[Token] = []
    block: list[Token] = []
    depth = 0
    for token in tokens:
        if block or token == "{":
            block.append(token)
            depth += (token == "{") - (token == "}")
            if not depth:
                break
        else:
            before.append(token)
    return before, block


def _require_model(source: Source, before: list[Token], block: list[Token]) -> None:
    if before[:2] == ["list", "("] and not block:
        raise BadInput("this is a data list, not a model", span_of(source, before[0]), "give data with --data")
    if not block:
        place = span_of(source, before[0]) if before else Span(source, 0, 0)
        raise BadInput("there is no model in this file", place, WRAP_IN_MODEL)
    if before[-1:] == [")"] and any(token.type == "FOR" for token in before):
        raise BadInput("`model {` is missing before the statements", span_of(source, before[0]), WRAP_IN_MODEL)
    if re.search(r"^\s*parameters\s*\{", source.text, re.MULTILINE):
        raise BadInput("this is a Stan program, and not a BUGS model", span_of(source, block[0]))
    if block[1:2] == ['"'] and before[-1:] != ["data"]:
        raise BadInput("this is JSON, not a model", span_of(source, block[0]), "give data with --data")
    if "(" in before and "model" not in before[-3:] and "var" not in before and before[-1] != "data":
        advice = "a model in a script is a string that holds `model { ... }`, or the body of an R function"
        raise BadInput("there is no model in this file", span_of(source, before[0]), advice)


def _refuse_data_block(source: Source, block: list[Token], between: list[Token]) -> None:
    if sum((token == "{") - (token == "}") for token in block):
        raise BadInput("the data block is never closed", span_of(source, block[0]), "add `}` before `model {`")
    place = span_of(source, between[0] if between else block[-1])
    raise BadInput("expected `model {` after the data block", place, "check that no extra `}` ends the block early")
