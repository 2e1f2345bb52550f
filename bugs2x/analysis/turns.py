"""Counts the turns of nested loops without laying them out, so that a vast model is refused before it fills memory."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bugs2x import limits
from bugs2x.analysis.evaluate import ONE_ROW, Frame
from bugs2x.analysis.facts import Facts
from bugs2x.analysis.graph import reads, written
from bugs2x.analysis.model import Model, Relation, Statement
from bugs2x.errors import BadInput
from bugs2x.language.algebra import Loop, Over, bounds_of, free_counters, needed_loops, walk

ROWS_AT_ONCE = 100_000


def check_turns(model: Model) -> None:
    facts = Facts(model)
    nests = {loops: statement for statement in model.statements for loops in _nests(statement) if loops}
    for loops, statement in nests.items():
        try:
            limits.TURNS.check(_turns(facts, ONE_ROW, loops), "this range", loops[-1].upper.span)
        except limits.PastLimit as error:
            error.span = error.span or statement.span
            raise
        except BadInput:
            continue  # a bound that has no value yet; if it never gets one, a later check says so


def _nests(statement: Statement) -> Iterator[tuple[Loop, ...]]:
    """`mean(x[])` in a loop is one slice, and `mean(x[i, ])` one for each turn."""
    if isinstance(statement, Relation):
        yield written(statement).loops
    for access in reads(statement):
        slices = (loop.counter for loop in access.loops[len(statement.loops) :])
        yield needed_loops({*slices, *free_counters(access.ref)}, access.loops)
    yield from (
        part.loops for part in walk(*statement.expressions) if isinstance(part, Over) and not free_counters(part)
    )


def _turns(facts: Facts, frame: Frame, loops: tuple[Loop, ...]) -> float:
    """Of the innermost loop, over all the rows. The count stops once it is past the limit."""
    outer, inner = loops[0], loops[1:]
    lower, lengths = facts.ranges(outer, frame)
    ends, total = np.cumsum(lengths), int(lengths.sum())
    if not (inner and total):
        return total
    if frame.size == 1 and outer.counter not in free_counters(*bounds_of(inner)):
        return total * _turns(facts, frame, inner)
    count = 0.0
    for start in range(0, total, ROWS_AT_ONCE):
        turns = np.arange(start, min(total, start + ROWS_AT_ONCE))
        rows = np.searchsorted(ends, turns, side="right")
        counter = turns + (lower + lengths - ends)[rows]
        count += _turns(facts, Frame(len(rows), frame.take(rows).columns | {outer.counter: counter}), inner)
        if count > limits.TURNS.most:
            break
    return count
