"""A parameter whose data are all conjugate to its prior is integrated out, and drawn back from its exact posterior.

At any one value of the parameter, prior times likelihood over posterior is what the integral comes to.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from bugs2x.analysis.graph import Graph, depends_on
from bugs2x.analysis.inlining import NotInlinable, inlined
from bugs2x.analysis.model import Define, Draw, Editor, Model, Relation, Role, Statement, Term
from bugs2x.analysis.ranges import Ranges
from bugs2x.language.algebra import ONE, ZERO, free_counters, names_in, refs_in, rename, rewrite
from bugs2x.language.formulas import folded, formula
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Call, Comments, Expr, Ref

Parts = tuple[Expr, Expr]
"""An argument as `offset + slope * parameter`."""


@dataclass(frozen=True)
class Conjugate:
    argument: str
    """The one in which the parameter stands."""
    gains: tuple[str, str]
    """What a datum `x` adds to each of the prior's two sums."""
    allows: Callable[[Parts], bool] = lambda parts: parts[0] == ZERO


@dataclass(frozen=True)
class Family:
    sums: tuple[str, str]
    """Over the prior's arguments."""
    posterior: tuple[str, str]
    """Its arguments, over the sums `u` and `v`."""
    value: str
    """At which the densities are taken. Far from the posterior they could be huge, and cancel to noise."""
    children: dict[str, Conjugate]


def _is_itself(parts: Parts) -> bool:
    return parts == (ZERO, ONE)


FAMILIES = {
    "dgamma": Family(
        ("r", "lambda"),
        ("u", "v"),
        "u / v",
        {
            "dpois": Conjugate("lambda", ("x", "slope")),
            "dexp": Conjugate("lambda", ("1", "slope * x")),
            "dgamma": Conjugate("lambda", ("r", "slope * x")),
            "dnorm": Conjugate("tau", ("0.5", "slope * (x - mu)^2 / 2")),
        },
    ),
    "dbeta": Family(
        ("a", "b"),
        ("u", "v"),
        "0.5",
        {
            "dbern": Conjugate("p", ("x", "1 - x"), _is_itself),
            "dbin": Conjugate("p", ("x", "n - x"), _is_itself),
            "dnegbin": Conjugate("p", ("r", "x"), _is_itself),
        },
    ),
    "dnorm": Family(
        ("tau * mu", "tau"),
        ("u / v", "v"),
        "u / v",
        {"dnorm": Conjugate("mu", ("tau * slope * (x - offset)", "tau * slope^2"), lambda _: True)},
    ),
}
_SPECIAL_CASES = {
    "dexp": ("dgamma", "1", "lambda"),
    "dchisqr": ("dgamma", "k / 2", "0.5"),
    "dunif": ("dbeta", "1", "1"),
}


def collapse(model: Model) -> Model:
    for draw in reversed(model.of_kind(Draw)):
        if draw.role is Role.PARAMETER and not draw.bounds and len(model.writers[draw.name]) == 1:
            model = _collapsed(model, draw) or model
    return model


def evidence_for(model: Model, graph: Graph, draw: Draw) -> list[Statement]:
    """The densities that read it, directly or through logical nodes."""
    cone = graph.below([draw], lambda statement: isinstance(statement, Define))
    stochastic = [s for s in model.statements if s in cone and not isinstance(s, Define)]
    return [s for s in stochastic if not (isinstance(s, Draw) and s.role is Role.SIMULATED)]


def _prior(law: Law) -> Law:
    if law.name not in _SPECIAL_CASES or (law.name == "dunif" and law.args != (ZERO, ONE)):
        return law
    name, *args = _SPECIAL_CASES[law.name]
    return Law(name, tuple(map(law.formula, args)))


