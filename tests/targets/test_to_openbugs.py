"""JAGS models for OpenBUGS. The text keeps to its syntax, and read back it has the same density and values."""

import numpy as np
import pytest
from language.distribution_cases import SCALARS
from language.function_cases import ARRAYS, VALUES
from models import NA, log_density, model_text, oracle_at, simulated
from scipy import stats
from targets.bugs_syntax import openbugs_complaints

import bugs2x

PARENT = "m ~ dnorm(0, 1)\n"


def for_openbugs(statements, data):
    program = bugs2x.translate(model_text(statements), to="openbugs", data=data, dialect="jags")
    assert openbugs_complaints(program.code) == []
    return program.code, program.data, "openbugs"


@pytest.mark.parametrize(
    "statement",
    [
        "x ~ dnorm(a + 1, 1)",
        "x <- 1e-6",
        "x <- a^2",
        "x <- ifelse(a, 1, 2)",
        "x ~ dgamma(1, 1) T(1, )",
        "x[] ~ ddirch(a[])",
        "for (i in 1:max(a, 2)) { x[i] <- 1 }",
    ],
)
def test_the_check_of_the_syntax_notices(statement):
    assert openbugs_complaints(model_text(statement)) != []


@pytest.mark.parametrize(
    ("statements", "data", "latent"),
    [
        ("for (i in 1:length(y)) { y[i] ~ dnorm(m * i + 1e-3, 2^m) }", {"y": [1, 2]}, {}),
        ("y ~ dnorm(m, 1) T(0.5, )", {"y": 1}, {}),
        ("y ~ dgamma(2, exp(m)) T(0.5, 3)", {"y": 1}, {}),
        ("x ~ dlnorm(m, 1) T(0.5, )\n y ~ dnorm(x, 1)", {"y": 1}, {"x": 0.8}),
        ("x ~ dlogis(0, 1) T(m, )\n y ~ dnorm(x, 1)", {"y": 1}, {"x": 0.5}),
        ("t ~ dnorm(m, 1)\n y ~ dinterval(t, 1)", {"y": 1}, {"t": 1.5}),
        ("t ~ dnorm(0, 1)\n y ~ dinterval(t, m)", {"y": 1}, {"t": 0.5}),
        ("k ~ dpois(exp(m))\n y ~ dinterval(k, c(2, 5))", {"y": 1}, {"k": 3}),
        ("t ~ dnorm(m, 1)\n y ~ dround(t, 1)", {"y": 0.3}, {"t": 0.32}),
        ("y ~ dcat(c(1, exp(m), 2))", {"y": 2}, {}),
        ("y ~ dhyper(7, 9, 6, exp(m))", {"y": 2}, {}),
        ("y ~ df(5, 7 + m)", {"y": 2}, {}),
        ("y ~ dnegbin(ilogit(m), 2.5)", {"y": 2}, {}),
        ("y ~ dnormmix(c(m, 1), c(1, 4), c(2, 3))", {"y": 2}, {}),
        ("y ~ dordered.logit(m, c(-1, 1))", {"y": 2}, {}),
        ("y ~ dmnorm.vcov(c(m, 0), V)", {"y": [1, 2], "V": [[2, 1], [1, 1]]}, {}),
        ("y[1:2, 1] ~ dmulti(c(1, exp(m)), 3)", {"y": [[1, 0], [2, 0]]}, {}),
        ("y ~ dmt(c(m, 0), P, 4)", {"y": [1, NA], "P": [[2, 1], [1, 1]]}, {"y": [NA, 0.4]}),
        ("y ~ dnorm(sum(X %*% c(m, 1)), 1)", {"y": 1, "X": [[1, 2], [3, 4]]}, {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_density_is_the_same_up_to_a_constant(statements, data, latent):
    def profile(*model):
        densities = np.array([log_density(*model, m=m, **latent) for m in (-0.4, 0.1, 0.3, 0.9)])
        return densities - densities[0]

    expected = profile(PARENT + statements, data, "jags")
    assert np.isfinite(expected[:3]).all()
    np.testing.assert_allclose(profile(*for_openbugs(PARENT + statements, data)), expected, atol=1e-9)


@pytest.mark.parametrize(("count", "is_possible"), [(2, False), (3, True), (5, True), (6, False)])
def test_dinterval_on_a_count_keeps_its_ends(count, is_possible):
    translated = for_openbugs(PARENT + "k ~ dpois(exp(m))\n y ~ dinterval(k, c(2, 5))", {"y": 1})
    assert np.isfinite(log_density(*translated, m=0, k=count)) == is_possible


def test_an_observed_sum_leaves_one_term_no_freedom():
    translated = for_openbugs("a ~ dgamma(2, 1)\n b ~ dgamma(3, 1)\n y ~ dsum(a, b)", {"y": 4})
    assert oracle_at(*translated, a=1).values("b") == 3
    assert log_density(*translated, a=1) == pytest.approx(stats.gamma([2, 3]).logpdf([1, 3]).sum())
    assert log_density(*translated, a=5) == -np.inf


def test_a_data_block_becomes_data():
    text = (
        "data { n <- length(x)\n z <- x - mean(x) }\n model { m ~ dnorm(0, 1)\n for (i in 1:n) { z[i] ~ dnorm(m, 1) } }"
    )
    found = log_density(*for_openbugs(text, {"x": [1, 4]}), m=0.5)
    assert found == pytest.approx(stats.norm.logpdf([0.5, -2, 1]).sum())


LACKING = ("probit(", "mexp(", "qnorm(", "pbin(", "qgamma(")


@pytest.mark.parametrize("case", [case for case in VALUES if case.dialect == "jags"], ids=str)
def test_functions(case):
    """A function that OpenBUGS lacks is computed beforehand, which needs arguments that are fixed."""
    factor = ")" if case.expression.startswith(LACKING) else " * one)"
    expression = case.expression.replace("{", "(").replace("}", factor)
    state = oracle_at(*for_openbugs(f"one ~ dbern(1)\n f <- {expression}", ARRAYS), one=1)
    np.testing.assert_allclose(state.values("f"), case.expected, atol=1e-12)


@pytest.mark.parametrize("name", ["dnt", "dnchisqr", "dscaled.gamma", "dbetabin", "dordered.probit", "dmstate"])
def test_a_distribution_that_only_jags_has_is_drawn_from_others(name):
    case = next(case for case in SCALARS if case.name == name)
    translated = for_openbugs(f"for (i in 1:4000) {{ y[i] ~ {name}({', '.join(case.data)}) }}", case.data)
    points = case.quantiles(0.3, 0.6)
    shares = (simulated(*translated).values("y")[:, None] <= points).mean(axis=0)
    np.testing.assert_allclose(shares, case.cdf(points), atol=0.035)


def test_ddirch_with_zeros_and_across_the_first_index():
    translated = for_openbugs("for (i in 1:2000) { p[1:3, i] ~ ddirch(a) }", {"a": [2, 0, 3]})
    p = simulated(*translated).values("p")
    np.testing.assert_allclose(p[[0, 1]].T, np.column_stack([1 - p[2], np.zeros(2000)]), atol=1e-12)
    assert stats.kstest(p[0], stats.beta(2, 3).cdf).pvalue > 1e-4


def test_data_and_initial_values_are_written_in_the_order_of_bugs(tmp_path):
    (tmp_path / "data.R").write_text("y <- structure(c(1, NA, 2, 4), .Dim = c(2L, 2L))")
    text = model_text(PARENT + "for (i in 1:2) { for (j in 1:2) { y[i, j] ~ dnorm(m, 1e-6) } }")
    bugs2x.translate(text, to="openbugs", data=tmp_path / "data.R", inits={"m": 3}, output=tmp_path / "out.txt")
    assert "y = structure(.Data = c(1, 2, NA, 4), .Dim = c(2, 2))" in (tmp_path / "out.data.txt").read_text()
    assert (tmp_path / "out.inits1.txt").read_text().split() == ["list(", "m", "=", "3", ")"]


@pytest.mark.parametrize(
    ("statement", "words"),
    [("a <- probit(ilogit(m))", "probit"), ("a <- pbeta(0.5, exp(m), 1)", "pbeta"), ("a <- mexp(M * m)", "mexp")],
)
def test_what_openbugs_cannot_express_is_refused_by_name(statement, words):
    with pytest.raises(bugs2x.Unsupported, match=f"OpenBUGS cannot express .*{words}") as caught:
        for_openbugs(PARENT + statement, {"M": np.eye(2)})
    assert caught.value.span.line == 3
