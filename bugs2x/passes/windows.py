"""A count with no upper limit is summed over a window, which is data. A run widens it until its edges hold no mass."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph, depends_on
from bugs2x.analysis.model import Define, Draw, Editor, Model, Require, Role, Statement, Term, stem_of
from bugs2x.language.algebra import element_of, refs_in
from bugs2x.language.formulas import call
from bugs2x.language.laws import split_call
from bugs2x.reading.syntax import Call, Number, Ref

FAR_TAIL = 1 - 1e-9


def windows(model: Model) -> Model:
    editor, graph = Editor(model), Graph.of(model)
    parameters = [draw for draw in model.of_kind(Draw) if draw.role is Role.PARAMETER]
    continuous = {*parameters, *graph.below(parameters, lambda statement: isinstance(statement, Define))}
    continuous = {statement for statement in continuous if statement in parameters or isinstance(statement, Define)}

    def rule(draw: Statement) -> Iterator[Statement]:
        if not isinstance(draw, Draw) or draw.role is not Role.SUMMED:
            yield draw
            return
        if draw.lower and depends_on(model, continuous, draw.loops, draw.lower):
            draw = replace(draw, lower=draw.law.lower)
        if draw.upper and not depends_on(model, continuous, draw.loops, draw.upper):
            yield draw
            return
        stem = stem_of(draw.name)
        if draw.name not in editor.windows:
            tuned = (model.tuning or {}).get(f"{draw.name}.window")
            most = (
                None
                if model.data is None
                else _first_guess(model, draw.name, graph)
                if tuned is None
                else np.nanmax(tuned)
            )
            note = f"{stem} has no upper limit, and is summed up to this one"
            editor.windows[draw.name] = editor.add(f"{stem}.most", data=most, integer=True, given=True, note=note)
        yield replace(draw, upper=(end := Ref(editor.windows[draw.name])))
        if model.tuning is not None:  # a run fits the window to the draws
            editor.outputs.setdefault(draw.name, draw.name)
        if model.tuning is None:
            message = f"{stem} has reached the top of its window, which cuts off mass: raise it, or use `bugs2x run`"
            yield Require(condition=call("<", call("max", draw.target), end), message=message, **draw.place)

    return editor.rewrite(rule)


def _first_guess(model: Model, name: str, graph: Graph) -> float:
    """Well above the data that depend on the count, and above all that its prior allows, where the data fix that."""
    facts, largest, prior = facts_of(model), 0.0, 0.0
    draws = [writer for writer in model.writers[name] if isinstance(writer, Draw)]
    for term in graph.below(draws, lambda statement: isinstance(statement, Define)):
        parts = split_call(term.value) if isinstance(term, Term) and isinstance(term.value, Call) else None
        if parts and parts[2]:
            known = [facts.values(ref.name) for ref in refs_in(element_of(parts[2][0]))]
            largest = max([largest, *(np.nanmax(values, initial=0) for values in known)])
    for draw in draws:
        if draw.law.distribution.logccdf:
            quantiles = facts.column(draw.law.apply("quantile", Number(FAR_TAIL)), facts.domain(draw))
            prior = max(prior, np.nanmax(quantiles, initial=0))
    return float(np.ceil(min(max(4 * float(largest) + 40, prior), 2**53)))
