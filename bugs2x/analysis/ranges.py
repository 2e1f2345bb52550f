"""Intervals that an expression cannot leave, to show that an argument is always valid."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Define, Draw, Model, Relation
from bugs2x.language.algebra import element_of
from bugs2x.reading.syntax import Call, Expr, Number, Ref

Interval = tuple[float, float]
ANY, POSITIVE, UNIT = (-math.inf, math.inf), (0.0, math.inf), (0.0, 1.0)
_RESULTS = dict.fromkeys(("ilogit", "phi", "icloglog"), UNIT) | dict.fromkeys(("precision", "inv.sqrt"), POSITIVE)


def _hull(ends: Iterable[float]) -> Interval:
    listed = list(ends)
    return (min(listed), max(listed)) if listed else ANY


class Ranges:
    """It knows no function that is flat in places, so an unknown value is on an end with probability 0."""

    def __init__(self, model: Model, known: Mapping[str, Interval] | None = None) -> None:
        self.model, self._found = model, dict(known or {})

    def holds(self, condition: Expr) -> bool:
        match condition:
            case Call("&&", args):
                return all(map(self.holds, args))
            case Call(">" | ">=", (a, b)) | Call("<" | "<=", (b, a)):
                return self.of(a)[0] >= self.of(b)[1]
        return condition == Number(1)

    def of(self, expr: Expr) -> Interval:
        match element_of(expr):
            case Number(value):
                return value, value
            case Ref(name):
                return self._of_variable(name)
            case Call(name) if name in _RESULTS:
                return _RESULTS[name]
            case Call("/", (a, Call("+", parts))) if a in parts and all(self.of(part)[0] >= 0 for part in parts):
                return UNIT
            case Call("*", (a, b)) if a == b:
                return 0.0, max(map(abs, self.of(a))) * max(map(abs, self.of(a)))
            case Call("^", (_, Number(2 | -2))):
                return POSITIVE
            case Call(name, args):
                return _applied(name, [self.of(arg) for arg in args])
        return ANY

    def _of_variable(self, name: str) -> Interval:
        if name not in self._found:
            self._found[name] = ANY
            ends, writers = list[float](), self.model.writers[name]
            if self.model.data is not None:
                facts = facts_of(self.model)
                fixed = facts.values(name)
                known = fixed[~np.isnan(fixed)]
                ends += [float(known.min()), float(known.max())] if known.size else []
                writers = [writer for writer in writers if np.isnan(fixed[facts.written_by(name, [writer])]).any()]
            self._found[name] = _hull([*ends, *(end for writer in writers for end in self._of_writer(writer))])
        return self._found[name]

    def _of_writer(self, writer: Relation) -> Interval:
        if isinstance(writer, Define):
            return ANY if writer.adds else self.of(writer.value)
        assert isinstance(writer, Draw)
        lower, upper = writer.lower or writer.law.lower, writer.upper or writer.law.upper
        return self.of(lower)[0] if lower else -math.inf, self.of(upper)[1] if upper else math.inf


def _applied(name: str, args: list[Interval]) -> Interval:
    match name, args:
        case "+", [(a, b), (c, d)]:
            return a + c, b + d
        case "-", [(a, b), (c, d)]:
            return a - d, b - c
        case "neg", [(a, b)]:
            return -b, -a
        case "*", [left, right]:
            return _hull(x * y if x and y else 0.0 for x in left for y in right)
        case "/", [left, (c, d)] if c >= 0 and d > 0:
            return _applied("*", [left, (1 / d, 1 / c if c else math.inf)])
        case "exp", [(a, b)]:
            return math.exp(min(a, 700)), math.exp(b) if b < 700 else math.inf
        case "^", [(a, b), (c, _)] if a >= 0:
            return UNIT if b <= 1 and c >= 0 else POSITIVE
        case (("sqrt" | "sum" | "abs"), [(a, _)]) if a >= 0 or name == "abs":
            return POSITIVE
        case (("min" | "max" | "mean"), [only]):
            return only
        case (("ifelse" | "pick"), [_, *choices]):
            return _hull(end for choice in choices for end in choice)
    return ANY
