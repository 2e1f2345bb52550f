"""The keywords that the verbs share. They are apart from what serves them, which is slower to import."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict

from bugs2x.inputs import Inputs, Names, PathLike


class Requests(TypedDict, total=False):
    """The keywords of `run` and `summary`. Each is also a method of their Result."""

    hpd: bool
    """Add the shortest intervals to the table."""
    level: float
    """The probability of the intervals; 0.95."""
    histograms: bool
    """Add a small histogram to each row."""
    query: str | Iterable[str] | None
    """Expressions in BUGS's syntax, such as `mu > -0.2`."""
    predict: Names
    """Observed nodes to draw anew from the posterior."""
    prior_predict: Names
    """The same from the prior."""
    criteria: bool
    """DIC, WAIC and LOO."""
    plot: PathLike | None
    """A .png, .svg or .pdf file for the densities and traces."""
    coda: PathLike | None
    """The stem, or the folder, of CODA files."""
    csv: PathLike | None
    """A file for the table."""
    draws_csv: PathLike | None
    """A file for the joint draws."""


class RunOptions(Inputs, Requests, total=False):
    pass
