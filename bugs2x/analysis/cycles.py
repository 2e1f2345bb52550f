"""OpenBUGS accepts cycles through stochastic nodes. Those of mutual bounds have a joint density, and others do not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bugs2x.analysis.elements import element_levels, elements_read
from bugs2x.analysis.evaluate import Frame
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph, accesses, components, depends_on
from bugs2x.analysis.inlining import NotInlinable, inlined
from bugs2x.analysis.model import Define, Draw, Editor, Model, Relation, Statement
from bugs2x.analysis.schedule import from_text
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import ZERO
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Call, Expr


def is_mutual(statement: Statement) -> bool:
    return isinstance(statement, Draw) and statement.bounding == "restricts"


def mutual_bounds(model: Model) -> Model:
    """Nodes that bound each other have their plain densities on the region that is left, with no normalising."""
    if model.dialect != "openbugs":
        return model
    graph, replaced = Graph.of(model), dict[Statement, Draw]()
    for group in components(model.statements, graph.parents):
        draws = [statement for statement in group if isinstance(statement, Draw)]
        if draws and not from_text(group, graph, model.variables, ()):
            restricted = {draw: _restricted(draw) for draw in draws}
            is_bounded_both_ways = all(
                any(
                    depends_on(model, set(group), d.loops, *filter(None, [getattr(d, side)]))
                    for d in restricted.values()
                )
                for side in ("lower", "upper")
            )
            if is_bounded_both_ways if model.data is None else _has_cycle(model, group):
                _refuse_others(model, group, list(restricted.values()))
                replaced.update(restricted.items())
    return Editor(model).rewrite(lambda statement: [replaced.get(statement, statement)]) if replaced else model


def _restricted(draw: Draw) -> Draw:
    if draw.law.name == "dunif":
        draw = replace(draw, law=Law("dflat", ()), lower=draw.law.args[0], upper=draw.law.args[1])
    return replace(draw, bounding="restricts")


def _has_cycle(model: Model, group: Sequence[Statement]) -> bool:
    relations = [statement for statement in group if isinstance(statement, Relation)]
    return len(element_levels(relations, model)[0]) < len(relations)


def _refuse_others(model: Model, group: Sequence[Statement], draws: Sequence[Draw]) -> None:
    is_plain = not any(draw.block or depends_on(model, set(group), draw.loops, *draw.law.args) for draw in draws)
    try:
        if is_plain and (
            model.data is None or _pairs(model, group, draws, "lower") == _pairs(model, group, draws, "upper")
        ):
            return
    except NotInlinable:
        pass
    names = ", ".join(dict.fromkeys(draw.name for draw in draws))
    raise Unsupported(
        f"there is a cycle through {names}: OpenBUGS reads each ~ in it as a full conditional, not as a density's term",
        draws[0].span,
        "write the joint prior, as a random walk, car.normal or dmnorm; bounds must be stated by both nodes",
    )


def _pairs(
    model: Model, group: Sequence[Statement], draws: Sequence[Draw], side: str
) -> set[tuple[tuple[str, int], ...]]:
    """The elements (below, above) that the bounds on one side put in order."""
    facts, names, pairs = facts_of(model), {draw.name for draw in draws}, set()
    for draw in draws:
        rows = facts.domain(draw)
        own = np.ravel_multi_index(facts.places(draw.element, rows), shape) if (shape := facts.shape(draw.name)) else 0
        rows = Frame(rows.size, rows.columns | {"_own": rows.full(np.asarray(own))})
        bound = inlined(model, getattr(draw, side) or ZERO, draw.loops, lambda r: isinstance(r, Define) and r in group)
        for condition, part in _branches(bound):
            taken = rows.take(facts.column(condition, rows) != 0)
            for access in (access for access in accesses([part], draw.loops) if access.ref.name in names):
                reader, others = elements_read(facts, access, taken, len(draw.loops))
                is_member = facts.written_by(access.ref.name, [d for d in draws if d.name == access.ref.name]).ravel()
                for one, other in zip(reader.columns["_own"].tolist(), others.tolist()):
                    if is_member[other]:
                        pairs.add(((access.ref.name, other), (draw.name, one))[:: 1 if side == "lower" else -1])
    return pairs


def _branches(expr: Expr) -> Iterator[tuple[Expr, Expr]]:
    if isinstance(expr, Call) and expr.name == "ifelse":
        yield expr.args[0], expr.args[1]
        yield from ((Call("&&", (Call("not", expr.args[:1]), when)), part) for when, part in _branches(expr.args[2]))
    else:
        yield Call("not", (ZERO,)), expr
