"""The keywords that the verbs share, and their checks. What serves them is slower to import, and so is apart."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypedDict

from bugs2x.errors import BadInput, did_you_mean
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


def check_keywords(given: Iterable[str], kind: Any) -> None:
    """Python lets any keyword through `**`, and a misspelt `data` would go unnoticed."""
    for name in given:
        if name not in kind.__optional_keys__:
            raise TypeError(f"unexpected keyword {name!r}. {did_you_mean(name, kind.__optional_keys__)}".strip())


def at_least[Number: (int, float)](option: str, value: Number, least: int) -> Number:
    if not value >= least:
        raise BadInput(f"{option} must be at least {least}")
    return value


def check_max_time(seconds: float | None) -> float | None:
    if seconds is not None and not seconds > 0:
        raise BadInput("--max-time must be a positive number of seconds")
    return seconds
