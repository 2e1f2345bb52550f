"""Text to syntax tree, for both dialects."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

from lark import Token, UnexpectedToken

from bugs2x import limits
from bugs2x.errors import BadInput, Source
from bugs2x.reading.building import Part, Statement, TreeBuilder, walk
from bugs2x.reading.comments import attach_comments, comment_lines
from bugs2x.reading.evidence import dialect_shown
from bugs2x.reading.layout import Layout, find_layout
from bugs2x.reading.syntax import Assignment, Call, Dialect, Empty, Expr, ModelText, Number, Ref
from bugs2x.reading.syntax_errors import explain
from bugs2x.reading.tokens import code_tokens, grammar, span_of

type Block = tuple[Statement, ...]


def parse_model(source: Source, dialect: Dialect) -> ModelText:
    """Accepts the syntax of both dialects; `dialect` settles what they read differently."""
    layout, model = _read_with_tight_colons(source)
    if dialect == "jags":
        if error := layout.misplaced_statement():
            raise error
        declarations = _parse(source, layout.declarations, "declarations") if layout.declarations else ()
        for size in (size for declaration in declarations for size in declaration.indices if size == Empty()):
            raise BadInput("a size is missing here", size.span, "declare an array as in `var x[N, 2];`")
        return replace(model, declarations=declarations)
    if any(_computes_with_range(part) for part, _ in walk(model.data_block + model.model_block)):
        data_block, model_block = _blocks(layout, "LOOSE_COLON")
        return replace(model, data_block=data_block, model_block=model_block)
    return model


def skipped_statement(source: Source) -> BadInput | None:
    """A statement outside the model, which the reading as OpenBUGS passes over."""
    return _read_with_tight_colons(source)[0].misplaced_statement()


def parse_expression(text: str) -> Expr:
    """Reads with JAGS's precedence."""
    source = Source("<expression>", text)
    expression: Expr = _parse(source, list(code_tokens(source, [])), "formula")[0]
    return expression


@lru_cache(maxsize=4)
def _read_with_tight_colons(source: Source) -> tuple[Layout, ModelText]:
    limits.MODEL_TEXT.check(len(source.text), f"the model in {source.name}")
    layout = find_layout(source)
    data_block, model_block = _blocks(layout, "COLON")
    if not model_block:
        raise BadInput("the model is empty", span_of(source, layout.model_block[0]), "add at least one statement")
    opening = span_of(source, (layout.data_block or layout.model_block)[0]).start
    comments = (comment for comment in layout.comments if span_of(source, comment).start < opening)
    header = tuple(line for comment in comments for line in comment_lines(comment))
    return layout, ModelText(
        (), data_block, model_block, source, header, dialect_shown(layout, data_block + model_block)
    )


def _blocks(layout: Layout, colon: str) -> tuple[Block, Block]:
    """The data block and the model block, with each ":" as the grammar's terminal `colon`."""

    def read(block: list[Token], comments_after: Token) -> Block:
        tokens = [token.update(type=colon) if token == ":" else token for token in block]
        statements = _parse(layout.source, tokens, "block")
        return attach_comments(layout.source, statements, layout.comments_between(comments_after, block[-1]))

    data, model = layout.data_block, layout.model_block
    return (read(data, data[0]), read(model, data[-1])) if data else ((), read(model, model[0]))


def _computes_with_range(part: Part) -> bool:
    """Only then does the colon's precedence matter."""
    return isinstance(part, Call) and any(isinstance(each, Call) and each.name == ":" for each in part.args)


def _parse(source: Source, tokens: list[Token], rule: str) -> tuple[Any, ...]:
    parser = grammar().parse_interactive(start=rule)
    for position, token in enumerate([*tokens, Token("$END", "")]):
        try:
            tree = parser.feed_token(token)
        except UnexpectedToken:
            raise explain(source, tokens, position) from None
    parts: tuple[Any, ...] = TreeBuilder(source).transform(tree)
    for part, depth in walk(parts):
        _check(part, depth)
    return parts


def _check(part: Part, depth: int) -> None:
    limits.NESTING.check(depth, "this expression", part.span)
    match part:
        case Ref():
            limits.AXES.check(len(part.indices), part.name, part.span)
        case Number() if math.isinf(part.value):
            raise BadInput("this number is too large", part.span, "the largest is about 1.0E+308")
        case Assignment(target=Call() as link) if not (link.args and all(isinstance(each, Ref) for each in link.args)):
            advice = "write it like `logit(p[i]) <- ...`, and move any arithmetic to the right side"
            raise BadInput(f"on the left of `<-`, `{link.name}` takes just a node", link.span, advice)
