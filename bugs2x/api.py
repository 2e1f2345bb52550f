"""The verbs of bugs2x. A model is a path or its text; data are files, dicts or data frames, alone or in a list.

Each verb imports what it needs when it is called, so that a translation does not wait for the samplers.
"""

from __future__ import annotations

import random
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, get_args

from bugs2x.analysis.deviance import with_deviance
from bugs2x.analysis.monitors import MOST_ELEMENTS, chosen_monitors, default_monitors, listed_names
from bugs2x.errors import BadInput
from bugs2x.inputs import Inputs, Loaded, Names, PathLike, input_paths, load, one_of
from bugs2x.passes import Style, results_of
from bugs2x.results.files import check_ending, check_outputs, is_netcdf
from bugs2x.results.options import Requests, RunOptions, at_least, check_keywords, check_max_time
from bugs2x.results.programs import Translated, program_for

if TYPE_CHECKING:
    from bugs2x.engines.job import Job
    from bugs2x.engines.toolchain import Installation
    from bugs2x.engines.verification import Verification
    from bugs2x.results.columns import Others
    from bugs2x.results.comparison import Comparison
    from bugs2x.results.explaining.explanation import Explanation
    from bugs2x.results.nodes import Report
    from bugs2x.results.result import Result

TARGETS = ("stan", "pymc", "jags", "openbugs")
CHAINS, WARMUP, MOST_DRAWS, SAVE_EVERY = 4, 1000, 200_000, 120
PAGE_ENDINGS = (".html", ".htm")


def translate(
    model: PathLike,
    *,
    to: str,
    observed: Names = None,
    monitor: Names = None,
    style: Style = "idiomatic",
    output: PathLike | None = None,
    **inputs: Unpack[Inputs],
) -> Translated:
    """The program for `stan`, `pymc`, `jags` or `openbugs`. That of PyMC has `build()`, which gives the `pm.Model`.

    Without data, `observed` names the nodes that will have them. `monitor` names those that the program reports.
    With `output` it is written there, and its data beside it.
    """
    check_keywords(inputs, Inputs)
    one_of("--to", to, TARGETS)
    one_of("--style", style, get_args(Style))
    loaded = load(model, inputs, may_lack_data=True, observed=observed)
    outputs = list(chosen_monitors(loaded.model, listed_names(monitor))) if monitor else results_of(loaded.model)
    program = program_for(loaded.model, to, style, outputs, loaded.hints)
    if output is not None:
        check_outputs(program.paths(Path(output)), input_paths(model, inputs))
        program.write(Path(output))
    return program


def explain(
    model: PathLike,
    *,
    to: str = "stan",
    observed: Names = None,
    style: Style = "literal",
    output: PathLike | None = None,
    **inputs: Unpack[Inputs],
) -> Explanation:
    """Each statement beside the lines that it becomes, and why. With `output` it is also written as an HTML page."""
    from bugs2x.results.explaining.explanation import explained

    check_keywords(inputs, Inputs)
    one_of("--to", to, TARGETS)
    one_of("--style", style, get_args(Style))
    _check_page(output, input_paths(model, inputs))
    loaded = load(model, inputs, may_lack_data=True, observed=observed)
    explanation = explained(loaded.source, loaded.model, to, style)
    if output is not None:
        explanation.save(output)
    return explanation


def check(model: PathLike, *, observed: Names = None, **inputs: Unpack[Inputs]) -> Report:
    """Each node's type, shape, role and treatment. No engine is needed."""
    from bugs2x.results.nodes import report

    check_keywords(inputs, Inputs)
    return report(load(model, inputs, may_lack_data=True, observed=observed))


