"""Evaluates expressions with NumPy, a column of rows at a time. NaN stands for a value that is not known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from types import MappingProxyType
from typing import Any

import numpy as np

from bugs2x import limits
from bugs2x.analysis.model import Array, Define, Relation, Statement
from bugs2x.errors import BadInput
from bugs2x.language import numerics
from bugs2x.language.algebra import Counter, Loop, Over, Size, calls_in, free_counters
from bugs2x.language.formulas import array_rank, extents, function_named, spelling
from bugs2x.language.functions import FUNCTIONALS
from bugs2x.language.laws import Law, expand, is_random, split_call
from bugs2x.reading.syntax import Call, Expr, Number, Ref

_ABSORBING = ("*", "times", "xlogy", "ifelse", "pick")
"""Functions whose result may be known although an argument is not."""


@dataclass(frozen=True)
class Frame:
    """Rows, with a column for each counter."""

    size: int
    columns: dict[str, Array]

    def take(self, rows: Array) -> Frame:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Frame(len(rows), {name: column[rows] for name, column in self.columns.items()})

    def distinct(self, counters: set[str]) -> tuple[Frame, Array | slice]:
        """The different values of some counters, and the one that each row has."""
        if counters >= self.columns.keys() or self.size <= 1:
            return self, slice(None)
        kept = {name: column for name, column in self.columns.items() if name in counters}
        if not kept:
            return ONE_ROW, np.zeros(self.size, int)
        _, first, back = np.unique(_keys(kept.values()), return_index=True, return_inverse=True)
        return Frame(self.size, kept).take(first), back

    def full(self, values: Array) -> Array:
        return np.broadcast_to(values, (self.size,))


ONE_ROW = Frame(1, {})


def _keys(columns: Iterable[Array]) -> Array:
    return reduce(lambda key, column: key * (np.ptp(column) + 1) + column - column.min(), columns, np.zeros((), int))


@cache
def _numpy_function(spelt: str, n_args: int) -> Callable[..., Any]:
    names = [f"a{n}" for n in range(n_args)]
    function: Callable[..., Any] = eval(
        f"lambda {', '.join(names)}: {spelt.format(*names, all=', '.join(names))}", vars(numerics)
    )
    return function


class Evaluator:
    """Subclasses say where the variables' values come from."""

    rng: np.random.Generator | None = None
    _dummies: Mapping[Expr, Array] = MappingProxyType({})
    """Inside a functional, for each of its rows: the variable of integration, and then the states."""

    def values(self, name: str) -> Array:
        raise NotImplementedError

    def shape(self, name: str) -> tuple[int, ...]:
        raise NotImplementedError

    def not_known(self, expr: Expr, frame: Frame) -> BadInput:
        return BadInput("this range is not fixed by the data", expr.span)

    def rows(self, statement: Statement, frame: Frame = ONE_ROW) -> Frame:
        for step in statement.nest():
            if isinstance(step, Loop):
                frame = self.expanded(frame, [step])
            else:
                frame = frame.take(self.column(step, frame) != 0)
        return frame

    def expanded(self, frame: Frame, loops: Iterable[Loop]) -> Frame:
        for loop in loops:
            lower, lengths = self.ranges(loop, frame)
            total = int(lengths.sum())
            counter = np.arange(total) + np.repeat(lower - (np.cumsum(lengths) - lengths), lengths)
            frame = Frame(
                total,
                {name: np.repeat(column, lengths) for name, column in frame.columns.items()} | {loop.counter: counter},
            )
        return frame

    def ranges(self, loop: Loop, frame: Frame) -> tuple[Array, Array]:
        """Where the loop starts in each row, and its length."""
        lower, upper = self.whole(loop.lower, frame), self.whole(loop.upper, frame)
        lengths = np.maximum(upper - lower + 1, 0)
        limits.TURNS.check(lengths.sum(dtype=float), "this range", loop.upper.span)
        return lower, lengths

    def whole(self, expr: Expr, frame: Frame) -> Array:
        values = self.column(expr, frame)
        if not np.isfinite(values).all():
            raise self.not_known(expr, frame.take(~np.isfinite(values)))
        return np.floor(np.clip(values, -1e15, 1e15) + 1e-6).astype(int)

    def column(self, expr: Expr, frame: Frame = ONE_ROW) -> Array:
        if not frame.size:
            return np.zeros(0)
        with np.errstate(all="ignore"):
            return frame.full(self._value(expr, frame))

    def number(self, expr: Expr) -> float:
        return float(self.column(expr)[0])

    def places(self, ref: Ref, frame: Frame) -> tuple[Array, ...]:
        """The NumPy index of an element that the data fix."""
        return tuple(self.whole(index, frame) - 1 for index in ref.indices)

    def elements(self, relation: Relation, frame: Frame) -> tuple[Array, ...]:
        return self.places(relation.element, self.expanded(frame, relation.block))

    def results(self, relation: Relation, value: Expr, frame: Frame) -> Iterator[tuple[tuple[Array, ...], Array]]:
        """The elements of a statement's target, and the values for them."""
        if not frame.size:
            return
        if not relation.block:
            yield self.places(relation.element, frame), self.column(value, frame)
            return
        for _, part in self._by_shape([relation.target, value], frame):
            with np.errstate(all="ignore"):
                array = self._array(value, part)
            yield self.elements(relation, part), np.broadcast_to(array, (part.size, *array.shape[1:])).ravel()

    def assign(self, define: Define, frame: Frame) -> None:
        for index, values in self.results(define, define.value, frame):
            put(self.values(define.name), index, values, adding=define.adds)

    def _value(self, expr: Expr, frame: Frame) -> Array:
        match expr:
            case Number(value):
                return np.array(value, float)
            case Counter(name):
                return frame.columns[name].astype(float)
            case Size(name, axis):
                return np.array(self.shape(name)[axis], float)
            case Ref(name, indices):
                return self._read(self.values(name), [self._value(index, frame) for index in indices])
            case Call("dummy", (counter, k)):
                if counter not in self._dummies:
                    return np.array(np.nan)
                return self._dummies[counter][self.whole(counter, frame), self.whole(k, frame)]
            case Call("row"):
                return np.arange(1.0, frame.size + 1)
            case Call(_, args) if any(map(array_rank, args)) and self._is_basic(expr):
                return self._reduce(expr, frame)
            case Call():
                return self._apply(expr, frame)
        raise AssertionError(expr)

    @staticmethod
    def _read(array: Array, indices: Sequence[Array]) -> Array:
        if not indices:
            return array.copy()
        valid: Any = True
        places = []
        for index, size in zip(indices, array.shape):
            inside = (index > 1 - 1e-6) & (index < size + 1 - 1e-6)
            places.append(np.where(inside, index - (1 - 1e-6), 0).astype(int))
            valid = valid & inside
        return np.where(valid, array[tuple(places)] if array.size else np.nan, np.nan)

    @staticmethod
    def _is_basic(call: Call) -> bool:
        if parts := split_call(call):
            return parts[1] == "invert" or (parts[1] == "rng" and bool(parts[0].distribution.numpy))
        return bool(function_named(call.name).numpy)

    def _reduce(self, call: Call, frame: Frame) -> Array:
        """A function of arrays: once for each different slice, and together where the shapes are equal."""
        back: Array | slice = slice(None)
        if not any(map(is_random, calls_in(call))):
            frame, back = frame.distinct(free_counters(call))
        result = np.empty(frame.size)
        for rows, part in self._by_shape(call.args, frame):
            result[rows] = self._apply(call, part)
        return result[back]

    def _by_shape(self, args: Sequence[Expr], frame: Frame) -> Iterator[tuple[Array | slice, Frame]]:
        ragged = [size for arg in args if array_rank(arg) for size in extents(arg) if free_counters(size)]
        if not ragged:
            yield slice(None), frame
            return
        keys = _keys(self.whole(size, frame) for size in ragged)
        order = np.argsort(keys, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            yield rows, frame.take(rows)

    def _array(self, expr: Expr, frame: Frame) -> Array:
        """The first axis runs over the rows, or has length 1."""
        if not isinstance(expr, Over):
            assert isinstance(expr, Call)
            return self._apply(expr, frame)
        frame = frame if free_counters(expr) or any(map(is_random, calls_in(expr))) else ONE_ROW
        first = frame.take(np.zeros(1, int))
        shape = [max(0, int(self.whole(loop.length, first)[0])) for loop in expr.loops]
        return self.column(expr.body, self.expanded(frame, expr.loops)).reshape(frame.size, *shape)

    def _any(self, expr: Expr, frame: Frame) -> Array:
        return self._array(expr, frame) if array_rank(expr) else self._value(expr, frame)

    def _apply(self, call: Call, frame: Frame) -> Array:
        if not self._is_basic(call):
            return self._any(expand(call), frame)
        try:
            if parts := split_call(call):
                return self._draw(call, *parts, frame)
            if call.name in FUNCTIONALS:
                return self._functional(call, frame)
            return self._compute(call, [self._any(arg, frame) for arg in call.args], frame)
        except (ValueError, np.linalg.LinAlgError):  # how NumPy answers an argument that is invalid or not known
            return self._nothing(call, frame)

    def _nothing(self, call: Call, frame: Frame) -> Array:
        shape = [int(self.whole(size, frame)[0]) for size in extents(call)] if array_rank(call) else []
        return np.full((frame.size, *shape), np.nan)

    def _functional(self, call: Call, frame: Frame) -> Array:
        function, *others = call.args
        assert isinstance(function, Over)
        binder, *states = function.loops
        rows = Frame(frame.size, frame.columns | {binder.counter: np.arange(frame.size)})
        outer, body = self._dummies, self._prepared(function.body, cells := self.expanded(rows, states))

        def evaluated(x: Array, *state: Array) -> Array:
            state = tuple(np.broadcast_to(values, (frame.size, values.shape[-1])) for values in state)
            self._dummies = {**outer, Counter(binder.counter): np.column_stack([frame.full(x), *state])}
            try:
                values = cells.full(body())
            finally:
                self._dummies = outer
            if state and not np.isfinite(values).all():
                raise ValueError
            return values.reshape(frame.size, -1) if state else values

        return np.asarray(getattr(numerics, call.name)(evaluated, *(self._any(arg, frame) for arg in others)))

    def _prepared(self, expr: Expr, frame: Frame) -> Callable[[], Array]:
        """A solver asks for its function thousands of times, so what does not change is worked out once."""
        if not isinstance(expr, Call) or all(call.name != "dummy" for call in calls_in(expr)):
            value = self._value(expr, frame)
            return lambda: value
        if expr.name == "dummy":
            index = tuple(self.whole(arg, frame) for arg in expr.args)
            return lambda: self._dummies[expr.args[0]][index]
        if any(map(array_rank, expr.args)) or split_call(expr):
            return lambda: self._value(expr, frame)
        if not self._is_basic(expr):
            return self._prepared(expand(expr), frame)
        args = [self._prepared(arg, frame) for arg in expr.args]
        spelt = "{0} * {1}" if expr.name == "*" else function_named(expr.name).numpy
        function = _numpy_function(spelt, len(args))
        return lambda: np.asarray(function(*[arg() for arg in args]), float)

    def _compute(self, call: Call, args: Sequence[Array], frame: Frame) -> Array:
        if call.name in ("max", "min", "logsumexp") and not args[0].shape[-1]:
            return np.array(np.inf if call.name == "min" else -np.inf)
        checked = args[:1] if call.name in _ABSORBING else args
        unknown: Any = np.False_
        for arg in checked:
            unknown = unknown | (np.isnan(arg).any(axis=tuple(range(1, arg.ndim))) if arg.ndim > 1 else np.isnan(arg))
        if call.name in ("*", "times"):
            unknown = np.False_
        elif call.name == "/" and unknown.any():  # a share of 0 is 0, whatever the total
            args, unknown = [args[0], np.where((args[0] == 0) & unknown, 1.0, args[1])], unknown & (args[0] != 0)
        elif call.name == "&&":
            unknown = unknown & (args[0] != 0) & (args[1] != 0)
        if unknown.all():
            return self._nothing(call, frame)
        result = np.asarray(_numpy_function(function_named(call.name).numpy, len(args))(*args), float)
        return np.where(unknown.reshape(-1, *[1] * array_rank(call)), np.nan, result) if unknown.any() else result

    def _draw(self, call: Call, law: Law, kind: str, leading: Sequence[Expr], frame: Frame) -> Array:
        if kind == "invert":
            u, above, upto = (frame.full(self._value(arg, frame)) for arg in leading)
            if np.isnan(u).all():
                return u

            def tail(side: str) -> Callable[[Array], Array]:
                at = law.apply(side, Counter("_x"))
                return lambda x: self.column(at, Frame(frame.size, frame.columns | {"_x": x}))

            below, beyond = tail("logcdf"), tail("logccdf")
            drawn = numerics.invert(below, beyond, u, above, upto)
            return np.where(np.isnan(below(drawn)), np.nan, drawn)
        if self.rng is None:
            return self._nothing(call, frame)
        name, arguments = spelling(law.distribution.numpy, law.arguments)
        args = [self._any(arg, frame) for _, arg in arguments]
        if any(np.isnan(arg).any() for arg in args):
            return self._nothing(call, frame)
        if name in ("binomial", "multinomial"):
            args[0] = np.rint(args[0]).astype(int)
        if name.startswith("draw_"):
            return np.asarray(getattr(numerics, name)(self.rng, *args, size=(frame.size,)), float)
        return np.asarray(getattr(self.rng, name)(*args, size=frame.size), float)


def put(array: Array, index: tuple[Array, ...], values: Array, *, adding: bool = False) -> None:
    if not index:
        array[()] = array + values.sum() if adding else values[0]
    elif adding:
        np.add.at(array, index, values)
    else:
        array[index] = values
