"""JAGS's dinterval, dround and dsum for OpenBUGS: as censoring where they mean that, and else as constraints."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bugs2x.analysis.graph import Access, sources
from bugs2x.analysis.model import Define, Draw, Model, Role, Statement
from bugs2x.analysis.roles import simulation
from bugs2x.language.algebra import ONE, affine, minus, names_in
from bugs2x.language.formulas import call, extents
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Expr, Ref
from bugs2x.targets.bugs.densities import conditions
from bugs2x.targets.bugs.draft import Draft, constraint, term
from bugs2x.targets.bugs.vocabulary import can_censor

NO_BOUND = 1e100
Changes = dict[Statement, list[Statement]]


def observables(draft: Draft) -> Model:
    changes: Changes = {}
    for draw in draft.model.of_kind(Draw):
        if draw.law.distribution.value and not draft.for_jags:
            if draft.seen(draw).any():
                absorb = _as_difference if draw.law.name == "dsum" else _as_censoring
                changes |= absorb(draft, draw, changes) or {draw: list(_as_constraint(draft, draw))}
            else:
                changes[draw] = [simulation(draw)]
    return draft.rewrite(lambda statement: changes.get(statement, [statement]))


def _partner(draft: Draft, observed: Draw, node: Expr, changes: Changes) -> Draw | None:
    """The statement that draws just the elements of the node that the observation is about, with the same counters."""
    found = sources(draft.model, Access(node, observed.loops)) if isinstance(node, Ref) else []
    if len(found) != 1 or not isinstance(draw := found[0], Draw) or draw in changes or draw.bounds:
        return None
    aligned = _aligned(draw, observed)
    return draw if (aligned.loops, aligned.target) == (observed.loops, node) else None


def _aligned(draw: Draw, observed: Draw) -> Draw:
    return draw.with_counters(dict(zip(draw.counters, observed.counters)))


def _as_censoring(draft: Draft, observed: Draw, changes: Changes) -> Changes:
    node, *others = observed.law.args
    draw = _partner(draft, observed, node, changes)
    if not (draw and can_censor(draw.law) and draft.seen(observed).all() and draft.is_fixed(observed.loops, *others)):
        return {}
    if observed.law.name == "dround" and not draw.law.distribution.discrete:
        lower, upper = (observed.law.formula(f"y {sign} 0.5 * 10^-digits", y=observed.target) for sign in "-+")
        ends: tuple[Expr | None, Expr | None] = (lower, upper)
    elif observed.law.name == "dinterval" and draft.facts:
        ends = _interval(draft, observed, draw)
    else:
        return {}
    note = f"the range that {observed.name} gives it"
    censored = replace(_aligned(draw, observed), lower=ends[0], upper=ends[1], bounding="censors", note=note)
    return {observed: [], draw: [censored]}


def _interval(draft: Draft, observed: Draw, draw: Draw) -> tuple[Expr | None, Expr | None]:
    """The cut points themselves if every censored element is beyond the same one, and else columns of data."""
    law, loops = observed.law, observed.loops
    is_count, unseen = draw.law.distribution.discrete, ~draft.seen(draw)
    codes, last = draft.values(observed.target, loops), draft.values(extents(law.args[1])[0], loops)

    def cut(index: str, *, opens: bool) -> Expr:
        """The open end of the range of a count is the next whole number."""
        text = f"floor(c[{index}]){' + 1' if opens else ''}" if is_count else f"c[{index}]"
        return law.formula(text, y=observed.target)

    def column(index: str, absent: np.ndarray, limit: Expr | None, sign: int) -> Expr:
        widest = draft.values(limit, loops) if limit else np.nan
        widest = np.where(np.isnan(widest), sign * (2**31 - 2 if is_count else NO_BOUND), widest)
        values = np.where(absent, widest, draft.values(cut(index, opens=sign < 0), loops))
        return draft.datum(f"{draw.name}.{'lower' if sign < 0 else 'upper'}", loops, values)

    if (codes == last)[unseen].all():
        return cut("length(c)", opens=True), None
    if (codes == 0)[unseen].all():
        return None, cut("1", opens=False)
    support = _aligned(draw, observed).law
    return column("y", codes == 0, support.lower, -1), column("y + 1", codes == last, support.upper, 1)


def _as_difference(draft: Draft, observed: Draw, changes: Changes) -> Changes:
    """OpenBUGS moves one node at a time, which a fixed sum forbids, so one term becomes what the others leave."""
    (total,) = observed.law.args
    for node, factor in reversed(affine(total)[0].items()):
        draw, others = _partner(draft, observed, node, changes), minus(total, node)
        if factor != 1 or not draw or draft.seen(draw).any() or not draft.seen(observed).all():
            continue
        if draw.name in names_in(*draw.law.args) or node in affine(others)[0]:
            continue
        aligned = _aligned(draw, observed)
        law, within = aligned.law, node
        for clamp, end in (("max2", law.lower), ("min2", law.upper)):  # OpenBUGS dies on an invalid argument
            within = call(clamp, within, end) if end else within
        note = f"the observed sum {observed.name} leaves this no freedom"
        rest = Define(target=node, value=minus(observed.target, others), comments=draw.comments, note=note)
        density = term(aligned, law.formula(law.distribution.logpdf, x=within), f"its density, {law.name}")
        valid = constraint(aligned, conditions(draft, aligned), f"keeps {draw.name} in its support")
        return {observed: [], draw: [replace(rest, **aligned.place), density, *valid]}
    raise draft.refusal(f"this observed sum, {observed.name}", observed)


def _as_constraint(draft: Draft, draw: Draw) -> Iterator[Statement]:
    value = draw.law.formula(draw.law.distribution.value)
    if draw.law.name == "dinterval" and extents(draw.law.args[1]) == [ONE]:
        yield replace(draw, law=Law("dbern", (draw.law.formula("t > c[1]"),)), note="dinterval, with one cut point")
    elif draw.role is Role.OBSERVED:
        for check in constraint(draw, [call("equals", draw.target, value)], f"{draw.name} is {draw.law.name}"):
            yield replace(check, comments=draw.comments)
    else:
        raise draft.refusal(f"{draw.law.name} on {draw.name}, which is only partly observed", draw)
