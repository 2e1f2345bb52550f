"""Keep data apart from what the model fills in, so that reading a datum depends on nothing."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Access, sources
from bugs2x.analysis.model import Draw, Editor, Model, Relation, Role, Statement
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import Loop, Over, map_children
from bugs2x.reading.syntax import Expr, Ref


def complete(model: Model) -> Model:
    editor = Editor(model)
    full = {
        name: editor.add_version(name)
        for name, writers in model.writers.items()
        if writers and model.variables[name].given
    }
    for name in full:
        if any(isinstance(writer, Draw) and writer.role is Role.SUMMED for writer in model.writers[name]):
            editor.add_mask(name, None if model.data is None else ~np.isnan(model.data[name]))

    def redirected(expr: Expr, loops: tuple[Loop, ...]) -> Expr:
        inner = (*loops, *expr.loops) if isinstance(expr, Over) else loops
        changed = map_children(expr, lambda child: redirected(child, inner))
        if (
            isinstance(expr, Ref)
            and isinstance(changed, Ref)
            and expr.name in full
            and sources(model, Access(expr, loops))
        ):
            return replace(changed, name=full[expr.name])
        return changed

    def in_full[S: Statement](statement: S) -> S:
        return statement.map(lambda expr: redirected(expr, statement.loops))

    def rule(statement: Statement) -> list[Statement]:
        changed = in_full(statement)
        if isinstance(statement, Draw) and statement.role is Role.OBSERVED and _is_in_data(model, statement):
            assert isinstance(changed, Relation)
            return [replace(changed, target=statement.target)]
        return [changed]

    if not full and not any(variable.mask for variable in model.variables.values()):
        return model
    return replace(editor.rewrite(rule), corrections=tuple(map(in_full, model.corrections)))


def _is_in_data(model: Model, draw: Draw) -> bool:
    if model.data is None:
        return model.variables[draw.name].given
    facts = facts_of(model)
    in_data = (
        draw.name in model.data and not np.isnan(model.data[draw.name][facts.elements(draw, facts.domain(draw))]).any()
    )
    if not in_data and draw.guard is not None:
        raise Unsupported(
            f"{draw.name} is computed from data in some elements and missing in others",
            draw.span,
            "compute it before the run, and pass it as data with NA",
        )
    return in_data
