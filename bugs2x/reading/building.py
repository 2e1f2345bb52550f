"""From lark's parse tree to the syntax tree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from lark import Token
from lark.visitors import Transformer_NonRecursive, v_args

from bugs2x.errors import Source, Span
from bugs2x.reading.syntax import Assignment, Bounds, Call, Distributed, Empty, Expr, For, Number, Ref

type Statement = Assignment | Distributed | For
type Part = Statement | Bounds | Expr

LONGEST_PLAIN_SUM = 60
TERMS_IN_A_GROUP = 20
DIGITS_OF_A_FLOAT = 308


def walk(roots: Iterable[Part]) -> Iterator[tuple[Part, int]]:
    """Every part with its depth, in the order of the text, and without recursion."""
    pending = [(root, 1) for root in roots][::-1]
    while pending:
        part, depth = pending.pop()
        yield part, depth
        pending.extend((child, depth + 1) for child in reversed(_children(part)) if child is not None)


def _children(part: Part) -> tuple[Part | None, ...]:
    match part:
        case Ref():
            return part.indices
        case Call():
            return part.args
        case Assignment():
            return part.target, part.value
        case Distributed():
            return part.target, part.distribution, part.bounds
        case Bounds():
            return part.lower, part.upper
        case For():
            return part.values, *part.body
    return ()


@v_args(inline=True)
class TreeBuilder(Transformer_NonRecursive[Token, Any]):
    """One method for each rule of bugs.lark."""

    def __init__(self, source: Source) -> None:
        super().__init__(visit_tokens=False)
        self._source = source

    def _span(self, first: Any, last: Any) -> Span:
        start = first.start_pos if isinstance(first, Token) else first.span.start
        end = last.end_pos if isinstance(last, Token) else last.span.end
        return Span(self._source, start or 0, end or 0)

    def block(self, *parts: Statement | Token) -> tuple[Statement, ...]:
        return tuple(part for part in parts if not isinstance(part, Token))

    def declarations(self, *parts: Ref | Token) -> tuple[Ref, ...]:
        return tuple(part for part in parts if isinstance(part, Ref))

    def formula(self, value: Expr) -> tuple[Expr]:
        return (value,)

    def loop(self, *parts: Any) -> For:
        keyword, _, counter, _, values, closer, body = parts
        return For(str(counter), values, body, self._span(keyword, closer))

    def assignment(self, target: Ref | Call, _arrow: object, value: Expr) -> Assignment:
        return Assignment(target, value, self._span(target, value))

    def distributed(self, target: Ref, _tilde: Token, distribution: Call, bounds: Bounds | None) -> Distributed:
        return Distributed(target, distribution, bounds, self._span(target, bounds or distribution))

    def bounds(self, *parts: Any) -> Bounds:
        kind, _, lower, _, upper, closer = parts
        return Bounds(kind.value, lower, upper, self._span(kind, closer))

    def binary(self, left: Expr, operator: str, right: Expr) -> Call:
        return Call("^" if operator == "**" else str(operator), (left, right), span=self._span(left, right))

    def sum(self, total: Expr, *rest: Any) -> Expr:
        terms = [("+", total), *zip(rest[::2], rest[1::2])]
        # Later stages recurse over expressions, so a very long sum is added up in groups.
        while len(terms) > LONGEST_PLAIN_SUM:
            starts = range(0, len(terms), TERMS_IN_A_GROUP)
            terms = [("+", self._add(terms[start : start + TERMS_IN_A_GROUP])) for start in starts]
        return self._add(terms)

    def _add(self, terms: list[tuple[Any, Expr]]) -> Expr:
        sign, total = terms[0]
        if sign == "-":
            total = self.negation(sign, total)
        for sign, term in terms[1:]:
            total = self.binary(total, sign, term)
        return total

    def negation(self, minus: Token, value: Expr) -> Call:
        return Call("neg", (value,), span=self._span(minus, value))

    def number(self, text: Token) -> Number:
        is_whole = text.isdigit() and len(text) <= DIGITS_OF_A_FLOAT
        return Number(int(text) if is_whole else float(text), span=self._span(text, text))

    def parenthesised(self, opener: Token, value: Expr, closer: Token) -> Expr:
        return replace(value, span=self._span(opener, closer))

    def node(self, name: Token, *rest: Any) -> Ref:
        slots = zip(rest[1::2], rest[2::2])
        indices = tuple(index or Empty(span=self._span(delimiter, delimiter)) for index, delimiter in slots)
        return Ref(str(name), indices, span=self._span(name, rest[-1] if rest else name))

    def call(self, name: Token, *rest: Expr | Token) -> Call:
        return Call(str(name), tuple(part for part in rest if isinstance(part, Expr)), span=self._span(name, rest[-1]))
