"""The node `deviance` that the engines add to every model: -2 times the log likelihood, with all its constants."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from bugs2x.analysis.model import Define, Draw, Editor, Model, Role
from bugs2x.analysis.oracle import log_density
from bugs2x.language.algebra import ZERO, reduce_over
from bugs2x.language.formulas import call, formula
from bugs2x.reading.syntax import Expr, Ref


def likelihood_terms(model: Model) -> dict[Draw, Expr]:
    """The log likelihood of each row of the statements that are evidence."""
    return {
        draw: log_density(draw) if draw.role is Role.OBSERVED else draw.law.log_mass(draw.lower, draw.upper)
        for draw in model.of_kind(Draw)
        if draw.role in (Role.OBSERVED, Role.CENSORED) or draw.bounding == "censors"
    }


def with_deviance(model: Model) -> Model:
    if "deviance" in model.variables:
        return model
    terms = [
        reduce_over("sum", draw.loops, call("ifelse", draw.guard, value, ZERO) if draw.guard else value)
        for draw, value in likelihood_terms(model).items()
    ]
    editor = Editor(model)
    total = reduce(lambda a, b: call("+", a, b), terms) if terms else ZERO
    define = Define(target=Ref(editor.add("deviance", users=True)), value=formula("-2 * total", total=total))
    return replace(editor.finish([*model.statements, define]), as_written=model.as_written)
