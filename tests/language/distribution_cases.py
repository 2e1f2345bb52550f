"""Arguments for every distribution, and what it has to be by a source other than the table.

No argument is 0 or 1 and no two are equal, so that a wrong order, root or reciprocal shows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import exp, sqrt
from scipy import linalg, special, stats

from bugs2x.language.distributions import DISTRIBUTIONS

MEAN = np.array([0.5, -1.0, 2.0])
MATRIX = np.array([[2.0, 0.6, -0.3], [0.6, 1.5, 0.4], [-0.3, 0.4, 0.8]])
INVERSE = np.linalg.inv(MATRIX)
WEIGHTS = np.array([0.2, 0.5, 0.3])
CUTS = np.array([-1.0, 0.5, 1.5])
RATES = np.array([[-0.5, 0.3, 0.2], [0.6, -0.9, 0.3], [0.1, 0.7, -0.8]])


@dataclass(frozen=True)
class Case:
    name: str
    args: tuple

    @property
    def entry(self):
        return DISTRIBUTIONS[self.name]

    @property
    def data(self):
        return {f"{self.name}.{n}": value for n, value in enumerate(self.args, 1)}

    def __str__(self):
        return self.name


@dataclass(frozen=True)
class Scalar(Case):
    cdf: Callable
    only: str | None = None

    @property
    def dialect(self):
        return self.only or ("openbugs" if self.entry.only == "openbugs" else "jags")

    @cached_property
    def discrete(self):
        return (self.cdf(1.1) == self.cdf(1.9) and 0 < self.cdf(2) < 1) or self.name.startswith("dbern")

    def quantiles(self, *probabilities):
        low, high = np.full(len(probabilities), -100.0), np.full(len(probabilities), 100.0)
        for _ in range(40):
            middle = (low + high) / 2
            short = self.cdf(middle) < probabilities
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return np.round(high, 0 if self.discrete else 3) + 0.0

    def density(self, x):
        return self.cdf(x) - self.cdf(x - 1) if self.discrete else (self.cdf(x + 1e-6) - self.cdf(x - 1e-6)) / 2e-6


@dataclass(frozen=True)
class Joint(Case):
    point: np.ndarray
    logpdf: Callable
    draw: Callable | None
    """From a number of draws and a generator."""

    @property
    def dialect(self):
        return "openbugs" if self.entry.only == "openbugs" else "jags"


def finite(first, weights):
    totals = np.concatenate([[0], np.cumsum(weights) / np.sum(weights)])
    return lambda x: totals[np.clip(np.floor(x) - first + 1, 0, len(weights)).astype(int)]


def ordered(link, eta):
    return finite(1, np.diff([0, *link(CUTS - eta), 1]))


def lifetime(name, args, cdf=None, survival=None):
    def whole(x):
        with np.errstate(all="ignore"):
            return np.where(np.greater(x, 0), cdf(x, *args) if cdf else 1 - survival(np.float64(x), *args), 0)

    return Scalar(name, args, whole)


def tilted(u, a):
    return a * u / (1 - (1 - a) * u)


SCALARS = [
    Scalar("dnorm", (1.5, 4), stats.norm(1.5, 0.5).cdf),
    Scalar("dlnorm", (0.3, 4), stats.lognorm(0.5, scale=exp(0.3)).cdf),
    Scalar("dt", (1.5, 4, 3.5), stats.t(3.5, 1.5, 0.5).cdf),
    Scalar("dlogis", (1.5, 4), stats.logistic(1.5, 0.25).cdf),
    Scalar("ddexp", (1.5, 4), stats.laplace(1.5, 0.25).cdf),
    Scalar("dgamma", (2.5, 4), stats.gamma(2.5, scale=0.25).cdf),
    Scalar("dexp", (4,), stats.expon(scale=0.25).cdf),
    Scalar("dchisqr", (3.5,), stats.chi2(3.5).cdf),
    Scalar("dweib", (2, 4), stats.weibull_min(2, scale=0.5).cdf),
    Scalar("dggamma", (2.5, 4, 1.5), stats.gengamma(2.5, 1.5, scale=0.25).cdf),
    Scalar("dpar", (1.5, 2), stats.pareto(1.5, scale=2).cdf),
    Scalar("dbeta", (2.5, 4), stats.beta(2.5, 4).cdf),
    Scalar("dunif", (-1.5, 4), stats.uniform(-1.5, 5.5).cdf),
    Scalar("df", (5, 7), stats.f(5, 7).cdf),
    Scalar("df", (5, 7, 0.5, 4), stats.f(5, 7, 0.5, 0.5).cdf, "openbugs"),
    Scalar("dgev", (0.5, 2, 0.3), stats.genextreme(-0.3, 0.5, 2).cdf),
    Scalar("dgpar", (0.5, 2, -0.3), stats.genpareto(-0.3, 0.5, 2).cdf),
    Scalar("dtrap", (-1, 2, 3, 7), stats.trapezoid(3 / 8, 4 / 8, -1, 8).cdf),
    Scalar("dnt", (0.7, 4, 3.5), stats.nct(3.5, 1.4, scale=0.5).cdf),
    Scalar("dnchisqr", (3.5, 2), stats.ncx2(3.5, 2).cdf),
    Scalar(
        "dnormmix",
        (MEAN, np.array([4, 0.25, 16]), 10 * WEIGHTS),
        lambda x: stats.norm(MEAN, [0.5, 2, 0.25]).cdf(np.expand_dims(x, -1)) @ WEIGHTS,
    ),
    lifetime("dscaled.gamma", (2, 3.5), lambda x, s, k: 2 * stats.t(k).sf(1 / sqrt(x) / s)),
    Scalar("dbern", (0.35,), stats.bernoulli(0.35).cdf),
    Scalar("dbin", (0.35, 9), stats.binom(9, 0.35).cdf),
    Scalar("dpois", (3.5,), stats.poisson(3.5).cdf),
    Scalar("dnegbin", (0.35, 2.5), stats.nbinom(2.5, 0.35).cdf),
    Scalar("dcat", (10 * WEIGHTS,), finite(1, WEIGHTS)),
    Scalar("dgeom", (0.25,), stats.geom(0.25).cdf),
    Scalar("dgeom0", (0.25,), stats.geom(0.25, -1).cdf),
    Scalar("dpois.conv", (4 * WEIGHTS,), stats.poisson(4).cdf),
    Scalar("dhyper", (7, 9, 6, 1.5), stats.nchypergeom_fisher(16, 7, 6, 1.5).cdf),
    Scalar("dhyper", (7, 6, 16, 1.5), stats.nchypergeom_fisher(16, 7, 6, 1.5).cdf, "openbugs"),
    Scalar("dbetabin", (2.5, 4, 9), stats.betabinom(9, 2.5, 4).cdf),
    Scalar("dordered.logit", (0.3, CUTS), ordered(special.expit, 0.3)),
    Scalar("dordered.probit", (0.3, CUTS), ordered(special.ndtr, 0.3)),
    Scalar("dmstate", (2, 1.5, RATES), finite(1, linalg.expm(1.5 * RATES)[1])),
    Scalar("dbs", (0.7, 2), stats.fatiguelife(0.7, scale=2).cdf),
    lifetime("dburrX", (1.5, 0.7), lambda x, a, rate: (1 - exp(-((rate * x) ** 2))) ** a),
    Scalar("dburrXII", (1.5, 2.5), stats.burr12(2.5, 1.5).cdf),
    Scalar("dexp.power", (1.5, 0.5), stats.exponpow(1.5, scale=2).cdf),
    Scalar("dexp.weib", (1.5, 2.5), stats.exponweib(2.5, 1.5).cdf),
    lifetime("dext.exp", (1.5, 0.7), survival=lambda x, a, rate: tilted(exp(-rate * x), a)),
    lifetime("dext.weib", (1.5, 0.7), survival=lambda x, a, tilt: tilted(exp(-(x**a)), tilt)),
    lifetime("dflex.weib", (0.7, 1.5), survival=lambda x, a, b: exp(-exp(a * x - b / x))),
    lifetime("dgen.exp", (1.5, 0.7), lambda x, a, rate: (1 - exp(-rate * x)) ** a),
    lifetime("dgp.weib", (1.5, 0.7), survival=lambda x, a, t: exp(1 - (1 + x**a) ** t)),
    Scalar("dgpz", (0.5, 0.2), stats.gompertz(0.4, scale=2).cdf),
    Scalar("dgumbel", (0.7, 2), stats.gumbel_r(0.7, 2).cdf),
    Scalar("dinv.gauss", (1.5, 4), stats.invgauss(1.5 / 4, scale=4).cdf),
    Scalar("dinv.weib", (2.5, 1.5), stats.invweibull(2.5, scale=1.5).cdf),
    lifetime("dlin.fr", (0.3, 0.7), survival=lambda x, a, b: exp(-a * x - b * x**2 / 2)),
    lifetime("dlogistic.exp", (1.5, 0.7), survival=lambda x, a, rate: 1 / (1 + (exp(rate * x) - 1) ** a)),
    Scalar("dlog.logis", (2.5, 1.5), stats.fisk(2.5, scale=1.5).cdf),
    Scalar("dlog.weib", (0.7, 2), stats.gumbel_l(0.7, 2).cdf),
    lifetime("dweib.modified", (0.3, 1.5, 0.7), survival=lambda x, a, b, rate: exp(-a * x**b * exp(rate * x))),
    Scalar("dweib3", (2, 4, 0.7), stats.weibull_min(2, 0.7, 0.5).cdf),
]

_LINKS = {"logit": special.expit(-0.4), "probit": special.ndtr(-0.4), "cloglog": 1 - exp(-exp(-0.4))}
INTERNAL = [
    *(Scalar(f"dbern.{link}", (-0.4,), stats.bernoulli(p).cdf) for link, p in _LINKS.items()),
    *(Scalar(f"dbin.{link}", (-0.4, 9), stats.binom(9, p).cdf) for link, p in _LINKS.items()),
    Scalar("dpois.log", (1.2,), stats.poisson(exp(1.2)).cdf),
    Scalar("dcat.log", (np.log(WEIGHTS) + 3,), finite(1, WEIGHTS)),
    Scalar("dcat.raw", (WEIGHTS,), finite(1, WEIGHTS)),
    Scalar("dcat.simplex", (WEIGHTS,), finite(1, WEIGHTS)),
]


def joint(name, args, point, law):
    logpdf = law.logpmf if hasattr(law, "logpmf") else law.logpdf
    return Joint(name, args, np.array(point), logpdf, lambda n, rng: law.rvs(size=n, random_state=rng))


JOINTS = [
    joint("dmulti", (10 * WEIGHTS, 9), [2, 6, 1], stats.multinomial(9, WEIGHTS)),
    joint("ddirch", (7 * WEIGHTS,), [0.1, 0.3, 0.6], stats.dirichlet(7 * WEIGHTS)),
    joint("dmnorm", (MEAN, MATRIX), [1, 0.3, 0.7], stats.multivariate_normal(MEAN, INVERSE)),
    joint("dmnorm.vcov", (MEAN, MATRIX), [1, 0.3, 0.7], stats.multivariate_normal(MEAN, MATRIX)),
    joint("dmt", (MEAN, MATRIX, 4.5), [1, 0.3, 0.7], stats.multivariate_t(MEAN, INVERSE, df=4.5)),
    joint("dwish", (MATRIX, 4.5), np.eye(3) + 0.4, stats.wishart(4.5, INVERSE)),
]

INTERNAL_JOINTS = [
    joint(f"dmulti.{kind}", (WEIGHTS, 9), [2, 6, 1], stats.multinomial(9, WEIGHTS)) for kind in ("raw", "simplex")
]

TESTED_APART = {
    *("dflat", "dflat.matrix", "dloglik", "dinterval", "dround", "dsum", "dzero.sum"),
    *("dsample", "drw1", "dscaled.wishart", "dstable"),
    *("car.normal", "icar.normal", "car.l1", "icar.l1", "mv.car", "icar.mv", "car.proper", "pcar"),
    *("spatial.exp", "spatial.disc", "spatial.matern", "spatial.pred", "spatial.unipred"),
}
"""Improper densities, constraints, and others that lack a CDF, a generator or a density."""
