import numpy as np
import pytest
from arviz_stats.base import array_stats
from chains import draws_of, normal_chains

from bugs2x.engines.diagnostics import diagnose

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("correlation", [-0.3, 0, 0.9, 0.999])
def test_ess_and_rhat_match_arviz(correlation: float) -> None:
    x = normal_chains(np.random.default_rng(1), correlation=correlation, draws=1001)
    values = {"x": x, "heavy": np.exp(5 * x), "count": np.round(x), "scaled": x * [[1], [1], [1], [3]]}
    found = diagnose(draws_of(values))
    np.testing.assert_allclose(found.ess, [array_stats.ess(v, method="bulk") for v in values.values()], rtol=0.03)
    np.testing.assert_allclose(found.rhat, [array_stats.rhat(v, method="rank") for v in values.values()], rtol=1e-3)


def test_doubts_name_the_nodes() -> None:
    b = normal_chains(np.random.default_rng(1), 2, 100)
    b[0, :, 1, 89] += 3
    unmixed, scarce = diagnose(draws_of({"b": b})).doubts
    assert "R-hat is above 1.05 for b[2,90] (1.4" in unmixed
    assert "ESS is below 100 for b[2,90] (" in scarce


def test_constant_undefined_and_unselected_elements_never_count() -> None:
    stuck = np.arange(4.0)[:, None].repeat(1000, axis=1)
    b = np.stack([np.full((4, 1000), np.nan), 1 + stuck * 1e-15, stuck * 1e-16, stuck + np.inf, stuck], axis=-1)
    found = diagnose(draws_of({"b": b}, selection={"b": np.arange(5) < 4}))
    assert (found.nodes, found.doubts, found.min_ess, found.max_rhat) == (["b[2]", "b[3]", "b[4]"], [], np.inf, 1)
    assert len(diagnose(draws_of({"b": b})).doubts) == 2


@pytest.mark.parametrize(("visit", "trusted"), [(60, True), (600, False)])
def test_a_rare_indicator_is_judged_by_its_absolute_error(visit: int, trusted: bool) -> None:
    z = np.zeros((4, 1000))
    z[0, 100 : 100 + visit] = 1
    found = diagnose(draws_of({"z": z}))
    assert found.ess[0] < 100
    assert (not found.doubts) == trusted


def test_infinite_and_missing_draws() -> None:
    x = normal_chains(np.random.default_rng(1))
    found = diagnose(draws_of({"big": np.where(abs(x) > 1, x * np.inf, x), "broken": np.where(x > 1, np.nan, x)}))
    assert found.min_ess > 3000
    assert found.doubts == ["Some draws are not numbers for broken."]


@pytest.mark.parametrize("draws", [1, 3, 4, 5])
def test_very_short_runs_are_doubted(draws: int) -> None:
    assert "too few" in diagnose(draws_of({"x": normal_chains(np.random.default_rng(1), draws=draws)})).doubts[-1]


@pytest.mark.parametrize(("count", "doubts"), [(40, 0), (41, 1)])
def test_divergences(count: int, doubts: int) -> None:
    assert len(diagnose(draws_of({}, divergent=np.arange(4000).reshape(4, -1) < count)).doubts) == doubts
