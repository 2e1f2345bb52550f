"""Putting the definitions of logical nodes in place of their names."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from bugs2x.analysis.graph import Access, sources
from bugs2x.analysis.model import Define, Model, Relation, Statement, is_simulation
from bugs2x.language.algebra import Loop, Over, both, difference, map_children, minus, shifted_counter, substitute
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


def definition(model: Model, expr: Expr, loops: tuple[Loop, ...]) -> Expr:
    """What a node is, where one plain statement defines it; otherwise the expression as it stands."""
    if not isinstance(expr, Ref) or model.variables[expr.name].starts_from or model.variables[expr.name].given:
        return expr
    match sources(model, Access(expr, loops)):
        case [Define(adds=False) as define] if not define.block and not is_simulation(define):
            if (values := solve(define.element, define.counters, expr)) is not None:
                return substitute(define.value, values)
    return expr


def inlined(
    model: Model,
    expr: Expr,
    loops: tuple[Loop, ...],
    wanted: Callable[[Relation], bool],
    within: tuple[Relation, ...] = (),
) -> Expr:
    """The expression with every wanted definition written out, however deep."""
    inner = (*loops, *expr.loops) if isinstance(expr, Over) else loops
    expr = map_children(expr, lambda child: inlined(model, child, inner, wanted, within))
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
        values = solve(writer.element, writer.counters, expr)
        if not isinstance(writer, Define) or writer.block or values is None or writer in within:
            raise NotInlinable(expr.name)
        condition = membership(writer, writer.element, values, expr, loops)
        if condition and (rest or len(writers) > 1):
            # Array code evaluates every branch, so each has to stay within its own rows.
            for loop in writer.loops:
                ends = {"lower": substitute(loop.lower, values), "upper": substitute(loop.upper, values)}
                values[loop.counter] = formula("max2(min2(k, upper), lower)", k=values[loop.counter], **ends)
        value = inlined(model, substitute(writer.value, values), loops, wanted, (*within, writer))
        rest = Call("ifelse", (condition, value, rest)) if condition and rest else value
    assert rest
    return rest
