"""The weights of dcat and dmulti, which JAGS divides by their sum and OpenBUGS takes as they are."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from bugs2x.analysis.evaluate import ONE_ROW, Frame
from bugs2x.analysis.graph import accesses, sources
from bugs2x.analysis.model import Draw, Model, Role, Statement
from bugs2x.analysis.oracle import Oracle, Reference
from bugs2x.analysis.roles import simulation
from bugs2x.language.algebra import ZERO, Over, element_of, rename
from bugs2x.language.formulas import call, formula
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Expr, Ref
from bugs2x.targets.bugs.draft import Draft, loops_for, term
from bugs2x.targets.bugs.expressions import ranges_of

TRIALS = 8
ROUNDING = 1e-9


def weights(draft: Draft) -> Model:
    sums = _Sums(draft)

    def rule(draw: Statement) -> Iterator[Statement]:
        if not isinstance(draw, Draw) or (family := draw.law.name.removesuffix(".raw")) not in ("dcat", "dmulti"):
            yield draw
            return
        is_raw, (p, *size) = draw.law.name != family, draw.law.args
        if not is_raw and not draft.for_jags and not sums.is_one(p, draw):
            note = "OpenBUGS does not divide weights by their sum"
            yield replace(draw, law=Law(family, (formula("p / sum(p)", p=p), *size)), note=note)
            return
        yield replace(draw, law=Law(family, draw.law.args))
        if is_raw and draft.for_jags and not draft.is_fixed(draw.loops, p) and not sums.is_one(p, draw):
            yield from _undivided(draft, draw)

    return draft.rewrite(rule)


def _undivided(draft: Draft, draw: Draw) -> Iterator[Statement]:
    """Gives back what JAGS divides by, except for elements that are only simulated."""
    is_simulated = [part.role is Role.SIMULATED for part in draft.goal.parts_of(draw)]
    if all(is_simulated):
        return
    value = draw.law.formula("n * log(sum(p))" if draw.block else "log(sum(p))")
    if any(is_simulated):
        assert draft.facts
        mask = draft.add_mask(draw.name, ~np.isnan(draft.facts.values(draw.name)))
        value = call("*", call("min", rename(draw.target, {draw.name: mask})), value)
    yield term(draw, value, "JAGS divides weights by their sum, and OpenBUGS does not")


class _Sums:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    def is_one(self, p: Expr, draw: Draw) -> bool:
        """By construction, or else at several random states, in which every node is moved off its typical value."""
        if self._is_dirichlet(p, draw):
            return True
        if self.draft.facts is None:
            return False
        total = call("sum", p)
        rows = self.draft.facts.expanded(ONE_ROW, loops_for(draw.loops, total))
        states = [self.draft.facts] if self.draft.is_fixed(draw.loops, p) else self._states
        errors = np.array([np.abs(state.column(total, rows) - 1) for state in states])
        return bool(np.isfinite(errors).any(axis=0).all() and not (errors > ROUNDING).any())

    def _is_dirichlet(self, p: Expr, draw: Draw) -> bool:
        if not isinstance(p, Over) or not isinstance(element_of(p), Ref):
            return False
        found = sources(self.draft.model, list(accesses([p], draw.loops))[-1])
        return bool(found) and all(
            isinstance(source, Draw) and source.law.name == "ddirch" and _spans(source.target) == _spans(p)
            for source in found
        )

    @cached_property
    def _states(self) -> list[Oracle]:
        reference, rng = Reference(self.draft.goal.analysed), np.random.default_rng(0)
        return [_moderate_state(reference, rng) for _ in range(TRIALS)]


def _spans(array: Expr) -> dict[int, tuple[Expr, Expr]]:
    ranges = ranges_of(array) if isinstance(array, Over) else None
    return {axis: (loop.lower, loop.upper) for axis, loop in (ranges or {}).items()}


def _moderate_state(reference: Reference, rng: np.random.Generator) -> Oracle:
    """Draws from vague priors would overflow, so those nodes get values near 1."""
    oracle = Oracle(reference.model, rng)

    def visit(draw: Draw, rows: Frame) -> None:
        law = draw.law
        if not (law.distribution.discrete or law.upper or draw.block or draw.bounds) and law.lower in (None, ZERO):
            draw = replace(draw, law=Law("dlnorm" if law.lower else "dnorm", (ZERO, formula("4"))))
        elif law.name == "dflat" and len(draw.bounds) == 1:
            draw = replace(draw, law=Law("dnorm", (draw.bounds[0], formula("4"))))
        oracle.assign(simulation(draw), rows)

    oracle.run(reference.steps, visit)
    return oracle
