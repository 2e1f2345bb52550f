"""Intervals, queries and predictions, from a run and from its file."""

import numpy as np
import pytest
import xarray as xr
from chains import draws_of
from models import NA, model_text, posterior
from scipy import stats

import bugs2x
from bugs2x.results.result import Result

SAMPLE = """for (i in 1:N) { y[i] ~ dnorm(mu, 4); effect[i] ~ dnorm(mu, 1) }
mu ~ dnorm(1, 1)
twice <- 2 * mu"""
DATA = {"N": 3, "y": [0.5, 1.5, 2]}
MEAN, VARIANCE = 17 / 13, 1 / 13


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "draws.nc"
    posterior("jags", SAMPLE, DATA, monitor="mu", output=path)
    return path


def test_hpd_intervals_are_the_shortest():
    x = stats.expon.ppf((np.arange(4000) + 0.5) / 4000)
    row = Result(draws_of({"x": np.random.default_rng(1).permutation(x).reshape(4, -1)})).summary(hpd=True, level=0.9)
    expected = [-np.log(0.95), -np.log(0.05), 0, -np.log(0.1)]
    assert list(row.loc["x", ["5%", "95%", "HPD low", "HPD high"]]) == pytest.approx(expected, abs=0.01)


def test_histograms_show_the_shape(saved):
    counts = np.tile([0, 0, 0, 0, 2, 2, 3, 0], (4, 50))
    result = Result(draws_of({"k": counts}))
    assert result.tables(bugs2x.summary(saved, histograms=True).view)[0].histograms == ["█ ▄▂"]


def test_a_query_is_within_its_error_of_the_truth(saved):
    answer = bugs2x.summary(saved).query("mu > 1.2")
    assert abs(answer.mean - stats.norm.sf(1.2, MEAN, VARIANCE**0.5)) < 4 * answer.error
    assert answer.error == pytest.approx(np.sqrt(answer.mean * (1 - answer.mean) / 6000), rel=0.3)
    assert repr(answer).startswith("Pr(mu > 1.2) = 0.6")


def test_queries_read_data_and_nodes_that_were_not_monitored(saved):
    result = bugs2x.summary(saved)
    mu = result["mu"]
    np.testing.assert_array_equal(result.query("step(twice - mean(y[1:N]))").draws, 2 * mu >= 4 / 3)
    answer = result.query("y > mu")
    np.testing.assert_array_equal(answer.draws, np.array(DATA["y"]) > mu[..., None])
    assert answer.table.nodes[0] == "(y > mu)[1]"
    assert result.select("twice,y[2]").table.nodes == ["twice", "y[2]"]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("mu >", "a value is missing"),
        ("muu > 0", "did you mean mu"),
        ("y[4] > 0", "out of range"),
        ("nothing(mu)", "no function"),
        (" ", "empty"),
        ("effect[1] > 0", "effect was not monitored"),
    ],
)
def test_bad_queries(saved, query, words):
    with pytest.raises(bugs2x.BadInput, match=words):
        bugs2x.summary(saved, query=query)


def test_a_run_keeps_what_its_query_needs_without_showing_it():
    result = posterior("jags", SAMPLE, DATA, monitor="mu", query="effect[2] > effect[1]", draws=500)
    assert list(result.summary().index) == ["mu", "effect[2] > effect[1]"]
    assert result.answers["effect[2] > effect[1]"].mean == pytest.approx(0.5, abs=0.06)
    assert len(result.select("*").table.nodes) == 4


def test_predictions_have_the_closed_form_and_go_into_the_file(saved, tmp_path):
    result = bugs2x.summary(saved, predict="y", prior_predict="y", output=tmp_path / "more.nc")
    tree = xr.load_datatree(tmp_path / "more.nc")
    for group, mean, variance in (("posterior_predictive", MEAN, VARIANCE), ("prior_predictive", 1, 1)):
        drawn = tree[f"{group}/y"].values.reshape(-1, 3)
        assert stats.kstest(drawn[:, 2], stats.norm(mean, (variance + 0.25) ** 0.5).cdf).pvalue > 0.001
        assert np.cov(drawn.T)[0, 1] == pytest.approx(variance, abs=0.02 + 0.05 * variance)
    np.testing.assert_array_equal(tree["observed_data/y"], DATA["y"])
    np.testing.assert_array_equal(result.query("y.rep[1]").draws, tree["posterior_predictive/y"][..., 0])


