"""Expressions in BUGS's own syntax."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from bugs2x.analysis.model import Variable
from bugs2x.language.algebra import ONE, Counter, Loop, Over, Size, free_counters, plus, shifted_counter
from bugs2x.reading.syntax import Call, Dialect, Expr, Number, Ref
from bugs2x.targets.code import OPERATORS, Binding, Code, infix

LONGEST_PLAIN_ZEROS = 3
_PLAIN_NAMES = {"max2": "max", "min2": "min"}


def text_of(expr: Expr) -> str:
    """For people to read: functions that BUGS lacks keep their names."""
    return Printer("jags").code(expr).text


def ranges_of(array: Over) -> dict[int, Loop] | None:
    """The range on each sliced axis, if the array is a plain subset of a variable, as `x[i, 2:n]` is."""
    if not isinstance(array.body, Ref):
        return None
    loops, ranges = {loop.counter: loop for loop in array.loops}, {}
    for axis, index in enumerate(array.body.indices):
        if free_counters(index) & loops.keys():
            if not (shifted := shifted_counter(index, loops)):
                return None
            loop, offset = loops[shifted[0]], shifted[1]
            ranges[axis] = loop if isinstance(index, Counter) else loop.map(lambda end, by=offset: plus(end, by))  # type: ignore[misc]
    return ranges if [loop.counter for loop in ranges.values()] == list(loops) else None


def number(value: float) -> Code:
    """In the spelling that both engines read: an exponent has a point before it and a capital."""
    if math.isinf(value):
        return Code("-log(0)", Binding.SIGN) if value > 0 else Code("log(0)")
    text = repr(value if isinstance(value, int) and abs(value) < 2**31 else float(value))
    if text.endswith("0" * (LONGEST_PLAIN_ZEROS + 1) + ".0"):
        text = re.sub(r"\.?0*e", "e", f"{value:.15e}")
    digits, _, exponent = text.partition("e")
    if exponent:
        text = f"{digits if '.' in digits else digits + '.0'}E{int(exponent):+}"
    return Code(text, Binding.SIGN if text.startswith("-") else Binding.ATOM)


@dataclass(frozen=True)
class Printer:
    dialect: Dialect
    variables: Mapping[str, Variable] = field(default_factory=dict)
    """With these, a whole axis is printed as an empty index."""
    names: Mapping[str, str] = field(default_factory=dict)
    counters: Mapping[str, str] = field(default_factory=dict)

    def code(self, expr: Expr) -> Code:
        match expr:
            case Number(value):
                return number(value)
            case Counter(name):
                return Code(self.counters.get(name, name.replace("_", "k")))
            case Size(name, axis):
                return Code(f"dim({name})[{axis + 1}]")
            case Ref():
                return self._subset(expr, {})
            case Over(loops, body):
                if isinstance(body, Ref) and (ranges := ranges_of(expr)):
                    return self._subset(body, ranges)
                clauses = (f"for {self.code(Counter(loop.counter))} in {self.range(loop)}" for loop in loops)
                return Code(" ".join([self.code(body).text, *clauses]), Binding.CHOICE)
            case Call(name, args):
                return self._call(name, [self.code(arg) for arg in args])
        raise AssertionError(expr)

    def range(self, loop: Loop) -> str:
        """The dialects bind the colon differently, and agree where each end is in parentheses."""
        return ":".join(self.code(end).within(Binding.ATOM) for end in (loop.lower, loop.upper))

    def _subset(self, ref: Ref, ranges: Mapping[int, Loop]) -> Code:
        indices = [
            self.code(index).text if axis not in ranges else self._axis(ref.name, axis, ranges[axis])
            for axis, index in enumerate(ref.indices)
        ]
        inside = ("," if not any(indices) else ", ").join(indices)
        return Code(self.names.get(ref.name, ref.name) + (f"[{inside}]" if indices else ""))

    def _axis(self, name: str, axis: int, loop: Loop) -> str:
        is_whole = name in self.variables and (loop.lower, loop.upper) == (ONE, self.variables[name].sizes[axis])
        return "" if is_whole and loop.lower.span is None else self.range(loop)

    def _call(self, name: str, args: list[Code]) -> Code:
        if name == "neg":
            return Code(f"-{args[0].within(Binding.POWER)}", Binding.SIGN)
        if name == "^" and self.dialect == "jags":
            return Code("^".join(arg.within(Binding.ATOM) for arg in args), Binding.POWER)
        if name in OPERATORS:
            left, right = args
            if right.text.startswith("-") and OPERATORS[name] >= Binding.SUM:
                right = Code(f"({right})")
            return infix(left, name, right, OPERATORS[name])
        return Code(f"{'pow' if name == '^' else _PLAIN_NAMES.get(name, name)}({', '.join(map(str, args))})")
