"""Model to Model. A style is a list of passes; all of them keep the posterior."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Array, Draw, Model, Relation, Role, is_simulation, is_writer
from bugs2x.passes.bounds import bounds
from bugs2x.passes.centring import centring, partial_centring
from bugs2x.passes.collapse import collapse
from bugs2x.passes.complete import complete
from bugs2x.passes.constraints import constraints
from bugs2x.passes.counts import collapse_counts
from bugs2x.passes.cuts import cuts
from bugs2x.passes.design import design
from bugs2x.passes.dirichlet import dirichlet
from bugs2x.passes.eliminate import eliminate
from bugs2x.passes.flatten import flatten
from bugs2x.passes.hoist import hoist
from bugs2x.passes.links import links
from bugs2x.passes.merge import merge
from bugs2x.passes.mixed import mixed
from bugs2x.passes.ordering import ordering
from bugs2x.passes.parameters import declare_bounds, declare_fixed_bounds, join_parameters, own_variables, untie
from bugs2x.passes.prune import prune
from bugs2x.passes.quadrature import quadrature
from bugs2x.passes.regression import regression
from bugs2x.passes.rejection import rejection
from bugs2x.passes.scales import scales
from bugs2x.passes.staging import Staged, stage
from bugs2x.passes.thinning import thinning
from bugs2x.passes.windows import windows
from bugs2x.passes.zero_sums import zero_sums
from bugs2x.passes.zeros import guard_counts, guard_products

Style = Literal["literal", "idiomatic", "fast"]
Pass = Callable[[Model], Model]


def vectorise(model: Model) -> Model:
    return replace(model, vectorised=True)


def witnessed(model: Model) -> Model:
    """The random choices that the passes make become outputs, so that their probabilities can be checked."""
    read = {name for term in model.corrections for name in term.names_read} - set(model.outputs.values())
    simulations = list(filter(is_simulation, model.statements))
    drawn = {*simulations, *Graph.of(model).below(simulations)}
    hidden = [name for name in sorted(read) if drawn.intersection(model.writers[name])]
    return replace(model, outputs=model.outputs | {name: name for name in hidden})


PASSES: tuple[Pass, ...] = (
    prune,
    cuts,
    rejection,
    ordering,
    complete,
    constraints,
    dirichlet,
    guard_products,
    thinning,
    collapse_counts,
    mixed,
    collapse,
    regression,
    scales,
    links,
    bounds,
    guard_counts,
    windows,
    quadrature,
    eliminate,
    merge,
    flatten,
    design,
    partial_centring,
    centring,
    zero_sums,
    hoist,
    join_parameters,
    untie,
    own_variables,
    declare_bounds,
    own_variables,
    witnessed,
    prune,
    vectorise,
)
NEED_A_RUN: set[Pass] = {quadrature, partial_centring}
"""Those that a run has to tune or to check."""
FAST: set[Pass] = {collapse_counts, mixed, collapse, regression, merge, flatten, design, *NEED_A_RUN}
LEFT_OUT: dict[Style, set[Pass]] = {
    "literal": {scales, links, centring, vectorise, *FAST},
    "idiomatic": FAST,
    "fast": set(),
}


def passes_for(target: str, style: Style, *, tuned: bool, verifiable: bool) -> list[Pass]:
    variants: dict[Pass, Pass] = {eliminate: partial(eliminate, merges=style == "fast", may_sample=target == "pymc")}
    variants |= {declare_bounds: declare_fixed_bounds} if target == "pymc" else {}
    skipped = LEFT_OUT[style] | ({quadrature} if verifiable else {witnessed}) | (set() if tuned else NEED_A_RUN)
    return [variants.get(rewrite, rewrite) for rewrite in PASSES if rewrite not in skipped]


def prepare(
    model: Model,
    target: str,
    style: Style,
    outputs: Sequence[str],
    *,
    tuning: Mapping[str, Array] | None = None,
    verifiable: bool = False,
) -> Staged:
    model = replace(model, outputs={name: name for name in outputs}, tuning=tuning)
    for rewrite in passes_for(target, style, tuned=tuning is not None, verifiable=verifiable):
        model = rewrite(model)
    return stage(model)


def density_only(staged: Staged) -> Staged:
    """For a sampler that is to give the parameters and nothing else."""
    return stage(prune(replace(staged.model, outputs={}, effects={})))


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
