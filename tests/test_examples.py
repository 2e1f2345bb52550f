"""The examples give their known answers on every engine."""

import nbformat
import numpy as np
import pytest
from models import EXAMPLES
from nbclient import NotebookClient
from scipy import stats

import bugs2x

engines = pytest.mark.parametrize("engine", ["jags", "stan", "pymc"])


def assert_near(answer, truth):
    assert abs(answer.mean - truth) < 4.5 * answer.error


@engines
def test_coins(engine):
    assert_near(bugs2x.run(EXAMPLES / "coins/coins.bug", engine=engine, seed=1).query("P2"), 37 / 256)


@engines
def test_repairs(engine):
    # The chance of at most 6 is 0.019, so it takes many draws to put the 2.5% point at 7.
    result = bugs2x.run(EXAMPLES / "coins/repairs.bug", engine=engine, monitor="number,check", draws=10_000, seed=1)
    assert list(result.summary().loc["number", ["2.5%", "median", "97.5%"]]) == [7, 10, 13]
    assert_near(result.query("number >= 10"), stats.gamma.cdf(1000, 40, scale=25))
    assert result["check"].min() == 1


@engines
def test_normal(engine):
    folder = EXAMPLES / "normal"
    inputs = {"data": folder / "normal.data.R", "inits": sorted(folder.glob("normal.inits*.R"))}
    result = bugs2x.run(folder / "normal.bug", **inputs, engine=engine, draws=2500, seed=1)
    # The priors are as good as flat, under which the mean is t with n - 2 degrees of freedom.
    y = result.origin.data["y"]
    n, spread = len(y), np.sqrt(((y - y.mean()) ** 2).sum() / (len(y) - 2))
    mu, new = (stats.t(n - 2, y.mean(), spread * np.sqrt(share)) for share in (1 / n, 1 + 1 / n))
    assert not result.doubts
    assert list(result.summary(hpd=True).loc["mu", ["HPD low", "HPD high"]]) == pytest.approx(
        mu.interval(0.95), abs=0.04
    )
    assert_near(result.query("mu > -0.2"), mu.sf(-0.2))
    assert_near(result.query("y.rep[1] > 1"), new.sf(1))


@pytest.mark.parametrize(
    ("model", "data", "node", "closed_form"),
    [
        ("binomial", {"N": 10, "y": [2, 0, 1, 1, 1]}, "y.next", "BetaBinomial(10, 6, 46)"),
        ("waiting", {"least": 2, "a": 2, "b": 3, "x": [2.5, 4, 2.5, 3, 3]}, "excess.next", "Lomax(shape 7, scale 8)"),
        (
            "variance",
            {"mu": 0, "a": 2, "b": 1, "m": 4, "x": [0, -1, 2, -1, 1]},
            "x.next[4]",
            "Student t(9 df, centre 0, scale 1)",
        ),
    ],
)
def test_conjugate_prediction_on_all_engines(model, data, node, closed_form):
    path = EXAMPLES / f"prediction/{model}.bug"
    comparison = bugs2x.compare(path, data=data | {"n": 5}, engines="jags,stan,pymc", seed=1)
    assert str(comparison.exact[node]) == closed_form
    assert comparison.doubts == []


def test_the_notebook():
    notebook = nbformat.read(EXAMPLES / "prediction/prediction.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": EXAMPLES / "prediction"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {}) for output in outputs]
    assert sum("image/png" in data for data in shown) == 3
    assert any("theta ~ Beta(6, 46)" in data.get("text/html", "") for data in shown)
    assert [float(gap) < 0.025 for gap in outputs[-1].text.split()] == [True] * 3
    assert not any("\x1b" in output.get("text", "") for output in outputs)
