"""The table of node statistics, with OpenBUGS's definitions, and ESS and R-hat beside them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bugs2x.engines.diagnostics import Diagnostics
from bugs2x.engines.draws import Draws, Floats
from bugs2x.engines.mixing import blocks
from bugs2x.results.text import fixed, significant, table

QUANTILES = {"2.5%": 0.025, "median": 0.5, "97.5%": 0.975}
STATISTICS = ("mean", "sd", "MC error", *QUANTILES)
FORMATS: dict[str, Callable[[float], str]] = {
    **dict.fromkeys(STATISTICS, significant),
    **dict.fromkeys(("start", "sample", "ESS"), fixed),
    "R-hat": partial(fixed, decimals=3),
}


@dataclass(frozen=True)
class Summary:
    nodes: list[str]
    columns: dict[str, Floats]

    def __str__(self) -> str:
        cells = [map(FORMATS[title], column.tolist()) for title, column in self.columns.items()]
        return table([("node", *self.columns), *zip(self.nodes, *cells)])


def summarise(draws: Draws, diagnostics: Diagnostics) -> Summary:
    nodes, values = draws.elements()
    columns = dict(zip(STATISTICS, np.hstack([_statistics(block) for block in blocks(values)])))
    columns["start"] = np.full(len(nodes), draws.warmup + 1)
    columns["sample"] = np.full(len(nodes), values.shape[1] * values.shape[2])
    return Summary(nodes, columns | {"ESS": diagnostics.ess, "R-hat": diagnostics.rhat})


@np.errstate(all="ignore")
def _statistics(values: Floats) -> Floats:
    size = values.shape[1] * values.shape[2]
    ordered = np.sort(values.reshape(len(values), size), axis=1)
    quantiles = [ordered[:, int(share * size)] for share in QUANTILES.values()]
    # Measured from the median, a constant has a spread of exactly 0.
    offsets = values - ordered[:, size // 2, None, None]
    return np.array([ordered.mean(axis=1), offsets.std(axis=(1, 2)), _batch_means_error(offsets), *quantiles])


def _batch_means_error(values: Floats) -> Floats:
    _, chains, draws = values.shape
    length = math.isqrt(draws)
    count, longer = divmod(draws, length)
    lengths = np.repeat([length, length + 1], [count - longer, longer])
    means = np.add.reduceat(values, lengths.cumsum() - lengths, axis=2) / lengths
    squares = ((means - values.mean(axis=(1, 2), keepdims=True)) ** 2).sum(axis=(1, 2))
    return np.asarray(np.sqrt(length * squares / (count * chains - 1) / (draws * chains)))
