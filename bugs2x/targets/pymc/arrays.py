"""Expressions as whole-array code, for NumPy and PyTensor alike.

Each loop around an expression is an axis, and the code for the expression broadcasts against those axes. What
involves no tensor is left to NumPy. A Code's kind is `bool` for a condition, and otherwise empty.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from bugs2x.analysis.model import Variable
from bugs2x.analysis.types import is_integer
from bugs2x.language.algebra import (
    ONE,
    ZERO,
    Counter,
    Loop,
    Over,
    both,
    free_counters,
    fresh_counters,
    matrix_product,
    minus,
    names_in,
    plus,
    shifted_counter,
    substitute,
    walk,
)
from bugs2x.language.distributions import DISTRIBUTIONS
from bugs2x.language.formulas import PLAIN, function_named, spelling
from bugs2x.language.functions import FUNCTIONALS, INTEGER_ARGUMENTS, REDUCTIONS
from bugs2x.language.laws import Law, expand, is_random, split_call
from bugs2x.reading.syntax import Call, Expr, Number, Ref
from bugs2x.targets.code import OPERATORS, Binding, Code, infix, number
from bugs2x.targets.program import Names, Origins

OWN_SUFFIXES = {"logpdf": "logp", "logsafe": "logp", "logcdf": "logcdf", "logccdf": "logccdf"}


class Ragged(Exception):
    """Arrays of different lengths, which this function cannot take at once."""


class NoGradient(Exception):
    pass


@dataclass(frozen=True)
class Axis:
    length: str
    loop: Loop | None = None
    """Where the axis is one plain range."""


@dataclass(frozen=True)
class Local:
    """A counter that the code holds in a variable, which broadcasts against the first `depth` axes."""

    name: str
    depth: int = 0
    is_tensor: bool = False


class ArrayPrinter:
    def __init__(self, variables: dict[str, Variable], names: Names) -> None:
        self.variables, self.names, self.origins = dict(variables), names, Origins()
        self.tensors: set[str] = set()
        self.drawn: set[str] = set()
        """The variables that have a leading axis of draws."""
        self.axes: list[Axis] = []
        self.scope: dict[str, Local] = {}
        self.before: list[str] = []
        self.own_functions: dict[tuple[str, str, str], None] = {}
        """The distributions' functions that the module has to define, for each library."""

    @contextmanager
    def nested(self) -> Iterator[None]:
        axes, scope = list(self.axes), dict(self.scope)
        try:
            yield
        finally:
            self.axes, self.scope = axes, scope

    def add_axis(self, loop: Loop) -> None:
        self.scope.pop(loop.counter, None)
        length = self.integer(loop.turns).text  # printing a reduction puts a new list in `self.axes`
        self.axes.append(Axis(length, loop))

    def bind(self, counter: str, depth: int = 0, *, is_tensor: bool = False, wish: str = "") -> str:
        name = self.names.fresh(wish or counter, [local.name for local in self.scope.values()])
        self.scope[counter] = Local(name, depth, is_tensor)
        return name

    def take_before(self) -> list[str]:
        lines, self.before = self.before, []
        return lines

    def is_tensor(self, *exprs: Expr) -> bool:
        return bool(names_in(*exprs) & self.tensors) or any(
            self.scope[counter].is_tensor for counter in free_counters(*exprs) if counter in self.scope
        )

    def library(self, *exprs: Expr) -> str:
        return "pt" if self.is_tensor(*exprs) else "np"

    def axis_of(self, counter: str) -> int | None:
        if counter in self.scope:
            return self.scope[counter].depth - 1 if self.scope[counter].depth else None
        return max(n for n, axis in enumerate(self.axes) if axis.loop and axis.loop.counter == counter)

    def axes_of(self, *exprs: Expr) -> set[int]:
        if any(isinstance(part, Call) and is_random(part) for part in walk(*exprs)):
            return set(range(len(self.axes)))
        found = {axis for counter in free_counters(*exprs) if (axis := self.axis_of(counter)) is not None}
        return found | {0} if names_in(*exprs) & self.drawn else found

    @property
    def shape(self) -> str:
        return shape_text([axis.length for axis in self.axes])

    def full(self, expr: Expr, code: Code) -> Code:
        """The code with every axis at its length."""
        if len(self.axes_of(expr)) == len(self.axes):
            return code
        return Code(
            f"{self.library(expr)}.full({self.shape}, {code})"
            if not self.axes_of(expr)
            else f"{self.library(expr)}.broadcast_to({code}, {self.shape})"
        )

    # Values

    def value(self, expr: Expr) -> Code:
        code = self._code(expr)
        if code.kind != "bool":
            return code
        return (
            Code(f'{code.within(Binding.ATOM)}.astype("float64")')
            if self.is_tensor(expr)
            else Code(f"np.int64({code})")
        )

    def condition(self, expr: Expr) -> Code:
        if isinstance(expr, Number):
            return Code(str(bool(expr.value)), kind="bool")
        code = self._code(expr)
        return code if code.kind == "bool" else self._code(Call("!=", (expr, ZERO)))

    def integer(self, expr: Expr) -> Code:
        if isinstance(expr, Call) and expr.name == "int":
            return self.integer(expr.args[0])
        code = self.value(expr)
        if names_in(expr) & self.tensors:
            return Code(f'pt.round({code}).astype("int64")')
        return code if is_integer(expr, self.variables) else Code(f"np.rint({code}).astype(int)")

    def _aligned(self, text: str, depth: int, *, is_flat: bool) -> Code:
        extra = len(self.axes) - depth if depth else 0
        return Code(f"{text}[{':' if is_flat else '...'}{', None' * extra}]" if extra else text)

    def _code(self, expr: Expr) -> Code:
        match expr:
            case Number(value) if math.isinf(value):
                return Code("np.inf") if value > 0 else Code("-np.inf", Binding.SIGN)
            case Number(value):
                return number(value)
            case Counter(name) if name in self.scope:
                return self._aligned(self.scope[name].name, self.scope[name].depth, is_flat=not name.startswith("_x"))
            case Counter(name):
                return self._counted(name, ZERO)
            case Ref():
                return self.ref(expr)
            case Call():
                return self._call(expr)
        raise AssertionError(expr)

    def _counted(self, counter: str, offset: Expr) -> Code:
        axis = self.axis_of(counter)
        assert axis is not None
        loop = self.axes[axis].loop
        assert loop
        start, stop = plus(loop.lower, offset), plus(loop.upper, plus(offset, ONE))
        ends = [stop] if start == ZERO else [start, stop]
        return self._aligned(f"np.arange({', '.join(self.integer(end).text for end in ends)})", axis + 1, is_flat=True)

    def _range_of(self, index: Expr) -> tuple[int, Expr] | None:
        """The axis that an index runs along, and its offset from that axis's counter."""
        shifted = shifted_counter(index, free_counters(index) - self.scope.keys())
        if (
            not shifted
            or self.axes_of(shifted[1])
            or self.is_tensor(shifted[1])
            or not is_integer(index, self.variables)
        ):
            return None
        axis = self.axis_of(shifted[0])
        return None if axis is None else (axis, shifted[1])

    def slices(self, ref: Ref) -> tuple[list[str], list[int]] | None:
        """The subscripts, and the axes that they run along, where each index is one number or one range."""
        is_drawn = ref.name in self.drawn
        subscripts, axes = [":"] * is_drawn, [0] * is_drawn
        for index, size in zip(ref.indices, self.variables[ref.name].sizes):
            if not self.axes_of(index):
                subscripts.append(self.integer(minus(index, ONE)).text)
            elif (found := self._range_of(index)) and found[0] not in axes and (loop := self.axes[found[0]].loop):
                start, stop = plus(loop.lower, minus(found[1], ONE)), plus(loop.upper, found[1])
                ends = (
                    "" if start == ZERO else self.integer(start).text,
                    "" if stop == size else self.integer(stop).text,
                )
                subscripts.append((" : " if " " in "".join(ends) else ":").join(ends).strip())
                axes.append(found[0])
            else:
                return None
        return subscripts, axes

    def gathered(self, ref: Ref) -> list[str]:
        """The subscripts as arrays of indices."""
        subscripts = []
        for index in ref.indices:
            found = self._range_of(index)
            loop = found and self.axes[found[0]].loop
            subscripts.append(
                (
                    self._counted(loop.counter, minus(found[1], ONE))
                    if found and loop
                    else self.integer(minus(index, ONE))
                ).text
            )
        if ref.name not in self.drawn:
            return subscripts
        along = self.axes_of(*ref.indices)
        if 0 not in along and 1 in along:
            return [":", *subscripts]
        return [self._aligned("np.arange(n_draws)", 1, is_flat=True).text, *subscripts]

    def ref(self, ref: Ref) -> Code:
        name = self.names.of[ref.name]
        if ref.name not in self.tensors and self.is_tensor(ref):
            name = f"pt.as_tensor({name})"
        found = self.slices(ref)
        if found and found[1] == [len(self.axes) - 1, len(self.axes) - 2]:
            return Code(f"{subscripted(name, found[0])}.T")
        if not found or found[1] != sorted(found[1]):
            depth = max(self.axes_of(ref)) + 1
            with self.nested():
                del self.axes[depth:]
                text = subscripted(name, self.gathered(ref))
            return self._aligned(text, depth, is_flat=False)
        subscripts, axes = found
        ranges = [n for n, subscript in enumerate(subscripts) if _is_slice(subscript)]
        for at, axis, following in reversed(list(zip(ranges, axes, [*axes[1:], len(self.axes)]))):
            subscripts[at + 1 : at + 1] = ["None"] * (following - axis - 1)
        return Code(subscripted(name, subscripts))

    def _call(self, call: Call) -> Code:
        library = self.library(call)
        match call:
            case Call("neg", (x,)):
                return Code(f"-{self.value(x).within(Binding.POWER)}", Binding.SIGN)
            case Call("^", (base, power)):
                stays_whole = isinstance(power, Number) and 0 <= power.value <= 2
                if is_integer(base, self.variables) and not stays_whole:
                    base = Number(float(base.value)) if isinstance(base, Number) else Call("*", (Number(1.0), base))
                return Code(
                    f"{self.value(base).within(Binding.ATOM)} ** {self.value(power).within(Binding.SIGN)}",
                    Binding.POWER,
                )
            case Call("&&" | "||" as symbol, args):
                codes = [(self._logical(arg, library), isinstance(arg, Call) and arg.name == symbol) for arg in args]
                operands = (code.text if is_same else code.within(Binding.ATOM) for code, is_same in codes)
                return Code(f" {symbol[0]} ".join(operands), Binding.CHOICE, "bool")
            case Call("==" | "!=" as symbol, (a, b)) if library == "pt":
                return Code(f"pt.{'eq' if symbol == '==' else 'neq'}({self.value(a)}, {self.value(b)})", kind="bool")
            case Call(symbol, (a, b)) if symbol in OPERATORS:
                return infix(
                    self.value(a),
                    symbol,
                    self.value(b),
                    OPERATORS[symbol],
                    "bool" if OPERATORS[symbol] < Binding.SUM else "",
                )
            case Call("ifelse", (test, a, b)):
                return Code(f"{library}.where({self._logical(test, library)}, {self.value(a)}, {self.value(b)})")
            case Call("max2" | "min2" as name, (a, b)) if (
                library == "np" and not self.axes_of(call) and is_integer(call, self.variables)
            ):
                return Code(f"{name[:3]}({self.value(a)}, {self.value(b)})")
            case Call("int", _):
                return self.integer(call)
            case Call("dummy", (Counter(counter), k)):
                return self._dummy(counter, k)
            case Call(name) if name in FUNCTIONALS:
                return self._functional(call)
            case Call("row"):
                return Code(f"np.arange(1, {self.axes[-1].length} + 1)")
            case Call("pick", (Counter(k), *items)) if self._is_last_axis(k, len(items)) and not self.axes_of(*items):
                inside = ", ".join(self.value(item).text for item in items)
                return Code(f"pt.stack([{inside}])" if library == "pt" else f"np.array([{inside}])")
            case Call("logsumexp.safe", args):
                return self._call(Call("logsumexp", args))
            case Call(name, (Over() as over,)) if name in (*REDUCTIONS, "mean", "sd") and self._is_ragged(over):
                return self._ragged(name, over)
        if (
            (product := matrix_product(call))
            and self.axes_of(call) == {len(self.axes) - 1}
            and not self._is_ragged(product[0])
        ):
            over, matrix, vector = product
            if not self.axes_of(Over(over.loops, vector)) and over.loops[0].counter in free_counters(vector):
                return infix(
                    self.argument(Over(over.loops, matrix)),
                    "@",
                    self.argument(Over(over.loops, vector)),
                    Binding.PRODUCT,
                )
        if parts := split_call(call):
            return self._of_law(call, *parts)
        function = function_named(call.name)
        spelt = function.numpy if library == "np" else function.pytensor or function.numpy.replace("np.", "pt.")
        if library == "pt" and call.name == "spectrum":
            raise NoGradient("the weights of car.proper")
        if not spelt:
            return self._code(expand(call))
        integers = INTEGER_ARGUMENTS.get(call.name, ())
        printed = [self.argument(arg, integer=n in integers).text for n, arg in enumerate(call.args)]
        return Code(spelt.format(*printed, all=", ".join(printed)))

    def _logical(self, expr: Expr, library: str) -> Code:
        """PyTensor refuses Python's own True and False."""
        code = self.condition(expr)
        is_plain = library == "pt" and not self.is_tensor(expr) and not self.axes_of(expr)
        return Code(f"np.bool_({code})") if is_plain else code

    def _dummy(self, counter: str, k: Expr) -> Code:
        if k == ZERO:
            return self._code(Counter(counter))
        state = self.scope[f"{counter} state"]
        if not self.axes_of(k):
            return self._aligned(f"{state.name}[..., {self.integer(minus(k, ONE))}]", state.depth, is_flat=False)
        return Code(f"element({state.name}[...{', None' * (len(self.axes) - state.depth)}, :], {self.integer(k)})")

    def _functional(self, call: Call) -> Code:
        function, *others = call.args
        assert isinstance(function, Over)
        if self.is_tensor(call):
            raise NoGradient(call.name)
        (binder, *states), depth = function.loops, len(self.axes)
        with self.nested():
            names = [self.bind(binder.counter, depth, wish="t" if states else "x")]
            names += [self.bind(f"{binder.counter} state", depth, wish="state")] if states else []
            body = self.argument(Over(tuple(states), function.body) if states else function.body)
        inside = ", ".join(self.argument(arg).text for arg in others)
        return Code(f"{call.name}(lambda {', '.join(names)}: {body}, {inside})")

    def _is_last_axis(self, counter: str, length: int) -> bool:
        return counter not in self.scope and self.axes[-1].loop == Loop(counter, ONE, Number(length))

    # Arrays

    def _is_ragged(self, over: Over) -> bool:
        return any(self.axes_of(loop.lower, loop.upper) for loop in over.loops)

    def argument(self, expr: Expr, *, integer: bool = False) -> Code:
        """An array's own axes come after those of the loops around it."""
        if not isinstance(expr, Over):
            return self.integer(expr) if integer else self.value(expr)
        if self._is_ragged(expr):
            raise Ragged
        with self.nested():
            for loop in expr.loops:
                self.add_axis(loop)
            code = self.integer(expr.body) if integer else self.value(expr.body)
            if all(loop.counter in free_counters(expr.body) for loop in expr.loops):
                return code
            zeros = f"np.zeros({shape_text([axis.length for axis in self.axes[-len(expr.loops) :]])}, int)"
            return infix(code, "+", Code(zeros), Binding.SUM)

    def _ragged(self, name: str, over: Over) -> Code:
        """A reduction over the widest range, with the surplus of each row masked."""
        (loop,), k = over.loops, Counter(over.loops[0].counter)
        if name not in REDUCTIONS:
            text = "sum(v) / length(v)" if name == "mean" else "sqrt(sum((v - mean(v))^2) / (length(v) - 1))"
            return self._code(PLAIN.formula(text, {"v": over}))
        with self.nested():
            ends: list[Expr] = []
            inside: Expr | None = None
            clamped: Expr = k
            for end, reduction, sign, start in ((loop.lower, "min", ">=", 10**9), (loop.upper, "max", "<=", 0)):
                if not self.axes_of(end):
                    ends.append(end)
                    continue
                widest = f"np.{reduction}({self.integer(end)}, initial={start})"
                local = self.names.reserve("first" if reduction == "min" else "last")
                self.before.append(f"{local} = {widest}")
                self.scope[f"_{local}"] = Local(local)
                ends.append(Counter(f"_{local}"))
                inside = both(inside, Call(sign, (k, end)))
                clamped = Call("max2" if reduction == "min" else "min2", (clamped, end))
            # A masked term repeats one that is there, as a NaN would spoil the gradient.
            is_plain = isinstance(over.body, Ref) and all(
                index == k or k.name not in free_counters(index) for index in over.body.indices
            )
            body = over.body if is_plain else substitute(over.body, {k.name: clamped})
            neutral = REDUCTIONS[name]
            whole = is_integer(over.body, self.variables) and name != "logsumexp"
            filler = Number(int(max(-(10**9), min(neutral, 10**9))) if whole else neutral)
            assert inside
            return self._code(Call(name, (Over((Loop(k.name, *ends),), Call("ifelse", (inside, body, filler))),)))

    # Distributions

    def pymc_parts(self, law: Law, x: Expr) -> tuple[str, list[str], Expr] | None:
        """PyMC's class, its arguments and its value for x, if it has this distribution."""
        entry = law.distribution
        is_whole = all(is_integer(expr, self.variables) and not self.is_tensor(expr) for expr in (x, *law.counts))
        if not entry.pymc or (entry.discrete and not is_whole):
            return None
        if entry.constraint == "covariance" and self.is_tensor(*law.args):  # PyMC's own takes constants only
            return None
        if any(isinstance(arg, Over) and self._is_ragged(arg) for arg in (x, *law.args)):
            return None
        name, args = spelling(entry.pymc, law.arguments)
        return name, [f"{key}={self.argument(arg)}" for key, arg in args], minus(x, ONE) if name == "Categorical" else x

    def _of_law(self, call: Call, law: Law, kind: str, leading: Sequence[Expr]) -> Code:
        if kind == "logpdf" and self.is_tensor(call) and (parts := self.pymc_parts(law, leading[0])):
            return Code(f"pm.logp(pm.{parts[0]}.dist({', '.join(parts[1])}), {self.argument(parts[2])})")
        if kind == "rng" and law.distribution.numpy:
            name, args = spelling(law.distribution.numpy, law.arguments)
            counted = name in ("binomial", "multinomial")
            inside = [self.argument(arg, integer=counted and n == 0).text for n, (_, arg) in enumerate(args)]
            start = f"{name}(rng, " if name.startswith("draw_") else f"rng.{name}("
            return Code(f"{start}{', '.join(inside)}, size={self.shape})")
        if kind in OWN_SUFFIXES and is_plain(law.name, kind):
            library = self.library(call)
            self.own_functions[law.name, kind, library] = None
            return Code(f"{own_name(law.name, kind, library)}({', '.join(self.value(arg).text for arg in call.args)})")
        if kind != "invert":
            return self._code(expand(call))
        if self.is_tensor(call):
            raise NoGradient(f"the quantiles of {law.name}")
        ends = [
            self.full(end, self.value(end)).text if n == 0 else self.value(end).text for n, end in enumerate(leading)
        ]
        with self.nested():
            point = "_x" + next(fresh_counters(call))
            x = self.bind(point, len(self.axes), wish="x")
            tails = [f"lambda {x}: {self.value(law.apply(side, Counter(point)))}" for side in ("logcdf", "logccdf")]
        return Code(f"invert({', '.join([*tails, *ends])})")