def run(
    model: PathLike | None = None,
    *,
    engine: str = "auto",
    monitor: Names = None,
    chains: int = CHAINS,
    draws: int | None = None,
    warmup: int = WARMUP,
    thin: int = 1,
    seed: int | None = None,
    max_time: float | None = None,
    most_draws: int = MOST_DRAWS,
    style: Style = "fast",
    output: PathLike | None = None,
    resume: PathLike | None = None,
    save_every: float = SAVE_EVERY,
    **options: Unpack[RunOptions],
) -> Result:
    """Draws from the posterior. Without `draws` the run goes on until it has converged; see `Result.doubts`.

    `monitor` is like `a,b[1:3]` or `*`. `output` is a netCDF file, and `resume` one whose run is to go on, with
    `draws` more in each chain. The draws so far are saved beside `output` every `save_every` seconds, or never with
    0, and `resume` completes a run that was stopped. The other keywords are those of `summary`, and `data`, `inits`
    and `dialect`.
    """
    from bugs2x.results.origin import Origin
    from bugs2x.results.requests import Request
    from bugs2x.results.runs import Runner, load_earlier

    check_keywords(options, RunOptions)
    one_of("--engine", engine, ("auto", *TARGETS))
    request, read = Request(options, output), input_paths(model or "", options)
    runner = Runner(request, at_least("--save-every", save_every, 0), at_least("--most-draws", most_draws, 1))
    if resume is not None:
        kept = {"engine": engine, "chains": chains, "warmup": warmup, "thin": thin, "seed": seed, "style": style}
        file, earlier = load_earlier(Path(resume))
        _check_same_run(earlier, file, model, options, _changed(kept, run))
        return runner.go_on(earlier, file, read, monitor, draws, max_time)
    if model is None:
        raise BadInput("there is no model to run", advice="name its file, or go on with a run by --continue draws.nc")
    request.check_files(chains, read)
    loaded, job = _job(model, options, monitor, chains, draws, warmup, thin, seed, max_time, style)
    return runner.start(engine, job, Origin.of(loaded, style))


def summary(
    draws: PathLike, *, monitor: Names = None, output: PathLike | None = None, **requests: Unpack[Requests]
) -> Result:
    """The run in a netCDF file or in CODA files.

    `hpd`, `level` and `histograms` shape its table. `query`, `predict`, `prior_predict` and `criteria` add to it.
    `plot`, `coda`, `csv` and `draws_csv` name files to write, and `output` a netCDF file with what has been added.
    """
    from bugs2x.results.columns import draws_files, read_draws
    from bugs2x.results.requests import Request

    check_keywords(requests, Requests)
    request, result = Request(requests, output), read_draws(draws)
    if is_netcdf(Path(draws)):
        request.check_files(result.shape[0], [], draws_file=draws)
    else:
        request.check_files(result.shape[0], draws_files(draws))
    return request.fulfil(result.select(monitor) if monitor else result)


def compare(
    model: PathLike,
    *,
    engines: Names = None,
    others: Others = None,
    monitor: Names = None,
    chains: int = CHAINS,
    draws: int | None = None,
    warmup: int = WARMUP,
    thin: int = 1,
    seed: int | None = None,
    max_time: float | None = None,
    style: Style = "fast",
    output: PathLike | None = None,
    **inputs: Unpack[Inputs],
) -> Comparison:
    """The engines' answers side by side, and the exact one where the model has it.

    By default it runs the engines that can run the model, and names the others. `others` are further columns: CODA
    files, netCDF files, Stan programs or Results, alone, in a list or by title. `output` is an HTML report.
    """
    from bugs2x.results.columns import compared, files_of, read_others
    from bugs2x.results.commands import command_for
    from bugs2x.results.origin import Origin
    from bugs2x.results.result import Result

    check_keywords(inputs, Inputs)
    named = listed_names(engines or "openbugs,jags,stan,pymc")
    chosen = [] if named == ["none"] else [one_of("--engines", engine, TARGETS) for engine in dict.fromkeys(named)]
    columns = read_others(others, chosen)
    _check_page(output, [*input_paths(model, inputs), *files_of(others)])
    if not chosen and not columns:
        raise BadInput("there is nothing to compare", advice="name engines with --engines, or files with --with")
    reported = [name for other in columns.values() if isinstance(other, Result) for name in other.draws.values]
    loaded, job = _job(model, inputs, monitor, chains, draws, warmup, thin, seed, max_time, style, reported)
    sampling = {"chains": chains, "draws": draws, "warmup": warmup, "thin": thin, "max_time": max_time, "style": style}
    settings = {"engines": engines, "others": others, "monitor": monitor, **_changed(sampling, compare)}
    command = command_for("compare", model, {**inputs, **settings, "seed": job.seed})
    comparison = compared(job, Origin.of(loaded, style), chosen, columns, insists=bool(engines), command=command)
    if output is not None:
        comparison.save(output)
    return comparison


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

    check_keywords(inputs, Inputs)
    one_of("--to", to, TARGETS[:2])
    one_of("--style", style, get_args(Style))
    return verification.verify(load(model, inputs, may_lack_data=False).model, to, style, at_least("--seed", seed, 0))


