"""Runs a job in OpenBUGS, where the machine has it."""

from __future__ import annotations

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.engines.console import note
from bugs2x.engines.jags import FIRST_DRAWS, _completed, _starts
from bugs2x.engines.job import Job, Stopwatch, collect
from bugs2x.engines.openbugs_script import OpenBugsFailed, find_openbugs, run_openbugs
from bugs2x.engines.running import Attempt, lengthened
from bugs2x.errors import Source, Unsupported
from bugs2x.targets.bugs.translation import translation

LONGEST_ADAPTATION = 4002
"""Its Metropolis samplers tune themselves for 4000 iterations."""


def run_openbugs_job(job: Job, source: Source) -> Attempt:
    find_openbugs()
    if job.earlier:
        raise Unsupported("OpenBUGS cannot go on with a run that has ended", advice="run it again with more --draws")
    building, facts = Stopwatch(), facts_of(job.model)
    translated = translation(job.model, "openbugs", source)
    inits = [translated.initial_values(start, "openbugs") for start in _starts(job)]
    unknown = [name for name in job.monitors if np.isnan(facts.values(name))[facts.defined(name)].any()]
    own = {name: translated.names.get(name, name) for name in unknown}
    build_seconds, warmup = building.seconds, job.warmup

    def run(n_draws: int) -> Attempt:
        nonlocal warmup
        watch, sizes = Stopwatch(), {"warmup": warmup, "draws": n_draws, "thin": job.thin, "seed": job.seed}
        try:
            output = run_openbugs(translated.code, translated.data or {}, inits, list(own.values()), **sizes)
        except OpenBugsFailed as failure:
            raise Unsupported(failure.message, translated.places.get(failure.line or 0)) from None
        if output.was_adapting and warmup < LONGEST_ADAPTATION:
            warmup = LONGEST_ADAPTATION
            note(f"OpenBUGS was still tuning its samplers; running again with a warm-up of {warmup}.")
            return run(n_draws)
        values = {name: _completed(output.values[own[name]], facts.values(name)) for name in unknown}
        return Attempt.of(collect(job, "openbugs", values, n_draws, watch, warmup=warmup, build_seconds=build_seconds))

    watch = Stopwatch()
    first = run(job.draws or FIRST_DRAWS)
    return first if job.draws else lengthened(first, FIRST_DRAWS, run, watch)
