"""What data, NA and the order of statements mean."""

import numpy as np
import pytest
from models import NA, analysed, assert_mean, log_density, model_text, oracle_at, posterior, roles
from scipy import stats

import bugs2x

NORMAL = stats.norm()
both_dialects = pytest.mark.parametrize("dialect", ["openbugs", "jags"])


@both_dialects
def test_na_is_a_parameter_where_evidence_lies_below_it_and_is_simulated_elsewhere(dialect):
    statements = "for (i in 1:3) { x[i] ~ dnorm(0, 1)\n y[i] ~ dnorm(x[i], 1) }"
    data = {"x": [1, NA, 2], "y": [0.5, 3, NA]}
    assert roles(statements, data, dialect) == {"x": {"observed", "parameter"}, "y": {"observed", "simulated"}}
    found = log_density(statements, data, dialect, x=[NA, 0.7, NA])
    assert found == pytest.approx(NORMAL.logpdf([1, 0.7, 2, -0.5, 2.3]).sum())


def test_data_elements_with_no_relation_are_constants():
    statements = "for (i in 2:3) { y[i] ~ dnorm(y[i - 1], 1) }"
    assert log_density(statements, {"y": [1, 2, 4, 99, NA]}) == pytest.approx(NORMAL.logpdf([1, 2]).sum())


@both_dialects
def test_data_that_the_model_never_uses_are_ignored(dialect):
    assert log_density("y ~ dnorm(0, 1)", {"y": 1, "other": [NA, 2]}, dialect) == pytest.approx(NORMAL.logpdf(1))


def test_one_array_mixes_data_parameters_logical_elements_and_gaps():
    statements = "b[2] ~ dnorm(0, 1)\n b[4] <- b[1] + b[2]\n y ~ dnorm(b[4], 1)"
    state = oracle_at(statements, {"b": [5, NA, NA, NA], "y": 6}, b=[NA, 0.5, NA, NA])
    np.testing.assert_array_equal(state.values("b"), [5, 0.5, NA, 5.5])


@pytest.mark.parametrize("order", [1, -1])
def test_a_node_under_both_arrows_is_a_datum_with_no_jacobian(order):
    statements = "\n".join(["z <- sqrt(y)", "z ~ dnorm(0, 1)"][::order])
    assert log_density(statements, {"y": 4}, "openbugs") == pytest.approx(NORMAL.logpdf(2))


def test_a_data_block_makes_data_and_fills_na():
    text = "data { n <- length(y)\n y[2] <- 2 * y[1] }\n model { for (i in 1:n) { y[i] ~ dnorm(0, 1) } }"
    assert log_density(text, {"y": [0.5, NA]}) == pytest.approx(NORMAL.logpdf([0.5, 1]).sum())


def test_a_draw_in_a_data_block_is_made_once_and_is_the_same_on_every_engine():
    text = "data { z ~ dnorm(0, 1) }\n model { x ~ dnorm(z, 1.0E+12) }"
    jags, pymc, other = (
        posterior(engine, text, draws=20, seed=seed)["x"] for engine, seed in (("jags", 1), ("pymc", 1), ("jags", 2))
    )
    np.testing.assert_allclose([jags, pymc], jags[0, 0], atol=1e-4)
    assert abs(other[0, 0] - jags[0, 0]) > 1e-3


def test_an_observed_node_under_two_equal_statements_counts_once_in_openbugs():
    found = log_density("y ~ dnorm(0, 1)\n y ~ dnorm(0, 1)", {"y": 1}, "openbugs")
    assert found == pytest.approx(NORMAL.logpdf(1))


def test_an_observed_node_under_two_statements_is_an_error_in_jags():
    with pytest.raises(bugs2x.BadInput, match="defined twice"):
        analysed("y ~ dnorm(0, 1)\n y ~ dnorm(0, 1)", {"y": 1}, "jags")


@pytest.mark.parametrize(("dialect", "error"), [("openbugs", bugs2x.Unsupported), ("jags", bugs2x.BadInput)])
def test_a_cycle_of_full_conditionals_is_never_read_as_a_product(dialect, error):
    with pytest.raises(error, match=r"cycle|in terms of each other"):
        analysed("a ~ dnorm(b, 1)\n b ~ dnorm(a, 1)", {}, dialect)


@both_dialects
def test_a_cycle_of_logical_nodes_is_an_error(dialect):
    with pytest.raises(bugs2x.BadInput, match="in terms of each other"):
        analysed("a <- b + 1\n b <- a * 2", {}, dialect)


@both_dialects
def test_a_partly_observed_dmnorm(dialect):
    data = {"y": [1, NA], "m": [0, 0], "P": [[2, 0.5], [0.5, 1]]}
    expected = stats.multivariate_normal([0, 0], np.linalg.inv(data["P"])).logpdf([1, 0.3])
    assert log_density("y[1:2] ~ dmnorm(m[], P[,])", data, dialect, y=[NA, 0.3]) == pytest.approx(expected)


