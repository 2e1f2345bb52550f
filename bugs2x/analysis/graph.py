"""Which statement reads which, from the text alone, so that the answer holds for any data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bugs2x.analysis.model import Define, Draw, Model, Relation, Statement, Variable, is_simulation, is_writer
from bugs2x.language.algebra import (
    Counter,
    Loop,
    Over,
    affine,
    bounds_of,
    children,
    difference,
    free_counters,
    substitute,
)
from bugs2x.reading.syntax import Expr, Ref


@dataclass(frozen=True)
class Access:
    """An element, and the loops around it: those of its statement, then those of the slices that it stands in."""

    ref: Ref
    loops: tuple[Loop, ...]

    def extreme(self, axis: int, *, highest: bool, keep: str | None = None) -> Expr | None:
        """A bound on an index over all the loops but `keep`, where the index is linear in their counters."""
        index = self.ref.indices[axis]
        for loop in reversed(self.loops):
            if loop.counter == keep or loop.counter not in free_counters(index):
                continue
            terms = affine(index)[0]
            factor = terms.pop(Counter(loop.counter), 0)
            if loop.counter in free_counters(*terms):
                return None
            index = substitute(index, {loop.counter: loop.upper if (factor > 0) == highest else loop.lower})
        return index

    def may_meet(self, other: Access) -> bool:
        for axis in range(len(self.ref.indices)):
            for a, b in ((self, other), (other, self)):
                start, end = a.extreme(axis, highest=False), b.extreme(axis, highest=True)
                if start and end and (difference(start, end) or 0) > 0:
                    return False
        return True


def accesses(exprs: Iterable[Expr], loops: tuple[Loop, ...]) -> Iterator[Access]:
    for expr in exprs:
        if isinstance(expr, Over):
            yield from accesses(bounds_of(expr.loops), loops)
            yield from accesses([expr.body], (*loops, *expr.loops))
        else:
            yield from accesses(children(expr), loops)
            if isinstance(expr, Ref):
                yield Access(expr, loops)


def reads(statement: Statement) -> Iterator[Access]:
    return accesses((*statement.domain_expressions, *statement.expressions), statement.loops)


def written(relation: Relation) -> Access:
    return Access(relation.element, (*relation.loops, *relation.block))


def sources(model: Model, access: Access) -> list[Relation]:
    """The statements that may give this element its value."""
    return [writer for writer in model.writers[access.ref.name] if access.may_meet(written(writer))]


def depends_on(model: Model, statements: set[Statement], loops: tuple[Loop, ...], *exprs: Expr) -> bool:
    return any(statements.intersection(sources(model, access)) for access in accesses(exprs, loops))


class Graph:
    def __init__(self, statements: Sequence[Statement], variables: Mapping[str, Variable]) -> None:
        self.statements = statements
        writers: dict[str, list[Relation]] = {}
        for statement in statements:
            if isinstance(statement, Relation) and is_writer(statement):
                writers.setdefault(statement.name, []).append(statement)
        self.edges: dict[Statement, list[tuple[Access, Relation]]] = {}
        """For each statement, what it reads and from whom."""
        for statement in statements:
            needed = list(reads(statement))
            if isinstance(statement, Relation):
                needed += accesses(variables[statement.name].sizes, ())
            self.edges[statement] = [
                (access, writer)
                for access in dict.fromkeys(needed)
                for writer in writers.get(access.ref.name, [])
                if access.may_meet(written(writer))
            ]
            if isinstance(statement, Define) and statement.adds:
                earlier = writers[statement.name][: writers[statement.name].index(statement)]
                self.edges[statement] += [(written(statement), writer) for writer in earlier]

    @classmethod
    def of(cls, model: Model) -> Graph:
        return cls(model.statements, model.variables)

    @cached_property
    def parents(self) -> dict[Statement, list[Statement]]:
        return {
            statement: list(dict.fromkeys(writer for _, writer in edges)) for statement, edges in self.edges.items()
        }

    @cached_property
    def children(self) -> dict[Statement, list[Statement]]:
        found: dict[Statement, list[Statement]] = {statement: [] for statement in self.statements}
        for statement, parents in self.parents.items():
            for parent in parents:
                found[parent].append(statement)
        return found

    def random(self) -> set[Statement]:
        """The statements that the data do not fix."""
        roots = [s for s in self.statements if is_writer(s) and (isinstance(s, Draw) or is_simulation(s))]
        return {*roots, *self.below(roots)}

    def above(
        self, start: Iterable[Statement], through: Callable[[Statement], bool] = lambda _: True
    ) -> set[Statement]:
        """The ancestors, which include a starting statement only if it is an ancestor of one."""
        return _reach(start, self.parents, through)

    def below(
        self, start: Iterable[Statement], through: Callable[[Statement], bool] = lambda _: True
    ) -> set[Statement]:
        return _reach(start, self.children, through)


def _reach(
    start: Iterable[Statement], links: Mapping[Statement, list[Statement]], through: Callable[[Statement], bool]
) -> set[Statement]:
    found: set[Statement] = set()
    pending = list(start)
    while pending:
        new = [statement for statement in links[pending.pop()] if statement not in found]
        found.update(new)
        pending += filter(through, new)
    return found


def components[Node](nodes: Sequence[Node], parents: Mapping[Node, Sequence[Node]]) -> list[list[Node]]:
    """Strongly connected groups, parents first and otherwise in the order given.

    Tarjan's algorithm, as importing SciPy's would take longer than the rest of a small translation.
    """
    order = {node: n for n, node in enumerate(nodes)}
    low: dict[Node, int] = {}
    stack: list[Node] = []
    groups = []
    for root in nodes:
        path = [] if root in low else [(root, -1, iter(parents[root]))]
        while path:
            node, depth, rest = path.pop()
            if depth < 0:
                low[node] = depth = len(stack)
                stack.append(node)
            if (parent := next((p for p in rest if p not in low), None)) is not None:
                path += [(node, depth, rest), (parent, -1, iter(parents[parent]))]
                continue
            low[node] = min([low[node], *(low[p] for p in parents[node])])
            if low[node] == depth:
                groups.append(sorted(stack[depth:], key=order.__getitem__))
                low.update(dict.fromkeys(stack[depth:], len(nodes)))
                del stack[depth:]
    return groups
