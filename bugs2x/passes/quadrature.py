"""A normal effect that nothing reports is integrated out by Gauss-Hermite quadrature, where many rows are then equal.

The effect becomes a discrete node over the rule's points, which a plan sums out. This is the one pass that
approximates, so it needs a run to check it: doubling the points must not change the log density at the draws.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Define, Draw, Editor, Model, Relation, Role, Statement, Term
from bugs2x.errors import Bugs2xError
from bugs2x.language.algebra import ONE, ZERO, rename
from bugs2x.language.formulas import call, formula
from bugs2x.language.laws import Law
from bugs2x.passes.eliminate import MOST_CELLS_TO_MERGE
from bugs2x.passes.eliminate.factors import TooWide, group_of
from bugs2x.passes.eliminate.plan import by_plan
from bugs2x.reading.syntax import Expr, Ref

FURTHEST = 8
TERMS_FOR_A_ROW = 8
"""What a gradient may grow by, in return for the dimensions that the sampler is spared."""
FEWEST_EFFECTS, FIRST_POINTS, MOST_POINTS = 50, 24, 192


def quadrature(model: Model) -> Model:
    for draw in model.of_kind(Draw):
        is_normal = draw.role is Role.PARAMETER and draw.law.name == "dnorm"
        if is_normal and draw in model.statements and facts_of(model).domain(draw).size >= FEWEST_EFFECTS:
            with suppress(TooWide, Bugs2xError):
                model = _integrated(model, draw) or model
    return model


def _integrated(model: Model, draw: Draw) -> Model | None:
    graph, facts, editor = Graph.of(model), facts_of(model), Editor(model)
    below, count = graph.below([draw]), int((model.tuning or {}).get(f"{draw.name}.points", FIRST_POINTS))
    if count > MOST_POINTS or any(isinstance(s, Relation) and s.name in model.outputs.values() for s in (draw, *below)):
        return None
    terms = [statement for statement in below if isinstance(statement, Term)]
    others = [s for s in graph.above(terms) if isinstance(s, Draw) and s is not draw and s.role is Role.PARAMETER]
    rows = sum(facts.domain(term).size for term in terms)
    if (
        draw in below
        or any(isinstance(s, Draw) for s in below)
        or sum(facts.domain(s).size for s in others) > rows / 10
    ):
        return None
    points, weights = np.polynomial.hermite_e.hermegauss(count)
    # Further out the weights are nothing, and a probability rounds to 0 or 1, where it has no gradient.
    points, weights = points[abs(points) < FURTHEST], weights[abs(points) < FURTHEST]
    size = Ref(editor.add(f"{draw.name}.points", data=len(points), integer=True, given=True))
    node = rename(draw.target, {draw.name: editor.add_like(draw.name, f"{draw.name}.point", integer=True)})
    at, weight = (
        Ref(editor.add(f"{draw.name}.{word}", [size], values, given=True), (node,))
        for word, values in (("abscissa", points), ("weight", np.log(weights / weights.sum())))
    )
    discrete = Draw(target=node, law=Law("dflat.count", (size,)), lower=ONE, upper=size, role=Role.SUMMED, **draw.place)
    replacement: list[Statement] = [
        discrete,
        Term(value=weight, subject=draw.name, **draw.place),
        Define(target=draw.target, value=draw.law.formula("mu + sigma(tau) * z", z=_within(draw, at)), **draw.place),
    ]
    if draw.bounds:
        replacement.append(Term(value=draw.law.log_mass(draw.lower, draw.upper), subject=draw.name, **draw.place))
    editor.integrated[draw.name] = count
    group = group_of(editor.rewrite(lambda statement: replacement if statement is draw else [statement]), discrete)
    return by_plan(group, MOST_CELLS_TO_MERGE, most_terms=TERMS_FOR_A_ROW * rows)


def _within(draw: Draw, point: Expr) -> Expr:
    """The standard value that has the point's rank between the effect's bounds, taken from the nearer tail."""
    if not draw.bounds:
        return point
    below, above = (
        draw.law.formula(f"phi({sign} * (end - mu) / sigma(tau))", end=end) if end else ZERO
        for end, sign in ((draw.lower, 1), (draw.upper, -1))
    )
    return formula(
        "probit(min2(below + mass * phi(z), 0.5)) - probit(min2(above + mass * phi(-z), 0.5))",
        below=below,
        above=above,
        mass=call("exp", draw.law.log_mass(draw.lower, draw.upper)),
        z=point,
    )
