"""Adds draws to a run that has ended."""

from __future__ import annotations

from bugs2x.analysis.deviance import with_deviance
from bugs2x.engines.choice import run_on
from bugs2x.engines.draws import Draws
from bugs2x.engines.job import Job
from bugs2x.engines.running import Attempt
from bugs2x.errors import BadInput
from bugs2x.results.origin import Origin


def continued(earlier: Draws, origin: Origin | None, draws: int | None, max_time: float | None) -> Attempt:
    if origin is None or not earlier.values:
        raise BadInput("these draws cannot be continued, as they do not hold their model", advice="use `bugs2x run -o`")
    if draws is not None and draws < 1:
        raise BadInput("--draws must be at least 1")
    model = with_deviance(origin.model) if "deviance" in earlier.values else origin.model
    if foreign := [name for name in earlier.values if name not in model.variables]:
        raise BadInput(f"these draws cannot be continued, as {foreign[0]} is not a node of the model")
    job = Job(
        model,
        {name: earlier.selection.get(name) for name in earlier.values},
        chains=len(next(iter(earlier.values.values()))),
        draws=draws,
        warmup=earlier.warmup,
        thin=earlier.thin,
        seed=earlier.seed,
        style=origin.style,
        max_time=max_time,
        earlier=earlier,
    )
    return run_on(earlier.engine, job, origin.source)
