"""From factors and data to the arrays of a plan."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain, pairwise, product

import numpy as np
import scipy

from bugs2x.analysis.fingerprints import distinct
from bugs2x.analysis.model import Array, Statement, Term
from bugs2x.analysis.ranges import Ranges
from bugs2x.errors import BadInput
from bugs2x.language.algebra import ONE
from bugs2x.language.formulas import formula
from bugs2x.passes.eliminate.circuit import Builder, Circuit, Impossible, OverBudget, Table, cheap_order, narrowed
from bugs2x.passes.eliminate.factors import TooWide, stems
from bugs2x.passes.eliminate.states import Cells, States
from bugs2x.passes.eliminate.variables import CELL
from bugs2x.passes.listing import Lister
from bugs2x.passes.pieces import Entries, pieces_of
from bugs2x.reading.syntax import Ref

_IMPOSSIBLE, _CERTAIN = -1, 0


@dataclass(frozen=True)
class Kind:
    """The pieces that one part of one factor gives."""

    factor: Term
    cells: Cells
    entries: Entries


class Solution:
    def __init__(self, states: States, lister: Lister, most_rows: int) -> None:
        self.states, self.lister, variables = states, lister, states.variables
        self.kinds: list[Kind] = []
        self._tables: list[Table] = []
        self._everywhere: list[Array] = []
        self._constants: list[Array] = [np.zeros(1)]
        self._entries: list[tuple[Array, Array]] = []
        """For each kind, the cell and the weight of each entry."""
        spans = {
            name: (states.start[ids], states.start[ids] + states.size[ids] - 1) for name, ids in states.ids.items()
        }
        known = {f"{name}@": states.pool[np.concatenate(ends, axis=None)] for name, ends in spans.items()}
        self._ranges = Ranges(
            variables.scratch, {n: (np.nanmin(v, initial=1e99), np.nanmax(v, initial=-1e99)) for n, v in known.items()}
        )
        for factor in variables.factors:
            self._add_factor(factor)
        for define in variables.logical:
            own = Ref(f"{define.name}@", (CELL, *define.element.indices))
            value = formula("xlogy(one, own == value)", one=ONE, own=own, value=define.value)
            self._add_factor(Term(value=value, subject=define.name, **define.place))
        self.circuit = self._cheapest(most_rows)

    def _add_factor(self, factor: Term) -> None:
        states = self.states
        cells = states.cells([factor.value], states.facts.rows(factor))
        pieces = pieces_of(factor.value, cells.frame, self.lister, self._ranges, states.prints)
        # Beyond the elements that exist, a window has just gone too far.
        constants = np.where(
            np.isnan(pieces.constants) & bool(states.variables.scratch.windows), -np.inf, pieces.constants
        )
        keys = np.zeros((2, len(constants)), np.uint64)
        for entries in pieces.entries:
            for key, own in zip(keys, entries.keys):
                scrambled = (own ^ (own >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
                weighted = scrambled ^ entries.weights.view(np.uint64) * np.uint64(0x94D049BB133111EB)
                np.add.at(key, entries.rows, (weighted ^ (weighted >> np.uint64(31))) * (scrambled | np.uint64(1)))
        first, back = distinct(constants.view(np.uint64), *keys)
        ids = sum(map(len, self._constants)) + back
        self._constants.append(constants[first])
        for entries in pieces.entries:
            self.kinds.append(Kind(factor, cells, entries))
            self._entries.append((ids[entries.rows], entries.weights * (first[back[entries.rows]] == entries.rows)))
        ids = np.where(constants == -np.inf, _IMPOSSIBLE, np.where((constants == 0) & (keys[0] == 0), _CERTAIN, ids))
        self._add_tables(factor, cells, ids)

    def _add_tables(self, factor: Term, cells: Cells, ids: Array) -> None:
        is_alone = np.diff(cells.first) == 1
        self._everywhere.append(ids[cells.first[:-1][is_alone]])
        if (self._everywhere[-1] == _IMPOSSIBLE).any():
            raise _impossible(factor.subject, factor)
        sizes, first, listed = self.states.size.tolist(), cells.first.tolist(), ids.tolist()
        for row, scope in enumerate(cells.scopes()):
            if scope:
                combinations = zip(product(*(range(sizes[e]) for e in scope)), listed[first[row] : first[row + 1]])
                rows = {key: ((cell,) if cell else (), ()) for key, cell in combinations if cell != _IMPOSSIBLE}
                self._tables.append(Table(scope, rows))  # type: ignore[arg-type]

    def _cheapest(self, most_rows: int) -> Circuit:
        states = self.states
        is_logical, start, pool = (states.level > 0).tolist(), states.start.tolist(), states.pool.tolist()

        def state_of(element: int, n: int) -> float:
            """A logical element is computed again later, and without its value more nodes are equal."""
            return 0.0 if is_logical[element] else float(pool[start[element] + n])

        try:
            allowed = narrowed(self._tables, states.size.tolist())
            order, cost, largest = cheap_order(self._tables, allowed)
            drawn = np.concatenate([states.elements(draw, states.rows(draw)) for draw in states.variables.draws])
            settled = [(e, min(allowed.get(e, [0]))) for e in drawn.tolist() if len(allowed.get(e, [0])) == 1]
            tables = [*self._tables, *(Table((e,), {(n,): ((), ())}) for e, n in settled)]
            # The cost is a bound, which logical elements leave far too high.
            orders = [self._backwards(order)] * any(is_logical) + [order] * (cost < 30 * most_rows)
            for each in orders:
                try:
                    return Builder(most_rows, state_of).build(tables, [*each, *(e for e, _ in settled)])
                except OverBudget as over:
                    largest, cost = over.args
        except Impossible as impossible:
            raise _impossible(states.name_of(impossible.args[0]), states.variables.draws[0]) from None
        raise TooWide(map(states.name_of, largest), cost)

    def _backwards(self, order: list[int]) -> list[int]:
        """Running totals from their ends, and each drawn element as soon as the totals that it enters are gone."""
        levels, turns = self.states.level.tolist(), dict[int, float]()
        for table in self._tables:
            if top := max((levels[element] for element in table.scope), default=0):
                turns.update((e, min(turns.get(e, np.inf), top - 0.5)) for e in table.scope if not levels[e])
        return sorted(order, key=lambda element: -(levels[element] or turns.get(element, np.inf)))

    def arrays(self, most_terms: int) -> tuple[dict[str, Array], list[Array], Array]:
        """The plan, counting from 1; for each kind the entries that stand for its pieces; and each element's step."""
        circuit, nodes = self.circuit, list(self.circuit.nodes)
        needed = set(circuit.roots.values())
        for n in reversed(range(len(nodes))):
            if n in needed:
                needed.update(chain.from_iterable(term[2] for term in nodes[n]))
        depth: dict[int, int] = {}
        for n in sorted(needed):
            depth[n] = 1 + max((depth[source] for term in nodes[n] for source in term[2]), default=0)
        kept = sorted(depth, key=depth.__getitem__)
        terms = [term for n in kept for term in nodes[n]]
        if len(terms) > most_terms:
            raise TooWide(self.states.variables.names, len(terms))
        leaf_number = {leaf: n for n, leaf in enumerate(dict.fromkeys(term[1] for term in terms), 2)}
        number, cells = {n: place for place, n in enumerate(kept, len(leaf_number) + 2)}, list(circuit.leaves)
        shared = [*circuit.cells, *np.concatenate(self._everywhere).tolist()]
        weights, chosen = self._leaves([shared, *(cells[leaf] for leaf in leaf_number)])
        steps = self._steps()
        step_of = np.zeros(len(self.states.size), int)
        step_of[steps] = np.arange(len(steps)) + 1
        roots, counts = np.unique([1, *(number[n] for n in circuit.roots.values())], return_counts=True)
        plan = {
            "weights": weights.data,
            "columns": weights.indices + 1,
            "rows": weights.indptr + 1,
            "terms": np.cumsum([1, *(len(nodes[n]) for n in kept)]),
            "starts": np.cumsum([1, *(1 + len(term[2]) for term in terms)]),
            "sources": [place for _, leaf, below in terms for place in (leaf_number[leaf], *map(number.get, below))],
            "roots": roots,
            "counts": counts,
            "parents": [step_of[circuit.parents[e][0]] if e in circuit.parents else 0 for e in steps],
            "slots": [circuit.parents[e][1] + 1 if e in circuit.parents else number[circuit.roots[e]] for e in steps],
            "states": [term[0] for term in terms],
        }
        return {name: np.asarray(values) for name, values in plan.items()}, chosen, step_of

    def _steps(self) -> list[int]:
        """The elements in the order in which they are drawn back, a generation at a time."""
        depth = dict.fromkeys(self.circuit.roots, 0)
        for element, (parent, _) in reversed(self.circuit.parents.items()):
            depth[element] = depth[parent] + 1
        return sorted(depth, key=depth.__getitem__)

    def _leaves(self, leaves: list[list[int] | tuple[int, ...]]) -> tuple[scipy.sparse.csr_array, list[Array]]:
        """The leaves as weighted sums of the pieces that they need, of which the first is 1."""
        constants, empty = np.concatenate(self._constants), np.zeros(0, np.uint64)
        first, back = distinct(
            *(np.concatenate([empty, *(kind.entries.keys[n] for kind in self.kinds)]) for n in (0, 1))
        )
        rows = np.concatenate([np.arange(len(constants)), *(cells for cells, _ in self._entries)])
        values = np.concatenate([constants, *(weights for _, weights in self._entries)])
        columns = np.concatenate([np.zeros(len(constants), int), back + 1])
        in_cells = scipy.sparse.csr_array((values, (rows, columns)), shape=(len(constants), len(first) + 1))
        members = np.fromiter(chain(*leaves), int)
        owners = np.repeat(np.arange(len(leaves)), list(map(len, leaves)))
        weights = (
            scipy.sparse.csr_array((np.ones(len(members)), (owners, members)), (len(leaves), len(constants))) @ in_cells
        )
        if np.isnan(weights.data).any():
            draw = self.states.variables.draws[0]
            raise BadInput(
                f"an index is out of range, or an element undefined, at some value of {stems([draw.name])}", draw.span
            )
        # Stan's sparse product needs something in the first and last rows.
        weights = weights + scipy.sparse.csr_array(([1e-300] * 2, ([0, len(leaves) - 1], [0, 0])), shape=weights.shape)
        used = np.unique(weights.indices)
        ends = np.cumsum([0, *(len(kind.entries.rows) for kind in self.kinds)])
        chosen = first[used[1:] - 1]
        return weights[:, used], [chosen[(chosen >= a) & (chosen < b)] - a for a, b in pairwise(ends)]


def _impossible(name: str, where: Statement) -> BadInput:
    message = f"the data are impossible, whatever the discrete nodes are: {stems([name])} has no positive density"
    return BadInput(message, where.span, "check the data against the model's zeros and bounds")
