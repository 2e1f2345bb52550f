"""A Poisson count that is seen only through one binomial draw needs no sum: what is seen is Poisson too."""

from __future__ import annotations

from dataclasses import replace

from bugs2x.analysis.graph import Graph, depends_on
from bugs2x.analysis.model import Define, Draw, Editor, Model, Role, Statement, Term, stem_of
from bugs2x.analysis.ranges import Ranges
from bugs2x.language.algebra import ONE
from bugs2x.language.formulas import call, formula
from bugs2x.language.laws import Law


def thinning(model: Model) -> Model:
    for count in model.of_kind(Draw):
        if count.role is Role.SUMMED and count.law.name == "dpois" and not count.bounds:
            model = _thinned(model, count)
    return model


def _thinned(model: Model, count: Draw) -> Model:
    graph = Graph.of(model)
    cone = graph.below([count], lambda statement: isinstance(statement, Define))
    evidence = [s for s in cone if isinstance(s, Term) or (isinstance(s, Draw) and s.role is not Role.SIMULATED)]
    if len(evidence) != 1 or not isinstance(original := evidence[0], Draw) or len(original.loops) != len(count.loops):
        return model
    seen = original.with_counters(dict(zip(original.counters, count.counters)))
    is_binomial = seen.role is Role.OBSERVED and seen.law.name == "dbin" and not seen.bounds
    if not is_binomial or (seen.loops, seen.guard, seen.law.args[1]) != (count.loops, count.guard, count.target):
        return model
    (mean,), chance = count.law.args, seen.law.args[0]
    if depends_on(model, {count, *cone}, seen.loops, chance) or not model.variables[seen.name].integer:
        return model
    is_chance = formula("p >= 0 && p <= 1", p=chance)
    walls = (
        []
        if Ranges(model).holds(is_chance)
        else [Term(value=call("xlogy", ONE, is_chance), subject=seen.name, **seen.place)]
    )
    editor, stem = Editor(model), stem_of(count.name)
    missed = Law("dpois", (formula("mean * (1 - chance)", mean=mean, chance=chance),))
    note = f"{stem} is what was seen, and a Poisson number that were missed"
    replaced: dict[Statement, Statement] = {
        original: replace(
            seen,
            law=Law("dpois", (call("*", mean, chance),)),
            note=f"{stem} is summed out: a thinned Poisson is Poisson",
        ),
        count: Define(target=count.target, value=call("+", seen.target, missed.draw()), note=note, **count.place),
    }
    editor.corrections.append(
        Term(value=missed.apply("logpdf", call("-", count.target, seen.target)), subject=stem, **count.place)
    )
    editor.treatments.append(f"{stem} is summed out in closed form, as a thinned Poisson count.")
    return editor.finish([*(replaced.get(statement, statement) for statement in model.statements), *walls])
