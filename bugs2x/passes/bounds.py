"""Each stochastic statement becomes what its role calls for: density terms, a bounded parameter, or a random draw."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Access, Graph, depends_on, sources
from bugs2x.analysis.inlining import definition, membership, solve
from bugs2x.analysis.model import Draw, Editor, Model, Require, Role, Statement, Term, stem_of
from bugs2x.analysis.roles import simulation
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import ONE, ZERO, Counter, both, free_counters, reduce_over, substitute, walk
from bugs2x.language.formulas import call, folded
from bugs2x.reading.syntax import Call, Comments, Expr, Number, Ref

FAR = 1e100
"""The bound that a row puts on the elements that it is not about."""


def narrowed(draw: Draw, lower: Expr | None, upper: Expr | None) -> Draw:
    def tighter(name: str, a: Expr | None, b: Expr | None) -> Expr | None:
        return folded(Call(name, (a, b))) if a and b and a != b else a or b

    return replace(draw, lower=tighter("max2", draw.lower, lower), upper=tighter("min2", draw.upper, upper))


def normaliser(draw: Draw) -> Iterator[Term]:
    if draw.bounds and draw.bounding == "truncates" and (draw.law.name != "dflat" or len(draw.bounds) == 2):
        mass = draw.law.log_mass(draw.lower, draw.upper)
        yield Term(
            value=call("neg", mass), subject=draw.name, note="truncation divides by the mass that is left", **draw.place
        )


def indicator(draw: Draw) -> Iterator[Term]:
    above = draw.lower and call(">=", draw.target, draw.lower)
    if inside := both(above, draw.upper and call("<=", draw.target, draw.upper)):
        yield Term(value=call("xlogy", ONE, inside), subject=draw.name, **draw.place)


def density(draw: Draw) -> Term:
    value = draw.law.apply("logpdf", draw.target)
    return Term(value=value, subject=draw.name, comments=draw.comments, note=draw.note, **draw.place)


def bounds(model: Model) -> Model:
    editor, random = Editor(model), Graph.of(model).random()
    limits: dict[Statement, list[tuple[Expr | None, Expr | None]]] = {}
    walled, checks = set[Draw](), list[Require]()
    for draw in model.of_kind(Draw):
        if draw.role is not Role.SIMULATED:
            for parameter, lower, upper in _limits(model, draw, random, walled, checks):
                limits.setdefault(parameter, []).append((lower, upper))

    def rule(statement: Statement) -> Iterator[Statement]:
        if not isinstance(statement, Draw):
            yield statement
            return
        draw = statement
        if draw.bounding == "censors" and depends_on(model, random, draw.loops, *draw.bounds):
            message = (
                f"a bound of {draw.name} in C(,) or I(,) is unknown: "
                "OpenBUGS lets no information flow back to it, and no joint density does that"
            )
            raise Unsupported(
                message, draw.span, "use T(,) if the prior is meant to be truncated, or run it in OpenBUGS"
            )
        if not draw.law.distribution.logpdf and (draw.role is not Role.SIMULATED or draw.bounds):
            message = f"{draw.law.name} has no density in closed form, so bugs2x can only simulate from it"
            raise Unsupported(message, draw.span, "run this model in OpenBUGS")
        match draw.role:
            case Role.OBSERVED:
                yield _observation(model, draw)
                yield from normaliser(draw)
                yield from indicator(draw) if statement in walled else ()
            case Role.SIMULATED:
                yield simulation(draw)
            case Role.CENSORED:
                mass = draw.law.log_mass(draw.lower, draw.upper)
                yield Term(
                    value=mass,
                    subject=draw.name,
                    note=f"censored: only the range of {stem_of(draw.name)} is known",
                    comments=draw.comments,
                    **draw.place,
                )
                yield simulation(replace(draw, comments=Comments()))
                editor.corrections.append(
                    Term(value=call("-", density(draw).value, mass), subject=draw.name, **draw.place)
                )
            case Role.SUMMED:
                yield from (density(draw), *normaliser(draw), *indicator(draw))
                yield narrowed(draw, draw.law.lower, draw.law.upper)
            case Role.PARAMETER:
                support = (_if_finite(draw.law.lower), _if_finite(draw.law.upper))
                ends = [support, *limits.get(draw, [])] if not draw.block else []
                yield replace(
                    reduce(lambda parameter, pair: narrowed(parameter, *pair), ends, draw), bounding="restricts"
                )
                yield from normaliser(draw)

    return editor.finish([*(new for statement in model.statements for new in rule(statement)), *checks])


def _if_finite(end: Expr | None) -> Expr | None:
    """An end that is infinite at some values of the arguments cannot be declared, and is left to the density."""
    return None if end is None or any(isinstance(e, Number) and math.isinf(e.value) for e in walk(end)) else end


def _observation(model: Model, draw: Draw) -> Term:
    """The zeros and ones tricks are plain terms of the log density."""
    term, datum = density(draw), definition(model, draw.target, draw.loops)
    match draw.law.name, datum:
        case "dloglik", _:
            return replace(term, value=draw.law.args[0])
        case "dpois", Number(0):
            return replace(
                term, value=call("neg", draw.law.args[0]), note="the zeros trick: a Poisson 0 has this log probability"
            )
        case "dbern", Number(1):
            return replace(
                term, value=call("log", draw.law.args[0]), note="the ones trick: a Bernoulli 1 has this log probability"
            )
    return term


def _limits(
    model: Model, user: Draw, random: set[Statement], walled: set[Draw], checks: list[Require]
) -> Iterator[tuple[Draw, Expr | None, Expr | None]]:
    """The bounds that a statement puts on parameters: by the domains of its arguments, and by its data."""

    def parameter_of(expr: Expr) -> Draw | None:
        found = sources(model, Access(expr, user.loops)) if isinstance(expr, Ref) else []
        return (
            found[0]
            if len(found) == 1 and isinstance(found[0], Draw) and found[0].role is Role.PARAMETER and not found[0].block
            else None
        )

    for arg, domain in zip(user.law.args, user.law.distribution.domains):
        if domain and (parameter := parameter_of(arg)) and _reads_all(user, arg, parameter):
            lower = None if _is_nonnegative(parameter.lower) or _is_nonnegative(parameter.law.lower) else ZERO
            yield parameter, lower, ONE if domain == "p" else None
    if user.role is not Role.OBSERVED or user.block:
        return
    for end, is_lower in ((user.law.lower, True), (user.lower, True), (user.law.upper, False), (user.upper, False)):
        if end is None or not depends_on(model, random, user.loops, end):
            continue
        parameter = parameter_of(end)
        if parameter is None or not isinstance(end, Ref) or depends_on(model, random, user.loops, *end.indices):
            walled.add(user)
            continue
        hidden = user.with_counters({counter: f"_{counter}" for counter in user.counters})
        end = substitute(end, {counter: Counter(f"_{counter}") for counter in user.counters})
        assert isinstance(end, Ref)
        same = (call("==", a, b) for a, b in zip(end.indices, parameter.element.indices) if a != b)
        datum = hidden.target
        if condition := reduce(both, same, hidden.guard):
            datum = call("ifelse", condition, datum, Number(FAR if is_lower else -FAR))
        extreme = reduce_over("min" if is_lower else "max", hidden.loops, datum)
        own = parameter.upper or parameter.law.upper if is_lower else parameter.lower or parameter.law.lower
        if condition and not _if_finite(own):
            # A sampler works on the log of the distance from a bound, and one that is far off rounds the value away.
            is_near = call("<", call("abs", extreme), Number(FAR))
            if model.data is not None and not facts_of(model).column(is_near, facts_of(model).domain(parameter)).all():
                walled.add(user)
                continue
            message = f"every {parameter.name} must be bounded by some {user.name}, as this program was made for that"
            checks.append(Require(condition=is_near, message=message, **parameter.place))
        yield (parameter, None, extreme) if is_lower else (parameter, extreme, None)


def _is_nonnegative(end: Expr | None) -> bool:
    return isinstance(end, Number) and end.value >= 0


def _reads_all(user: Draw, arg: Expr, parameter: Draw) -> bool:
    """Whether the user has every element of the parameter as this argument."""
    assert isinstance(arg, Ref)
    if not parameter.loops:
        return arg == parameter.element
    used = [loop for loop in user.loops if loop.counter in free_counters(arg)]
    values = solve(arg, [loop.counter for loop in used], parameter.element)
    rows = replace(user, loops=tuple(used))
    return (
        values is not None
        and user.is_rectangular
        and membership(rows, arg, values, parameter.element, parameter.loops) is None
    )
