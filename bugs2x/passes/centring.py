"""Sample a random effect on the standard scale where the data say little about each one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph, depends_on
from bugs2x.analysis.model import Define, Draw, Editor, Model, Role, Statement, Term, numbered
from bugs2x.language.algebra import ONE, ZERO, names_in, rename
from bugs2x.language.formulas import call, formula
from bugs2x.language.laws import Law, split_call
from bugs2x.passes.bounds import density
from bugs2x.reading.syntax import Call, Comments, Expr, Ref

MANY = 20
_SCALES = {"dnorm": "sigma(tau)", "dt": "sigma(tau)", "dlogis": "1 / tau", "ddexp": "1 / tau"}


def _is_effect(model: Model, draw: Draw, graph: Graph, random: set[Statement]) -> bool:
    return (
        draw.role is Role.PARAMETER
        and draw.law.name in _SCALES
        and bool(draw.loops)
        and not draw.bounds
        and depends_on(model, random, draw.loops, draw.law.arguments["tau"])
        and draw not in graph.above([draw])
    )


def centring(model: Model) -> Model:
    editor, graph = Editor(model), Graph.of(model)
    random = graph.random()

    def rule(draw: Statement) -> Iterator[Statement]:
        if isinstance(draw, Draw) and draw.law.name == "icar.normal":
            is_scaled = depends_on(model, random, draw.loops, draw.law.args[-1])
            yield from _standard_field(draw, editor) if is_scaled else [draw]
            return
        is_effect = isinstance(draw, Draw) and _is_effect(model, draw, graph, random)
        if (
            not isinstance(draw, Draw)
            or not is_effect
            or (_is_measured_repeatedly(draw, graph) and _are_many(model, draw))
        ):
            yield draw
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


def partial_centring(model: Model) -> Model:
    """Each effect is sampled on the scale of its conditional posterior, as far as a normal one can stand in for that.

    What the data say about an effect is summed up by a precision and a precision-weighted mean, which a pilot run
    estimates. With no information this is the non-centred form, and with much it is the centred one.
    """
    editor, graph, facts = Editor(model), Graph.of(model), facts_of(model)
    random, tuning = graph.random(), model.tuning or {}

    def rule(draw: Statement) -> Iterator[Statement]:
        if not isinstance(draw, Draw) or not _is_effect(model, draw, graph, random):
            yield draw
            return
        stem = next(name for name in numbered(draw.name) if f"{name}.information" not in editor.variables)
        rows = sum(facts.domain(term).size for term in _measurements(draw, graph))
        starts_centred, shape = rows >= 3 * facts.domain(draw).size, facts.shape(draw.name)

        def tuned(word: str, otherwise: float, note: str, *, each: bool = True) -> Expr:
            values = tuning.get(f"{stem}.{word}", np.full(shape if each else (), otherwise))
            sizes = model.variables[draw.name].sizes if each else ()
            name = editor.add(f"{stem}.{word}", sizes, values, given=True, tunable=True, note=note)
            return Ref(name, draw.element.indices if each else ())

        def own(word: str) -> Expr:
            return rename(draw.target, {draw.name: editor.add_like(draw.name, f"{stem}.{word}")})

        raw, spread, centre, width = map(own, ("raw", "spread", "prior.mean", "prior.precision"))
        values = {
            "mu": draw.law.arguments["mu"],
            "tau": draw.law.formula("tau" if "sigma" in _SCALES[draw.law.name] else "tau^2"),
            "info": tuned("information", starts_centred, f"the precision that the data give {draw.name}"),
            "pull": tuned("pull", 0, "that precision times the value that they favour"),
            "share": tuned("share", not starts_centred, "0 for the centred form, otherwise 1", each=False),
            "raw": raw,
            "spread": spread,
            "x": draw.target,
        }
        shift = "spread * (share * tau * mu + pull)" if values["mu"] != ZERO else "spread * pull"
        jacobian = formula("log(spread)", **values)
        yield Draw(target=raw, law=Law("dflat", ()), role=Role.PARAMETER, **draw.place)
        yield Define(target=spread, value=formula("inv.sqrt(share * tau + info)", **values), **draw.place)
        value = formula(f"spread * (raw + {shift})", **values)
        yield Define(target=draw.target, value=value, note="partly centred", **draw.place)
        yield Term(value=jacobian, subject=draw.name, note=f"the Jacobian of {draw.name}", **draw.place)
        yield density(draw)
        yield Define(target=centre, value=values["mu"], **draw.place)
        yield Define(target=width, value=values["tau"], **draw.place)
        editor.effects[stem] = (draw.name, *sorted(names_in(centre, width) - names_in(*draw.subscripts)))
        editor.inverses.append(
            Define(target=spread, value=formula("inv.sqrt(share * tau + info)", **values), **draw.place)
        )
        editor.inverses.append(Define(target=raw, value=formula(f"x / spread - {shift}", **values), **draw.place))
        editor.corrections.append(Term(value=call("neg", jacobian), subject=draw.name, **draw.place))

    return editor.rewrite(rule)


def _standard_field(draw: Draw, editor: Editor) -> Iterator[Statement]:
    law, raw = draw.law, {draw.name: editor.add_like(draw.name, f"{draw.name}.raw")}
    yield replace(draw, target=rename(draw.target, raw), law=Law(law.name, (*law.args[:-1], ONE)))
    place, element = replace(draw, loops=(*draw.loops, *draw.block)).place, rename(draw.element, raw)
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
    return any(len(term.loops) > len(draw.loops) for term in _measurements(draw, graph))


def _measurements(draw: Draw, graph: Graph) -> Iterator[Term]:
    for term in graph.below([draw], lambda statement: isinstance(statement, Define)):
        if isinstance(term, Term) and isinstance(term.value, Call):
            parts = split_call(term.value)
            yield from [term] if parts and not parts[0].distribution.discrete else []
