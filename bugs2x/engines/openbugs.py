"""Runs a job in OpenBUGS, where the machine has it."""

from __future__ import annotations

from bugs2x.analysis.facts import facts_of
from bugs2x.engines.draws import Draws
from bugs2x.engines.jags import FIRST_DRAWS, completed, starts_for, unknown_monitors
from bugs2x.engines.job import Job, Stopwatch, collect
from bugs2x.engines.openbugs_script import OpenBugsFailed, find_openbugs, run_openbugs
from bugs2x.engines.running import Attempt, Deadline, lengthened
from bugs2x.errors import Source, Unsupported
from bugs2x.targets.bugs.translation import translation


def run_openbugs_job(job: Job, source: Source) -> Attempt:
    find_openbugs()
    if job.earlier:
        raise Unsupported("OpenBUGS cannot go on with a run that has ended", advice="run it again with more --draws")
    building, facts = Stopwatch(), facts_of(job.model)
    translated = translation(job.model, "openbugs", source)
    inits = [translated.initial_values(start, "openbugs") for start in starts_for(job)]
    unknown = unknown_monitors(job)
    own = {name: translated.names.get(name, name) for name in unknown}
    build_seconds = building.seconds

    def run(earlier: Draws | None, n_draws: int) -> Draws:
        """One seed gives one chain, so a run goes on by starting again and passing over the draws that it has."""
        n_kept = earlier.shape[1] if earlier else 0
        sizes = {"warmup": job.warmup + n_kept * job.thin, "draws": n_draws, "thin": job.thin, "seed": job.seed}
        watch = Stopwatch()
        try:
            found = run_openbugs(translated.code, translated.data or {}, inits, list(own.values()), **sizes)
        except OpenBugsFailed as failure:
            raise Unsupported(failure.message, translated.places.get(failure.line or 0)) from None
        values = {name: completed(found[own[name]], facts.values(name)) for name in unknown}
        return collect(job, "openbugs", values, n_draws, watch, warmup=job.warmup, build_seconds=build_seconds)

    deadline = Deadline(job)
    first = Attempt.of(run(None, job.draws or FIRST_DRAWS))
    return first if job.draws else lengthened(first, run, deadline, first.draws.seconds / FIRST_DRAWS)
