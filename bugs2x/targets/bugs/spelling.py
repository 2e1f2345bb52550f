"""Expressions in the functions and forms that the engine has. What it takes only as a node becomes one."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bugs2x.analysis.model import Define, Draw, Relation, Statement
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import (
    ONE,
    ZERO,
    Counter,
    Loop,
    Over,
    Size,
    free_counters,
    fresh_counters,
    position,
    substitute,
    walk,
)
from bugs2x.language.formulas import array_rank, call, extents, folded, formula, function_named
from bugs2x.language.laws import Law, expand, split_call
from bugs2x.passes.cuts import cuts
from bugs2x.reading.syntax import Call, Expr, Number, Ref
from bugs2x.targets.bugs import logic, vocabulary
from bugs2x.targets.bugs.draft import Draft, loops_for
from bugs2x.targets.bugs.expressions import ranges_of
from bugs2x.targets.bugs.vectors import is_contiguous

Loops = tuple[Loop, ...]
_JAGS_MAPS = ("+", "-", "*", "/", "^", "neg", "log", "abs", "sqrt", "<", "<=", ">", ">=", "==", "!=")
_TAKE_ONLY_NODES = ("ranked", "interp.lin", "gammap")
"""In OpenBUGS."""


class Speller:
    """Each method takes an expression as the analysis has it, with the loops around it, and returns it spelt."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.for_jags = draft, draft.for_jags
        self._nodes: dict[tuple[Expr, Loops, bool], Expr] = {}
        self._added: list[Statement] = []
        self._is_datum = False

    def statement(self, relation: Relation, *, is_datum: bool) -> list[Statement]:
        """The statement, and after it those of the nodes that it needs."""
        self._relation, self._added, self._is_datum = relation, [], is_datum
        if isinstance(relation, Draw):
            return [self._draw(relation), *self._added]
        assert isinstance(relation, Define)
        return [*self._define(relation), *self._added]

    def _define(self, define: Define) -> Iterator[Statement]:
        loops, target, value = define.loops, define.target, define.value
        if isinstance(target, Over):
            if isinstance(value, Call) and not self._has_array_function(value):
                value = self._computed_array(value, loops)
            if not isinstance(value, Over) and not (self.for_jags or is_contiguous(target)):
                value = self._stored(value, loops, "value")
            if isinstance(value, Over):
                yield from self._elementwise(define, target, value)
                return
        spelt = self.array(value, loops, whole=True) if define.block else self.scalar(value, loops)
        yield replace(define, loops=self._loops(loops), target=self._target(target, loops), value=spelt)

    def _elementwise(self, define: Define, target: Over, value: Over) -> Iterator[Statement]:
        if isinstance(value.body, Call) and value.body.name == "pick" and _is_list(value):
            for n, item in enumerate(value.body.args[1:], 1):
                yield from self._define(replace(define, target=target.at(Number(n)), value=item))
            return
        fresh = fresh_counters(target, value, *map(Counter, define.counters))
        block = tuple(replace(loop, counter=next(fresh)) for loop in target.loops)
        at = [position(Counter(loop.counter), loop.lower) for loop in block]
        loops = (*define.loops, *block)
        yield from self._define(replace(define, loops=loops, target=target.at(*at), value=value.at(*at)))

    def _draw(self, draw: Draw) -> Draw:
        loops = draw.loops
        args = (
            self._argument(arg, loops, word) for word, arg in vocabulary.arguments(self.draft.goal.dialect, draw.law)
        )
        return replace(
            draw,
            loops=self._loops(loops),
            target=self._target(draw.target, loops),
            law=Law(draw.law.name, tuple(args)),
            lower=draw.lower and self._argument(draw.lower, loops, "lower"),
            upper=draw.upper and self._argument(draw.upper, loops, "upper"),
        )

    # Ranges and indices

    def _loops(self, loops: Sequence[Loop], outer: Loops = ()) -> Loops:
        return tuple(
            loop.map(lambda end, n=n: self._fixed(end, (*outer, *loops[:n])))  # type: ignore[misc]
            for n, loop in enumerate(loops)
        )

    def _target(self, target: Expr, loops: Loops) -> Expr:
        if isinstance(target, Over):
            if not ranges_of(target):
                raise self.draft.refusal("a vector of indices on the left side", self._relation)
            return Over(self._loops(target.loops, loops), self._target(target.body, (*loops, *target.loops)))
        assert isinstance(target, Ref)
        return Ref(target.name, tuple(self._fixed(index, loops) for index in target.indices))

    def _fixed(self, expr: Expr, loops: Loops) -> Expr:
        """The end of a range, or an index on the left."""
        if self.for_jags and not any(isinstance(part, Call) and part.name == "pick" for part in walk(expr)):
            return self._index(expr, loops)
        return self._arithmetic(expr) or self._computed(expr, loops, "this range or index", "index")

    def _arithmetic(self, expr: Expr) -> Expr | None:
        """The expression, if it is what OpenBUGS takes in any index: data and counters under + - * and /."""
        match expr:
            case Number(value) if value < 0:
                return Call("-", (ZERO, Number(-value)))
            case Number() | Counter():
                return expr
            case Call("neg", (x,)):
                return self._arithmetic(Call("-", (ZERO, x)))
            case Call("+" | "-" | "*" | "quotient" as name, parts):
                name = "/" if name == "quotient" else name
            case Ref(name, parts) if self._is_data(name):
                pass
            case _:
                return None
        spelt = tuple(filter(None, map(self._arithmetic, parts)))
        if len(spelt) < len(parts):
            return None
        return Call(name, spelt) if isinstance(expr, Call) else Ref(name, spelt)

    def _is_data(self, name: str) -> bool:
        if name not in self.draft.model.variables or not self.draft.model.variables[name].given:
            return False
        return not self.draft.model.writers[name]

    def _index(self, index: Expr, loops: Loops) -> Expr:
        if self.for_jags:
            is_floored = self.draft.model.dialect == "openbugs" and not self.draft.is_whole(index, trusting=True)
            return self.scalar(formula("trunc(k + 1.0E-6)", k=index) if is_floored else index, loops)
        return self._arithmetic(index) or self._node(index, loops, "index")

    def _computed(self, expr: Expr, loops: Loops, what: str, word: str) -> Expr:
        """What the engine cannot compute, the data file can hold."""
        if isinstance(expr, Ref) and self.draft.model.variables[expr.name].given and not self.for_jags:
            return Ref(expr.name, tuple(self._fixed(index, loops) for index in expr.indices))
        used = loops_for(loops, expr)
        if (expr, used, True) not in self._nodes:
            values = self.draft.values(expr, used)
            if np.isnan(values).any():
                raise self._refusal(what, expr, loops)
            element = self.draft.datum(f"{self._relation.name}.{word}", used, values)
            self._nodes[expr, used, True] = self._target(element, used)
        return self._nodes[expr, used, True]

    def _has_array_function(self, value: Call) -> bool:
        function = function_named(value.name)
        return bool(function.formula) or vocabulary.has(self.draft.goal.dialect, function)

    def _computed_array(self, value: Call, loops: Loops) -> Expr:
        used = loops_for(loops, value)
        if (value, used, True) not in self._nodes:
            if not (self.draft.facts and self.draft.is_fixed(loops, value)):
                raise self._refusal(f"the function {vocabulary.STATED_AS.get(value.name, value.name)}", value, loops)
            self._nodes[value, used, True] = self.draft.array_datum(f"{self._subject}.{value.name}", used, value)
        return self._nodes[value, used, True]

    def _refusal(self, what: str, expr: Expr, loops: Loops) -> Unsupported:
        needs_data = self.draft.facts is None and self.draft.is_fixed(loops, expr)
        advice = "translate it with --data, and the values are written to the data file" if needs_data else ""
        return self.draft.refusal(what, self._relation, advice)

    # Nodes

    def _argument(self, expr: Expr, loops: Loops, word: str) -> Expr:
        if array_rank(expr):
            return self.array(expr, loops, word)
        return self.scalar(expr, loops) if self.for_jags else self._node(expr, loops, word)

    def _node(self, expr: Expr, loops: Loops, word: str) -> Expr:
        return self.scalar(expr if isinstance(expr, Ref | Number) else self._stored(expr, loops, word), loops)

    def _stored(self, value: Expr, loops: Loops, word: str) -> Expr:
        """A node that has the value, not yet spelt. A data block cannot use the model's nodes, so has its own."""
        used = loops_for(loops, value)
        key = (Call("stored", (value,)), used, self._is_datum)
        if key not in self._nodes:
            sizes = extents(value) if array_rank(value) else []
            fresh = fresh_counters(value, *(Counter(loop.counter) for loop in loops))
            block = [Loop(next(fresh), ONE, size) for size in sizes]
            self._nodes[key] = target = self.draft.node(f"{self._subject}.{word}", used, block)
            at = len(self._added)
            self._added[at:at] = list(
                self._define(Define(target=target, value=value, loops=used, span=self._relation.span))
            )
        return self._nodes[key]

    @property
    def _subject(self) -> str:
        name = self._relation.name
        return name if self.draft.variables[name].users else name.rpartition(".")[0] or name

    # Values

    def array(self, expr: Expr, loops: Loops, word: str = "terms", *, whole: bool = False) -> Expr:
        """`whole` marks a right side, which alone may be a function in OpenBUGS."""
        if isinstance(expr, Call) and not self._has_array_function(expr):
            expr = self._computed_array(expr, loops)
        if isinstance(expr, Call) and (self.for_jags or whole):
            return self._call(expr, loops)
        if isinstance(expr, Over):
            if subset := self._subset(expr, loops):
                return subset
            if self.for_jags and _is_list(expr):
                assert isinstance(expr.body, Call)
                return Call("c", tuple(self.scalar(item, loops) for item in expr.body.args[1:]))
            if self.for_jags and extents(expr) == [ONE]:
                return self.scalar(expr.at(ONE), loops)
            if self.for_jags and len(expr.loops) == 1 and _maps(expr, expr.body) and _varies(expr, expr.body):
                return self._mapped(expr, expr.body, loops)
        return self.array(self._stored(expr, loops, word), loops)

    def _subset(self, array: Over, loops: Loops) -> Expr | None:
        if not (ranges := ranges_of(array)):
            return None
        assert isinstance(array.body, Ref)
        indices = (
            Counter(ranges[axis].counter) if axis in ranges else self._index(index, loops)
            for axis, index in enumerate(array.body.indices)
        )
        spelt = tuple(self._loops([loop], loops)[0] for loop in ranges.values())
        return Over(spelt, Ref(array.body.name, tuple(indices)))

    def _mapped(self, array: Over, part: Expr, loops: Loops) -> Expr:
        """JAGS's operators take whole vectors."""
        if not _varies(array, part):
            return self.scalar(part, loops)
        if isinstance(part, Call):
            return Call(part.name, tuple(self._mapped(array, arg, loops) for arg in part.args))
        return self.array(Over(array.loops, part), loops)

    def scalar(self, expr: Expr, loops: Loops) -> Expr:
        match expr:
            case Ref(name, indices):
                return Ref(name, tuple(self._index(index, loops) for index in indices))
            case Call():
                return self._call(expr, loops)
            case Size():
                return self._computed(expr, loops, "the size of this array", "size")
        return expr

    def _call(self, expr: Call, loops: Loops) -> Expr:
        if (other := self._rephrased(expr, loops)) is not None:
            return self.array(other, loops, whole=True) if array_rank(other) else self.scalar(other, loops)
        if (own := self._own_call(expr, loops)) is not None:
            return own
        function = function_named(expr.name)
        if text := vocabulary.EQUIVALENTS.get(expr.name):
            return self.scalar(formula(text, **dict(zip(function.parameters, expr.args))), loops)
        parts = split_call(expr)
        if parts[1] not in ("invert", "rng") if parts else function.formula:
            other = expand(expr)
            return self.array(other, loops, whole=True) if array_rank(other) else self.scalar(other, loops)
        name = vocabulary.STATED_AS.get(expr.name, expr.name)
        what = f"the quantile function of {parts[0].name}" if parts else f"the function {name}"
        return self._computed(expr, loops, what, expr.name.partition(":")[0])

    def _rephrased(self, expr: Call, loops: Loops) -> Expr | None:
        """Another way to say it, where the engine lacks the function or means something else by its name."""
        draft = self.draft
        match expr.name, expr.args:
            case "pi", _:
                return Number(math.pi)
            case "cut", [x] if self.for_jags:
                cuts(draft.goal.analysed)  # refuses one that changes the posterior
                return x
            case "exp", [Call("log", (x,))]:
                return x
            case "floor", [x] if draft.is_whole(x):
                return x
            case "sum" | "prod" | "max" | "min", [Over() as array] if all(size == ONE for size in extents(array)):
                return array.at(*[ONE] * len(array.loops))
            case "pick", [k, *items]:
                counter = next(fresh_counters(*items))
                listed = Over((Loop(counter, ONE, Number(len(items))),), Call("pick", (Counter(counter), *items)))
                return self._element(listed, k, loops, "values")
            case "ranked", [v, k] if self.for_jags:
                if k in (ONE, extents(v)[0]):
                    return call("min" if k == ONE else "max", v)
                return self._element(call("sort", v), k, loops, "sorted")
            case "max" | "min" as name, [v] if not self.for_jags:
                return Call("ranked", (v, extents(v)[0] if name == "max" else ONE))
            case "logfact", [x] if not self.for_jags and not draft.is_whole(x):
                return expand(expr)
        if self.for_jags:
            return logic.for_jags(draft, expr)
        return logic.for_openbugs(draft, expr)

    def _element(self, array: Expr, index: Expr, loops: Loops, word: str) -> Expr:
        stored = self._stored(array, loops, word)
        assert isinstance(stored, Over)
        return substitute(stored.body, {stored.loops[0].counter: index})

    def _own_call(self, expr: Call, loops: Loops) -> Expr | None:
        """The call in one of the engine's own functions."""

        def spelt(name: str, *args: Expr) -> Call:
            if not self.for_jags and name in _TAKE_ONLY_NODES:
                return Call(name, tuple(self._argument(arg, loops, "argument") for arg in args))
            values = (self.array(arg, loops) if array_rank(arg) else self.scalar(arg, loops) for arg in args)
            return Call(name, tuple(values), span=expr.span)

        match expr.name, expr.args:
            case "sum", [Over(block, Call("*", (a, b)))] if ranges_of(Over(block, a)) and ranges_of(Over(block, b)):
                return spelt("inprod", Over(block, a), Over(block, b))
            case "sum", [Over(outer, Call("sum", (Over(inner, body),)))] if _is_subset(Over((*outer, *inner), body)):
                return self.scalar(Call("sum", (Over((*outer, *inner), body),)), loops)
            case "^" | "max2" | "min2", args:
                return spelt(expr.name, *args)
            case "equals.roughly", args if not self.for_jags:
                return spelt("equals", *args)
            case "interp.lin", [e, x, y] if self.for_jags and self.draft.model.dialect == "openbugs":
                below = "min2(e - x[1], 0) * (y[2] - y[1]) / (x[2] - x[1])"
                above = "max2(e - x[n], 0) * (y[n] - y[n - 1]) / (x[n] - x[n - 1])"
                beyond = formula(f"{below} + {above}", e=e, x=x, y=y, n=formula("length(x)", x=x))
                return Call("+", (spelt(expr.name, e, x, y), self.scalar(beyond, loops)))  # JAGS stays level there
            case "gammap", [a, x] if self.for_jags:
                return spelt("pgamma", x, a, ONE)
            case "betap", [a, b, x] if self.for_jags:
                return spelt("pbeta", x, a, b)
            case "probit", _ if not self.for_jags:
                return None
        if parts := split_call(expr):
            law, kind, leading = parts
            if not (self.for_jags and vocabulary.has_law("jags", law) and not law.distribution.value):
                return None
            args = (*leading, *(arg for _, arg in vocabulary.arguments("jags", law)))
            if kind in ("logpdf", "logsafe"):
                return spelt(f"logdensity.{law.name[1:]}", *args)
            if kind == "logcdf" and law.name != "dcat":
                return Call("log", (spelt(f"p{law.name[1:]}", *args),))
            return spelt(f"q{law.name[1:]}", *args) if kind == "quantile" else None
        if not vocabulary.has(self.draft.goal.dialect, function_named(expr.name)):
            return None
        return _tidied(spelt(expr.name, *expr.args))


