"""Nodes that bound each other are placed from the lowest up, each between those below it and the nearest fixed cap."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from bugs2x.analysis.cycles import is_mutual
from bugs2x.analysis.graph import Graph, components, depends_on
from bugs2x.analysis.inlining import inlined
from bugs2x.analysis.model import Define, Draw, Editor, Model, Statement, Term
from bugs2x.language.algebra import ONE, calls_in, rename
from bugs2x.language.formulas import call
from bugs2x.reading.syntax import Call, Expr, Ref


def ordering(model: Model) -> Model:
    if not any(map(is_mutual, model.statements)):
        return model
    editor, replaced = Editor(model), dict[Statement, list[Statement]]()
    for group in components(model.statements, Graph.of(model).parents):
        replaced |= _oriented(editor, group)
    return editor.rewrite(lambda statement: replaced.get(statement, [statement]))


def _oriented(editor: Editor, group: list[Statement]) -> dict[Statement, list[Statement]]:
    model, draws = editor.model, [s for s in group if isinstance(s, Draw) and is_mutual(s)]
    inner = {
        draw: inlined(
            model, draw.upper, draw.loops, lambda relation: isinstance(relation, Define) and relation in group
        )
        for draw in draws
        if draw.upper and depends_on(model, set(group), draw.loops, draw.upper)
    }
    tops = [draw for draw in draws if draw not in inner]
    is_capped = all(draw.upper for draw in tops)
    is_implied = (is_capped or not any(draw.upper for draw in tops)) and all(map(_is_plain, inner.values()))
    names = dict.fromkeys(draw.name for draw in draws) if is_capped else {}
    caps = {name: editor.add_like(name, f"{name}.cap", note=f"the most that each {name} can be") for name in names}

    def placed(draw: Draw) -> Iterator[Statement]:
        if is_capped and draw.upper:
            cap = rename(draw.target, caps)
            yield Define(target=cap, value=rename(inner.get(draw, draw.upper), caps), **draw.place)
            yield replace(draw, upper=cap if draw in inner else draw.upper)
        else:
            yield replace(draw, upper=None) if draw in inner else draw
        if draw in inner and draw.upper and not is_implied:
            wall = Call("<=", (draw.target, draw.upper), span=draw.span)
            yield Term(value=call("xlogy", ONE, wall), subject=draw.name, **draw.place)

    return {draw: list(placed(draw)) for draw in draws}


def _is_plain(bound: Expr) -> bool:
    """Whether it is just the least of some nodes, each of which has this one as a lower bound."""
    if isinstance(bound, Call) and bound.name in ("min2", "ifelse"):
        return all(map(_is_plain, bound.args[bound.name == "ifelse" :]))
    return isinstance(bound, Ref) or not calls_in(bound)
