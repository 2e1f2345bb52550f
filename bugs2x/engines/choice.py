"""Runs a job on the engine that is named, or on the one that is likely to finish first."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bugs2x.engines.chains import DIRECT, Setup
from bugs2x.engines.console import note
from bugs2x.engines.job import Job
from bugs2x.engines.running import Attempt, run_program
from bugs2x.errors import Source, Unsupported

TITLES = {"stan": "Stan", "pymc": "PyMC", "jags": "JAGS", DIRECT: "NumPy"}
SECONDS_FOR_A_SECOND_ENGINE = 60
MOST_WORK_FOR_STAN = 100_000
"""With more rows in a gradient, PyMC's compiled arrays make up for its longer build."""


def run_on(engine: str, job: Job, source: Source) -> Attempt:
    engine = job.earlier.engine if job.earlier else engine
    if engine == "jags":
        from bugs2x.engines.jags import run_jags_job

        return run_jags_job(job, source)
    if engine == "openbugs":
        from bugs2x.engines.openbugs import run_openbugs_job

        return run_openbugs_job(job, source)
    if engine != "auto":
        return run_program(job, engine)
    refusals: list[Unsupported] = []
    for candidate, why, setup in _candidates(job, refusals):
        note(f"Running on {TITLES[candidate]}, as {why}.")
        try:
            attempt = run_program(job, candidate, setup) if setup else run_on(candidate, job, source)
        except Unsupported as refusal:
            refusals.append(refusal)
        else:
            return _or_by_gibbs(attempt, job, source)
    raise refusals[0]


def _or_by_gibbs(attempt: Attempt, job: Job, source: Source) -> Attempt:
    """Funnels and heavy tails that defeat NUTS may not trouble JAGS. Separate modes would only be hidden by it."""
    diagnostics, draws = attempt.diagnostics, attempt.draws
    seconds = job.max_time - draws.seconds - draws.build_seconds if job.max_time else SECONDS_FOR_A_SECOND_ENGINE
    if not diagnostics.doubts or draws.divergent is None or diagnostics.are_apart or job.draws or seconds <= 0:
        return attempt
    note(f"These draws are in doubt, so trying JAGS. {diagnostics.doubts[0]}")
    with suppress(Unsupported):
        if (
            not (other := run_on("jags", replace(job, max_time=seconds), source)).diagnostics.doubts
            and other.has_converged
        ):
            return other
    note(f"JAGS did no better; keeping the draws of {TITLES[draws.engine]}.")
    return attempt


def _candidates(job: Job, refusals: list[Unsupported]) -> Iterator[tuple[str, str, Setup | None]]:
    """The best first, each with its reason. The later ones are tried only after a refusal."""
    try:
        setup = Setup(job, "stan", {})
    except Unsupported as refusal:
        refusals.append(refusal)
        yield from ((engine, f"for Stan {refusal.message}", None) for engine in ("jags", "pymc"))
        return
    if not setup.staged.parameters:
        setup.engine = DIRECT
        yield DIRECT, "the model needs no sampler: its draws are exact and independent", setup
    elif setup.jump:
        why = f"the density jumps in {', '.join(setup.jump.parameters)}, which calls for slice steps"
        yield from ((engine, why, None) for engine in ("jags", "pymc"))
    elif setup.staged.work > MOST_WORK_FOR_STAN:
        yield "pymc", "the model is large enough for its quicker gradients to repay a longer build", None
        yield "stan", f"for PyMC {refusals[-1].message}", setup
    else:
        yield "stan", "the density is smooth, and Stan builds soonest", setup
        yield from ((engine, f"the last engine failed: {refusals[-1].message}", None) for engine in ("pymc", "jags"))
