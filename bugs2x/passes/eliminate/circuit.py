"""Variable elimination on single elements, recorded as a circuit of sums and products in which equal parts are one.

Tables are sparse, so impossible states cost nothing. Rows with the same data, and the equal ends of different
histories, come out as the same node.
"""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import itemgetter

Key = tuple[int, ...]
Product = tuple[Key, Key]
"""The cells of the model's factors, and the nodes, whose logs are to be added."""
Node = tuple[tuple[float, int, Key], ...]
"""A sum of terms. Each has the state that it stands for, a leaf that is a set of cells, and nodes."""


class Impossible(Exception):
    """No states have a positive density. The argument is an element that has none."""


class OverBudget(Exception):
    """The arguments are the elements of the table that is too large, and the terms that it takes at least."""


@dataclass
class Table:
    scope: Key
    rows: dict[Key, Product]
    steps: Key = ()
    """The eliminated element that each of a row's nodes sums over."""


@dataclass
class Circuit:
    leaves: dict[Key, int] = field(default_factory=lambda: {(): 0})
    nodes: dict[Node, int] = field(default_factory=dict)
    """Each after those that it reads."""
    cells: list[int] = field(default_factory=list)
    """Those that every state has."""
    roots: dict[int, int] = field(default_factory=dict)
    """For the last element of each connected part, its node."""
    parents: dict[int, tuple[int, int]] = field(default_factory=dict)
    """For every other element, the one whose term has its node, and where in that term."""


def _picker(places: Sequence[int]) -> Callable[[Key], Key]:
    return (
        itemgetter(*places) if len(places) > 1 else itemgetter(slice(places[0], places[0] + 1) if places else slice(0))
    )


def narrowed(tables: list[Table], sizes: Sequence[int]) -> dict[int, Collection[int]]:
    """Drops the states that some table rules out, and takes the elements that are left with one out of the tables."""
    allowed: dict[int, Collection[int]] = {e: range(sizes[e]) for table in tables for e in table.scope}
    users = defaultdict(list)
    for n, table in enumerate(tables):
        for element in table.scope:
            users[element].append(n)
    pending = dict.fromkeys(sorted(range(len(tables)), key=lambda n: -len(tables[n].scope)))
    while pending:
        table = tables[own := pending.popitem()[0]]
        for place, element in enumerate(table.scope):
            if len(states := allowed[element]) < sizes[element]:
                table.rows = {key: product for key, product in table.rows.items() if key[place] in states}
        for place, element in enumerate(table.scope):
            if len(seen := set(map(itemgetter(place), table.rows))) < len(allowed[element]):
                if not seen:
                    raise Impossible(element)
                allowed[element] = seen
                pending.update((n, None) for n in users[element] if n != own)
    for table in tables:
        if len(places := [n for n, element in enumerate(table.scope) if len(allowed[element]) > 1]) < len(table.scope):
            pick = _picker(places)
            table.scope, table.rows = pick(table.scope), {pick(key): product for key, product in table.rows.items()}
    return allowed


def cheap_order(tables: Iterable[Table], allowed: dict[int, Collection[int]]) -> tuple[list[int], float, Key]:
    """Always the element whose table is smallest, and of equals the latest. Also the cost, and the largest table."""
    neighbours: dict[int, set[int]] = defaultdict(set)
    for table in tables:
        for element in table.scope:
            neighbours[element].update(table.scope)
    size = {element: round(1024 * math.log2(len(allowed[element]))) for element in neighbours}
    weight = {element: sum(size[other] for other in others) for element, others in neighbours.items()}
    heap = [(total, -element) for element, total in weight.items()]
    heapq.heapify(heap)
    order, cost, largest = [], 0.0, (0, Key())
    while heap:
        total, element = heapq.heappop(heap)
        if weight.get(element := -element) != total:
            continue
        order.append(element)
        others, cost = neighbours.pop(element) - {element}, cost + 2 ** min(weight.pop(element) / 1024, 1000)
        largest = (total, (element, *others)) if total > largest[0] else largest
        if cost > 1e15:
            return [*order, *weight], cost, largest[1]
        for other in others:
            new = others - neighbours[other]
            neighbours[other] |= new
            neighbours[other].remove(element)
            weight[other] += sum(size[each] for each in new) - size[element]
            heapq.heappush(heap, (weight[other], -other))
    return order, cost, largest[1]


