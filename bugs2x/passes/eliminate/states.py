"""The values that each element of a plan can have, and the cells of a factor: each row at each combination of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod

import numpy as np

from bugs2x.analysis.elements import elements_read
from bugs2x.analysis.evaluate import Frame
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.fingerprints import OUT_OF_RANGE, Fingerprints
from bugs2x.analysis.graph import Access
from bugs2x.analysis.model import Array, Define, Draw, Relation
from bugs2x.language.algebra import ZERO, Over, children, element_of, names_in
from bugs2x.passes.eliminate.factors import TooWide
from bugs2x.passes.eliminate.variables import CELL, Variables
from bugs2x.reading.syntax import Call, Expr, Ref


@dataclass(frozen=True)
class Cells:
    """A row's cells lie together, with the last element of its scope changing fastest."""

    frame: Frame
    row: Array
    first: Array
    """The first cell of each row, and then their number."""
    scope_rows: Array
    scope: Array
    """The elements that each row reads and that have several values, in order of row and then of element."""
    strides: Array
    is_partial: bool = False
    """Whether the elements outside the scope are unknown, and not just of no account."""

    def scopes(self) -> list[tuple[int, ...]]:
        ends, scope = np.searchsorted(self.scope_rows, np.arange(len(self.first))).tolist(), self.scope.tolist()
        return [tuple(scope[start:end]) for start, end in pairwise(ends)]


