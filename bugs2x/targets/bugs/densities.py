"""Distributions that the engine lacks, built from those that it has."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bugs2x.analysis.graph import Access, sources
from bugs2x.analysis.model import Define, Draw, Model, Role, Statement
from bugs2x.language.algebra import ONE, ZERO, Loop, Over, calls_in, element_of, map_children
from bugs2x.language.distributions import DOMAINS
from bugs2x.language.formulas import call, extents, formula, function_named, whole_array
from bugs2x.language.laws import Law, is_random, split_call
from bugs2x.reading.syntax import Call, Expr, Number, Ref
from bugs2x.targets.bugs import vectors
from bugs2x.targets.bugs.draft import Draft, constraint, term
from bugs2x.targets.bugs.vocabulary import STATED_AS, has_law

FLAT = Law("dnorm", (ZERO, Number(1e-100)))
"""Constant to the last digit over any range that a model can mean, and still conjugate."""
CAUCHY = Law("dt", (ZERO, ONE, ONE))
GEOMETRIC = Law("dnegbin", (Number(0.5), ONE))


def densities(draft: Draft) -> Model:
    return draft.rewrite(lambda statement: _expressed(draft, statement))


def _expressed(draft: Draft, statement: Statement) -> Iterator[Statement]:
    if isinstance(statement, Define) and any(map(is_random, calls_in(statement.value))):
        yield from _with_noise_named(draft, statement)
    elif isinstance(statement, Draw) and not is_accepted(draft, statement):
        yield from _rebuilt(draft, statement)
    else:
        yield statement


def is_accepted(draft: Draft, draw: Draw) -> bool:
    """Whether the engine has the distribution, and takes it with these arguments and data."""
    law = draw.law
    if not has_law(draft.goal.dialect, law) or not (draft.for_jags or vectors.is_contiguous(draw.target)):
        return False
    if draw.block and (seen := draft.seen(draw)).any() and not seen.all():
        by_row = np.isnan(draft.values(call("sum", draw.target), draw.loops))
        lengths = draft.values(extents(draw.target)[0], draw.loops) ** len(draw.block)
        if lengths[by_row].sum() != (~seen).sum() and (draft.for_jags or law.name != "dmnorm"):
            return False
    if draft.for_jags:
        if law.name not in ("dpois", "dbin"):
            return True
        return not _is_fractional(draft, draw.target, draw) and (
            law.name == "dpois" or draft.is_whole(law.args[1], trusting=True)
        )
    match law.name:
        case "dmulti" | "dwish":
            return draft.is_fixed(draw.loops, law.args[1])
        case "dnegbin":
            return draft.is_whole(law.args[1], trusting=True)
        case "dt":
            return not (draft.values(law.args[2], draw.loops) < 1).any()
        case "ddirch":
            return not (draft.values(law.args[0], draw.loops) == 0).any()
    return True


def _is_fractional(draft: Draft, expr: Expr, draw: Draw) -> bool:
    return bool((draft.values(expr, draw.loops) % 1 > 0).any())


def _rebuilt(draft: Draft, draw: Draw) -> Iterator[Statement]:
    law, entry = draw.law, draw.law.distribution
    is_lacking, seen = not has_law(draft.goal.dialect, law), draft.seen(draw)
    name = STATED_AS.get(law.name, law.name)
    note = f"{draft.title} has no {name}" if is_lacking else f"{draft.title} does not take {name} like this"
    draw = replace(draw, note=note)
    generator = law.formula(entry.draw) if entry.draw and is_lacking and not draw.bounds else None
    if law.name == "dflat":
        yield replace(draw, law=FLAT, note=f"{note}; this is as flat, and needs an initial value")
    elif law.name == "dmnorm.vcov":
        yield from _expressed(draft, replace(draw, law=Law("dmnorm", (law.args[0], call("inverse", law.args[1])))))
    elif law.name in ("dmnorm", "dmt") and seen.any() and not seen.all():
        yield from vectors.through_its_mean(draft, draw, FLAT if draft.for_jags else Law("dflat", ()))
    elif law.name == "ddirch" and not seen.any():
        yield from vectors.from_gammas(draft, draw)
    elif entry.constraint == "zero sum" and not seen.any():
        yield from vectors.centred(draft, draw)
    elif is_lacking and law.is_finite and law.lower == ONE and not entry.rank and not draw.bounds:
        chances = law.formula(f"over(x, 1, {entry.upper}, exp({entry.logpdf}))")
        yield replace(draw, law=Law("dcat", (chances,)))
    elif isinstance(generator, Call) and is_random(generator):
        yield from _with_noise_named(draft, vectors.defined(draw, generator), draw.role)
    elif generator and not seen.any():
        yield from _with_noise_named(draft, vectors.defined(draw, generator))
    elif not entry.logpdf or (not seen.all() and (entry.constraint or (entry.rank and entry.discrete))):
        raise draft.refusal(name if is_lacking else f"{name} with these arguments", draw)
    else:
        yield from _written_out(draft, draw, is_observed=bool(seen.all()))


def _with_noise_named(draft: Draft, define: Define, role: Role = Role.SIMULATED) -> Iterator[Statement]:
    """Each random draw inside an expression becomes a stochastic node."""
    noise: list[Statement] = []

    def named(expr: Expr, loops: tuple[Loop, ...]) -> Expr:
        inner = (*loops, *expr.loops) if isinstance(expr, Over) else loops
        expr = map_children(expr, lambda child: named(child, inner))
        if not (isinstance(expr, Call) and is_random(expr) and (parts := split_call(expr))):
            return expr
        whole = whole_array("", extents(expr) if function_named(expr.name).rank else [])
        block = whole.loops if isinstance(whole, Over) else ()
        target = draft.node(f"{define.name}.{parts[0].name.removeprefix('d')}", loops, block)
        noise.append(Draw(target=target, law=parts[0], loops=loops, span=define.span))
        return target

    value = define.value
    if isinstance(value, Call) and is_random(value) and (parts := split_call(value)):
        law = Law(parts[0].name, tuple(named(arg, define.loops) for arg in parts[0].args))
        words = {"comments": define.comments, "note": define.note}
        own: Statement = Draw(target=define.target, law=law, role=role, **words, **define.place)  # type: ignore[arg-type]
    else:
        own = replace(define, value=named(value, define.loops))
    for statement in (own, *noise):
        if isinstance(statement, Draw) and statement.law.name.endswith(".raw"):
            statement = replace(statement, law=Law(statement.law.name.removesuffix(".raw"), statement.law.args))
        if isinstance(statement, Draw) and not has_law(draft.goal.dialect, statement.law):
            raise draft.refusal(f"a draw from {statement.law.name}", define)
        yield statement


def _written_out(draft: Draft, draw: Draw, *, is_observed: bool) -> Iterator[Statement]:
    """The formula as a term. A node that is not observed gets a stand-in prior, which the term takes out again."""
    if draw.bounds:
        raise draft.refusal(f"bounds on {draw.law.name} with these arguments", draw)
    density = draw.law.formula(draw.law.distribution.logpdf, x=draw.target)
    if is_observed:
        yield replace(term(draw, density, draw.note), comments=draw.comments)
    else:
        stand_in, log_kernel = _stand_in(draft, draw)
        yield stand_in
        yield term(draw, formula("a - sum(b)", a=density, b=log_kernel), draw.note)
    yield from constraint(
        draw, conditions(draft, draw), f"where {STATED_AS.get(draw.law.name, draw.law.name)} is defined"
    )


def _stand_in(draft: Draft, draw: Draw) -> tuple[Draw, Expr]:
    """A proper prior on the whole support, with its log density up to a constant."""
    lower, upper = (
        end if end and draft.is_fixed(draw.loops, end) else None for end in (draw.law.lower, draw.law.upper)
    )
    lower, upper = (end if end and not _may_be_infinite(end) else None for end in (lower, upper))
    note = "a stand-in, which the next term replaces"
    element = replace(draw, target=draw.element, loops=(*draw.loops, *draw.block), note=note)
    if draw.law.distribution.discrete:
        if not (isinstance(lower, Number) and lower.value >= 0):
            raise draft.refusal(f"an unobserved {draw.law.name}", draw)
        return replace(element, law=GEOMETRIC), formula("-x * log(2)", x=draw.target)
    if lower and upper:
        return replace(element, law=Law("dunif", (lower, upper))), ZERO
    return replace(element, law=CAUCHY, lower=lower, upper=upper), formula("-log1p(x^2)", x=draw.target)


def _may_be_infinite(end: Expr) -> bool:
    return any(called.name == "ifelse" for called in calls_in(end))


def conditions(draft: Draft, draw: Draw) -> Iterator[Expr]:
    """What the formula of the density takes for granted, and neither the data nor the priors ensure."""
    law = draw.law
    for value, domain in zip(law.args, law.distribution.domains):
        is_ensured = domain != "p" and _is_positive(draft, element_of(value), draw.loops)
        if domain and not is_ensured and not draft.is_fixed(draw.loops, value):
            yield call("min", formula(DOMAINS[domain][0], x=value))
    for sign, end in ((">=", law.lower), ("<=", law.upper)):
        if end and not (draft.seen(draw).all() and draft.is_fixed(draw.loops, end)):
            yield call("min", call(sign, draw.target, end))


def _is_positive(draft: Draft, expr: Expr, loops: tuple[Loop, ...]) -> bool:
    if isinstance(expr, Call):
        return expr.name == "exp"
    if not isinstance(expr, Ref) or draft.model.variables[expr.name].given:
        return False
    return all(
        any(isinstance(end, Number) and end.value >= 0 for end in (source.law.lower, source.lower))
        if isinstance(source, Draw)
        else isinstance(source, Define) and isinstance(source.value, Call) and source.value.name == "exp"
        for source in sources(draft.model, Access(expr, loops))
    )
