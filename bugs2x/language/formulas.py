"""Turns the formulas of the tables into expressions, mapping scalar functions over arrays on the way."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from bugs2x.language.algebra import (
    INFINITY,
    ONE,
    ZERO,
    Counter,
    Loop,
    Over,
    fresh_counters,
    plus,
    position,
    rank_of,
    reduce_over,
    substitute,
)
from bugs2x.language.distributions import DISTRIBUTIONS
from bugs2x.language.functions import FUNCTIONS, REDUCTIONS, Function
from bugs2x.reading.parser import parse_expression
from bugs2x.reading.syntax import Call, Expr, Number, Ref

parse_formula = cache(parse_expression)

LEADING_ARGUMENTS = {
    "logpdf": "x",
    "logsafe": "x",
    "logcdf": "x",
    "logccdf": "x",
    "quantile": "u",
    "invert": "u above upto",
    "rng": "",
}
"""The functions that each distribution gives rise to, named as `dnorm:logpdf`, and what precedes its own arguments.

`logsafe` is `logpdf` with a gradient that stays finite at impossible values, and `invert` is the quantile function
of the distribution cut to (above, upto].
"""


@cache
def function_named(name: str) -> Function:
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    family, _, kind = name.partition(":")
    distribution = DISTRIBUTIONS[family]
    leading = LEADING_ARGUMENTS[kind].replace("x", "x" + ("", "[]", "[,]")[distribution.rank])
    own = [word.partition(":")[0] for word in distribution.signature.split()]
    is_draw = kind == "rng"
    return Function(
        name,
        " ".join([leading, *own]),
        result="integer" if is_draw and distribution.discrete else "real",
        rank=distribution.rank if is_draw else 0,
    )


def array_rank(expr: Expr) -> int:
    return function_named(expr.name).rank if isinstance(expr, Call) else rank_of(expr)


class Builder:
    """Makes calls. The reader of a model extends it to check lengths and to give names to arrays."""

    def indexable(self, array: Expr) -> Expr:
        """The result of an array function, as something whose elements can be taken."""
        return array

    def same_shape(self, name: str, a: Over, b: Over) -> None:
        """Told of arrays that have to match."""

    def call(self, name: str, *args: Expr) -> Expr:
        function = function_named(name)
        if name in REDUCTIONS or (name in ("mean", "sd") and array_rank(args[0]) != 1):
            return self._reduce(name, self.indexable(args[0]))
        if function.is_macro:
            arrays = [self.indexable(arg) for arg in args]
            return self.formula(function.formula, dict(zip(function.parameters, arrays)))
        if any(function.ranks) or function.rank or not any(map(array_rank, args)):
            return Call(name, args)
        return self.mapped(name, args, lambda *elements: self.call(name, *elements))

    def mapped(self, name: str, args: Sequence[Expr], scalar: Callable[..., Expr]) -> Over:
        args = [self.indexable(arg) for arg in args]
        first, *others = (arg for arg in args if isinstance(arg, Over))
        for other in others:
            self.same_shape(name, first, other)
        loops = tuple(replace(loop, counter=fresh) for loop, fresh in zip(first.loops, fresh_counters(*args)))
        at = [position(Counter(loop.counter), loop.lower) for loop in loops]
        return Over(loops, scalar(*(arg.at(*at) if isinstance(arg, Over) else arg for arg in args)))

    def _reduce(self, name: str, array: Expr) -> Expr:
        if not isinstance(array, Over):
            return array
        if name == "mean":
            return self.formula("sum(M) / (length(M) * ncol(M))", {"M": array})
        if name == "sd":
            return self.formula("sqrt(sum((M - mean(M))^2) / (length(M) * ncol(M) - 1))", {"M": array})
        return reduce_over(name, array.loops, array.body)

    def formula(self, text: str, values: Mapping[str, Expr], where: Mapping[str, str] | None = None) -> Expr:
        return self.instantiate(parse_formula(text), values, where or {})

    def instantiate(self, expr: Expr, values: Mapping[str, Expr], where: Mapping[str, str]) -> Expr:
        def inner(part: Expr) -> Expr:
            return self.instantiate(part, values, where)

        match expr:
            case Number(value):
                return Number(value)
            case Ref(name, ()) if name in values:
                return values[name]
            case Ref("inf"):
                return INFINITY
            case Ref("pi"):
                return Call("pi", ())
            case Ref(name, ()):
                return inner(parse_formula(where[name]))
            case Ref(name, indices):
                array = inner(Ref(name))
                assert isinstance(array, Over)
                return array.at(*map(inner, indices))
            case Call("over", (*ranges, body)):
                fresh, scope, loops = fresh_counters(*values.values()), dict(values), list[Loop]()
                for counter, lower, upper in zip(ranges[::3], ranges[1::3], ranges[2::3]):
                    assert isinstance(counter, Ref)
                    loops.append(Loop(next(fresh), inner(lower), inner(upper)))
                    scope[counter.name] = Counter(loops[-1].counter)
                return Over(tuple(loops), self.instantiate(body, scope, where))
            case Call("length", (array,)):
                return extents(inner(array))[0]
            case Call("ncol", (array,)):
                first, *others = extents(inner(array))[1:]
                return Call("*", (first, others[0])) if others else first
            case Call("sigma", (tau,)):
                return standard_deviation(inner(tau))
            case Call(kind, (*leading, Call(family, args))) if kind in LEADING_ARGUMENTS:
                return self.call(f"{family}:{kind}", *map(inner, (*leading, *args)))
            case Call(name, args) if name in DISTRIBUTIONS:
                return Call(name, tuple(self.indexable(inner(arg)) for arg in args))
            case Call(name, args):
                return folded(self.call(name, *map(inner, args)))
        raise AssertionError(expr)


PLAIN = Builder()
call = PLAIN.call


def formula(text: str, **values: Expr) -> Expr:
    return PLAIN.formula(text, values)


def spelling(text: str, values: Mapping[str, Expr]) -> tuple[str, list[tuple[str, Expr]]]:
    """A target's call from the table: its name, and its arguments with their keywords, if any."""
    parsed = parse_formula(text if not text.endswith("()") else text[:-2])
    if isinstance(parsed, Ref):
        return parsed.name, []
    assert isinstance(parsed, Call)
    arguments = []
    for argument in parsed.args:
        match argument:
            case Call("==", (Ref(keyword), value)):
                arguments.append((keyword, PLAIN.instantiate(value, values, {})))
            case _:
                arguments.append(("", PLAIN.instantiate(argument, values, {})))
    return parsed.name, arguments


