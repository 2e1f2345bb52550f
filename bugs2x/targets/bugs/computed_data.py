"""Logical nodes that have to be data: those that are also under `~`, and those that a range needs."""

from __future__ import annotations

from collections.abc import Iterator

from bugs2x.analysis.graph import accesses, sources, written
from bugs2x.analysis.model import Define, Draw, Model, Relation, Role, Statement
from bugs2x.language.algebra import Over, bounds_of, refs_in, walk
from bugs2x.targets.bugs.draft import Draft


def data_block(draft: Draft) -> set[Statement]:
    """For JAGS, with all that they are computed from."""
    needed = {*_observed(draft), *_in_ranges(draft.model)}
    return {*needed, *(s for s in draft.graph.above(needed) if isinstance(s, Define))}


def precomputed(draft: Draft) -> Model:
    """OpenBUGS has no data block, and observes only a scalar function of data. The rest joins the data file."""
    if draft.for_jags:
        return draft.model
    needed = {*_in_ranges(draft.model), *(define for define in _observed(draft) if not _is_simple(draft, define))}
    names = {define.name for define in needed}
    for define in sorted(needed, key=draft.model.statements.index):
        if draft.facts is None:
            advice = "translate it with --data, and the values are written to the data file"
            raise draft.refusal(f"the computation of {define.name}, which it needs as data", define, advice)
        draft.give(define.name, draft.facts.values(define.name))
    moved = [s for s in draft.model.of_kind(Define) if s.name in names and draft.is_fixed(s.loops, s.value)]
    for define in draft.model.of_kind(Define):
        if define.name in names and define not in moved:
            raise draft.refusal(f"{define.name}, of which some elements are computed data and others random", define)
    return draft.finish(statement for statement in draft.model.statements if statement not in moved)


def _observed(draft: Draft) -> Iterator[Define]:
    for draw in draft.model.of_kind(Draw):
        for source in sources(draft.model, written(draw)):
            if not isinstance(source, Define):
                continue
            if draft.facts:
                own, other = (draft.facts.written_by(draw.name, [each]) for each in (draw, source))
                yield from [source] if (own & other).any() else []
            elif draw.role is Role.OBSERVED and draft.is_fixed(source.loops, source.value):
                yield source


def _in_ranges(model: Model) -> Iterator[Define]:
    for relation in model.of_kind(Relation):
        slices = (expr.loops for expr in walk(*relation.expressions) if isinstance(expr, Over))
        ends = (*bounds_of(relation.loops), *relation.subscripts, *(end for s in slices for end in bounds_of(s)))
        for access in accesses(ends, relation.loops):
            yield from (source for source in sources(model, access) if isinstance(source, Define))


def _is_simple(draft: Draft, define: Define) -> bool:
    is_scalar = not any(isinstance(expr, Over) for expr in walk(define.target, define.value))
    is_vector_datum = any(draw.name == define.name and draw.block for draw in draft.model.of_kind(Draw))
    return is_scalar and not is_vector_datum and not any(draft.model.writers[ref.name] for ref in refs_in(define.value))
