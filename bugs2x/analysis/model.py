"""The Model: statements on plates, and the variables that they use. Analysis makes one, and passes rewrite it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from itertools import chain, count
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from bugs2x.errors import Span
from bugs2x.language.algebra import (
    ONE,
    ZERO,
    Counter,
    Loop,
    Over,
    bounds_of,
    calls_in,
    difference,
    element_of,
    free_counters,
    names_in,
    plus,
    shifted_counter,
    substitute,
)
from bugs2x.language.laws import Law, is_random
from bugs2x.reading.syntax import Call, Comments, Dialect, Expr, Ref

Array = NDArray[Any]
Change = Callable[[Expr], Expr]


class Role(StrEnum):
    OBSERVED = "observed"
    PARAMETER = "parameter"
    SIMULATED = "simulated"
    CENSORED = "censored"
    SUMMED = "summed out"


@dataclass(frozen=True, eq=False, kw_only=True)
class Statement:
    """One statement with its loops, for the rows at which `guard` holds."""

    loops: tuple[Loop, ...] = ()
    guard: Expr | None = None
    span: Span | None = None
    comments: Comments = field(default=Comments())
    note: str = ""
    """The compiler's own comment."""

    @property
    def expressions(self) -> tuple[Expr, ...]:
        """What each row reads."""
        raise NotImplementedError

    @property
    def domain_expressions(self) -> tuple[Expr, ...]:
        return (*bounds_of(self.loops), *([self.guard] if self.guard else []))

    @property
    def names_read(self) -> set[str]:
        return names_in(*self.domain_expressions, *self.expressions)

    @property
    def counters(self) -> list[str]:
        return [loop.counter for loop in self.loops]

    @property
    def is_rectangular(self) -> bool:
        return self.guard is None and not free_counters(*bounds_of(self.loops)) & set(self.counters)

    @property
    def place(self) -> dict[str, Any]:
        """Arguments for a new statement on the same rows."""
        return {"loops": self.loops, "guard": self.guard, "span": self.span}

    def map(self, change: Change) -> Self:
        loops = tuple(loop.map(change) for loop in self.loops)
        return replace(self, loops=loops, guard=self.guard and change(self.guard), **self._changed(change))

    def _changed(self, change: Change) -> dict[str, Any]:
        raise NotImplementedError

    def with_counters(self, names: dict[str, str]) -> Self:
        changed = self.map(lambda expr: substitute(expr, {old: Counter(new) for old, new in names.items()}))
        loops = tuple(replace(loop, counter=names.get(loop.counter, loop.counter)) for loop in changed.loops)
        return replace(changed, loops=loops)

    def nest(self) -> list[Loop | Expr]:
        """The loops, with each part of the guard as soon as its counters are there."""
        steps: list[Loop | Expr] = list(self.loops)
        for condition in _conjuncts(self.guard):
            used = free_counters(condition)
            at = max(
                (n + 1 for n, step in enumerate(steps) if isinstance(step, Loop) and step.counter in used), default=0
            )
            while at < len(steps) and not isinstance(steps[at], Loop):
                at += 1
            steps.insert(at, condition)
        return steps


def _conjuncts(condition: Expr | None) -> list[Expr]:
    if isinstance(condition, Call) and condition.name == "&&":
        return [part for arg in condition.args for part in _conjuncts(arg)]
    return [condition] if condition else []


@dataclass(frozen=True, eq=False, kw_only=True)
class Relation(Statement):
    """A statement about a node. The target is an element, or an Over for a vector or matrix."""

    target: Expr

    @property
    def element(self) -> Ref:
        element = element_of(self.target)
        assert isinstance(element, Ref)
        return element

    @property
    def name(self) -> str:
        return self.element.name

    @property
    def block(self) -> tuple[Loop, ...]:
        return self.target.loops if isinstance(self.target, Over) else ()

    @property
    def subscripts(self) -> tuple[Expr, ...]:
        return (*bounds_of(self.block), *self.element.indices)