def _collapsed(model: Model, draw: Draw) -> Model | None:
    prior, graph = _prior(draw.law), Graph.of(model)
    cone = graph.below([draw], lambda statement: isinstance(statement, Define))
    children = evidence_for(model, graph, draw)
    if prior.name not in FAMILIES or not children or model.variables[draw.name].starts_from:
        return None
    family, ranges, random, found = FAMILIES[prior.name], Ranges(model), graph.random(), {}
    for child in children:
        if not isinstance(child, Draw) or not (gains := _gains(model, draw, family, child, cone, random)):
            return None
        found[child] = gains
    above = graph.above([draw, *children], lambda statement: isinstance(statement, Define)) - {draw}
    others = [s for s in above if isinstance(s, Draw)]
    # With other effects beside it, or on its own, a sampler does as well without the longer code.
    is_worthwhile = not others or (bool(draw.loops) and not any(other.loops or other.block for other in others))
    laws = [(prior, draw), *((law, child) for child, (law, _, _) in found.items())]
    is_valid = all(
        ranges.holds(condition) or not depends_on(model, random, owner.loops, condition)
        for law, owner in laws
        for condition in law.validity(owner.target)
    )
    if not is_worthwhile or not is_valid or any(other.role is not Role.PARAMETER for other in others):
        return None
    editor = Editor(model)
    sums = [editor.add_like(draw.name, f"{draw.name}.sum{n}") for n in (1, 2)]

    def at(element: Expr, text: str) -> Expr:
        u, v = (rename(element, {draw.name: name}) for name in sums)
        return formula(text, u=u, v=v)

    posterior, value = (
        Law(prior.name, tuple(at(draw.target, text) for text in family.posterior)),
        at(draw.target, family.value),
    )

    def rule(statement: Statement) -> Iterator[Statement]:
        if statement is draw:
            for word, text in zip("uv", family.sums):
                yield Define(target=at(draw.target, word), value=prior.formula(text), **draw.place)
            for child, (_, element, gains) in found.items():
                yield from (
                    Define(target=at(element, w), value=g, adds=True, **child.place) for w, g in zip("uv", gains)
                )
            ratio = formula("a - b", a=prior.apply("logpdf", value), b=posterior.apply("logpdf", value))
            yield Term(value=ratio, subject=draw.name, note=f"{draw.name} is integrated out", **draw.place)
            note = f"{draw.name} is drawn from its conjugate posterior"
            yield Define(target=draw.target, value=posterior.draw(), comments=draw.comments, note=note, **draw.place)
        elif isinstance(statement, Draw) and statement in found:
            law, element, _ = found[statement]
            fixed = at(element, family.value)
            args = tuple(rewrite(arg, lambda expr: fixed if expr == element else folded(expr)) for arg in law.args)
            yield replace(statement, law=Law(law.name, args), comments=Comments())
        else:
            yield statement

    editor.corrections.append(Term(value=posterior.apply("logpdf", draw.target), subject=draw.name, **draw.place))
    return editor.rewrite(rule)


def _gains(
    model: Model, draw: Draw, family: Family, child: Draw, cone: set[Statement], random: set[Statement]
) -> tuple[Law, Ref, list[Expr]] | None:
    """The child's law in terms of the parameter, the element that it has, and what it adds to that element's sums."""
    conjugate = family.children.get(child.law.name)
    if not conjugate or child.role is not Role.OBSERVED or child.bounds:
        return None

    def is_between(relation: Relation) -> bool:
        return relation in cone and isinstance(relation, Define)

    try:
        law = Law(child.law.name, tuple(inlined(model, arg, child.loops, is_between) for arg in child.law.args))
    except NotInlinable:
        return None
    elements = {ref for ref in refs_in(*law.args, child.target) if ref.name == draw.name}
    others = [arg for name, arg in law.arguments.items() if name != conjugate.argument]
    if len(elements) != 1 or draw.name in names_in(*others):
        return None
    (element,) = elements
    parts = _linear(law.arguments[conjugate.argument], element)
    is_plain = free_counters(element) <= set(child.counters) and not depends_on(
        model, random, child.loops, *element.indices
    )
    if not parts or not is_plain or not conjugate.allows(parts):
        return None
    return (
        law,
        element,
        [law.formula(text, x=child.target, offset=parts[0], slope=parts[1]) for text in conjugate.gains],
    )


def _linear(expr: Expr, element: Ref) -> Parts | None:
    if element.name not in names_in(expr):
        return expr, ZERO
    if not isinstance(expr, Call) or expr.name not in ("+", "-", "*", "/", "neg"):
        return (ZERO, ONE) if expr == element else None
    inner = [parts for arg in expr.args if (parts := _linear(arg, element))]
    if len(inner) < len(expr.args):
        return None
    if expr.name in ("+", "-", "neg"):
        offset, slope = (folded(Call(expr.name, args)) for args in zip(*inner))
        return offset, slope
    (parts, (factor, other)) = inner if inner[1][1] == ZERO or expr.name == "/" else inner[::-1]
    offset, slope = (ZERO if part == ZERO else folded(Call(expr.name, (part, factor))) for part in parts)
    return (offset, slope) if other == ZERO else None
