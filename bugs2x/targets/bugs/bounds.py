"""T(,), C(,) and I(,) in the terms that the other engine has for them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bugs2x.analysis.model import Draw, Model, Role, Statement
from bugs2x.language.algebra import ONE, minus, rename
from bugs2x.language.formulas import call, formula
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Expr
from bugs2x.targets.bugs.draft import Draft, constraint, term
from bugs2x.targets.bugs.vocabulary import can_censor, can_truncate


def bounds(draft: Draft) -> Model:
    return draft.rewrite(lambda s: _bounded(draft, s) if isinstance(s, Draw) else [s])


def unbounded(draw: Draw) -> Draw:
    return replace(draw, lower=None, upper=None, bounding="truncates")


def _bounded(draft: Draft, draw: Draw) -> Iterator[Statement]:
    if _is_mutual(draft, draw):
        yield from _mutual(draft, draw)
    elif not draw.bounds:
        yield draw
    elif draw.block:
        raise draft.refusal(f"bounds on {draw.law.name}", draw)
    elif draw.bounding == "truncates" or _means_truncation(draft, draw):
        yield from _truncated(draft, replace(draw, bounding="truncates"))
    elif draft.facts and draft.seen(draw).all():
        yield replace(unbounded(draw), note="every value is observed, so its bounds say nothing")
    elif not draft.is_fixed(draw.loops, *draw.bounds):
        raise draft.refusal(
            f"the unknown bound of {draw.name} in C(,) or I(,), to which no information flows back",
            draw,
            "use T(,) if the prior is meant to be truncated, or run the model in OpenBUGS",
        )
    else:
        yield from _restricted(draft, draw)


def _is_mutual(draft: Draft, draw: Draw) -> bool:
    return draft.model.dialect == "openbugs" and any(part.bounding == "restricts" for part in draft.goal.parts_of(draw))


def _mutual(draft: Draft, draw: Draw) -> Iterator[Statement]:
    """OpenBUGS reads bounds that refer to each other as the plain densities on the region that they leave."""
    if draw.law.name == "dunif":
        draw = replace(draw, law=Law("dflat", ()), lower=draw.law.args[0], upper=draw.law.args[1])
    if draft.for_jags:
        yield from _intervals(draft, draw)
    else:
        yield unbounded(draw)
        yield from _inside(draw)


def _means_truncation(draft: Draft, draw: Draw) -> bool:
    """For censoring to be truncation, the mass between the bounds has to be constant, and no datum outside."""
    return draft.is_fixed(draw.loops, *draw.law.args, *draw.bounds) and not draft.seen(draw).any()


def _truncated(draft: Draft, draw: Draw) -> Iterator[Statement]:
    if draw.law.distribution.discrete:
        draw = _with_whole_bounds(draft, draw)
    has_fixed_bounds = draft.is_fixed(draw.loops, *draw.bounds)
    if draw.law.name == "dflat" and draw.lower and draw.upper:
        yield replace(unbounded(draw), law=Law("dunif", draw.bounds))
    elif can_truncate(draft.goal.dialect, draw.law) or (draw.law.name == "dflat" and has_fixed_bounds):
        yield draw
    else:
        if not has_fixed_bounds:
            yield from (unbounded(draw), *_inside(draw))
        else:
            yield from [unbounded(draw)] if draft.seen(draw).all() else _restricted(draft, draw)
        if draw.law.name != "dflat" and not draft.is_fixed(draw.loops, *draw.law.args, *draw.bounds):
            mass = draw.law.log_mass(draw.lower, draw.upper)
            yield term(draw, call("neg", mass), "truncation divides by the mass that is left")


def _with_whole_bounds(draft: Draft, draw: Draw) -> Draw:
    if draw.lower and not draft.is_whole(draw.lower, trusting=True):
        draw = replace(draw, lower=formula("-floor(-end)", end=draw.lower))
    if draw.upper and not draft.is_whole(draw.upper, trusting=True):
        draw = replace(draw, upper=call("floor", draw.upper))
    return draw


def _restricted(draft: Draft, draw: Draw) -> Iterator[Statement]:
    """The plain density, and the evidence that each unobserved element lies between the bounds."""
    if draft.for_jags:
        yield from _intervals(draft, draw)
    elif can_censor(draw.law):
        yield replace(draw, bounding="censors")
    elif draw.bounding == "truncates" or not draft.seen(draw).any():
        yield from (unbounded(draw), *_inside(draw))
    else:
        raise draft.refusal(f"censoring on {draw.law.name}", draw)


def _inside(draw: Draw) -> Iterator[Statement]:
    above = draw.lower and call(">=", draw.target, draw.lower)
    below = draw.upper and call("<=", draw.target, draw.upper)
    return constraint(draw, [above, below], f"keeps {draw.name} within its bounds")


def _intervals(draft: Draft, draw: Draw) -> Iterator[Statement]:
    """Each bound as an observed dinterval. Where the node itself is observed the indicator is NA, and says nothing."""
    yield unbounded(draw)
    lower = draw.lower
    if lower and draw.law.distribution.discrete:  # dinterval leaves its lower end out
        lower = minus(_with_whole_bounds(draft, draw).lower or lower, ONE)
    for side, cut, value in (("above", lower, 1), ("below", draw.upper, 0)):
        if cut:
            yield from _indicator(draft, draw, side, cut, value)


def _indicator(draft: Draft, draw: Draw, side: str, cut: Expr, value: int) -> Iterator[Statement]:
    law, wish = Law("dinterval", (draw.target, cut)), f"{draw.name}.{side}"
    indicator = Draw(target=draw.target, law=law, role=Role.OBSERVED, **draw.place)
    if not draft.seen(draw).any():
        yield from draft.observe(replace(indicator, note=f"{draw.name} lies {side} this bound"), wish, value)
        return
    values = draft.facts and np.where(np.isnan(draft.facts.values(draw.name)), value, np.nan)
    name = draft.add_like(draw.name, wish, data=values, given=True)
    note = f"in the data: {value} where {draw.name} is censored, and NA where it is observed"
    yield replace(indicator, target=rename(draw.target, {draw.name: name}), note=note)
