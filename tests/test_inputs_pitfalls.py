"""Mistakes that other tools for BUGS have made, and the path with no data."""

import numpy as np
import pytest
from models import NA, doubts_about, log_density, model_text, posterior
from scipy import stats

import bugs2x
from bugs2x.errors import BadInput
from bugs2x.inputs import load
from bugs2x.reading.syntax import Number, Ref


def without_data(statements, **inputs):
    return load(model_text(statements), inputs, may_lack_data=True).model


@pytest.mark.parametrize(
    "content", ["list(n = 1e+06, y = 3)", "n <- 1e+06\ny <- 3", '{"n": 1e+06, "y": 3}', "n,y\n1e+06,3"]
)
def test_a_size_with_an_exponent(tmp_path, content):
    (tmp_path / "data").write_text(content)
    model = model_text("y ~ dbin(p, n)\np ~ dbeta(1, 1)\nfor (i in 1:n) { z[i] <- i }")
    bugs2x.translate(model, to="stan", data=tmp_path / "data", output=tmp_path / "model.stan")
    assert "int n;" in (tmp_path / "model.stan").read_text().replace("<lower=0>", "")
    assert '"n":1000000' in "".join((tmp_path / "model.data.json").read_text().split())


def test_a_size_with_an_exponent_in_the_model():
    assert bugs2x.check(model_text("for (i in 1:1e+03) { z[i] <- i }"), data={}).nodes[0].shape == "1000"


ONLY_IN_BOUNDS = "m ~ dnorm(0, 1)\nfor (i in first:2) { y[i] ~ dnorm(m, 1) T(low[i], high) }"
BOUNDS = {"first": 2, "low": [NA, 0], "high": 3, "y": [NA, 1]}


def test_names_that_appear_only_in_bounds():
    expected = stats.norm.logpdf(0.5) + stats.truncnorm.logpdf(1, -0.5, 2.5, loc=0.5)
    assert log_density(ONLY_IN_BOUNDS, BOUNDS, m=0.5) == pytest.approx(expected)
    given = {name: each.rank for name, each in without_data(ONLY_IN_BOUNDS).variables.items() if each.given}
    assert given == {"first": 0, "low": 1, "high": 0, "y": 1}


def test_a_loop_that_counts_down_is_empty():
    model = (
        "m ~ dnorm(0, 1)\nfor (i in 3:2) { y[i] ~ dnorm(m, 1) }\nfor (i in a:b) { x[i] ~ dnorm(m, 1) }\nz ~ dnorm(m, 1)"
    )
    data = {"y": [5, 5, 5], "x": [5, 5, 5], "a": 3, "b": 2, "z": 0}
    assert log_density(model, data, m=0) == pytest.approx(2 * stats.norm.logpdf(0))


def test_weights_that_do_not_sum_to_one():
    model, data = "y ~ dcat(w[])", {"y": 2, "w": [1, 3]}
    assert log_density(model, data) == pytest.approx(np.log(0.75))
    with pytest.raises(BadInput, match="do not sum to 1"):
        log_density(model, data, "openbugs")


RAGGED = """for (i in 1:2) { y[i, 1:n[i]] ~ dmnorm(mu[1:n[i]], P[1:n[i], 1:n[i]]) }
for (k in 1:3) { mu[k] ~ dnorm(0, 1) }"""
RAGGED_DATA = {"n": [2, 3], "y": [[1, 2, NA], [0, 1, -1]], "P": np.eye(3) + 0.5}


def test_a_ragged_dmnorm():
    mu, precision = np.array([0.1, 0.2, 0.3]), RAGGED_DATA["P"]
    expected = stats.norm.logpdf(mu).sum() + sum(
        stats.multivariate_normal.logpdf(y[:n], mu[:n], np.linalg.inv(precision[:n, :n]))
        for y, n in zip(RAGGED_DATA["y"], RAGGED_DATA["n"])
    )
    assert log_density(RAGGED, RAGGED_DATA, mu=mu) == pytest.approx(expected)


def test_the_programs_agree_on_all_of_these(target):
    model = f"""{RAGGED}\n{ONLY_IN_BOUNDS.replace("y[", "v[")}
    for (i in a:b) {{ x[i] ~ dnorm(m, 1) }}
    w[1] <- exp(m)  w[2] <- 3  c ~ dcat(w[])"""
    data = {**BOUNDS, **RAGGED_DATA, "v": BOUNDS["y"], "x": [5, 5, 5], "a": 3, "b": 2, "c": 1}
    assert doubts_about(target, model, data) == []


def test_an_array_with_gaps_is_monitored_whole():
    draws = posterior("jags", "for (i in 1:2) { b[i, i + 1] ~ dnorm(i, 1.0E6) }", monitor="b", draws=200)["b"]
    np.testing.assert_allclose(draws.mean(axis=(0, 1)), [[NA, 1, NA], [NA, NA, 2]], atol=0.01)


# With no data


def test_the_header_lists_the_data_and_the_assumptions():
    statements = "for (i in 1:N) { z[i] ~ dbern(psi)\nfor (j in 1:J) { y[i, j] ~ dbern(z[i] * p) } }\npsi ~ dunif(0, 1)"
    header = bugs2x.translate(model_text(statements), to="stan").code.partition("data {")[0]
    assert "y is taken as observed" in header
    assert "The data must give N, J, p, y[,]." in header
    assert "No value of z is taken to be known" in header


def test_the_rank_of_a_bare_name_follows_from_its_use():
    variables = without_data("m ~ dnorm(0, 1)\ny ~ dnorm(m * inprod(w, 2^(k - 1)) + s, 1)").variables
    assert [variables[name].rank for name in ("w", "k", "s")] == [1, 1, 0]


def test_a_literal_index_does_not_size_an_array_that_is_read_whole():
    variables = without_data("m ~ dnorm(x[1], 1)\ny ~ dnorm(m * sum(x[]), s[2])").variables
    assert [variables[name].sizes for name in "xs"] == [(Ref("x.size"),), (Number(2),)]


@pytest.mark.parametrize(
    ("statements", "dialect"),
    [
        ("m ~ dnorm(0, 1) I(0, )\ny ~ dnorm(m, 1)", "jags"),
        ("m ~ dnorm(0, 1)\nt ~ dnorm(m, 1) I(c, )", "openbugs"),
        ("a ~ dnorm(0, 1) I(, b)\nb ~ dnorm(0, 1) I(a, )\ny ~ dnorm(a, 1)", "openbugs"),
    ],
)
def test_the_use_of_i_shows_the_dialect(statements, dialect):
    assert without_data(statements).dialect == dialect


def test_an_unknown_bound_in_i_needs_the_dialect():
    with pytest.raises(BadInput, match="--dialect"):
        without_data("a ~ dnorm(0, 1)\nb ~ dnorm(0, 1) I(a, )\ny ~ dnorm(b, 1)")


def test_an_infinite_datum():
    with pytest.raises(BadInput, match="y is inf, but under dnorm it must be finite"):
        log_density("y ~ dnorm(0, 1)", {"y": np.inf})
