"""Runs a job in JAGS."""

from __future__ import annotations

from bugs2x.engines.job import Job
from bugs2x.engines.running import Attempt
from bugs2x.errors import Source, Unsupported


def run_jags_job(job: Job, source: Source) -> Attempt:
    raise Unsupported("bugs2x does not run JAGS")
