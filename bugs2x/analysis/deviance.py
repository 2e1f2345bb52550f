"""The node `deviance` that the engines add to every model: -2 times the log likelihood, with all its constants."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from bugs2x.analysis.model import Define, Draw, Editor, Model, Role
from bugs2x.analysis.oracle import log_density
from bugs2x.language.algebra import ZERO, reduce_over
from bugs2x.language.formulas import call, formula
from bugs2x.reading.syntax import Expr, Ref


def with_deviance(model: Model) -> Model:
    if "deviance" in model.variables:
        return model
    terms: list[Expr] = []
    for draw in model.of_kind(Draw):
        if draw.role is Role.OBSERVED:
            value = log_density(draw)
        elif draw.bounding == "censors":
            value = draw.law.log_mass(draw.lower, draw.upper)
        else:
            continue
        terms.append(reduce_over("sum", draw.loops, call("ifelse", draw.guard, value, ZERO) if draw.guard else value))
    editor = Editor(model)
    total = reduce(lambda a, b: call("+", a, b), terms) if terms else ZERO
    define = Define(target=Ref(editor.add("deviance", users=True)), value=formula("-2 * total", total=total))
    return replace(editor.finish([*model.statements, define]), as_written=model.as_written)
