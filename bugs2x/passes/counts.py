"""Dirichlet probabilities that have only counts below them are integrated out, and drawn back from their posterior."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from bugs2x.analysis.graph import Graph, depends_on
from bugs2x.analysis.model import Define, Draw, Editor, Model, Role, Statement, Term
from bugs2x.analysis.ranges import Ranges
from bugs2x.language.algebra import ONE, Counter, Loop, Over, rename
from bugs2x.language.formulas import formula
from bugs2x.language.laws import Law
from bugs2x.passes.collapse import evidence_for
from bugs2x.passes.links import is_simplex
from bugs2x.reading.syntax import Ref

CATEGORY = Counter("_k")


def collapse_counts(model: Model) -> Model:
    for draw in model.of_kind(Draw):
        if (draw.law.name, draw.role) == ("ddirch", Role.PARAMETER) and (counts := _counts_below(model, draw)):
            model = _collapsed(model, draw, counts)
    return model


def _counts_below(model: Model, draw: Draw) -> list[Draw]:
    """None unless each takes one whole vector as it is, and the data say which."""
    graph, alpha = Graph.of(model), draw.law.args[0]
    random, evidence = graph.random(), evidence_for(model, graph, draw)

    def is_count(child: Draw) -> bool:
        return (
            child.law.name in ("dcat", "dmulti")
            and (child.role is Role.OBSERVED and not child.bounds)
            and isinstance(p := child.law.args[0], Over)
            and isinstance(p.body, Ref)
            and (p.body.name == draw.name and is_simplex(model, p, child))
            and not depends_on(model, random, (*child.loops, *p.loops), *p.body.indices, *child.law.args[1:])
        )

    counts = [child for child in evidence if isinstance(child, Draw) and is_count(child)]
    above = graph.above([draw], lambda statement: isinstance(statement, Define))
    is_plain = model.writers[draw.name] == [draw] and all(
        s.role is Role.PARAMETER for s in above if isinstance(s, Draw)
    )
    is_valid = not depends_on(model, random, draw.loops, alpha) or Ranges(model).holds(formula("min(a) > 0", a=alpha))
    return counts if counts == evidence and is_plain and is_valid and isinstance(alpha, Over) else []


def _collapsed(model: Model, draw: Draw, counts: list[Draw]) -> Model:
    editor = Editor(model)
    sums = {draw.name: editor.add_like(draw.name, f"{draw.name}.posterior")}
    posterior, alpha = Law("ddirch", (rename(draw.target, sums),)), draw.law.args[0]

    def by_category(owner: Draw, cells: Over, values: Over) -> Define:
        loops = (*owner.loops, Loop(CATEGORY.name, ONE, cells.loops[0].length))
        target, value = rename(cells.at(CATEGORY), sums), values.at(CATEGORY)
        return Define(target=target, value=value, adds=owner is not draw, **replace(owner, loops=loops).place)

    def new_statements() -> Iterator[Statement]:
        assert isinstance(draw.target, Over) and isinstance(alpha, Over)
        yield by_category(draw, draw.target, alpha)
        for child in counts:
            cells = child.law.args[0]
            assert isinstance(cells, Over)
            if isinstance(child.target, Over):
                yield by_category(child, cells, child.target)
            else:
                yield Define(target=rename(cells.at(child.target), sums), value=ONE, adds=True, **child.place)
        ratio = "sum(loggam(b) - loggam(a)) - loggam(sum(b)) + loggam(sum(a))"
        value = formula(ratio, a=alpha, b=posterior.args[0])
        yield Term(value=value, subject=draw.name, note=f"{draw.name} is integrated out", **draw.place)
        note = f"{draw.name} is drawn from its conjugate posterior"
        yield Define(target=draw.target, value=posterior.draw(), comments=draw.comments, note=note, **draw.place)

    editor.corrections.append(Term(value=posterior.apply("logpdf", draw.target), subject=draw.name, **draw.place))
    return editor.rewrite(lambda s: new_statements() if s is draw else [] if s in counts else [s])
