import json
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def program():
    return str(Path(sys.executable).with_name("bugs2x"))


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Works in a folder that has `model.bug`, and writes as many data sets as are asked for into `sims/`."""
    (tmp_path / "client/sims").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "client")
    Path("model.bug").write_text(
        "model { for (i in 1:N) { y[i] ~ dt(mu, 1 / sigma^2, 4) }\n mu ~ dnorm(0, 0.01)\n sigma ~ dunif(0, 10) }"
    )

    def data_sets(count):
        names = [f"sims/{n:03}.json" for n in range(count)]
        for n, name in enumerate(names):
            y = np.random.default_rng(n).normal(n % 5, 1, 20 + n % 7)
            Path(name).write_text(json.dumps({"N": len(y), "y": y.tolist()}))
        return names

    return data_sets
