"""Syntax and data to a typed Model."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bugs2x.analysis.cycles import is_mutual, mutual_bounds
from bugs2x.analysis.dialect import read_model
from bugs2x.analysis.lowering import lower
from bugs2x.analysis.model import Editor, Model
from bugs2x.analysis.roles import assign_roles, assume_observed, draw_data_block, jags_intervals, split_observed
from bugs2x.analysis.schedule import schedule
from bugs2x.analysis.sizes import name_sizes
from bugs2x.analysis.symmetry import upper_triangles
from bugs2x.analysis.turns import check_turns
from bugs2x.analysis.types import infer_types
from bugs2x.analysis.validate import check_data, check_names, check_text
from bugs2x.errors import Source, Unsupported
from bugs2x.reading.data import Dataset
from bugs2x.reading.syntax import Dialect


def analyse(
    source: Source,
    data: Dataset | None,
    dialect: Dialect | None = None,
    observed: Sequence[str] | None = None,
    seed: int = 0,
) -> Model:
    """With `data=None` the model is read from its text alone, and `observed` may name the nodes that have data."""
    text, dialect = read_model(source, dialect, data.dialect if data else None)
    lowered = lower(text, dialect, data.values if data else None)
    model = lowered.model
    if data is None:
        check_turns(model)
        model = assume_observed(draw_data_block(model, lowered.data_block, seed), observed)
        if not any(variable.given for variable in model.variables.values()):
            return analyse(source, Dataset(), dialect, seed=seed)
        check_text(model := jags_intervals(model))
        model = name_sizes(model, lowered.lengths)
    else:
        check_names(model, data.values)
        check_turns(model)
        model = jags_intervals(draw_data_block(model, lowered.data_block, seed))
        check_data(model, lowered.lengths, lowered.stated)
        model = name_sizes(model, lowered.lengths)
    model = upper_triangles(model)
    model = replace(model if data is None else split_observed(model), as_written=model)
    model = assign_roles(mutual_bounds(infer_types(model)))
    with suppress(Unsupported):  # an order that only data can show may turn out not to be needed
        schedule([statement for statement in model.statements if not is_mutual(statement)], Editor(model))
    return model
