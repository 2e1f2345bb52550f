"""From the syntax tree to statements on plates, in which every array is an explicit Over."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np

from bugs2x import limits
from bugs2x.analysis.borrowing import PREDICTIONS, node_function, prediction
from bugs2x.analysis.calls import (
    NODE_FUNCTIONS,
    Calls,
    argument_ranks,
    as_range,
    distribution_named,
    listed,
    shape_in_words,
)
from bugs2x.analysis.dialect import Item
from bugs2x.analysis.functionals import drop_dummies, function_of, functional
from bugs2x.analysis.model import Array, Define, Draw, Model, Relation, Statement, Variable, numbered
from bugs2x.analysis.subscripts import expressions_of
from bugs2x.errors import BadInput, ErrorList, Span
from bugs2x.language.algebra import (
    ONE,
    ZERO,
    Counter,
    Loop,
    Over,
    Size,
    calls_in,
    difference,
    free_counters,
    fresh_counters,
    names_in,
    needed_loops,
    plus,
    position,
    refs_in,
    walk,
)
from bugs2x.language.formulas import array_rank, extents
from bugs2x.language.functions import FUNCTIONALS, INVERSE_LINKS
from bugs2x.reading.needs import needs_of
from bugs2x.reading.syntax import (
    Assignment,
    Bounds,
    Call,
    Comments,
    Dialect,
    Distributed,
    Empty,
    Expr,
    For,
    ModelText,
    Number,
    Ref,
)


@dataclass(frozen=True)
class Lengths:
    """Two lengths that have to be equal."""

    a: Expr
    b: Expr
    loops: tuple[Loop, ...]
    what: str
    span: Span | None


@dataclass(frozen=True)
class Lowered:
    stated: list[Draw]
    """The stochastic statements with the distributions that the user named."""
    model: Model
    lengths: list[Lengths]
    data_block: list[Statement]


def lower(text: ModelText, dialect: Dialect, data: Mapping[str, Array] | None) -> Lowered:
    lowering = Lowering(text, dialect, data or {})
    lowering.items(text.data_block)
    data_block = list(lowering.statements)
    lowering.items(text.model_block)
    lowering.finish()
    for declaration in text.declarations:
        with lowering.errors.catching():
            lowering.declare(declaration)
    lowering.errors.raise_any()
    used = None if data is None else {name: lowering.shaped(name) for name in data if name in lowering.variables}
    model = Model(tuple(lowering.statements), lowering.variables, used, dialect, text.source.name, text.header)
    return Lowered(lowering.stated, model, lowering.lengths, data_block)


class Lowering(Calls):
    def __init__(self, text: ModelText, dialect: Dialect, data: Mapping[str, Array]) -> None:
        self.text, self.dialect, self.data, self.span = text, dialect, data, None
        self.statements: list[Statement] = []
        self.variables: dict[str, Variable] = {}
        self.lengths: list[Lengths] = []
        self.stated: list[Draw] = []
        self.waiting: list[tuple[Assignment | Distributed, tuple[Loop, ...], dict[str, Expr]]] | None = []
        """The statements that need to know other statements, until those have all been read."""
        self.dummies: set[str] = set()
        self.errors = ErrorList()
        self.loops: tuple[Loop, ...] = ()
        self.scope: dict[str, Expr] = {}
        self.subject, self.depth = "array", 0
        self.loop_comments: tuple[str, ...] = ()
        self.declared = {declaration.name: len(declaration.indices) for declaration in text.declarations}
        self.uses = _Uses((*text.data_block, *text.model_block))

    # Variables

    def variable(self, name: str) -> Variable:
        if name not in self.variables:
            sizes = tuple(Size(name, axis) for axis in range(self.rank(name)))
            self.variables[name] = Variable(name, sizes, given=name in self.data, users=True)
        return self.variables[name]

    def rank(self, name: str) -> int:
        if name in self.data and self.data[name].size != 1:
            return self.data[name].ndim
        if rank := self.uses.indexed.get(name) or self.declared.get(name):
            return rank
        if name in self.data:
            return 0
        if name not in self.uses.bare:
            return self.uses.as_argument.get(name, 0)
        # A bare name on the left has the rank of the right side, which a dry run finds.
        item, trial = self.uses.bare.pop(name), copy(self)
        if isinstance(item, Distributed):
            entry = distribution_named(item.distribution.name)
            return entry.rank if entry else 0
        if isinstance(item, Assignment) and _needs_others(item):
            return 0
        trial.statements, trial.lengths, trial.variables, trial.scope = [], [], dict(self.variables), {}
        rank = array_rank(trial.expr(item.value))
        self.variables.update({n: v for n, v in trial.variables.items() if v.users and n != name})
        return rank

    def shaped(self, name: str) -> Array:
        """The data of a variable; R makes no difference between one number and an array of one."""
        values = self.data[name]
        return values.reshape((1,) * self.variables[name].rank) if values.size == 1 else values

    def so_far(self, statements: Iterable[Statement]) -> Model:
        return Model(tuple(statements), self.variables, None, self.dialect, "")

    def free_name(self, wish: str) -> str:
        taken = {*self.variables, *self.uses.names, *self.data}
        return next(name for name in numbered(wish) if name not in taken)

    def declare(self, declaration: Ref) -> None:
        name = declaration.name
        if name in self.variables and len(declaration.indices) == self.variables[name].rank:
            sizes = tuple(self.whole(size) for size in declaration.indices)
            if name not in self.data:
                self.variables[name] = replace(self.variables[name], sizes=sizes)
            for axis, size in enumerate(sizes if name in self.data else ()):
                self.lengths.append(Lengths(Size(name, axis), size, (), f"{name} and its `var`", declaration.span))

    # Statements

    def items(self, items: Iterable[Item]) -> None:
        for item in items:
            with self.errors.catching(), self.at(item.span):
                if isinstance(item, For):
                    self.loop(item)
                elif self.waiting is not None and _needs_others(item):
                    self.waiting.append((item, self.loops, self.scope))
                else:
                    self.relation(item)

    def finish(self) -> None:
        waiting, self.waiting = self.waiting or [], None
        for item, self.loops, self.scope in waiting:
            self.items([item])
        self.loops, self.scope = (), {}
        with self.errors.catching():
            drop_dummies(self)

    def loop(self, item: For) -> None:
        values = self.expr(item.values, whole=True)
        values = self.indexable(values) if array_rank(values) else listed([values])
        if not isinstance(values, Over) or len(values.loops) > 1:
            raise BadInput("a loop runs over a range or a vector", item.span)
        values = as_range(values)
        name = next(n for n in numbered(item.counter) if all(loop.counter != n for loop in self.loops))
        loop = replace(values.loops[0], counter=name)
        outer = self.loops, self.scope
        self.loops = (*self.loops, loop)
        self.scope = self.scope | {item.counter: values.at(position(Counter(name), loop.lower))}
        self.loop_comments += (*item.comments.above, *filter(None, [item.comments.beside]))
        try:
            if (length := difference(loop.length, ZERO)) is None or length > 0:
                self.items(item.body)
        finally:
            self.loops, self.scope = outer

    def relation(self, item: Assignment | Distributed) -> None:
        comments = Comments((*self.loop_comments, *item.comments.above), item.comments.beside)
        self.loop_comments = ()
        node = next(iter(refs_in(item.target)), None)
        if node is None or node.name in self.scope:
            raise BadInput("the left side must be a node, and not a number or a loop's counter", item.target.span)
        self.subject = node.name
        statement = self.definition(item, node) if isinstance(item, Assignment) else self.draw(item)
        if not self.is_repeated_datum(statement):
            self.add(replace(statement, comments=comments))

    def is_repeated_datum(self, statement: Relation) -> bool:
        """OpenBUGS counts an observed node once, however often it is stated."""
        if self.dialect != "openbugs" or statement.name not in self.data or not isinstance(statement, Draw):
            return False
        parts = attrgetter("target", "law", "loops", "lower", "upper")
        return any(isinstance(earlier, Draw) and parts(earlier) == parts(statement) for earlier in self.statements)

    def definition(self, item: Assignment, node: Ref) -> Relation:
        link = item.target.name if isinstance(item.target, Call) else None
        value = self.expr(item.value)
        if isinstance(item.target, Call) and link in ("F", "D"):
            target = function_of(self, item.target)[0]
            return Define(target=target, value=self.scalar(value, link), loops=self.loops, span=item.span)
        if link:
            inverse = INVERSE_LINKS.get(link, link if link in ("exp", "phi") and self.dialect == "openbugs" else None)
            if inverse is None or item.target != Call(link, (node,)):
                advice = f"the link functions are {', '.join(INVERSE_LINKS)}"
                raise BadInput(f"{link}() cannot stand on the left side", item.target.span, advice)
            value = self.call(inverse, value)
        if (
            array_rank(value)
            and node.indices
            and not any(array_rank(self.index(node, n)) for n in range(len(node.indices)))
        ):
            value = self.scalar(value, f"the value of {node.name}")
        sizes = extents(value) if array_rank(value) else []
        return Define(target=self.target(node, sizes), value=value, loops=self.loops, span=item.span)

    def draw(self, item: Distributed) -> Relation:
        call = item.distribution
        args = [self.expr(arg) for arg in call.args]
        with self.at(call.span):
            stated = self.law(call.name, args)
            law = prediction(self, stated) if call.name in PREDICTIONS else self.standard(stated)
        target = self.target(item.target, extents(law.apply("rng")) if law.distribution.rank else [])
        draw = Draw(target=target, law=law, loops=self.loops, span=item.span)
        self.stated.append(replace(draw, law=stated))
        if item.bounds is None or not (item.bounds.lower or item.bounds.upper):
            return draw
        bounding: Any = "truncates" if self.truncates(item.bounds, call) else "censors"
        ends = [end and self.indexable(self.expr(end)) for end in (item.bounds.lower, item.bounds.upper)]
        if law.distribution.rank == 1 and bounding == "censors" and call.name in ("dmnorm", "dmt"):
            assert isinstance(target, Over)
            at = position(Counter(target.loops[0].counter), target.loops[0].lower)
            for end in (end for end in ends if isinstance(end, Over)):
                self.same_shape(f"the bounds of {self.subject}", end, target)
            lower, upper = (end and Over(target.loops, end.at(at) if isinstance(end, Over) else end) for end in ends)
        elif law.distribution.rank or law.distribution.value:
            raise BadInput(f"{call.name} cannot have bounds", item.bounds.span)
        else:
            lower, upper = (end and self.scalar(end, "a bound") for end in ends)
        return replace(draw, lower=lower, upper=upper, bounding=bounding)

    def truncates(self, bounds: Bounds, distribution: Call) -> bool:
        """JAGS takes I for T, but only where truncation and censoring are the same."""
        if bounds.kind != "I" or self.dialect != "jags":
            return bounds.kind == "T"
        for name in sorted(needs_of(self.text).stochastic_above(names_in(distribution))):
            if name not in self.data or np.isnan(self.data[name]).any():
                raise BadInput(
                    f"in JAGS, I(,) needs a distribution that is fixed, but this one depends on {name}",
                    bounds.span,
                    "write T(,) to truncate; to censor, use dinterval, or pass --dialect openbugs",
                )
        return True

    def target(self, node: Ref, sizes: Sequence[Expr]) -> Expr:
        """The left side. Where it leaves a range open, the right side's sizes fill it."""
        target = self.ref(node)
        if array_rank(target) > len(sizes) == 0 and self.dialect == "jags" and not node.indices:
            advice = "give it its indices" + ("" if self.data else "; if the right side is an array, show it with []")
            raise BadInput(f"{node.name} is an array, and here is given a single value", node.span, advice)
        if array_rank(target) and not sizes:
            return self.scalar(target, "the left side")
        if array_rank(target) != len(sizes):
            sides = f"{shape_in_words(array_rank(target))}, but the right side is {shape_in_words(len(sizes))}"
            raise BadInput(f"the left side, {node.name}, is {sides}", node.span)
        if not isinstance(target, Over):
            return target
        loops = []
        for loop, size in zip(target.loops, sizes):
            is_open = isinstance(loop.upper, Size) and loop.upper.name == node.name and node.name not in self.data
            loops.append(replace(loop, upper=size) if is_open else loop)
            self.same_length(f"the two sides of {node.name}", loops[-1].length, size)
        return Over(tuple(loops), target.body)

    def add(self, statement: Relation) -> None:
        """An array that is given element by element becomes a loop."""
        if isinstance(statement, Define) and isinstance(value := statement.value, Over):
            assert isinstance(statement.target, Over)
            free = (f"_k{n}" for n in range(1, 99) if f"_k{n}" not in statement.counters)
            block = tuple(replace(loop, counter=name) for loop, name in zip(statement.block, free))
            at = [position(Counter(loop.counter), loop.lower) for loop in block]
            statement = replace(
                statement, loops=(*statement.loops, *block), target=statement.target.at(*at), value=value.at(*at)
            )
        self.statements.append(statement)

    # Expressions

    @contextmanager
    def at(self, span: Span | None) -> Iterator[None]:
        outer, self.span = self.span, span or self.span
        try:
            yield
        finally:
            self.span = outer

    def expr(self, expr: Expr, *, whole: bool = False) -> Expr:
        """`whole` marks an index or a loop bound, in which OpenBUGS's division drops the fraction."""
        self.depth += 1
        try:
            limits.LOOKING_AHEAD.check(self.depth, "this expression", expr.span)
            return self._lowered(expr, whole)
        finally:
            self.depth -= 1

    def _lowered(self, expr: Expr, whole: bool) -> Expr:
        if isinstance(expr, Ref):
            return self.scope[expr.name] if expr.name in self.scope and not expr.indices else self.ref(expr)
        if not isinstance(expr, Call):
            return expr
        if expr.name in FUNCTIONALS:
            with self.at(expr.span):
                return functional(self, expr)
        args = [self.expr(arg, whole=whole) for arg in expr.args]
        with self.at(expr.span):
            if expr.name in NODE_FUNCTIONS:
                return node_function(self, expr.name, args)
            if expr.name == ":":
                lower, upper = (self.scalar(arg, "the end of a range") for arg in args)
                counter = next(fresh_counters(lower, upper))
                return Over((Loop(counter, lower, upper),), Counter(counter))
            if expr.name == "/" and whole and self.dialect == "openbugs":
                return Call("quotient", tuple(args), span=expr.span)
            return replace(self.function(expr.name, args), span=expr.span)

    def whole(self, expr: Expr) -> Expr:
        return self.scalar(self.expr(expr, whole=True), "a size")

    def ref(self, ref: Ref) -> Expr:
        variable = self.variable(ref.name)
        if ref.indices and len(ref.indices) != variable.rank:
            where = " in the data" if variable.given else " elsewhere"
            raise BadInput(
                f"{ref.name} has {len(ref.indices)} {'index' if len(ref.indices) == 1 else 'indices'} here, "
                f"but is {shape_in_words(variable.rank)}{where}",
                ref.span,
            )
        indices = [self.index(ref, axis) for axis in range(variable.rank)]
        fresh, loops = fresh_counters(*indices), []
        for axis, index in enumerate(indices):
            if isinstance(index, Over):
                loops.append(replace(index.loops[0], counter=next(fresh)))
                indices[axis] = index.at(position(Counter(loops[-1].counter), loops[-1].lower))
        element = Ref(ref.name, tuple(indices), span=ref.span)
        return Over(tuple(loops), element, span=ref.span) if loops else element

    def index(self, ref: Ref, axis: int) -> Expr:
        if not ref.indices or isinstance(ref.indices[axis], Empty):
            return Over((Loop("_1", ONE, Size(ref.name, axis)),), Counter("_1"))
        index = self.indexable(self.expr(ref.indices[axis], whole=True))
        if array_rank(index) > 1:
            raise BadInput(f"an index of {ref.name} is a matrix", ref.indices[axis].span)
        return as_range(index) if isinstance(index, Over) else index

    # What Calls needs

    def scalar(self, expr: Expr, what: str) -> Expr:
        array = self.indexable(expr)
        if not isinstance(array, Over):
            return array
        for loop in array.loops:
            self.lengths.append(Lengths(loop.length, ONE, self.loops, f"{what} and a single number", self.span))
        return array.at(*[ONE] * len(array.loops))

    def same_length(self, name: str, a: Expr, b: Expr) -> None:
        if a != b and free_counters(a, b) <= {loop.counter for loop in self.loops}:
            what = name if " " in name else f"the arguments of {name}"
            self.lengths.append(Lengths(a, b, self.loops, what, self.span))

    def indexable(self, array: Expr) -> Expr:
        return self.stored(array) if isinstance(array, Call) and array_rank(array) else array

    def stored(self, array: Expr, word: str = "array") -> Expr:
        """The array as a variable of its own."""
        loops, whole = self.new_array(array.name if isinstance(array, Call) else word, extents(array), array)
        self.add(Define(target=whole, value=array, loops=loops, span=self.span))
        return whole

    def concatenate(self, parts: Sequence[Expr]) -> Expr:
        parts = [self.indexable(part) for part in parts]
        if not any(map(array_rank, parts)):
            return listed(parts)
        starts: list[Expr] = [ZERO]
        for part in parts:
            starts.append(plus(starts[-1], self.function("length", [part])))
        loops, whole = self.new_array("c", starts[-1:], *parts)
        for part, start in zip(parts, starts):
            block = tuple(
                replace(loop, counter=f"_k{n}") for n, loop in enumerate(part.loops if isinstance(part, Over) else ())
            )
            at = [position(Counter(loop.counter), loop.lower) for loop in block]
            place: Expr = ZERO
            for loop, index in zip(reversed(block), reversed(at)):  # by column, as in R
                place = plus(Call("*", (place, loop.length)) if place != ZERO else ZERO, Call("-", (index, ONE)))
            value = part.at(*at) if isinstance(part, Over) else part
            target = whole.at(plus(plus(start, place), ONE))
            self.add(Define(target=target, value=value, loops=(*loops, *block), span=self.span))
        return whole

    def new_array(self, word: str, sizes: Sequence[Expr], *contents: Expr) -> tuple[tuple[Loop, ...], Over]:
        """A variable with one such array for each turn of the loops that the contents vary with."""
        loops = needed_loops(free_counters(*contents), self.loops)
        name = self.free_name(f"{self.subject}.{word.split(':')[0]}")
        self.variables[name] = Variable(name, tuple(Size(name, axis) for axis in range(len(loops) + len(sizes))))
        block = tuple(Loop(counter, ONE, size) for counter, size in zip(fresh_counters(*sizes), sizes))
        indices = tuple(position(Counter(loop.counter), loop.lower) for loop in (*loops, *block))
        return loops, Over(block, Ref(name, indices))


