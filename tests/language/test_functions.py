"""Functions and operators at the points where a plausible translation is wrong."""

import math

import numpy as np
import pytest
from language.function_cases import ARRAYS, VALUES
from models import oracle_at, simulated, value_of
from scipy import stats

from bugs2x.language.functions import ALIASES, FUNCTIONS


@pytest.mark.parametrize("case", VALUES, ids=str)
def test_value(case):
    expression = case.expression.replace("{", "(").replace("}", ")")
    np.testing.assert_allclose(value_of(expression, case.dialect, **ARRAYS), case.expected, atol=1e-12)


def test_every_named_function_has_a_case():
    text = " ".join(case.expression for case in VALUES)
    named = [name for name, entry in FUNCTIONS.items() if entry.only != "internal" and name not in ("neg", "cut")]
    assert [name for name in [*named, *ALIASES] if (f"{name}(" if name[0].isalpha() else name) not in text] == []


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("log", math.exp(0.3)),
        ("logit", 1 / (1 + math.exp(-0.3))),
        ("probit", stats.norm.cdf(0.3)),
        ("cloglog", 1 - math.exp(-math.exp(0.3))),
        ("exp", math.exp(0.3)),
        ("phi", stats.norm.cdf(0.3)),
    ],
)
def test_a_link_on_the_left(link, expected):
    assert oracle_at(f"{link}(p) <- 0.3", {}, "openbugs").values("p") == pytest.approx(expected)


@pytest.mark.parametrize(("dialect", "expected"), [("openbugs", [1, 2, 3]), ("jags", [0, 1, 2, 3])])
def test_the_colon_binds_differently(dialect, expected):
    found = oracle_at("for (i in 1:n-1) { x[i + 1] <- i }", {"n": 4}, dialect).values("x")
    assert found[~np.isnan(found)].tolist() == expected


@pytest.mark.parametrize("dialect", ["openbugs", "jags"])
def test_a_loop_never_descends(dialect):
    statements = "x[1] <- 7\n for (i in 3:n) { x[i] <- i }"
    assert oracle_at(statements, {"n": 2}, dialect).values("x").tolist() == [7]


def test_division_drops_the_fraction_in_a_loop_bound_of_openbugs():
    assert oracle_at("for (i in 1:n/2) { x[i] <- i / 2 }", {"n": 5}, "openbugs").values("x").tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("law", "call", "expected"),
    [
        ("dnorm(1, 4)", "density(y, 2)", stats.norm(1, 0.5).pdf(2)),
        ("dnorm(1, 4) T(1, )", "density(y, 2)", 2 * stats.norm(1, 0.5).pdf(2)),
        ("dnorm(1, 4)", "deviance(y, 2)", -2 * stats.norm(1, 0.5).logpdf(2)),
        ("dnorm(1, 4) T(1, )", "cumulative(y, 2)", stats.norm(1, 0.5).cdf(2)),
        ("dexp(3)", "R(y, 2)", math.exp(-6)),
        ("dexp(3)", "hrf(y, 2)", 3),
        ("dpois(3)", "cumulative(y, 2)", stats.poisson(3).cdf(1)),
        ("dbin(0.3, 5)", "cumulative(y, 2)", stats.binom(5, 0.3).cdf(1)),
        ("dgeom(0.3)", "cumulative(y, 2)", stats.geom(0.3).cdf(2)),
    ],
)
def test_functions_that_borrow_a_distribution(law, call, expected):
    assert oracle_at(f"y ~ {law}\n a <- {call}", {"y": 2}, "openbugs").values("a") == pytest.approx(expected)


def test_replicates_redraw_the_node_or_its_parents_too():
    statements = """for (i in 1:4000) {
      m[i] ~ dnorm(0, 1)
      y[i] ~ dnorm(m[i], 100)
      post[i] <- replicate.post(y[i]) - m[i]
      prior[i] <- replicate.prior(y[i]) - m[i]
      below[i] <- post.p.value(y[i])
    }"""
    state = simulated(statements, {"y": np.ones(4000)}, "openbugs")
    assert state.values("post").std() == pytest.approx(0.1, rel=0.05)
    assert state.values("prior").std() == pytest.approx(2.01**0.5, rel=0.05)
    assert state.values("below").mean() == pytest.approx(stats.norm.cdf(1), abs=0.03)


def test_integral_solution_and_ode():
    statements = """
    F(x) <- k * x * x - 1
    area <- integral(F(x), 0, 3, 1.0E-6)
    root <- solution(F(x), 0, 3, 1.0E-6)
    D(C[1], t) <- -k * C[1]
    D(C[2], t) <- t
    path[1:2, 1:2] <- ode(start[1:2], times[1:2], D(C[1:2], t), 0, 1.0E-6)"""
    state = oracle_at(statements, {"k": 4, "start": [3, 1], "times": [0.5, 1]}, "openbugs")
    assert (state.values("area"), state.values("root")) == pytest.approx((33, 0.5))
    np.testing.assert_allclose(state.values("path"), [[3 * math.exp(-2), 1.125], [3 * math.exp(-4), 1.5]], rtol=1e-5)
