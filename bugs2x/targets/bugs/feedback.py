"""Data that feed their own distribution, as in `n <- sum(y[])`. JAGS takes that for a cycle, so they get a copy."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from bugs2x.analysis.graph import Graph, components
from bugs2x.analysis.model import Draw, Model, Role, Statement
from bugs2x.analysis.schedule import from_text
from bugs2x.language.algebra import rename
from bugs2x.targets.bugs.draft import Draft


def feedback(draft: Draft) -> Model:
    if not draft.for_jags:
        return draft.model
    # To JAGS an observed node is the child of its parents like any other.
    as_nodes = {replace(s, role=Role.PARAMETER) if isinstance(s, Draw) else s: s for s in draft.model.statements}
    graph, copies = Graph(list(as_nodes), draft.variables), dict[Statement, dict[str, str]]()
    for group in components(graph.statements, graph.parents):
        members = [as_nodes[statement] for statement in group]
        observed = [s.name for s in members if isinstance(s, Draw) and s.role is Role.OBSERVED]
        if observed and not from_text(group, graph, draft.variables, ()):
            names = {name: _copy(draft, name) for name in dict.fromkeys(observed)}
            copies |= dict.fromkeys(members, names)

    def rule(statement: Statement) -> Iterator[Statement]:
        changed = statement.map(lambda expr: rename(expr, copies[statement])) if statement in copies else statement
        yield replace(changed, target=statement.target) if isinstance(statement, Draw) else changed  # type: ignore[call-arg]

    return draft.rewrite(rule) if copies else draft.model


def _copy(draft: Draft, name: str) -> str:
    return draft.add_like(name, f"{name}.copy", data=draft.facts and draft.facts.values(name), given=True)
