"""Sum out the discrete nodes that have evidence below them, and draw them back afterwards.

Every density term that depends on such nodes is a factor. Eliminating a variable gathers its factors in a table with
an axis for its states, and one for each other node that they involve. The log-sum-exp over its own states is a new
factor, and the table is the distribution from which it is drawn back. Elements whose value is known, or that nothing
defines, take part like the rest, pinned or free.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph, accesses, depends_on
from bugs2x.analysis.inlining import NotInlinable, inlined
from bugs2x.analysis.model import Define, Draw, Editor, Model, Relation, Role, Statement, Term, numbered
from bugs2x.analysis.schedule import bound_over, widest
from bugs2x.analysis.validate import check_indices
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import (
    ONE,
    ZERO,
    Counter,
    Loop,
    Over,
    calls_in,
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
from bugs2x.language.formulas import formula
from bugs2x.language.laws import Law, split_call
from bugs2x.passes.parameters import flattened
from bugs2x.reading.syntax import Call, Expr, Ref

MOST_CELLS = 20_000_000
ADVICE = "run it with --engine jags"


@dataclass(frozen=True)
class Latent:
    name: str
    draws: list[Draw]
    axes: tuple[Loop, ...]
    lower: Expr
    upper: Expr

    @property
    def element(self) -> Ref:
        return Ref(self.name, tuple(Counter(loop.counter) for loop in self.axes))

    def states(self, counter: str) -> Loop:
        return Loop(counter, self.lower, self.upper)


@dataclass(frozen=True)
class Bucket:
    """A variable's factors, and the other nodes in them, indexed by the variable's own axes."""

    latent: Latent
    factors: dict[Term, dict[Ref, Ref]]
    """For each factor, its discrete nodes as they are known here."""
    others: list[Ref]


def eliminate(model: Model) -> Model:
    summed = [draw for draw in model.of_kind(Draw) if draw.role is Role.SUMMED]
    return _Elimination(model, summed).run() if summed else model


class _Elimination:
    def __init__(self, model: Model, summed: list[Draw]) -> None:
        self.model, self.editor, graph = model, Editor(model), Graph.of(model)
        self.random = graph.random()
        self.cone = {*summed, *graph.below(summed, lambda statement: isinstance(statement, Define))}
        self.latents = {name: self._latent(name) for name in dict.fromkeys(draw.name for draw in summed)}
        self.statements: list[Statement] = []
        self.factors: list[Term] = []

    def _latent(self, name: str) -> Latent:
        draws = [
            writer for writer in self.model.writers[name] if isinstance(writer, Draw) and writer.role is Role.SUMMED
        ]
        for draw in draws:
            if draw.block or not self.model.variables[name].integer:
                raise Unsupported(
                    f"bugs2x cannot sum out {name}, a vector of counts or part of an array of reals", draw.span, ADVICE
                )
            if draw.upper is None or depends_on(self.model, self.random, draw.loops, *draw.bounds):
                raise Unsupported(f"bugs2x cannot sum out {name}, a count with no fixed upper limit", draw.span, ADVICE)
        lower = widest((bound_over(draw.lower or ZERO, draw.loops, highest=False) for draw in draws), highest=False)
        upper = widest((bound_over(draw.upper or ZERO, draw.loops, highest=True) for draw in draws), highest=True)
        indices = draws[0].element.indices
        plain = len({index for index in indices if isinstance(index, Counter)}) == len(indices)
        counters = [index.name if plain and isinstance(index, Counter) else f"_a{n}" for n, index in enumerate(indices)]
        axes = tuple(Loop(counter, ONE, size) for counter, size in zip(counters, self.model.variables[name].sizes))
        return Latent(name, draws, axes, lower, upper)

    def run(self) -> Model:
        for statement in self.model.statements:
            self._sort(statement)
        for latent in self.latents.values():
            self.factors += self._pins(latent)
        left = dict(self.latents)
        while left:
            buckets = [bucket for latent in left.values() if (bucket := self._bucket(latent))]
            if not buckets:
                first = next(iter(left.values())).draws[0]
                message = f"bugs2x cannot sum out {', '.join(left)}: one density depends on several of its elements"
                raise Unsupported(message, first.span, ADVICE)
            best = min(buckets, key=lambda bucket: (len(bucket.others), -len(bucket.latent.axes)))
            self._sum_out(best)
            del left[best.latent.name]
        return self.editor.finish([*self.statements, *self.factors])

    def _sort(self, statement: Statement) -> None:
        if statement not in self.cone or isinstance(statement, Define):
            self.statements.append(statement)
        elif isinstance(statement, Term):
            self.factors.append(self._factor(statement))
        elif isinstance(statement, Draw) and statement.role is Role.PARAMETER:
            if depends_on(self.model, self.cone, statement.loops, *statement.bounds):
                raise Unsupported(f"the range of {statement.name} depends on a discrete node", statement.span, ADVICE)
            free, *terms = flattened(statement)
            self.statements.append(free)
            self.factors += [self._factor(term) for term in terms if isinstance(term, Term)]

    def _factor(self, term: Term) -> Term:
        def is_between(relation: Relation) -> bool:
            return relation in self.cone and isinstance(relation, Define) and relation.name not in self.latents

        try:
            value = inlined(self.model, term.value, term.loops, is_between)
        except NotInlinable as failure:
            message = f"bugs2x cannot sum out the discrete nodes that reach {term.subject} through {failure.name}"
            raise Unsupported(message, term.span, ADVICE) from None
        parts = split_call(value) if isinstance(value, Call) else None
        if parts and parts[1] == "logpdf" and self._may_be_impossible(parts[0]):
            value = parts[0].apply("logsafe", *parts[2])
        return replace(term, value=value)

    def _may_be_impossible(self, law: Law) -> bool:
        """Whether a state may have probability 0, at which the targets' own densities have no gradient."""
        entry = law.distribution
        varying = [domain for arg, domain in zip(law.args, entry.domains) if names_in(arg) & self.latents.keys()]
        return entry.discrete and (any(varying) or (entry.upper not in ("1", "inf") and "n" not in entry.domains))

    def _pins(self, latent: Latent) -> Iterator[Term]:
        def pin(element: Expr, value: Expr) -> Expr:
            return formula("xlogy(1, element == value)", element=element, value=value)

        if data := self.model.variables[latent.name].starts_from:
            known = rename(latent.element, {latent.name: self.model.variables[data].mask or ""})
            value = pin(latent.element, rename(latent.element, {latent.name: data}))
            yield Term(value=value, subject=latent.name, loops=latent.axes, guard=known, note=f"where {data} is known")
        for writer in self.model.writers[latent.name]:
            if isinstance(writer, Define):
                yield self._factor(Term(value=pin(writer.target, writer.value), subject=latent.name, **writer.place))

    def _bucket(self, latent: Latent) -> Bucket | None:
        factors: dict[Term, dict[Ref, Ref]] = {}
        for factor in self.factors:
            nodes = list(dict.fromkeys(ref for ref in refs_in(factor.value) if ref.name in self.latents))
            own = [node for node in nodes if node.name == latent.name]
            if not own:
                continue
            indices = [index for node in nodes for index in node.indices]
            if (
                len(own) > 1
                or names_in(*indices) & self.latents.keys()
                or not free_counters(*indices) <= set(factor.counters)
            ):
                return None
            if depends_on(self.model, self.random, factor.loops, *indices):
                return None
            factors[factor] = {}
            for node in nodes:
                if (
                    known := latent.element if node is own[0] else self._seen_from(latent, own[0], node, factor)
                ) is None:
                    return None
                factors[factor][node] = known
        others = dict.fromkeys(
            known for nodes in factors.values() for known in nodes.values() if known.name != latent.name
        )
        return Bucket(latent, factors, list(others))

    def _seen_from(self, latent: Latent, own: Ref, other: Ref, factor: Term) -> Ref | None:
        """The other node of a factor in terms of the element that is summed out, if that element fixes it."""
        axes = [Counter(f"_own{n}") for n in range(len(own.indices))]
        shifts = [shifted_counter(index, factor.counters) for index in own.indices]
        values = {shift[0]: minus(axis, shift[1]) for shift, axis in zip(shifts, axes) if shift}
        indices = []
        for index, size in zip(other.indices, self.model.variables[other.name].sizes):
            index = axes[own.indices.index(index)] if index in own.indices else substitute(index, values)
            if free_counters(index) - {axis.name for axis in axes}:
                return None
            index = substitute(index, {axis.name: Counter(loop.counter) for axis, loop in zip(axes, latent.axes)})
            fits = not free_counters(index) or any(
                (Counter(loop.counter), loop.upper) == (index, size) for loop in latent.axes
            )
            # At elements that this factor does not touch the table is flat in the other node, so any index will do.
            indices.append(index if fits else formula("max2(1, min2(index, size))", index=index, size=size))
        return Ref(other.name, tuple(indices))

    def _sum_out(self, bucket: Bucket) -> None:
        latent, nodes = bucket.latent, [*bucket.others, bucket.latent.element]
        counters: list[str] = []
        taken = {counter for factor in bucket.factors for counter in factor.counters}
        for node in nodes:
            counters.append(
                next(c for c in numbered(f"{node.name.removesuffix('.full')}.value") if c not in {*taken, *counters})
            )
        states = tuple(self.latents[node.name].states(counter) for node, counter in zip(nodes, counters))
        stem = latent.name.removesuffix(".full")
        sizes = [loop.length for loop in (*latent.axes, *states)]
        if (
            self.model.data is not None
            and (count := prod(facts_of(self.model).number(size) for size in sizes)) > MOST_CELLS
        ):
            raise Unsupported(f"summing out {stem} needs a table of {count:,.0f} numbers", latent.draws[0].span, ADVICE)
        table = self.editor.add(
            f"lp.{stem}", sizes, note=f"for each value of {stem}, the log density of it and of what depends on it"
        )
        at = [position(Counter(loop.counter), loop.lower) for loop in states]
        fills = []
        for factor, known in bucket.factors.items():
            self.factors.remove(factor)
            own = next(node for node in known if node.name == latent.name)
            value = _replaced(factor.value, {node: Counter(counters[nodes.index(known[node])]) for node in known})
            fills.append(
                Define(
                    target=Ref(table, (*own.indices, *at)),
                    value=value,
                    adds=True,
                    loops=(*factor.loops, *states),
                    guard=factor.guard,
                    span=factor.span,
                    comments=factor.comments,
                    note=factor.note,
                )
            )
        filling = next((fill for fill in fills if self.editor.variables[table].is_filled_by(fill)), None)
        start = filling or Define(
            target=Ref(table, (*latent.element.indices, *at)), value=ZERO, loops=(*latent.axes, *states)
        )
        self.statements += [replace(start, adds=False), *(fill for fill in fills if fill is not filling)]
        self._check_indices(fills)

        def weights(element: Ref) -> Over:
            values = {loop.counter: index for loop, index in zip(latent.axes, element.indices)}
            given = [position(substitute(other, values), loop.lower) for other, loop in zip(bucket.others, states)]
            return Over((Loop("_s", ONE, states[-1].length),), Ref(table, (*element.indices, *given, Counter("_s"))))

        total = Call("logsumexp.safe" if bucket.others else "logsumexp", (weights(latent.element),))
        self.factors.append(
            Term(value=total, subject=stem, loops=latent.axes, span=latent.draws[0].span, note=f"{stem} is summed out")
        )
        for draw in latent.draws:
            law = Law("dcat.log", (weights(draw.element),))
            value = plus(law.draw(), minus(latent.lower, ONE))
            self.statements.append(
                Define(target=draw.target, value=value, note=f"{stem} is drawn back, given all the data", **draw.place)
            )
            self.editor.corrections.append(
                Term(value=law.apply("logpdf", position(draw.target, latent.lower)), subject=stem, **draw.place)
            )

    def _check_indices(self, fills: Sequence[Define]) -> None:
        """An index that is out of range in some state is an error, as in JAGS."""
        if self.model.data is None:
            return
        for fill in fills:
            if not any(call.name == "ifelse" for call in calls_in(fill.value)):
                found = [
                    a for a in accesses([fill.value], fill.loops) if a.ref.name in self.model.variables and a.ref.span
                ]
                check_indices(self.model, fill, found)


def _replaced(expr: Expr, values: dict[Ref, Counter]) -> Expr:
    if isinstance(expr, Ref) and expr in values:
        return values[expr]
    return map_children(expr, lambda child: _replaced(child, values))
