"""The table of `check`: each node's type, shape, role and treatment."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.lints import lints
from bugs2x.analysis.model import Draw, Model, Relation, Role, Statement
from bugs2x.errors import Unsupported
from bugs2x.inputs import Loaded
from bugs2x.passes import prepare
from bugs2x.passes.constraints import constraints
from bugs2x.results.text import table
from bugs2x.targets.bugs.expressions import text_of
from bugs2x.targets.program import TITLES

TREATMENTS = {
    "data": "read from the data",
    "constant": "computed once",
    "derived": "computed from the nodes above it",
    Role.OBSERVED: "a term of the likelihood",
    Role.PARAMETER: "sampled",
    Role.SIMULATED: "drawn forwards, after sampling",
    Role.CENSORED: "its range is a term of the likelihood; drawn back",
    Role.SUMMED: "summed out, and drawn back",
}


@dataclass(frozen=True)
class Node:
    """The elements of one variable that have one role."""

    name: str
    type: str
    shape: str
    role: str
    elements: int | None
    """None without data."""
    treatment: str


@dataclass(frozen=True)
class Report:
    dialect: str
    nodes: list[Node]
    remarks: list[str]

    def __str__(self) -> str:
        roles = Counter(node.name for node in self.nodes)
        rows = [["node", "type", "shape", "role", "treatment"]]
        for node in self.nodes:
            count = f" ({node.elements})" if roles[node.name] > 1 and node.elements is not None else ""
            rows.append([node.name, node.type, node.shape, node.role + count, node.treatment])
        return "\n".join([table(rows, left=range(len(rows[0]))), "", f"Read as {TITLES[self.dialect]}.", *self.remarks])

    __repr__ = __str__


def report(loaded: Loaded) -> Report:
    model = loaded.model
    remarks, reworked = [], set[str]()
    for target in ("stan", "pymc"):
        try:
            staged = prepare(model, target, "idiomatic", [])
        except Unsupported as refusal:
            remarks.append(f"{TITLES[target]} cannot take this model: {refusal.message}.")
        else:
            reworked |= staged.stage_of.keys()
            remarks += [treatment for treatment in staged.model.treatments if treatment not in remarks]
    remarks += lints(model, loaded.unused)
    model = constraints(model)
    random = Graph.of(model).random()
    nodes = [node for name, v in model.variables.items() if v.users for node in _nodes(model, name, random, reworked)]
    return Report(model.dialect, nodes, remarks)


def _nodes(model: Model, name: str, random: set[Statement], reworked: set[str]) -> Iterator[Node]:
    variable, facts = model.variables[name], facts_of(model)
    by_role: dict[str, list[Relation]] = {}
    for relation in model.of_kind(Relation):
        if relation.name == name:
            role = relation.role if isinstance(relation, Draw) else "derived" if relation in random else "constant"
            by_role.setdefault(role, []).append(relation)
    draws = [relation for relations in by_role.values() for relation in relations if isinstance(relation, Draw)]
    is_discrete = all(draw.law.distribution.discrete for draw in draws) if draws else variable.integer
    sizes = map(str, facts.shape(name)) if model.data is not None else (text_of(size) for size in variable.sizes)
    shape = " x ".join(sizes) or "scalar"
    for role, relations in by_role.items() or {"data": []}.items():
        count = None if model.data is None else int(facts.written_by(name, relations).sum())
        treatment = TREATMENTS[role] + (", non-centred" if role is Role.PARAMETER and f"{name}.raw" in reworked else "")
        yield Node(name, "discrete" if is_discrete else "continuous", shape, str(role), count, treatment)
