"""The exact posterior of nodes that depend only on finitely many discrete states, by listing those states."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from bugs2x.analysis.cycles import is_mutual
from bugs2x.analysis.evaluate import Frame
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Array, Draw, Model, Role, Statement, Term
from bugs2x.analysis.oracle import log_density
from bugs2x.analysis.replay import Ancestry, Batch, Replay, ancestry
from bugs2x.language.algebra import calls_in

MOST_STATES = 2**18
MOST_CELLS = 10_000_000


@dataclass(frozen=True)
class States:
    values: Array
    """(state, ...)"""
    probabilities: Array


class _TooMany(Exception):
    pass


def enumerated(model: Model, names: Iterable[str]) -> dict[str, States]:
    """For those of the variables that can be had in this way."""
    if any(call.name == "cut" for statement in model.statements for call in calls_in(*statement.expressions)):
        return {}
    random = Graph.of(model).random()
    evidence = {s: _draws_in(ancestry(model, [s], _own_name(s))) for s in model.statements if _is_evidence(s)}
    groups: dict[frozenset[Draw], list[str]] = {}
    for name in names:
        draws = _draws_in(ancestry(model, wanted=[name]))
        while more := {draw for above in evidence.values() if above & draws for draw in above} - draws:
            draws |= more
        if random.intersection(model.writers[name]) and all(map(_is_listable, draws)):
            groups.setdefault(draws, []).append(name)
    return {
        name: states
        for draws, group in groups.items()
        for name, states in _solve(model, [s for s, above in evidence.items() if above & draws], group)
    }


def _is_evidence(statement: Statement) -> bool:
    if isinstance(statement, Draw):
        return statement.role is Role.OBSERVED or statement.bounding != "truncates"
    return isinstance(statement, Term)


def _own_name(statement: Statement) -> list[str]:
    """A censored node is listed itself, and the states outside its range drop out."""
    return [statement.name] if isinstance(statement, Draw) and statement.role is not Role.OBSERVED else []


def _draws_in(needed: Ancestry) -> frozenset[Draw]:
    return frozenset(statement for statement in needed.statements if isinstance(statement, Draw))


def _is_listable(draw: Draw) -> bool:
    has_end = draw.law.is_finite or draw.upper is not None
    return draw.law.distribution.discrete and has_end and not draw.block and not is_mutual(draw)


def _solve(model: Model, evidence: list[Statement], names: list[str]) -> Iterator[tuple[str, States]]:
    facts = facts_of(model)
    replay = Replay(model, ancestry(model, evidence, [*names, *(name for s in evidence for name in _own_name(s))]))
    cells = max([replay.cells, *(facts.domain(statement).size for statement in evidence)])
    listing = _Listing(replay, min(MOST_STATES, MOST_CELLS // cells))
    try:
        listing.batch.run(listing.branch)
    except _TooMany:
        return
    for statement in evidence:
        if not _own_name(statement):
            value = statement.value if isinstance(statement, Term) else log_density(statement)
            listing.weigh(listing.batch.table(value, facts.domain(statement)).sum(axis=0))
    if listing.batch.size:
        weights = np.exp(listing.log_weights - listing.log_weights.max())
        yield from ((name, States(listing.batch.draws_of(name), weights / weights.sum())) for name in names)


class _Listing:
    """The possible states of the nodes so far, as the draws of a batch."""

    def __init__(self, replay: Replay, most: int) -> None:
        self.batch, self.log_weights, self._most = Batch(replay, 1), np.zeros(1), most

    def branch(self, draw: Draw, rows: Frame) -> None:
        """Element by element, each state gives way to one for every value."""
        batch = self.batch
        for row in (rows.take(np.array([n])) for n in range(rows.size)):
            lower = np.max([batch.table(end, row)[0] for end in (draw.law.lower, draw.lower) if end], axis=0)
            upper = np.min([batch.table(end, row)[0] for end in (draw.law.upper, draw.upper) if end], axis=0)
            counts = np.maximum(np.floor(upper) - np.ceil(lower) + 1, 0)
            if not counts.sum() <= self._most:
                raise _TooMany
            parents = np.repeat(np.arange(batch.size), counts.astype(int))
            self._keep(parents)
            values = (np.ceil(lower) - np.cumsum(counts) + counts)[parents] + np.arange(len(parents))
            place = tuple(int(index[0]) for index in batch.replay.facts.places(draw.element, row))
            batch.values(draw.name)[place] = values
            self.weigh(batch.table(log_density(draw), row)[0])

    def weigh(self, log_factors: Array) -> None:
        self.log_weights = self.log_weights + log_factors
        self._keep(np.flatnonzero(np.isfinite(self.log_weights)))

    def _keep(self, states: Array) -> None:
        self.batch.keep(states)
        self.log_weights = self.log_weights[states]
