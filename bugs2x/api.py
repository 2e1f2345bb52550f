"""The verbs of bugs2x. A model is a path or its text; data are files, dicts or data frames, alone or in a list."""

from __future__ import annotations

import secrets
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, get_args

from bugs2x.analysis.deviance import with_deviance
from bugs2x.analysis.monitors import MOST_ELEMENTS, chosen_monitors, default_monitors, listed_names
from bugs2x.errors import BadInput, Source, Unsupported
from bugs2x.inputs import Inputs, Names, PathLike, keep_inputs, load, one_of
from bugs2x.passes import Style, prepare, results_of
from bugs2x.targets.program import Program

if TYPE_CHECKING:
    from bugs2x.engines.job import Job
    from bugs2x.engines.toolchain import Status
    from bugs2x.engines.verification import Verification
    from bugs2x.results.comparison import Comparison
    from bugs2x.results.nodes import Report
    from bugs2x.results.result import Result

TARGETS = ("stan", "pymc", "jags", "openbugs")


def translate(
    model: PathLike,
    *,
    to: str,
    observed: Names = None,
    monitor: Names = None,
    style: Style = "idiomatic",
    output: PathLike | None = None,
    **inputs: Unpack[Inputs],
) -> Program:
    """The program for a target. With `output` it is written there, and its data beside it."""
    one_of("--to", to, TARGETS)
    one_of("--style", style, get_args(Style))
    loaded = load(model, inputs, may_lack_data=True, observed=observed)
    analysed = loaded.model
    if to in ("jags", "openbugs"):
        from bugs2x.targets.bugs import to_bugs

        program = to_bugs(analysed, "jags" if to == "jags" else "openbugs", loaded.hints)
    else:
        outputs = list(chosen_monitors(analysed, listed_names(monitor))) if monitor else results_of(analysed)
        program = _printer(to)(prepare(analysed, to, style, outputs))
    if output is not None:
        keep_inputs(program.paths(Path(output)), model, inputs)
        program.write(Path(output))
    return program


def check(model: PathLike, *, observed: Names = None, **inputs: Unpack[Inputs]) -> Report:
    """Each node's type, shape, role and treatment. No engine is needed."""
    from bugs2x.results.nodes import report

    return report(load(model, inputs, may_lack_data=True, observed=observed))


def run(
    model: PathLike,
    *,
    engine: str = "auto",
    monitor: Names = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int = 1000,
    thin: int = 1,
    seed: int | None = None,
    max_time: float | None = None,
    style: Style = "fast",
    output: PathLike | None = None,
    **inputs: Unpack[Inputs],
) -> Result:
    """Draws from the posterior. Without `draws` the run goes on until it has converged; see `Result.doubts`."""
    from bugs2x.engines.choice import run_on
    from bugs2x.results.result import Result

    one_of("--engine", engine, ("auto", *TARGETS))
    if output is not None:
        keep_inputs([Path(output)], model, inputs)
    source, job = _job(model, inputs, monitor, chains, draws, warmup, thin, seed, max_time, style)
    attempt = run_on(engine, job, source)
    result = Result(attempt.draws, attempt.diagnostics)
    if output is not None:
        result.save(output)
    return result


def compare(
    model: PathLike,
    *,
    engines: Names = None,
    monitor: Names = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int = 1000,
    thin: int = 1,
    seed: int | None = None,
    max_time: float | None = None,
    style: Style = "fast",
    **inputs: Unpack[Inputs],
) -> Comparison:
    """The engines' answers side by side. By default it runs those that can run the model, and names the others."""
    from bugs2x.engines.choice import run_on
    from bugs2x.results.comparison import Comparison
    from bugs2x.results.result import Result

    chosen = [one_of("--engines", engine, TARGETS) for engine in listed_names(engines or "jags,stan,pymc")]
    source, job = _job(model, inputs, monitor, chains, draws, warmup, thin, seed, max_time, style)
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
    style: Style = "idiomatic",
    seed: int = 0,
    **inputs: Unpack[Inputs],
) -> Verification:
    """Whether the generated program has the model's log density, and its logical and simulated nodes."""
    from bugs2x.engines import verification

    one_of("--to", to, TARGETS[:2])
    one_of("--style", style, get_args(Style))
    return verification.verify(load(model, inputs, may_lack_data=False).model, to, style, _at_least("--seed", seed, 0))


def setup(engines: Names = None, *, remove: bool = False, clear_cache: bool = False) -> list[Status]:
    """Installs or removes the engines that are named, and says where each one is."""
    from bugs2x.engines import cache, toolchain

    for engine in listed_names(engines or ()):
        (toolchain.remove if remove else toolchain.install)(one_of("setup", engine, list(toolchain.ENGINES)))
    if clear_cache:
        cache.clear()
    return toolchain.status()


def _printer(target: str) -> Any:
    if target == "stan":
        from bugs2x.targets.stan import to_stan

        return to_stan
    from bugs2x.targets.pymc import to_pymc

    return to_pymc


def _job(
    model: PathLike,
    inputs: Inputs,
    monitor: Names,
    chains: int,
    draws: int | None,
    warmup: int,
    thin: int,
    seed: int | None,
    max_time: float | None,
    style: Style,
) -> tuple[Source, Job]:
    from bugs2x.engines.job import Job

    one_of("--style", style, get_args(Style))
    seed = secrets.randbelow(2**31) if seed is None else _at_least("--seed", seed, 0) % 2**31
    if max_time is not None and not max_time > 0:
        raise BadInput("--max-time must be a positive number of seconds")
    loaded = load(model, inputs, may_lack_data=False, seed=seed)
    asked = listed_names(monitor or loaded.monitors)
    analysed = with_deviance(loaded.model) if "deviance" in asked else loaded.model
    names, large = (asked, []) if asked else default_monitors(analysed)
    if large and names:
        print(
            f"Not monitored, as they have over {MOST_ELEMENTS} elements: {', '.join(large)}. --monitor adds them.",
            file=sys.stderr,
        )
    return loaded.source, Job(
        analysed,
        chosen_monitors(analysed, names or large),
        loaded.hints,
        _at_least("--chains", chains, 1),
        None if draws is None else _at_least("--draws", draws, 4),
        _at_least("--warmup", warmup, 0),
        _at_least("--thin", thin, 1),
        seed,
        style,
        max_time,
    )


def _at_least(option: str, value: int, least: int) -> int:
    if value < least:
        raise BadInput(f"{option} must be at least {least}")
    return value
