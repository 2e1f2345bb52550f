"""The exact column: what it finds, under which name, and what it leaves alone."""

import pytest
from models import NA, analysed, model_text

import bugs2x
from bugs2x.analysis.monitors import chosen_monitors
from bugs2x.results.exact import exact_marginals

CASES = {
    "coins": ("Y ~ dbin(0.5, 8)\nP2 <- step(2.5 - Y)", {}, {"Y": "Binomial(8, 0.5)", "P2": "Bernoulli(37/256)"}),
    "a screening test": (
        "ill ~ dbern(0.01)\nfound ~ dbern(ifelse(ill, 0.9, 0.1))",
        {"found": 1},
        {"ill": "Bernoulli(1/12)"},
    ),
    "a random size": (
        "n ~ dbin(0.5, 2)\nk ~ dbin(0.5, n)",
        {},
        {
            "n": "Binomial(2, 0.5)",
            "k": "0 with probability 0.5625, 1 with probability 0.375, 2 with probability 0.0625",
        },
    ),
    "a chain": (
        "z[1] ~ dbern(0.5)\nfor (t in 2:3) { z[t] ~ dbern(0.25 + 0.5 * z[t - 1]) }",
        {"z": [NA, NA, 1]},
        {"z[1]": "Bernoulli(0.625)", "z[2]": "Bernoulli(0.75)", "z[3]": "1 with probability 1"},
    ),
    "truncation": (
        "k ~ dpois(1) T(0, 1)\nx ~ dnorm(k, 1)\nother ~ dnorm(x, 1)",
        {"x": 0.5, "other": 3},
        {"k": "Bernoulli(0.5)"},
    ),
    "beta-binomial": (
        "theta ~ dbeta(1, 1)\ny ~ dbin(theta, 50)\nnew ~ dbin(theta, 10)\nsome <- step(new - 1)",
        {"y": 5},
        {"theta": "Beta(6, 46)", "new": "BetaBinomial(10, 6, 46)", "some": "Bernoulli(0.6757)"},
    ),
    "a uniform prior": (
        "for (i in 1:2) { p[i] ~ dunif(0, 1); y[i] ~ dbin(p[i], 4); new[i] ~ dbern(p[i]) }",
        {"y": [0, 3]},
        {"p[1]": "Beta(1, 5)", "p[2]": "Beta(4, 2)", "new[1]": "Bernoulli(1/6)", "new[2]": "Bernoulli(2/3)"},
    ),
    "gamma-Poisson": (
        "rate ~ dgamma(2, 1)\nfor (i in 1:2) { y[i] ~ dpois(rate * t[i]) }\nm <- 4 * rate\nnew ~ dpois(m)",
        {"y": [3, 4], "t": [1, 2]},
        {"rate": "Gamma(shape 9, rate 4)", "new": "NegativeBinomial(size 9, probability 0.5)"},
    ),
    "gamma-exponential": (
        "rate ~ dgamma(2, 3)\nfor (i in 1:3) { y[i] ~ dexp(rate) }",
        {"y": [1, 4, NA]},
        {"rate": "Gamma(shape 4, rate 8)", "y[3]": "Lomax(shape 4, scale 8)"},
    ),
    "a normal mean": (
        "mu ~ dnorm(0, 1)\nfor (i in 1:3) { y[i] ~ dnorm(mu, 1) }\nnew ~ dnorm(1 - 8 * mu, 1 / 9)",
        {"y": [1, 2, 5]},
        {"mu": "Normal(mean 2, sd 0.5)", "new": "Normal(mean -15, sd 5)"},
    ),
    "a normal variance": (
        "tau ~ dgamma(3, 11)\nv <- 1 / tau\nfor (i in 1:2) { y[i] ~ dnorm(1, tau) }\nnew ~ dnorm(1, 1 / v)",
        {"y": [0, 4]},
        {"tau": "Gamma(shape 4, rate 16)", "new": "Student t(8 df, centre 1, scale 2)"},
    ),
    "two unknowns": ("mu ~ dnorm(0, 1)\ntau ~ dgamma(1, 1)\ny ~ dnorm(mu, tau)\nnew ~ dnorm(mu, tau)", {"y": 1}, {}),
    "a child that is not conjugate": (
        "p ~ dbeta(1, 1)\ny ~ dbin(p, 5)\nx ~ dnorm(p, 1)\nnew ~ dbern(p)",
        {"y": 1, "x": 2},
        {},
    ),
    "curved predictions": (
        "p ~ dbeta(2, 2)\na ~ dbin(p * p, 3)\nb ~ dbin(p / 2, 3)\nc ~ dbern(min(p, 0.95))",
        {},
        {"p": "Beta(2, 2)"},
    ),
    "a discrete node beside a continuous one": ("z ~ dbern(0.5)\nm ~ dt(0, 1, 3)\ny ~ dnorm(z + m, 1)", {"y": 1}, {}),
    "too many states": (
        "for (i in 1:40) { z[i] ~ dbern(0.5) }\ny ~ dnorm(sum(z[]), 1)",
        {"y": 3},
        {},
    ),
}


@pytest.mark.parametrize(("statements", "data", "expected"), CASES.values(), ids=CASES)
def test_what_is_found_and_that_jags_agrees(statements, data, expected):
    model = analysed(statements, data)
    found = exact_marginals(model, chosen_monitors(model, ["*"]))
    assert {node: str(marginal) for node, marginal in found.items()} == expected
    if expected:
        comparison = bugs2x.compare(
            model_text(statements), data=data, dialect="jags", engines="jags", seed=1, draws=1500
        )
        assert comparison.has_verdict
        assert comparison.agree


def test_only_monitored_elements_are_shown():
    model = analysed("for (i in 1:3) { p[i] ~ dbeta(i, 1) }")
    assert str(exact_marginals(model, chosen_monitors(model, ["p[2]"]))) == "{'p[2]': Beta(2, 1)}"
