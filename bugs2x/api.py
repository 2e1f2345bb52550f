"""The verbs of bugs2x. A model is a path or its text; data are files, dicts or data frames, alone or in a list."""

from __future__ import annotations

import os
import secrets
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from bugs2x.analysis import analyse
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array, Model
from bugs2x.analysis.monitors import MOST_ELEMENTS, chosen_monitors, default_monitors, listed_names
from bugs2x.errors import BadInput, Source, Unsupported, did_you_mean
from bugs2x.passes import Style, prepare, results_of
from bugs2x.reading.data import Dataset, read_data
from bugs2x.reading.source import read_source
from bugs2x.reading.syntax import Dialect
from bugs2x.targets.program import Program

if TYPE_CHECKING:
    from bugs2x.engines.job import Job
    from bugs2x.engines.toolchain import Status
    from bugs2x.engines.verification import Verification
    from bugs2x.results.comparison import Comparison
    from bugs2x.results.nodes import Report
    from bugs2x.results.result import Result

PathLike = str | os.PathLike[str]
Names = str | Iterable[str] | None
TARGETS = ("stan", "pymc", "jags", "openbugs")


def translate(
    model: PathLike,
    *,
    to: str,
    data: Any = None,
    dialect: Dialect | None = None,
    observed: Names = None,
    monitor: Names = None,
    inits: Any = None,
    style: Style = "idiomatic",
    output: PathLike | None = None,
) -> Program:
    """The program for a target. With `output` it is written there, and its data beside it."""
    _one_of("--to", to, TARGETS)
    _one_of("--style", style, get_args(Style))
    _, analysed = _load(model, _dataset(data) if _each(data) else None, dialect, observed)
    if to in ("jags", "openbugs"):
        from bugs2x.targets.bugs import to_bugs

        program = to_bugs(analysed, "jags" if to == "jags" else "openbugs", _hints(analysed, inits))
    else:
        outputs = list(chosen_monitors(analysed, listed_names(monitor))) if monitor else results_of(analysed)
        program = _printer(to)(prepare(analysed, to, style, outputs))
    if output is not None:
        _keep_inputs(program.paths(Path(output)), model, data, inits)
        program.write(Path(output))
    return program


def check(model: PathLike, *, data: Any = None, dialect: Dialect | None = None, observed: Names = None) -> Report:
    """Each node's type, shape, role and treatment. No engine is needed."""
    from bugs2x.results.nodes import report

    return report(_load(model, _dataset(data) if _each(data) else None, dialect, observed)[1])


def run(
    model: PathLike,
    *,
    data: Any = None,
    engine: str = "auto",
    dialect: Dialect | None = None,
    monitor: Names = None,
    inits: Any = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int = 1000,
    thin: int = 1,
    seed: int | None = None,
    style: Style = "fast",
    output: PathLike | None = None,
) -> Result:
    """Draws from the posterior. Without `draws` the run goes on until it has converged; see `Result.doubts`."""
    from bugs2x.engines.choice import run_on
    from bugs2x.results.result import Result

    _one_of("--engine", engine, ("auto", *TARGETS))
    if output is not None:
        _keep_inputs([Path(output)], model, data, inits)
    source, job = _job(model, data, dialect, monitor, inits, chains, draws, warmup, thin, seed, style)
    attempt = run_on(engine, job, source)
    result = Result(attempt.draws, attempt.diagnostics)
    if output is not None:
        result.save(output)
    return result


def compare(
    model: PathLike,
    *,
    data: Any = None,
    engines: Names = None,
    dialect: Dialect | None = None,
    monitor: Names = None,
    inits: Any = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int = 1000,
    thin: int = 1,
    seed: int | None = None,
    style: Style = "fast",
) -> Comparison:
    """The engines' answers side by side. By default it runs those that can run the model, and names the others."""
    from bugs2x.engines.choice import run_on
    from bugs2x.results.comparison import Comparison
    from bugs2x.results.result import Result

    chosen = [_one_of("--engines", engine, TARGETS) for engine in listed_names(engines or "jags,stan,pymc")]
    source, job = _job(model, data, dialect, monitor, inits, chains, draws, warmup, thin, seed, style)
    results, refusals = {}, {}
    for engine in chosen:
        try:
            attempt = run_on(engine, job, source)
            results[engine] = Result(attempt.draws, attempt.diagnostics)
        except Unsupported as refusal:
            refusals[engine] = refusal
    if refusals and (engines or not results):
        raise next(iter(refusals.values()))
    return Comparison(results, {engine: refusal.message for engine, refusal in refusals.items()})


