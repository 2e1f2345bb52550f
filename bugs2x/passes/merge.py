"""Rows that share their arguments are computed once, with weights: equal rows, and sufficient statistics."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.fingerprints import Fingerprints, bits, distinct
from bugs2x.analysis.model import Editor, Model, Statement, Term, stem_of
from bugs2x.analysis.ranges import Ranges
from bugs2x.language.algebra import Over, bounds_of, free_counters
from bugs2x.language.formulas import call, whole_array
from bugs2x.language.laws import Law, split_call
from bugs2x.passes.listing import Lister
from bugs2x.passes.pieces import pieces_of
from bugs2x.reading.syntax import Call, Expr, Number

FEWEST_ROWS, MOST_KEPT = 16, 0.4
"""Stan's own vectorised densities are quicker for each row, so merging has to save most of them."""


def merge(model: Model) -> Model:
    if model.data is None:
        return model
    editor, facts, prints = Editor(model), facts_of(model), [Fingerprints(model, seed) for seed in (1, 2)]

    def rule(term: Statement) -> Iterator[Statement]:
        if not isinstance(term, Term) or facts.domain(term).size < FEWEST_ROWS:
            return iter([term])
        lister = Lister(editor, model, prints[0], stem_of(term.subject))
        merged = _normal(term, lister, prints) or _normal_vectors(term, lister) or _weighted(term, lister, prints)
        return iter(merged or [term])

    return editor.rewrite(rule)


def _weighted(term: Term, lister: Lister, prints: list[Fingerprints]) -> list[Statement]:
    frame, merged = prints[0].facts.domain(term), list[Statement]()
    pieces = pieces_of(term.value, frame, lister, Ranges(lister.scratch), prints)
    if not np.isfinite(pieces.constants).all() or pieces.count > MOST_KEPT * frame.size:
        return []
    for entries in pieces.entries:
        first, back = distinct(*entries.keys)
        weights = np.bincount(back, entries.weights)
        if weights.any():
            rows = entries.frame.take(first[weights != 0])
            listing = lister.listed(entries.part.piece, (*term.loops, *entries.part.loops), rows)
            value = call("*", listing.column("weight", weights[weights != 0]), listing.value)
            merged.append(
                replace(term, value=value, loops=(listing.loop,), guard=None, note="rows that share this are merged")
            )
    return merged


def _density_of_data(term: Term, distribution: str, lister: Lister) -> tuple[Law, Expr] | None:
    """The law and the data, if the term is that distribution's log density at them."""
    found = split_call(term.value) if isinstance(term.value, Call) else None
    if not found or (found[0].name, found[1]) != (distribution, "logpdf") or not lister.is_fixed(found[2][0]):
        return None
    return found[0], found[2][0]


def _normal(term: Term, lister: Lister, prints: list[Fingerprints]) -> list[Statement]:
    """Data that have one mean and one precision enter by their number, their mean and their sum of squares."""
    if not (found := _density_of_data(term, "dnorm", lister)):
        return []
    (law, x), frame = found, prints[0].facts.domain(term)
    first, back = distinct(*(bits(each.column(arg, frame)) for each in prints for arg in law.args))
    if len(first) > MOST_KEPT * frame.size:
        return []
    data, counts = prints[0].column(x, frame), np.bincount(back)
    means = np.bincount(back, data) / counts
    listing = lister.listed(term.value, term.loops, frame.take(first))
    listed = split_call(listing.value) if isinstance(listing.value, Call) else None
    if not listed:
        return []
    squares = np.bincount(back, (data - means[back]) ** 2)
    columns = {
        word: listing.column(word, values)
        for word, values in (("count", counts), ("mean", means), ("squares", squares))
    }
    value = listed[0].formula("(count * log(tau) - tau * (squares + count * (mean - mu)^2)) / 2", **columns)
    return [replace(term, value=value, loops=(listing.loop,), guard=None, note="by sufficient statistics")]


def _normal_vectors(term: Term, lister: Lister) -> list[Statement]:
    """Vectors that all have one mean and one precision matrix enter by their number, their mean and their scatter."""
    if not (found := _density_of_data(term, "dmnorm", lister)):
        return []
    (law, x), facts = found, facts_of(lister.scratch)
    if not isinstance(x, Over) or not isinstance(law.args[1], Over) or free_counters(*law.args, *bounds_of(x.loops)):
        return []
    rows = facts.domain(term)
    data = facts.column(x.body, facts.expanded(rows, x.loops)).reshape(rows.size, -1)
    centred = data - data.mean(axis=0)

    def datum(word: str, values: np.ndarray) -> Expr:
        sizes = [Number(size) for size in values.shape]
        return whole_array(lister.editor.add(f"{lister.stem}.{word}", sizes, values, given=True), sizes)

    value = law.formula(
        "count * density - sum(P * scatter) / 2",
        count=datum("count", np.array(rows.size)),
        density=law.apply("logpdf", datum("mean", data.mean(axis=0))),
        scatter=datum("scatter", centred.T @ centred),
    )
    return [replace(term, value=value, loops=(), guard=None, note="by sufficient statistics")]
