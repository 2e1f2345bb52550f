"""Runs a job on the engine that is named, or picks one."""

from __future__ import annotations

from bugs2x.engines.console import note
from bugs2x.engines.jags import run_jags_job
from bugs2x.engines.job import Job
from bugs2x.engines.running import Attempt, run_program
from bugs2x.errors import Source, Unsupported

TITLES = {"stan": "Stan", "pymc": "PyMC", "jags": "JAGS"}


def run_on(engine: str, job: Job, source: Source) -> Attempt:
    if engine == "openbugs":
        raise Unsupported(
            "bugs2x does not run OpenBUGS", advice="write the model for it with `translate --to openbugs`"
        )
    if engine != "auto":
        return run_jags_job(job, source) if engine == "jags" else run_program(job, engine)
    refusals: list[Unsupported] = []
    for candidate, title in TITLES.items():
        why = (
            f"{list(TITLES.values())[len(refusals) - 1]} cannot: {refusals[-1].message}"
            if refusals
            else "the density is smooth, which suits its sampler"
        )
        try:
            attempt = run_on(candidate, job, source)
        except Unsupported as refusal:
            refusals.append(refusal)
        else:
            note(f"Ran on {title}, because {why}.")
            return attempt
    raise refusals[0]
