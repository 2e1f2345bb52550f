"""What a program that is made without data asks for, and what it takes for granted."""

from __future__ import annotations

from dataclasses import replace

from bugs2x.analysis.model import Draw, Model, Role
from bugs2x.errors import in_words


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
