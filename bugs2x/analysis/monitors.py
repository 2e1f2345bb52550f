"""Which nodes a run reports."""

from __future__ import annotations

import re
from collections.abc import Iterable
from math import prod

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Array, Model
from bugs2x.errors import BadInput, did_you_mean

MOST_ELEMENTS = 50


def listed_names(text: str | Iterable[str]) -> list[str]:
    """`a,b[1,2:3]` as its two items."""
    joined = text if isinstance(text, str) else ",".join(text)
    return [item.strip() for item in re.findall(r"(?:[^,\[]|\[[^\]]*\]?)+", joined) if item.strip()]


def chosen_monitors(model: Model, items: Iterable[str]) -> dict[str, Array | None]:
    """Each variable, with a mask where subscripts pick some of its elements."""
    known = [name for name, variable in model.variables.items() if variable.users]
    monitors: dict[str, Array | None] = {}
    for item in items:
        name, bracket, subscripts = (part.strip() for part in item.partition("["))
        if name not in known:
            raise BadInput(f"--monitor names {name}, which is not in the model", advice=did_you_mean(name, known))
        earlier = monitors.get(name, np.False_)
        is_whole = not bracket or model.data is None or earlier is None
        monitors[name] = None if is_whole else earlier | _mask(item, subscripts, facts_of(model).shape(name))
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


def default_monitors(model: Model) -> tuple[list[str], list[str]]:
    """The unobserved variables that are small enough to list, and the others. With nothing random, the constants."""
    random, facts = Graph.of(model).random(), facts_of(model)
    defined = [name for name, writers in model.writers.items() if writers and model.variables[name].users]
    unknown = [name for name in defined if random.intersection(model.writers[name])] or defined
    small = [name for name in unknown if prod(facts.shape(name)) <= MOST_ELEMENTS]
    return small, [name for name in unknown if name not in small]
