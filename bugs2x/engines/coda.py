"""Reads CODA output: an index of lines `node first last`, and for each chain lines of `iteration value`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bugs2x import limits
from bugs2x.errors import BadInput, Source, Span

MOST_VALUES = 500_000_000
_ENTRY = re.compile(r'\s*"?([^\s\["]+)(?:\[((?:\d{1,18}(?!\d)|[, ])+)\])?"?\s+(\d{1,18})\s+(\d{1,18})\s*')
_FILE = re.compile(r"(?i)(.*?)(?:index|chain\d+|\d*)\.(?:txt|ind|out)")


def coda_files(path: Path) -> tuple[Path, list[Path]]:
    """The index and the chains, from any one of them, their common stem or their folder.

    OpenBUGS and JAGS write CODAindex.txt and CODAchain1.txt, WinBUGS codaIndex.txt and coda1.txt, or .ind and .out.
    """
    folder = path if path.is_dir() else path.parent
    sets: dict[str, list[Path]] = defaultdict(list)
    for file in sorted(folder.glob("*"), key=lambda file: (len(file.name), file.name)):
        if file.is_file() and (named := _FILE.fullmatch(file.name)):
            sets[named[1].lower()].append(file)
    found = []
    for stem, files in sets.items():
        is_meant = path.is_dir() or path.name in [f.name for f in files] or path.name.lower() in (stem, stem[:-4])
        indices = [file for file in files if file.name.lower().endswith(("index.txt", ".ind"))]
        chains = [file for file in files if re.search(r"(?i)\d\.txt$|\.out$", file.name)]
        found += [(index, [c for c in chains if _belongs(c, index, indices)]) for index in indices if is_meant]
    found = [pair for pair in found if pair[1]]
    found = [(index, chains) for index, chains in found if path in (index, *chains)] or found
    if len(found) > 1:
        raise BadInput(f"{path} has several sets of CODA files", advice=f"name the index of one, such as {found[0][0]}")
    if not found:
        problem = (
            "holds no draws: it is neither netCDF nor part of a set of CODA files"
            if path.exists()
            else "does not exist"
        )
        advice = "CODA output is an index and a file for each chain, side by side: CODAindex.txt, CODAchain1.txt, ..."
        raise BadInput(f"{path} {problem}", advice=advice)
    return found[0]


def _belongs(chain: Path, index: Path, indices: Sequence[Path]) -> bool:
    """Where each chain has an index of its own, the two have one name."""
    return len(indices) == 1 or chain.stem == index.stem


def read_coda(index: Path, chains: Sequence[Path]) -> dict[str, NDArray[np.float64]]:
    """Each variable as (chain, draw, *shape up to its largest index), with NaN where nothing is reported.

    Where some monitors were set later than others, the draws are the last ones, which all have.
    """
    entries = _read_index(index)
    ranges = [lines for elements in entries.values() for lines in elements.values()]
    draws, needed = min(map(len, ranges)), max(lines.stop for lines in ranges)
    values = np.stack([_read_chain(chain, needed, index) for chain in chains])
    variables = {}
    for name, elements in entries.items():
        shape = (len(chains), draws, *(max(axis) + 1 for axis in zip(*elements)))
        limits.AXES.check(len(shape[2:]), f"{name} in {index}")
        if prod(shape) > MOST_VALUES:
            raise BadInput(f"{index} gives {name} an index that is too large")
        variables[name] = np.full(shape, np.nan)
        by_element = np.moveaxis(variables[name], (0, 1), (-2, -1))
        for place, lines in elements.items():
            by_element[place] = values[:, lines.stop - draws : lines.stop]
    return variables


def _read_index(file: Path) -> dict[str, dict[tuple[int, ...], range]]:
    source, entries = Source(str(file), _text(file)), dict[str, dict[tuple[int, ...], range]]()
    for line in re.finditer(r"\S.*", source.text):
        if entry := _ENTRY.fullmatch(line[0]):
            place = tuple(int(subscript) - 1 for subscript in re.findall(r"\d+", entry[2] or ""))
            lines, elements = range(int(entry[3]) - 1, int(entry[4])), entries.setdefault(entry[1], {})
            if lines and min((lines.start, *place)) >= 0 and len(place) == len(next(iter(elements), place)):
                elements[place] = lines
                continue
        advice = "each line has a node, and its first and last line in the files of the chains: b[1] 1 1000"
        raise BadInput("this is not a line of a CODA index", Span(source, *line.span()), advice)
    if not entries:
        raise BadInput(f"{file} lists no nodes")
    return entries


def _read_chain(file: Path, needed: int, index: Path) -> NDArray[np.float64]:
    lines = _text(file).replace("NA", "nan").splitlines()[:needed]
    try:
        values: NDArray[np.float64] = np.loadtxt(lines, usecols=1, ndmin=1) if any(lines) else np.zeros(0)
    except ValueError:
        raise BadInput(f"{file} is not a CODA chain", advice="each line has an iteration and a value") from None
    if len(values) < needed:
        raise BadInput(
            f"{file} has {len(values)} lines, but {index.name} refers to {needed}", advice="was it cut short?"
        )
    return values


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise BadInput(f"cannot read {file}: {error.strerror}") from None
