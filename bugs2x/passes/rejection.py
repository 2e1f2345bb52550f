"""A density that jumps, where simulating the model often gives the data: keep just those simulations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from bugs2x.analysis.jumps import jumps_in
from bugs2x.analysis.model import Define, Draw, Editor, Model, Role, Statement, Term
from bugs2x.analysis.oracle import Reference, log_density
from bugs2x.analysis.types import is_binary
from bugs2x.language.algebra import ONE, reduce_over
from bugs2x.language.formulas import call
from bugs2x.reading.syntax import Expr, Ref

TRIALS, LEAST_ACCEPTED = 300, 0.01


def rejection(model: Model) -> Model:
    draws = model.of_kind(Draw)
    observed = [draw for draw in draws if draw.role is Role.OBSERVED]
    can_simulate = all(
        draw.law.distribution.has_generator and draw.bounding == "truncates" and not draw.law.distribution.value
        for draw in draws
    )
    can_match = all(draw.law.distribution.discrete and not draw.block for draw in observed)
    if model.data is None or model.of_kind(Term) or not (can_simulate and can_match and jumps_in(model)):
        return model
    editor = Editor(model)

    def rule(statement: Statement) -> Iterator[Statement]:
        if isinstance(statement, Draw) and statement.role is not Role.SIMULATED:
            editor.corrections.append(Term(value=log_density(statement), subject=statement.name, **statement.place))
            yield from [] if statement in observed else [replace(statement, role=Role.SIMULATED)]
        else:
            yield statement

    if _acceptance(model, observed) < LEAST_ACCEPTED:
        return model
    name = editor.add("accepted", integer=True)
    matches = reduce(lambda a, b: call("&&", a, b), (_matches(draw, model) for draw in observed))
    test = Define(target=Ref(name), value=matches, note="a simulation is kept only if it gives the data")
    simulated = editor.rewrite(rule)
    return replace(simulated, statements=(*simulated.statements, test), accepted=name)


def _matches(draw: Draw, model: Model) -> Expr:
    is_certain = draw.law.name == "dbern" and is_binary(draw.law.args[0], model.variables)
    same = call("==", draw.law.args[0] if is_certain else draw.law.draw(draw.lower, draw.upper), draw.target)
    return reduce_over("min", draw.loops, call("ifelse", draw.guard, same, ONE) if draw.guard else same)


def _acceptance(model: Model, observed: list[Draw]) -> float:
    """0 if a simulation can have invalid arguments, at which the targets' generators stop."""
    reference, rng, total = Reference(model), np.random.default_rng(0), 0.0
    for trial in range(TRIALS):
        state = reference.simulate(rng)
        if any(
            np.isnan(state.column(draw.law.draw(), state.rows(draw))).any()
            for draw in model.of_kind(Draw)
            if not draw.block
        ):
            return 0.0
        total += np.exp(sum(map(state.log_density_of, observed)))
        if trial == TRIALS // 10 and not total:
            break
    return total / TRIALS
