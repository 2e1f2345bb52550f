"""Dependencies between single elements, for the statements that the text alone cannot put in order."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np
import scipy

from bugs2x.analysis.evaluate import Frame
from bugs2x.analysis.facts import Facts, facts_of
from bugs2x.analysis.graph import Access, reads
from bugs2x.analysis.model import Array, Model, Relation, Statement
from bugs2x.language.algebra import ONE, Loop
from bugs2x.reading.syntax import Number


def elements_read(facts: Facts, access: Access, frame: Frame, n_outer: int) -> tuple[Frame, Array]:
    """Rows and the flat index that each reads. A random index spans its own axis."""
    shape = facts.shape(access.ref.name)
    frame = facts.expanded(frame, access.loops[n_outer:])
    for axis, index in enumerate(access.ref.indices):
        values = facts.column(index, frame)
        random = np.isnan(values)
        known = Frame(frame.size, frame.columns | {f"_axis{axis}": np.floor(values + 1e-6)}).take(~random)
        spanned = facts.expanded(frame.take(random), [Loop(f"_axis{axis}", ONE, Number(shape[axis]))])
        joined = {
            name: np.concatenate([known.columns[name], spanned.columns[name]]).astype(int) for name in known.columns
        }
        frame = Frame(known.size + spanned.size, joined)
    places = [frame.columns[f"_axis{axis}"] - 1 for axis in range(len(shape))]
    return frame, _flat(places, shape, frame.size)


def _flat(places: Sequence[Array], shape: tuple[int, ...], size: int) -> Array:
    return np.ravel_multi_index(tuple(places), shape, mode="clip") if shape else np.zeros(size, int)


def element_levels(
    relations: Sequence[Relation], model: Model
) -> tuple[dict[Relation, Array], dict[Statement, list[Statement]]]:
    """For each statement the turn, from 1, at which each element can be computed; and whom it really reads.

    Statements with an element on a cycle are left out of the turns.
    """
    facts = facts_of(model)
    owner = {relation.name: np.full(prod(facts.shape(relation.name)), -1) for relation in relations}
    frames, starts = {}, [0]
    for relation in relations:
        domain = facts.domain(relation)
        frames[relation] = Frame(domain.size, domain.columns | {"_node": starts[-1] + np.arange(domain.size)})
        starts.append(starts[-1] + domain.size)
        cells = facts.expanded(frames[relation], relation.block)
        flat = _flat(facts.places(relation.element, cells), facts.shape(relation.name), cells.size)
        owner[relation.name][flat] = cells.columns["_node"]

    pairs = [np.zeros((2, 0), int)]
    for relation in relations:
        for access in reads(relation):
            if access.ref.name in owner:
                rows, flat = elements_read(facts, access, frames[relation], len(relation.loops))
                pair = np.stack([owner[access.ref.name][flat], rows.columns["_node"]])
                pairs.append(pair[:, pair[0] >= 0])
    source, reader = np.concatenate(pairs, axis=1)
    links = scipy.sparse.csr_array((np.ones(len(source), bool), (source, reader)), shape=(starts[-1], starts[-1]))

    waiting = np.bincount(links.indices, minlength=starts[-1])
    level = np.zeros(starts[-1] + 1, int)
    ready, turn = np.flatnonzero(waiting == 0), 1
    while len(ready):
        level[ready] = turn
        freed, counts = np.unique(links[ready].indices, return_counts=True)
        waiting[freed] -= counts
        ready, turn = freed[waiting[freed] == 0], turn + 1

    levels = {
        relation: level[owner[relation.name]].reshape(facts.shape(relation.name))
        for relation, start, end in zip(relations, starts, starts[1:])
        if level[start:end].all()
    }
    parents: dict[Statement, list[Statement]] = {relation: [] for relation in relations}
    for parent, child in np.unique(np.searchsorted(starts, [source, reader], side="right") - 1, axis=1).T:
        parents[relations[child]].append(relations[parent])
    return levels, parents
