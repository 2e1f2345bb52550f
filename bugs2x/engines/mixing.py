"""Effective sample size and R-hat (Vehtari and others, 2021) of many elements at once.

Arrays are (element, chain, draw). ArviZ gives the same numbers, but takes a second to load and loops over elements.
"""

from __future__ import annotations

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from bugs2x.engines.draws import Floats

FEWEST_DRAWS = 4
HUGE = 1e300
VALUES_IN_A_BLOCK = 250_000


def blocks(values: Floats) -> list[Floats]:
    """Runs of elements that are small enough to stay in the processor's cache."""
    return np.array_split(values, max(1, min(len(values), values.size // VALUES_IN_A_BLOCK)))


def made_finite(values: Floats) -> Floats:
    """The same order, with NaN above all numbers."""
    return np.fmax(np.fmin(values, HUGE), -HUGE)


def bulk_ess_and_rhat(values: Floats) -> tuple[Floats, Floats]:
    if values.shape[2] < FEWEST_DRAWS:
        return effective_size(values), np.full(len(values), np.nan)
    halves = _split(values)
    scores, median = _normal_scores(halves)
    folded, _ = _normal_scores(np.abs(halves - median[:, None, None]))
    return _ess(scores), np.fmax(_rhat(scores), _rhat(folded))


def effective_size(values: Floats) -> Floats:
    """ESS of the mean: NaN for a constant, and one for each chain when the chains are too short to tell."""
    return _ess(_split(values)) if values.shape[2] >= FEWEST_DRAWS else np.full(len(values), float(values.shape[1]))


def _split(values: Floats) -> Floats:
    half = values.shape[2] // 2
    return np.concatenate([values[..., :half], values[..., -half:]], axis=1)


def _normal_scores(values: Floats) -> tuple[Floats, Floats]:
    """And the median, which the sorting gives too."""
    size = values.shape[1] * values.shape[2]
    flat = values.reshape(len(values), size)
    order = flat.argsort(axis=1) + size * np.arange(len(flat))[:, None]
    ordered = flat.take(order)
    starts_a_run = np.ones(flat.shape, bool)
    starts_a_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(starts_a_run)
    lengths = np.diff(starts, append=flat.size)
    first_plus_last = 2 * np.broadcast_to(np.arange(size), flat.shape)[starts_a_run] + lengths - 1
    scores = np.empty(flat.size)
    scores[order.ravel()] = _scores_by_half_rank(size).take(first_plus_last).repeat(lengths)
    return scores.reshape(values.shape), (ordered[:, (size - 1) // 2] + ordered[:, size // 2]) / 2


@lru_cache(1)
def _scores_by_half_rank(size: int) -> Floats:
    ranks = np.arange(2 * size - 1) / 2 + 1
    return np.fromiter(map(NormalDist().inv_cdf, ((ranks - 3 / 8) / (size + 1 / 4)).tolist()), float)


def _variances(values: Floats) -> tuple[Floats, Floats]:
    """Within the chains, and over all of them."""
    draws = values.shape[2]
    within = values.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (draws - 1) / draws + values.mean(axis=2).var(axis=1, ddof=1)


@np.errstate(divide="ignore", invalid="ignore")
def _rhat(values: Floats) -> Floats:
    within, overall = _variances(values)
    return np.sqrt(overall / within)


@np.errstate(divide="ignore", invalid="ignore")
def _ess(values: Floats) -> Floats:
    _, chains, draws = values.shape
    padded = 1 << (2 * draws - 1).bit_length()
    spectrum = np.fft.rfft(values - values.mean(axis=2, keepdims=True), padded)
    autocovariance = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1), padded)[:, :draws] / draws
    within, overall = _variances(values)
    correlation = 1 - (within[:, None] - autocovariance) / overall[:, None]
    correlation[:, 0] = 1
    # Geyer's initial monotone sequence, and one lag more, which steadies it for antithetic chains.
    pairs = np.minimum.accumulate(correlation[:, :-1:2] + correlation[:, 1::2], axis=1).clip(min=0)
    next_lag = np.minimum(2 * (pairs > 0).sum(axis=1, keepdims=True), draws - 1)
    remainder = np.take_along_axis(correlation, next_lag, axis=1)[:, 0].clip(min=0)
    size = chains * draws
    return np.asarray(size / np.maximum(2 * pairs.sum(axis=1) - 1 + remainder, 1 / np.log10(size)))