class States:
    def __init__(self, variables: Variables, most_cells: int) -> None:
        self.variables, self.facts, self.cells_left = variables, facts_of(variables.scratch), most_cells
        self.ids: dict[str, Array] = {}
        """The number of each element of each variable."""
        fixed: list[Array] = []
        for name in variables.names:
            shape = self.facts.shape(name)
            self.ids[name] = sum(map(len, fixed)) + np.arange(prod(shape)).reshape(shape)
            fixed.append(self.facts.values(name).ravel())
        self.pool = np.concatenate(fixed)
        """The values of an element are `pool[start : start + size]`."""
        self.pool[np.isnan(self.pool)] = OUT_OF_RANGE
        self.start, self.size = np.arange(len(self.pool)), np.ones(len(self.pool), int)
        self.level = np.zeros(len(self.pool), int)
        """For a logical element, the turn in which its values were found."""
        self.prints = [_InCells(self, seed) for seed in (1, 2)]
        self.current: Cells | None = None
        self._find_values()

    def name_of(self, element: int) -> str:
        return next(name for name, ids in self.ids.items() if ids.size and element <= ids.max())

    def elements(self, relation: Relation, frame: Frame) -> Array:
        return frame.full(self.ids[relation.name][self.facts.places(relation.element, frame)])

    def rows(self, relation: Relation) -> Frame:
        return self.facts.expanded(self.facts.domain(relation), relation.block)

    def _find_values(self) -> None:
        """In turns, as the bounds of one element may depend on the values of another."""
        pending = {}
        for relation in (*self.variables.draws, *self.variables.logical):
            frame = self.rows(relation)
            frame = frame.take(np.isnan(self.pool[self.elements(relation, frame)]))
            pending[relation] = frame, np.ones(frame.size, bool), self._reads(_inputs(relation), frame)
            self.size[self.elements(relation, frame)] = 0
        factors = self.variables.factors if self.variables.logical else []
        readers = [(f.value, self.facts.domain(f), self._reads([f.value], self.facts.domain(f))) for f in factors]
        turn = 0
        while not self.size.all():
            turn, waiting = turn + 1, np.count_nonzero(self.size == 0)
            for relation, (frame, is_left, (rows, elements)) in pending.items():
                ready = is_left & (np.bincount(rows, self.size[elements] == 0, frame.size) == 0)
                if ready.any():
                    is_left &= ~ready
                    self._settle(relation, frame.take(ready), turn)
            for value, frame, (rows, elements) in readers:
                if (is_new := (self.level[elements] == turn) & (self.size[elements] > 1)).any():
                    self._drop_impossible(value, frame.take(rows[is_new]), elements[is_new])
            if np.count_nonzero(self.size == 0) == waiting:
                raise TooWide(self._names(np.flatnonzero(self.size == 0)), "their ranges depend on each other")

    def _settle(self, relation: Relation, frame: Frame, turn: int) -> None:
        cells, elements = self.cells(_inputs(relation), frame), self.elements(relation, frame)
        columns = [self.prints[0].column(each, cells.frame) for each in _inputs(relation)]
        if isinstance(relation, Draw):
            lower = np.ceil(np.fmin.reduceat(columns[0], cells.first[:-1]) - 1e-6)
            upper = np.floor(np.fmax.reduceat(columns[1], cells.first[:-1]) + 1e-6)
            lower, upper = self._windowed(relation, elements, lower, upper)
            sizes = np.maximum(upper - lower + 1, 1)
            if not sizes.sum() <= self.cells_left:
                raise TooWide([relation.name], float(np.nan_to_num(sizes.sum(), nan=np.inf)))
            sizes = sizes.astype(int)
            values = np.arange(sizes.sum()) + np.repeat(lower - (np.cumsum(sizes) - sizes), sizes)
        else:
            is_known = ~np.isnan(columns[0])
            rows, values = np.unique(np.stack([cells.row[is_known], columns[0][is_known]]), axis=1)
            sizes, self.level[elements] = np.bincount(rows.astype(int), minlength=frame.size), turn
            other = self.prints[1].column(_inputs(relation)[0], cells.frame)
            if not sizes.all() or (columns[0].view(int) != other.view(int)).any():
                raise TooWide(
                    self._names(cells.scope) or self.variables.names[:1],
                    f"{relation.name} is a recursion on continuous nodes too",
                )
        self.start[elements], self.size[elements] = len(self.pool) + np.cumsum(sizes) - sizes, sizes
        self.pool = np.concatenate([self.pool, values])

    def _drop_impossible(self, value: Expr, frame: Frame, elements: Array) -> None:
        """A value that a factor rules out whatever the rest are, such as a negative size, must not breed more."""
        cells = self._cells(frame, np.arange(frame.size), elements, is_partial=True)
        is_impossible = self.prints[0].column(value, cells.frame) == -np.inf
        owners, states = elements[cells.row], np.arange(cells.frame.size) - cells.first[cells.row]
        for element in np.unique(owners[is_impossible]):
            start, size = self.start[element], self.size[element]
            kept = np.delete(self.pool[start : start + size], states[is_impossible & (owners == element)])
            self.pool[start : start + len(kept)], self.size[element] = kept, max(len(kept), 1)

    def _windowed(self, draw: Draw, elements: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Each element may have a window of its own within the variable's."""
        tuning, ids = self.variables.scratch.tuning or {}, self.ids[draw.name]
        if (window := tuning.get(f"{draw.name}.window")) is None:
            return lower, upper
        least, most = window.reshape(2, -1)[:, elements - ids.min()]
        return np.fmax(lower, least), np.fmin(upper, most)

    def _names(self, elements: Array) -> list[str]:
        return [name for name, ids in self.ids.items() if np.isin(ids, elements).any()]

    def _reads(self, exprs: Sequence[Expr], frame: Frame) -> tuple[Array, Array]:
        """Each row with each element that it may read, once."""
        frame = Frame(frame.size, frame.columns | {"_row": np.arange(frame.size), CELL.name: np.zeros(frame.size, int)})
        pairs = [pair for expr in exprs for pair in self._read(expr, frame)]
        keys = np.unique(np.concatenate([np.zeros(0, int), *(rows * len(self.size) + ids for rows, ids in pairs)]))
        return keys // len(self.size), keys % len(self.size)

    def _read(self, expr: Expr, frame: Frame) -> Iterator[tuple[Array, Array]]:
        """Not what the data rule out: a branch that is not taken, or a factor beside 0."""
        if not frame.size or not any(name.endswith("@") for name in names_in(expr)):
            return

        def unless(test: Expr, is_zero: bool) -> Frame:
            if any(name.endswith("@") for name in names_in(test)):
                return frame
            values = self.facts.column(test, frame)
            return frame.take(np.isnan(values) | ((values == 0) != is_zero))

        match expr:
            case Over(loops, body):
                if (size := self.facts.column(loops[0].length, frame).sum()) > 10 * self.cells_left:
                    raise TooWide([name[:-1] for name in names_in(body) if name.endswith("@")], size)
                parts = [(body, self.facts.expanded(frame, loops))]
            case Call("ifelse", (test, a, b)):
                parts = [(test, frame), (a, unless(test, True)), (b, unless(test, False))]
            case Call("*" | "times" | "^" as name, (a, b)):
                parts = [(a, unless(b, True)), (b, frame if name == "^" else unless(a, True))]
            case _:
                parts = [(child, frame) for child in children(expr)]
        if isinstance(expr, Ref) and expr.name.endswith("@"):
            fixed = (
                Call("/", (ZERO, ZERO)) if any(n.endswith("@") for n in names_in(i)) else i for i in expr.indices[1:]
            )
            rows, flat = elements_read(self.facts, Access(Ref(expr.name[:-1], tuple(fixed)), ()), frame, 0)
            yield rows.columns["_row"], self.ids[expr.name[:-1]].ravel()[flat]
        for part, where in parts:
            yield from self._read(part, where)

    def cells(self, exprs: Sequence[Expr], frame: Frame) -> Cells:
        """They become the ones that `prints` evaluate at."""
        rows, scope = self._reads(exprs, frame)
        rows, scope = rows[self.size[scope] > 1], scope[self.size[scope] > 1]
        logs = np.log(self.size[scope])
        totals = np.bincount(rows, logs, frame.size)
        if (count := float(np.exp(np.minimum(totals, 700)).sum())) > self.cells_left:
            raise TooWide(self._names(scope[rows == totals.argmax()]) or self.variables.names[:1], count)
        self.cells_left -= int(count)
        return self._cells(frame, rows, scope)

    def _cells(self, frame: Frame, rows: Array, scope: Array, *, is_partial: bool = False) -> Cells:
        counts, strides = np.ones(frame.size, int), np.ones(len(scope), int)
        from_end = np.searchsorted(rows, rows, side="right") - 1 - np.arange(len(rows))
        for place in range(from_end.max(initial=-1) + 1):
            at = from_end == place
            strides[at] = counts[rows[at]]
            counts[rows[at]] *= self.size[scope[at]]
        row = np.repeat(np.arange(frame.size), counts)
        columns = frame.take(row).columns | {CELL.name: np.arange(len(row))}
        self.current = Cells(
            Frame(len(row), columns), row, np.append(0, np.cumsum(counts)), rows, scope, strides, is_partial
        )
        return self.current

    def value_at(self, cell: Array, element: Array) -> Array:
        """An element that does not matter has its first value."""
        cells = self.current
        assert cells
        row, state, is_inside = cells.row[cell], np.zeros((), int), np.asarray(False)
        if len(cells.scope):
            keys, wanted = cells.scope_rows * len(self.size) + cells.scope, row * len(self.size) + element
            at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            is_inside = keys[at] == wanted
            state = is_inside * ((cell - cells.first[row]) // cells.strides[at] % np.maximum(self.size[element], 1))
        values = self.pool[self.start[element] + state]
        return np.where(is_inside | (self.size[element] == 1), values, np.nan) if cells.is_partial else values


def _inputs(relation: Relation) -> list[Expr]:
    if isinstance(relation, Define):
        return [relation.value]
    assert isinstance(relation, Draw) and relation.lower and relation.upper
    return [element_of(relation.lower), element_of(relation.upper)]


class _InCells(Fingerprints):
    def __init__(self, states: States, seed: int) -> None:
        super().__init__(states.variables.scratch, seed)
        self.states = states

    def _value(self, expr: Expr, frame: Frame) -> Array:
        if not isinstance(expr, Ref) or not expr.name.endswith("@"):
            return super()._value(expr, frame)
        indices = [self._value(index, frame) for index in expr.indices[1:]]
        element = self._read(self.states.ids[expr.name[:-1]], indices)
        values = self.states.value_at(frame.columns[CELL.name], np.nan_to_num(element).astype(int))
        return np.where(np.isnan(element), OUT_OF_RANGE, self._unique(values))
