"""OpenBUGS models in the real JAGS, against posteriors that are known exactly."""

import numpy as np
import pytest
from language.distribution_cases import SCALARS
from models import NA, assert_mean, model_text, posterior
from scipy import integrate, stats

import bugs2x

NORMAL = stats.norm()
PATH = {"adj": [2, 1, 3, 2], "num": [1, 2, 1, 0], "w": [1, 1, 2, 2]}


def in_jags(statements, data=None, **options):
    return posterior("jags", statements, data, "openbugs", **options)


def mean_under(density, lower=-10, upper=10):
    x = np.linspace(lower, upper, 20_001)[1:-1]
    return integrate.trapezoid(x * density(x)) / integrate.trapezoid(density(x))


def under_a_normal_prior(likelihood):
    return mean_under(lambda m: NORMAL.pdf(m) * likelihood(m))


@pytest.mark.parametrize(
    ("statements", "data", "likelihood"),
    [
        ("y ~ dnorm(m, 1) C(1, 2)", {}, lambda m: NORMAL.cdf(2 - m) - NORMAL.cdf(1 - m)),
        ("y ~ dnorm(m, 1) I(3, )", {"y": 1}, lambda m: NORMAL.pdf(1 - m)),
        ("y ~ dnorm(m, 1) T(1, )", {"y": 1.2}, lambda m: NORMAL.pdf(1.2 - m) / NORMAL.sf(1 - m)),
        (
            "for (i in 1:2) { y[i] ~ dnorm(m, 1) C(end[i], ) }",
            {"y": [-1, NA], "end": [0, 2]},
            lambda m: NORMAL.pdf(1 + m) * NORMAL.sf(2 - m),
        ),
        ("log(r) <- m\n y ~ dpois(r) C(2, 3)", {}, lambda m: sum(stats.poisson(np.exp(m)).pmf(k) for k in (2, 3))),
        ("z <- sqrt(y)\n z ~ dnorm(m, 1)", {"y": 4}, lambda m: NORMAL.pdf(2 - m)),
        ("l <- -2 * abs(m - 1)\n y ~ dloglik(l)", {"y": 0}, lambda m: np.exp(-2 * abs(m - 1))),
        ("log(r) <- m\n y ~ dpois(r)", {"y": 2.5}, lambda m: np.exp(2.5 * m - np.exp(m))),
        ("y ~ dgumbel(m, 2)", {"y": 3}, lambda m: stats.gumbel_r(m, 2).pdf(3)),
        ("y ~ dgpar(m, 2, 0.3)", {"y": 0.2}, lambda m: stats.genpareto(0.3, m, 2).pdf(0.2)),
        ("logit(p) <- m\n y ~ dgeom(p)", {"y": 3}, lambda m: np.exp(m) / (1 + np.exp(m)) ** 3),
        ("p[1] <- phi(m)\n p[2] <- 0.5\n y ~ dcat(p[])", {"y": 1}, NORMAL.cdf),
        (
            "log(psi) <- m\n y ~ dhyper(2, 1, 5, psi)",
            {"y": 1},
            lambda m: 2 * np.exp(m) / (2 * np.exp(m) + 3),
        ),
        (
            "logit(p) <- m\n n <- x + y\n y ~ dbin(p, n)",
            {"x": 1, "y": 3},
            lambda m: np.exp(3 * m) / (1 + np.exp(m)) ** 4,
        ),
        (
            "mu[1] <- m\n mu[2] <- 0\n y[1:2] ~ dmnorm(mu[], P[,])",
            {"y": [2, NA], "P": [[2, 1], [1, 1]]},
            lambda m: NORMAL.pdf(2 - m),
        ),
        ("b ~ dnorm(0, 1) I(m, )", {}, NORMAL.sf),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_posterior_of_one_parameter(statements, data, likelihood):
    prior = "m ~ dnorm(0, 1) I(, b)" if "I(m, )" in statements else "m ~ dnorm(0, 1)"
    assert_mean(in_jags(f"{prior}\n{statements}", data, monitor="m")["m"], under_a_normal_prior(likelihood))


def test_dflat_is_flat_with_or_without_bounds():
    statements = "a ~ dflat()\n b ~ dflat() T(0, )\n c ~ dflat() T(1, 4)\n x ~ dnorm(a, 1)\n y ~ dnorm(b, 1)"
    result = in_jags(statements, {"x": 1e4, "y": 0})
    assert_mean(np.stack([result[name] for name in "abc"], axis=-1), [1e4, stats.halfnorm.mean(), 2.5])


def test_every_scalar_distribution_of_openbugs_as_a_prior():
    cases = [case for case in SCALARS if case.dialect == "openbugs"]
    statements = "\n".join(f"y.{case.name} ~ {case.name}({', '.join(case.data)})" for case in cases)
    data = {name: value for case in cases for name, value in case.data.items()}
    result = in_jags(statements, data, draws=2000)
    for case in cases:
        points = case.quantiles(0.3, 0.8)
        assert_mean(result[f"y.{case.name}"][..., None] <= points, case.cdf(points))


def test_car_normal_sums_to_zero_and_leaves_an_island_at_zero():
    statements = "S[1:4] ~ car.normal(adj[], w[], num[], 3)\n for (i in 1:4) { y[i] ~ dnorm(S[i], 2) }"
    y = np.array([2, 0.5, -1, 7])
    draws = in_jags(statements, PATH | {"y": y})["S"]
    precision = 3 * np.array([[1, -1, 0], [-1, 3, -2], [0, -2, 2]]) + 2 * np.eye(3)
    covariance = np.linalg.inv(precision) - 1 / 6
    assert_mean(draws, [*covariance @ (2 * y[:3]), 0])
    assert_mean((draws[..., :3] - covariance @ (2 * y[:3])) ** 2, np.diag(covariance))


def test_mutual_bounds_with_nothing_between_the_ends():
    statements = """x[1] ~ dnorm(0, 1) I(, x[2])
    for (k in 2:(n - 1)) { x[k] ~ dnorm(0, 1) I(x[k - 1], x[k + 1]) }
    x[n] ~ dnorm(0, 1) I(x[n - 1], )"""
    assert_mean(in_jags(statements, {"n": 2}, monitor="x")["x"], np.array([-1, 1]) / np.sqrt(np.pi))


def test_car_proper():
    statements = "S[1:3] ~ car.proper(mu[], C[], adj[], num[], M[], 4, 0.6)"
    data = {"mu": [1, 2, 3], "C": [1, 0.5, 0.5, 1], "adj": [2, 1, 3, 2], "num": [1, 2, 1], "M": [1, 0.5, 1]}
    weights = np.array([[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]])
    residuals = in_jags(statements, data)["S"] - data["mu"]
    assert_mean(residuals[..., :1] * residuals, (np.linalg.inv(np.eye(3) - 0.6 * weights) * data["M"])[0] / 4)


def test_a_partly_observed_dmnorm_leaves_its_precision_conjugate():
    statements = """for (i in 1:3) { y[i, 1:2] ~ dmnorm(mu[], P[,]) }
    P[1:2, 1:2] ~ dwish(R[,], 12)
    V[1:2, 1:2] <- inverse(P[,])"""
    result = in_jags(statements, {"y": [[1, 2], [2, NA], [-3, NA]], "mu": [0, 0], "R": np.eye(2)})
    assert_mean(result["V"][..., 0, 0], (1 + 14) / (12 + 3 - 3))


def test_names_that_jags_reserves_and_a_cut_that_changes_nothing():
    result = in_jags("var ~ dnorm(3, 1.0E+12)\n data <- cut(var)\n model <- data + 1", draws=4)
    np.testing.assert_allclose([result[name][0, 0] for name in ("var", "data", "model")], [3, 3, 4], atol=1e-4)


def test_a_jags_model_stays_as_it_is():
    text = model_text("# a comment\n  x ~ dnorm(0, 1/4)")
    assert bugs2x.translate(text, to="jags", data={}).code == text


@pytest.mark.parametrize(
    ("statements", "data"),
    [
        ("n <- 1\n for (i in 1:n) { y[i] ~ dnorm(m, 1) }", {"y": [2]}),
        ("z <- sqrt(y)\n z ~ dnorm(m, 1)", {"y": 4}),
        ("y ~ dmnorm(c(m, 0), P)", {"y": [2, NA], "P": [[2, 1], [1, 1]]}),
    ],
    ids=["a computed loop bound", "computed data", "a partly observed vector"],
)
def test_a_jags_model_that_jags_would_refuse_is_mended(statements, data):
    assert_mean(posterior("jags", f"m ~ dnorm(0, 1)\n{statements}", data)["m"], 1)


def test_data_and_initial_values_are_written_in_the_order_of_r(tmp_path):
    (tmp_path / "data.txt").write_text("list(y = structure(.Data = c(1, 2, NA, 4), .Dim = c(2, 2)))")
    statements = "m ~ dnorm(0, 1)\n for (i in 1:2) { for (j in 1:2) { y[i, j] ~ dnorm(m, 1) C(5, ) } }"
    bugs2x.translate(
        model_text(statements), to="jags", data=tmp_path / "data.txt", inits={"m": 3}, output=tmp_path / "out.bug"
    )
    assert '"y" <- structure(c(1, NA, 2, 4), .Dim = c(2L, 2L))' in (tmp_path / "out.data.R").read_text()
    assert (tmp_path / "out.inits1.R").read_text().splitlines() == [
        '"m" <- 3',
        '"y" <- structure(c(NA, 6, NA, NA), .Dim = c(2L, 2L))',
    ]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("y ~ dnorm(b, 1)\n b <- cut(m)", "cut"),
        ("x ~ dnorm(0, 1) I(m, )\n y ~ dnorm(x, 1)", "unknown bound of x"),
        ("a <- integral(F(x), 0, m, 1.0E-6)\n F(x) <- x", "integral"),
        ("x ~ dstable(1.5, 0, m, 1)", "dstable"),
    ],
)
def test_what_jags_cannot_express_is_refused_by_name(statement, words):
    with pytest.raises(bugs2x.Unsupported, match=words) as caught:
        bugs2x.translate(model_text(f"m ~ dnorm(0, 1)\n{statement}"), to="jags", data={"y": 1}, dialect="openbugs")
    assert caught.value.span.line >= 3


def test_an_error_of_jags_points_at_the_users_line():
    with pytest.raises(bugs2x.Unsupported, match="JAGS stopped") as caught:
        in_jags("a ~ dgeom(0.5)\n b <- -a\n c <- sqrt(b)")
    assert caught.value.span.line == 4
