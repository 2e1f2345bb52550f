"""The table of distributions, as the oracle evaluates it."""

import numpy as np
import pytest
from language.distribution_cases import INTERNAL, INTERNAL_JOINTS, JOINTS, SCALARS, TESTED_APART, Scalar
from models import analysed, log_density, value_of
from scipy import stats

from bugs2x.analysis.evaluate import Frame
from bugs2x.analysis.model import Define, Draw
from bugs2x.analysis.oracle import Oracle, Reference
from bugs2x.language.algebra import Counter
from bugs2x.language.distributions import ALIASES, DISTRIBUTIONS
from bugs2x.language.formulas import whole_array
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Number

X = Counter("x")
N_DRAWS = 2000
FALSE_ALARM = 1e-4

each_scalar = pytest.mark.parametrize("case", SCALARS + INTERNAL, ids=str)
# The log link is only ever a term of the density.
WITH_TAILS = [case for case in SCALARS + INTERNAL if case.name != "dpois.log"]
each_with_tails = pytest.mark.parametrize("case", WITH_TAILS, ids=str)
each_joint = pytest.mark.parametrize("case", JOINTS + INTERNAL_JOINTS, ids=str)


def array_named(name, values):
    return whole_array(name, [Number(size) for size in np.shape(values)])


def law_and_oracle(case, **more):
    """The law as a user's call gives it, or straight from the table where only passes make it."""
    data = case.data | more
    statements = [f"sum.{name} <- sum({name})" for name in data]
    if case.entry.only != "internal":
        statements.append(f"y ~ {case.name}({', '.join(case.data)})")
    model = analysed("\n".join(statements), data, case.dialect)
    oracle = Reference(model).at({})
    oracle.rng = np.random.default_rng(1)
    if case.entry.only == "internal":
        return Law(case.name, tuple(array_named(*pair) for pair in case.data.items())), oracle
    return model.of_kind(Draw)[-1].law, oracle


def at(oracle, expr, x):
    return oracle.column(expr, Frame(len(x), {"x": np.asarray(x, float)}))


def follows(draws, cdf, discrete):
    below = cdf(draws - 1) if discrete else cdf(draws)
    uniforms = below + np.random.default_rng(2).uniform(size=draws.size) * (cdf(draws) - below)
    return stats.kstest(uniforms, "uniform").pvalue > FALSE_ALARM


def test_every_distribution_that_a_user_can_name_has_a_case():
    tested = {case.name for case in (*SCALARS, *INTERNAL, *JOINTS, *INTERNAL_JOINTS)} | TESTED_APART
    assert {name for name, entry in DISTRIBUTIONS.items() if entry.only != "internal"} <= tested <= DISTRIBUTIONS.keys()


@each_scalar
def test_density(case):
    law, oracle = law_and_oracle(case)
    x = case.quantiles(0.03, 0.3, 0.47, 0.8, 0.97)
    assert law.distribution.discrete == case.discrete
    for kind in ("logpdf", "logsafe"):
        np.testing.assert_allclose(np.exp(at(oracle, law.apply(kind, X), x)), case.density(x), rtol=1e-5)


@each_with_tails
def test_both_tails_inside_and_outside_the_support(case):
    law, oracle = law_and_oracle(case)
    x = np.concatenate([[-30, -1, 0, 1, 2.5, 30], case.quantiles(0.03, 0.3, 0.5, 0.8, 0.97)])
    np.testing.assert_allclose(np.exp(at(oracle, law.apply("logcdf", X), x)), case.cdf(x), atol=1e-6)
    np.testing.assert_allclose(np.exp(at(oracle, law.apply("logccdf", X), x)), 1 - case.cdf(x), atol=1e-6)


@each_scalar
def test_there_is_no_density_outside_the_support(case):
    law, oracle = law_and_oracle(case)
    x = np.array([-30.0, -1, 30])
    density = np.exp(at(oracle, law.apply("logpdf", X), x))
    np.testing.assert_allclose(density, case.density(x), atol=1e-6)


@each_with_tails
def test_quantiles(case):
    law, oracle = law_and_oracle(case)
    u = [0.031, 0.31, 0.81]
    np.testing.assert_allclose(at(oracle, law.apply("quantile", X), u), case.quantiles(*u), atol=6e-4)


@each_with_tails
def test_generator(case):
    law, oracle = law_and_oracle(case)
    assert follows(at(oracle, law.draw(), np.zeros(N_DRAWS)), case.cdf, case.discrete)


# Each step of inverting these two is a long sum.
@pytest.mark.parametrize(
    "case",
    [pytest.param(c, marks=[pytest.mark.sweep] * (c.name in ("dnt", "dnchisqr"))) for c in WITH_TAILS],
    ids=str,
)
def test_generator_between_bounds(case):
    law, oracle = law_and_oracle(case)
    lower, upper = case.quantiles(0.3, 0.9)
    before, upto = case.cdf(lower - case.discrete), case.cdf(upper)
    draws = at(oracle, law.draw(Number(lower), Number(upper)), np.zeros(200))
    assert lower <= draws.min() <= draws.max() <= upper
    assert follows(draws, lambda x: (case.cdf(x) - before) / (upto - before), case.discrete)


@pytest.mark.parametrize("case", [c for c in SCALARS if not c.discrete], ids=str)
def test_a_sampler_starts_where_there_is_density(case):
    law, oracle = law_and_oracle(case)
    assert case.density(oracle.number(law.formula(law.distribution.start))) > 1e-3


