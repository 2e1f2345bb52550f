"""Each rewrite for speed keeps the posterior: the oracle on the rewritten model against the oracle on the user's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import analysed, model_text
from scipy import integrate, stats

import bugs2x
from bugs2x.analysis.oracle import Reference
from bugs2x.engines.initial import Starts
from bugs2x.engines.metric import inverse_metric
from bugs2x.engines.verification import corrections_at
from bugs2x.passes import density_only, prepare
from bugs2x.passes.staging import Stage

RNG = np.random.default_rng(3)
GROUP = np.repeat([1, 2, 3, 4], 10)


def rewritten(statements, data, tuning=None):
    """Checks the fast style at random points, and returns it."""
    model = analysed(statements, data)
    nodes = [name for name, writers in model.writers.items() if writers]
    staged = prepare(model, "stan", "fast", nodes, tuning=tuning or {}, verifiable=True)
    starts, reference, differences = Starts(staged, np.random.default_rng(1)), Reference(model), []
    for _ in range(4):
        state = starts.state({}, spread=0.7)
        state.run(staged.steps[Stage.GENERATED])
        values = {node: state.values(name) for node, name in staged.model.outputs.items()}
        expected = reference.at({node: values[node] for node in nodes}).log_density()
        differences.append(state.log_density() + corrections_at(staged, state, values) - expected)
    assert np.ptp(differences) < 1e-7
    return staged


CONJUGATE = {
    "gamma and Poisson": ("dgamma(s, 2)", "dpois(u[g[i]] * x[i])", RNG.poisson(3, 40)),
    "gamma and exponential": ("dexp(s)", "dexp(u[g[i]] / x[i])", RNG.exponential(1, 40)),
    "gamma and gamma": ("dgamma(2, s)", "dgamma(s, u[g[i]])", RNG.exponential(1, 40)),
    "gamma and normal": ("dchisqr(s)", "dnorm(s, 2 * u[g[i]])", RNG.normal(size=40)),
    "beta and Bernoulli": ("dbeta(s, 2)", "dbern(u[g[i]])", RNG.binomial(1, 0.4, 40)),
    "beta and binomial": ("dbeta(1, s)", "dbin(u[g[i]], 7)", RNG.binomial(7, 0.4, 40)),
    "beta and negative binomial": ("dunif(0, 1)", "dnegbin(u[g[i]], s)", RNG.poisson(3, 40)),
    "normal and normal": ("dnorm(s, s)", "dnorm(s - x[i] * u[g[i]] / 2, s)", RNG.normal(size=40)),
}


@pytest.mark.parametrize("pair", CONJUGATE)
def test_a_conjugate_layer_is_collapsed(pair):
    prior, likelihood, y = CONJUGATE[pair]
    statements = f"s ~ dgamma(3, 2)\nfor (j in 1:4) {{ u[j] ~ {prior} }}\nfor (i in 1:40) {{ y[i] ~ {likelihood} }}"
    assert rewritten(statements, {"y": y, "g": GROUP, "x": RNG.uniform(1, 2, 40)}).parameters == ["s"]


def test_dirichlet_probabilities_are_collapsed():
    statements = """s ~ dgamma(2, 1)\nfor (k in 1:3) { a[k] <- s * exp(k) }\nfor (j in 1:4) { p[j, 1:3] ~ ddirch(a[]) }
    for (i in 1:40) { y[i] ~ dcat(p[g[i], ]) }\nz[1:3] ~ dmulti(p[2, 1:3], 9)"""
    assert rewritten(statements, {"y": RNG.integers(1, 4, 40), "g": GROUP, "z": [0, 4, 5]}).parameters == ["s"]
    assert (
        rewritten(statements.replace("s * exp(k)", "k"), {"y": np.ones(40), "g": GROUP, "z": [0, 4, 5]}).parameters
        == []
    )


EFFECTS = {
    "intercepts": ("u[j, 1] ~ dnorm(b, s)", "u[g[i], 1]"),
    "slopes in a loop": ("for (k in 1:3) { u[j, k] ~ dnorm(b * k * j, s * exp(k)) }", "inprod(u[g[i], ], X[i, ])"),
    "two statements": ("u[j] ~ dnorm(b, s)\n v[j] ~ dnorm(0, 1.0E-10)", "u[g[i]] + v[g[i]] * X[i, 2] * 1000"),
    "precision matrix": ("u[j, 1:2] ~ dmnorm(m[1:2], P[, ])", "u[g[i], 1] - X[i, 2] * u[g[i], 2]"),
    "covariance matrix": ("u[j, 1:2] ~ dmnorm.vcov(m[1:2], P[, ])", "u[g[i], 1] - X[i, 2] * u[g[i], 2]"),
}


@pytest.mark.parametrize("precision", ["t", "t * X[i, 3]", "X[i, 3]", "t^g[i]"])
@pytest.mark.parametrize("effects", EFFECTS)
def test_the_normal_effects_of_a_group_are_collapsed_together(effects, precision):
    prior, effect = EFFECTS[effects]
    statements = f"""b ~ dnorm(0, 1)\ns ~ dgamma(2, 2)\nt ~ dgamma(2, 2)\nm[1] <- b\nm[2] <- s
    P[1:2, 1:2] ~ dwish(I, 3)
    for (j in 1:5) {{ {prior} }}\nfor (i in 1:30) {{ y[i] ~ dnorm({effect} + X[i, 1] * b * s + 2, {precision}) }}"""
    groups = [1] * 14 + [2] * 14 + [3, 5]  # one has no data, and two have fewer data than effects
    data = {"y": [np.nan, *RNG.normal(size=29)], "g": groups, "X": RNG.uniform(1, 2, (30, 3)), "I": np.eye(2)}
    assert set(rewritten(statements, data).parameters) <= {"b", "s", "t", "P"}


def test_a_balanced_mixed_model_and_a_regression_cost_the_same_at_any_size():
    start = "a ~ dnorm(0, 1)\nb ~ dnorm(0, 1)\nt ~ dgamma(2, 2)\nfor (i in 1:N) { for (j in 1:3) { y[i, j] ~ dnorm("
    for rest in ("u[i] + b * j, t) }\n u[i] ~ dnorm(a, t) }", "a + b * x[i] * j, t) } }"):
        sets = ({"N": n, "x": RNG.normal(size=n), "y": RNG.normal(size=(n, 3))} for n in (20, 2000))
        small, large = (density_only(rewritten(start + rest, data)).work for data in sets)
        assert small == large


def test_nested_effects_and_long_predictors_become_vectors_that_keep_their_initial_values():
    statements = """for (k in 1:3) { b[k] ~ dnorm(0, 1) }\nt ~ dgamma(2, 2)\nfor (i in 1:10) { for (j in 1:3) {
    e[i, j] ~ dnorm(0, t)\n y[i, j] ~ dpois(exp(b[1] + b[2] * x[i] - j * b[3] / 2 + e[i, j])) } }"""
    staged = rewritten(statements, {"x": RNG.normal(size=10), "y": RNG.poisson(2, (10, 3))})
    assert "y.design" in staged.stage_of
    hint = RNG.normal(size=(10, 3))
    assert Starts(staged, RNG).find({"e": hint}).values("e.flat") == pytest.approx(hint.ravel(), abs=0.05)


def test_a_model_that_collapses_wholly_gets_independent_draws():
    result = bugs2x.run(model_text("p ~ dbeta(2, 3)\ny ~ dbin(p, 47)"), data={"y": 4}, seed=1)
    assert result.draws.engine == "numpy"
    assert stats.kstest(result["p"].ravel(), stats.beta(6, 46).cdf).pvalue > 1e-3


LIKELIHOODS = {
    "dbern(ilogit(m[i]))": RNG.binomial(1, 0.5, 40),
    "dbin(phi(m[i]), 3)": RNG.binomial(3, 0.5, 40),
    "dpois(exp(m[i]))": RNG.poisson(2, 40),
    "dnorm(m[i], tau)": RNG.normal(1000, 1, 40),
    "dgamma(tau, exp(m[i]))": RNG.exponential(1, 40),
    "dcat(c(exp(m[i]), tau, 1))": RNG.integers(1, 4, 40),
    "dt(m[i], tau, 4)": RNG.integers(0, 2, 40),
}


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    st.sampled_from(list(LIKELIHOODS)),
    st.sampled_from(["b", "u[g[i]]", "b * x[i] + u[g[i]]", "b * u[g[i]]^x[i]"]),
    st.sampled_from(["dnorm(b, tau)", "dt(0, tau, 3)", "dlogis(b, tau)", "dgamma(2, tau)"]),
    st.floats(0, 5),
)
def test_merging_and_centring_keep_generated_models(likelihood, mean, prior, information):
    statements = f"""b ~ dnorm(0, 1)\ntau ~ dgamma(2, 2)\nfor (j in 1:4) {{ u[j] ~ {prior} }}
    for (i in 1:40) {{ m[i] <- {mean}\n y[i] ~ {likelihood} }}"""
    tuning = {"u.information": np.full(4, information), "u.pull": np.arange(4.0) / 9, "u.share": np.ones(())}
    rewritten(statements, {"y": LIKELIHOODS[likelihood], "g": GROUP, "x": np.arange(40) % 2}, tuning)


def test_normal_vectors_enter_by_their_mean_and_scatter():
    statements = """for (k in 1:2) { m[k] ~ dt(0, 1, 3) }\nP[1:2, 1:2] ~ dwish(I, 3)
    for (i in 1:N) { y[i, 1:2] ~ dmnorm(m[], P[, ]) }"""
    work = [rewritten(statements, {"N": n, "y": RNG.normal(size=(n, 2)), "I": np.eye(2)}).work for n in (20, 2000)]
    assert work[0] == work[1]


def test_equal_rows_cost_nothing():
    statements = "for (j in 1:2) { b[j] ~ dnorm(0, 1) }\nfor (i in 1:N) { y[i] ~ dbern(ilogit(b[1] + b[2] * x[i])) }"
    work = [rewritten(statements, {"N": n, "y": np.arange(n) % 2, "x": np.arange(n) % 3}).work for n in (60, 6000)]
    assert work[0] == work[1]


@pytest.mark.parametrize(("cut", "lower", "upper"), [("", -12, 12), ("T(-1, 4)", -1, 4), ("T(4, )", 4, 16)])
def test_quadrature_gives_the_integral_over_an_effect(cut, lower, upper):
    statements = (
        f"s ~ dunif(0, 2)\nfor (i in 1:300) {{ u[i] ~ dnorm(0.3, pow(s, -2)) {cut}\n y[i] ~ dbin(ilogit(u[i]), 2) }}"
    )
    staged = prepare(analysed(statements, {"y": np.arange(300) % 3}), "stan", "fast", ["s"], tuning={"u.points": 96})
    assert staged.parameters == ["s"]

    def exact(s):
        def density(u, y):
            prior = stats.truncnorm.pdf(u, (lower - 0.3) / s, (upper - 0.3) / s, 0.3, s)
            return prior * stats.binom.pmf(y, 2, stats.logistic.cdf(u))

        return 100 * sum(np.log(integrate.quad(density, lower, upper, args=(y,), epsabs=0)[0]) for y in range(3))

    found = [Starts(staged, RNG).state({"s": np.array(s)}).log_density() for s in (0.5, 1.2)]
    assert found[1] - found[0] == pytest.approx(exact(1.2) - exact(0.5), abs=1e-6)


def test_a_few_draws_and_gradients_give_the_covariance_of_a_normal_posterior():
    covariance = np.array([[1, 99], [99, 10_000]])
    positions = RNG.multivariate_normal([0, 0], covariance, (2, 20))
    assert inverse_metric(positions, -positions @ np.linalg.inv(covariance), 10) == pytest.approx(covariance, rel=1e-2)
