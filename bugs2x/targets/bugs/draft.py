"""A model on its way to another dialect: what is known about its nodes, and the nodes that are added to it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bugs2x.analysis.evaluate import ONE_ROW, put
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph, depends_on
from bugs2x.analysis.model import Array, Define, Draw, Editor, Model, Relation, Role, Statement, Term
from bugs2x.analysis.types import value_arguments
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import (
    ONE,
    Counter,
    Loop,
    Over,
    Size,
    bounds_of,
    element_of,
    free_counters,
    fresh_counters,
    position,
)
from bugs2x.language.formulas import call, extents, function_named
from bugs2x.reading.syntax import Call, Dialect, Expr, Number, Ref
from bugs2x.targets.program import TITLES

_ROUNDING = ("round", "trunc", "floor", "rint")


@dataclass(frozen=True)
class Goal:
    dialect: Dialect
    analysed: Model
    """With the roles that the analysis gave to the parts of each statement."""

    def parts_of(self, draw: Draw) -> list[Draw]:
        return [part for part in self.analysed.of_kind(Draw) if part.span == draw.span and part.name == draw.name]


class Draft(Editor):
    """One rewrite of the model. Questions are about the model as it was before."""

    def __init__(self, model: Model, goal: Goal) -> None:
        super().__init__(model)
        self.goal, self.for_jags, self.title = goal, goal.dialect == "jags", TITLES[goal.dialect]
        self.facts = None if model.data is None else facts_of(model)
        self._whole: dict[tuple[str, bool], bool] = {}

    # What is known

    @cached_property
    def graph(self) -> Graph:
        return Graph.of(self.model)

    @cached_property
    def _random(self) -> set[Statement]:
        return self.graph.random()

    def is_fixed(self, loops: tuple[Loop, ...], *exprs: Expr) -> bool:
        return not depends_on(self.model, self._random, loops, *exprs)

    def values(self, expr: Expr, loops: Sequence[Loop]) -> Array:
        """For each turn of the loops and each element; NaN where the data do not fix it."""
        if self.facts is None:
            return np.full(1, np.nan)
        block = expr.loops if isinstance(expr, Over) else ()
        return self.facts.column(element_of(expr), self.facts.expanded(ONE_ROW, (*loops, *block)))

    def seen(self, draw: Draw) -> Array:
        """Which elements are observed."""
        if draw.role is Role.OBSERVED:
            return np.ones(1, bool)
        return ~np.isnan(self.values(draw.target, draw.loops))

    def is_whole(self, expr: Expr, *, trusting: bool = False) -> bool:
        """Whether it is surely a whole number. `trusting` takes that for granted of data that were not given."""
        match element_of(expr):
            case Number(value):
                return float(value).is_integer()
            case Ref(name):
                if (name, trusting) not in self._whole:
                    self._whole[name, trusting] = True  # a recursion is whole if its other parts are
                    if not self._is_whole_variable(name, trusting):
                        self._whole = {key: False for key, whole in self._whole.items() if not whole}
                        self._whole[name, trusting] = False
                return self._whole.get((name, trusting), False)
            case Call(name) as called:
                result = function_named(name).result
                if result == "like":
                    return all(self.is_whole(arg, trusting=trusting) for arg in value_arguments(called))
                return result in ("binary", "integer") or name in _ROUNDING
        return True

    def _is_whole_variable(self, name: str, trusting: bool) -> bool:
        variable = self.model.variables[name]
        draws = [draw for draw in self.model.of_kind(Draw) if draw.name == name]
        if self.facts:
            values = self.facts.values(name)
            if (values != np.rint(values))[~np.isnan(values)].any():
                return False
            if not np.isnan(values[self.facts.defined(name)]).any():
                return True
        elif variable.given and not draws:
            return trusting or variable.integer
        computed = (writer.value for writer in self.model.writers[name] if isinstance(writer, Define))
        return all(draw.law.distribution.discrete for draw in draws) and all(
            self.is_whole(value, trusting=trusting) for value in computed
        )

    # What is added

    def node(self, wish: str, loops: Sequence[Loop], block: Sequence[Loop] = ()) -> Expr:
        """A new variable, with an element or an array for each turn of the loops."""
        name = self.add(wish)
        indices = (*map(_index_for, loops), *(position(Counter(loop.counter), loop.lower) for loop in block))
        self.change(name, sizes=tuple(Size(name, axis) for axis in range(len(indices))))
        return Over(tuple(block), Ref(name, indices)) if block else Ref(name, indices)

    def datum(self, wish: str, loops: Sequence[Loop], values: Array) -> Ref:
        """A new variable in the data, from a value for each turn of the loops."""
        assert self.facts
        element = self.node(wish, loops)
        assert isinstance(element, Ref)
        places = self.facts.places(element, self.facts.expanded(ONE_ROW, loops))
        array = np.full([index.max(initial=0) + 1 for index in places], np.nan)
        put(array, places, values)
        self.give(element.name, array)
        return element

    def array_datum(self, wish: str, loops: Sequence[Loop], value: Call) -> Expr:
        """A new variable in the data, from the array that a function has in each turn of the loops."""
        assert self.facts
        fresh = fresh_counters(value, *(Counter(loop.counter) for loop in loops))
        target = self.node(wish, loops, [Loop(next(fresh), ONE, size) for size in extents(value)])
        define, rows = Define(target=target, value=value, loops=tuple(loops)), self.facts.expanded(ONE_ROW, loops)
        array = np.full([index.max(initial=0) + 1 for index in self.facts.elements(define, rows)], np.nan)
        for places, values in self.facts.results(define, value, rows):
            put(array, places, values)
        self.give(define.name, array)
        return target

    def give(self, name: str, values: Array) -> None:
        assert self.data is not None
        self.data[name] = values
        self.change(name, given=True)

    def observe(self, draw: Draw, wish: str, value: int) -> Iterator[Statement]:
        """The statement about a new node, which is observed to have one value throughout."""
        target = self.node(wish, draw.loops)
        yield Define(target=target, value=Number(value), **draw.place)
        yield replace(draw, target=target, role=Role.OBSERVED)

    def refusal(self, what: str, statement: Statement, advice: str = "") -> Unsupported:
        other = "OpenBUGS" if self.for_jags else "JAGS"
        return Unsupported(
            f"{self.title} cannot express {what}", statement.span, advice or f"use Stan, PyMC or {other} for this model"
        )


def _index_for(loop: Loop) -> Expr:
    is_positive = isinstance(loop.lower, Number) and loop.lower.value >= 1
    return Counter(loop.counter) if is_positive else position(Counter(loop.counter), loop.lower)


def loops_for(loops: Sequence[Loop], *exprs: Expr) -> tuple[Loop, ...]:
    """The loops that the expressions vary with."""
    needed, kept = free_counters(*exprs), []
    for loop in reversed(loops):
        if loop.counter in needed:
            kept.append(loop)
            needed |= free_counters(*bounds_of([loop]))
    return tuple(reversed(kept))


def term(about: Relation, value: Expr, note: str) -> Term:
    return Term(value=value, subject=about.name, note=note, **about.place)


def constraint(about: Relation, conditions: Iterable[Expr | None], note: str) -> Iterator[Term]:
    """A term that rules out the states in which a condition fails."""
    if present := [condition for condition in conditions if condition]:
        holds = present[0]
        for condition in present[1:]:
            holds = call("&&", holds, condition)
        yield term(about, Call("xlogy", (ONE, holds)), note)
