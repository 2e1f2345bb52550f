"""The priors of GeoBUGS, on a path of three areas, a pair, and an island."""

import numpy as np
import pytest
from models import log_density, posterior, simulated
from scipy import special, stats

MAP = {"adj": [2, 1, 3, 2, 5, 4], "num": [1, 2, 1, 1, 1, 0], "w": [1, 1, 2, 2, 3, 3]}
RANK = 3
"""Six areas in three pieces."""
FIELD = np.array([0.3, -0.5, 1.0, -0.2, -0.6, 0])
STEPS, WEIGHTS = FIELD[[0, 1, 3]] - FIELD[[1, 2, 4]], np.array([1, 2, 3])

SITES = {"mu": [1, 2, 3], "x": [0, 1, 0], "y": [0, 0, 2], "S": [0.5, 2.2, 2.0]}
DISTANCES = np.sqrt([[0, 1, 4], [1, 0, 5], [4, 5, 0]])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("car.normal", RANK / 2 * np.log(4) - 4 / 2 * WEIGHTS @ STEPS**2),
        ("car.l1", RANK * np.log(4) - 4 * WEIGHTS @ abs(STEPS)),
    ],
)
def test_intrinsic_priors(name, expected):
    statements = f"S[1:6] ~ {name}(adj[], w[], num[], 4)"
    assert log_density(statements, MAP | {"S": FIELD}, "openbugs") == pytest.approx(expected)


def test_mv_car():
    omega, steps = np.array([[2, 0.5], [0.5, 1]]), np.stack([STEPS, -2 * STEPS])
    data = MAP | {"S": np.stack([FIELD, -2 * FIELD]), "Omega": omega}
    expected = RANK / 2 * np.log(1.75) - WEIGHTS @ np.diag(steps.T @ omega @ steps) / 2
    assert log_density("S[1:2, 1:6] ~ mv.car(adj[], w[], num[], Omega[,])", data, "openbugs") == pytest.approx(expected)


def test_one_constraint_covers_the_whole_map_and_an_island_is_zero():
    statements = "S[1:6] ~ car.normal(adj[], w[], num[], 4)\n for (i in 1:6) { y[i] ~ dnorm(S[i], 9) }"
    draws = posterior("stan", statements, MAP | {"y": [2, 2, 2, -3, -3, 5]}, "openbugs", draws=300)["S"]
    np.testing.assert_allclose(draws.sum(axis=-1), 0, atol=1e-6)
    np.testing.assert_array_equal(draws[..., 5], 0)
    np.testing.assert_allclose(draws.mean(axis=(0, 1))[:5], [2, 2, 2, -3, -3], atol=0.1)


def test_car_proper():
    weights, sizes = np.array([[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]]), [1, 0.5, 1]
    data = SITES | {"C": [1, 0.5, 0.5, 1], "adj": [2, 1, 3, 2], "num": [1, 2, 1], "M": sizes}
    covariance = np.linalg.inv(np.eye(3) - 0.6 * weights) @ np.diag(sizes) / 4
    found = log_density("S[1:3] ~ car.proper(mu[], C[], adj[], num[], M[], 4, 0.6)", data, "openbugs")
    assert found == pytest.approx(stats.multivariate_normal(SITES["mu"], covariance).logpdf(SITES["S"]))


def disc(u):
    return 2 / np.pi * (np.arccos(u) - u * np.sqrt(1 - u**2))


@pytest.mark.parametrize(
    ("call", "correlation"),
    [
        ("exp(mu[], x[], y[], 4, 0.7, 1.5)", lambda d: np.exp(-((0.7 * d) ** 1.5))),
        ("disc(mu[], x[], y[], 4, 2.1)", lambda d: disc(np.minimum(d / 2.1, 1))),
        ("matern(mu[], x[], y[], 4, 0.7, 2.9)", lambda d: 2 * (0.7 * d / 2) ** 2 * special.kv(2, 0.7 * d)),
    ],
)
def test_gaussian_fields(call, correlation):
    covariance = np.where(DISTANCES > 0, correlation(DISTANCES + np.eye(3)), 1) / 4
    expected = stats.multivariate_normal(SITES["mu"], covariance).logpdf(SITES["S"])
    assert log_density(f"S[1:3] ~ spatial.{call}", SITES, "openbugs") == pytest.approx(expected)


@pytest.mark.parametrize(
    "call", ["P[i, 1] ~ spatial.unipred(m[1], u[1], v[1], S[])", "P[i, 1:2] ~ spatial.pred(m[], u[], v[], S[])"]
)
def test_kriging(call):
    statements = f"S[1:3] ~ spatial.exp(mu[], x[], y[], 4, 0.7, 1)\n for (i in 1:1000) {{ {call} }}"
    draws = simulated(statements, SITES | {"m": [5, 6], "u": [1, 2], "v": [2, 2]}, "openbugs").values("P")[:, 0]
    cross = np.exp(-0.7 * np.sqrt([5, 4, 1]))
    gain = np.linalg.solve(np.exp(-0.7 * DISTANCES), cross)
    law = stats.norm(5 + gain @ np.subtract(SITES["S"], SITES["mu"]), np.sqrt((1 - gain @ cross) / 4))
    assert stats.kstest(draws, law.cdf).pvalue > 1e-4
