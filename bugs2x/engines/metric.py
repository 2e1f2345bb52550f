"""A metric for NUTS from a pilot's positions and gradients, which needs far fewer draws than positions alone.

For a normal posterior the covariance is the one that solves C cov(gradient) C = cov(position), whatever the draws.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from bugs2x.analysis.model import Array

MOST_DENSE = 400
STEPS = 10
"""Of a typical trajectory, over which Stan's factoring of a dense metric is spread."""


def inverse_metric(positions: Array, gradients: Array, work: float) -> Array | None:
    """Arrays are (chain, draw, dimension), and `work` the rows of one gradient. A vector stands for a diagonal."""
    x, g = (np.concatenate(values - values.mean(axis=1, keepdims=True)) for values in (positions, gradients))
    n, size = x.shape
    with np.errstate(all="ignore"):
        scale = np.sqrt(np.where(g.std(axis=0) > 0, x.std(axis=0) / g.std(axis=0), x.var(axis=0)))
    if not (np.isfinite(scale).all() and scale.all()):
        return None
    if size == 1 or size > min(MOST_DENSE, n / 1.5):
        return np.asarray(scale**2)
    spread, slopes = (values.T @ values / n + 1e-6 * np.eye(size) for values in (x / scale, g * scale))
    root = _function_of(slopes, np.sqrt)
    unroot = np.linalg.inv(root)
    dense = unroot @ _function_of(root @ spread @ root, np.sqrt) @ unroot
    # What lies within the noise of so few draws is taken as no correlation.
    noise = np.sqrt(size / n) / 2
    dense = _function_of(dense, lambda values: np.where(abs(np.log(values)) < noise, 1, values))
    white = _function_of(dense, lambda values: values**-0.5)
    black = np.linalg.inv(white)
    gain = _trajectory(spread, slopes) / _trajectory(white @ spread @ white, black @ slopes @ black)
    gain *= max(1, gain / 3)  # where directions differ this much, trajectories turn back before they cross the widest
    cost = (size**2 + size**3 / (8 * STEPS)) / (2000 + 60 * work)
    matrix = dense * np.outer(scale, scale)
    return np.asarray((matrix + matrix.T) / 2 if gain > 1 + cost else scale**2)


def _function_of(matrix: Array, function: Callable[[Array], Array]) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * function(np.maximum(values, 1e-12)) @ vectors.T)


def _trajectory(spread: Array, slopes: Array) -> float:
    """The steps that it takes: the widest direction over the narrowest."""
    return float(np.sqrt(np.linalg.eigvalsh(spread)[-1] * np.linalg.eigvalsh(slopes)[-1]))
