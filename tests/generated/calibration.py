"""Simulation-based calibration: where the truth comes from the prior, its rank among posterior draws is uniform.

The data are simulated here in plain NumPy, so nothing of bugs2x is on both sides. See docs/testing.md.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import typer
from models import NA, model_text
from scipy import special, stats

import bugs2x

FALSE_ALARM = 0.01
"""For all of one model's quantities together."""


@dataclass(frozen=True)
class Study:
    statements: str
    simulate: Callable
    """From a generator, the data and the true values of the nodes that are ranked."""
    dialect: str = "jags"


def crossed_effects(rng):
    g, f, x = np.arange(96) % 6, np.arange(96) // 24, np.arange(96) // 6 % 2
    mu, b, (sd_u, sd_v, sd_y) = rng.normal(), rng.normal(), rng.uniform(0.3, 2, 3)
    u, v = rng.normal(mu, sd_u, 6), rng.normal(0, sd_v, 4)
    y = rng.normal(u[g] + v[f] + b * x, sd_y)
    truth = {"mu": mu, "b": b, "sd.u": sd_u, "sd.v": sd_v, "sd.y": sd_y, "u": u, "v": v}
    fit = np.sum((y - u[g] - v[f] - b * x) ** 2) / sd_y**2
    level, slope, tau, dose = rng.standard_t(5), rng.normal(), rng.gamma(4, 0.5), np.linspace(-1, 2, 30)
    data = {"g": g + 1, "f": f + 1, "x": x, "y": y, "dose": dose, "z": rng.normal(level + slope * dose, tau**-0.5)}
    return data, truth | {"fit": fit, "level": level, "slope": slope, "tau": tau}


CROSSED_EFFECTS = """
mu ~ dnorm(0, 1)
b ~ dnorm(0, 1)
sd.u ~ dunif(0.3, 2)
sd.v ~ dunif(0.3, 2)
sd.y ~ dunif(0.3, 2)
for (j in 1:6) { u[j] ~ dnorm(mu, pow(sd.u, -2)) }
for (k in 1:4) { v[k] ~ dnorm(0, pow(sd.v, -2)) }
for (i in 1:96) {
  m[i] <- u[g[i]] + v[f[i]] + b * x[i]
  y[i] ~ dnorm(m[i], pow(sd.y, -2))
  square[i] <- pow((y[i] - m[i]) / sd.y, 2)
}
fit <- sum(square[])
level ~ dt(0, 1, 5)
slope ~ dnorm(0, 1)
tau ~ dgamma(4, 2)
for (i in 1:30) { z[i] ~ dnorm(level + slope * dose[i], tau) }
"""


def generalised(rng):
    a, s, t, exposure = rng.normal(0, 0.5), rng.uniform(0.2, 1.5), rng.uniform(0.1, 1), np.arange(40) % 3
    r = rng.binomial(3, special.expit(rng.normal(a, s, 200)))
    w, rate = rng.normal(a, t, 5), rng.gamma(3, 0.5)
    n = rng.poisson(exposure * np.exp(w[np.arange(40) % 5]))
    q = rng.beta(2, 1 + t, 4)
    data = {"r": r, "n": n, "g": np.arange(40) % 5 + 1, "exposure": exposure, "hits": rng.binomial(9, q)}
    shares = rng.dirichlet([1 + t, 2, 3])
    beta, X = rng.normal(0, 0.5, 4), np.cos(np.outer(np.arange(30), np.arange(4)))
    data |= {"votes": rng.multinomial(12, shares), "X": X, "start": [1, 9, 9, 31]}
    data |= {"chosen": rng.binomial(1, special.expit(beta[0] + X[:, 1:] @ beta[1:]))}
    data |= {"power": [0, 1], "wait": rng.exponential(1 / np.array([1, rate]))}
    return data, {"a": a, "s": s, "t": t, "w": w, "q": q, "rate": rate, "shares": shares, "beta": beta}


