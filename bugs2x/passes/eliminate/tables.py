"""Elimination a statement at a time, in code that serves any data.

A variable's factors are gathered in a table with an axis for its states, and one for each other node that they
involve. The log-sum-exp over its own states is a new factor, and the table is the distribution from which it is drawn
back. Factors that join neighbours along an axis fill a second table, and the sum is then a forward pass. Elements
whose value is known, or that nothing defines, take part like the rest, pinned or free.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

from bugs2x import limits
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph, accesses, depends_on
from bugs2x.analysis.inlining import NotInlinable
from bugs2x.analysis.model import Define, Draw, Editor, Model, Statement, Term, numbered, stem_of
from bugs2x.analysis.schedule import bound_over, widest
from bugs2x.analysis.validate import check_indices
from bugs2x.language.algebra import (
    ONE,
    ZERO,
    Counter,
    Loop,
    Over,
    calls_in,
    difference,
    free_counters,
    map_children,
    minus,
    names_in,
    plus,
    position,
    refs_in,
    rename,
    shifted_counter,
    substitute,
)
from bugs2x.language.formulas import call, formula
from bugs2x.language.laws import Law
from bugs2x.passes.eliminate.factors import Group
from bugs2x.reading.syntax import Call, Expr, Number, Ref


@dataclass(frozen=True)
class Latent:
    name: str
    draws: list[Draw]
    axes: tuple[Loop, ...]
    lower: Expr
    upper: Expr

    @property
    def stem(self) -> str:
        return stem_of(self.name)

    @property
    def element(self) -> Ref:
        return Ref(self.name, tuple(Counter(loop.counter) for loop in self.axes))

    def states(self, counter: str) -> Loop:
        return Loop(counter, self.lower, self.upper)


@dataclass(frozen=True)
class Factor:
    term: Term
    own: Ref
    earlier: Ref | None
    """The element before `own`, in a factor that has both."""
    others: dict[Ref, Ref]
    """Its other discrete nodes, and the same indexed by the variable's own axes."""


@dataclass(frozen=True)
class Bucket:
    latent: Latent
    factors: list[Factor]
    others: list[Ref]
    time: int | None
    """The axis along which the variable is a chain."""


def by_tables(group: Group) -> Model | None:
    """None where the text shows no order, or the tables are too large."""
    model, random = group.model, Graph.of(group.model).random()
    for draw in group.draws:
        if draw.block or not model.variables[draw.name].integer or depends_on(model, random, draw.loops, *draw.bounds):
            return None
    try:
        return _Elimination(group, random).run()
    except NotInlinable:
        return None


