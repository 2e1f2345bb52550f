"""The table of node statistics, with OpenBUGS's definitions, and ESS and R-hat beside them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bugs2x.engines.diagnostics import Diagnostics
from bugs2x.engines.draws import Draws, Floats
from bugs2x.engines.mixing import blocks
from bugs2x.engines.sparklines import histogram_line
from bugs2x.errors import BadInput, printable
from bugs2x.results.origin import Labels
from bugs2x.results.text import fixed, significant, table

if TYPE_CHECKING:
    import pandas as pd

HISTOGRAM_WIDTH = 14
FORMATS: dict[str, Callable[[float], str]] = {
    **dict.fromkeys(("start", "sample", "ESS"), fixed),
    "R-hat": partial(fixed, decimals=3),
}


@dataclass(frozen=True)
class View:
    """What a table shows."""

    level: float = 0.95
    """The probability of the intervals."""
    hpd: bool = False
    histograms: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise BadInput("--level must lie between 0 and 1", advice="for 90% intervals, write 0.9")

    @property
    def quantiles(self) -> dict[str, float]:
        lower, upper = (round((1 + sign * self.level) / 2, 12) for sign in (-1, 1))
        return {f"{100 * lower:.10g}%": lower, "median": 0.5, f"{100 * upper:.10g}%": upper}


@dataclass(frozen=True)
class Summary:
    nodes: list[str]
    columns: dict[str, Floats]
    labels: Sequence[str] = ()
    """What each node's indices stand for, where the data say so."""
    histograms: Sequence[str] = ()
    title: str = "node"

    def __str__(self) -> str:
        rows = self.rows()
        return table(rows, left=[n for n, title in enumerate(rows[0]) if not n or title not in self.columns])

    def rows(self) -> list[tuple[str, ...]]:
        """As text, with the titles first."""
        cells = {self.title: self.nodes} | ({"label": list(map(printable, self.labels))} if self.labels else {})
        cells |= {title: list(map(FORMATS.get(title, significant), c.tolist())) for title, c in self.columns.items()}
        cells |= {"histogram": list(self.histograms)} if self.histograms else {}
        return [tuple(cells), *zip(*cells.values())]

    def frame(self) -> pd.DataFrame:
        import pandas as pd

        frame = pd.DataFrame(self.columns, index=pd.Index(self.nodes, name="node"))
        return frame.assign(label=self.labels)[["label", *self.columns]] if self.labels else frame


def summarise(draws: Draws, diagnostics: Diagnostics, view: View, labels: Labels, title: str = "node") -> Summary:
    nodes, values = draws.elements()
    size = values.shape[1] * values.shape[2]
    parts, histograms = [], list[str]()
    for block in blocks(values):
        ordered = np.sort(block.reshape(len(block), size), axis=1)
        parts.append(_statistics(block, ordered, view))
        histograms += [histogram_line(row, HISTOGRAM_WIDTH) for row in ordered] if view.histograms else []
    columns = {title: np.concatenate([part[title] for part in parts]) for title in parts[0]}
    columns |= {"start": np.full(len(nodes), draws.warmup + 1), "sample": np.full(len(nodes), size)}
    columns |= {"ESS": diagnostics.ess, "R-hat": diagnostics.rhat}
    words = [_label(node, labels) for node in nodes] if labels else []
    return Summary(nodes, columns, words if any(words) else (), histograms, title)


def _label(node: str, labels: Labels) -> str:
    name, _, subscripts = node.removesuffix("]").partition("[")
    pairs = zip(labels.get(name, ()), subscripts.split(",") if subscripts else ())
    return ", ".join(words[int(index) - 1] for words, index in pairs if words and int(index) <= len(words))


@np.errstate(all="ignore")
def _statistics(values: Floats, ordered: Floats, view: View) -> dict[str, Floats]:
    size = ordered.shape[1]
    # Measured from the median, a constant has a spread of exactly 0.
    offsets = values - ordered[:, size // 2, None, None]
    columns = {"mean": ordered.mean(axis=1), "sd": offsets.std(axis=(1, 2)), "MC error": _batch_means_error(offsets)}
    columns |= {title: ordered[:, min(int(share * size), size - 1)] for title, share in view.quantiles.items()}
    if view.hpd:
        inside = math.ceil(view.level * size - 1e-9) or 1
        widths = ordered[:, inside - 1 :] - ordered[:, : size - inside + 1]
        first, rows = np.where(np.isnan(widths), np.inf, widths).argmin(axis=1), np.arange(len(ordered))
        columns |= {"HPD low": ordered[rows, first], "HPD high": ordered[rows, first + inside - 1]}
    return columns


def _batch_means_error(values: Floats) -> Floats:
    _, chains, draws = values.shape
    length = math.isqrt(draws)
    count, longer = divmod(draws, length)
    lengths = np.repeat([length, length + 1], [count - longer, longer])
    means = np.add.reduceat(values, lengths.cumsum() - lengths, axis=2) / lengths
    squares = ((means - values.mean(axis=(1, 2), keepdims=True)) ** 2).sum(axis=(1, 2))
    return np.asarray(np.sqrt(length * squares / (count * chains - 1) / (draws * chains)))