@dataclass(frozen=True, eq=False, kw_only=True)
class Define(Relation):
    value: Expr
    adds: bool = False
    """Adds to what another statement has defined. Rows may then share an element."""

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (self.value, *self.subscripts)

    def _changed(self, change: Change) -> dict[str, Any]:
        return {"target": change(self.target), "value": change(self.value)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Draw(Relation):
    """A stochastic node. After the passes only parameters are left, with their whole support as bounds."""

    law: Law
    lower: Expr | None = None
    upper: Expr | None = None
    bounding: Literal["truncates", "censors", "restricts"] = "truncates"
    """Truncation divides the density by the mass between the bounds. Censoring does not, and so is evidence."""
    role: Role = Role.SIMULATED

    @property
    def bounds(self) -> tuple[Expr, ...]:
        return tuple(bound for bound in (self.lower, self.upper) if bound)

    @property
    def expressions(self) -> tuple[Expr, ...]:
        own = (self.target,) if self.role is Role.OBSERVED else self.subscripts
        return (*self.law.args, *self.bounds, *own)

    def _changed(self, change: Change) -> dict[str, Any]:
        return {
            "target": change(self.target),
            "law": Law(self.law.name, tuple(map(change, self.law.args))),
            "lower": self.lower and change(self.lower),
            "upper": self.upper and change(self.upper),
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Term(Statement):
    """Adds its value to the log density. `subject` is the node that it is about."""

    value: Expr
    subject: str

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (self.value,)

    def _changed(self, change: Change) -> dict[str, Any]:
        return {"value": change(self.value)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Require(Statement):
    """A fact about the data that the program relies on, and checks."""

    condition: Expr
    message: str

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (self.condition,)

    def _changed(self, change: Change) -> dict[str, Any]:
        return {"condition": change(self.condition)}


def is_writer(statement: Statement) -> bool:
    """Whether it gives values to its target."""
    return isinstance(statement, Define) or (isinstance(statement, Draw) and statement.role is not Role.OBSERVED)


def is_simulation(statement: Statement) -> bool:
    return isinstance(statement, Define) and any(map(is_random, calls_in(statement.value)))


@dataclass(frozen=True)
class Variable:
    name: str
    sizes: tuple[Expr, ...] = ()
    integer: bool = False
    given: bool = False
    """Whether the data hold it, or some of it."""
    range: tuple[Expr | None, Expr | None] = (None, None)
    """Bounds that hold for every element, and that a program may declare."""
    note: str = ""
    users: bool = False
    """Whether the user named it."""
    starts_from: str | None = None
    """The variable whose elements it has until its own statements replace them."""
    mask: str | None = None
    """For data with NA, the variable that is 1 where there is a value."""
    tunable: bool = False
    """A datum that a run changes between its stretches, with no new build."""

    @property
    def rank(self) -> int:
        return len(self.sizes)

    def is_filled_by(self, relation: Relation) -> bool:
        """Whether the statement's loops are just this variable's axes."""
        loops = {loop.counter: loop for loop in (*relation.loops, *relation.block)}
        counters = list(loops)
        for index, size in zip(relation.element.indices, self.sizes):
            counter, offset = shifted_counter(index, counters) or ("", ZERO)
            loop = loops.pop(counter, None)
            if not loop or plus(loop.lower, offset) != ONE or difference(plus(loop.upper, offset), size) != 0:
                return False
        return not loops and relation.guard is None


@dataclass(frozen=True, eq=False)
class Model:
    statements: tuple[Statement, ...]
    variables: dict[str, Variable]
    data: dict[str, NDArray[np.float64]] | None
    """None where the model is translated from its text alone. NA is NaN."""
    dialect: Dialect
    source: str
    header: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """What the user has to be told, in the program and on the terminal."""
    outputs: dict[str, str] = field(default_factory=dict)
    """For each node that is wanted, the variable that ends up with all of it."""
    inverses: tuple[Define, ...] = ()
    """In order, these give the parameters that passes have made from the nodes that they stand for."""
    corrections: tuple[Term, ...] = ()
    """The log density here, plus these, is that of the user's model: log q of restored nodes, and Jacobians."""
    accepted: str | None = None
    """Where the model is sampled by rejection, the variable that is 1 if a simulation is to be kept."""
    vectorised: bool = False
    treatments: tuple[str, ...] = ()
    """What the passes have done about the discrete nodes, and at what cost."""
    windows: dict[str, str] = field(default_factory=dict)
    """For each count that has no upper limit, the datum that ends its window."""
    effects: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each effect whose centring can be tuned: its variable, and those of its prior's mean and precision."""
    integrated: dict[str, int] = field(default_factory=dict)
    """For each effect that a quadrature stands in for, the number of points."""
    tuning: Mapping[str, Array] | None = None
    """What earlier draws have taught a run. None for a program that is to stand alone."""
    as_written: Model | None = None
    """The statements before any was split by what is observed; for the targets that are BUGS themselves."""

    @cached_property
    def writers(self) -> dict[str, list[Relation]]:
        found: dict[str, list[Relation]] = {name: [] for name in self.variables}
        for statement in self.statements:
            if isinstance(statement, Relation) and is_writer(statement):
                found[statement.name].append(statement)
        return found

    def of_kind[S: Statement](self, kind: type[S]) -> list[S]:
        return [statement for statement in self.statements if isinstance(statement, kind)]


class Editor:
    """Collects what a pass adds to a Model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.variables = dict(model.variables)
        self.data = None if model.data is None else dict(model.data)
        self.outputs = dict(model.outputs)
        self.inverses: list[Define] = []
        self.corrections: list[Term] = []
        self.effects, self.integrated = dict(model.effects), dict(model.integrated)
        self.windows, self.treatments, self.notes = dict(model.windows), list(model.treatments), list(model.notes)

    def add(self, wish: str, sizes: Iterable[Expr] = (), data: Any = None, **traits: Any) -> str:
        """Declares a variable, under the name wished for if that is free."""
        name = next(name for name in numbered(wish) if name not in self.variables)
        self.variables[name] = Variable(name, tuple(sizes), **traits)
        if data is not None and self.data is not None:
            self.data[name] = np.asarray(data, float)
        return name

    def add_like(self, name: str, wish: str, **traits: Any) -> str:
        return self.add(wish, self.variables[name].sizes, **traits)

    def add_mask(self, name: str, present: Array | None) -> str:
        if (mask := self.variables[name].mask) is None:
            note = f"0 where {name} is NA"
            mask = self.add_like(
                name, f"{name}.observed", data=present, integer=True, given=True, range=(ZERO, ONE), note=note
            )
            self.change(name, mask=mask)
        return mask

    def add_version(self, name: str) -> str:
        """A variable that completes this one at a later stage."""
        note = f"{name}, with its other elements filled in"
        later = self.add_like(name, f"{name}.full", integer=self.variables[name].integer, starts_from=name, note=note)
        self.outputs = {node: later if variable == name else variable for node, variable in self.outputs.items()}
        return later

    def change(self, name: str, **traits: Any) -> None:
        self.variables[name] = replace(self.variables[name], **traits)

    def finish(self, statements: Iterable[Statement]) -> Model:
        return replace(
            self.model,
            statements=tuple(statements),
            variables=self.variables,
            data=self.data,
            outputs=self.outputs,
            windows=self.windows,
            effects=self.effects,
            integrated=self.integrated,
            treatments=tuple(self.treatments),
            notes=tuple(self.notes),
            inverses=(*self.model.inverses, *self.inverses),
            corrections=(*self.model.corrections, *self.corrections),
        )

    def rewrite(self, rule: Callable[[Statement], Iterable[Statement]]) -> Model:
        return self.finish([new for statement in self.model.statements for new in rule(statement)])


def stem_of(name: str) -> str:
    """The user's name for a variable, or for a later version of it."""
    return name.removesuffix(".full")


def numbered(name: str) -> Iterator[str]:
    return chain([name], (f"{name}{n}" for n in count(2)))


def element_name(name: str, index: Iterable[Any]) -> str:
    """`b[1,2]`, from indices that count from 1."""
    inside = ",".join(f"{value:g}" if abs(value) < 1e6 else f"{value:.0f}" for value in index)
    return f"{name}[{inside}]" if inside else name