def setup(
    engines: Names = None, *, remove: bool = False, clear_cache: bool = False, prefix: PathLike | None = None
) -> Installation:
    """Installs, mends or removes the engines that are named, and says where each one is and what the cache holds.

    With `prefix` they go in that folder, for all users who name it in BUGS2X_HOME, and by default all of them do.
    """
    from bugs2x.engines import cache, toolchain

    home = None if prefix is None else Path(prefix).expanduser().absolute()
    named = [one_of("setup", engine, list(toolchain.ENGINES)) for engine in listed_names(engines or ())]
    if remove and not named:
        raise BadInput("--remove needs the name of an engine", advice="--clear-cache removes the builds")
    for engine in named or (toolchain.ENGINES if home else ()):
        (toolchain.remove if remove else toolchain.install)(engine, home)
    if clear_cache:
        cache.trim(0)
    return toolchain.Installation(toolchain.status(home), cache.usage())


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
    wished: Iterable[str] = (),
) -> tuple[Loaded, Job]:
    """The variables that are `wished` for are monitored by default, however large they are."""
    from bugs2x.engines.job import Job

    one_of("--style", style, get_args(Style))
    seed = random.SystemRandom().randrange(2**31) if seed is None else at_least("--seed", seed, 0) % 2**31
    check_max_time(max_time)
    loaded = load(model, inputs, may_lack_data=False, seed=seed)
    asked, wished = listed_names(monitor or loaded.monitors), set(wished)
    analysed = with_deviance(loaded.model) if "deviance" in asked else loaded.model
    names, large = (asked, []) if asked else default_monitors(analysed)
    names, large = names + [name for name in large if name in wished], [name for name in large if name not in wished]
    if large and names:
        print(
            f"Not monitored, as they have over {MOST_ELEMENTS} elements: {', '.join(large)}. --monitor adds them.",
            file=sys.stderr,
        )
    return loaded, Job(
        analysed,
        chosen_monitors(analysed, names or large),
        loaded.hints,
        at_least("--chains", chains, 1),
        None if draws is None else at_least("--draws", draws, 4),
        at_least("--warmup", warmup, 0),
        at_least("--thin", thin, 1),
        seed,
        style,
        max_time,
    )


def _check_same_run(
    earlier: Result, file: Path, model: PathLike | None, inputs: Inputs, settings: Mapping[str, Any]
) -> None:
    """Whatever has been given beside the file must agree with the run in it."""
    from bugs2x.results.origin import Origin

    if origin := earlier.origin:
        own = {"chains": earlier.shape[0], "style": origin.style} | vars(earlier.draws)
        for name, value in settings.items():
            if value != own[name]:
                raise BadInput(f"{file} was run with --{name} {own[name]}, which cannot change", advice="leave it out")
        if model is not None or inputs.get("data") is not None or inputs.get("set"):
            given: Inputs = inputs | {"dialect": inputs.get("dialect") or origin.dialect}
            loaded = load(model or origin.source.text, given, may_lack_data=False, seed=earlier.draws.seed)
            origin.check_same(Origin.of(loaded, origin.style), str(file))


def _changed(settings: Mapping[str, Any], verb: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value != verb.__kwdefaults__[name]}


def _check_page(output: PathLike | None, read: Iterable[PathLike]) -> None:
    if output is not None:
        check_outputs([Path(output)], read)
        check_ending(output, PAGE_ENDINGS, "a page")
