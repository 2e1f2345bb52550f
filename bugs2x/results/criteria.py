"""DIC as OpenBUGS and R2jags define it, WAIC, and leave-one-out cross-validation."""

from __future__ import annotations

import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from bugs2x.analysis.likelihood import Likelihood
from bugs2x.analysis.model import Draw, Model, Role
from bugs2x.engines.diagnostics import listed
from bugs2x.engines.draws import Floats
from bugs2x.engines.mixing import blocks, effective_size
from bugs2x.errors import BadInput
from bugs2x.passes.constraints import constraints
from bugs2x.results.text import fixed, table, with_and

MOST_PARETO_K = 0.7
MOST_WAIC_VARIANCE = 0.4
WIDTH = 100


@dataclass(frozen=True)
class Deviance:
    dbar: float
    """The mean of the deviance."""
    dhat: float
    """The deviance at the means of the stochastic parents; NaN if one of them is discrete."""

    @property
    def pd(self) -> float:
        return self.dbar - self.dhat

    @property
    def dic(self) -> float:
        return self.dbar + self.pd


@dataclass(frozen=True)
class Estimate:
    """On the scale of the deviance, so that less is better."""

    value: float
    penalty: float
    standard_error: float = math.nan


@dataclass(frozen=True)
class Criteria:
    by_variable: dict[str, Deviance]
    total: Deviance
    dic_by_variance: Estimate
    """With R2jags's penalty, half the variance of the deviance."""
    waic: Estimate
    loo: Estimate
    pointwise: dict[str, tuple[list[str], Floats]]
    """For each observed variable, the names of its terms, and their log likelihood as (chain, draw, term)."""
    remarks: list[str]

    def __str__(self) -> str:
        remarks = "\n".join(textwrap.fill(remark, WIDTH) for remark in self.remarks)
        return "\n\n".join([*map(table, self.tables()), remarks])

    __repr__ = __str__

    def tables(self) -> list[list[list[str]]]:
        def row(title: str, *numbers: float) -> list[str]:
            return [title, *(fixed(number, 2) for number in numbers)]

        deviances = [*self.by_variable.items(), ("total", self.total)]
        estimates = {
            "DIC, with pD": Estimate(self.total.dic, self.total.pd),
            "DIC, with var(deviance)/2": self.dic_by_variance,
            "WAIC": self.waic,
            "LOO": self.loo,
        }
        return [
            [["deviance", "Dbar", "Dhat", "DIC", "pD"], *(row(n, d.dbar, d.dhat, d.dic, d.pd) for n, d in deviances)],
            [
                ["criterion", "value", "penalty", "se"],
                *(row(title, e.value, e.penalty, e.standard_error) for title, e in estimates.items()),
            ],
        ]


