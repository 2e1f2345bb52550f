import pytest
from models import NA, analysed

from bugs2x.analysis import analyse
from bugs2x.analysis.lints import lints
from bugs2x.errors import Source

SAMPLE = "for (i in 1:N) { y[i] ~ dnorm(mu, tau) }\n mu ~ dnorm(0, 1.0E-6)\n tau ~ dgamma(0.001, 0.001)"


def warnings(statements, data=None, dialect="jags"):
    model = analysed(statements, data, dialect)
    return lints(model, [name for name in data or {} if name not in model.variables])


def test_a_warning_has_a_place_a_caret_and_advice():
    assert warnings("sigma ~ dunif(0, 5)\ny ~ dnorm(0, sigma)", {"y": 1}) == [
        "model.bug:3:14: warning: dnorm takes a precision, but sigma looks like a standard deviation\n"
        " 3 | y ~ dnorm(0, sigma)\n"
        "   |              ^^^^^\n"
        "  help: define tau <- pow(sigma, -2), and pass tau in place of sigma"
    ]


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        ("y ~ dnorm(0, sd.y)\n sd.y ~ dexp(1)", "sd.y looks like a standard deviation"),
        ("y ~ dt(0, obsSD[1], 4)\n obsSD[1] ~ dunif(0, 9)", "obsSD[1] looks like a standard deviation"),
        ("y ~ dlnorm(0, s)\n s <- 1 / sqrt(t)\n t ~ dgamma(1, 1)", "s looks like a standard deviation"),
        ("y ~ dnorm(0, sigma^2)\n sigma ~ dunif(0, 9)", "sigma^2 looks like a variance"),
        ("y ~ dnorm(0, v)\n v <- sigma * sigma\n sigma ~ dunif(0, 9)", "v looks like a variance"),
        ("y ~ dnorm(b, 1)\n b ~ dnorm(0, 10000)", "the prior of b has an sd of only 0.01"),
    ],
)
def test_an_sd_where_a_precision_belongs(statements, words):
    (warning,) = warnings(statements, {"y": 1})
    assert words in warning


@pytest.mark.parametrize(
    "statements",
    [
        "y ~ dnorm(0, tau)\n tau <- pow(sigma, -2)\n sigma ~ dunif(0, 9)",
        "y ~ dnorm(0, 1 / sigma^2)\n sigma ~ dunif(0, 9)",
        "y ~ dnorm(0, inv.sigma)\n inv.sigma ~ dunif(0, 9)",
        "y ~ dnorm(0, sigma)\n sigma ~ dgamma(0.001, 0.001)",
        "y ~ dnorm(0, sigma)\n sigma ~ dexp(1)\n spread <- 1 / sqrt(sigma)",
        "y ~ dnorm(0, sigma)\n sigma <- 1 / v\n v ~ dexp(1)",
        "y ~ dnorm(0, seed)\n seed ~ dexp(1)",
        "y ~ dnorm(b, 10000)\n b ~ dnorm(0, 4)",
    ],
)
def test_a_precision_under_any_name_passes(statements):
    assert warnings(statements, {"y": 1}) == []


@pytest.mark.parametrize(
    ("values", "read", "meant"),
    [("1:n-1", "(1:n)-1", "1:(n-1)"), ("k + 1:n", "k + (1:n)", "(k + 1):n"), ("1:v[1]+k", "(1:v[1])+k", "1:(v[1]+k)")],
)
def test_a_range_that_jags_shifts(values, read, meant):
    statements = f"for (i in {values}) {{ x[i + 1] <- n + k + v[1] }}"
    (warning,) = warnings(statements, {"n": 3, "k": 1, "v": [2, 2]})
    assert f"JAGS reads {values} as {read}" in warning
    assert f"write {meant}," in warning


@pytest.mark.parametrize(("values", "dialect"), [("1:(n-1)", "jags"), ("(1:n)-1", "jags"), ("1:n-1", "openbugs")])
def test_a_range_that_means_what_it_says_passes(values, dialect):
    assert warnings(f"for (i in {values}) {{ x[i + 1] <- i }}", {"n": 3}, dialect) == []


def test_data_that_nothing_uses():
    found = warnings(SAMPLE, {"N": 2, "y": [1, 2], "age": [3, 4], "M": 1})
    assert found == ["warning: the model does not use age, M from the data"]


def test_a_tolerance_counts_as_used():
    assert warnings("F(x) <- x\n a <- integral(F(x), 0, 1, tol)", {"tol": 1e-6}, "openbugs") == []


def test_a_response_without_data():
    (warning,) = warnings(SAMPLE, {"N": 2})
    assert warning.startswith("model.bug:2:18: warning: y has no data")


def test_a_response_whose_data_have_another_name():
    (warning,) = warnings(SAMPLE, {"N": 2, "Y": [1, 2]})
    assert "y has no data" in warning
    assert "the data have Y" in warning


@pytest.mark.parametrize(
    ("statements", "data"),
    [
        (f"{SAMPLE}\n y.new ~ dnorm(mu, tau)", {"N": 2, "y": [1, 2]}),
        (SAMPLE, {"N": 2, "y": [NA, NA]}),
        ("p ~ dbeta(2, 3)\n for (i in 1:N) { y[i] ~ dbin(p, 8) }", {"N": 2}),
    ],
    ids=["a prediction", "NA on purpose", "a forward simulation"],
)
def test_a_node_that_is_meant_to_be_simulated_passes(statements, data):
    assert warnings(statements, data) == []


def test_without_data_no_node_lacks_them():
    assert lints(analyse(Source("model.bug", f"model {{ {SAMPLE} }}"), None), []) == []
