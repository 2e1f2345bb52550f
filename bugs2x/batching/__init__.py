"""The verb `batch`: one model fitted to many data sets, on Dask. It imports what it needs when it is called."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, get_args

from bugs2x import api
from bugs2x.errors import BadInput
from bugs2x.inputs import Inputs, Names, PathLike, input_paths, one_of
from bugs2x.passes import Style
from bugs2x.results.files import check_outputs
from bugs2x.results.options import at_least, check_keywords, check_max_time

if TYPE_CHECKING:
    from bugs2x.batching.fits import Fits

MOST_DRAWS = 20_000
"""No clock ends a fit that does not converge."""


def batch(
    model: PathLike,
    data_sets: Mapping[Any, Any] | Iterable[Any],
    *,
    output: PathLike,
    scheduler: Any = None,
    workers: int | None = None,
    engine: str = "auto",
    monitor: Names = None,
    chains: int = api.CHAINS,
    draws: int | None = None,
    most_draws: int = MOST_DRAWS,
    warmup: int = api.WARMUP,
    thin: int = 1,
    seed: int | None = None,
    max_time: float | None = None,
    style: Style = "fast",
    hpd: bool = False,
    level: float = 0.95,
    query: str | Iterable[str] | None = None,
    predict: Names = None,
    criteria: bool = False,
    **inputs: Unpack[Inputs],
) -> Fits:
    """Runs the model on each data set, and writes the draws and the tables into the folder `output`.

    `data_sets` is a list, or a dict by name, of files, dicts or data frames, and `data` are shared by all. `scheduler`
    is a Dask address, cluster or client; without one, `workers` fits run at once on this machine. The other keywords
    are those of `run`. Fits that `output` holds are skipped. One that fails raises nothing: see `Fits.errors`.
    """
    from bugs2x.batching.data_sets import named
    from bugs2x.batching.driver import run_batch
    from bugs2x.batching.folder import Folder
    from bugs2x.batching.plan import Plan

    check_keywords(inputs, Inputs)
    one_of("--engine", engine, ("auto", *api.TARGETS))
    one_of("--style", style, get_args(Style))
    if workers is not None and scheduler is not None:
        raise BadInput("--workers is for this machine, and --scheduler for a cluster", advice="give one of them")
    workers = None if workers is None else at_least("--workers", workers, 1)
    seed = None if seed is None else at_least("--seed", seed, 0)
    sampling = {"chains": chains, "draws": draws, "most_draws": most_draws, "warmup": warmup, "thin": thin}
    # With a time limit the draws would depend on the machine's load.
    running = {"engine": engine, "monitor": monitor, "max_time": check_max_time(max_time) or math.inf, "style": style}
    asking = {"hpd": hpd, "level": level, "query": query, "predict": predict, "criteria": criteria}
    plan, folder = Plan(model, {**inputs, **sampling, **running, **asking}), Folder(Path(output))
    chosen = named(data_sets, folder.path)
    with folder.opened():
        own = input_paths(model, {"data": [given for data_set in chosen for given in data_set.inputs]})
        check_outputs(folder.tables, [*input_paths(model, inputs), *own])
        return run_batch(plan, chosen, folder, folder.settle_seed(seed), scheduler, workers)
