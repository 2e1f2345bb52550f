"""T(,), C(,) and I(,): what each means on each kind of node, in each dialect."""

import numpy as np
import pytest
from models import NA, analysed, log_density, model_text, roles, simulated
from scipy import stats

import bugs2x

CENSORS = [("openbugs", "C"), ("openbugs", "I")]
TRUNCATES = [("openbugs", "T"), ("jags", "T")]
JAGS_I = [("jags", "I")]
NORMAL = stats.norm()
PARENT = "m ~ dnorm(0, 1)\n"


def each(*cells):
    return pytest.mark.parametrize(("dialect", "kind"), [cell for group in cells for cell in group])


@each(CENSORS, TRUNCATES, JAGS_I)
def test_with_everything_fixed_it_is_a_truncated_prior(dialect, kind):
    statements = f"for (i in 1:1000) {{ x[i] ~ dnorm(0, 1) {kind}(0.5, 2) }}"
    assert roles(statements, {}, dialect) == {"x": {"simulated"}}
    assert stats.kstest(simulated(statements, {}, dialect).values("x"), stats.truncnorm(0.5, 2).cdf).pvalue > 1e-4


@each(CENSORS)
def test_a_censored_node_informs_its_parents_though_it_has_no_children(dialect, kind):
    statements = f"{PARENT} x ~ dnorm(m, 1) {kind}(1, )"
    assert roles(statements, {}, dialect) == {"m": {"parameter"}, "x": {"censored"}}
    assert log_density(statements, {}, dialect, m=0.3, x=1.5) == pytest.approx(NORMAL.logpdf([0.3, 1.2]).sum())
    assert log_density(statements, {}, dialect, m=0.3, x=0.9) == -np.inf


@each(TRUNCATES)
def test_a_truncated_node_is_normalised_and_so_no_evidence(dialect, kind):
    statements = f"{PARENT} x ~ dnorm(m, 1) {kind}(1, )"
    assert roles(statements, {}, dialect) == {"m": {"simulated"}, "x": {"simulated"}}
    found = log_density(f"{statements}\n y ~ dnorm(x, 1)", {"y": 2}, dialect, m=0.3, x=1.5)
    assert found == pytest.approx(NORMAL.logpdf([0.3, 1.2, 0.5]).sum() - NORMAL.logsf(0.7))


@each(CENSORS)
@pytest.mark.parametrize("bound", ["1", "3", "m"], ids=["kept", "broken", "unknown"])
def test_an_observed_node_ignores_its_censoring(dialect, kind, bound):
    found = log_density(f"{PARENT} y ~ dnorm(m, 1) {kind}({bound}, )", {"y": 2}, dialect, m=2.5)
    assert found == pytest.approx(NORMAL.logpdf([2.5, -0.5]).sum())


@each(TRUNCATES)
def test_an_observed_truncated_node_is_normalised(dialect, kind):
    found = log_density(f"{PARENT} y ~ dnorm(m, 1) {kind}(1, 3)", {"y": 2}, dialect, m=0.3)
    assert found == pytest.approx(NORMAL.logpdf([0.3, 1.7]).sum() - np.log(NORMAL.cdf(2.7) - NORMAL.cdf(0.7)))


@each(TRUNCATES, JAGS_I)
def test_a_datum_outside_its_truncation_is_an_error(dialect, kind):
    with pytest.raises(bugs2x.BadInput, match="at least 1"):
        analysed(f"y ~ dnorm(0, 1) {kind}(1, )", {"y": 0.5}, dialect)


@each(TRUNCATES, JAGS_I)
def test_a_datum_with_fixed_arguments_is_normalised(dialect, kind):
    found = log_density(f"y ~ dnorm(0, 1) {kind}(1, )", {"y": 2}, dialect)
    assert found == pytest.approx(NORMAL.logpdf(2) - NORMAL.logsf(1))


