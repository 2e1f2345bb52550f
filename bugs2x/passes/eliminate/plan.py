"""Elimination whose order is data: any graph of modest width, in a program that does not grow with it.

The program computes the distinct pieces of the factors, adds them up into leaves by a sparse product, and runs a
circuit of sums and products over those. Drawing back walks down the same circuit.
"""

from __future__ import annotations

from collections.abc import Iterator

from bugs2x import limits
from bugs2x.analysis.model import Array, Define, Editor, Model, Statement, Term, stem_of
from bugs2x.language.algebra import ONE, Counter, Loop, Over, plus, rename
from bugs2x.language.formulas import formula, whole_array
from bugs2x.language.laws import Law
from bugs2x.passes.eliminate.factors import Group, TooWide, stems
from bugs2x.passes.eliminate.states import States
from bugs2x.passes.eliminate.variables import variables_of
from bugs2x.passes.listing import ROW, Lister, Listing
from bugs2x.reading.syntax import Expr, Ref

_ARRAYS = {
    "weights": "with the next two, the sparse matrix from the pieces to the leaves",
    "columns": "",
    "rows": "",
    "terms": "the first term of each node",
    "starts": "the first source of each term",
    "sources": "the leaves and nodes that a term adds up",
    "roots": "the nodes that make up the total",
    "counts": "how many parts of the data have each root",
    "parents": "for each step of drawing back, the step that it follows from",
    "slots": "which source of that step's term it draws from; with no parent, the node",
    "states": "the value that each term stands for",
}


def by_plan(group: Group, most_cells: int = limits.MOST_PLAN_CELLS, most_terms: int = limits.MOST_PLAN_TERMS) -> Model:
    editor, stem = Editor(group.model), stem_of(group.names[0])
    try:
        variables = variables_of(group)
        arrays: dict[str, Array] = {}
        steps: dict[str, Array] = {}
        if group.model.data is None:
            lister = Lister(editor, variables.scratch, None, stem)
            listings = [(factor, lister.listed(factor.value, factor.loops, None)) for factor in variables.factors]
            editor.notes.append(f"The data whose names start with {stem}_ are a plan, which `translate --data` writes.")
        else:
            from bugs2x.passes.eliminate.solving import Solution  # SciPy takes longer to load than a small translation

            states = States(variables, most_cells)
            lister = Lister(editor, variables.scratch, states.prints[0], stem)
            solution, listings = Solution(states, lister, most_cells), []
            arrays, chosen, step_of = solution.arrays(most_terms)
            steps = {name: step_of[ids] for name, ids in states.ids.items()}
            for kind, rows in zip(solution.kinds, chosen):
                if len(rows):
                    states.current, part = kind.cells, kind.entries.part
                    loops = (*kind.factor.loops, *part.loops)
                    listings.append((kind.factor, lister.listed(part.piece, loops, kind.entries.frame.take(rows))))
    except TooWide as wide:
        raise TooWide([name for name in wide.names if name in group.names] or group.names, wide.cost) from None
    cost = f": {len(arrays['states']):,} terms" if arrays else ""
    editor.treatments.append(f"The elements of {stems(group.names)} are summed out one by one, by a plan{cost}.")
    return editor.finish([*group.rest, *_statements(group, lister, listings, arrays, steps)])


def _statements(
    group: Group,
    lister: Lister,
    listings: list[tuple[Term, Listing]],
    arrays: dict[str, Array],
    steps: dict[str, Array],
) -> Iterator[Statement]:
    editor, stem, span, names = lister.editor, lister.stem, group.draws[0].span, stems(group.names)

    def whole(name: str) -> Over:
        array = whole_array(name, editor.variables[name].sizes)
        assert isinstance(array, Over)
        return array

    plan: dict[str, Expr] = {
        word: whole(lister.datum(word, arrays.get(word), integer=word not in ("weights", "counts"), note=note))
        for word, note in _ARRAYS.items()
    }
    ends: list[Expr] = [ONE]
    for _, listing in listings:
        ends.append(plus(ends[-1], listing.count))
    pieces = editor.add(f"{stem}.pieces", ends[-1:], note=f"the distinct parts of the densities that depend on {names}")
    yield Define(target=Ref(pieces, (ONE,)), value=ONE, span=span)
    for (factor, listing), before in zip(listings, ends):
        target, note = Ref(pieces, (plus(before, ROW),)), f"of {stems([factor.subject])}"
        yield Define(target=target, value=listing.value, loops=(listing.loop,), span=factor.span, note=note)
    sizes = [formula("length(rows) - 1", **plan), formula("length(rows) + length(terms) - 2", **plan)]
    leaves, values = (whole(editor.add(f"{stem}.{word}", [size])) for word, size in zip(("leaves", "sums"), sizes))
    plan |= {"pieces": whole(pieces), "leaves": leaves, "values": values}
    yield Define(target=leaves, value=formula("sparse.product(pieces, weights, columns, rows)", **plan), span=span)
    yield Define(target=values, value=formula("sum.product(leaves, terms, starts, sources)", **plan), span=span)
    total = formula("sum(over(k, 1, length(roots), counts[k] * values[roots[k]]))", **plan)
    yield Term(value=total, subject=stem, span=span, note=f"{names}, summed out")
    law = Law("dplan", tuple(plan[word] for word in ("values", "terms", "starts", "sources", "parents", "slots")))
    chosen = whole(editor.add(f"{stem}.chosen", [formula("length(parents)", **plan)], integer=True))
    yield Define(
        target=chosen, value=law.draw(), span=span, note=f"a term for each element of {names}, given all the data"
    )
    for name in group.names:
        step = editor.add_like(name, f"{stems([name])}.step", data=steps.get(name), integer=True, given=True)
        for draw in (draw for draw in group.draws if draw.name == name):
            value = formula("states[chosen[step]]", chosen=chosen, step=rename(draw.element, {name: step}), **plan)
            loops = (*draw.loops, *draw.block)
            yield Define(target=draw.element, value=value, loops=loops, guard=draw.guard, span=draw.span)
    chance = formula(
        "sum(over(j, starts[term], starts[term + 1] - 1, values[sources[j]]))"
        " - values[length(leaves) + sum(terms <= term)]",
        term=chosen.at(Counter("_step")),
        **plan,
    )
    editor.corrections.append(Term(value=chance, subject=stem, loops=(Loop("_step", ONE, chosen.loops[0].upper),)))