@pytest.mark.parametrize("call", ["dmulti(p[], 2)", "ddirch(p[])"])
def test_other_vectors_cannot_be_partly_observed(call):
    with pytest.raises(bugs2x.Bugs2xError, match="partly observed"):
        analysed(f"y[1:3] ~ {call}", {"y": [NA, 0, NA], "p": [0.2, 0.3, 0.5]})


@pytest.mark.parametrize("call", ["dbern(a)", "dpois(a)", "dnorm(0, a)"])
def test_an_invalid_argument_has_no_density(call):
    assert log_density(f"a ~ dnorm(0, 1)\n y ~ {call}", {"y": 0}, a=-0.2) == -np.inf


def test_initial_values_for_data_logical_nodes_and_unknown_names_change_nothing():
    statements = "m ~ dnorm(0, 1)\n twice <- 2 * m\n y ~ dnorm(m, 1)"
    result = posterior("jags", statements, {"y": 2}, inits={"y": 9, "twice": 9, "absent": 9})
    assert_mean(result["twice"], 2)


def test_data_and_constants_can_be_monitored():
    result = posterior("jags", "c <- 2 * y\n y ~ dnorm(m, 1)\n m ~ dnorm(0, 1)", {"y": 2}, monitor="y,c", draws=10)
    assert (set(result["y"].flat), set(result["c"].flat)) == ({2}, {4})


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("for (t in 2:4) { x[t] <- 2 * x[t - 1] }\n x[1] <- u", [3, 6, 12, 24]),
        ("for (t in 1:3) { x[t] <- 2 * x[t + 1] }\n x[4] <- u", [24, 12, 6, 3]),
        ("for (t in 2:4) { x[t] <- sum(x[1:(t - 1)]) }\n x[1] <- u", [3, 3, 6, 12]),
        ("for (t in 2:4) { x[t] <- z[t] + 1 }\n for (t in 2:4) { z[t] <- 2 * x[t - 1] }\n x[1] <- u", [3, 7, 15, 31]),
        ("for (t in 2:4) { x[t] <- x[parent[t]] + 1 }\n x[1] <- u", [3, 6, 4, 5]),
    ],
    ids=["forwards", "backwards", "a growing prefix", "across loops", "in the order of the data"],
)
def test_recursions(statements, expected):
    state = oracle_at(f"{statements}\n u ~ dnorm(0, 1)", {"parent": [NA, 4, 1, 3]}, u=3)
    assert state.values("x").tolist() == expected


def test_ragged_loops_and_slices():
    statements = """for (j in 1:3) { for (i in s[j]:s[j+1]-1) { x[i] <- j } }
    for (j in 1:2) { total[j] <- sum(x[j:s[j+2]-1]) }"""
    state = oracle_at(statements, {"s": [1, 3, 3, 6]}, "openbugs")
    assert (state.values("x").tolist(), state.values("total").tolist()) == ([1, 1, 3, 3, 3], [2, 10])


def test_a_continuous_index_is_floored_in_openbugs():
    assert oracle_at("k ~ dunif(1, 4)\n a <- v[k]", {"v": [10, 20, 30]}, "openbugs", k=2.9).values("a") == 20


@pytest.mark.parametrize(
    ("text", "corner"),
    [
        ("list(M = structure(.Data = c(1, 2, 3, 4, 5, 6), .Dim = c(2, 3)))", 2),
        ("M <- structure(c(1, 2, 3, 4, 5, 6), .Dim = c(2L, 3L))", 3),
        ("list(M = structure(c(1, 2, 3, 4, 5, 6), .Dim = 2:3))", 3),
    ],
    ids=["a BUGS list", "an R dump", "R's dput"],
)
@both_dialects
def test_the_order_of_an_array_follows_its_file_and_not_the_dialect(tmp_path, text, corner, dialect):
    (tmp_path / "data").write_text(text)
    assert oracle_at("a <- M[1, 2]", tmp_path / "data", dialect).values("a") == corner


def test_an_error_in_one_data_file_stops_everything(tmp_path):
    (tmp_path / "data").write_text("list(y = c(1, 2)")
    with pytest.raises(bugs2x.BadInput):
        bugs2x.check(model_text("for (i in 1:n) { y[i] ~ dnorm(0, 1) }"), data=[{"n": 2}, tmp_path / "data"])


def test_the_deviance_conditions_on_latent_discrete_nodes():
    result = posterior("pymc", "z ~ dbern(0.5)\n y ~ dnorm(z, 1)", {"y": 0.8}, monitor="z,deviance", draws=50)
    assert set(result["z"].flat) == {0, 1}
    np.testing.assert_allclose(result["deviance"], -2 * NORMAL.logpdf(0.8 - result["z"]))


def test_a_cut_with_no_evidence_below_it_is_its_argument():
    result = posterior("pymc", "a ~ dnorm(0, 1)\n b <- cut(a)", {}, "openbugs", draws=10)
    np.testing.assert_array_equal(result["a"], result["b"])
