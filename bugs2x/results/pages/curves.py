"""What the report draws of one node, as bytes: a few hundred for each engine, however many draws there are."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import numpy as np

from bugs2x.engines.draws import Floats
from bugs2x.results.marginals import Marginal
from bugs2x.results.text import significant

MOST_BARS, MOST_CHAINS, LAGS = 40, 4, 20
TAIL = 0.002
FINENESS = 4


def curves(runs: Mapping[str, Floats], exact: Marginal | None, points: int) -> dict[str, Any] | None:
    """Each run is (chain, draw). There is nothing to draw of a constant."""
    runs = {column: chains for column, chains in runs.items() if np.isfinite(chains).all()}
    pooled = np.sort(np.concatenate([chains.ravel() for chains in runs.values()] or [np.zeros(1)]))
    if not 1e-6 * np.abs(pooled).max() < np.ptp(pooled) < 1e300:
        return None
    low, high = _window(pooled)
    atoms = _atoms(pooled[(pooled >= low) & (pooled <= high)])
    if atoms is not None:
        edges = np.concatenate([[2 * atoms[0] - atoms[1]], atoms, [2 * atoms[-1] - atoms[-2]]])
        edges = (edges[1:] + edges[:-1]) / 2
        heights = {column: np.histogram(chains, edges)[0] / chains.size for column, chains in runs.items()}
    else:
        edges = np.linspace(low, high, points + 1)
        heights = {column: _density(chains.ravel(), low, high, points) for column, chains in runs.items()}
    # A count's probabilities are shown as a density by way of its smoothed distribution function.
    known = None if exact is None else np.diff(_cdf(exact, edges, smooth=atoms is None))
    top = max(each.max() for each in [*heights.values(), *([] if known is None else [known])]) or 1
    return {
        "range": [low, high],
        "bars": None if atoms is None else list(map(significant, atoms.tolist())),
        "top": round(float(top), 4),
        "exact": None if known is None else _packed(known / top),
        "runs": {
            column: {
                "density": _packed(heights[column] / top),
                "traces": [_packed((_spaced(chain, points) - low) / (high - low)) for chain in chains[:MOST_CHAINS]],
                "lags": _packed((_autocorrelation(chains) + 1) / 2),
            }
            for column, chains in runs.items()
        },
    }


def _window(ordered: Floats) -> tuple[float, float]:
    """Nearly all the draws, but not so much of a heavy tail that the bulk becomes a spike."""
    low, first, last, high = ordered[(np.array([TAIL, 0.1, 0.9, 1 - TAIL]) * (len(ordered) - 1)).astype(int)]
    if last > first:
        low, high = max(low, first - 3 * (last - first)), min(high, last + 3 * (last - first))
    return (float(low), float(high)) if high - low > 1e-5 * abs(high) else (float(ordered[0]), float(ordered[-1]))


def _atoms(ordered: Floats) -> Floats | None:
    """The values of a discrete node, if they are few. Engines round them differently."""
    if ordered[-1] - ordered[0] < MOST_BARS and (ordered == np.rint(ordered)).all():
        return np.arange(ordered[0], ordered[-1] + 1, dtype=float)
    is_new = np.diff(ordered) > 1e-3 * (ordered[-1] - ordered[0])
    atoms = ordered[np.concatenate([[True], is_new])]
    is_discrete = len(np.unique(ordered)) <= min(3 * MOST_BARS, len(ordered) / 10)
    return atoms if is_discrete and 1 < len(atoms) <= MOST_BARS else None


def _density(values: Floats, low: float, high: float, points: int) -> Floats:
    """The probability of each cell: a kernel estimate, reflected at the ends so that a bound stays sharp."""
    cells = points * FINENESS
    shares = np.histogram(values, cells, (low, high))[0] / len(values)
    # The sd of a normal whose densest quarter is as wide, which keeps separate modes apart.
    twentieths = np.quantile(values, np.linspace(0, 1, 21))
    spread = (twentieths[5:] - twentieths[:-5]).min() / 0.64
    least = 0.6 if (values == np.rint(values)).all() else 0
    width = np.clip(max(1.2 * spread * len(values) ** -0.2, least) / (high - low) * cells, FINENESS / 2, cells / 8)
    kernel = np.exp(-0.5 * (np.arange(-int(4 * width), int(4 * width) + 1) / width) ** 2)
    smooth = np.convolve(np.pad(shares, len(kernel) // 2, "symmetric"), kernel / kernel.sum(), "valid")
    return np.asarray(smooth.reshape(points, FINENESS).sum(axis=1))


def _cdf(exact: Marginal, at: Floats, *, smooth: bool) -> Floats:
    cdf = exact.distribution.cdf
    if not (smooth and exact.is_discrete):
        return np.asarray(cdf(at))
    whole, part = np.divmod(at - 0.5, 1)
    return np.asarray((1 - part) * cdf(whole) + part * cdf(whole + 1))


def _spaced(chain: Floats, points: int) -> Floats:
    return chain.take(np.linspace(0, len(chain) - 1, min(len(chain), points * 3 // 2)).astype(int))


def _autocorrelation(chains: Floats) -> Floats:
    centred = chains - chains.mean()
    sums = np.array([np.vdot(centred[:, lag:], centred[:, : max(chains.shape[1] - lag, 0)]) for lag in range(LAGS + 1)])
    return np.asarray(sums / (sums[0] or 1))


def _packed(shares: Floats) -> str:
    return b64encode(np.rint(255 * np.nan_to_num(shares).clip(0, 1)).astype(np.uint8).tobytes()).decode()