@pytest.mark.parametrize(
    "case",
    [
        Scalar("dgev", (0.5, 2, 0), stats.gumbel_r(0.5, 2).cdf),
        Scalar("dgev", (0.5, 2, -0.3), stats.genextreme(0.3, 0.5, 2).cdf),
        Scalar("dgpar", (0.5, 2, 0), stats.expon(0.5, 2).cdf),
        Scalar("dgpar", (0.5, 2, 0.3), stats.genpareto(0.3, 0.5, 2).cdf),
        Scalar("dtrap", (0, 0, 3, 3), stats.uniform(0, 3).cdf),
        Scalar("dnt", (-6, 4, 30), stats.nct(30, -12, scale=0.5).cdf),
        Scalar("dnt", (0.5, 4, 1.5), stats.nct(1.5, 1, scale=0.5).cdf),
        Scalar("dnchisqr", (2, 60), stats.ncx2(2, 60).cdf),
        Scalar("dnchisqr", (3, 0), stats.chi2(3).cdf),
        Scalar("dgamma", (0.5, 0.1), stats.gamma(0.5, scale=10).cdf),
    ],
    ids=lambda case: f"{case.name}{case.args}",
)
def test_other_regimes(case):
    law, oracle = law_and_oracle(case)
    x = case.quantiles(0.05, 0.4, 0.95)
    np.testing.assert_allclose(np.exp(at(oracle, law.apply("logpdf", X), x)), case.density(x), rtol=1e-4)
    np.testing.assert_allclose(np.exp(at(oracle, law.apply("logcdf", X), x)), case.cdf(x), rtol=1e-4)


@each_joint
def test_joint_density(case):
    law, oracle = law_and_oracle(case, point=case.point)
    found = oracle.number(law.apply("logpdf", array_named("point", case.point)))
    assert found == pytest.approx(case.logpdf(case.point))


@pytest.mark.parametrize("case", [c for c in JOINTS + INTERNAL_JOINTS if c.draw], ids=str)
def test_joint_generator(case):
    law, oracle = law_and_oracle(case, point=case.point)
    into = Define(target=array_named("point", case.point), value=law.draw())
    ((_, ours),) = oracle.results(into, into.value, Frame(N_DRAWS, {}))
    rng = np.random.default_rng(2)
    ours, theirs = ours.reshape(N_DRAWS, -1), case.draw(N_DRAWS, rng).reshape(N_DRAWS, -1)
    for direction in rng.normal(size=(4, case.point.size)):
        assert stats.ks_2samp((ours @ direction).round(9), (theirs @ direction).round(9)).pvalue > FALSE_ALARM


@pytest.mark.parametrize(("alias", "name"), ALIASES.items())
def test_aliases_keep_the_arguments_of_bugs(alias, name):
    case = next(case for case in SCALARS + JOINTS if case.name == name)
    y = case.quantiles(0.4)[0] if isinstance(case, Scalar) else case.point
    expected = np.log(case.density(y)) if isinstance(case, Scalar) else case.logpdf(y)
    assert log_density(f"y ~ {alias}({', '.join(case.data)})", case.data | {"y": y}) == pytest.approx(expected, 1e-5)


def test_dflat_adds_nothing_and_dloglik_adds_its_argument():
    assert log_density("m ~ dflat()\n y ~ dloglik(m)", {"y": 7}, "openbugs", m=-2.5) == -2.5


@pytest.mark.parametrize("name", ["dzero.sum", "dflat.matrix"])
def test_the_priors_that_only_constrain_are_flat(name):
    assert Oracle(analysed("z <- 0")).number(Law(name, (Number(3),)).formula(DISTRIBUTIONS[name].logpdf)) == 0


@pytest.mark.parametrize(
    ("call", "inside", "outside"),
    [("dinterval(t, c(1, 2))", 2, 1), ("dround(t, 0)", 1.4, 1.6), ("dsum(t, -2)", 3, 3.1)],
)
def test_an_observable_function_is_a_constraint_or_a_function(call, inside, outside):
    prior = "t ~ dunif(0, 4)\n"
    assert log_density(f"{prior} y ~ {call}", {"y": 1}, t=inside) == pytest.approx(np.log(1 / 4))
    assert log_density(f"{prior} y ~ {call}", {"y": 1}, t=outside) == -np.inf
    assert Reference(analysed(f"y ~ {call}", {"t": inside})).at({}).values("y") == 1


@pytest.mark.parametrize(
    ("call", "y", "expected"),
    [
        ("dnorm(0, 1) T(40, )", 40.01, stats.truncnorm(40, np.inf).logpdf(40.01)),
        ("dnorm(0, 1) T(-41, -40)", -40.01, stats.truncnorm(-41, -40).logpdf(-40.01)),
        ("dnorm(0, 1) T(40, 41)", 40.01, stats.truncnorm(40, 41).logpdf(40.01)),
        ("dexp(2) T(900, 1000)", 901, np.log(2) - 2),
        ("dpois(2) T(60, )", 61, stats.poisson(2).logpmf(61) - stats.poisson(2).logsf(59)),
    ],
)
def test_truncation_far_in_a_tail(call, y, expected):
    assert log_density(f"y ~ {call}", {"y": y}) == pytest.approx(expected)


@pytest.mark.parametrize("call", ["dpois(0, 0)", "dbin(0, 0, 5)", "dbin(5, 1, 5)", "dbin(0, 0.3, 0)", "dbern(1, 1)"])
def test_a_certain_value_has_probability_one(call):
    assert value_of(call) == pytest.approx(1)
