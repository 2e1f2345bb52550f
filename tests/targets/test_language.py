"""Functions, bounds and graph rules on the real engines, against the oracle. Many small models share one build."""

import re

import numpy as np
import pytest
from language.function_cases import ARRAYS, VALUES
from models import NA, doubts_about, posterior


def as_random_nodes(cases):
    """`one` is always 1, but no compiler knows it, so that the engine has to do the arithmetic."""
    expressions = (re.sub(r"\{(.*?)\}", r"(\1 * one)", case.expression) for case in cases)
    return "\n".join(["one ~ dbern(1)", *(f"f{n} <- {expression}" for n, expression in enumerate(expressions))])


@pytest.mark.parametrize("engine", ["stan", "pymc", "jags"])
@pytest.mark.parametrize("dialect", ["openbugs", "jags"])
def test_functions(engine, dialect):
    cases = [case for case in VALUES if case.dialect == dialect]
    monitors = [f"f{n}" for n in range(len(cases))]
    result = posterior(engine, as_random_nodes(cases), ARRAYS, dialect, monitor=monitors, draws=4, warmup=0)
    found = {str(case): result[name][0, 0] for name, case in zip(monitors, cases)}
    assert {str(c): found[str(c)] for c in cases if not np.allclose(found[str(c)], c.expected, rtol=1e-5)} == {}


OPENBUGS = """
m ~ dnorm(0, 1)
rate ~ dgamma(2, 2)
for (i in 1:3) {
  time[i] ~ dweib(1.5, rate) C(end[i], )
  count[i] ~ dpois(rate) I(2, 4)
  seen[i] ~ dnorm(m, 2) T(-1, 3)
  root[i] <- sqrt(end[i])
  root[i] ~ dnorm(m, rate)
  part[i] ~ dpois(rate)
}
fixed ~ dnorm(0, 1) I(0.5, )
fixed.y ~ dnorm(fixed, 1)
hidden ~ dnorm(m, 1) C(, 1)
hidden.y ~ dnorm(hidden, 1)
low ~ dnorm(0, 1) I(, high)
high ~ dnorm(1, 1) I(low, )
high.y ~ dnorm(high, 1)
pair[1:2] ~ dmnorm(centre[], P[,])
for (k in 1:2) { w[k] <- rate / (k + rate) }
pick ~ dcat(w[])
zero <- 0
zero ~ dloglik(m)
"""
OPENBUGS_DATA = {
    "time": [1.2, NA, NA],
    "end": [0, 0.7, 2],
    "count": [NA, 7, NA],
    "seen": [0.2, NA, 2.5],
    "part": [0.5, 2, 1.25],
    "fixed.y": 1,
    "hidden.y": 0,
    "high.y": 2,
    "pair": [0.4, NA],
    "centre": [0, 1],
    "P": [[2, 0.5], [0.5, 1]],
    "pick": 2,
}

JAGS = """
data { n <- length(y) }
model {
  m ~ dnorm(0, 1)
  for (i in 1:n) {
    x[i] ~ dnorm(m, 1)
    y[i] ~ dnorm(x[i], 1)
    t[i] ~ dlnorm(m, 2)
    band[i] ~ dinterval(t[i], c(1, 2))
  }
  k ~ dpois(exp(m))
  k.band ~ dinterval(k, c(2, 5))
  exact ~ dnorm(m, 1)
  rounded ~ dround(exact, 1)
  a ~ dgamma(2, 1)
  b ~ dgamma(3, 1)
  total ~ dsum(a, b)
  above ~ dnorm(0, 1) T(m, )
  above.y ~ dnorm(above, 1)
  top ~ dexp(0.5)
  under ~ dunif(0, top)
  p ~ dnorm(0.5, 4)
  hit ~ dbern(p)
  walk[3] ~ dnorm(0, 1)
  for (s in 1:2) { walk[s] ~ dnorm(walk[s + 1], 4) }
  walk.y ~ dnorm(walk[1], 1)
  zero ~ dpois(10 + m^2)
}
"""
JAGS_DATA = {
    "x": [1, NA, 0.2],
    "y": [0.5, 1.5, NA],
    "t": [0.5, NA, NA],
    "band": [0, 1, 2],
    "k.band": 1,
    "rounded": 0.3,
    "total": 4,
    "above.y": 1,
    "under": 2.5,
    "hit": 1,
    "walk.y": 1,
    "zero": 0,
}


def test_the_bounds_and_graph_rules_of_openbugs(target):
    assert doubts_about(target, OPENBUGS, OPENBUGS_DATA, "openbugs") == []


def test_the_bounds_and_graph_rules_of_jags(target):
    assert doubts_about(target, JAGS, JAGS_DATA) == []


def test_the_literal_style_has_the_same_density():
    assert doubts_about("pymc", JAGS, JAGS_DATA, style="literal") == []
