"""What a program that is made without data asks for, and what it takes for granted."""

from __future__ import annotations

import re
from dataclasses import replace

from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Define, Draw, Model, Role
from bugs2x.errors import in_words
from bugs2x.language.algebra import calls_in

_MARK = r"(?:post|prior)?[._]?(?:pred|rep|new|sim|star|tilde)"
_MARKED = re.compile(rf"{_MARK}[._]?(.+)|(.+?)[._]?{_MARK}(?:[._]\w+)?", re.IGNORECASE)
_BELOW_A_CUT = re.compile("^pp|pred", re.IGNORECASE)


def predictions_in(model: Model) -> set[str]:
    """The nodes that are named as predictions, such as `y.rep` beside `y`, and so are not taken for data."""
    draws = model.of_kind(Draw)
    laws = {(draw.name, draw.law.name) for draw in draws}
    cuts = [define for define in model.of_kind(Define) if any(call.name == "cut" for call in calls_in(define.value))]
    below_cuts = Graph.of(model).below(cuts) if cuts else set()
    return {
        draw.name
        for draw in draws
        if ((marked := _MARKED.fullmatch(draw.name)) and (marked[1] or marked[2], draw.law.name) in laws)
        or (draw in below_cuts and _BELOW_A_CUT.search(draw.name))
    }


def state_assumptions(model: Model) -> Model:
    if model.data is not None:
        return model
    given = {name: variable for name, variable in model.variables.items() if variable.given}
    inputs = (f"{name}[{',' * (variable.rank - 1)}]" if variable.rank else name for name, variable in given.items())
    notes = [f"The data must give {', '.join(inputs)}."]
    latent = (draw.name for draw in model.of_kind(Draw) if draw.role is Role.SUMMED and draw.element.indices)
    if states := in_words(dict.fromkeys(name for name in latent if name not in given)):
        notes.append(f"No value of {states} is taken to be known. If some are, translate with --data.")
    return replace(model, notes=(*model.notes, *notes))
