"""Discrete nodes that are too wide to sum become parameters, for a sampler that takes discrete steps."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph, depends_on
from bugs2x.analysis.model import Define, Draw, Editor, Model, Require, Role, Statement, Term
from bugs2x.analysis.schedule import bound_over
from bugs2x.language.algebra import ZERO, minus, names_in, rename
from bugs2x.language.formulas import formula
from bugs2x.language.laws import Law, split_call
from bugs2x.passes.eliminate.factors import Group, TooWide, stems
from bugs2x.reading.syntax import Call, Expr, Number

LARGEST_COUNT = Number(10**9)
MOST_STATES_TO_TRY = 12
"""With more, a step to a nearby value does better than a jump to any."""


def left_to_sampler(model: Model, group: Group, wide: TooWide) -> Model:
    editor, name, random = Editor(model), wide.names[0], Graph.of(model).random()
    editor.treatments.append(f"{wide}. PyMC samples {stems([name])} by discrete steps.")
    editor.windows.pop(name, None)

    def end(bound: Expr | None, draw: Draw, otherwise: Expr) -> Expr:
        is_window = bound is not None and model.windows.get(name) in names_in(bound)
        if bound is None or is_window or depends_on(model, random, draw.loops, bound):
            return otherwise
        return bound_over(bound, draw.loops, highest=otherwise is LARGEST_COUNT)

    def rule(statement: Statement) -> Iterator[Statement]:
        if isinstance(statement, Term) and statement in group.cone and isinstance(statement.value, Call):
            parts = split_call(statement.value)
            is_count = parts and parts[1] == "logpdf" and parts[0].distribution.discrete
            yield replace(statement, value=parts[0].apply("logsafe", *parts[2])) if parts and is_count else statement
        elif isinstance(statement, Require) and model.windows.get(name) in statement.names_read:
            return
        elif isinstance(draw := statement, Draw) and draw in group.draws and draw.name == name:
            lower = end(draw.law.lower, draw, ZERO)
            width = minus(end(draw.upper, draw, LARGEST_COUNT), lower)
            is_few = width == Number(1) or (
                model.data is not None and facts_of(model).number(width) < MOST_STATES_TO_TRY
            )
            kind = "dflat.bit" if width == Number(1) else "dflat.state" if is_few else "dflat.count"
            own = rename(draw.element, {name: editor.add_like(name, f"{stems([name])}.state", integer=True)})
            place = replace(draw, loops=(*draw.loops, *draw.block)).place
            yield Draw(target=own, law=Law(kind, (width,)), role=Role.PARAMETER, **place)
            # A sampler proposes values outside the range too, which must not become indices.
            value = own if kind != "dflat.count" else formula("max2(0, min2(own, width))", own=own, width=width)
            yield Define(target=draw.element, value=formula("lower + value", lower=lower, value=value), **place)
            editor.inverses.append(Define(target=own, value=minus(draw.element, lower), **place))
        else:
            yield statement

    return editor.rewrite(rule)