def own_name(distribution: str, kind: str, library: str) -> str:
    return f"{'pt_' * (library == 'pt')}{distribution.replace('.', '_')}_{OWN_SUFFIXES[kind]}"


def written_out(distribution: str, kind: str) -> Expr:
    """The function over `x` and the names of the arguments."""
    law = Law(distribution, tuple(map(Ref, DISTRIBUTIONS[distribution].parameters)))
    return law.expand(kind, (Ref("x"),))


def is_plain(distribution: str, kind: str) -> bool:
    """Whether the function takes scalars and has no sum of its own, so that one definition fits arrays of any shape."""
    entry = DISTRIBUTIONS[distribution]
    is_scalar = not entry.rank and not any(entry.ranks)
    return is_scalar and not any(isinstance(part, Over) for part in walk(written_out(distribution, kind)))


def shape_text(lengths: Sequence[str]) -> str:
    return f"({', '.join(lengths)}{',' * (len(lengths) == 1)})"


def _is_slice(subscript: str) -> bool:
    depth = 0
    for character in subscript:
        depth += (character in "([") - (character in ")]")
        if character == ":" and not depth:
            return True
    return False


def subscripted(name: str, subscripts: Sequence[str]) -> str:
    kept = list(subscripts)
    while kept and kept[-1] == ":":
        kept.pop()
    return f"{name}[{', '.join(kept)}]" if kept else name
