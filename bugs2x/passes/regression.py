"""A linear regression enters by its sufficient statistics: about as many rows as it has coefficients."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Draw, Model
from bugs2x.passes.linear import LinearModel, Unsuitable, is_normal_datum, require
from bugs2x.passes.merge import FEWEST_ROWS, MOST_KEPT


def regression(model: Model) -> Model:
    for draw in model.of_kind(Draw) if model.data is not None else []:
        if is_normal_datum(draw) and facts_of(model).domain(draw).size >= FEWEST_ROWS:
            with suppress(Unsuitable, FloatingPointError), np.errstate(over="raise"):
                model = _reduced(model, draw)
    return model


def _reduced(model: Model, draw: Draw) -> Model:
    linear = LinearModel(model, draw)
    rows = linear.normal(draw)
    require(len(linear.unknowns) + len(linear.scales) <= MOST_KEPT * len(rows.data))
    linear.check_size(len(rows.data), len(linear.unknowns) * (len(linear.scales) - 1))
    residuals = rows.residuals(len(linear.unknowns))
    kept = linear.add_squares(residuals, rows.precisions, np.bincount(rows.precisions), abs(residuals).max(axis=0))
    require(kept <= MOST_KEPT * len(rows.data))
    return linear.finish([])
