"""Reads CODA output: an index of lines `node first last`, and for each chain lines of `iteration value`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def read_coda(index: Path, chains: Sequence[Path]) -> dict[str, NDArray[np.float64]]:
    """Each variable as (chain, draw, *shape up to its largest index), with NaN where nothing is reported."""
    elements: dict[str, list[tuple[int, ...]]] = defaultdict(list)
    rows: dict[str, list[slice]] = defaultdict(list)
    for line in filter(str.strip, index.read_text().splitlines()):
        node, first, last = line.rsplit(maxsplit=2)
        name, _, subscripts = node.rstrip("]").partition("[")
        elements[name].append(tuple(int(subscript) - 1 for subscript in subscripts.split(",") if subscript))
        rows[name].append(slice(int(first) - 1, int(last)))
    values = np.stack([_read_chain(chain) for chain in chains])
    variables = {}
    for name, places in elements.items():
        draws = rows[name][0].stop - rows[name][0].start
        variables[name] = np.full((len(chains), draws, *(max(axis) + 1 for axis in zip(*places))), np.nan)
        by_element = np.moveaxis(variables[name], (0, 1), (-2, -1))
        for place, lines in zip(places, rows[name]):
            by_element[place] = values[:, lines]
    return variables


def _read_chain(file: Path) -> NDArray[np.float64]:
    return np.loadtxt(file.read_text().replace("NA", "nan").splitlines(), usecols=1, ndmin=1)
