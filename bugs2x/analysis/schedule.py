"""An order in which the statements can run. Those that read each other across turns of a loop share that loop."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice, product

from bugs2x.analysis.elements import element_levels
from bugs2x.analysis.graph import Access, Graph, components
from bugs2x.analysis.model import Editor, Relation, Statement, Variable, numbered
from bugs2x.errors import BadInput, Unsupported
from bugs2x.language.algebra import (
    ONE,
    Counter,
    Loop,
    Over,
    both,
    difference,
    plus,
    reduce_over,
    shifted_counter,
    walk,
)
from bugs2x.language.formulas import formula
from bugs2x.reading.syntax import Call, Expr, Number, Ref

MOST_ALIGNMENTS = 500


@dataclass(frozen=True, eq=False)
class Sweep:
    """A loop that has to run in order. The statements in it have given up their own loop for it."""

    loop: Loop
    backwards: bool
    body: tuple[Statement | Sweep, ...]


Step = Statement | Sweep


def statements_in(steps: Iterable[Step]) -> Iterator[Statement]:
    for step in steps:
        yield from statements_in(step.body) if isinstance(step, Sweep) else [step]


def schedule(statements: Sequence[Statement], editor: Editor) -> list[Step]:
    """Where only the data show an order, it is added to them."""
    graph = Graph(statements, editor.variables)
    return [step for group in components(statements, graph.parents) for step in order_group(group, graph, editor)]


def order_group(group: list[Statement], graph: Graph, editor: Editor) -> list[Step]:
    return from_text(group, graph, editor.variables, ()) or _from_data(group, editor)


def from_text(
    group: list[Statement], graph: Graph, variables: Mapping[str, Variable], outer: tuple[str, ...]
) -> list[Step] | None:
    if len(group) == 1 and group[0] not in graph.parents[group[0]]:
        return list(group)
    edges = [(reader, access, writer) for reader in group for access, writer in graph.edges[reader] if writer in group]
    for times in _alignments(group):
        for backwards in (False, True):
            gaps = [_gap(access, times[reader], writer, times[writer], backwards) for reader, access, writer in edges]
            if all(gap is not None and gap >= 0 for gap in gaps) and any(gaps):
                loop, inside = _share_loop(times, outer)
                inner = Graph(inside, variables)
                parts = [
                    from_text(part, inner, variables, (*outer, loop.counter))
                    for part in components(inside, inner.parents)
                ]
                if all(parts):
                    return [Sweep(loop, backwards, tuple(step for part in parts for step in part or ()))]
    return None


def _alignments(group: Sequence[Statement]) -> Iterator[dict[Statement, Loop]]:
    """Ways to pick one loop from each statement; the likeliest has the same counter in all."""
    for counter in group[0].counters:
        if all(counter in statement.counters for statement in group):
            yield {statement: statement.loops[statement.counters.index(counter)] for statement in group}
    for loops in islice(product(*(statement.loops for statement in group)), MOST_ALIGNMENTS):
        yield dict(zip(group, loops))


def _gap(access: Access, now: Loop, writer: Relation, then: Loop, backwards: bool) -> int | None:
    """The fewest turns that lie between writing the element and reading it."""
    for axis, index in enumerate(writer.element.indices):
        shifted = shifted_counter(index, [*writer.counters, *(loop.counter for loop in writer.block)])
        nearest = access.extreme(axis, highest=not backwards, keep=now.counter)
        if shifted and shifted[0] == then.counter and nearest:
            gap = difference(plus(Counter(now.counter), shifted[1]), nearest)
            if gap is not None:
                return -gap if backwards else gap
    return None


def _share_loop(times: Mapping[Statement, Loop], outer: tuple[str, ...]) -> tuple[Loop, list[Statement]]:
    others = {name for statement, loop in times.items() for name in statement.counters if name != loop.counter}
    others |= {loop.counter for s in times for e in walk(*s.expressions) if isinstance(e, Over) for loop in e.loops}
    counter = next(name for name in numbered(next(iter(times.values())).counter) if name not in {*others, *outer})
    renamed = [statement.with_counters({loop.counter: counter}) for statement, loop in times.items()]
    own = [statement.loops[statement.counters.index(counter)] for statement in renamed]
    before = [statement.loops[: statement.counters.index(counter)] for statement in renamed]
    lower = widest([bound_over(loop.lower, loops, highest=False) for loop, loops in zip(own, before)], highest=False)
    upper = widest([bound_over(loop.upper, loops, highest=True) for loop, loops in zip(own, before)], highest=True)
    inside = []
    for statement, loop in zip(renamed, own):
        started = None if difference(loop.lower, lower) == 0 else Call(">=", (Counter(counter), loop.lower))
        going = None if difference(loop.upper, upper) == 0 else Call("<=", (Counter(counter), loop.upper))
        loops = tuple(other for other in statement.loops if other is not loop)
        inside.append(replace(statement, loops=loops, guard=both(both(started, going), statement.guard)))
    return Loop(counter, lower, upper), inside


def bound_over(expr: Expr, loops: Sequence[Loop], *, highest: bool) -> Expr:
    """The largest or smallest value that the expression takes over the loops."""
    for loop in reversed(loops):
        linear = Access(Ref("", (expr,)), (loop,)).extreme(0, highest=highest)
        if linear is None:
            expr, shift = _without_constant(expr)
            linear = plus(reduce_over("max" if highest else "min", [loop], expr), shift)
        expr = linear
    return expr


def _without_constant(expr: Expr) -> tuple[Expr, Expr]:
    match expr:
        case Call("+" | "-" as sign, (rest, Number(int(value)))):
            return rest, Number(value if sign == "+" else -value)
    return expr, Number(0)


def widest(bounds: Iterable[Expr], *, highest: bool) -> Expr:
    kept: list[Expr] = []
    for bound in bounds:
        gaps = [difference(bound, other) if highest else difference(other, bound) for other in kept]
        if all(gap is None or gap > 0 for gap in gaps):
            kept = [*(other for other, gap in zip(kept, gaps) if gap is None), bound]
    return reduce(lambda a, b: Call("max2" if highest else "min2", (a, b)), kept)


def _from_data(group: list[Statement], editor: Editor) -> list[Step]:
    relations = [statement for statement in group if isinstance(statement, Relation)]
    names = sorted({relation.name for relation in relations})
    if not any(editor.variables[name].rank for name in names):
        raise cycle_error(relations, names)
    if editor.data is None:
        message = f"the order in which to compute {', '.join(names)} depends on the data"
        raise Unsupported(message, group[0].span, "translate it with --data")
    levels, parents = element_levels(relations, editor.model)
    if stuck := [relation for relation in relations if relation not in levels]:
        raise cycle_error(stuck, sorted({relation.name for relation in stuck}))
    parts = components(group, parents)
    if all(len(part) == 1 and part[0] not in parents[part[0]] for part in parts):
        return [part[0] for part in parts]
    turn = next(name for name in numbered("turn") if all(name not in statement.counters for statement in group))
    last = editor.add("turns", data=max(level.max() for level in levels.values()), integer=True, given=True)
    body = []
    for relation in relations:
        sizes, note = editor.variables[relation.name].sizes, f"the turn in which each {relation.name} is computed"
        name = editor.add(f"{relation.name}.turn", sizes, levels[relation], integer=True, given=True, note=note)
        first = (
            relation.target.at(*[ONE] * len(relation.block)) if isinstance(relation.target, Over) else relation.target
        )
        assert isinstance(first, Ref)
        due = formula("a == b", a=Ref(name, first.indices), b=Counter(turn))
        body.append(replace(relation, guard=both(relation.guard, due)))
    return [Sweep(Loop(turn, ONE, Ref(last)), False, tuple(body))]


class Cycle(BadInput):
    def __init__(self, message: str, relations: Sequence[Relation], advice: str) -> None:
        super().__init__(message, relations[0].span, advice)
        self.relations = relations


def cycle_error(relations: Sequence[Relation], names: Sequence[str]) -> Cycle:
    if len(names) == 1:
        advice = "BUGS has no updating assignment: each node is defined once. For a total, use sum(), or an array"
        return Cycle(f"{names[0]} is defined in terms of itself", relations, advice)
    advice = "give one of them a prior or a value, and compute the others from it"
    return Cycle(f"{', '.join(names)} are defined in terms of each other", relations, advice)
