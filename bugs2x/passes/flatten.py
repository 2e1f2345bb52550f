"""Parameters and densities in short nested loops, or at some rows only, go into one list, which is one vector."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Define, Draw, Editor, Model, Role, Statement, Term, stem_of
from bugs2x.language.algebra import Over, free_counters, refs_in, rename, walk
from bugs2x.language.laws import Law
from bugs2x.passes.listing import ROW, Lister
from bugs2x.passes.merge import FEWEST_ROWS
from bugs2x.reading.syntax import Call, Expr, Ref

LONG_ENOUGH = 50
"""An inner loop of this many turns makes a good vector as it is."""


def flatten(model: Model) -> Model:
    return model if model.data is None else _flat_terms(_flat_parameters(model))


def _is_scattered(model: Model, statement: Statement) -> bool:
    facts = facts_of(model)
    return (
        bool(statement.guard or statement.loops[1:])
        and not any(isinstance(part, Over) for part in walk(*statement.expressions))
        and facts.domain(statement).size >= FEWEST_ROWS
        and not (statement.is_rectangular and facts.number(statement.loops[-1].length) >= LONG_ENOUGH)
    )


def _is_vector(listed: Expr) -> bool:
    """Stan picks elements along one axis only."""
    return all(sum(bool(free_counters(index)) for index in ref.indices) <= 1 for ref in refs_in(listed))


def _flat_parameters(model: Model) -> Model:
    editor, facts, graph = Editor(model), facts_of(model), Graph.of(model)

    def rule(draw: Statement) -> list[Statement]:
        if (
            not isinstance(draw, Draw)
            or (draw.role is not Role.PARAMETER or draw.block or draw.law.distribution.discrete)
            or (not _is_scattered(model, draw) or free_counters(*draw.bounds) or draw in graph.above([draw]))
        ):
            return [draw]
        rows, stem = facts.domain(draw), stem_of(draw.name)
        listing = Lister(editor, model, facts, stem).listed(draw.law.apply("rng"), draw.loops, rows)
        if not isinstance(listing.value, Call) or not _is_vector(listing.value):
            return [draw]
        slots = np.ones(facts.shape(draw.name))
        slots[facts.places(draw.element, rows)] = np.arange(rows.size) + 1
        slot = Lister(editor, model, facts, stem).datum("slot", slots)
        flat = Ref(editor.add(f"{stem}.flat", [listing.count]), (rename(draw.target, {draw.name: slot}),))
        editor.inverses.append(Define(target=flat, value=draw.target, **draw.place))
        law = Law(draw.law.name, listing.value.args)
        return [
            replace(draw, target=Ref(flat.name, (ROW,)), law=law, loops=(listing.loop,), guard=None),
            Define(target=draw.target, value=flat, **draw.place),
        ]

    return editor.rewrite(rule)


def _flat_terms(model: Model) -> Model:
    editor, facts = Editor(model), facts_of(model)

    def rule(term: Statement) -> list[Statement]:
        if not isinstance(term, Term) or not _is_scattered(model, term):
            return [term]
        lister = Lister(editor, model, facts, stem_of(term.subject))
        listing = lister.listed(term.value, term.loops, facts.domain(term))
        return [
            replace(term, value=listing.value, loops=(listing.loop,), guard=None) if _is_vector(listing.value) else term
        ]

    return editor.rewrite(rule)
