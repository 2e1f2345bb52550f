"""Checks, at the draws, that a window on a count cuts off no mass and that a quadrature has enough points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bugs2x.analysis.model import stem_of
from bugs2x.engines import tuning
from bugs2x.engines.chains import Chains, Setup
from bugs2x.engines.initial import Point
from bugs2x.engines.sampler import Sampled
from bugs2x.engines.tuning import Tuning

NEGLIGIBLE = 1e-6
POINTS_CHECKED = 8


@dataclass(frozen=True)
class Shortfall:
    remedy: Tuning
    doubt: str
    """What the user is told if the remedy cannot be had."""


def shortfall(chains: Chains, sampled: Sampled) -> Shortfall | None:
    setup, model, values = chains.setup, chains.setup.model, sampled.outputs or {}
    if not model.windows and not model.integrated:
        return None
    flat = {name: np.concatenate(drawn) for name, drawn in sampled.parameters.items()}
    total, nearness = len(next(iter(flat.values()), [0])), tuning.closeness(model, values)
    nearness = np.broadcast_to(nearness, total) if flat else nearness
    # The draws that come nearest to the edges stand for themselves, and evenly spaced ones for the rest.
    chosen = [*np.argsort(nearness)[-POINTS_CHECKED:], *np.linspace(0, total - 1, POINTS_CHECKED).astype(int)]
    points = [{name: drawn[n] for name, drawn in flat.items()} for n in chosen]
    with chains.building.running():
        if finer := finer_rule(setup, points):
            return Shortfall(finer, f"The quadrature over {', '.join(model.integrated)} is too rough.")
        narrower = setup.retuned(tuning.without_edges(model)) if model.windows and nearness.max() < 1 else None
    mass = float(np.mean(nearness >= 1))
    if narrower:
        edges = -np.expm1(narrower.heights(points) - setup.heights(points))
        mass = edges[:-POINTS_CHECKED].sum() / total + edges[-POINTS_CHECKED:].mean()
    if mass < NEGLIGIBLE:
        return None
    names = ", ".join(stem_of(name) for name in model.windows)
    doubt = f"The sum over {names} is cut off where {mass:.1g} of the mass lies, and cannot be made wider."
    return Shortfall(tuning.fitted_windows(model, values, wider=True), doubt)


def finer_rule(setup: Setup, points: list[Point], margin: float = 1) -> Tuning:
    """The tuning at which doubling a quadrature's points changes nothing there; empty if it is this one."""
    parameters, changes = setup.staged.parameters, Tuning()
    while setup.model.integrated:
        finer = setup.retuned(doubled := tuning.doubled_points(setup.model))
        if finer.staged.parameters != parameters:
            return doubled
        if np.abs(finer.heights(points) - setup.heights(points)).max() <= NEGLIGIBLE / margin:
            break
        setup, changes = finer, doubled
    return changes
