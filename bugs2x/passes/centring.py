"""Sample a random effect on the standard scale where the data say little about each one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph, depends_on
from bugs2x.analysis.model import Define, Draw, Editor, Model, Role, Statement, Term
from bugs2x.language.algebra import ONE, ZERO, rename
from bugs2x.language.formulas import call, formula
from bugs2x.language.laws import Law, split_call
from bugs2x.reading.syntax import Call, Comments

MANY = 20
_SCALES = {"dnorm": "sigma(tau)", "dt": "sigma(tau)", "dlogis": "1 / tau", "ddexp": "1 / tau"}


def centring(model: Model) -> Model:
    return _non_centre(model, flipped=False)


def other_centring(model: Model) -> Model:
    """The opposite choice for every effect, for when the first one samples badly."""
    return _non_centre(model, flipped=True)


def _non_centre(model: Model, *, flipped: bool) -> Model:
    editor, graph = Editor(model), Graph.of(model)
    random = graph.random()

    def rule(statement: Statement) -> Iterator[Statement]:
        draw = statement
        if isinstance(draw, Draw) and draw.law.name == "icar.normal" and not flipped:
            yield from (
                _standard_field(draw, editor) if depends_on(model, random, draw.loops, draw.law.args[-1]) else [draw]
            )
            return
        if not (
            isinstance(draw, Draw)
            and draw.role is Role.PARAMETER
            and draw.law.name in _SCALES
            and draw.loops
            and not draw.bounds
            and depends_on(model, random, draw.loops, draw.law.arguments["tau"])
            and draw not in graph.above([draw])
            and (_is_measured_repeatedly(draw, graph) and _are_many(model, draw)) == flipped
        ):
            yield statement
            return
        mu, scale = draw.law.arguments["mu"], draw.law.formula(_SCALES[draw.law.name])
        raw = rename(draw.target, {draw.name: editor.add_like(draw.name, f"{draw.name}.raw")})
        standard = Law(draw.law.name, (ZERO, ONE, *draw.law.args[2:]))
        yield replace(draw, target=raw, law=standard, comments=Comments())
        value = formula("mu + scale * raw", mu=mu, scale=scale, raw=raw)
        note = "non-centred" + (
            f"; {draw.law.name} takes a precision" if scale == call("inv.sqrt", draw.law.args[1]) else ""
        )
        yield Define(target=draw.target, value=value, comments=draw.comments, note=note, **draw.place)
        editor.inverses.append(
            Define(target=raw, value=formula("(x - mu) / scale", x=draw.target, mu=mu, scale=scale), **draw.place)
        )
        editor.corrections.append(Term(value=formula("-log(scale)", scale=scale), subject=draw.name, **draw.place))

    return editor.rewrite(rule)


def _standard_field(draw: Draw, editor: Editor) -> Iterator[Statement]:
    law, raw = draw.law, {draw.name: editor.add_like(draw.name, f"{draw.name}.raw")}
    yield replace(draw, target=rename(draw.target, raw), law=Law(law.name, (*law.args[:-1], ONE)))
    place, element = draw.place | {"loops": (*draw.loops, *draw.block)}, rename(draw.element, raw)
    yield Define(target=draw.element, value=law.formula("sigma(tau) * x", x=element), note="non-centred", **place)
    levels = law.formula("(rank + 1 - sum(num > 0)) / 2 * log(tau)")
    yield Term(value=levels, subject=draw.name, note="0 unless the map is in several pieces", **draw.place)
    editor.inverses.append(Define(target=element, value=law.formula("x / sigma(tau)", x=draw.element), **place))
    jacobian = law.formula("(sum(num > 0) - 1) / 2 * log(tau)")
    editor.corrections.append(Term(value=jacobian, subject=draw.name, **draw.place))


def _are_many(model: Model, draw: Draw) -> bool:
    """A few effects leave room for their scale to be near 0, where the centred form cannot go and does not say so."""
    return model.data is None or facts_of(model).domain(draw).size >= MANY


def _is_measured_repeatedly(draw: Draw, graph: Graph) -> bool:
    """Whether each element has a loop of continuous observations to itself."""
    for term in graph.below([draw], lambda statement: isinstance(statement, Define)):
        parts = split_call(term.value) if isinstance(term, Term) and isinstance(term.value, Call) else None
        if parts and not parts[0].distribution.discrete and len(term.loops) > len(draw.loops):
            return True
    return False
