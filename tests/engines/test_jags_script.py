from typing import Any

import numpy as np
import pytest

from bugs2x.engines.jags_script import JagsFailed, run_jags


def run(model: str, monitors: list[str], data: Any = None, inits: Any = ({}, {}), **options: Any) -> Any:
    settings = {"modules": [], "warmup": 100, "draws": 10, "thin": 1, "seed": 1} | options
    return run_jags(f"model {{\n{model}\n}}", data or {}, inits, monitors, **settings)[0]


def test_a_conjugate_posterior() -> None:
    p = run("p ~ dbeta(1, 1)\n y ~ dbin(p, 10)", ["p"], {"y": 3}, [{}] * 3, draws=3000, thin=2)["p"]
    assert p.shape == (3, 3000)
    assert p.mean() == pytest.approx(1 / 3, abs=0.006)


def test_one_seed_gives_one_result_and_chains_differ() -> None:
    first, again, other = (run("x ~ dnorm(0, 1)", ["x"], seed=seed, warmup=0)["x"] for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert len({*first[:, 0], *other[:, 0]}) == 4


def test_axes_gaps_and_infinities() -> None:
    m = np.array([[1, 2, np.nan], [4, np.inf, -1e-7]])
    b = run("b[1, 2] <- m[1, 2]\n for (j in 1:3) { b[2, j] <- m[2, j] }", ["b"], {"m": m, "none": np.zeros(0)})["b"]
    np.testing.assert_array_equal(b[1, 9], [[np.nan, 2, np.nan], m[1]])


def test_each_chain_starts_at_its_own_values() -> None:
    model = "x ~ dunif(-100, 100)\n y ~ dnorm(abs(x), 100)"
    x = run(model, ["x"], {"y": 50}, [{"x": -50}, {"x": 50}], warmup=0)["x"]
    np.testing.assert_allclose(x.mean(axis=1), [-50, 50], atol=1)


def test_variables_may_be_named_like_commands() -> None:
    found = run("chain ~ dnorm(type, 1.0E+8)\n chain.2 <- 2", ["chain", "chain.2"], {"type": 7}, [{"chain": 1}])
    assert {name: round(values.mean()) for name, values in found.items()} == {"chain": 7, "chain.2": 2}


def test_modules_load() -> None:
    assert set(run("x ~ dbetabin(1, 1, 1)", ["x"], modules=["mix"])["x"].flat) == {0, 1}


@pytest.mark.parametrize(
    ("model", "options", "words", "line", "node"),
    [
        ("x ~ dnorm(seed, 1)", {}, "line 2. Unknown variable seed. Either supply", 2, "seed"),
        ("x <- <-", {}, "syntax error", 2, None),
        ("x ~ dunif(2, 3)\n y[2] ~ dunif(x, 4)", {}, "Node inconsistent with parents", None, "y[2]"),
        ("z ~ dnorm(0, 1)", {}, "Variable x not found", None, "x"),
        ("x ~ dnorm(0, 1)", {"modules": ["absent"]}, "absent: file not found", None, None),
    ],
)
def test_failures(model: str, options: Any, words: str, line: int | None, node: str | None) -> None:
    with pytest.raises(JagsFailed, match=words) as caught:
        run(model, ["x"], {"y": [1, 1]}, **options)
    assert (caught.value.line, caught.value.node) == (line, node)
    assert "Unused" not in caught.value.message


@pytest.mark.parametrize(("warmup", "thin"), [(0, 1), (100, 3)])
def test_reports_on_the_way_do_not_change_the_draws(warmup: int, thin: int) -> None:
    model, reports = "x ~ dt(0, 1, 3)\n for (i in 1:300) { y[i] ~ dt(x, 1, 3) }", []
    sizes = {"data": {"y": np.ones(300)}, "warmup": warmup, "draws": 1001, "thin": thin}
    plain, watched = (
        run(model, ["x"], **sizes, **more)["x"] for more in ({}, {"report": reports.append, "report_every": 0.01})
    )
    np.testing.assert_array_equal(plain, watched)
    assert reports
    for values, ends, length in reports:
        np.testing.assert_array_equal(values["x"], plain[:, :length])
        assert len(ends) == 2


def test_initial_values_that_jags_cannot_read_are_not_passed_over() -> None:
    with pytest.raises(JagsFailed, match="syntax error"):
        run("x ~ dnorm(0, 1)", ["x"], inits=["x <- c(1,"])
