"""Traces and histograms in one line of text."""

from __future__ import annotations

import numpy as np

from bugs2x.engines.draws import Floats

LEVELS = " ▁▂▃▄▅▆▇█"
TAIL = 0.005
"""The share of draws at each end that does not set the scale."""


def can_show(encoding: str | None) -> bool:
    return LEVELS.encode(encoding or "ascii", "replace").count(b"?") == 0


def trace_lines(chains: Floats, width: int) -> str:
    """Evenly spaced draws of each chain, all on one scale."""
    chains = np.nan_to_num(chains[: width // 4], posinf=0, neginf=0)
    shown = chains[:, np.linspace(0, chains.shape[1] - 1, width // len(chains) - 1).astype(int)]
    heights = (shown - shown.min()) / (np.ptp(shown) or 1)
    return " ".join(_line(1 + np.rint(chain * (len(LEVELS) - 2))) for chain in heights)


def histogram_line(ordered: Floats, width: int) -> str:
    """Of sorted draws. Whole numbers get equally many values to a bar, so that the bars do not alternate."""
    ordered = ordered[np.isfinite(ordered)]
    if not len(ordered) or ordered[0] == ordered[-1]:
        return ""
    low, high = ordered[[int(TAIL * len(ordered)), -1 - int(TAIL * len(ordered))]]
    if low == high:
        low, high = ordered[[0, -1]]
    if high - low < 1e6 and (ordered == np.rint(ordered)).all():
        step = (high - low) // width + 1
        edges = low - 0.5 + step * np.arange((high - low) // step + 2)
    else:
        edges = np.linspace(low, np.nextafter(high, np.inf), width + 1)
    counts = np.diff(ordered.searchsorted(edges))
    return _line(np.ceil(counts / max(counts.max(), 1) * (len(LEVELS) - 1)))


def _line(levels: Floats) -> str:
    return "".join(LEVELS[level] for level in levels.astype(int).tolist())