def verify(
    model: PathLike,
    *,
    to: str,
    data: Any = None,
    dialect: Dialect | None = None,
    style: Style = "idiomatic",
    seed: int = 0,
) -> Verification:
    """Whether the generated program has the model's log density, and its logical and simulated nodes."""
    from bugs2x.engines import verification

    _one_of("--to", to, TARGETS[:2])
    _one_of("--style", style, get_args(Style))
    return verification.verify(_load(model, _dataset(data), dialect)[1], to, style, _at_least("--seed", seed, 0))


def setup(engines: Names = None, *, remove: bool = False, clear_cache: bool = False) -> list[Status]:
    """Installs or removes the engines that are named, and says where each one is."""
    from bugs2x.engines import cache, toolchain

    for engine in listed_names(engines or ()):
        (toolchain.remove if remove else toolchain.install)(_one_of("setup", engine, list(toolchain.ENGINES)))
    if clear_cache:
        cache.clear()
    return toolchain.status()


def _printer(target: str) -> Any:
    if target == "stan":
        from bugs2x.targets.stan import to_stan

        return to_stan
    from bugs2x.targets.pymc import to_pymc

    return to_pymc


def _each(inputs: Any) -> list[Any]:
    return [] if inputs is None else list(inputs) if isinstance(inputs, list | tuple) else [inputs]


def _dataset(data: Any) -> Dataset:
    return read_data(_each(data))


def _load(
    model: PathLike, data: Dataset | None, dialect: Dialect | None, observed: Names = None, seed: int = 0
) -> tuple[Source, Model]:
    if dialect is not None:
        _one_of("--dialect", dialect, get_args(Dialect))
    if observed is not None and data is not None:
        raise BadInput("--observed is for a model without data; with data, what has a value is observed")
    is_text = isinstance(model, str) and "{" in model and not os.path.exists(model)
    source = Source("model", str(model)) if is_text else read_source(Path(model))
    analysed = analyse(source, data, dialect, None if observed is None else listed_names(observed), seed)
    for note in analysed.notes:
        print(note, file=sys.stderr)
    return source, analysed


def _job(
    model: PathLike,
    data: Any,
    dialect: Dialect | None,
    monitor: Names,
    inits: Any,
    chains: int,
    draws: int | None,
    warmup: int,
    thin: int,
    seed: int | None,
    style: Style,
) -> tuple[Source, Job]:
    from bugs2x.engines.job import Job

    _one_of("--style", style, get_args(Style))
    seed = secrets.randbelow(2**31) if seed is None else _at_least("--seed", seed, 0) % 2**31
    source, analysed = _load(model, _dataset(data), dialect, seed=seed)
    names, large = (listed_names(monitor), []) if monitor else default_monitors(analysed)
    if large and names:
        print(
            f"Not monitored, as they have over {MOST_ELEMENTS} elements: {', '.join(large)}. --monitor adds them.",
            file=sys.stderr,
        )
    return source, Job(
        analysed,
        chosen_monitors(analysed, names or large),
        _hints(analysed, inits),
        _at_least("--chains", chains, 1),
        None if draws is None else _at_least("--draws", draws, 4),
        _at_least("--warmup", warmup, 0),
        _at_least("--thin", thin, 1),
        seed,
        style,
    )


def _hints(model: Model, inits: Any) -> list[Mapping[str, Array]]:
    hints: list[Mapping[str, Array]] = []
    for given in _each(inits) if model.data is not None else []:
        dataset, values = read_data([given]), {}
        for name, array in dataset.values.items():
            if model.writers.get(name):
                shape = facts_of(model).shape(name)
                if array.squeeze().shape != tuple(size for size in shape if size != 1):
                    sizes = [" x ".join(map(str, each)) or "1" for each in (array.shape, shape)]
                    raise BadInput(
                        f"the initial values of {name} have {sizes[0]} elements, but it has {sizes[1]}",
                        dataset.spans.get(name),
                    )
                values[name] = array.reshape(shape)
        hints.append(values)
    return hints


def _keep_inputs(outputs: Sequence[Path], *inputs: Any) -> None:
    """Refuses, before any work, an output that cannot be written or that would replace an input."""
    paths = [
        each
        for group in inputs
        for each in _each(group)
        if isinstance(each, str | os.PathLike) and os.path.exists(each)
    ]
    for output in outputs:
        if output.is_dir() or not output.parent.is_dir():
            raise BadInput(
                f"cannot write {output}: {'it is a folder' if output.is_dir() else 'its folder does not exist'}"
            )
        if output.exists() and any(map(output.samefile, paths)):
            raise BadInput(f"writing {output} would replace an input", advice="choose another name with -o")


def _one_of(option: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise BadInput(
            f"{option} takes {', '.join(choices)}, and not {value}", advice=did_you_mean(str(value), choices)
        )
    return value


def _at_least(option: str, value: int, least: int) -> int:
    if value < least:
        raise BadInput(f"{option} must be at least {least}")
    return value
