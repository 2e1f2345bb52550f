"""Whether a run drew from the same distribution as another, or from a known one, allowing for chance and rounding.

At each of several thresholds, the runs' shares of draws below it go through a likelihood-ratio test on effective
counts. Shares need no moments, so heavy tails and discrete nodes are no special case.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from bugs2x.engines.draws import Floats
from bugs2x.engines.mixing import effective_size, made_finite
from bugs2x.results.marginals import Marginal

FALSE_ALARMS = 0.01
TAIL_SHARES = (0.025, 0.15, 0.5)
DIGITS = 6  # as JAGS writes them
ABSOLUTE_ROUNDING = 1e-12
CERTAIN = 1e9  # the effective size of an exact answer
ESS_DISCOUNT = 0.8  # ESS is itself an estimate, and its errors fatten the far tail of the test


@dataclass(frozen=True)
class Sample:
    values: Floats
    """(element, chain, draw)"""
    ess: Floats
    """Bulk ESS, or NaN for a constant."""
    digits: int = DIGITS
    """The significant digits that its values are good to."""

    @property
    def sizes(self) -> Floats:
        return np.asarray(np.fmin(self.ess, self.values.shape[1] * self.values.shape[2]))


def critical_value(comparisons: int) -> float:
    """What chance exceeds, anywhere among so many pairs of elements, at most FALSE_ALARMS of the time."""
    tests = max(1, comparisons) * len(TAIL_SHARES) * 2 * 2  # from each end, and with either run ahead
    return -NormalDist().inv_cdf(FALSE_ALARMS / tests)


def distances(one: Sample, other: Sample, critical: float) -> Floats:
    """For each element the largest difference, in standard errors. Only those above `critical` are refined."""
    largest, digits = np.zeros(len(one.ess)), min(one.digits, other.digits)
    for sign in (1, -1):
        runs = [Sample(sign * made_finite(run.values), run.ess) for run in (one, other)]
        for threshold in _just_above(_pooled_quantiles(*runs), digits):
            for ahead, behind in (runs, runs[::-1]):
                sides = _Share.of(ahead, threshold), _Share.of(behind, _just_above(threshold, digits))
                largest = np.maximum(largest, _lead(*sides, critical))
    return largest


def distances_from_exact(sample: Sample, marginals: Sequence[Marginal], critical: float) -> Floats:
    """The same, with the exact probabilities in the place of another run's shares."""
    largest = np.zeros(len(marginals))
    for sign in (1, -1):
        run = Sample(sign * made_finite(sample.values), sample.ess)
        tails = np.array(TAIL_SHARES) if sign == 1 else 1 - np.array(TAIL_SHARES)
        quantiles = sign * np.array([marginal.distribution.ppf(tails) for marginal in marginals])
        near = _just_above(quantiles, sample.digits)
        far = _just_above(near, sample.digits)
        below = np.array([m.distribution.cdf(sign * ends) for m, ends in zip(marginals, np.stack([near, far], axis=1))])
        exact, certain = below if sign == 1 else 1 - below, np.full(len(marginals), CERTAIN)
        for n in range(len(tails)):
            excess = _lead(_Share.of(run, near[:, n]), _Share(exact[:, 1, n], certain), critical)
            deficit = _lead(_Share(exact[:, 0, n], certain), _Share.of(run, far[:, n]), critical)
            largest = np.max([largest, excess, deficit], axis=0)
    return largest


@dataclass(frozen=True)
class _Share:
    """Of each element's distribution, below a threshold."""

    share: Floats
    size: Floats
    below: NDArray[np.bool_] | None = None

    @classmethod
    def of(cls, run: Sample, threshold: Floats) -> _Share:
        below = run.values <= threshold[:, None, None]
        return cls(below.mean(axis=(1, 2)), run.sizes, below)


def _pooled_quantiles(*runs: Sample) -> Floats:
    ordered = np.sort(np.hstack([run.values.reshape(len(run.values), -1) for run in runs]), axis=1)
    return ordered[:, [int(share * ordered.shape[1]) for share in TAIL_SHARES]].T


def _just_above(threshold: Floats, digits: int) -> Floats:
    return threshold + 10.0 ** (1 - digits) * np.abs(threshold) + ABSOLUTE_ROUNDING


def _lead(ahead: _Share, behind: _Share, critical: float) -> Floats:
    """How far one share exceeds the other, whose threshold gives it the benefit of rounding."""
    shares, sizes = np.array([ahead.share, behind.share]), np.array([ahead.size, behind.size])
    # A tail can mix more slowly than the bulk. That is dear to measure, and matters only where there is an alarm.
    if (alarms := _likelihood_ratio_root(shares, sizes) > critical).any():
        for size, side in zip(sizes, (ahead, behind)):
            if side.below is not None:
                size[alarms] = np.fmin(size[alarms], effective_size(side.below[alarms].astype(float)))
    return _likelihood_ratio_root(shares, sizes)


@np.errstate(divide="ignore", invalid="ignore")
def _likelihood_ratio_root(shares: Floats, sizes: Floats) -> Floats:
    pooled = (shares * sizes).sum(axis=0) / sizes.sum(axis=0)
    terms = sizes * np.array([shares * np.log(shares / pooled), (1 - shares) * np.log((1 - shares) / (1 - pooled))])
    deviance = 2 * ESS_DISCOUNT * np.nansum(terms, axis=(0, 1))
    return np.where(shares[0] > shares[1], np.sqrt(deviance.clip(min=0)), 0)
