"""Expressions in Stan: one element at a time, or along a loop as a vector.

A Code's kind is `int`, `real`, `vector`, `row_vector`, `matrix`, `ints` or `reals` for an array of one
dimension, `table` for one of two, and `vectors` or `rows` for an array of those.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from bugs2x.analysis.model import Variable
from bugs2x.analysis.types import is_binary, is_integer, may_overflow
from bugs2x.language.algebra import (
    ONE,
    Counter,
    Loop,
    Over,
    Size,
    free_counters,
    matrix_product,
    names_in,
    plus,
    position,
    shifted_counter,
    walk,
)
from bugs2x.language.distributions import DISTRIBUTIONS
from bugs2x.language.formulas import array_rank, function_named, spelling
from bugs2x.language.functions import FUNCTIONALS, INTEGER_ARGUMENTS, REDUCTIONS
from bugs2x.language.laws import Law, expand, is_random, split_call
from bugs2x.reading.syntax import Call, Expr, Number, Ref
from bugs2x.targets.code import OPERATORS, Binding, Code, indented, infix, number
from bugs2x.targets.program import Names
from bugs2x.targets.stan.functionals import functional
from bugs2x.targets.stan.storage import type_text

SCALARS = ("int", "real")
SUFFIXES = {"logcdf": "lcdf", "logccdf": "lccdf"}


class NotVectorisable(Exception):
    pass


class Printer:
    def __init__(self, variables: dict[str, Variable], names: Names, matrices: set[str], varying: set[str]) -> None:
        self.variables, self.names, self.matrices = variables, names, matrices
        self.varying = varying
        """The variables that carry a gradient here."""
        self.scope: dict[str, str] = {}
        self.locals: list[str] = []
        self.before: list[str] = []
        """Lines that have to precede the expression that was last printed."""
        self.own_functions: dict[tuple[str, str], None] = {}
        """The distributions' functions that the program has to define."""
        self.solvers: list[str] = []

    # Scopes

    @contextmanager
    def counting(self, loop: Loop) -> Iterator[str]:
        """Yields the head of the loop."""
        ends = self.integer(loop.lower), self.integer(loop.upper)
        outer = self.scope
        self.scope = outer | {loop.counter: self.names.fresh(loop.counter, [*outer.values(), *self.locals])}
        try:
            yield f"for ({self.scope[loop.counter]} in {_range(*ends)})"
        finally:
            self.scope = outer

    def take_before(self) -> list[str]:
        lines, self.before = self.before, []
        return lines

    def local(self, wish: str) -> str:
        self.locals.append(self.names.fresh(wish, [*self.scope.values(), *self.locals]))
        return self.locals[-1]

    def filled(
        self, loops: Sequence[Loop], target: Sequence[Expr], name: str, operator: str, body: Expr, integer: bool
    ) -> list[str]:
        """Loops that assign the body to an element of a local."""
        pending = self.take_before()
        if loops:
            with self.counting(loops[0]) as head:
                first = self.take_before()
                lines = [
                    *first,
                    f"{head} {{",
                    *indented(self.filled(loops[1:], target, name, operator, body, integer), "  "),
                    "}",
                ]
        else:
            value = self.integer(body) if integer else self.scalar(body)
            place = f"[{', '.join(self.integer(index).text for index in target)}]" if target else ""
            lines = [*self.take_before(), f"{name}{place} {operator} {value};"]
        self.before = pending
        return lines

    # Scalars

    def scalar(self, expr: Expr) -> Code:
        return self.code(expr, None)

    def integer(self, expr: Expr) -> Code:
        match expr:
            case Call("+" | "-" | "*" as symbol, (a, b)) if is_integer(expr, self.variables):
                return infix(self.integer(a), symbol, self.integer(b), OPERATORS[symbol], "int")
            case Call("int", (x,)):
                return self.integer(x)
            case Number(value) if math.isfinite(value) and value == int(value):
                return replace(number(int(value)), kind="int")
        code = self.scalar(expr)
        if code.kind == "int":
            return code
        if names_in(expr) & self.varying:
            return Code(f"as_integer({code})", kind="int")
        is_whole = isinstance(expr, Call) and expr.name in ("floor", "trunc", "round")
        return Code(f"to_int({code})" if is_whole else f"to_int(round({code}))", kind="int")

    def condition(self, expr: Expr) -> Code:
        code = self.scalar(expr)
        return code if code.kind == "int" else infix(code, "!=", Code("0"), Binding.EQUALITY, "int")

    def code(self, expr: Expr, along: Loop | None) -> Code:
        """With `along`, the values over that loop, unless the expression is the same throughout."""
        if along and along.counter not in free_counters(expr):
            if any(isinstance(part, Call) and is_random(part) for part in walk(expr)):
                raise NotVectorisable
            along = None
        match expr:
            case Number(value) if math.isinf(value):
                return Code("positive_infinity()" if value > 0 else "negative_infinity()", kind="real")
            case Number(value):
                return replace(number(value), kind="int" if is_integer(expr, {}) else "real")
            case Counter() if along:
                raise NotVectorisable
            case Counter(name):
                return Code(self.scope[name], kind="int")
            case Size(name, axis):
                measure = ("rows", "cols")[axis] if name in self.matrices else "size"
                return Code(f"{measure}({self.names.of[name]})", kind="int")
            case Ref():
                return self.ref(expr, [along] if along else [])
            case Call():
                return self._call(expr, along)
        raise AssertionError(expr)

    def ref(self, ref: Ref, loops: Sequence[Loop], *, slices_only: bool = False) -> Code:
        """An element, or the slice over the loops, each of which must run along one axis, in order."""
        variable, indices, axes = self.variables[ref.name], [], list[int]()
        for axis, index in enumerate(ref.indices):
            used = [loop for loop in loops if loop.counter in free_counters(index)]
            if not used:
                indices.append(self.integer(index).text)
                continue
            if len(axes) == len(loops) or used != [loops[len(axes)]]:
                raise NotVectorisable
            axes.append(axis)
            if shifted := shifted_counter(index, [used[0].counter]):
                lower, upper = plus(used[0].lower, shifted[1]), plus(used[0].upper, shifted[1])
                is_whole = (lower, upper) == (ONE, variable.sizes[axis])
                indices.append(":" if is_whole else _range(self.integer(lower), self.integer(upper)))
            elif not slices_only and (picked := self.code(index, used[0])).kind == "ints":
                indices.append(picked.text)
            else:
                raise NotVectorisable
        if len(axes) != len(loops):
            raise NotVectorisable
        while indices and indices[-1] == ":":
            indices.pop()
        text = self.names.of[ref.name] + (f"[{', '.join(indices)}]" if indices else "")
        return Code(text, kind=self._kind(variable, [variable.rank - axis for axis in axes]))

    def _kind(self, variable: Variable, from_end: list[int]) -> str:
        if not from_end:
            return "int" if variable.integer else "real"
        is_matrix = variable.name in self.matrices
        if len(from_end) > 1:
            if variable.integer or from_end[-1] > 1 + is_matrix:
                return "table"
            return {(True, 2): "matrix", (False, from_end[0]): "vectors"}.get((is_matrix, from_end[0]), "rows")
        if variable.integer:
            return "ints"
        kinds = {1: "row_vector", 2: "vector"} if is_matrix else {1: "vector"}
        return kinds.get(from_end[0], "reals")

    def _call(self, call: Call, along: Loop | None) -> Code:
        name, args = call.name, call.args
        if name in ("+", "-", "*", "/", "^", "neg"):
            return self._arithmetic(call, along)
        if along and name == "pick" and Loop(getattr(args[0], "name", ""), ONE, Number(len(args) - 1)) == along:
            if along.counter in free_counters(*args[1:]):
                raise NotVectorisable
            return Code(f"[{', '.join(self.scalar(arg).text for arg in args[1:])}]'", kind="vector")
        if along and (product := matrix_product(call)) and product[1].name in self.matrices:
            over, matrix, vector = product
            rows = self.ref(matrix, [along, *over.loops])
            return infix(rows, "*", self.vector(Over(over.loops, vector)), Binding.PRODUCT, "vector")
        if parts := split_call(call):
            if along:
                raise NotVectorisable
            return self._of_law(call, *parts)
        function = function_named(name)
        if function.formula and not function.stan and name not in ("not", "quotient"):
            return self.code(expand(call), along)
        if along:
            if not function.stan or any(function.ranks) or not function.stan_vectorises:
                raise NotVectorisable
            return Code(function.stan.format(*(self._operand(arg, along) for arg in args)), kind="vector")
        if name in FUNCTIONALS:
            return functional(self, call)
        return self._special(call) or self._spelt(call)

    def _special(self, call: Call) -> Code | None:
        kind = "int" if is_integer(call, self.variables) else "real"
        match call:
            case Call("&&" | "||" as symbol, (a, b)):
                operands = (self.condition(arg).within(OPERATORS[symbol]) for arg in (a, b))
                return Code(f" {symbol} ".join(operands), OPERATORS[symbol], kind)
            case Call(symbol, (a, b)) if symbol in OPERATORS:
                return infix(self.scalar(a), symbol, self.scalar(b), OPERATORS[symbol], kind)
            case Call("not", (x,)):
                return Code(f"!{self.condition(x).within(Binding.ATOM)}", Binding.SIGN, kind)
            case Call("ifelse", (test, Number(1), Number(0))) if is_binary(test, self.variables):
                return self.scalar(test)
            case Call("ifelse", (test, a, b)):
                branches = self.scalar(a), self.scalar(b)
                kind = "int" if all(branch.kind == "int" for branch in branches) else "real"
                text = f"{self.condition(test).within(Binding.OR)} ? {branches[0].within(Binding.OR)} : {branches[1]}"
                return Code(text, Binding.CHOICE, kind)
            case Call("int", (x,)):
                return self.integer(x)
            case Call("quotient", (a, b)) if is_integer(a, self.variables) and is_integer(b, self.variables):
                return Code(
                    f"{self.integer(a).within(Binding.ATOM)} %/% {self.integer(b).within(Binding.ATOM)}",
                    Binding.SUM,
                    kind,
                )
            case Call("quotient"):
                return self.scalar(expand(call))
            case Call("max2" | "min2", (a, b)) if kind == "int" and any(isinstance(e, Size) for e in walk(call)):
                # In C++ a size is a longer integer, which min and max do not take beside an int.
                return self.scalar(Call("ifelse", (Call(">" if call.name == "max2" else "<", (a, b)), a, b)))
            case Call("max2" | "min2", (a, b)) if kind == "int":
                return Code(f"{call.name[:3]}({self.integer(a)}, {self.integer(b)})", kind=kind)
            case Call("pick", (k, *choices)):
                items = ", ".join((self.integer if kind == "int" else self.scalar)(choice).text for choice in choices)
                return Code(
                    f"{{{items}}}[{self.integer(k)}]" if kind == "int" else f"[{items}][{self.integer(k)}]", kind=kind
                )
            case Call("dummy", (Counter(counter), k)):
                text = self.scope[counter] if k == Number(0) else f"{self.scope[f'{counter} state']}[{self.integer(k)}]"
                return Code(text, kind="real")
            case Call("row"):
                return Code(self.scope["_row"], kind=kind)
            case Call("xlogy", (Number(1), x)) if is_binary(x, self.variables):
                return Code(f"log({self.scalar(x)})", kind=kind)
            case Call(name, (Over() as over,)) if name in REDUCTIONS:
                return self._reduction(name, over, kind)
        return None

    def _spelt(self, call: Call) -> Code:
        function, integers = function_named(call.name), INTEGER_ARGUMENTS.get(call.name, ())
        args = [self.argument(arg, integer=n in integers) for n, arg in enumerate(call.args)]
        is_int = function.result == "integer" or (function.result == "like" and all(arg.kind == "int" for arg in args))
        kinds = ("int" if is_int else "real", "vector", "matrix")
        return Code(function.stan.format(*args, all=", ".join(map(str, args))), kind=kinds[function.rank])

    def _operand(self, expr: Expr, along: Loop | None) -> Code:
        code = self.code(expr, along)
        return code if code.kind in SCALARS else as_vector(code)

    def _arithmetic(self, call: Call, along: Loop | None) -> Code:
        operands = [self._operand(arg, along) for arg in call.args]
        n_vectors = sum(operand.kind == "vector" for operand in operands)
        all_integer = all(operand.kind == "int" for operand in operands)
        kind = "vector" if n_vectors else "int" if all_integer else "real"
        if call.name == "neg":
            return Code(f"-{operands[0].within(Binding.POWER)}", Binding.SIGN, kind)
        a, b = operands
        if call.name == "^":
            if n_vectors:
                return Code(f"square({a})" if b.text == "2" else f"pow({a}, {b})", kind=kind)
            return Code(f"{a.within(Binding.ATOM)}^{b.within(Binding.ATOM)}", Binding.POWER, "real")
        if all_integer and (call.name == "/" or may_overflow(call, self.variables)):
            kind = "real"  # Stan's integers neither divide to a fraction nor hold a large product
            if b.text.isdigit():
                b = Code(f"{b}.0")
            else:
                a = Code(f"{a}.0") if a.text.isdigit() else infix(Code("1.0"), "*", a, Binding.PRODUCT)
        by_element = (call.name == "*" and n_vectors == 2) or (call.name == "/" and b.kind == "vector")
        return infix(a, "." * by_element + call.name, b, OPERATORS[call.name], kind)

    def _reduction(self, name: str, over: Over, kind: str) -> Code:
        function, (loop,) = function_named(name), over.loops
        match over.body:
            case Call(inner, (Over((second,), Ref() as cell),)) if inner == name and loop.counter not in free_counters(
                second.lower, second.upper
            ):
                if (table := self.attempt(lambda: self.ref(cell, [loop, second]))) and table.kind in (
                    "matrix",
                    "table",
                ):
                    return Code(
                        function.stan.format(table if table.kind == "matrix" else f"to_array_1d({table})"), kind=kind
                    )
            case Call("*", factors) if (
                name == "sum" and kind == "real" and all(loop.counter in free_counters(f) for f in factors)
            ):
                if pair := self.attempt(lambda: [as_vector(self.code(factor, loop)) for factor in factors]):
                    return Code(f"dot_product({pair[0]}, {pair[1]})", kind=kind)
            case Number(1) if name == "sum":
                return self.integer(loop.turns)
        if name in ("max", "min") and kind == "int" and not over.span and free_counters(loop.lower, loop.upper):
            # One of the compiler's ragged ranges may be empty, and Stan has no infinite integer to give for that.
            neutral = -(10**9) if name == "max" else 10**9
            return Code(f"{name}(append_array({{{neutral}}}, {self.argument(over, integer=True)}))", kind=kind)
        values = self.attempt(lambda: self.code(over.body, loop))
        if values and values.kind == "ints" and name == "prod":
            values = as_vector(values)
        if values and values.kind not in SCALARS and (kind == "real" or values.kind == "ints"):
            return Code(function.stan.format(values), kind=kind)
        if name != "sum":
            return Code(function.stan.format(self.stored(over, integer=kind == "int")), kind=kind)
        total = self.local("total")
        lines = self.filled(over.loops, (), total, "+=", over.body, kind == "int")
        self.before += [f"{kind} {total} = 0;", *lines]
        return Code(total, kind=kind)

    # Arrays

    def attempt[T](self, printing: Callable[[], T]) -> T | None:
        before, names = list(self.before), list(self.locals)
        try:
            return printing()
        except NotVectorisable:
            self.before, self.locals = before, names
            return None

    def argument(self, expr: Expr, *, integer: bool = False) -> Code:
        if not isinstance(expr, Over):
            return self.integer(expr) if integer else self.scalar(expr)
        if len(expr.loops) > 1:
            return self._matrix(expr)
        if not integer:
            return self.vector(expr)
        values = self.attempt(lambda: self.code(expr.body, expr.loops[0]))
        return values if values and values.kind == "ints" else self.stored(expr, integer=True)

    def vector(self, over: Over) -> Code:
        values = self.attempt(lambda: self.code(over.body, over.loops[0]))
        if values and values.kind in SCALARS:
            return Code(f"rep_vector({values}, {self.integer(over.loops[0].turns)})", kind="vector")
        return as_vector(values) if values else self.stored(over, integer=False)

    def _matrix(self, over: Over) -> Code:
        body = over.body
        if (
            isinstance(body, Ref)
            and (values := self.attempt(lambda: self.ref(body, over.loops)))
            and values.kind in ("matrix", "table")
        ):
            return values if values.kind == "matrix" else Code(f"to_matrix({values})", kind="matrix")
        return self.stored(over, integer=False)

    def stored(self, over: Over, *, integer: bool) -> Code:
        """An array that no Stan expression gives, filled in a local."""
        name = self.local("values")
        sizes = [self.integer(loop.turns).text for loop in over.loops]
        places = [position(Counter(loop.counter), loop.lower) for loop in over.loops]
        lines = self.filled(over.loops, places, name, "=", over.body, integer)
        self.before += [f"{type_text(sizes, integer=integer, matrix=len(sizes) == 2)} {name};", *lines]
        return Code(name, kind="ints" if integer else ("vector", "matrix")[len(sizes) - 1])

    # Distributions

    def is_built_in(self, law: Law, x: Expr) -> bool:
        """Stan's own discrete distributions take integers only, where OpenBUGS's take fractions too."""
        return bool(law.distribution.stan) and (
            not law.distribution.discrete or all(is_integer(e, self.variables) for e in (x, *law.counts))
        )

    def density_parts(
        self, law: Law, kind: str, x: Expr, along: Loop | None = None
    ) -> tuple[str, str, Code, list[Code]]:
        """The distribution's name in Stan, its suffix, the value and the arguments."""
        entry = law.distribution
        if kind == "logpdf" and self.is_built_in(law, x):
            name, spelt = spelling(entry.stan, law.arguments)
            suffix, args = "lpmf" if entry.discrete else "lpdf", [arg for _, arg in spelt]
        elif along:
            raise NotVectorisable
        else:
            kind = "logpdf" if kind == "logsafe" else kind
            self.own_functions[law.name, kind] = None
            name, args = own_name(law.name), list(law.args)
            suffix = SUFFIXES.get(kind) or ("lpmf" if takes_integers(law.name) else "lpdf")
        if not along:
            whole = [arg for arg in law.counts if array_rank(arg)]
            value = self.argument(x, integer=suffix == "lpmf")
            return name, suffix, value, [self.argument(arg, integer=arg in whole) for arg in args]
        if any(map(array_rank, (x, *args))):
            return name, suffix, self._many(x, args, along, name), [self.argument(arg) for arg in args]
        value, *others = codes = [self.code(arg, along) for arg in (x, *args)]
        counts = [code for code, arg in zip(others, args) if arg in law.counts]
        if all(code.kind in SCALARS for code in codes) or (
            entry.discrete and any(c.kind not in ("int", "ints") for c in (value, *counts))
        ):
            raise NotVectorisable
        return name, suffix, value, others

    def _many(self, x: Expr, args: Sequence[Expr], along: Loop, name: str) -> Code:
        """Values that share their arguments, where Stan takes an array of them."""
        element = x.body if isinstance(x, Over) else x
        if (
            along.counter in free_counters(*args)
            or not isinstance(element, Ref)
            or not name.startswith(("categorical", "multi_"))
        ):
            raise NotVectorisable
        values = self.ref(element, [along, *(x.loops if isinstance(x, Over) else ())])
        if values.kind not in ("ints", "vectors"):
            raise NotVectorisable
        return values

    def _of_law(self, call: Call, law: Law, kind: str, leading: Sequence[Expr]) -> Code:
        entry = law.distribution
        if kind == "rng" and (spelt := entry.stan_rng or entry.stan):
            name, given = spelling(spelt, law.arguments)
            inside = ", ".join(
                self.argument(arg, integer=arg in law.counts and (n == 0 or bool(entry.rank))).text
                for n, (_, arg) in enumerate(given)
            )
            kinds = ("int", "ints") if entry.discrete else ("real", "vector", "matrix")
            return Code(f"{name}_rng({inside})", kind=kinds[entry.rank])
        if kind in ("rng", "quantile") or (kind in SUFFIXES and law.name == "dnorm"):
            return self.scalar(expand(call))
        if kind == "invert":
            self.own_functions |= dict.fromkeys((law.name, each) for each in (*SUFFIXES, kind))
            return Code(
                f"{own_name(law.name)}_quantile({', '.join(self.argument(arg).text for arg in call.args)})", kind="real"
            )
        name, suffix, x, args = self.density_parts(law, kind, leading[0])
        return Code(f"{name}_{suffix}({x}{' | ' * bool(args)}{', '.join(map(str, args))})", kind="real")


def own_name(distribution: str) -> str:
    return distribution.replace(".", "_")


def takes_integers(distribution: str) -> bool:
    """Whether the program's own function has an integer value, which it needs if that is an index."""
    entry = DISTRIBUTIONS[distribution]
    return entry.discrete and not entry.rank and any(entry.ranks)


def as_vector(code: Code) -> Code:
    if code.kind == "row_vector":
        return Code(f"{code}'", kind="vector")
    return code if code.kind == "vector" else Code(f"to_vector({code})", kind="vector")


def _range(lower: Code, upper: Code) -> str:
    return f"{lower.within(Binding.SIGN)}:{upper.within(Binding.SIGN)}"
