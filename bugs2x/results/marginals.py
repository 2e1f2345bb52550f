"""Distributions that are known exactly, under their textbook names."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from bugs2x.engines.draws import Floats
from bugs2x.results.text import significant

LARGEST_DENOMINATOR = 10_000


@dataclass(frozen=True)
class Family:
    title: str
    """With a place for each argument, in the table's own order."""
    scipy: Callable[..., Any]
    """From `scipy.stats` and the arguments."""
    shown: Callable[..., tuple[float, ...]] = lambda *args: args


def _with_sd(mu: float, tau: float, *others: float) -> tuple[float, ...]:
    return mu, tau**-0.5, *others


FAMILIES = {
    "dbeta": Family("Beta({0}, {1})", lambda s, a, b: s.beta(a, b)),
    "dgamma": Family("Gamma(shape {0}, rate {1})", lambda s, r, rate: s.gamma(r, scale=1 / rate)),
    "dexp": Family("Exponential(rate {0})", lambda s, rate: s.expon(scale=1 / rate)),
    "dnorm": Family("Normal(mean {0}, sd {1})", lambda s, mu, tau: s.norm(mu, tau**-0.5), _with_sd),
    "dt": Family("Student t({2} df, centre {0}, scale {1})", lambda s, mu, tau, k: s.t(k, mu, tau**-0.5), _with_sd),
    "dunif": Family("Uniform({0}, {1})", lambda s, a, b: s.uniform(a, b - a)),
    "lomax": Family("Lomax(shape {0}, scale {1})", lambda s, shape, scale: s.lomax(shape, scale=scale)),
    "dbern": Family("Bernoulli({0})", lambda s, p: s.bernoulli(p)),
    "dbin": Family("Binomial({1}, {0})", lambda s, p, n: s.binom(round(n), p)),
    "dpois": Family("Poisson({0})", lambda s, rate: s.poisson(rate)),
    "dnegbin": Family("NegativeBinomial(size {1}, probability {0})", lambda s, p, r: s.nbinom(r, p)),
    "dbetabin": Family("BetaBinomial({2}, {0}, {1})", lambda s, a, b, n: s.betabinom(round(n), a, b)),
}


class Marginal:
    """`distribution` has the methods of a frozen distribution of SciPy."""

    distribution: Any

    @property
    def is_discrete(self) -> bool:
        return hasattr(self.distribution, "pmf")

    @cached_property
    def mean(self) -> float:
        """NaN where there is none, although SciPy gives infinity for a t."""
        mean = float(self.distribution.mean())
        return mean if math.isfinite(mean) else math.nan

    @cached_property
    def sd(self) -> float:
        return float(self.distribution.std())

    def atoms(self, tail: float) -> Floats:
        """The values of a discrete distribution, but for so much probability at each end."""
        low, high = self.distribution.ppf([tail, 1 - tail])
        return np.arange(low, high + 1, dtype=float)


class Named(Marginal):
    def __init__(self, family: str, *args: float) -> None:
        from scipy import stats

        self.family, self.args = family, args
        self.distribution = FAMILIES[family].scipy(stats, *args)

    def __repr__(self) -> str:
        family = FAMILIES[self.family]
        return family.title.format(*map(_probability if self.family == "dbern" else _short, family.shown(*self.args)))


class Finite(Marginal):
    def __init__(self, values: Floats, probabilities: Floats) -> None:
        self.values, which = np.unique(values, return_inverse=True)
        self.probabilities = np.bincount(which, probabilities) / probabilities.sum()
        self._below = np.concatenate([[0], self.probabilities.cumsum()]).clip(0, 1)
        self._below[-1] = 1
        self.distribution = _Listed(self.values, self._below)

    def __repr__(self) -> str:
        if self.values.tolist() == [0, 1]:
            return f"Bernoulli({_probability(self.probabilities[1])})"
        if len(self.values) > 4:
            return f"{len(self.values)} values from {_short(self.values[0])} to {_short(self.values[-1])}, enumerated"
        return ", ".join(
            f"{_short(x)} with probability {_probability(p)}" for x, p in zip(self.values, self.probabilities)
        )

    def atoms(self, tail: float) -> Floats:
        return self.values[(self._below[1:] >= tail) & (self._below[:-1] <= 1 - tail)]


@dataclass(frozen=True)
class _Listed:
    values: Floats
    below: Floats
    """The probability below each value, and then 1."""

    def mean(self) -> float:
        return float(self.values @ np.diff(self.below))

    def std(self) -> float:
        return math.sqrt((self.values - self.mean()) ** 2 @ np.diff(self.below))

    def cdf(self, x: Floats) -> Floats:
        return self.below[self.values.searchsorted(x, side="right")]

    def pmf(self, x: Floats) -> Floats:
        return self.cdf(x) - self.below[self.values.searchsorted(x)]

    def ppf(self, share: Floats) -> Floats:
        return self.values[self.below[1:].searchsorted(share)]


def _short(number: float) -> str:
    return f"{number:.0f}" if float(number).is_integer() and abs(number) < 1e9 else significant(number)


def _probability(p: float) -> str:
    """As a fraction, where it is one that a short decimal does not give."""
    fraction = Fraction(p).limit_denominator(LARGEST_DENOMINATOR)
    is_fraction = abs(fraction - p) < 1e-13 * p and abs(float(significant(p)) - p) > 1e-13
    return str(fraction) if is_fraction else significant(p)
