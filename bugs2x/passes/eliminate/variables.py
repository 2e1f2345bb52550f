"""The variables of a plan: the discrete nodes, and the logical ones that are better not written out.

A running total is one of those: as a variable of its own it turns one factor over all its terms into a chain. A long
sum of discrete nodes is made into such a total.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.inlining import NotInlinable
from bugs2x.analysis.model import Define, Draw, Editor, Model, Relation, Statement, Term
from bugs2x.language.algebra import (
    ONE,
    Counter,
    Loop,
    Over,
    Size,
    free_counters,
    map_children,
    minus,
    names_in,
    needed_loops,
    position,
    rewrite,
)
from bugs2x.language.formulas import formula
from bugs2x.language.functions import REDUCTIONS
from bugs2x.passes.eliminate.factors import Group, TooWide
from bugs2x.reading.syntax import Call, Expr, Number, Ref

CELL = Counter("_cell")
MOST_COMBINATIONS_IN_A_SUM = 4096
_JOINS = {"sum": "+", "prod": "*", "max": "max2", "min": "min2"}


@dataclass(frozen=True)
class Variables:
    """In its statements, `z@[cell, i]` is the value that `z[i]` has in one cell of a factor's table."""

    scratch: Model
    """The model with the running totals and the `@` names, which no program has."""
    names: list[str]
    draws: list[Draw]
    logical: list[Define]
    factors: list[Term]


def variables_of(group: Group) -> Variables:
    names = group.names
    while True:
        try:
            return _Finder(group, names).variables()
        except NotInlinable as failure:
            if any(writer.block for writer in group.model.writers[failure.name]):
                raise TooWide(group.names, f"they pass through {failure.name}, which is computed as a whole") from None
            names = [*names, failure.name]


class _Finder:
    def __init__(self, group: Group, names: list[str]) -> None:
        self.group, self.model, self.editor, self.names = group, group.model, Editor(group.model), list(names)
        self.unknown = {s.name for s in Graph.of(self.model).random() if isinstance(s, Relation)}
        self.totals: dict[tuple[Expr, tuple[Loop, ...]], Expr] = {}
        self.running: list[Define] = []

    def variables(self) -> Variables:
        random, model = Graph.of(self.model).random(), self.model
        defines = [w for name in self.names for w in model.writers[name] if isinstance(w, Define) and w in random]
        draws = [replace(d, lower=self._value(d.lower, d), upper=self._value(d.upper, d)) for d in self.group.draws]
        logical = [replace(define, value=self._value(define.value, define)) for define in defines]
        factors = [replace(term, value=self._value(term.value, term)) for term in self.group.factors]
        logical += [replace(define, value=self._in_cell(define.value)) for define in self.running]
        for name in self.names:
            self.editor.add(
                f"{name}@", [ONE, *self.editor.variables[name].sizes], integer=self.editor.variables[name].integer
            )
        return Variables(self.editor.finish([*model.statements, *self.running]), self.names, draws, logical, factors)

    def _value[E: (Expr, Expr | None)](self, value: E, statement: Statement) -> E:
        if value is None:
            return value
        written_out = self.group.written_out(value, statement, self.names)
        return self._in_cell(self._totalled(written_out, statement.loops, statement))

    def _in_cell(self, value: Expr) -> Expr:
        def rule(expr: Expr) -> Expr:
            if not isinstance(expr, Ref) or expr.name not in self.names:
                return expr
            if continuous := sorted(names_in(*expr.indices) & self.unknown):
                raise TooWide([expr.name], f"which element is read depends on {', '.join(continuous)}")
            return Ref(f"{expr.name}@", (CELL, *expr.indices))

        return rewrite(value, rule)

    def _totalled(self, expr: Expr, loops: tuple[Loop, ...], statement: Statement) -> Expr:
        inner = (*loops, *expr.loops) if isinstance(expr, Over) else loops
        expr = map_children(expr, lambda child: self._totalled(child, inner, statement))
        match expr:
            case Call("mean", (Over() as over,)) if names_in(over) & set(self.names):
                return self._totalled(formula("sum(v) / length(v)", v=over), loops, statement)
            case Call(name, (Over((loop,), body),)) if name in _JOINS and self.model.data is not None:
                own, read = needed_loops(free_counters(expr), loops), names_in(body) & self.unknown
                if (expr, own) in self.totals:
                    return self.totals[expr, own]
                is_discrete = bool(names_in(body) & set(self.names)) and read <= set(self.names)
                guard = (
                    statement.guard
                    if statement.guard and free_counters(statement.guard) <= {x.counter for x in own}
                    else None
                )
                if is_discrete and self._is_long(loop, Term(value=body, subject="", loops=own, guard=guard)):
                    self.totals[expr, own] = self._total(name, body, own, loop, guard)
                    return self.totals[expr, own]
        return expr

    def _is_long(self, loop: Loop, rows: Term) -> bool:
        facts, states = facts_of(self.model), 2.0
        for draw in self.group.draws:
            if draw.name in rows.names_read and draw.upper:
                states = float(
                    np.nanmax(facts.column(draw.upper, facts.expanded(facts.domain(draw), draw.block)), initial=states)
                )
        length = facts.column(loop.length, facts.rows(rows)).max(initial=0)
        return bool(length > 2 and length * np.log(states) > np.log(MOST_COMBINATIONS_IN_A_SUM))

    def _total(self, reduction: str, body: Expr, own: tuple[Loop, ...], loop: Loop, guard: Expr | None) -> Expr:
        name = self.editor.add(f"the {reduction}")
        self.editor.change(name, sizes=tuple(Size(name, axis) for axis in range(len(own) + 1)))
        self.names.append(name)
        *places, k = (position(Counter(each.counter), each.lower) for each in (*own, loop))
        joined = Call(_JOINS[reduction], (Ref(name, (*places, minus(k, ONE))), body))
        value = formula("ifelse(k == 1, body, joined)", k=k, body=body, joined=joined)
        self.running.append(Define(target=Ref(name, (*places, k)), value=value, loops=(*own, loop), guard=guard))
        last = Ref(name, (*places, loop.length))
        return formula("ifelse(n > 0, last, empty)", n=loop.length, last=last, empty=Number(REDUCTIONS[reduction]))
