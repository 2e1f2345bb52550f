"""Leave out what neither the density nor an output needs."""

from __future__ import annotations

from itertools import chain

from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Define, Draw, Editor, Model, Relation, Require, Role, Statement, Term


def prune(model: Model) -> Model:
    graph = Graph.of(model)
    random, wanted = graph.random(), {*model.outputs.values(), model.accepted, *chain(*model.effects.values())}

    def is_root(statement: Statement) -> bool:
        if isinstance(statement, Term) or (isinstance(statement, Draw) and statement.role is Role.OBSERVED):
            return statement in random
        if isinstance(statement, Define) or (isinstance(statement, Draw) and statement.role is Role.SIMULATED):
            return statement.name in wanted
        return isinstance(statement, Relation | Require)

    roots = list(filter(is_root, model.statements))
    needed = {*roots, *graph.above(roots)}
    return Editor(model).finish(statement for statement in model.statements if statement in needed)