def extents(array: Expr) -> list[Expr]:
    if isinstance(array, Over):
        return [loop.length for loop in array.loops]
    assert isinstance(array, Call)
    family, _, kind = array.name.partition(":")
    if kind:
        distribution = DISTRIBUTIONS[family]
        values = dict(zip(distribution.parameters, array.args))
        return [PLAIN.formula(extent, values) for extent in distribution.shape.split()]
    function = FUNCTIONS[array.name]
    if function.shape:
        return [PLAIN.formula(extent, dict(zip(function.parameters, array.args))) for extent in function.shape.split()]
    return extents(array.args[0])[: function.rank]


def whole_array(name: str, sizes: Sequence[Expr]) -> Expr:
    loops = tuple(Loop(counter, ONE, size) for counter, size in zip(fresh_counters(*sizes), sizes))
    element = Ref(name, tuple(Counter(loop.counter) for loop in loops))
    return Over(loops, element) if loops else element


def standard_deviation(tau: Expr) -> Expr:
    match tau:
        case Call("precision", (sigma,)):
            return sigma
        case Number(value) if value > 0 and math.isclose(
            short := float(f"{value**-0.5:.3g}"), value**-0.5, rel_tol=1e-14
        ):
            return Number(int(short) if short.is_integer() and short < 1e9 else short)
    return call("inv.sqrt", tau)


_ARITHMETIC: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "neg": operator.neg,
    "max2": max,
    "min2": min,
}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}


def folded(expr: Expr) -> Expr:
    """Drops what a formula's arguments make needless, as in `x * 1`."""
    if not isinstance(expr, Call):
        return expr
    numbers = [arg.value for arg in expr.args if isinstance(arg, Number)]
    if len(numbers) == len(expr.args):
        if expr.name in _COMPARISONS:
            return Number(int(_COMPARISONS[expr.name](*numbers)))
        if expr.name in _ARITHMETIC and len(repr(value := _ARITHMETIC[expr.name](*numbers))) < 12:
            return Number(value)
        if expr.name == "/" and numbers[1] and len(repr(value := numbers[0] / numbers[1])) < 8:
            return Number(int(value) if value.is_integer() else value)
    match expr:
        case Call("+", (x, Number(0)) | (Number(0), x)) | Call("-", (x, Number(0))):
            return x
        case Call("*", (x, Number(1)) | (Number(1), x)) | Call("/" | "^", (x, Number(1))):
            return x
        case Call("neg", (Call("neg", (x,)),)) | Call("/", (Number(1), Call("/", (Number(1), x)))):
            return x
        case Call("+" | "-", (Call("+" | "-", (_, Number(int()))), Number(int()))):
            return plus(expr, ZERO)
        case Call("ifelse", (Number(condition), a, b)):
            return a if condition else b
        case Call("&&", (Number(1), x) | (x, Number(1))):
            return x
    return expr


def with_counter(loop: Loop, body: Expr, counter: str) -> tuple[Loop, Expr]:
    return replace(loop, counter=counter), substitute(body, {loop.counter: Counter(counter)})