class Builder:
    def __init__(self, budget: int, state_of: Callable[[int, int], float]) -> None:
        self.circuit, self.budget, self.spent, self.state_of = Circuit(), budget, 0, state_of

    def build(self, tables: Iterable[Table], order: Sequence[int]) -> Circuit:
        turn = {element: n for n, element in enumerate(order)}
        buckets: list[list[Table]] = [[] for _ in order]

        def file(table: Table) -> None:
            if table.scope:
                buckets[min(turn[element] for element in table.scope)].append(table)
            else:
                cells, nodes = table.rows[()]
                self.circuit.cells += cells
                self.circuit.roots.update(zip(table.steps, nodes))

        for table in tables:
            file(table)
        for element, bucket in zip(order, buckets):
            file(self._sum_over(element, self._product(bucket)))
            bucket.clear()
        return self.circuit

    def _product(self, tables: Sequence[Table]) -> Table:
        by_scope = defaultdict(list)
        for table in tables:
            by_scope[table.scope].append(table)
        product, *others = sorted(map(_aligned, by_scope.values()), key=lambda table: -len(table.scope))
        while others:
            best = min(others, key=lambda table: len(set(table.scope) - set(product.scope)))
            others = [table for table in others if table is not best]
            product = self._joined(product, best)
        return product

    def _joined(self, a: Table, b: Table) -> Table:
        shared = [element for element in b.scope if element in a.scope]
        in_a, in_b = (_picker([table.scope.index(element) for element in shared]) for table in (a, b))
        rest = _picker([n for n, element in enumerate(b.scope) if element not in a.scope])
        matches = defaultdict(list)
        for key, product in b.rows.items():
            matches[in_b(key)].append((rest(key), *product))
        scope, found = a.scope + rest(b.scope), [matches.get(in_a(key), ()) for key in a.rows]
        self.spent += sum(map(len, found))
        if self.spent > self.budget:
            raise OverBudget(scope, self.spent)
        rows = {
            key + more: (cells + more_cells, nodes + more_nodes)
            for (key, (cells, nodes)), others in zip(a.rows.items(), found)
            for more, more_cells, more_nodes in others
        }
        return Table(scope, rows, a.steps + b.steps)

    def _sum_over(self, element: int, table: Table) -> Table:
        if not table.rows:
            raise Impossible(element)
        circuit, place = self.circuit, table.scope.index(element)
        leaves, nodes, rest = circuit.leaves, circuit.nodes, _picker([n for n in range(len(table.scope)) if n != place])
        sums, states = defaultdict(list), {n: self.state_of(element, n) for n in {key[place] for key in table.rows}}
        for key, (cells, sources) in table.rows.items():
            sums[rest(key)].append((states[key[place]], leaves.setdefault(tuple(sorted(cells)), len(leaves)), sources))
        circuit.parents.update((step, (element, slot)) for slot, step in enumerate(table.steps))
        rows: dict[Key, Product] = {
            key: ((), (nodes.setdefault(tuple(sorted(terms)), len(nodes)),)) for key, terms in sums.items()
        }
        return Table(rest(table.scope), rows, (element,))


def _aligned(tables: list[Table]) -> Table:
    """The product of tables that have one scope."""
    if len(tables) == 1:
        return tables[0]
    rows: dict[Key, Product] = {}
    for key in tables[0].rows:
        if all(key in table.rows for table in tables):
            cells, nodes = zip(*(table.rows[key] for table in tables))
            rows[key] = tuple(chain(*cells)), tuple(chain(*nodes))
    return Table(tables[0].scope, rows, tuple(chain(*(table.steps for table in tables))))
