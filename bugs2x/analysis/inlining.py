"""Putting the definitions of logical nodes in place of their names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import count

from bugs2x import limits
from bugs2x.analysis.graph import Access, sources
from bugs2x.analysis.model import Define, Model, Relation, Statement, is_simulation
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import (
    Counter,
    Loop,
    Over,
    both,
    bounds_of,
    difference,
    map_children,
    minus,
    shifted_counter,
    substitute,
)
from bugs2x.language.formulas import call, formula
from bugs2x.reading.syntax import Call, Expr, Ref


class NotInlinable(Exception):
    def __init__(self, name: str) -> None:
        self.name = name


def solve(pattern: Ref, counters: Sequence[str], ref: Ref) -> dict[str, Expr] | None:
    """The values of the counters at which `pattern` is the element `ref`, if its indices fix them all."""
    values: dict[str, Expr] = {}
    for own, index in zip(pattern.indices, ref.indices):
        if (shifted := shifted_counter(own, counters)) and shifted[0] not in values:
            values[shifted[0]] = minus(index, shifted[1])
    return values if len(values) == len(counters) else None


def membership(
    statement: Statement, pattern: Ref, values: dict[str, Expr], ref: Ref, loops: tuple[Loop, ...]
) -> Expr | None:
    """When the solved counters are a row of the statement that has this element. None means always."""
    conditions: list[Expr | None] = []
    for loop in statement.loops:
        value = values[loop.counter]
        reach = Access(Ref("", (value,)), loops)
        for sign, end, highest in ((">=", loop.lower, False), ("<=", loop.upper, True)):
            end, extreme = substitute(end, values), reach.extreme(0, highest=highest)
            slack = extreme and (difference(end, extreme) if highest else difference(extreme, end))
            if not isinstance(slack, int) or slack < 0:
                conditions.append(call(sign, value, end))
    for own, index in zip(pattern.indices, ref.indices):
        if difference(substitute(own, values), index) != 0:
            conditions.append(call("==", index, substitute(own, values)))
    return (
        reduce(both, conditions, None)
        if statement.guard is None
        else reduce(both, [*conditions, substitute(statement.guard, values)])
    )


def row_of(
    statement: Statement, pattern: Ref, ref: Ref, loops: tuple[Loop, ...]
) -> tuple[dict[str, Expr], Expr | None] | None:
    """The statement's counters where `pattern` is the element `ref`, and when that is one of its rows.

    In `for (i in first[j]:last[j])` no index gives j, but a reader that stands in the same loops has it.
    """
    if (values := solve(pattern, statement.counters, ref)) is not None:
        return values, membership(statement, pattern, values, ref, loops)
    values = {own: Counter(loop.counter) for own, loop in zip(statement.counters, loops)}
    ends = [substitute(end, values) for end in bounds_of(statement.loops)]
    if ends == list(bounds_of(loops[: len(statement.loops)])) and substitute(pattern, values) == ref:
        return values, statement.guard and substitute(statement.guard, values)
    return None


def definition(model: Model, expr: Expr, loops: tuple[Loop, ...]) -> Expr:
    """What a node is, where one plain statement defines it; otherwise the expression as it stands."""
    if not isinstance(expr, Ref) or model.variables[expr.name].starts_from or model.variables[expr.name].given:
        return expr
    match sources(model, Access(expr, loops)):
        case [Define(adds=False) as define] if not define.block and not is_simulation(define):
            if row := row_of(define, define.element, expr, loops):
                return substitute(define.value, row[0])
    return expr


def inlined(model: Model, expr: Expr, loops: tuple[Loop, ...], wanted: Callable[[Relation], bool]) -> Expr:
    """The expression with every wanted definition written out."""
    return _inlined(model, expr, loops, wanted, (), 0, count())


def _inlined(
    model: Model,
    expr: Expr,
    loops: tuple[Loop, ...],
    wanted: Callable[[Relation], bool],
    within: tuple[Relation, ...],
    depth: int,
    parts: Iterator[int],
) -> Expr:
    if within and (next(parts) > limits.MOST_PARTS_WRITTEN_OUT or depth > limits.DEEPEST_WRITTEN_OUT):
        message = f"the formula of {within[0].name} passes the limit when the logical nodes in it are written out"
        raise Unsupported(message, within[0].span, "shorten that chain of nodes, or use --engine jags")
    inner = (*loops, *expr.loops) if isinstance(expr, Over) else loops
    expr = map_children(expr, lambda child: _inlined(model, child, inner, wanted, within, depth + 1, parts))
    if not isinstance(expr, Ref):
        return expr
    writers = sources(model, Access(expr, loops))
    if not any(map(wanted, writers)):
        return expr
    if model.variables[expr.name].starts_from:
        rest: Expr | None = Ref(model.variables[expr.name].starts_from or "", expr.indices)
    else:
        rest = None
    for writer in reversed(writers):
        row = row_of(writer, writer.element, expr, loops)
        if not isinstance(writer, Define) or writer.block or writer.adds or not row or writer in within:
            raise NotInlinable(expr.name)
        values, condition = row
        if condition and (rest or len(writers) > 1):
            # Array code evaluates every branch, so each has to stay within its own rows.
            for loop in writer.loops:
                ends = {"lower": substitute(loop.lower, values), "upper": substitute(loop.upper, values)}
                values[loop.counter] = formula("max2(min2(k, upper), lower)", k=values[loop.counter], **ends)
        value = _inlined(model, substitute(writer.value, values), loops, wanted, (*within, writer), depth + 1, parts)
        rest = Call("ifelse", (condition, value, rest)) if condition and rest else value
    assert rest
    return rest
