"""Simulated chains, for the tests of diagnostics and results."""

from typing import Any

import numpy as np
from scipy.signal import lfilter

from bugs2x.engines.draws import Draws


def normal_chains(rng: np.random.Generator, *shape: int, correlation: float = 0, draws: int = 1000) -> np.ndarray:
    """Four stationary AR(1) chains whose margins are standard normal."""
    shocks = rng.normal(size=(4, draws, *shape))
    shocks[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], shocks, axis=1)


def draws_of(values: dict[str, Any], **fields: Any) -> Draws:
    arrays = {name: np.asarray(value, float) for name, value in values.items()}
    return Draws("stan", arrays, warmup=500, thin=1, seed=7, seconds=2, cpu_seconds=4, build_seconds=3, **fields)
