"""The columns of a comparison: the engines' runs, and draws or programs from elsewhere."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bugs2x.analysis.model import numbered
from bugs2x.analysis.monitors import Monitors
from bugs2x.engines.choice import run_on
from bugs2x.engines.coda import coda_files, read_coda
from bugs2x.engines.draws import Draws
from bugs2x.engines.job import Job
from bugs2x.engines.own_stan import OwnProgram, data_beside
from bugs2x.errors import BadInput, Source, Unsupported, printable
from bugs2x.inputs import PathLike, each_of
from bugs2x.results.comparison import EXACT, Comparison, Listing, Setting
from bugs2x.results.exact import exact_marginals
from bugs2x.results.files import is_netcdf
from bugs2x.results.origin import Origin
from bugs2x.results.programs import program_for
from bugs2x.results.result import Result
from bugs2x.targets.program import TITLES

Other = PathLike | Result
Others = Other | Sequence[Other] | Mapping[str, Other] | None


def draws_files(path: PathLike) -> list[PathLike]:
    if is_netcdf(Path(path)):
        return [path]
    index, chains = coda_files(Path(path))
    return [index, *chains]


def read_draws(path: PathLike) -> Result:
    """A netCDF file, or CODA output."""
    if is_netcdf(Path(path)):
        return Result.load(path)
    index, chains = coda_files(Path(path))
    values = read_coda(index, chains)
    with chains[0].open(errors="replace") as stream:
        iterations = [line.split()[0] for line, _ in zip(filter(str.strip, stream), range(2))]
    first, second = (int(n) if n.isdecimal() else 1 for n in [*iterations, "1", "1"][:2])
    return Result(Draws("coda", values, max(first - 1, 0), max(second - first, 1), 0, 0, 0, 0))


def read_others(others: Others, taken: Iterable[str]) -> dict[str, Result | Source]:
    """Under the titles of their columns. A Stan program is left as its text."""
    found: dict[str, Result | Source] = {}
    for wish, other in _titled(others):
        title = next(title for title in numbered(printable(wish)) if title not in (*taken, EXACT, *found))
        found[title] = other if isinstance(other, Result) else _read(Path(other))
    return found


def files_of(others: Others) -> Iterator[PathLike]:
    for path in (Path(other) for _, other in _titled(others) if not isinstance(other, Result)):
        yield from [path, data_beside(path)] if _is_stan(path) else draws_files(path)


def _titled(others: Others) -> list[tuple[str, Other]]:
    if isinstance(others, Mapping):
        return list(others.items())
    return [(_title(other), other) for other in each_of(others)]


def _is_stan(path: Path) -> bool:
    return path.suffix.lower() == ".stan"


def _title(other: Other) -> str:
    if isinstance(other, Result):
        return other.draws.engine
    name = Path(other).resolve().name
    if name.lower().endswith((".txt", ".ind", ".out")):
        return name[: max(name.lower().find("coda"), 0)].rstrip("_-.") or "coda"
    return name


def _read(path: Path) -> Result | Source:
    if not _is_stan(path):
        return read_draws(path)
    try:
        return Source(str(path), path.read_text("utf-8-sig", "replace"))
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None


def compared(
    job: Job,
    origin: Origin,
    engines: Sequence[str],
    others: Mapping[str, Result | Source],
    *,
    insists: bool,
    command: str,
) -> Comparison:
    """An engine that cannot run the model is an error if the user `insists` on it, and otherwise is named."""
    ready = {
        title: OwnProgram(other, job.model, job.monitors)
        if isinstance(other, Source)
        else _fitted(title, other, job.monitors)
        for title, other in others.items()
    }
    results, refusals = {}, {}
    programs = [Listing(Path(origin.source.name).name, origin.dialect, origin.source.text)]
    for engine in engines:
        try:
            attempt = run_on(engine, job, origin.source)
        except Unsupported as refusal:
            if insists:
                raise
            refusals[engine] = refusal
            continue
        results[engine] = Result(attempt.draws, attempt.diagnostics, origin)
        code = program_for(job.model, engine, job.style, list(job.monitors)).code
        if _bare(code) != _bare(origin.source.text):
            programs.append(Listing(TITLES[engine], engine, code))
    for title, other in ready.items():
        results[title] = other if isinstance(other, Result) else _fitted(title, Result(other.run(job)), job.monitors)
        programs += [] if isinstance(other, Result) else [Listing(title, "stan", other.source.text)]
    if not results:
        raise next(iter(refusals.values()))
    skipped = {engine: refusal.message for engine, refusal in refusals.items()}
    return Comparison(
        results, skipped, exact_marginals(job.model, job.monitors), Setting(origin.source, programs, command)
    )


def _bare(code: str) -> str:
    return re.sub(r"#.*|\s", "", code)


def _fitted(title: str, result: Result, monitors: Monitors) -> Result:
    """With only the monitored elements."""
    values = {name: result.draws.values[name] for name in monitors if name in result.draws.values}
    if not values:
        raise BadInput(f"{title} has none of the monitored nodes", advice=f"it has {', '.join(result.draws.values)}")
    selection = {}
    for name, drawn in values.items():
        if (mask := monitors[name]) is not None and mask.ndim == drawn.ndim - 2:
            selection[name] = np.zeros(drawn.shape[2:], bool)
            common = tuple(map(slice, np.minimum(mask.shape, drawn.shape[2:])))
            selection[name][common] = mask[common]
    narrowed = Result(replace(result.draws, values=values, selection=selection), origin=result.origin)
    narrowed.versions = result.versions
    return narrowed
