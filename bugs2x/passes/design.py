"""A linear predictor that is written term by term becomes a design matrix times its coefficients.

The gradient of that product is one step for each row, where the sum takes two for each term.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Define, Editor, Model, Statement, Term, stem_of
from bugs2x.analysis.ranges import Ranges
from bugs2x.language.algebra import ONE, Counter, Loop, free_counters, map_children, reduce_over
from bugs2x.language.formulas import call, formula
from bugs2x.passes.listing import Lister
from bugs2x.passes.merge import FEWEST_ROWS
from bugs2x.passes.pieces import parts_of
from bugs2x.reading.syntax import Call, Expr, Number, Ref

FEWEST_COVARIATES = 2
COLUMN = Counter("_k")


def design(model: Model) -> Model:
    if model.data is None:
        return model
    editor, facts, graph, ranges = Editor(model), facts_of(model), Graph.of(model), Ranges(model)
    lister, terms = Lister(editor, model, facts, ""), model.of_kind(Term)
    in_density = {*terms, *graph.above(terms)}

    def rule(statement: Statement) -> Iterator[Statement]:
        is_plain = len(statement.loops) == 1 and statement.loops[0].lower == ONE and not statement.guard
        if (
            not isinstance(statement, Define | Term)
            or not (is_plain and statement in in_density)
            or statement in graph.above([statement])
            or facts.domain(statement).size < FEWEST_ROWS
        ):
            yield statement
            return
        (loop,), new = statement.loops, list[Statement]()
        stem = stem_of(statement.name if isinstance(statement, Define) else statement.subject)

        def visit(expr: Expr) -> Expr:
            if not isinstance(expr, Call) or expr.name == "ifelse":  # a branch may be valid only where it is taken
                return expr
            parts = list(parts_of(expr, lister, ranges)) if expr.name in ("+", "-") else []
            columns = [part for part in parts if not free_counters(part.piece) and not lister.is_fixed(part.piece)]
            if sum(bool(free_counters(part.weight)) for part in columns) < FEWEST_COVARIATES or any(
                p.loops for p in parts
            ):
                return map_children(expr, visit)
            width, row = Number(len(columns)), Counter(loop.counter)
            matrix, vector = (
                editor.add(f"{stem}.design", [loop.upper, width]),
                editor.add(f"{stem}.coefficients", [width]),
            )
            for k, part in enumerate(columns, 1):
                new.append(Define(target=Ref(matrix, (row, Number(k))), value=part.weight, **statement.place))
                new.append(Define(target=Ref(vector, (Number(k),)), value=part.piece, span=statement.span))
            products = call("*", Ref(matrix, (row, COLUMN)), Ref(vector, (COLUMN,)))
            product: Expr = Ref(editor.add(f"{stem}.predictor", [loop.upper]), (row,))
            value = reduce_over("sum", [Loop(COLUMN.name, ONE, width)], products)
            new.append(Define(target=product, value=value, **statement.place))
            rest = (formula("w * x", w=part.weight, x=part.piece) for part in parts if part not in columns)
            return reduce(partial(call, "+"), rest, product)

        value = visit(statement.value)
        yield from (*new, replace(statement, value=value) if new else statement)

    return editor.rewrite(rule)
