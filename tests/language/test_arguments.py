"""Distributions that have one name and two behaviours, and those of JAGS that are constraints."""

import numpy as np
import pytest
from models import log_density, oracle_at, simulated
from scipy import special, stats

from bugs2x import BadInput

WEIGHTS = "for (k in 1:3) { p[k] <- a * w[k] }\n a ~ dunif(0, 1)\n"


@pytest.mark.parametrize(("dialect", "total"), [("openbugs", 1), ("jags", 0.8)])
def test_only_jags_normalises_weights(dialect, total):
    data = {"w": [0.2, 0.5, 0.3], "y": 2}
    assert log_density(WEIGHTS + "y ~ dcat(p[])", data, dialect, a=0.8) == pytest.approx(np.log(0.4 / total))
    found = log_density(WEIGHTS + "y[1:3] ~ dmulti(p[], 2)", data | {"y": [1, 1, 0]}, dialect, a=0.8)
    assert found == pytest.approx(np.log(2 * 0.16 * 0.4 / total**2))


def test_fixed_weights_must_sum_to_one_in_openbugs():
    assert log_density("y ~ dcat(p[])", {"y": 1, "p": [0.5, 0.50001]}, "openbugs") == pytest.approx(np.log(0.5))
    with pytest.raises(BadInput, match="do not sum to 1"):
        log_density("y ~ dcat(p[])", {"y": 1, "p": [0.5, 0.5001]}, "openbugs")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("dpois(3)", 1.5 * np.log(3) - 3 - special.gammaln(2.5)),
        ("dbin(0.3, 4.5)", np.log(special.binom(4.5, 1.5) * 0.3**1.5 * 0.7**3)),
    ],
)
def test_only_openbugs_takes_fractional_counts(call, expected):
    assert log_density(f"y ~ {call}", {"y": 1.5}, "openbugs") == pytest.approx(expected)
    with pytest.raises(BadInput, match=r"whole number|a count"):
        log_density(f"y ~ {call}", {"y": 1.5}, "jags")


def test_an_asymmetric_matrix_is_its_upper_triangle_in_openbugs_and_an_error_in_jags():
    statements, data = "y[1:2] ~ dmnorm(m[], P[,])", {"y": [1, 2], "m": [0, 0], "P": [[2, 0.5], [9, 1]]}
    expected = stats.multivariate_normal([0, 0], np.linalg.inv([[2, 0.5], [0.5, 1]])).logpdf([1, 2])
    assert log_density(statements, data, "openbugs") == pytest.approx(expected)
    with pytest.raises(BadInput, match="not symmetric"):
        log_density(statements, data, "jags")


def test_a_zero_in_ddirch_makes_that_element_zero():
    p = simulated("p[1:3] ~ ddirch(a[])", {"a": [2, 0, 3]}).values("p")
    assert (p[1], p.sum()) == (0, pytest.approx(1))
    found = log_density("p[1:3] ~ ddirch(a[])", {"a": [2, 0, 3], "p": [0.3, 0, 0.7]})
    assert found == pytest.approx(stats.beta(2, 3).logpdf(0.3))


@pytest.mark.parametrize(("count", "is_possible"), [(2, False), (3, True), (5, True), (6, False)])
def test_dinterval_leaves_out_its_lower_end(count, is_possible):
    found = log_density("k ~ dpois(3)\n y ~ dinterval(k, c(2, 5))", {"y": 1}, k=count)
    assert found == pytest.approx(stats.poisson(3).logpmf(count) if is_possible else -np.inf)


@pytest.mark.parametrize(("t", "digits", "expected"), [(2.5, 0, 2), (3.5, 0, 4), (-2.5, 0, -2), (0.125, 2, 0.12)])
def test_dround_sends_ties_to_even(t, digits, expected):
    assert oracle_at("y ~ dround(t, digits)", {"t": t, "digits": digits}).values("y") == pytest.approx(expected)


def test_dsample_is_proportional_to_the_product_of_its_weights():
    found = log_density("y[1:3] ~ dsample(w, 2)", {"w": [1, 2, 3], "y": [1, 0, 1]})
    assert found == pytest.approx(np.log(3 / (2 + 3 + 6)))
    draws = simulated("for (i in 1:50) { y[i, 1:3] ~ dsample(w, 2) }", {"w": [1, 2, 3]}).values("y")
    assert set(draws.flat) == {0, 1}
    assert set(draws.sum(axis=1)) == {2}


def test_drw1_has_normal_steps():
    found = log_density("y[1:3] ~ drw1(4, 1:3)", {"y": [-1, 0.2, 0.8]})
    assert found == pytest.approx(stats.norm(0, 0.5).logpdf([1.2, 0.6]).sum())


def test_the_margins_of_dscaled_wishart_are_half_t():
    found = log_density("W[1:1, 1:1] ~ dscaled.wishart(s[1:1], 3)", {"s": [2], "W": [[0.7]]})
    assert found == pytest.approx(stats.t(3, scale=2).logpdf(0.7**-0.5) - 1.5 * np.log(0.7))
    draws = simulated("for (i in 1:1000) { W[i, 1:2, 1:2] ~ dscaled.wishart(s, 3) }", {"s": [2, 5]}).values("W")
    sds = np.linalg.inv(draws)[:, 1, 1] ** 0.5
    assert stats.kstest(2 * stats.t(3, scale=5).cdf(sds) - 1, "uniform").pvalue > 1e-4


def test_dstable_is_drawn_in_the_s1_form():
    draws = simulated("for (i in 1:2000) { y[i] ~ dstable(1.5, 0.7, 1, 2) }", {}, "openbugs").values("y")
    expected = stats.levy_stable(1.5, 0.7, 1, 2).rvs(2000, random_state=1)
    assert stats.ks_2samp(draws, expected).pvalue > 1e-4