def test_predictions_keep_truncation_and_cover_missing_values_and_recursions():
    statements = """m[1] <- a
    for (t in 2:3) { m[t] <- m[t - 1] + 10 }
    for (t in 1:3) { y[t] ~ dnorm(m[t], 1) T(0, ) }
    a ~ dnorm(0, 100)"""
    drawn = posterior("jags", statements, {"y": [1, NA, 20]}, monitor="a", predict="y", draws=500).predict("y")
    assert drawn.min() > 0
    assert drawn.mean(axis=(0, 1)) == pytest.approx([0.8, 10, 20], abs=0.15)


def test_a_vague_prior_loses_only_the_draws_that_overflow(capfd):
    statements = "y ~ dpois(exp(a))\na ~ dnorm(0, 0.001)"
    drawn = posterior("jags", statements, {"y": 3}, prior_predict="y", draws=500).predict("y", prior=True)
    assert np.isnan(drawn).mean() == pytest.approx(stats.norm.sf(43.7, 0, 1000**0.5), abs=0.03)
    assert "of the predictions of y overflow" in capfd.readouterr().err


def test_what_cannot_be_predicted_is_refused_before_the_run():
    with pytest.raises(bugs2x.BadInput, match="mu, as it is not observed"):
        posterior("jags", SAMPLE, DATA, predict="mu")
    with pytest.raises(bugs2x.Unsupported, match="no way to draw m"):
        posterior("jags", "y ~ dnorm(m, 1)\nm ~ dflat()", {"y": 1}, "openbugs", prior_predict="y")


def test_a_run_goes_on_from_its_file(saved):
    before = bugs2x.summary(saved)["mu"]
    relaid = model_text(f"# The same model.\n{SAMPLE}")
    for longer in (bugs2x.run(resume=saved, draws=50), bugs2x.run(relaid, data=DATA, resume=saved, draws=50)):
        assert longer.shape == (2, 3050)
        np.testing.assert_array_equal(longer["mu"][:, :3000], before)
    assert not np.isin(longer["mu"][0, 3000:], before[0, :50]).all()
    assert longer.update(10).shape == (2, 3060)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": model_text(SAMPLE.replace("4", "5")), "data": DATA}, "another model"),
        ({"data": DATA | {"y": [0.5, 1.5, 2.1]}}, "other data for y"),
        ({"engine": "stan"}, "--engine jags"),
        ({"chains": 3}, "--chains 2"),
    ],
)
def test_a_run_does_not_go_on_as_another(saved, options, words):
    with pytest.raises(bugs2x.BadInput, match=words):
        bugs2x.run(resume=saved, **options)


def test_the_file_of_a_model_with_a_data_block_is_read_back(tmp_path):
    text = "data {\n x ~ dnorm(0, 1)\n z <- 2 * x\n}\nmodel {\n z ~ dnorm(m, 1)\n m ~ dnorm(0, 1)\n}"
    result = bugs2x.run(text, engine="jags", draws=50, criteria=True, output=tmp_path / "draws.nc")
    assert bugs2x.summary(tmp_path / "draws.nc").criteria().total == result.criteria().total


def test_a_prediction_does_not_take_the_name_of_a_node():
    result = posterior(
        "jags", "y ~ dnorm(m, 100)\nm ~ dnorm(0, 1)\ny.rep ~ dnorm(9, 1)", {"y": 1}, predict="y", draws=200
    )
    assert result.summary()["mean"].round().to_dict() == {"m": 1, "y.rep": 9, "y.rep2": 1}
    assert result.query("y.rep > y.rep2").mean == 1
