from collections.abc import Callable

import numpy as np
import pytest
from chains import draws_of, normal_chains
from scipy.special import ndtr

from bugs2x.results.comparison import Comparison
from bugs2x.results.marginals import Named
from bugs2x.results.result import Result

type Transform = Callable[[np.ndarray], np.ndarray]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def cauchy(z: np.ndarray) -> np.ndarray:
    return np.tan(np.pi * (ndtr(z) - 0.5))


def six_digits(x: np.ndarray) -> np.ndarray:
    return np.array([float(f"{value:.6g}") for value in x.flat]).reshape(x.shape)


def compared(**engines: np.ndarray) -> Comparison:
    return Comparison({engine: Result(draws_of({"x": values})) for engine, values in engines.items()}, {})


@pytest.mark.parametrize(("runs", "nodes", "most"), [(300, 1, 3), (20, 40, 0)])
def test_false_alarms_are_rare(runs: int, nodes: int, most: int) -> None:
    rng = np.random.default_rng(1)

    def engine(correlation: float, draws: int) -> np.ndarray:
        z = normal_chains(rng, 3, nodes, correlation=correlation, draws=draws)
        return np.stack([cauchy(z[:, :, 0]), np.round(z[:, :, 1]), z[:, :, 2] > 2], axis=2)

    alarms = sum(not compared(a=engine(0.9, 500), b=engine(-0.2, 250), c=engine(0.3, 250)).agree for _ in range(runs))
    assert alarms <= most


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        pytest.param(lambda z: z / np.sqrt(1.3), lambda z: z * 1.3, id="precision as sd"),
        pytest.param(lambda z: z, lambda z: z + 0.25, id="shift"),
        pytest.param(cauchy, lambda z: 1.5 * cauchy(z), id="heavy tails"),
        pytest.param(lambda z: z, lambda z: (ndtr(z) - 0.5) * np.sqrt(12), id="same mean and sd"),
        pytest.param(lambda z: z > 2.5, lambda z: z > 1.7, id="rare indicator"),
        pytest.param(lambda z: 0 * z + 1, lambda z: 0 * z + 1.001, id="constants"),
    ],
)
def test_differences_are_caught(right: Transform, wrong: Transform) -> None:
    rng = np.random.default_rng(1)
    for _ in range(5):
        assert not compared(a=right(normal_chains(rng, correlation=0.3)), b=wrong(normal_chains(rng))).agree


@pytest.mark.parametrize(
    "node",
    [lambda z: np.round(z) / 3, lambda z: 0 * z + 2 / 3, lambda z: 1e5 + z / 3, lambda z: np.copysign(np.inf, z)],
)
def test_rounding_and_infinities_are_no_difference(node: Transform) -> None:
    rng = np.random.default_rng(1)
    assert compared(jags=six_digits(node(normal_chains(rng))), stan=node(normal_chains(rng))).agree


def test_the_report() -> None:
    same = {"c": np.full((4, 100), 2.5)}
    results = {
        "jags": Result(draws_of(same | {"d": np.ones((4, 100))})),
        "stan": Result(draws_of(same | {"d": np.zeros((4, 100)), "e": np.ones((4, 100))})),
    }
    comparison = Comparison(results, {"pymc": "it cannot cut"})
    assert str(comparison).splitlines() == [
        "node  jags mean  stan mean  jags sd  stan sd",
        "c           2.5        2.5        0        0",
        "d             1          0        0        0  differs",
        "e             -          1        -        0",
        "",
        "engine  build (s)  sampling (s)  smallest ESS  ESS per second",
        "jags          3.0          2.00             -               -",
        "stan          3.0          2.00             -               -",
        "",
        "pymc was skipped: it cannot cut",
        "",
        "jags and stan disagree, by more than Monte Carlo error, on d.",
        "Only one engine reports e.",
    ]
    assert comparison.doubts == ["jags and stan disagree, by more than Monte Carlo error, on d."]


def test_one_engine_gives_no_verdict_but_keeps_its_doubts() -> None:
    comparison = compared(jags=normal_chains(np.random.default_rng(1), correlation=0.999))
    assert "no verdict" in str(comparison)
    assert comparison.doubts[0].startswith("jags: The chains have not converged")


def test_false_alarms_against_the_exact_answer_are_rare() -> None:
    rng = np.random.default_rng(2)
    exact = {"x[1]": Named("dt", 0, 1, 1), "x[2]": Named("dbern", 0.02), "x[3]": Named("dbin", 0.5, 1)}

    def alarms(correlation: float) -> bool:
        z = normal_chains(rng, 3, correlation=correlation, draws=500)
        x = np.stack([cauchy(z[..., 0]), ndtr(z[..., 1]) < 0.02, z[..., 2] > 0], axis=2)
        return not Comparison({"a": Result(draws_of({"x": x}))}, {}, exact).agree

    assert sum(alarms(correlation) for correlation in [0, 0.9] * 150) <= 3


def test_false_alarms_do_not_grow_with_the_nodes() -> None:
    rng = np.random.default_rng(3)
    for _ in range(4):
        assert compared(**{name: normal_chains(rng, 1500, correlation=0.5, draws=200) for name in "ab"}).agree


@pytest.mark.parametrize(
    ("marginal", "wrong"),
    [
        pytest.param(Named("dnorm", 0, 1.2), lambda z: 1.2 * z, id="precision as sd"),
        pytest.param(Named("dbern", 37 / 256), lambda z: ndtr(z) < 9 / 256, id="below 2, for up to 2"),
        pytest.param(Named("dbern", 0.99), lambda z: ndtr(z) < 0.97, id="a rare zero"),
        pytest.param(Named("dbin", 0.5, 8), lambda z: 0 * z + 4, id="stuck"),
    ],
)
def test_differences_from_the_exact_answer_are_caught(marginal: Named, wrong: Transform) -> None:
    result = Result(draws_of({"x": wrong(normal_chains(np.random.default_rng(1)))}))
    comparison = Comparison({"stan": result}, {}, {"x": marginal})
    assert comparison.doubts == ["exact and stan disagree, by more than Monte Carlo error, on x."]


def test_the_odd_one_out_is_named_once() -> None:
    rng = np.random.default_rng(1)
    comparison = compared(a=normal_chains(rng), b=2 * normal_chains(rng), c=normal_chains(rng))
    assert comparison.verdict() == ["b disagrees with a and c, by more than Monte Carlo error, on x."]
    assert comparison.summary().loc["x", ("sd", "b")] == pytest.approx(2, rel=0.05)