class Assessment:
    """DIC conditions on all unknown nodes, as published values do. WAIC and LOO are steadier with fewer of them."""

    def __init__(self, model: Model) -> None:
        self._conditional = Likelihood(model)
        predictive = Likelihood(constraints(model), sums_out=True)
        is_same = not predictive.latents and predictive.terms.keys() == self._conditional.terms.keys()
        self._predictive = self._conditional if is_same else predictive
        if not predictive.terms:
            raise BadInput("DIC, WAIC and LOO need an observed node, and this model has none")

    @property
    def parents(self) -> list[str]:
        return list(dict.fromkeys([*self._conditional.parents, *self._predictive.parents]))

    @np.errstate(all="ignore")
    def criteria(self, draws: Mapping[str, Floats], chains: int, size: int) -> Criteria:
        """The first axis of the draws runs over `size` of them, chain after chain."""
        conditional = self._conditional.pointwise(draws, size)
        means = {name: draws[name].mean(axis=0, keepdims=True) for name in self._conditional.parents}
        by_variable = {
            name: Deviance(
                float(-2 * conditional[name].sum() / size),
                math.nan if self._conditional.discrete_parents(name) else float(-2 * at_means.sum()),
            )
            for name, at_means in self._conditional.pointwise(means, 1).items()
        }
        total = Deviance(sum(d.dbar for d in by_variable.values()), sum(d.dhat for d in by_variable.values()))
        deviance = -2 * sum((terms.sum(axis=1) for terms in conditional.values()), np.zeros(size))
        half_variance = float(deviance.var(ddof=1) / 2)

        terms = conditional if self._predictive is self._conditional else self._predictive.pointwise(draws, size)
        labels = self._predictive.labels()
        nodes = np.concatenate([labels[name] for name in terms])
        by_term = np.hstack(list(terms.values())).T.reshape(len(nodes), chains, -1)
        fit, variance, left_out, pareto_k = np.hstack([_by_term(block) for block in blocks(by_term)])
        return Criteria(
            by_variable,
            total,
            Estimate(total.dbar + half_variance, half_variance),
            _estimate(fit - variance, fit),
            _estimate(left_out, fit),
            {name: (labels[name], values.reshape(chains, size // chains, -1)) for name, values in terms.items()},
            [*self._definitions(len(nodes)), *_cautions(nodes, variance, pareto_k, total)],
        )

    def _definitions(self, n_terms: int) -> Iterator[str]:
        if discrete := self._conditional.discrete_parents():
            yield (
                f"DIC conditions on the draws of {with_and(discrete)}, as BUGS and JAGS do. The mean of a discrete node"
                " is no value for it, so there is no Dhat or pD; var(deviance)/2 does not need them."
            )
        summed = [latent.name for latent in self._predictive.latents]
        censored = list(dict.fromkeys(d.name for d in self._predictive.terms if d.role is not Role.OBSERVED))
        given = [name for name in self._predictive.parents if name not in summed]
        yield (
            f"WAIC and LOO leave out one observation at a time, of {n_terms}"
            + (f", given {with_and(given)}. " if given else ". ")
            + (f"They sum out {with_and(summed)}." if summed else "Nothing is summed out.")
            + (f" Censored values of {with_and(censored)} count by the probability of their range." if censored else "")
        )
        laws = {d.law.name for d in self._predictive.model.of_kind(Draw) if d.law.distribution.value}
        if laws:
            yield f"Observations through {with_and(sorted(laws))} are not counted."


def _by_term(log_likelihood: Floats) -> Floats:
    """The log of the mean likelihood, the variance of the log, the LOO density and its Pareto k."""
    from arviz_stats.base import array_stats

    top = log_likelihood.max(axis=(1, 2))
    scaled = np.exp(log_likelihood - top[:, None, None])
    fit = top + np.log(scaled.mean(axis=(1, 2)))
    efficiency = np.nan_to_num(effective_size(scaled) / scaled[0].size, nan=1)
    left_out, pareto_k = np.full((2, len(fit)), np.nan)
    for n, term in enumerate(log_likelihood):
        try:
            with warnings.catch_warnings(action="ignore"):
                left_out[n], pareto_k[n], _ = array_stats.loo(term, r_eff=float(efficiency[n]))
        except (ValueError, IndexError):  # the largest weights are equal or few, so there is no tail to smooth
            left_out[n] = term.min() - np.log(np.exp(term.min() - term).mean())
    return np.array([fit, log_likelihood.var(axis=(1, 2), ddof=1), left_out, pareto_k])


def _estimate(predictive: Floats, fit: Floats) -> Estimate:
    error = 2 * math.sqrt(len(fit) * predictive.var()) if len(fit) > 1 else math.nan
    return Estimate(float(-2 * predictive.sum()), float((fit - predictive).sum()), error)


def _cautions(nodes: Floats, variance: Floats, pareto_k: Floats, total: Deviance) -> Iterator[str]:
    if impossible := nodes[~np.isfinite(variance)].tolist():
        yield f"The log likelihood of {listed(impossible)} is not finite at every draw."
    if total.pd < 0:
        yield "pD is negative: the posterior means are a poor estimate here, so do not rely on DIC with pD."
    if unsteady := nodes[variance > MOST_WAIC_VARIANCE].tolist():
        yield f"WAIC may be off: the log likelihood has a variance above {MOST_WAIC_VARIANCE} for {listed(unsteady)}."
    if influential := nodes[pareto_k > MOST_PARETO_K].tolist():
        yield f"LOO may be off: Pareto k is above {MOST_PARETO_K} for {listed(influential)}."