def _needs_others(item: Assignment | Distributed) -> bool:
    calls = calls_in(item.value if isinstance(item, Assignment) else item.distribution)
    return any(call.name in (*NODE_FUNCTIONS, *FUNCTIONALS, *PREDICTIONS) for call in calls)


class _Uses:
    """What the text says about the rank of each name."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.names: set[str] = set()
        self.indexed: dict[str, int] = {}
        self.as_argument: dict[str, int] = {}
        self._scan(items)
        self.bare = {
            item.target.name: item
            for item in items
            if isinstance(item, Assignment | Distributed) and isinstance(item.target, Ref) and not item.target.indices
        }

    def _scan(self, items: Iterable[Item]) -> None:
        for item in items:
            if isinstance(item, For):
                self._note(Call("length", (item.values,)))
                self._scan(item.body)
            else:
                self._note(*expressions_of(item))

    def _note(self, *exprs: Expr) -> None:
        for expr in walk(*exprs):
            if isinstance(expr, Ref):
                self.names.add(expr.name)
                if expr.indices:
                    self.indexed.setdefault(expr.name, len(expr.indices))
            elif isinstance(expr, Call):
                for arg, rank in zip(expr.args, argument_ranks(expr.name, len(expr.args))):
                    # In `inprod(w, 2^(k - 1))` nothing but k can be the vector.
                    if rank and len(names := _operands(arg)) == 1 and (name := names.pop()):
                        self.as_argument.setdefault(name, rank)


def _operands(expr: Expr) -> set[str | None]:
    """The bare names that arithmetic combines, and None for anything else that is not a number."""
    if isinstance(expr, Call) and expr.name in ("+", "-", "*", "/", "^", "neg"):
        return set().union(*map(_operands, expr.args))
    return {expr.name} if isinstance(expr, Ref) and not expr.indices else set() if isinstance(expr, Number) else {None}
