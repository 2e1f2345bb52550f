"""Runs a job on Stan or PyMC, and tries harder where the first draws are not to be trusted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bugs2x.engines.console import note
from bugs2x.engines.diagnostics import Diagnostics, diagnose
from bugs2x.engines.draws import Draws
from bugs2x.engines.initial import Starts
from bugs2x.engines.job import Job, Stopwatch, collect
from bugs2x.engines.sampler import Effort, sampler_for
from bugs2x.passes import prepare
from bugs2x.passes.staging import Staged

FIRST_DRAWS, FIRST_INDEPENDENT_DRAWS, MOST_DRAWS = 1000, 2500, 50_000
GOAL_ESS, GOAL_RHAT, TOLERATED_DIVERGENT = 400, 1.02, 0.002
PATIENCE_SECONDS = 150
"""What further attempts may take together, unless the first alone took longer than a third of it."""


@dataclass(frozen=True)
class Attempt:
    draws: Draws
    diagnostics: Diagnostics

    @classmethod
    def of(cls, draws: Draws) -> Attempt:
        return cls(draws, diagnose(draws))

    @property
    def diverges(self) -> bool:
        return self.diagnostics.divergent_share > TOLERATED_DIVERGENT

    @property
    def has_converged(self) -> bool:
        return self.diagnostics.min_ess >= GOAL_ESS and self.diagnostics.max_rhat <= GOAL_RHAT

    @property
    def merit(self) -> float:
        """Effective draws, marked down steeply for divergences."""
        return min(self.diagnostics.min_ess, 1e6) / (1 + self.diagnostics.divergent_share / TOLERATED_DIVERGENT) ** 2


def lengthened(attempt: Attempt, n_draws: int, run: Callable[[int], Attempt], watch: Stopwatch) -> Attempt:
    """Runs again with more draws until the monitored nodes have converged, or patience or the cap is reached."""
    budget = max(PATIENCE_SECONDS, 3 * attempt.draws.seconds)
    while not attempt.has_converged and n_draws < MOST_DRAWS:
        wanted = n_draws * max(2.0, 1.6 * GOAL_ESS / max(attempt.diagnostics.min_ess, 1))
        iterations = attempt.draws.warmup + n_draws * attempt.draws.thin
        affordable = (
            (budget - watch.seconds) * iterations / attempt.draws.seconds - attempt.draws.warmup
        ) / attempt.draws.thin
        longer = int(min(wanted, affordable, MOST_DRAWS, 10 * n_draws)) // 100 * 100
        if longer < 1.5 * n_draws:
            break
        note(f"The smallest ESS is {attempt.diagnostics.min_ess:.0f}; running again with {longer} draws in each chain.")
        attempt, n_draws = run(longer), longer
    return attempt


class _Runner:
    def __init__(self, job: Job, engine: str, staged: Staged) -> None:
        watch = Stopwatch()
        self.job, self.engine = job, engine
        starts = Starts(staged, np.random.default_rng(job.seed))
        self.starts = [starts.point_of(starts.find(job.hints_for(chain))) for chain in range(job.chains)]
        self.sampler = sampler_for(engine, staged)
        self.sampler.prepare()
        self.build_seconds = watch.seconds

    def run(self, effort: Effort) -> Attempt:
        watch = Stopwatch()
        sampled = self.sampler.sample(self.starts, effort)
        warmup = effort.warmup if self.sampler.parameters else 0
        facts = {"warmup": warmup, "build_seconds": self.build_seconds, "divergent": sampled.divergent}
        return Attempt.of(collect(self.job, self.engine, sampled.values, effort.draws, watch, **facts))  # type: ignore[arg-type]


def run_program(job: Job, engine: str) -> Attempt:
    staged = prepare(job.model, engine, job.style, list(job.monitors))
    runner = _Runner(job, engine, staged)
    first_draws = FIRST_DRAWS if runner.sampler.parameters else FIRST_INDEPENDENT_DRAWS
    effort = Effort(job.draws or first_draws, job.warmup, job.thin, job.seed, job.cores)
    watch = Stopwatch()
    best = runner.run(effort)
    if not runner.sampler.parameters:
        return best

    def is_affordable() -> bool:
        return watch.seconds + 3 * best.draws.seconds < PATIENCE_SECONDS

    mixes_badly = job.draws is None and best.diagnostics.min_ess < GOAL_ESS / 3
    if (best.diverges or mixes_badly) and is_affordable():
        flipped = prepare(job.model, engine, job.style, list(job.monitors), flip_centring=True)
        if flipped.stage_of != staged.stage_of:
            note("The sampler struggled; trying the other centring of the random effects.")
            other = _Runner(job, engine, flipped)
            if (attempt := other.run(effort)).merit > best.merit:
                runner, best = other, attempt
    for acceptance in (0.96, 0.995):
        if best.diverges and is_affordable():
            note(f"{best.diagnostics.divergent_share:.1%} of the transitions diverged; trying a smaller step.")
            careful = replace(effort, acceptance=acceptance)
            if (attempt := runner.run(careful)).diagnostics.divergent_share >= best.diagnostics.divergent_share:
                continue
            effort, best = careful, attempt
    return best if job.draws else lengthened(best, effort.draws, lambda n: runner.run(replace(effort, draws=n)), watch)
