"""A written program runs without bugs2x, on data that it was not translated with."""

import json
import subprocess
import sys

import numpy as np
from models import NA, assert_mean, model_text

import bugs2x
from bugs2x.engines import stan_build

MODEL = model_text("""
for (i in 1:N) { y[i] ~ dnorm(mu[g[i]], 4) }
for (j in 1:J) { mu[j] ~ dnorm(1, 0.25) }
total <- sum(y[])
""")
FIRST = {"N": 4, "J": 2, "g": [1, 1, 2, 2], "y": [1.5, NA, 3, 4]}
SECOND = {"N": 6, "J": 3, "g": [3, 1, 2, 2, 1, 3], "y": [NA, -1, 0.5, 2, -2, NA]}
MEANS = np.array([(0.25 - 4 * 3) / 8.25, (0.25 + 4 * 2.5) / 8.25, 1])
TOTAL = -0.5 + 2 * MEANS[2]

RUN_MODULE = """
import json, sys
sys.modules["bugs2x"] = None  # importing it is now an error
import numpy as np, pymc as pm
import model
data = json.load(open("second.json"))
posterior = pm.sample(2000, tune=300, chains=1, model=model.build(data), random_seed=1, progressbar=False).posterior
nodes = model.generate({name: chains.values[0] for name, chains in posterior.items()}, data, np.random.default_rng(1))
np.savez("draws.npz", **nodes)
"""


def write(folder, target, name):
    """The program for the first data, and beside it the second data as a user writes them."""
    bugs2x.translate(MODEL, to=target, data=FIRST, output=folder / name)
    y = np.array(SECOND["y"])
    second = SECOND | {"y": np.nan_to_num(y).tolist(), "y_observed": (~np.isnan(y)).astype(int).tolist()}
    assert json.loads((folder / "model.data.json").read_text()).keys() == second.keys()
    (folder / "second.json").write_text(json.dumps(second))
    return folder / name


def test_other_data_give_the_same_text(target):
    first, second = (bugs2x.translate(MODEL, to=target, data=data).code for data in (FIRST, SECOND))
    assert first == second


def test_a_stan_program(tmp_path):
    executable = stan_build.build(write(tmp_path, "stan", "model.stan").read_text(), gradients=True)
    command = [executable, "sample", "num_samples=4000", "data", "file=second.json", "random", "seed=1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    header, *rows = (line for line in (tmp_path / "output.csv").read_text().splitlines() if not line.startswith("#"))
    draws = dict(zip(header.split(","), np.loadtxt(rows, delimiter=",").T))
    assert_mean([np.column_stack([draws[f"mu.{j}"] for j in (1, 2, 3)])], MEANS)
    assert_mean([draws["total"]], TOTAL)


def test_a_pymc_module(tmp_path):
    write(tmp_path, "pymc", "model.py")
    done = subprocess.run([sys.executable, "-c", RUN_MODULE], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with np.load(tmp_path / "draws.npz") as draws:
        assert_mean([draws["mu"]], MEANS)
        assert_mean([draws["y"]], np.nan_to_num(SECOND["y"], nan=MEANS[2]))
        assert_mean([draws["total"]], TOTAL)