GENERALISED = """
a ~ dnorm(0, 4)
s ~ dunif(0.2, 1.5)
t ~ dunif(0.1, 1)
for (i in 1:200) {
  e[i] ~ dnorm(a, pow(s, -2))
  logit(p[i]) <- e[i]
  r[i] ~ dbin(p[i], 3)
}
for (j in 1:5) { w[j] ~ dnorm(a, pow(t, -2)) }
for (i in 1:40) { n[i] ~ dpois(exposure[i] * exp(w[g[i]])) }
for (k in 1:4) {
  q[k] ~ dbeta(2, 1 + t)
  hits[k] ~ dbin(q[k], 9)
}
shares[1:3] ~ ddirch(c(1 + t, 2, 3))
votes[1:3] ~ dmulti(shares[], 12)
for (k in 1:4) { beta[k] ~ dnorm(0, 4) }
for (j in 1:3) {
  for (i in start[j]:(start[j + 1] - 1)) {
    logit(chance[i]) <- beta[1] + beta[2] * X[i, 2] + beta[3] * X[i, 3] + beta[4] * X[i, 4]
    chosen[i] ~ dbern(chance[i])
  }
}
rate ~ dgamma(3, 2)
for (k in 1:2) { wait[k] ~ dexp(exp(power[k] * log(rate))) }
"""


def discrete(rng):
    mean, p, stay = rng.gamma(6, 0.5), rng.beta(4, 4), rng.beta(3, 2)
    once, twice = rng.poisson(mean, 4), rng.poisson(mean)
    z = [rng.binomial(1, 0.5)]
    for _ in range(7):
        z.append(rng.binomial(1, stay if z[-1] else 0.3))
    weights = np.append(rng.dirichlet([2, 3]), 0)
    times = rng.exponential(mean, 6)
    data = {
        "caught": rng.binomial(once, p),
        "counted": rng.binomial(twice, p, 2),
        "y": rng.normal(2 * np.array(z), 1),
        "alpha": [2, 3, 0],
        "class": rng.choice(3, 8, p=weights) + 1,
        "late": times > 2,
        "time": np.full(6, NA),
    }
    truth = {"mean": mean, "p": p, "stay": stay, "once": once, "twice": twice, "z": z, "w": weights, "time": times}
    return data, truth | {"changes": np.count_nonzero(np.diff(z))}


DISCRETE = """
mean ~ dgamma(6, 2)
p ~ dbeta(4, 4)
for (i in 1:4) {
  once[i] ~ dpois(mean)
  caught[i] ~ dbin(p, once[i])
}
twice ~ dpois(mean)
for (k in 1:2) { counted[k] ~ dbin(p, twice) }
stay ~ dbeta(3, 2)
z[1] ~ dbern(0.5)
for (t in 2:8) {
  z[t] ~ dbern(ifelse(z[t - 1], stay, 0.3))
  change[t] <- z[t] != z[t - 1]
}
changes <- sum(change[2:8])
w[1:3] ~ ddirch(alpha[])
for (t in 1:8) {
  y[t] ~ dnorm(2 * z[t], 1)
  class[t] ~ dcat(w[])
}
for (i in 1:6) {
  time[i] ~ dexp(1 / mean)
  late[i] ~ dinterval(time[i], 2)
}
"""


def constrained(rng):
    tau, cut = rng.gamma(5, 0.5), np.sort(rng.normal(size=3))
    field = np.cumsum(rng.normal(0, tau**-0.5, 4))
    field -= field.mean()
    walk = np.cumsum(rng.normal(0, [1, *[tau**-0.5] * 3]))
    top = rng.gamma(4, 0.5, 2)
    under, level = rng.uniform(0, top), np.append(0, np.cumsum(rng.standard_t(5, 2)))
    data = {"adj": [2, 1, 3, 2, 4, 3], "num": [1, 2, 2, 1], "ones": np.ones(6)}
    data |= {"y": rng.normal(field + walk, 1), "x": rng.normal(cut + level, 1), "seen": rng.normal(under, 0.5)}
    truth = {"tau": tau, "c": cut, "S": field, "walk": walk, "top": top, "under": under, "level": level}
    return data, truth | {"next": rng.normal(walk[-1], 1)}


