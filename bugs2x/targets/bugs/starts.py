"""Initial values as the engines take them: for unobserved stochastic elements only."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from bugs2x.analysis.evaluate import put
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array, Draw, Model


def free_values(model: Model, wanted: Mapping[str, Array]) -> dict[str, Array]:
    """NaN for each element that is a datum or is computed."""
    facts, found = facts_of(model), {}
    for name, values in wanted.items():
        draws = [w for w in model.writers.get(name, ()) if isinstance(w, Draw) and not w.law.distribution.value]
        is_free = facts.written_by(name, draws) & np.isnan(facts.values(name)) & np.isfinite(values) if draws else False
        if np.any(is_free):
            found[name] = np.where(is_free, values, np.nan)
    return found


def within_bounds(written: Model, hints: Mapping[str, Array]) -> dict[str, Array]:
    """The hints, and values for the censored elements, which JAGS cannot start by itself."""
    facts, found = facts_of(written), dict(hints)
    for draw in written.of_kind(Draw):
        if draw.bounding != "censors" or draw.block or not (rows := facts.domain(draw)).size:
            continue
        lower, upper, least, most = (
            facts.column(end, rows) if end else np.full(rows.size, np.nan)
            for end in (draw.lower, draw.upper, draw.law.lower, draw.law.upper)
        )
        is_known = ~np.isnan(lower) | ~np.isnan(upper)
        lower, upper = np.fmax(lower, least), np.fmin(upper, most)
        step = np.fmin((upper - lower) / 2, 1)
        inside = np.where(np.isnan(lower), upper - step, lower + step)
        inside = np.floor(inside) if draw.law.distribution.discrete else inside
        values = found[draw.name] = np.array(found.get(draw.name, np.full(facts.shape(draw.name), np.nan)))
        places = facts.places(draw.element, rows)
        given = rows.full(values[places])
        is_outside = np.isnan(given) | (given <= lower) | (given > upper)
        put(values, places, np.where(is_outside & is_known, inside, given))
    return found
