"""Model to Model. A style is a list of passes; all of them keep the posterior."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Draw, Model, Relation, Role, is_writer
from bugs2x.passes.bounds import bounds
from bugs2x.passes.centring import centring, other_centring
from bugs2x.passes.complete import complete
from bugs2x.passes.constraints import constraints
from bugs2x.passes.cuts import cuts
from bugs2x.passes.dirichlet import dirichlet
from bugs2x.passes.eliminate import eliminate
from bugs2x.passes.hoist import hoist
from bugs2x.passes.links import links
from bugs2x.passes.ordering import ordering
from bugs2x.passes.parameters import declare_bounds, declare_fixed_bounds, join_parameters, own_variables, untie
from bugs2x.passes.prune import prune
from bugs2x.passes.rejection import rejection
from bugs2x.passes.scales import scales
from bugs2x.passes.staging import Staged, stage
from bugs2x.passes.zero_sums import zero_sums
from bugs2x.passes.zeros import guard_counts, guard_products

Style = Literal["literal", "idiomatic", "fast"]
Pass = Callable[[Model], Model]


def vectorise(model: Model) -> Model:
    return replace(model, vectorised=True)


PASSES: tuple[Pass, ...] = (
    prune,
    cuts,
    rejection,
    ordering,
    complete,
    constraints,
    dirichlet,
    guard_products,
    scales,
    links,
    bounds,
    guard_counts,
    eliminate,
    centring,
    zero_sums,
    hoist,
    join_parameters,
    untie,
    own_variables,
    declare_bounds,
    own_variables,
    prune,
    vectorise,
)
OPTIONAL: set[Pass] = {scales, links, centring, vectorise}
"""What the literal style goes without."""
FOR_PYMC: dict[Pass, Pass] = {declare_bounds: declare_fixed_bounds}


def prepare(model: Model, target: str, style: Style, outputs: Sequence[str], *, flip_centring: bool = False) -> Staged:
    variants = (FOR_PYMC if target == "pymc" else {}) | ({centring: other_centring} if flip_centring else {})
    model = replace(model, outputs={name: name for name in outputs})
    for rewrite in PASSES:
        if style != "literal" or rewrite not in OPTIONAL:
            model = variants.get(rewrite, rewrite)(model)
    return stage(model)


def results_of(model: Model) -> list[str]:
    """What a written program reports: the unknown stochastic nodes, and the logical ones that no density reads."""
    graph = Graph.of(model)
    densities = [draw for draw in model.of_kind(Draw) if draw.role is not Role.SIMULATED]
    working, random = graph.above(densities), graph.random()
    reported = (
        relation.name
        for relation in model.of_kind(Relation)
        if is_writer(relation)
        and (
            isinstance(relation, Draw)
            or not graph.children[relation]
            or (relation in random and relation not in working and not _feeds_draw(graph, relation))
        )
    )
    return [name for name in dict.fromkeys(reported) if model.variables[name].users]


def _feeds_draw(graph: Graph, relation: Relation) -> bool:
    return any(isinstance(child, Draw) for child in graph.children[relation])