@pytest.mark.parametrize("data", [{}, {"y": 2}], ids=["unobserved", "observed"])
def test_jags_refuses_i_with_unknown_arguments(data):
    with pytest.raises(bugs2x.BadInput, match=r"T\("):
        analysed(f"{PARENT} y ~ dnorm(m, 1) I(1, )", data, "jags")


@each(CENSORS)
def test_a_parameter_as_a_one_way_bound_of_censoring_has_no_joint_density(dialect, kind, target):
    statements = f"{PARENT} x ~ dnorm(0, 1) {kind}(m, )\n y ~ dnorm(x, 1)"
    with pytest.raises(bugs2x.Unsupported) as caught:
        bugs2x.translate(model_text(statements), to=target, data={"y": 2}, dialect=dialect)
    assert caught.value.span.line == 3


@each(TRUNCATES, JAGS_I)
def test_a_parameter_as_a_bound_of_truncation_is_constrained_and_reweighted(dialect, kind):
    statements = f"{PARENT} x ~ dnorm(0, 1) {kind}(m, )\n y ~ dnorm(x, 1)"
    found = log_density(statements, {"y": 2}, dialect, m=0.3, x=1.5)
    assert found == pytest.approx(NORMAL.logpdf([0.3, 1.5, 0.5]).sum() - NORMAL.logsf(0.3))
    assert log_density(statements, {"y": 2}, dialect, m=1.6, x=1.5) == -np.inf


@pytest.mark.parametrize("kind", "CIT")
def test_mutual_bounds_in_openbugs_are_the_plain_densities_on_the_ordered_region(kind):
    statements = f"a ~ dnorm(0, 1) {kind}(, b)\n b ~ dnorm(0, 1) {kind}(a, )\n y ~ dnorm(b, 1)"
    found = log_density(statements, {"y": 2}, "openbugs", a=0.3, b=1.5)
    assert found == pytest.approx(NORMAL.logpdf([0.3, 1.5, 0.5]).sum())
    assert log_density(statements, {"y": 2}, "openbugs", a=1.6, b=1.5) == -np.inf


def test_mutual_bounds_in_dunif_are_flat():
    statements = "a ~ dunif(0, b)\n b ~ dunif(a, 9)\n y ~ dnorm(b, 1)"
    assert log_density(statements, {"y": 2}, "openbugs", a=0.3, b=1.5) == pytest.approx(NORMAL.logpdf(0.5))


@pytest.mark.parametrize("kind", "IT")
def test_mutual_bounds_in_jags_are_a_cycle(kind):
    with pytest.raises(bugs2x.BadInput, match="in terms of each other"):
        analysed(f"a ~ dnorm(0, 1) {kind}(, b)\n b ~ dnorm(0, 1) {kind}(a, )", {}, "jags")


@each(TRUNCATES)
def test_bounds_on_a_count_include_their_ends(dialect, kind):
    law = stats.poisson(3)
    found = log_density(f"y ~ dpois(3) {kind}(2, 4)", {"y": 2}, dialect)
    assert found == pytest.approx(law.logpmf(2) - np.log(law.pmf([2, 3, 4]).sum()))


def test_jags_keeps_the_integers_inside_a_fractional_bound():
    law = stats.poisson(3)
    found = log_density("y ~ dpois(3) T(1.5, 4.5)", {"y": 2})
    assert found == pytest.approx(law.logpmf(2) - np.log(law.pmf([2, 3, 4]).sum()))
    assert set(simulated("for (i in 1:200) { y[i] ~ dpois(3) T(1.5, 4.5) }").values("y")) == {2, 3, 4}


def test_one_statement_mixes_observed_and_censored_elements():
    statements = "r ~ dexp(1)\n for (i in 1:2) { t[i] ~ dexp(r) C(end[i], ) }"
    data = {"t": [2, NA], "end": [0, 3]}
    assert roles(statements, data, "openbugs")["t"] == {"observed", "censored"}
    assert log_density(statements, data, "openbugs", r=0.5, t=[NA, 4]) == pytest.approx(-0.5 + 2 * np.log(0.5) - 3)
