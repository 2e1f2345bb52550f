"""Where the density jumps in a continuous parameter, so that its gradient does not tell a sampler enough."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from bugs2x.analysis.graph import Access, Graph, accesses, sources
from bugs2x.analysis.model import Define, Draw, Model, Role, Statement, Term
from bugs2x.language.algebra import Loop, Over, children
from bugs2x.language.formulas import function_named
from bugs2x.reading.syntax import Call, Expr


@dataclass(frozen=True)
class Jump:
    statement: Statement
    call: Call
    loops: tuple[Loop, ...]
    parameters: list[str]


def jumps_in(model: Model) -> list[Jump]:
    graph, draws = Graph.of(model), model.of_kind(Draw)
    densities = [*model.of_kind(Term), *(draw for draw in draws if draw.role is not Role.SIMULATED)]
    needed = {*densities, *graph.above(densities)}
    continuous = [draw for draw in draws if draw.role is Role.PARAMETER and not draw.law.distribution.discrete]

    def moved_by(found: Iterator[Access]) -> list[str]:
        direct = [writer for access in found for writer in sources(model, access)]
        logical = [writer for writer in direct if isinstance(writer, Define)]
        above = {*direct, *graph.above(logical, lambda statement: isinstance(statement, Define))}
        return list(dict.fromkeys(draw.name for draw in continuous if draw in above))

    return [
        Jump(statement, call, loops, parameters)
        for statement in model.statements
        if statement in needed
        for expr in statement.expressions
        for call, loops in _steps(expr, statement.loops)
        if (parameters := moved_by(accesses([call], loops)))
    ]


def _steps(expr: Expr, loops: tuple[Loop, ...]) -> Iterator[tuple[Call, tuple[Loop, ...]]]:
    """Only the user's own calls, which have a place: those in the tables' formulas join smoothly."""
    if isinstance(expr, Call) and expr.span and function_named(expr.name).jumps:
        yield expr, loops
    for child in children(expr):
        yield from _steps(child, (*loops, *expr.loops) if isinstance(expr, Over) else loops)
