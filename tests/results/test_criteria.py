"""DIC, WAIC and LOO against direct computations from the draws."""

from pathlib import Path

import arviz_stats
import numpy as np
import pytest
from models import NA, posterior
from scipy import stats
from scipy.special import logsumexp

import bugs2x

CORPUS = Path(__file__).parents[3] / "shared/corpus/openbugs"
LINE = """for (i in 1:N) { Y[i] ~ dnorm(alpha + beta * (x[i] - xbar), tau) }
alpha ~ dnorm(0, 1.0E-4); beta ~ dnorm(0, 1.0E-4); tau ~ dgamma(1, 1)"""
COUNTS = """for (i in 1:N) { x[i] ~ dpois(theta[i] * t[i]); theta[i] ~ dgamma(2, rate) }
rate ~ dexp(1)"""
SMALL = {"draws": 300, "criteria": True}


def line_terms(nodes, data):
    mu = nodes["alpha"][..., None] + nodes["beta"][..., None] * (data["x"] - data["xbar"])
    return stats.norm.logpdf(data["Y"], mu, nodes["tau"][..., None] ** -0.5)


def count_terms(nodes, data):
    return stats.poisson.logpmf(data["x"], nodes["theta"] * data["t"])


def assert_direct(result, terms_of):
    draws, data, found = result.draws.values, result.origin.data, result.criteria()
    terms = terms_of(draws, data)
    deviance = -2 * terms.sum(axis=-1)
    dhat = -2 * terms_of({name: np.asarray(values.mean(axis=(0, 1))) for name, values in draws.items()}, data).sum()
    assert [found.total.dbar, found.total.dhat] == pytest.approx([deviance.mean(), dhat], rel=1e-9)
    assert found.total.dic == pytest.approx(2 * deviance.mean() - dhat, rel=1e-9)
    assert found.dic_by_variance.penalty == pytest.approx(deviance.var(ddof=1) / 2, rel=1e-9)
    lppd = logsumexp(terms, axis=(0, 1), b=1 / deviance.size)
    assert found.waic.value == pytest.approx(-2 * (lppd - terms.var(axis=(0, 1), ddof=1)).sum(), rel=1e-9)
    np.testing.assert_allclose(result["deviance"], deviance)


def test_a_regression_and_its_file(tmp_path):
    data = {"N": 8, "x": np.arange(8), "xbar": 3.5, "Y": [0.1, 1.4, 1.6, 3.3, 4.4, 4.6, 6.5, 6.8]}
    result = posterior("jags", LINE, data, monitor="beta", output=tmp_path / "draws.nc", **SMALL)
    assert result.table.nodes == ["beta"]
    assert_direct(result, line_terms)
    tree = bugs2x.summary(tmp_path / "draws.nc").to_datatree()
    assert list(tree["log_likelihood/Y_term_0"].values[:2]) == ["Y[1]", "Y[2]"]
    assert result.criteria().loo.value == pytest.approx(-2 * arviz_stats.loo(tree).elpd, abs=0.1)


def test_random_effects():
    data = {"N": 4, "x": [3, 0, 12, 7], "t": [2.5, 1, 4, 9]}
    assert_direct(posterior("jags", COUNTS, data, **SMALL), count_terms)


@pytest.mark.skipif(not CORPUS.exists(), reason="the corpus of classic examples is not beside the project")
@pytest.mark.parametrize(("case", "terms_of"), [("line", line_terms), ("pumps", count_terms)])
def test_the_classic_examples(case, terms_of):
    files = {"model": CORPUS / case / "model.bug", "data": CORPUS / case / "data.txt"}
    assert_direct(bugs2x.run(**files, engine="jags", seed=1, **SMALL), terms_of)


def test_dhat_is_at_the_mean_of_the_stochastic_parent_and_missing_values_do_not_count():
    statements = "for (i in 1:4) { y[i] ~ dnorm(0, tau) }\ntau <- 1 / sigma^2\nsigma ~ dunif(0, 5)"
    result = posterior("jags", statements, {"y": [1, NA, -2, 0.5]}, monitor="tau", **SMALL)
    expected = -2 * stats.norm.logpdf([1, -2, 0.5], 0, result["sigma"].mean()).sum()
    assert result.criteria().total.dhat == pytest.approx(expected)
    assert result.criteria().pointwise["y"][0] == ["y[1]", "y[3]", "y[4]"]


def test_dic_conditions_on_occupancy_and_loo_sums_it_out():
    statements = """for (i in 1:4) { z[i] ~ dbern(psi); for (j in 1:2) { y[i, j] ~ dbern(z[i] * p) } }
    psi ~ dbeta(2, 2); p ~ dbeta(2, 2)"""
    y = np.array([[1, 0], [0, 0], [1, 1], [0, 1]])
    result = posterior("jags", statements, {"y": y}, **SMALL)
    found, psi, p = result.criteria(), result["psi"][..., None, None], result["p"][..., None, None]
    assert found.total.dbar == pytest.approx(-2 * stats.bernoulli.logpmf(y, result["z"][..., None] * p).sum() / 600)
    assert np.isnan(found.total.dhat)
    visit = stats.bernoulli.pmf(y, p)
    both = psi * visit.prod(axis=-1, keepdims=True) + (1 - psi) * (y.sum(axis=1, keepdims=True) == 0)
    other = psi * visit[..., ::-1] + (1 - psi) * (y[:, ::-1] == 0)
    np.testing.assert_allclose(found.pointwise["y"][1], np.log(both / other).reshape(2, 300, 8), atol=1e-9)
    assert "They sum out z." in " ".join(found.remarks)


def test_a_chain_of_states_is_not_summed_out_and_says_so():
    statements = """z[1] ~ dbern(0.5)
    for (t in 2:4) { z[t] ~ dbern(0.2 + 0.6 * z[t - 1]) }
    for (t in 1:4) { y[t] ~ dnorm(z[t], 1) }"""
    remarks = " ".join(posterior("jags", statements, {"y": [0, 1, 2, 0]}, **SMALL).criteria().remarks)
    assert "given z. Nothing is summed out." in remarks


def test_censoring_counts_for_loo_but_not_for_the_deviance_of_jags():
    statements = "for (i in 1:3) { over[i] ~ dinterval(t[i], 2); t[i] ~ dexp(rate) }\nrate ~ dgamma(2, 2)"
    result = posterior("jags", statements, {"over": [0, 1, 0], "t": [0.5, NA, 1]}, **SMALL)
    rate, (labels, terms) = result["rate"], result.criteria().pointwise["t"]
    assert result.criteria().total.dbar == pytest.approx(np.mean(-2 * (2 * np.log(rate) - 1.5 * rate)))
    np.testing.assert_allclose(terms[..., labels.index("t[2]")], -2 * rate)


def test_a_vector_is_one_observation():
    statements = "for (i in 1:2) { y[i, 1:3] ~ dmulti(p[], 4) }\np[1:3] ~ ddirch(c(1, 1, 1))"
    result = posterior("jags", statements, {"y": [[1, 1, 2], [4, 0, 0]]}, **SMALL)
    labels, terms = result.criteria().pointwise["y"]
    assert labels == ["y[1,1]", "y[2,1]"]
    np.testing.assert_allclose(terms[..., 1], 4 * np.log(result["p"][..., 0]), atol=1e-4)


def test_without_data_there_are_no_criteria():
    with pytest.raises(bugs2x.BadInput, match="need an observed node"):
        posterior("jags", "x ~ dnorm(0, 1)", **SMALL)
