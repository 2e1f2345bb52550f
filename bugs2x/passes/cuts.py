"""`cut` changes nothing where no evidence lies below it. Elsewhere the model has no joint density."""

from __future__ import annotations

from bugs2x.analysis.graph import Graph, depends_on
from bugs2x.analysis.model import Draw, Editor, Model, Role
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import calls_in, rewrite
from bugs2x.reading.syntax import Call, Expr


def cuts(model: Model) -> Model:
    found = [(s, call) for s in model.statements for call in calls_in(*s.expressions) if call.name == "cut"]
    if not found:
        return model
    graph = Graph.of(model)
    evidence = [draw for draw in model.of_kind(Draw) if draw.role in (Role.OBSERVED, Role.CENSORED)]
    informed, random = {*evidence, *graph.above(evidence)}, graph.random()
    for statement, call in found:
        if statement in informed and depends_on(model, random, statement.loops, call):
            raise Unsupported(
                "this cut stops data from informing a node above it, which no joint density does",
                call.span,
                "fit the model above the cut first, and then the rest to each of its draws; or run it in OpenBUGS",
            )

    def uncut(expr: Expr) -> Expr:
        return expr.args[0] if isinstance(expr, Call) and expr.name == "cut" else expr

    return Editor(model).rewrite(lambda statement: [statement.map(lambda expr: rewrite(expr, uncut))])
