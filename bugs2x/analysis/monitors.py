"""Which nodes a run reports."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from math import prod

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Array, Model
from bugs2x.errors import BadInput, did_you_mean

MOST_ELEMENTS = 50
EVERYTHING = "*"

Monitors = dict[str, Array | None]
"""Each variable, with a mask where only some of its elements are shown."""


def listed_names(text: str | Iterable[str]) -> list[str]:
    """`a,b[1,2:3]` as its two items."""
    joined = text if isinstance(text, str) else ",".join(text)
    return [item.strip() for item in re.findall(r"(?:[^,\[]|\[[^\]]*\]?)+", joined) if item.strip()]


def users_names(model: Model) -> list[str]:
    return [name for name, variable in model.variables.items() if variable.users]


def chosen_monitors(model: Model, items: Iterable[str]) -> Monitors:
    """`*` is every variable that is not wholly fixed by the data."""
    named = [each for item in items for each in (unknown_names(model) if item == EVERYTHING else [item])]
    return selected(named, users_names(model), None if model.data is None else facts_of(model).shape, "the model")


def selected(
    items: Iterable[str], known: Collection[str], shape_of: Callable[[str], tuple[int, ...]] | None, where: str
) -> Monitors:
    """Without shapes, subscripts pick the whole variable."""
    monitors: Monitors = {}
    for item in items:
        name, bracket, subscripts = (part.strip() for part in item.partition("["))
        if name not in known:
            raise BadInput(f"--monitor names {name}, which is not in {where}", advice=did_you_mean(name, known))
        earlier = monitors.get(name, np.False_)
        if not bracket or shape_of is None or earlier is None:
            monitors[name] = None
        else:
            monitors[name] = earlier | _mask(item, subscripts, shape_of(name))
    return monitors


def _mask(item: str, subscripts: str, shape: tuple[int, ...]) -> Array:
    ranges = [
        re.fullmatch(r"\s*(?:(\d+)\s*(?::\s*(\d+))?)?\s*", part) for part in subscripts.removesuffix("]").split(",")
    ]
    ends = [(int(r[1] or 1), int(r[2] or r[1] or size)) for r, size in zip(ranges, shape) if r]
    if not len(ranges) == len(ends) == len(shape) or any(not 1 <= a <= b <= size for (a, b), size in zip(ends, shape)):
        extent = f"it has {' x '.join(map(str, shape))} elements" if shape else "it is a single number"
        raise BadInput(
            f"--monitor cannot take {item}: {extent}", advice="subscripts are numbers, ranges or empty, as in b[1,2:3,]"
        )
    mask = np.zeros(shape, bool)
    mask[tuple(slice(first - 1, last) for first, last in ends)] = True
    return mask


def unknown_names(model: Model) -> list[str]:
    """The variables that have a random element. With nothing random, the constants."""
    random = Graph.of(model).random()
    defined = [name for name in users_names(model) if model.writers[name]]
    return [name for name in defined if random.intersection(model.writers[name])] or defined


def default_monitors(model: Model) -> tuple[list[str], list[str]]:
    """The unobserved variables that are small enough to list, and the others."""
    unknown = unknown_names(model)
    small = [name for name in unknown if prod(facts_of(model).shape(name)) <= MOST_ELEMENTS]
    return small, [name for name in unknown if name not in small]


def with_unshown(model: Model, monitors: Monitors, names: Iterable[str]) -> Monitors:
    """Adds variables whose draws are needed, but which stay out of the table and of the diagnostics."""
    return monitors | {name: np.zeros(facts_of(model).shape(name), bool) for name in names if name not in monitors}
