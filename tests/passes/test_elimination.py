"""Summing out against brute force, on graphs small enough to enumerate."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import EXAMPLES, NA, analysed, assert_mean, model_text, posterior
from scipy.special import logsumexp
from scipy.stats import chisquare, poisson

import bugs2x
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.oracle import Reference
from bugs2x.engines.generation import Generator
from bugs2x.engines.initial import Starts
from bugs2x.passes import prepare

POINTS = ({"a": 0.3, "b": 0.8}, {"a": 0.6, "b": 0.25}, {"a": 0.9, "b": 0.5})
DRAWS = 20_000


def agrees_with_brute_force(statements, data, states, style):
    """`states` has the values that each discrete variable can take."""
    model = analysed(f"a ~ dunif(0, 1)\nb ~ dunif(0, 1)\nseen ~ dnorm(a * b, 1)\n{statements}", data | {"seen": 0.2})
    reference, facts = Reference(model), facts_of(model)
    unknown = {name: np.isnan(facts.values(name)) & facts.defined(name) for name in states}
    combinations = list(product(*(values for name, values in states.items() for _ in range(unknown[name].sum()))))

    def joint(point, combination):
        nodes, values = {name: facts.values(name).copy() for name in states}, iter(combination)
        for name in states:
            nodes[name][unknown[name]] = [next(values) for _ in range(unknown[name].sum())]
        return np.nan_to_num(reference.at(point | nodes).log_density(), nan=-np.inf, neginf=-np.inf)

    logs = np.array([[joint(point, combination) for combination in combinations] for point in POINTS[:2]])
    if np.isneginf(logs).all():
        return
    staged = prepare(model, "stan", style, list(states), tuning={})
    starts = Starts(staged, np.random.default_rng(1))
    summed = [starts.state({name: np.array(v) for name, v in point.items()}).log_density() for point in POINTS[:2]]
    assert np.diff(summed) == pytest.approx(np.diff(logsumexp(logs, axis=1)), abs=1e-9)

    held = {name: np.full((1, DRAWS), value) for name, value in POINTS[0].items()}
    drawn = Generator.of(staged, staged.model.outputs)(held, 1, DRAWS, seed=1)
    rows = np.column_stack([drawn[name][0][:, unknown[name]].reshape(DRAWS, -1) for name in states])
    found, counts = np.unique(rows, axis=0, return_counts=True)
    observed = np.zeros(len(combinations))
    observed[[combinations.index(tuple(row)) for row in found]] = counts
    expected = DRAWS * np.exp(logs[0] - logsumexp(logs[0]))
    assert not observed[expected == 0].any()
    is_common = expected > 10
    pooled = [np.append(values[is_common], values[~is_common].sum() + 10) for values in (observed, expected)]
    assert chisquare(*pooled).pvalue > 1e-5


@st.composite
def networks(draw):
    """Binary nodes, each with up to two earlier parents, and some of them known or seen through noise."""
    n = draw(st.integers(2, 5))
    chances = ("a", "a * {0}", "b + (1 - b) * {0} * {1}", "ifelse({0} == {1}, a, b)", "max({0}, {1}) * b", "p[{0} + 1]")
    lines = ["p[1] <- a * b", "p[2] <- 0.5", "z[1] ~ dbern(a)"]
    for k in range(2, n + 1):
        parents = [f"z[{draw(st.integers(1, k - 1))}]" for _ in range(2)]
        lines += [f"q[{k}] <- {draw(st.sampled_from(chances)).format(*parents)}", f"z[{k}] ~ dbern(q[{k}])"]
    lines.append(f"for (k in 1:{n}) {{ y[k] ~ dnorm(b * z[k] + z[link[k]], 2) }}")
    known = [NA, *(draw(st.sampled_from([NA, NA, NA, 0, 1])) for _ in range(n - 1))]
    links, ys = (draw(st.lists(values, min_size=n, max_size=n)) for values in (st.integers(1, n), st.integers(0, 2)))
    return "\n".join(lines), {"z": known, "link": links, "y": ys}


@settings(max_examples=25, derandomize=True, deadline=None)
@given(networks(), st.sampled_from(["idiomatic", "fast"]))
def test_random_networks(network, style):
    agrees_with_brute_force(*network, {"z": (0, 1)}, style)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0, 0, 1, NA]), min_size=6, max_size=6), st.integers(1, 2), st.booleans())
def test_random_ragged_chains(caught, first, is_fast):
    statements = """for (i in 1:2) {
      z[i, first[i]] <- 1
      for (t in (first[i] + 1):4) { z[i, t] ~ dbern(a * z[i, t - 1] + 0.1 * (i - 1) * (1 - z[i, t - 1])) }
      for (t in first[i]:3) { y[i, t] ~ dbern(b * z[i, t + 1]) }
      total[i] ~ dnorm(z[i, 4], 1)
    }"""
    data = {"first": [1, first], "y": np.reshape(caught, (2, 3)), "total": [0.3, 0.9]}
    if not np.isnan(caught).all():
        agrees_with_brute_force(statements, data, {"z": (0, 1)}, "fast" if is_fast else "idiomatic")


STRUCTURES = {
    "indicators under an indicator": (
        "for (k in 1:2) { w[k] ~ dbern(a)\n"
        "for (i in 1:2) { z[i, k] ~ dbern(w[k] * b)\n y[i, k] ~ dbin(z[i, k] * a, 3) } }",
        {"y": [[0, 0], [2, 0]]},
        {"w": (0, 1), "z": (0, 1)},
    ),
    "a chain under a global index": (
        "m ~ dcat(c(1, 2, 3))\ns[1] ~ dbern(0.5)\nfor (t in 2:4) { s[t] ~ dbern(ifelse(s[t - 1], a, b) / m) }\n"
        "for (t in 1:4) { y[t] ~ dnorm(s[t] * m, 1) }",
        {"y": [0.1, 1.7, 2.2, -0.3]},
        {"m": (1, 2, 3), "s": (0, 1)},
    ),
    "a running total": (
        "S[1] <- 3\nfor (t in 2:4) { n[t] ~ dbin(a, S[t - 1])\n S[t] <- S[t - 1] - n[t]\n y[t] ~ dbin(b, n[t]) }",
        {"y": [NA, 1, 0, 1]},
        {"n": range(4)},
    ),
    "an index that is itself indexed": (
        "k ~ dcat(c(1, 1))\nfor (j in 1:2) { r[j] ~ dcat(c(a, b, 1)) }\ny ~ dnorm(r[k], 1)",
        {"y": 2.6},
        {"k": (1, 2), "r": (1, 2, 3)},
    ),
    "a vector of counts": (
        "n[1:3] ~ dmulti(c(a, b, 1), 2)\nfor (j in 1:3) { y[j] ~ dnorm(n[j], 1) }",
        {"y": [0.2, 1.4, 0.1]},
        {"n": range(3)},
    ),
    "a long observed sum": (
        "for (i in 1:3) { n[i] ~ dbin(a / i, 17 * (i == 1) + 2) }\ntotal ~ sum(n)",
        {"total": 4},
        {"n": range(5)},
    ),
}


@pytest.mark.parametrize("style", ["idiomatic", "fast"])
@pytest.mark.parametrize("name", STRUCTURES)
def test_structures(name, style):
    agrees_with_brute_force(*STRUCTURES[name], style)


def test_both_targets_print_tables_chains_and_plans(target):
    statements, data = ["a ~ dunif(0, 1)", "b ~ dunif(0, 1)"], {}
    for n, name in enumerate(list(STRUCTURES)[:3]):
        text, values, _ = STRUCTURES[name]
        statements.append(text.replace("y[", f"y{n}["))
        data[f"y{n}"] = values["y"]
    assert bugs2x.verify(model_text("\n".join(statements)), to=target, data=data).doubts == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mixture", "log_sum_exp"),
        ("occupancy", "summed out"),
        ("recapture", "forward pass"),
        ("counts", "N_most"),
        ("change", "summed out"),
    ],
)
def test_examples_read_as_their_technique(name, words):
    path = EXAMPLES / "discrete" / name
    assert words in bugs2x.translate(f"{path}.bug", to="stan", data=f"{path}.data.json").code


def test_a_window_widens_until_it_holds_the_posterior():
    """The data suggest a count of about 10, and the prior puts it near 300."""
    text = model_text("m ~ dgamma(30000, 100)\nN ~ dpois(m)\nfor (j in 1:2) { y[j] ~ dbin(0.03, N) }")
    result = bugs2x.run(text, data={"y": [8, 10]}, monitor="N", engine="stan", seed=1)
    assert result.doubts == []
    assert result["N"].mean() == pytest.approx(300.3, abs=1.5)


def test_each_count_has_its_own_window_whatever_its_name():
    statements = """for (i in 1:2) { N[i] ~ dpois(3)\n y[i] ~ dnorm(N[i], 1.0E-6) }
    N.full ~ dnegbin(0.02, 2)\nz ~ dnorm(N.full, 1.0E-12)"""
    result = posterior("auto", statements, {"N": [2, np.nan], "y": [3, 3], "z": 3}, monitor="N,N.full")
    assert not result.doubts
    assert_mean(result["N.full"], 98)
    assert_mean(result["N"], [2, 3])


def test_a_thinned_poisson_count_needs_no_window():
    result = bugs2x.run(model_text("N ~ dpois(5000)\ny ~ dbin(0.2, N)"), data={"y": 900}, seed=1)
    assert result["N"].mean() == pytest.approx(900 + poisson.mean(4000), abs=3)
    assert result["N"].std() == pytest.approx(poisson.std(4000), rel=0.03)


WIDE = "for (j in 1:40) { g[j] ~ dbern(0.5)\n beta[j] ~ dnorm(0, 1) }\ny ~ dnorm(inprod(g, beta), 1)"


def test_stan_refuses_what_is_too_wide_with_the_nodes_and_the_cost():
    with pytest.raises(bugs2x.Unsupported, match=r"g cannot be summed out: that takes 1.1e\+12 terms"):
        bugs2x.translate(model_text(WIDE), to="stan", data={"y": 1.0})


def test_pymc_samples_what_is_too_wide():
    assert 'pm.Bernoulli("g_state"' in bugs2x.translate(model_text(WIDE), to="pymc", data={"y": 1.0}).code
    assert bugs2x.verify(model_text(WIDE), to="pymc", data={"y": 1.0}).doubts == []


def test_jags_starts_an_occupancy_model_with_no_initial_values():
    path = EXAMPLES / "discrete" / "occupancy"
    result = bugs2x.run(f"{path}.bug", data=f"{path}.data.json", engine="jags", seed=1)
    assert result.doubts == []
