"""The weights of dcat and dmulti, which JAGS divides by their sum and OpenBUGS takes as they are."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from bugs2x.analysis.evaluate import ONE_ROW, Frame
from bugs2x.analysis.graph import Graph, accesses, sources
from bugs2x.analysis.model import Define, Draw, Model, Role, Statement, Term
from bugs2x.analysis.oracle import Oracle, Reference
from bugs2x.analysis.roles import simulation
from bugs2x.language.algebra import ONE, ZERO, Counter, Loop, Over, calls_in, element_of, rename
from bugs2x.language.formulas import call, formula, function_named
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Expr, Ref
from bugs2x.targets.bugs.draft import Draft, loops_for, term
from bugs2x.targets.bugs.expressions import ranges_of

TRIALS = 8
ROUNDING = 1e-9
KINKED = ("abs", "max", "min", "max2", "min2", "ifelse", "interp.lin", "sort", "ranked")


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
        p, loops = self._in_every_row(p, draw.loops)
        if self._is_piecewise(Term(value=(total := call("sum", p)), subject="", loops=loops)):
            return False
        rows = self.draft.facts.expanded(ONE_ROW, loops_for(loops, total))
        states = [self.draft.facts] if self.draft.is_fixed(loops, p) else self._states
        errors = np.array([np.abs(state.column(total, rows) - 1) for state in states])
        return bool(np.isfinite(errors).any(axis=0).all() and not (errors > ROUNDING).any())

    def _in_every_row(self, p: Expr, loops: tuple[Loop, ...]) -> tuple[Expr, tuple[Loop, ...]]:
        """A random index becomes a loop, as a few states would not reach all its values."""
        if not isinstance(p, Over) or not isinstance(p.body, Ref):
            return p, loops
        indices = list(p.body.indices)
        for axis, size in enumerate(self.draft.variables[p.body.name].sizes):
            if not self.draft.is_fixed((*loops, *p.loops), indices[axis]):
                indices[axis], loops = Counter(f"_row{axis}"), (*loops, Loop(f"_row{axis}", ONE, size))
        return replace(p, body=Ref(p.body.name, tuple(indices))), loops

    def _is_piecewise(self, total: Term) -> bool:
        """Such a sum can be 1 at every state that is tried, and something else in another region."""
        graph = Graph([*self.draft.model.statements, total], self.draft.variables)
        logical = (s for s in graph.above([total], lambda s: isinstance(s, Define)) if isinstance(s, Define))
        return any(
            (part.name in KINKED or function_named(part.name).jumps) and not self.draft.is_fixed(statement.loops, part)
            for statement in (total, *logical)
            for part in calls_in(*statement.expressions)
        )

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
