"""JAGS's observed functions become what they say about their argument: dinterval and dround bound it, dsum fixes it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Access, Graph, depends_on, sources
from bugs2x.analysis.inlining import row_of
from bugs2x.analysis.model import Define, Draw, Editor, Model, Require, Role, Statement, Term, stem_of
from bugs2x.analysis.oracle import log_density
from bugs2x.analysis.roles import assign_roles
from bugs2x.language.algebra import ONE, ZERO, affine, both, minus, names_in, substitute
from bugs2x.language.formulas import call, extents, formula
from bugs2x.language.laws import Law
from bugs2x.passes.bounds import indicator, narrowed, normaliser
from bugs2x.reading.syntax import Comments, Expr, Ref

Interval = tuple[Expr | None, Expr | None, Expr | None]
"""When it applies, and its ends."""


def constraints(model: Model) -> Model:
    for constraint in model.of_kind(Draw):
        if constraint.law.distribution.value:
            model = _absorb(model, constraint)
    return model


def _absorb(model: Model, constraint: Draw) -> Model:
    is_sum = constraint.law.name == "dsum"
    terms = affine(constraint.law.args[0])[0] if is_sum else {constraint.law.args[0]: 1}
    node = next((term for term, factor in reversed(terms.items()) if factor == 1), None)
    if not isinstance(node, Ref):
        return model
    draws = sources(model, Access(node, constraint.loops))
    is_partly_data = model.variables[node.name].starts_from is not None
    others = (*constraint.law.args[1:], constraint.target)
    if is_partly_data and (is_sum or depends_on(model, Graph.of(model).random(), constraint.loops, *others)):
        return model
    replaced: dict[Statement, list[Statement]] = {constraint: []}
    for draw in draws:
        row = row_of(constraint, node, draw.element, draw.loops)
        if not isinstance(draw, Draw) or draw.block or not row:
            return model
        values, applies = row
        law = Law(constraint.law.name, tuple(substitute(arg, values) for arg in constraint.law.args))
        datum = substitute(constraint.target, values)
        if is_sum and (applies or draw.name in names_in(minus(law.args[0], draw.element))):
            return model
        replaced[draw] = list(_fixed_by_sum(draw, law, datum) if is_sum else _bounded(model, draw, applies, law, datum))
    return _recast(Editor(model).rewrite(lambda statement: replaced.get(statement, [statement]))) if draws else model


def _recast(model: Model) -> Model:
    """A node whose only evidence has become its bounds may now be simulated between them."""
    cast = assign_roles(model)
    freed = (
        Term(value=log_density(new), subject=new.name, **new.place)
        for old, new in zip(model.of_kind(Draw), cast.of_kind(Draw))
        if new.role is Role.SIMULATED and old.role is not Role.SIMULATED
    )
    return replace(cast, corrections=(*cast.corrections, *freed))


def _fixed_by_sum(draw: Draw, law: Law, total: Expr) -> Iterator[Statement]:
    value = minus(total, minus(law.args[0], draw.element))
    yield Define(target=draw.target, value=value, note="the observed sum leaves this no freedom", **draw.place)
    kind = "logsafe" if draw.law.distribution.discrete else "logpdf"
    yield Term(value=draw.law.apply(kind, draw.target), subject=draw.name, comments=draw.comments, **draw.place)
    yield from (*normaliser(draw), *indicator(draw))


def _intervals(law: Law, datum: Expr, discrete: bool) -> list[Interval]:
    def open_end(end: Expr) -> Expr:
        return formula("int(floor(end)) + 1", end=end) if discrete else end

    def closed_end(end: Expr) -> Expr:
        return formula("int(floor(end))", end=end) if discrete else end

    if law.name == "dround":
        ends = (law.formula(f"y {sign} 0.5 * 10^-digits", y=datum) for sign in "-+")
        return [(None, open_end(next(ends)), closed_end(next(ends)))]
    (last,) = extents(law.args[1])
    cases: list[Interval] = [
        (call("==", datum, ZERO), None, closed_end(law.formula("c[1]"))),
        (call("==", datum, last), open_end(law.formula("c[length(c)]")), None),
    ]
    if last != ONE:
        between = formula("y > 0 && y < last", y=datum, last=last)
        cases.append((between, open_end(law.formula("c[y]", y=datum)), closed_end(law.formula("c[y + 1]", y=datum))))
    return cases


def _bounded(model: Model, draw: Draw, applies: Expr | None, law: Law, datum: Expr) -> Iterator[Statement]:
    yield from normaliser(draw)
    parts = [
        replace(narrowed(draw, lower, upper), guard=both(both(draw.guard, applies), when), bounding="restricts")
        for when, lower, upper in _intervals(law, datum, draw.law.distribution.discrete)
    ]
    if applies:
        parts.append(replace(draw, guard=both(draw.guard, call("not", applies)), bounding="restricts"))
    filled = [part for part in parts if model.data is None or facts_of(model).domain(part).size]
    if len(filled) == 1 and filled[0].guard != draw.guard:
        name = stem_of(draw.name)
        message = f"every unobserved {name} must be bounded on the side that this program was made for"
        extra = [step for step in filled[0].nest() if isinstance(step, Expr) and step not in draw.nest()]
        yield Require(condition=reduce(lambda a, b: call("&&", a, b), extra), message=message, **draw.place)
        parts = [replace(filled[0], guard=draw.guard)]
    for n, part in enumerate(parts):
        yield replace(part, comments=Comments()) if n else part
