"""The discrete nodes that have to be summed out together, and the density terms that depend on them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from bugs2x.analysis.graph import Graph, depends_on
from bugs2x.analysis.inlining import inlined
from bugs2x.analysis.model import Define, Draw, Editor, Model, Relation, Require, Role, Statement, Term, stem_of
from bugs2x.language.algebra import names_in, rename
from bugs2x.language.laws import split_call
from bugs2x.passes.bounds import indicator
from bugs2x.passes.parameters import flattened
from bugs2x.reading.syntax import Call, Expr


class TooWide(Exception):
    def __init__(self, names: Iterable[str], cost: float | str) -> None:
        self.names, self.cost = list(dict.fromkeys(names)), cost
        reason = cost if isinstance(cost, str) else f"that takes {cost:.2g} terms or more for each gradient"
        super().__init__(f"{stems(self.names)} cannot be summed out: {reason}")


def stems(names: Iterable[str]) -> str:
    return ", ".join(stem_of(name) for name in names)


@dataclass(frozen=True)
class Group:
    model: Model
    draws: list[Draw]
    cone: set[Statement]
    """The draws, the logical statements below them, and the densities that read those."""
    factors: list[Term]
    rest: list[Statement]
    """The statements that stay as they are."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(draw.name for draw in self.draws))

    def written_out(self, value: Expr, statement: Statement, variables: Collection[str]) -> Expr:
        """The value in terms of the variables, with no logical node in between."""

        def is_between(relation: Relation) -> bool:
            return relation in self.cone and isinstance(relation, Define) and relation.name not in variables

        value = inlined(self.model, value, statement.loops, is_between)
        if isinstance(value, Call) and value.name == "logdiffexp":  # some state may leave an interval no mass
            return Call("logdiffexp.safe", value.args)
        parts = split_call(value) if isinstance(value, Call) else None
        if not parts or parts[1] != "logpdf":
            return value
        # At a state of probability 0 the targets' own densities fail, or have no gradient.
        law, entry = parts[0], parts[0].distribution
        varying = [domain for arg, domain in zip(law.args, entry.domains) if names_in(arg) & set(variables)]
        has_holes = entry.discrete and (any(varying) or entry.upper not in ("1", "inf", "n"))
        moves_support = names_in(*filter(None, (law.lower, law.upper))) & set(variables)
        is_beyond = entry.upper == "n" and names_in(*parts[2]) & set(variables)
        return law.apply("logsafe", *parts[2]) if has_holes or moves_support or is_beyond else value


def parameters_apart(model: Model) -> Model:
    """An array that holds parameters beside functions of discrete nodes gets copies, so that it can be written out."""
    summed = [draw for draw in model.of_kind(Draw) if draw.role is Role.SUMMED]
    if not summed:
        return model
    below = Graph.of(model).below(summed, lambda statement: isinstance(statement, Define))
    editor, mixed = Editor(model), {statement.name for statement in below if isinstance(statement, Define)}

    def rule(draw: Statement) -> Iterator[Statement]:
        if not isinstance(draw, Draw) or draw.role is not Role.PARAMETER or draw.name not in mixed:
            yield draw
            return
        own = {draw.name: editor.add_like(draw.name, f"{stems([draw.name])}.sampled")}
        place = replace(draw, loops=(*draw.loops, *draw.block)).place
        yield replace(draw, target=rename(draw.target, own))
        yield Define(target=draw.element, value=rename(draw.element, own), **place)
        editor.inverses.append(Define(target=rename(draw.element, own), value=draw.element, **place))

    return editor.rewrite(rule)


def group_of(model: Model, first: Draw) -> Group:
    summed = [draw for draw in model.of_kind(Draw) if draw.role is Role.SUMMED]
    graph, cones = Graph.of(model), dict[str, set[Statement]]()
    for draw in summed:
        below = graph.below([draw], lambda statement: isinstance(statement, Define))
        cones.setdefault(draw.name, set()).update(below, [draw])
    cone = cones.pop(first.name)
    while joined := [name for name, other in cones.items() if any(isinstance(s, Term | Draw) for s in other & cone)]:
        cone = cone.union(*map(cones.pop, joined))
    factors, rest = [], []
    for statement in model.statements:
        if statement not in cone or isinstance(statement, Define | Require):
            rest.append(statement)
        elif isinstance(statement, Term):
            factors.append(statement)
        elif isinstance(statement, Draw) and statement.role is Role.PARAMETER:
            free, *terms = _freed(model, statement, cone)
            rest.append(free)
            factors += [term for term in terms if isinstance(term, Term)]
    return Group(model, [draw for draw in summed if draw in cone], cone, factors, rest)


def _freed(model: Model, draw: Draw, cone: set[Statement]) -> Iterator[Statement]:
    """A bound that moves with a discrete node is no longer declared, and is left to the density."""
    lower, upper = (
        end if end and depends_on(model, cone, draw.loops, end) else None for end in (draw.lower, draw.upper)
    )
    yield from flattened(replace(draw, lower=None if lower else draw.lower, upper=None if upper else draw.upper))
    yield from indicator(replace(draw, lower=lower, upper=upper))