CONSTRAINED = """
tau ~ dgamma(5, 2)
S[1:4] ~ car.normal(adj[], ones[], num[], tau)
walk[1] ~ dnorm(0, 1)
for (t in 2:4) { walk[t] ~ dnorm(walk[t - 1], tau) }
for (t in 1:4) { y[t] ~ dnorm(S[t] + walk[t], 1) }
next ~ dnorm(cut(walk[4]), 1)
c[1] ~ dnorm(0, 1) I(, c[2])
c[2] ~ dnorm(0, 1) I(c[1], c[3])
c[3] ~ dnorm(0, 1) I(c[2], )
level[1] <- 0
for (k in 2:3) { level[k] ~ dt(level[k - 1], 1, 5) }
for (k in 1:3) { x[k] ~ dnorm(c[k] + level[k], 1) }
for (j in 1:2) {
  top[j] ~ dgamma(4, 2)
  under[j] ~ dunif(0, top[j])
  seen[j] ~ dnorm(under[j], 4)
}
"""


def thresholds(rng):
    a, b = rng.normal(size=2)
    data = {"above": int(a >= b), "hits": rng.binomial(2, special.expit(a + b))}
    return data, {"a": a, "b": b, "gap": abs(a - b)}


THRESHOLDS = """
a ~ dnorm(0, 1)
b ~ dnorm(0, 1)
above ~ dbern(step(a - b))
hits ~ dbin(ilogit(a + b), 2)
gap <- abs(a - b)
"""

STUDIES = {
    "crossed": Study(CROSSED_EFFECTS, crossed_effects),
    "generalised": Study(GENERALISED, generalised),
    "discrete": Study(DISCRETE, discrete),
    "constrained": Study(CONSTRAINED, constrained, "openbugs"),
    "thresholds": Study(THRESHOLDS, thresholds),
}


def ranks_in_one_fit(study, engine, seed):
    """Each element's rank, spread over its ties so that it is uniform on (0, 1) for counts too."""
    rng = np.random.default_rng(seed)
    data, truth = study.simulate(rng)
    settings = {"engine": engine, "chains": 1, "warmup": 200, "draws": 100, "thin": 3, "seed": seed}
    result = bugs2x.run(model_text(study.statements), data=data, dialect=study.dialect, monitor=list(truth), **settings)
    ranks = {}
    for name, values in truth.items():
        for n, (true, draws) in enumerate(zip(np.ravel(values), result[name].reshape(settings["draws"], -1).T), 1):
            rank = np.sum(draws < true) + rng.uniform() * (np.sum(draws == true) + 1)
            ranks[f"{name}[{n}]" if np.ndim(values) else name] = rank / (len(draws) + 1)
    return ranks


def p_value(ranks):
    """A posterior in the wrong place moves the ranks' mean, and one of the wrong width their spread."""
    scores = stats.norm.ppf(ranks)
    spread = stats.chi2(len(scores)).cdf(np.sum(scores**2))
    return min(1, 2 * min(stats.kstest(ranks, "uniform").pvalue, 2 * min(spread, 1 - spread)))


def main(names: list[str], fits: int = 100, engine: str = "stan"):
    """NAMES are those of the studies, or `all`."""
    failed = False
    for name in STUDIES if names == ["all"] else names:
        runs = [ranks_in_one_fit(STUDIES[name], engine, seed) for seed in range(fits)]
        p, worst = min((p_value([run[element] for run in runs]), element) for element in runs[0])
        failed |= (is_off := p * len(runs[0]) < FALSE_ALARM)
        verdict = "NOT UNIFORM" if is_off else "uniform"
        print(f"{name}: {verdict}; {fits} fits, {len(runs[0])} quantities, least p {p:.2g} ({worst})", flush=True)
    raise typer.Exit(int(failed))


if __name__ == "__main__":
    typer.run(main)
