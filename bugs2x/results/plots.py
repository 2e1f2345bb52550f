"""Density and trace plots, through ArviZ."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING

import numpy as np

from bugs2x.engines.console import note
from bugs2x.engines.draws import Draws
from bugs2x.errors import BadInput
from bugs2x.results.files import check_ending, writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ENDINGS = (".png", ".svg", ".pdf")
MOST_NODES = 20
WIDTH, ROW_HEIGHT = 10, 1.7


def trace_and_density(draws: Draws) -> Figure:
    """A row for each node that varies, and a line for each chain."""
    import arviz_plots
    import matplotlib.pyplot as plt
    import xarray as xr

    nodes, values = draws.elements()
    varying = [n for n, node in enumerate(values) if np.isfinite(node).all() and np.ptp(node) > 0]
    if not varying:
        raise BadInput("there is nothing to plot: no monitored node has draws that vary")
    if len(varying) > MOST_NODES:
        note(f"The plot shows the first {MOST_NODES} of {len(varying)} nodes. --monitor chooses others.")
    # A space keeps a node that is called `chain` or `draw` apart from those dimensions.
    arrays = {f"{nodes[n]} ": (("chain", "draw"), _typed(values[n])) for n in varying[:MOST_NODES]}
    posterior = xr.Dataset(arrays, {"chain": np.arange(values.shape[1]), "draw": np.arange(values.shape[2])})
    with warnings.catch_warnings(action="ignore"), plt.ioff(), plt.rc_context({"text.parse_math": False}):
        plots = arviz_plots.plot_trace_dist(
            xr.DataTree.from_dict({"posterior": posterior}),
            backend="matplotlib",
            compact=False,
            visuals={"trace": {"linewidth": 0.5, "alpha": 0.7}},
            figure_kwargs={"figsize": (WIDTH, 0.4 + ROW_HEIGHT * len(arrays)), "layout": "constrained"},
        )
    figure: Figure = plots.viz["figure"].item()
    plt.close(figure)
    return figure


def _typed(values: np.ndarray) -> np.ndarray:
    """ArviZ draws a histogram of integers, and a smooth density of anything else."""
    return values.astype(int) if (values == np.rint(values)).all() and np.abs(values).max() < 1e9 else values


def save_plot(figure: Figure, path: str | os.PathLike[str]) -> None:
    check_ending(path, ENDINGS, "a plot")
    with writing(path) as draft:
        figure.savefig(draft, dpi=120)
