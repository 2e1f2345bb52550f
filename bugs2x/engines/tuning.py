"""What draws teach the passes: how far to centre each effect, how wide a window is, how many points a rule needs."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array, Model

Tuning = dict[str, Array]


def centring(model: Model, probes: Mapping[str, Array]) -> Tuning:
    """For each effect, the normal likelihood that with its prior best explains its draws."""
    tuning: Tuning = {}
    for stem, names in model.effects.items():
        drawn = (np.concatenate(probes[name]) if name in probes else facts_of(model).values(name) for name in names)
        x, mean, precision = (np.nan_to_num(values, nan=1.0) for values in drawn)
        precision, shape = np.clip(precision, 1e-100, 1e100), x.shape[1:]
        best, information, pull = np.full(shape, -np.inf), np.zeros(shape), np.zeros(shape)
        whole, excess = 1 / np.maximum(x.var(axis=0), 1e-100), precision * (x - mean)
        for share in (0, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1, 1.3, 2):
            total = precision + share * whole
            score = excess + share * whole * x
            centre = (score / total).sum(axis=0) / (1 / total).sum(axis=0) * (share > 0)
            fit = (np.log(total) - (score - centre) ** 2 / total).sum(axis=0)
            information, pull = np.where(fit > best, share * whole, information), np.where(fit > best, centre, pull)
            best = np.fmax(best, fit)
        tuning |= {f"{stem}.information": information, f"{stem}.pull": pull, f"{stem}.share": np.ones(())}
    return tuning


def windows_of(model: Model) -> Tuning:
    """The least and the most of each element."""
    found = {}
    for name, end in model.windows.items():
        key, facts = f"{name}.window", facts_of(model)
        whole = np.stack([np.zeros(facts.shape(name)), np.full(facts.shape(name), facts.values(end))])
        found[key] = (model.tuning or {}).get(key, whole)
    return found


def closeness(model: Model, values: Mapping[str, Array]) -> Array:
    """For each draw, how far its counts have come towards the edges of their windows: 1 at an edge."""
    shares = [np.zeros(1)]
    for key, (least, most) in windows_of(model).items():
        drawn = np.concatenate(values[key.removesuffix(".window")])
        middle = np.median(drawn, axis=0)
        with np.errstate(all="ignore"):
            above = np.where(drawn >= most, 1, (drawn - middle) / (most - middle))
            below = np.where(drawn <= least, 1, (middle - drawn) / (middle - least)) * (least > 0)
        shares.append(np.nan_to_num(np.fmax(above, below), posinf=0).reshape(len(drawn), -1).max(axis=1, initial=0))
    return np.asarray(np.max(np.broadcast_arrays(*shares), axis=0))


def fitted_windows(model: Model, values: Mapping[str, Array], *, wider: bool) -> Tuning:
    """Around the draws, with room for their tails. One that the draws have reached doubles."""
    tuning = {}
    for key, (least, most) in windows_of(model).items():
        drawn = np.concatenate(values[key.removesuffix(".window")])
        low, high, margin, width = drawn.min(axis=0), drawn.max(axis=0), 5 * drawn.std(axis=0) + 8, most - least
        low, high = low - np.where(low <= least, width, margin), high + np.where(high >= most, width, margin)
        if wider:
            low, high = np.fmin(low, least - width / 4), np.fmax(high, most + width / 2)
        tuning[key] = np.stack([np.maximum(np.floor(low), 0), np.ceil(high)])
    return tuning


def without_edges(model: Model) -> Tuning:
    return {key: np.stack([least + (least > 0), most - 1]) for key, (least, most) in windows_of(model).items()}


def doubled_points(model: Model) -> Tuning:
    return {f"{name}.points": np.array(2.0 * count) for name, count in model.integrated.items()}
