"""Posteriors that are known exactly, on every engine."""

from itertools import product

import numpy as np
import pytest
from models import COINS, NA, assert_mean, posterior
from scipy import special, stats

import bugs2x

ENGINES = ["stan", "pymc", "jags"]

# Three independent models, which share one build.
MODEL = """
p ~ dbeta(2, 3)
r ~ dbin(p, 10)
r.new ~ dbin(p, 4)

mu ~ dnorm(1, 0.25)
for (i in 1:4) { x[i] ~ dnorm(mu, 4) }

w ~ dbeta(2, 2)
for (i in 1:3) {
  z[i] ~ dbern(w)
  y[i] ~ dnorm(2 * z[i], 1.5)
}
members <- sum(z[])
"""
DATA = {"r": 7, "x": [2.1, NA, 1.4, 2.8], "y": [0.2, 1.1, 2.3]}


@pytest.fixture(scope="module", params=ENGINES)
def fit(request):
    return posterior(request.param, MODEL, DATA, monitor="p,r.new,mu,x,w,z,members")


@pytest.mark.parametrize("engine", ENGINES)
def test_coins(engine):
    result = bugs2x.run(COINS, engine=engine, chains=2, draws=10_000, seed=1)
    assert_mean(result["P2"], 37 / 256)
    assert_mean(result["Y"], 4)
    assert result.doubts == []


def test_a_beta_posterior_and_its_prediction(fit):
    assert_mean(fit["p"], 9 / 15)
    assert_mean(fit["p"] < 0.5, stats.beta(9, 6).cdf(0.5))
    assert_mean(fit["r.new"] == 4, stats.betabinom(4, 9, 6).pmf(4))


def test_a_normal_posterior_and_its_missing_value(fit):
    precision = 0.25 + 3 * 4
    mean = (0.25 + 4 * np.nansum(DATA["x"])) / precision
    assert_mean(fit["mu"], mean)
    assert_mean((fit["mu"] - mean) ** 2, 1 / precision)
    assert_mean(fit["x"], np.nan_to_num(DATA["x"], nan=mean))
    assert_mean((fit["x"][..., 1] - mean) ** 2, 1 / precision + 1 / 4)


def test_a_mixture_by_enumeration(fit):
    labels = np.array(list(product([0, 1], repeat=3)))
    members = labels.sum(axis=1)
    weights = special.beta(2 + members, 5 - members) * stats.norm(2 * labels, 1.5**-0.5).pdf(DATA["y"]).prod(axis=1)
    weights /= weights.sum()
    assert_mean(fit["w"], weights @ (2 + members) / 7)
    assert_mean(fit["z"], weights @ labels)
    # The labels are drawn back jointly with the parameter.
    assert_mean(fit["w"] * fit["members"], weights @ (members * (2 + members) / 7))
    np.testing.assert_array_equal(fit["members"], fit["z"].sum(axis=-1))
