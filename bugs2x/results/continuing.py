"""The job that adds draws to a run."""

from __future__ import annotations

from bugs2x.analysis.deviance import with_deviance
from bugs2x.engines.draws import Draws
from bugs2x.engines.job import Job
from bugs2x.errors import BadInput
from bugs2x.results.origin import Origin
from bugs2x.results.versions import OWN_VERSION


def continuing(earlier: Draws, origin: Origin, version: str | None, draws: int | None, max_time: float | None) -> Job:
    """`version` is that of the bugs2x which made the earlier draws."""
    if not earlier.values:
        raise BadInput("these draws cannot be continued, as no node is monitored")
    if earlier.engine != "jags" and version != OWN_VERSION:  # its parameters may have been others
        message = f"these draws cannot be continued, as they were made by bugs2x {version}"
        raise BadInput(message, advice="use that version, or start a new run")
    model = with_deviance(origin.model) if "deviance" in earlier.values else origin.model
    if foreign := [name for name in earlier.values if name not in model.variables]:
        raise BadInput(f"these draws cannot be continued, as {foreign[0]} is not a node of the model")
    return Job(
        model,
        {name: earlier.selection.get(name) for name in earlier.values},
        chains=earlier.shape[0],
        draws=draws,
        warmup=earlier.warmup,
        thin=earlier.thin,
        seed=earlier.seed,
        style=origin.style,
        max_time=max_time,
        earlier=earlier,
    )
