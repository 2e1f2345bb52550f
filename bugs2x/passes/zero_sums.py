"""An intrinsic CAR or a random walk that sums to zero is a vector with that constraint, and a term of the density."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Define, Draw, Editor, Model, Require, Statement, stem_of
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import ONE, ZERO, Counter, Loop, Over, free_counters, position, reduce_over
from bugs2x.language.formulas import call
from bugs2x.language.laws import Law
from bugs2x.passes.bounds import density
from bugs2x.reading.syntax import Call, Comments, Expr, Ref


def zero_sums(model: Model) -> Model:
    editor = Editor(model)

    def rule(statement: Statement) -> Iterator[Statement]:
        if not isinstance(statement, Draw) or statement.law.distribution.constraint != "zero sum":
            yield statement
            return
        *rows, area = statement.block
        draw = replace(
            statement,
            loops=(*statement.loops, *rows),
            target=Over((area,), statement.element),
            law=Law("dzero.sum", (area.length,)),
            comments=Comments(),
            note="",
        )
        text = statement.law.distribution.free
        free = statement.law.formula(text, k=position(Counter(area.counter), area.lower)) if text else None
        cells, facts = replace(draw, loops=(*draw.loops, area)), facts_of(model)
        if free and model.data is not None and not facts.column(free, facts.domain(cells)).all():
            yield from _without_islands(draw, free, editor)
        else:
            loops = statement.loops if free and free_counters(free) != {area.counter} else ()
            message = "every area must have a neighbour, as in the data that this program was made for"
            yield from [Require(condition=free, message=message, loops=(*loops, area))] if free else []
            yield draw
        yield density(statement)

    return editor.rewrite(rule)


def _without_islands(draw: Draw, free: Expr, editor: Editor) -> Iterator[Statement]:
    (area,), stem = draw.block, stem_of(draw.name)
    if free_counters(free, area.lower, area.upper) != {area.counter}:
        raise Unsupported(f"bugs2x cannot give {stem} several maps that have islands", draw.span)
    count = Ref(editor.add(f"{stem}.count", integer=True, note="the areas that have neighbours"))
    slot = Ref(editor.add(f"{stem}.slot", [area.upper], integer=True), (Counter(area.counter),))
    yield Define(target=count, value=reduce_over("sum", [area], free))
    yield Define(target=slot, value=Call("row", ()), loops=(area,), guard=free)
    name = editor.add(f"{stem}.free", [*(loop.length for loop in draw.loops), count])
    rows = tuple(position(Counter(loop.counter), loop.lower) for loop in draw.loops)
    own = Over((Loop("_n", ONE, count),), Ref(name, (*rows, Counter("_n"))))
    yield replace(draw, target=own, law=Law("dzero.sum", (count,)))
    loops = (*draw.loops, area)
    yield Define(target=draw.element, value=Ref(name, (*rows, slot)), loops=loops, guard=free, span=draw.span)
    yield Define(target=draw.element, value=ZERO, loops=loops, guard=call("not", free), note="an island is fixed at 0")
    editor.inverses.append(Define(target=Ref(name, (*rows, slot)), value=draw.element, loops=loops, guard=free))
