"""Runs a job on the engine that is named, or on the one that is likely to finish first."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bugs2x.engines.chains import DIRECT, Setup
from bugs2x.engines.console import note
from bugs2x.engines.job import Job
from bugs2x.engines.running import GOAL_ESS, Attempt, Deadline, persevered, run_program
from bugs2x.errors import Source, Unsupported
from bugs2x.targets.program import TITLES

SECONDS_FOR_EACH_TRY = 40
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
    refusals, deadline = list[Unsupported](), Deadline(job)
    for candidate, why, setup in _candidates(job, refusals):
        note(f"Running on {TITLES[candidate]}, as {why}.")
        try:
            if candidate == "jags":
                return run_on(candidate, job, source)
            attempt = run_program(job, candidate, setup, Deadline(job, SECONDS_FOR_EACH_TRY))
        except Unsupported as refusal:
            refusals.append(refusal)
        else:
            return _second_opinion(attempt, job, source, deadline)
    raise refusals[0]


def _second_opinion(attempt: Attempt, job: Job, source: Source, deadline: Deadline) -> Attempt:
    """Funnels and heavy tails that defeat NUTS may not trouble JAGS. Separate modes would only be hidden by it."""
    draws, doubts = attempt.draws, attempt.diagnostics.doubts
    if job.draws or job.max_time or not draws.state or attempt.diagnostics.are_apart:
        return attempt
    if doubts and draws.divergent is not None and draws.seconds < 10 * SECONDS_FOR_EACH_TRY:
        note(f"These draws are in doubt, so trying JAGS. {doubts[0]}")
        from bugs2x.engines.jags import run_jags_job

        with suppress(Unsupported):
            trial = replace(job, max_time=SECONDS_FOR_EACH_TRY, save=None)
            other = run_jags_job(trial, source, most_seconds=SECONDS_FOR_EACH_TRY)
            if not other.diagnostics.doubts and other.diagnostics.min_ess > min(GOAL_ESS, attempt.diagnostics.min_ess):
                return other
        note(f"JAGS did no better; going on with {TITLES[draws.engine]}.")
    is_done = (attempt.has_converged and not attempt.diverges) or deadline.left < draws.seconds / 5
    return attempt if is_done or draws.divergent is None else persevered(job, attempt, deadline)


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