def _tidied(expr: Call) -> Expr:
    """What the user wrote stays; the compiler's own arithmetic loses its needless parts."""
    match expr:
        case Call("-" | "+" as sign, (a, Call("neg", (b,)))) if expr.span is None:
            return Call("+" if sign == "-" else "-", (a, b))
    return folded(expr) if expr.span is None else expr


def _is_list(array: Over) -> bool:
    """As `c(a, b)` is."""
    body = array.body
    if not (isinstance(body, Call) and body.name == "pick" and len(array.loops) == 1):
        return False
    (loop,) = array.loops
    is_all = (loop.lower, loop.upper) == (ONE, Number(len(body.args) - 1))
    return is_all and body.args[0] == Counter(loop.counter) and loop.counter not in free_counters(*body.args[1:])


def _is_subset(array: Over) -> bool:
    return bool(ranges_of(array)) and not free_counters(
        *(loop.length for loop in array.loops), *(loop.lower for loop in array.loops)
    ) & {loop.counter for loop in array.loops}


def _varies(array: Over, part: Expr) -> bool:
    return array.loops[0].counter in free_counters(part)


def _maps(array: Over, part: Expr) -> bool:
    if isinstance(part, Call) and _varies(array, part):
        return part.name in _JAGS_MAPS and all(_maps(array, arg) for arg in part.args)
    return not _varies(array, part) or bool(ranges_of(Over(array.loops, part)))
