"""Draws and tables in the formats that other programs read: CODA and CSV."""

from __future__ import annotations

import csv
import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from bugs2x.engines.draws import Draws
from bugs2x.errors import BadInput
from bugs2x.results.files import writing, writing_all
from bugs2x.results.summary import Summary


def coda_paths(stem: str | os.PathLike[str], chains: int) -> list[Path]:
    """The index and the chains, named as OpenBUGS names them. A stem that is a folder puts them inside it."""
    start = os.path.join(stem, "") if Path(stem).is_dir() else os.fspath(stem)
    if os.path.exists(surplus := f"{start}CODAchain{chains + 1}.txt"):
        advice = "delete that run's files, or choose another stem"
        raise BadInput(f"{surplus} is from a run with more chains, and would be read as part of this one", None, advice)
    return [Path(f"{start}CODA{part}.txt") for part in ("index", *(f"chain{n + 1}" for n in range(chains)))]


def write_coda(draws: Draws, stem: str | os.PathLike[str]) -> list[Path]:
    nodes, values = draws.elements()
    _, chains, length = values.shape
    paths = coda_paths(stem, chains)
    iterations = [draws.warmup + 1 + n * draws.thin for n in range(length)]
    with writing_all(paths) as (index, *chain_files):
        index.write_text("".join(f"{node}\t{n * length + 1}\t{(n + 1) * length}\n" for n, node in enumerate(nodes)))
        for draft, chain in zip(chain_files, values.swapaxes(0, 1)):
            with draft.open("w") as file:
                for node in chain:
                    file.writelines(f"{n}\t{number_text(value)}\n" for n, value in zip(iterations, node.tolist()))
    return paths


def write_table(summaries: Sequence[Summary], path: str | os.PathLike[str]) -> None:
    """Summaries with the same columns, one below the other, with all their digits."""
    has_labels = any(summary.labels for summary in summaries)
    rows: list[Iterable[str]] = [["node", *["label"] * has_labels, *summaries[0].columns]]
    for summary in summaries:
        for n, node in enumerate(summary.nodes):
            words = [node, summary.labels[n] if summary.labels else ""][: 1 + has_labels]
            rows.append([*map(inert, words), *(number_text(float(column[n])) for column in summary.columns.values())])
    write_rows(path, rows)


def write_joint(draws: Draws, path: str | os.PathLike[str]) -> None:
    """A row for each draw, and a column for each node. The first two columns have names that no node can have."""
    nodes, values = draws.elements()

    def rows() -> Iterable[Iterable[str]]:
        yield [".chain", ".iteration", *map(inert, nodes)]
        for chain, rows in enumerate(values.transpose(1, 2, 0), 1):
            yield from ([str(chain), str(n), *map(number_text, row.tolist())] for n, row in enumerate(rows, 1))

    write_rows(path, rows())


def write_rows(path: str | os.PathLike[str], rows: Iterable[Iterable[str]]) -> None:
    with writing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def number_text(value: float) -> str:
    """As R reads it."""
    return "NA" if math.isnan(value) else repr(value).removesuffix(".0").replace("inf", "Inf")


def inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
