"""Likelihoods take the linear predictor itself, as in `binomial_logit`: faster, and exact far into the tails."""

from __future__ import annotations

from dataclasses import replace

from bugs2x.analysis.graph import Access, sources
from bugs2x.analysis.inlining import definition
from bugs2x.analysis.model import Draw, Editor, Model, Role, Statement
from bugs2x.language.algebra import Counter, Over, free_counters, rewrite
from bugs2x.language.distributions import DISTRIBUTIONS
from bugs2x.language.formulas import folded
from bugs2x.language.functions import INVERSE_LINKS
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Call, Expr, Number, Ref

_LINKS = {inverse: link for link, inverse in INVERSE_LINKS.items()}


def links(model: Model) -> Model:
    model = Editor(model).rewrite(lambda statement: [statement.map(lambda expr: rewrite(expr, _as_inverse_link))])

    def rule(statement: Statement) -> list[Statement]:
        if not isinstance(statement, Draw) or not statement.law.args or statement.bounds:
            return [statement]
        name, (first, *rest) = statement.law.name.removesuffix(".raw"), statement.law.args
        if f"{name}.simplex" in DISTRIBUTIONS and is_simplex(model, first, statement):
            return [replace(statement, law=Law(f"{name}.simplex", statement.law.args))]
        mean = definition(model, first, statement.loops)
        if (
            isinstance(mean, Call)
            and (linked := f"{name}.{_LINKS.get(mean.name)}") in DISTRIBUTIONS
            and statement.role is not Role.SIMULATED
        ):
            return [replace(statement, law=Law(linked, (*mean.args, *rest)))]
        return [statement]

    return Editor(model).rewrite(rule)


def _as_inverse_link(expr: Expr) -> Expr:
    match expr:
        case Call(
            "/", (top, Call("+", (Number(1), Call("exp", (x,)) as power) | (Call("exp", (x,)) as power, Number(1))))
        ):
            if top == power:
                return Call("ilogit", (x,))
            if top == Number(1):
                return Call("ilogit", (folded(Call("neg", (x,))),))
    return expr


def is_simplex(model: Model, weights: Expr, user: Draw) -> bool:
    """Whether the weights are one whole Dirichlet node."""
    if (
        not isinstance(weights, Over)
        or not isinstance(weights.body, Ref)
        or model.variables[weights.body.name].starts_from
    ):
        return False
    (loop,), element = weights.loops, weights.body
    found = sources(model, Access(element, (*user.loops, loop)))
    return bool(found) and all(
        isinstance(w, Draw)
        and w.law.name == "ddirch"
        and (w.block[0].lower, w.block[0].upper) == (loop.lower, loop.upper)
        and not free_counters(loop.lower, loop.upper)
        and (w.element.indices[-1], element.indices[-1]) == (Counter(w.block[0].counter), Counter(loop.counter))
        for w in found
    )
