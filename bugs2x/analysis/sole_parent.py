"""Finds out whether each row of a statement reads just one element of a variable, and which."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.inlining import NotInlinable, inlined
from bugs2x.analysis.model import Array, Define, Model, Statement
from bugs2x.language.algebra import free_counters, refs_in
from bugs2x.reading.syntax import Expr, Ref


def sole_element(
    model: Model, statement: Statement, expr: Expr, name: str, through: Collection[Statement]
) -> tuple[Expr, Ref, Array] | None:
    """The expression with the definitions in `through` written out, its one reference, and each row's flat index."""
    try:
        whole = inlined(
            model, expr, statement.loops, lambda relation: isinstance(relation, Define) and relation in through
        )
    except NotInlinable:
        return None
    facts, refs = facts_of(model), {ref for ref in refs_in(whole) if ref.name == name}
    if len(refs) != 1 or not free_counters(*refs) <= set(statement.counters):
        return None
    (ref,), rows, shape = refs, facts.domain(statement), facts.shape(name)
    if any(np.isnan(facts.column(index, rows)).any() for index in ref.indices):
        return None
    flat = np.ravel_multi_index(facts.places(ref, rows), shape, mode="clip") if shape else np.zeros(rows.size, int)
    return whole, ref, flat
