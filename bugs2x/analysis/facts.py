"""What the data fix: shapes, the rows of each statement, and the values that depend on nothing random."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from math import prod
from weakref import WeakKeyDictionary

import numpy as np

from bugs2x import limits
from bugs2x.analysis.evaluate import Evaluator, Frame, put
from bugs2x.analysis.graph import accesses, components
from bugs2x.analysis.model import Array, Define, Draw, Model, Relation, Statement, element_name
from bugs2x.errors import BadInput
from bugs2x.language.algebra import Size, names_in
from bugs2x.reading.syntax import Expr, Ref

_FACTS: WeakKeyDictionary[Model, Facts] = WeakKeyDictionary()


def facts_of(model: Model) -> Facts:
    if model not in _FACTS:
        _FACTS[model] = Facts(model)
    return _FACTS[model]


class Facts(Evaluator):
    """Everything is worked out on demand, as an index may need a logical node whose loops need another."""

    def __init__(self, model: Model) -> None:
        # Not the Model itself, which would then never be freed.
        self._variables, self._writers, self._data = model.variables, model.writers, model.data or {}
        self._values: dict[str, Array] = {}
        self._shapes: dict[str, tuple[int, ...] | None] = {}
        self.domain = cache(self._domain)

    def _domain(self, statement: Statement) -> Frame:
        return self.rows(statement)

    def shape(self, name: str) -> tuple[int, ...]:
        if name in self._data:
            return self._data[name].shape
        if name not in self._shapes:
            self._shapes[name] = None
            try:
                shape = self._find_shape(name)
            finally:
                del self._shapes[name]
            place = next((writer.span for writer in self._writers[name]), None)
            limits.ELEMENTS.check(prod(size or 1 for size in shape), name, place)
            self._shapes[name] = shape
        if (known := self._shapes[name]) is None:
            raise BadInput(
                f"the size of {name} depends on {name} itself", self._writers[name][0].span, "declare it with `var`"
            )
        return known

    def _find_shape(self, name: str) -> tuple[int, ...]:
        sizes = self._variables[name].sizes
        if not sizes or sizes[0] != Size(name, 0):
            return tuple(max(0, int(self.whole(size, Frame(1, {}))[0])) for size in sizes)
        written = [self.elements(writer, self.domain(writer)) for writer in self._writers[name]]
        return tuple(
            max((int(index[axis].max(initial=-1)) + 1 for index in written), default=0) for axis in range(len(sizes))
        )

    def values(self, name: str) -> Array:
        if name not in self._values:
            parents = self._still_needed(name)
            for group in components(list(parents), parents):
                self._fix(group, is_recursive=len(group) > 1 or group[0] in parents[group[0]])
        return self._values[name]

    def _still_needed(self, name: str) -> dict[str, list[str]]:
        """The variable and its ancestors that have no values yet, each with its parents among them."""
        parents, pending = dict[str, list[str]](), [name]
        while pending:
            if (each := pending.pop()) not in parents:
                parents[each] = sorted(self._parents(each) - self._values.keys())
                pending += parents[each]
        return parents

    def _parents(self, name: str) -> set[str]:
        return names_in(*(define.value for define in self._definitions(name)))

    def _definitions(self, name: str) -> list[Define]:
        return [writer for writer in self._writers[name] if isinstance(writer, Define)]

    def ancestors(self, name: str) -> set[str]:
        found: set[str] = set()
        pending = [name]
        while pending:
            new = self._parents(pending.pop()) - found
            found |= new
            pending += new
        return found

    def _fix(self, group: list[str], *, is_recursive: bool) -> None:
        for each in group:
            if each in self._data:
                self._values[each] = self._data[each].copy() if self._definitions(each) else self._data[each]
            elif earlier := self._variables[each].starts_from:
                self._values[each] = self.values(earlier).copy()
            else:
                self._values[each] = np.full(self.shape(each), np.nan)
        if any(define.adds for each in group for define in self._definitions(each)):
            for define in [] if is_recursive else self._definitions(group[0]):
                self.assign(define, self.domain(define))
            return
        pending = {define: self.domain(define) for each in group for define in self._definitions(each)}
        while pending:
            progress = sum(self._fill(define, frame) for define, frame in pending.items())
            if not is_recursive or not progress:
                break
            for define, frame in pending.items():
                if not define.block:
                    pending[define] = frame.take(np.isnan(self.column(define.target, frame)))

    def _fill(self, define: Define, frame: Frame) -> int:
        """Sets the elements that can now be known, and counts them."""
        array, filled = self._values[define.name], 0
        for index, values in self.results(define, define.value, frame):
            new = ~np.isnan(values)
            for places, size in zip(index, array.shape):
                new &= (places >= 0) & (places < size)
            index = tuple(places[new] for places in index)
            if new.any():
                before = array[index]
                filled += int(np.isnan(before).sum())
                put(array, index, np.where(np.isnan(before), values[new], before))
        return filled

    def written_by(self, name: str, writers: Iterable[Relation]) -> Array:
        """Which elements of the variable these statements give a value."""
        mask = np.zeros(self.shape(name), bool)
        for writer in writers:
            if self.domain(writer).size:
                mask[self.elements(writer, self.domain(writer))] = True
        return mask

    def defined(self, name: str) -> Array:
        return self.written_by(name, self._writers[name]) | ~np.isnan(self._data.get(name, np.nan))

    def element(self, ref: Ref, frame: Frame) -> str:
        """The name of the element that the first row refers to."""
        index = [self.column(index, frame)[0] for index in ref.indices]
        return ref.name if np.isnan(index).any() else element_name(ref.name, index)

    def not_known(self, expr: Expr, frame: Frame) -> BadInput:
        for access in accesses([expr], ()):
            rows = self.expanded(frame.take(np.zeros(1, int)), access.loops)
            if (is_missing := np.isnan(self.column(access.ref, rows))).any():
                return self._has_no_value(access.ref, rows.take(is_missing))
        return BadInput("this range or index is not a finite number", expr.span)

    def _has_no_value(self, ref: Ref, frame: Frame) -> BadInput:
        name = self.element(ref, frame)
        drawn = (ref.name, *self.ancestors(ref.name))
        if any(isinstance(writer, Draw) for each in drawn for writer in self._writers[each]):
            return random_range(name, ref)
        return BadInput(
            f"{name} has no value, but a range or an index on the left needs it", ref.span, "give it in the data"
        )


def random_range(name: str, ref: Ref) -> BadInput:
    return BadInput(
        f"{name} is random, but loop bounds, ranges and indices on the left must be fixed by the data",
        ref.span,
        f"loop up to the largest value, and switch off the rest with step({name} - i)",
    )