class _Elimination:
    def __init__(self, group: Group, random: set[Statement]) -> None:
        self.group, self.model, self.editor, self.random = group, group.model, Editor(group.model), random
        self.latents = {name: self._latent(name) for name in group.names}
        self.statements = list(group.rest)
        pins = [pin for latent in self.latents.values() for pin in self._pins(latent)]
        self.factors = [replace(t, value=group.written_out(t.value, t, self.latents)) for t in (*group.factors, *pins)]

    def _latent(self, name: str) -> Latent:
        draws = [draw for draw in self.group.draws if draw.name == name]
        lower = widest((bound_over(draw.lower or ZERO, draw.loops, highest=False) for draw in draws), highest=False)
        upper = widest((bound_over(draw.upper or ZERO, draw.loops, highest=True) for draw in draws), highest=True)
        indices = max((draw.element.indices for draw in draws), key=lambda indices: len(free_counters(*indices)))
        plain = len({index for index in indices if isinstance(index, Counter)}) == len(indices)
        counters = [index.name if plain and isinstance(index, Counter) else f"_a{n}" for n, index in enumerate(indices)]
        axes = tuple(Loop(counter, ONE, size) for counter, size in zip(counters, self.model.variables[name].sizes))
        return Latent(name, draws, axes, lower, upper)

    def _pins(self, latent: Latent) -> Iterator[Term]:
        def pin(element: Expr, value: Expr) -> Expr:
            return formula("xlogy(1, element == value)", element=element, value=value)

        if data := self.model.variables[latent.name].starts_from:
            known = rename(latent.element, {latent.name: self.model.variables[data].mask or ""})
            value = pin(latent.element, rename(latent.element, {latent.name: data}))
            yield Term(value=value, subject=latent.name, loops=latent.axes, guard=known, note=f"where {data} is known")
        for writer in self.model.writers[latent.name]:
            if isinstance(writer, Define) and any(writer in self._read_by(f) for f in self.group.factors):
                if not self._stays_in_range(writer, latent):
                    raise NotInlinable(latent.name)
                yield Term(value=pin(writer.target, writer.value), subject=latent.name, **writer.place)

    def _read_by(self, factor: Term) -> set[Statement]:
        graph = Graph([*self.group.rest, *self.group.draws, factor], self.model.variables)
        return graph.above([factor], lambda statement: isinstance(statement, Define))

    def _stays_in_range(self, pin: Define, latent: Latent) -> bool:
        if pin.block or pin in self.random:
            return False
        if self.model.data is None:
            return True
        facts, ends = facts_of(self.model), {"lower": latent.lower, "upper": latent.upper}
        return bool(facts.column(formula("x >= lower && x <= upper", x=pin.value, **ends), facts.domain(pin)).all())

    def run(self) -> Model | None:
        left = dict(self.latents)
        while left:
            buckets = [bucket for latent in left.values() if (bucket := self._bucket(latent))]
            best = min(buckets, key=lambda b: (len(b.others), b.time is not None, -len(b.latent.axes)), default=None)
            if best is None or (self._cells(best) or 0) > limits.MOST_TABLE_CELLS:
                return None
            self._sum_out(best)
            del left[best.latent.name]
        return self.editor.finish([*self.statements, *self.factors])

    def _cells(self, bucket: Bucket) -> float | None:
        latent = bucket.latent
        nodes = [*(self.latents[other.name] for other in bucket.others), *[latent] * (1 + (bucket.time is not None))]
        sizes = [*(loop.length for loop in latent.axes), *(node.states("").length for node in nodes)]
        return None if self.model.data is None else prod(map(facts_of(self.model).number, sizes))

    def _bucket(self, latent: Latent) -> Bucket | None:
        factors, times = [], set[int]()
        for term in self.factors:
            nodes = list(dict.fromkeys(ref for ref in refs_in(term.value) if ref.name in self.latents))
            if not (own := [node for node in nodes if node.name == latent.name]):
                continue
            indices = [index for node in nodes for index in node.indices]
            is_plain = not names_in(*indices) & self.latents.keys() and free_counters(*indices) <= set(term.counters)
            if len(own) > 2 or not is_plain or depends_on(self.model, self.random, term.loops, *indices):
                return None
            gaps = [difference(a, b) for a, b in zip(own[0].indices, own[-1].indices)]
            if own[1:] and (None in gaps or sum(abs(gap or 0) for gap in gaps) != 1):
                return None
            times |= {axis for axis, gap in enumerate(gaps) if gap}
            later, *earlier = own[::-1] if -1 in gaps else own
            seen = {node: self._seen_from(latent, later, node, term) for node in nodes if node not in own}
            if not all(seen.values()):
                return None
            factors.append(Factor(term, later, next(iter(earlier), None), {n: s for n, s in seen.items() if s}))
        others = list(dict.fromkeys(known for factor in factors for known in factor.others.values()))
        if len(times) > 1 or any(latent.axes[axis].counter in free_counters(*others) for axis in times):
            return None
        return Bucket(latent, factors, others, min(times, default=None))

    def _seen_from(self, latent: Latent, own: Ref, other: Ref, factor: Term) -> Ref | None:
        """The other node of a factor in terms of the element that is summed out, if that element fixes it."""
        axes = [Counter(f"_own{n}") for n in range(len(own.indices))]
        shifts = [shifted_counter(index, factor.counters) for index in own.indices]
        values = {shift[0]: minus(axis, shift[1]) for shift, axis in zip(shifts, axes) if shift}
        indices = []
        for index, size in zip(other.indices, self.model.variables[other.name].sizes):
            is_own = index in own.indices and bool(free_counters(index))
            index = axes[own.indices.index(index)] if is_own else substitute(index, values)
            if free_counters(index) - {axis.name for axis in axes}:
                return None
            index = substitute(index, {axis.name: Counter(loop.counter) for axis, loop in zip(axes, latent.axes)})
            fits = not free_counters(index) or any(
                (Counter(loop.counter), loop.upper) == (index, size) for loop in latent.axes
            )
            # At elements that this factor does not touch the table is flat in the other node, so any index will do.
            indices.append(index if fits else formula("max2(1, min2(index, size))", index=index, size=size))
        return Ref(other.name, tuple(indices))

    def _table(self, bucket: Bucket, wish: str, note: str, *, of_pairs: bool) -> str:
        """Its axes are the variable's, the other nodes' states, its own state, and for pairs the state before."""
        latent, states = bucket.latent, list[Loop]()
        factors = [factor for factor in bucket.factors if bool(factor.earlier) == of_pairs]
        taken = {counter for factor in factors for counter in factor.term.counters}
        words = [(other.name, "value") for other in bucket.others] + [(latent.name, "value"), (latent.name, "before")]
        for name, word in words[: None if of_pairs else -1]:
            counter = next(c for c in numbered(f"{self.latents[name].stem}.{word}") if c not in taken)
            states.append(self.latents[name].states(counter))
            taken.add(counter)
        table = self.editor.add(wish, [loop.length for loop in (*latent.axes, *states)], note=note)
        at, values = [position(Counter(s.counter), s.lower) for s in states], [Counter(s.counter) for s in states]
        fills = []
        for factor in factors:
            term, nodes = factor.term, {n: values[bucket.others.index(known)] for n, known in factor.others.items()}
            nodes |= zip(filter(None, (factor.own, factor.earlier)), values[len(bucket.others) :])
            self.factors.remove(term)
            place: dict[str, Any] = term.place | {
                "loops": (*term.loops, *states),
                "comments": term.comments,
                "note": term.note,
            }
            target = Ref(table, (*factor.own.indices, *at))
            fills.append(Define(target=target, value=_replaced(term.value, nodes), adds=True, **place))
        filling = next((fill for fill in fills if self.editor.variables[table].is_filled_by(fill)), None)
        zeros = Define(target=Ref(table, (*latent.element.indices, *at)), value=ZERO, loops=(*latent.axes, *states))
        self.statements += [replace(filling or zeros, adds=False), *(fill for fill in fills if fill is not filling)]
        self._check_indices(fills)
        return table

    def _sum_out(self, bucket: Bucket) -> None:
        latent, stem, cells = bucket.latent, bucket.latent.stem, self._cells(bucket)
        note = f"for each value of {stem}, the log density of it and of what depends on it"
        table = self._table(bucket, f"lp.{stem}", note, of_pairs=False)
        how = "by a sum over the values of each element" if bucket.time is None else "as a chain, by a forward pass"
        given = "".join(f", given {self.latents[other.name].stem}" for other in bucket.others)
        cost = "" if cells is None else f": {cells:,.0f} terms"
        self.editor.treatments.append(f"{stem} is summed out {how}{given}{cost}.")
        if bucket.time is not None:
            self._forward(bucket, table, bucket.time)
            return
        total = Call("logsumexp.safe" if bucket.others else "logsumexp", (self._row(bucket, table, latent.element),))
        span, note = latent.draws[0].span, f"{stem} is summed out"
        self.factors.append(Term(value=total, subject=stem, loops=latent.axes, span=span, note=note))
        for draw in latent.draws:
            weights, note = self._row(bucket, table, draw.element), f"{stem} is drawn back, given all the data"
            self._draw_back(latent, draw.target, weights, latent.lower, note=note, **draw.place)

    def _row(self, bucket: Bucket, table: str, element: Ref, *later: Expr) -> Over:
        """The table over an element's own states, at the values that the other nodes have."""
        values = {loop.counter: index for loop, index in zip(bucket.latent.axes, element.indices)}
        given = [position(substitute(other, values), self.latents[other.name].lower) for other in bucket.others]
        states = Loop("_s", ONE, bucket.latent.states("").length)
        return Over((states,), Ref(table, (*element.indices, *given, *later, Counter("_s"))))

    def _draw_back(self, latent: Latent, target: Expr, weights: Expr, lower: Expr, **place: Any) -> None:
        law = Law("dcat.log", (weights,))
        self.statements.append(Define(target=target, value=plus(law.draw(), minus(lower, ONE)), **place))
        chance = law.apply("logpdf", position(target, lower))
        self.editor.corrections.append(Term(value=chance, subject=latent.stem, **place))

    def _forward(self, bucket: Bucket, table: str, time: int) -> None:
        latent, editor, stem, span = bucket.latent, self.editor, bucket.latent.stem, bucket.latent.draws[0].span
        note = f"the log density of each move of {stem}: to the next to last index, from the last"
        steps = self._table(bucket, f"step.{stem}", note, of_pairs=True)
        note = f"for each value of {stem}, the log density of it and of all the data up to there"
        forward, path = editor.add_like(table, f"forward.{stem}", note=note), f"{stem}.path"
        path = editor.add_like(latent.name, path, integer=True, note=f"the number of the state of {stem}")
        clock, tracks = latent.axes[time], (*latent.axes[:time], *latent.axes[time + 1 :])
        now, sizes = Counter(clock.counter), editor.variables[table].sizes[len(latent.axes) :]
        states = tuple(Loop(f"_s{n}", ONE, size) for n, size in enumerate(sizes))

        def at(name: str, moment: Expr, *rest: Expr) -> Ref:
            return Ref(name, (*(moment if index == now else index for index in latent.element.indices), *rest))

        def during(first: Expr, last: Expr) -> tuple[Loop, ...]:
            return (*tracks, Loop(clock.counter, first, last))

        state, before = [Counter(loop.counter) for loop in states], Counter("_r")
        arrivals = call("+", at(forward, minus(now, ONE), *state[:-1], before), at(steps, now, *state, before))
        reached = Call("logsumexp.safe", (Over((replace(states[-1], counter=before.name),), arrivals),))
        self.statements += [
            Define(target=at(forward, ONE, *state), value=at(table, ONE, *state), loops=(*tracks, *states), span=span),
            Define(
                target=at(forward, now, *state),
                value=call("+", at(table, now, *state), reached),
                loops=(*during(Number(2), clock.upper), *states),
                span=span,
                note="the forward pass",
            ),
        ]
        ending = self._row(bucket, forward, at(path, clock.upper))
        total = Call("logsumexp.safe" if bucket.others else "logsumexp", (ending,))
        self.factors.append(Term(value=total, subject=stem, loops=tracks, span=span, note=f"{stem} is summed out"))
        following = at(path, plus(now, ONE))
        weights = call("+", self._row(bucket, forward, at(path, now)), self._row(bucket, steps, following, following))
        note = f"{stem} is drawn backwards from its end, given all the data"
        self._draw_back(latent, at(path, clock.upper), ending, ONE, loops=tracks, span=span, note=note)
        self._draw_back(latent, at(path, now), weights, ONE, loops=during(ONE, minus(clock.upper, ONE)), span=span)
        for draw in latent.draws:
            value = plus(rename(draw.element, {latent.name: path}), minus(latent.lower, ONE))
            self.statements.append(Define(target=draw.target, value=value, **draw.place))

    def _check_indices(self, fills: Sequence[Define]) -> None:
        """An index that is out of range in some state is an error, as in JAGS."""
        for fill in fills if self.model.data is not None else []:
            if not any(call.name == "ifelse" for call in calls_in(fill.value)):
                found = [
                    a for a in accesses([fill.value], fill.loops) if a.ref.name in self.model.variables and a.ref.span
                ]
                check_indices(self.model, fill, found)


def _replaced(expr: Expr, values: dict[Ref, Counter]) -> Expr:
    if isinstance(expr, Ref) and expr in values:
        return values[expr]
    return map_children(expr, lambda child: _replaced(child, values))
