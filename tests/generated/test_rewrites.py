"""Small models for the faults that generated ones have shown, and for rewrites that those seldom reach."""

import numpy as np
import pytest
from generated import comparisons
from generated.survey import stanc_accepts
from models import NA, analysed, doubts_about, log_density, model_text

import bugs2x
from bugs2x.passes import prepare

RUNS = "for (j in 1:2) { for (i in start[j]:(start[j + 1] - 1)) { BODY } }"
CASES = {
    "data bound only some elements of a parameter": (
        "for (j in 1:2) { m[j] ~ dnorm(0, 1) }\n y ~ dnorm(0, 1) T(m[2], )",
        {"y": 1.5},
        {"m": [0.3, -0.2]},
    ),
    "a bound from data with NA, beside one from a parameter": (
        "a ~ dgamma(3, 2)\n b ~ dunif(0, a)\n for (i in 1:3) { y[i] ~ dunif(0, b) }",
        {"y": [NA, 0.2, 0.5]},
        {"a": 2, "b": 1},
    ),
    "a bound that is itself kept within bounds": (
        "for (j in 1:2) { a[j] ~ dgamma(3, 2)\n b[j] ~ dunif(0, a[j]) }\n c ~ dexp(1) T(, b[2])\n y ~ dnorm(c, 1)",
        {"y": 0.2},
        {"a": [2, 3], "b": [1, 2], "c": 0.5},
    ),
    "rounding in runs of rows": (
        "m ~ dnorm(0, 1)\n" + RUNS.replace("BODY", "x[i] ~ dnorm(m, 1)\n y[i] ~ dround(x[i], 1)"),
        {"start": [1, 3, 5], "y": [2.3, -1.2, 0.7, 4]},
        {"m": 0.5},
    ),
    "a node whose only evidence is its interval": ("k ~ dbin(0.5, 5)\n y ~ dinterval(k, 1)", {"y": 1}, {}),
    "merged rows that read a collapsed node's sums": (
        "s ~ dunif(0.5, 2)\n for (j in 1:2) { u[j] ~ dnorm(0.5, s) }\n" + RUNS.replace("BODY", "y[i] ~ dnorm(u[j], 2)"),
        {"start": [1, 15, 29], "y": np.sin(np.arange(28))},
        {"s": 1},
    ),
    "merged rows that read a sum which the data fix": (
        "s ~ dunif(0.5, 2)\n for (j in 1:2) { u[j] ~ dgamma(s, 2) }\n for (i in 1:40) { y[i] ~ dpois(u[g[i]]) }",
        {"g": np.arange(40) % 2 + 1, "y": np.arange(40) % 3},
        {"s": 1},
    ),
    "parameters in one array with functions of discrete nodes": (
        "g ~ dbern(0.5)\n b[1] ~ dt(0, 1, 4)\n b[2] <- g * b[1]\n for (i in 1:3) { y[i] ~ dnorm(b[f[i]], 1) }",
        {"f": [1, 2, 2], "y": [0.5, 1, 0.2]},
        {},
    ),
    "an observed sum of truncated terms": (
        "m ~ dnorm(0, 1)\n a ~ dexp(1)\n b ~ dnorm(m, 1) T(0, )\n total ~ dsum(a, b)",
        {"total": 4},
        {"m": 0.2, "a": 1.5},
    ),
    "rejection with NA": ("x ~ dunif(-2, 3)\n y ~ dbern(step(x))", {"x": NA, "y": 0}, {}),
    "a state that leaves an interval no mass": (
        "p ~ dunif(0, 1)\n n ~ dbin(0.5, 2)\n k ~ dbin(p, n)\n y ~ dinterval(k, c(0.5, 2))",
        {"y": 1},
        {"p": 0.3},
    ),
    "equal rows in a plan": (
        "p ~ dunif(0, 1)\n for (i in 1:4) { z[i] ~ dbern(p)\n y[i] ~ dpois(1 + z[i] * p) }",
        {"y": [0, 2, 2, 2]},
        {"p": 0.3},
    ),
    "the largest datum bounds a parameter": (
        "b ~ dgamma(2, 9)\n for (i in 1:2) { y[i] ~ dunif(0, b) }",
        {"y": [0.1, 3]},
        {"b": 3.1},
    ),
    "a variance, and a link that is written out": (
        "v ~ dunif(0.2, 3)\n x ~ dt(0, 1 / v, 4)\n y ~ dbin(1 / (1 + exp(x)), 5)",
        {"y": 1},
        {"v": 2, "x": 0.5},
    ),
    "a count just above a cut": ("k ~ dpois(0.1)\n y ~ dinterval(k, 1)", {"y": 1}, {}),
    "a Dirichlet with a zero": ("w[1:3] ~ ddirch(a[])\n y ~ dcat(w[])", {"a": [0, 2, 5], "y": 2}, {}),
    "a corner constraint": (
        "b[1] <- 0\n for (j in 2:3) { b[j] ~ dt(x[j], 1, 4) }\n for (j in 1:3) { y[j] ~ dnorm(b[j], 1) }",
        {"x": [5, -1, 2], "y": [0, 1, 2]},
        {"b": [NA, 0.3, 0.7]},
    ),
    "rejection by several rows": (
        "for (j in 1:4) { x[j] ~ dnorm(0, 1)\n y[j] ~ dbern(step(x[j])) }",
        {"y": [0, 1, 1, 0]},
        {},
    ),
    "ragged sums": (
        "for (j in 1:2) { x[j] ~ dnorm(0, 1)\n s[j] <- sum(x[1:j]) }",
        {},
        {},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_program_is_the_model(name):
    subject = comparisons.subject_of(*CASES[name])
    for target, style in (("pymc", "idiomatic"), ("stan", "fast")):
        staged = comparisons.rewritten(subject, target, style)
        comparisons.a_program_has_the_density(subject, staged, "numpy")
        comparisons.the_truth_is_in_the_support(subject, staged)
    stanc_accepts(staged)


@pytest.mark.parametrize("dialect", ["jags", "openbugs"])
def test_latent_counts_add_up_to_their_size(dialect):
    statements = "w[1:2] ~ ddirch(a[])\n n[1:2] ~ dmulti(w[], 2)\n y ~ dnorm(n[1], 1)"
    model = analysed(statements, {"a": [1, 2], "y": 0.5}, dialect)
    staged = prepare(model, "stan", "idiomatic", ["n"])
    drawn = comparisons.InNumpy(staged).generate([{"w": np.array([0.3, 0.7])}], 50, seed=1)
    assert (drawn["n"].sum(axis=-1) == 2).all()


def test_stan_takes_an_empty_run_and_an_interval_with_no_mass():
    statements, data, _ = CASES["a state that leaves an interval no mass"]
    statements += "\n" + RUNS.replace("BODY", "m[i] ~ dbin(p, size[i])\n NULL[i] ~ dnorm(m[i], 1)")
    assert doubts_about("stan", statements, data | {"start": [1, 1, 3], "size": [2, 3], "NULL": [0.5, 2]}) == []


@pytest.mark.parametrize(
    ("statements", "data", "state"),
    [
        ("m ~ dnorm(0, 1)\n y ~ dcat(p[])\n p[1] <- 0.5\n p[2] <- max(0.5, m - 20)", {"y": 1}, {"m": 22}),
        ("m ~ dcat(w[])\n y ~ dcat(p[m, ])", {"y": 1, "w": [0.999, 0.001], "p": [[0.5, 0.5], [1, 3]]}, {"m": 2}),
    ],
)
def test_weights_that_seldom_miss_a_sum_of_one_are_still_divided(statements, data, state):
    program = bugs2x.translate(model_text(statements), to="openbugs", data=data, dialect="jags")
    expected = log_density(statements, data, **state)
    assert log_density(program.code, program.data, "openbugs", **state) == pytest.approx(expected)
