import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from bugs2x.engines import cache, toolchain
from bugs2x.engines.stan_build import build, loaded
from bugs2x.errors import Unsupported

COINS = "generated quantities { int few = binomial_rng(8, 0.5) <= 2; }"
GAMMA = """
data { real<lower=0> shape; }
parameters { real<lower=0> x; }
model { x ~ gamma(shape, 2); }
generated quantities { real p = gamma_cdf(x | shape, 2); real k = modified_bessel_second_kind(1, x); }
"""


def test_a_program_without_parameters() -> None:
    fit = loaded(COINS, gradients=False).sample(fixed_param=True, chains=1, iter_sampling=10_000, seed=1)
    assert fit.stan_variable("few").mean() == pytest.approx(37 / 256, abs=0.015)


def test_a_program_with_gradients_and_special_functions() -> None:
    fit = loaded(GAMMA, gradients=True).sample({"shape": 3}, chains=1, iter_sampling=4000, seed=1, sig_figs=15)
    x = fit.stan_variable("x")
    assert x.mean() == pytest.approx(1.5, abs=0.1)
    np.testing.assert_allclose(fit.stan_variable("p"), stats.gamma.cdf(x, 3, scale=0.5))


@pytest.mark.parametrize("jacobian", [False, True])
def test_log_density_and_gradient(jacobian: bool) -> None:
    row = loaded(GAMMA, gradients=True).log_prob({"x": 2.0}, {"shape": 3}, jacobian=jacobian).to_numpy()[0]
    np.testing.assert_allclose(row, [(2 + jacobian) * np.log(2) - 4, 2 + jacobian - 4], rtol=1e-5)


def test_errors_at_run_time_keep_their_place() -> None:
    with pytest.raises(RuntimeError, match=r"shape is -1.*model\.stan', line 2"):
        loaded(GAMMA, gradients=True).sample({"shape": -1}, chains=1)


def test_a_second_call_builds_and_loads_nothing() -> None:
    executable = build(COINS, gradients=False)
    script = f"""
import sys
from bugs2x.engines.stan_build import build
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and sys.exit("started a process"))
print(build({COINS!r}, gradients=False), "rattler" in sys.modules, "cmdstanpy" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == f"{executable} False False\n"


def test_a_rejected_program_gives_stancs_message() -> None:
    with pytest.raises(Unsupported, match=r"(?s)line 1.*nowhere"):
        build("model { nowhere ~ normal(0, 1); }", gradients=True)


def test_cmdstans_own_build_takes_over(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("CMDSTAN", str(toolchain.cmdstan()))
    monkeypatch.setenv("BUGS2X_CACHE", str(tmp_path))
    monkeypatch.setenv("CCC_OVERRIDE_OPTIONS", "+--an-option-that-breaks-clang")
    assert "few" in loaded(COINS, gradients=False).sample(fixed_param=True, chains=1, iter_sampling=1).column_names
    assert len(list(cache.builds().glob("clang/*/failure.txt"))) == 1
