"""The shapes of the data against the loops of the model: arrays that lie on their side, and bounds that are missing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bugs2x.analysis.labels import Levels
from bugs2x.analysis.subscripts import Axis, Subscript
from bugs2x.errors import BadInput, dimensions
from bugs2x.reading.data import refilled
from bugs2x.reading.formats.variables import Order, Variable

type Reaches = dict[Axis, dict[str | None, int]]
"""For each axis, how far past each bound the model goes. Under None, how far it goes with numbers alone."""


def reaches_of(subscripts: Sequence[Subscript]) -> Reaches:
    reaches: Reaches = defaultdict(dict)
    for subscript in subscripts:
        if subscript.reach:
            bound, offset = subscript.reach
            reaches[subscript.axis][bound] = max(offset, reaches[subscript.axis].get(bound, offset))
    return dict(reaches)


def turn_upright(reaches: Reaches, variables: dict[str, Variable], order: Order | None) -> Iterator[str]:
    """Changes the arrays whose dimensions fit the model only in reverse, if `order` says how. Yields notes."""
    vectors = {name: variable for name, variable in variables.items() if variable.values.ndim == 1}
    bounds: dict[str | None, float] = {None: 0}
    for bound in {bound for reach in reaches.values() for bound in reach if bound}:
        if bound in variables and variables[bound].values.size == 1:
            bounds[bound] = variables[bound].values.item()
        elif len(sizes := set(implied_sizes(bound, reaches, vectors, {}).values())) == 1:
            bounds[bound] = sizes.pop()
    for name, variable in variables.items():
        shape = variable.values.shape
        axes = [reaches.get((name, axis), {}) for axis in range(len(shape))]
        wanted = [max((bounds[b] + more for b, more in reach.items() if b in bounds), default=0) for reach in axes]
        is_open = any(bound not in bounds for reach in axes for bound in reach)
        fits = all(size == want or (size > want and not (want and is_open)) for size, want in zip(shape, wanted))
        if fits or not all(want in (0, size) for size, want in zip(shape[::-1], wanted)):
            continue
        other = "column" if variable.order == "row" else "row"
        if order is None or not (variable.is_flat or order == other):
            if variable.is_flat:
                how = "say how its values run through that shape, with --order row or --order column"
            else:
                how = f"transpose it, or pass --order {other}, which does so"
            message = f"{name} is {dimensions(shape)}, but the loops of the model suggest {dimensions(shape[::-1])}"
            raise BadInput(message, variable.span, f"if it is transposed, {how}")
        variables[name] = refilled(variable, shape[::-1], order)
        yield f"{name} is read as {dimensions(shape[::-1])}, by {order}s."


def implied_sizes(
    bound: str, reaches: Reaches, variables: Mapping[str, Variable], labels: Mapping[Axis, Levels]
) -> dict[str, int]:
    """What each array of the data says that the bound is, by the words that describe that size."""
    sizes = {}
    for (name, axis), reach in reaches.items():
        if reach.get(bound, -1) < 0:
            continue
        if name in variables and axis < (values := variables[name].values).ndim:
            extent = "length" if values.ndim == 1 else f"number of {('rows', 'columns', 'layers')[min(axis, 2)]}"
            words, size = f"the {extent} of {name}", values.shape[axis]
        elif (name, axis) in labels:
            words, size = f"the number of labels that index {name}", len(labels[name, axis])
        else:
            continue
        sizes[f"{words}, less {reach[bound]}" if reach[bound] else words] = size - reach[bound]
    return sizes


def is_beyond_doubt(bound: str, reaches: Reaches, variables: Mapping[str, Variable]) -> bool:
    """Not if another bound shares an array with it, or if the arrays may be padded with NA."""
    axes = [
        (variables[name].values, axis, reach)
        for (name, axis), reach in reaches.items()
        if bound in reach and name in variables and axis < variables[name].values.ndim
    ]
    if any(reach.keys() - {bound, None} for _, _, reach in axes):
        return False
    arrays = [(values, axis) for values, axis, _ in axes]
    # A short column is padded to the length of the longest in its sheet.
    is_padded = all(np.isnan(np.take(values, [-1], axis)).all() for values, axis in arrays if values.size)
    return not (arrays and is_padded and any(variable.in_columns for variable in variables.values()))
