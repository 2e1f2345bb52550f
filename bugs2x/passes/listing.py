"""An expression at chosen rows only: what varies from row to row and is fixed becomes a column of new data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bugs2x.analysis.evaluate import Evaluator, Frame
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.inlining import NotInlinable, inlined
from bugs2x.analysis.model import Array, Define, Editor, Model, Relation, stem_of
from bugs2x.analysis.types import is_integer
from bugs2x.language.algebra import (
    ONE,
    Counter,
    Loop,
    Over,
    calls_in,
    free_counters,
    map_children,
    names_in,
    needed_loops,
    position,
    refs_in,
)
from bugs2x.language.formulas import array_rank
from bugs2x.language.functions import FUNCTIONALS
from bugs2x.reading.syntax import Call, Expr, Ref

ROW = Counter("_c")
_ARITHMETIC = ("+", "-", "*", "/", "^", "xlogy", "times")


class Lister:
    """`scratch` is the model on which the evaluator works, with any variables that only it has."""

    def __init__(self, editor: Editor, scratch: Model, evaluator: Evaluator | None, stem: str) -> None:
        self.editor, self.scratch, self.evaluator, self.stem = editor, scratch, evaluator, stem
        self.random = Graph.of(scratch).random()
        self.unknown = {statement.name for statement in self.random if isinstance(statement, Relation)}
        self.unknown |= {name for name, v in scratch.variables.items() if v.starts_from in self.unknown}

    def is_fixed(self, expr: Expr) -> bool:
        return not names_in(expr) & self.unknown and all(call.name != "dummy" for call in calls_in(expr))

    def datum(self, word: str, values: Array | None, rank: int = 1, *, integer: bool = True, note: str = "") -> str:
        """Declares new data, with their sizes."""
        wish, shape = f"{self.stem}.{word}", np.shape(values) if values is not None else [None] * rank
        sizes = [Ref(self.editor.add(f"{wish}.size", data=size, integer=True, given=True)) for size in shape]
        return self.editor.add(wish, sizes, values, integer=integer, given=True, note=note)

    def listed(self, expr: Expr, loops: tuple[Loop, ...], frame: Frame | None) -> Listing:
        """The logical nodes that it reads are written out, where that saves computing rows that nothing needs."""
        facts = facts_of(self.scratch)

        def is_larger(define: Define) -> bool:
            return frame is not None and facts.domain(define).size >= max(frame.size, 2)

        return Listing(self, self.written_out(expr, loops, is_larger), frame)

    def written_out(self, expr: Expr, loops: tuple[Loop, ...], wanted: Callable[[Define], bool]) -> Expr:
        """With the definitions of those wanted random nodes that can be put in."""
        kept: set[str] = set()

        def is_put_in(relation: Relation) -> bool:
            return (
                isinstance(relation, Define)
                and relation in self.random
                and relation.name not in kept
                and not relation.adds
                and not any(call.name in FUNCTIONALS for call in calls_in(relation.value))
                and wanted(relation)
            )

        while True:
            try:
                return inlined(self.scratch, expr, loops, is_put_in)
            except NotInlinable as failure:
                kept.add(failure.name)


class Listing:
    def __init__(self, lister: Lister, expr: Expr, frame: Frame | None) -> None:
        self.lister, self.editor, self.frame = lister, lister.editor, frame
        self.count = Ref(self._add("n", [], frame and frame.size, integer=True))
        self.loop = Loop(ROW.name, ONE, self.count)
        self._columns: dict[tuple[Expr, bool], Expr] = {}
        self.value = self._of(expr, (), exact=True)

    def _add(self, word: str, sizes: list[Expr], values: object, *, integer: bool, note: str = "") -> str:
        return self.editor.add(f"{self.lister.stem}.{word}", sizes, values, integer=integer, given=True, note=note)

    def column(self, word: str, values: Array, note: str = "") -> Expr:
        return Ref(self._add(word, [self.count], values, integer=False, note=note), (ROW,))

    def _of(self, expr: Expr, inner: tuple[Loop, ...], *, exact: bool, limit: int | None = None) -> Expr:
        """`exact` keeps an integer one. `limit` is the size of the axis that it is an index of."""
        lister = self.lister
        if not free_counters(expr) - {loop.counter for loop in inner}:
            return expr
        if lister.is_fixed(expr) and not array_rank(expr):
            integer = limit is not None or (exact and is_integer(expr, lister.scratch.variables))
            if (expr, integer) not in self._columns or inner:
                self._columns[expr, integer] = self._tabulated(expr, inner, integer, limit)
            return self._columns[expr, integer]
        match expr:
            case Over(loops, body):
                ends = tuple(loop.map(lambda end: self._of(end, inner, exact=True)) for loop in loops)
                return Over(ends, self._of(body, (*inner, *loops), exact=exact))
            case Ref(name, indices):
                shape = lister.evaluator.shape(name) if lister.evaluator else [0] * len(indices)
                return replace(
                    expr, indices=tuple(self._of(i, inner, exact=True, limit=n) for i, n in zip(indices, shape))
                )
            case Call("ifelse", (test, a, b)) if lister.evaluator and self.frame and not inner:
                taken = lister.evaluator.column(test, self.frame)
                if (taken == 0).all() or (abs(taken) > 0).all():
                    return self._of(b if (taken == 0).all() else a, inner, exact=exact)
        is_arithmetic = isinstance(expr, Call) and expr.name in _ARITHMETIC
        return map_children(expr, lambda child: self._of(child, inner, exact=not is_arithmetic))

    def _tabulated(self, expr: Expr, inner: tuple[Loop, ...], integer: bool, limit: int | None) -> Expr:
        loops = needed_loops(free_counters(expr), inner)
        places = [position(Counter(loop.counter), loop.lower) for loop in loops]
        values, evaluator = None, self.lister.evaluator
        if evaluator and self.frame:
            frame = Frame(self.frame.size, self.frame.columns | {ROW.name: np.arange(self.frame.size)})
            frame = evaluator.expanded(frame, loops)
            index = (frame.columns[ROW.name], *(evaluator.whole(place, frame) - 1 for place in places))
            values = np.ones((self.frame.size, *(axis.max(initial=0) + 1 for axis in index[1:])))
            # What is not valid stands in a branch that is not taken, which array code evaluates all the same.
            values[index] = np.nan_to_num(evaluator.column(expr, frame), nan=1, posinf=np.inf, neginf=-np.inf)
            values = np.clip(np.floor(values + 1e-6), 1, limit) if limit else values
        shape = [None] * len(loops) if values is None else values.shape[1:]
        widths = [self._width(loop, width) for loop, width in zip(loops, shape)]
        named = [stem_of(ref.name.rstrip("@")) for ref in refs_in(expr)] or sorted(free_counters(expr))
        word = named[0].removeprefix("_") if named[0] != self.lister.stem else "value"
        name = self._add(word, [self.count, *widths], values, integer=integer)
        return Ref(name, (ROW, *(self._place(loop, inner) for loop in loops)))

    def _width(self, loop: Loop, width: int | None) -> Expr:
        return Ref(self._add("width", [], width, integer=True)) if free_counters(loop.length) else loop.length

    def _place(self, loop: Loop, inner: tuple[Loop, ...]) -> Expr:
        return position(Counter(loop.counter), self._of(loop.lower, inner[: inner.index(loop)], exact=True))
