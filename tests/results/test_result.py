from pathlib import Path

import arviz_stats
import numpy as np
import pytest
import xarray as xr
from chains import draws_of, normal_chains

from bugs2x.errors import BadInput
from bugs2x.results.result import Result
from bugs2x.results.text import significant


def test_the_table() -> None:
    b = np.full((1, 100, 2, 2), np.nan)
    b[..., 0, 1], b[..., 1, 0] = np.arange(100), 0.1
    header, ramp, constant = str(Result(draws_of({"b": b}))).splitlines()
    assert header == "node    mean     sd  MC error  2.5%  median  97.5%  start  sample  ESS  R-hat"
    assert ramp.split()[:9] == ["b[1,2]", "49.5", "28.87", "9.574", "2", "50", "97", "501", "100"]
    assert constant == "b[2,1]   0.1      0         0   0.1     0.1    0.1    501     100    -      -"


def test_four_significant_digits() -> None:
    numbers = [37 / 256, 12345.6, -0.0, 1.23456e-7, 1e9, np.inf, np.nan]
    assert list(map(significant, numbers)) == ["0.1445", "12350", "0", "1.235e-07", "1e+09", "inf", "-"]


def test_a_selection_narrows_the_summary_but_not_the_draws() -> None:
    b = normal_chains(np.random.default_rng(1), 3, correlation=0.5, draws=2010)
    result = Result(draws_of({"b": b}, selection={"b": np.array([False, True, False])}))
    summary = result.summary()
    assert list(summary.index) == ["b[2]"]
    assert summary.loc["b[2]", "mean"] == pytest.approx(b[..., 1].mean())
    assert summary.loc["b[2]", "MC error"] == pytest.approx(np.sqrt(3 / 8040), rel=0.15)
    assert result["b"].shape == result.to_datatree()["posterior/b"].shape == (4, 2010, 3)


def test_nothing_monitored() -> None:
    assert str(Result(draws_of({}))).split()[-1] == "R-hat"


@pytest.mark.parametrize("name", ["beta.c", "b_dim_0", "chain", "draw", "values"])
def test_the_file(name: str, tmp_path: Path) -> None:
    rng = np.random.default_rng(1)
    values = {"b": normal_chains(rng, 2, 3, draws=50), name: normal_chains(rng, draws=50)}
    Result(draws_of(values, divergent=np.eye(4, 50, dtype=bool))).save(tmp_path / "draws.nc")
    assert [path.name for path in tmp_path.iterdir()] == ["draws.nc"]
    tree = xr.load_datatree(tmp_path / "draws.nc")
    posterior = tree["posterior"].to_dataset()
    np.testing.assert_array_equal(posterior[name].transpose("chain", "draw"), values[name])
    np.testing.assert_array_equal(posterior["b"].sel(b_dim_1=3), values["b"][..., 2])
    assert tree["sample_stats/diverging"].sum() == 4
    assert [posterior.attrs[key] for key in ("engine", "seed", "format_version")] == ["stan", 7, 1]
    assert "b[2, 3]" in arviz_stats.summary(tree).index


def test_a_file_that_cannot_be_written(tmp_path: Path) -> None:
    with pytest.raises(BadInput, match=r"cannot write .*draws\.nc"):
        Result(draws_of({})).save(tmp_path / "absent" / "draws.nc")
