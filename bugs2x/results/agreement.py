"""Whether two runs drew from the same distribution, allowing for Monte Carlo error and rounding.

At each of several thresholds, the runs' shares of draws below it go through a likelihood-ratio test on effective
counts. Shares need no moments, so heavy tails and discrete nodes are no special case.
"""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from bugs2x.engines.draws import Floats
from bugs2x.engines.mixing import effective_size, made_finite

FALSE_ALARMS = 0.01
TAIL_SHARES = (0.025, 0.15, 0.5)
RELATIVE_ROUNDING = 1e-5  # JAGS writes six digits
ABSOLUTE_ROUNDING = 1e-12
ESS_DISCOUNT = 0.8  # ESS is itself an estimate, and its errors fatten the far tail of the test


@dataclass(frozen=True)
class Sample:
    values: Floats
    """(element, chain, draw)"""
    ess: Floats
    """Bulk ESS, or NaN for a constant."""


def critical_value(comparisons: int) -> float:
    """What chance exceeds, anywhere among so many pairs of elements, at most FALSE_ALARMS of the time."""
    tests = max(1, comparisons) * len(TAIL_SHARES) * 2 * 2  # from each end, and with either run ahead
    return -NormalDist().inv_cdf(FALSE_ALARMS / tests)


def distances(one: Sample, other: Sample, critical: float) -> Floats:
    """For each element the largest difference, in standard errors. Only those above `critical` are refined."""
    largest = np.zeros(len(one.ess))
    for sign in (1, -1):
        first, second = (Sample(sign * made_finite(run.values), run.ess) for run in (one, other))
        for threshold in map(_just_above, _pooled_quantiles(first, second)):
            for ahead, behind in ((first, second), (second, first)):
                largest = np.maximum(largest, _lead(ahead, behind, threshold, critical))
    return largest


def _pooled_quantiles(*runs: Sample) -> Floats:
    ordered = np.sort(np.hstack([run.values.reshape(len(run.values), -1) for run in runs]), axis=1)
    return ordered[:, [int(share * ordered.shape[1]) for share in TAIL_SHARES]].T[..., None, None]


def _just_above(threshold: Floats) -> Floats:
    return threshold + RELATIVE_ROUNDING * np.abs(threshold) + ABSOLUTE_ROUNDING


def _lead(ahead: Sample, behind: Sample, threshold: Floats, critical: float) -> Floats:
    """How far the share of `ahead` below the threshold exceeds that of `behind`, which has the benefit of rounding."""
    below = [ahead.values <= threshold, behind.values <= _just_above(threshold)]
    shares = np.array([each.mean(axis=(1, 2)) for each in below])
    sizes = np.array([np.fmin(run.ess, run.values.shape[1] * run.values.shape[2]) for run in (ahead, behind)])
    # A tail can mix more slowly than the bulk. That is dear to measure, and matters only where there is an alarm.
    if (alarms := _likelihood_ratio_root(shares, sizes) > critical).any():
        sizes[:, alarms] = np.fmin(sizes[:, alarms], [effective_size(each[alarms].astype(float)) for each in below])
    return _likelihood_ratio_root(shares, sizes)


@np.errstate(divide="ignore", invalid="ignore")
def _likelihood_ratio_root(shares: Floats, sizes: Floats) -> Floats:
    pooled = (shares * sizes).sum(axis=0) / sizes.sum(axis=0)
    terms = sizes * np.array([shares * np.log(shares / pooled), (1 - shares) * np.log((1 - shares) / (1 - pooled))])
    deviance = 2 * ESS_DISCOUNT * np.nansum(terms, axis=(0, 1))
    return np.where(shares[0] > shares[1], np.sqrt(deviance.clip(min=0)), 0)
