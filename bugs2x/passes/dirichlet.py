"""A Dirichlet with zeros in its parameter, or of varying length, is normalised gamma variables, not a simplex type."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Define, Draw, Editor, Model, Role, Statement, Term
from bugs2x.language.algebra import ONE, ZERO, Counter, Over, both, bounds_of, free_counters, position, rename
from bugs2x.language.formulas import call, formula
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Comments


def dirichlet(model: Model) -> Model:
    editor = Editor(model)

    def rule(statement: Statement) -> Iterator[Statement]:
        if not isinstance(statement, Draw) or statement.law.name != "ddirch" or statement.role is Role.OBSERVED:
            yield statement
            return
        draw = statement
        assert isinstance(draw.target, Over) and isinstance(draw.law.args[0], Over)
        loop = replace(draw.block[0], counter="_k")
        at = position(Counter("_k"), loop.lower)
        alpha, rows = draw.law.args[0].at(at), (*draw.loops, loop)
        cells = replace(draw, loops=rows, target=draw.target.at(at), comments=Comments())
        facts = facts_of(model)
        has_zeros = model.data is not None and bool((facts.column(alpha, facts.domain(cells)) == 0).any())
        is_ragged = not draw.is_rectangular or bool(free_counters(*bounds_of(draw.block)))
        if not has_zeros and not (is_ragged and draw.role is Role.PARAMETER):
            yield draw
            return
        name = editor.add_like(
            draw.name, f"{draw.name}.gamma", note=f"normalised, these have the Dirichlet law of {draw.name}"
        )
        gamma, gammas = rename(cells.target, {draw.name: name}), rename(draw.target, {draw.name: name})
        positive = call(">", alpha, ZERO) if has_zeros else None
        yield replace(
            cells,
            target=gamma,
            law=Law("dgamma", (alpha, ONE)),
            guard=both(draw.guard, positive),
            comments=draw.comments,
        )
        if positive:
            yield Define(
                target=gamma, value=ZERO, loops=rows, guard=both(draw.guard, call("not", positive)), span=draw.span
            )
        yield Define(target=cells.target, value=call("/", gamma, call("sum", gammas)), **cells.place)
        editor.inverses.append(Define(target=gamma, value=cells.target, **cells.place))
        if draw.role is Role.PARAMETER:
            total = "(sum(alpha > 0) - 1) * log(sum(g)) - logpdf(sum(g), dgamma(sum(alpha), 1))"
            editor.corrections.append(
                Term(value=formula(total, g=gammas, alpha=draw.law.args[0]), subject=draw.name, **draw.place)
            )

    return editor.rewrite(rule)
