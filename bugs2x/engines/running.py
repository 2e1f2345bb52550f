"""Runs a job on Stan or PyMC, and goes on until the draws can be trusted or the time is up."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bugs2x.engines.chains import Chains, Setup
from bugs2x.engines.console import interim, note
from bugs2x.engines.diagnostics import Diagnostics, diagnose
from bugs2x.engines.draws import Draws
from bugs2x.engines.exactness import shortfall
from bugs2x.engines.job import Job, Stopwatch, collect
from bugs2x.engines.modes import can_hop, hopping_draws
from bugs2x.engines.pilots import warmed
from bugs2x.engines.sampler import Sampled
from bugs2x.errors import BadInput, Unsupported

FIRST_DRAWS, FIRST_INDEPENDENT_DRAWS = 1000, 2500
GOAL_ESS, GOAL_RHAT, TOLERATED_DIVERGENT = 400, 1.01, 0.0005
"""Three divergences in 4,000 draws can be all that shows of a funnel that holds some percent of the mass."""
CAREFUL_ACCEPTANCE = (0.95, 0.995)
MOST_CORRECTIONS, APART_RHAT = 6, 1.2
PATIENCE_SECONDS = 150
"""Without --max-time a run stops adding draws after this, unless its first draws alone took much longer."""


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
    def _merit(self) -> float:
        """Effective draws, marked down steeply for divergences."""
        return min(self.diagnostics.min_ess, 1e6) / (1 + self.diagnostics.divergent_share / TOLERATED_DIVERGENT) ** 2

    def is_better_than(self, other: Attempt) -> bool:
        return self._merit > other._merit or self.diagnostics.divergent_share < other.diagnostics.divergent_share / 2

    def charged_for(self, other: Attempt) -> Attempt:
        """With the time that went into one that is thrown away."""
        return replace(self, draws=_charged(self.draws, other.draws))


class Deadline:
    def __init__(self, job: Job, patience: float = PATIENCE_SECONDS) -> None:
        self.watch, self.limit, self.is_open = Stopwatch(), job.max_time or patience, job.max_time is None
        self.most_draws = job.most_draws

    def after_first_draws(self) -> None:
        if self.is_open and self.watch.seconds > 2 * PATIENCE_SECONDS:
            self.limit = 10 * self.watch.seconds

    @property
    def left(self) -> float:
        return self.limit - self.watch.seconds


def _charged(draws: Draws, other: Draws) -> Draws:
    return replace(draws, seconds=draws.seconds + other.seconds, cpu_seconds=draws.cpu_seconds + other.cpu_seconds)


def joined(earlier: Draws | None, later: Draws) -> Draws:
    if earlier is None:
        return later
    flags = [draws.divergent for draws in (earlier, later) if draws.divergent is not None]
    return replace(
        _charged(later, earlier),
        values={name: np.concatenate([earlier.values[name], values], axis=1) for name, values in later.values.items()},
        divergent=np.concatenate(flags, axis=1) if len(flags) == 2 else None,
        warmup=earlier.warmup,
        seed=earlier.seed,
        doubts=list(dict.fromkeys([*earlier.doubts, *later.doubts])),
    )


def lengthened(attempt: Attempt, more: Callable[[Draws, int], Draws], deadline: Deadline, pace: float) -> Attempt:
    """Adds draws until the monitored nodes have converged. `pace` is the seconds that one draw takes at most."""
    while not attempt.has_converged and attempt.draws.values:
        n_draws, ess = attempt.draws.shape[1], attempt.diagnostics.min_ess
        wanted = n_draws * min(max(1.0, 1.4 * GOAL_ESS / max(ess, 1) - 1), 4)
        interim(attempt.draws, attempt.diagnostics, min(wanted * pace, deadline.left))
        extra = int(min(wanted, 0.8 * deadline.left / pace, deadline.most_draws - n_draws)) // 100 * 100
        if extra < n_draws / 5:
            break
        note(f"ESS is {ess:.0f} and R-hat {attempt.diagnostics.max_rhat:.2f}; adding {extra} draws to each chain.")
        watch = Stopwatch()
        attempt = Attempt.of(joined(attempt.draws, more(attempt.draws, extra)))
        pace = watch.seconds / extra
    return attempt


def run_program(job: Job, engine: str, setup: Setup | None = None, deadline: Deadline | None = None) -> Attempt:
    run = _Run(job, engine, deadline or Deadline(job))
    if job.earlier:
        return run.continued(job.earlier)
    with run.building.running():
        setup = setup or Setup(job, engine, {})
    attempt = run.started(setup)
    if engine == "stan" and setup.jump and attempt.diagnostics.doubts:
        message = f"the density jumps in {', '.join(setup.jump.parameters)}, which defeats Stan's sampler"
        raise Unsupported(message, setup.jump.call.span, "use --engine auto, or pymc, which takes slice steps there")
    return attempt


def persevered(job: Job, attempt: Attempt, deadline: Deadline) -> Attempt:
    """Takes up the repair and the lengthening of an attempt that had less time."""
    return _Run(job, attempt.draws.engine, deadline).taken_up(attempt)


class _Run:
    def __init__(self, job: Job, engine: str, deadline: Deadline) -> None:
        self.job, self.engine, self.deadline = job, engine, deadline
        self.building = Stopwatch(is_running=False)
        self.pace = 0.0

    def started(self, setup: Setup) -> Attempt:
        is_sampled = bool(setup.staged.parameters)
        n_draws = self.job.draws or (FIRST_DRAWS if is_sampled else FIRST_INDEPENDENT_DRAWS)
        chains, draws = self._stretch(Chains.started(setup, self.building), n_draws, self.job.warmup)
        attempt = Attempt.of(draws)
        self.deadline.after_first_draws()
        if not is_sampled:
            return attempt
        return self._hopped(chains, attempt) or self._converged(*self._repaired(chains, attempt, n_draws))

    def continued(self, earlier: Draws) -> Attempt:
        if not earlier.state:
            raise BadInput("these draws do not say where their chains ended, so they cannot be continued")
        chains = Chains.resumed(self.job, self.engine, earlier.state, self.building)
        chains, draws = self._stretch(chains, self.job.draws or FIRST_DRAWS, 0, earlier)
        return self._converged(chains, Attempt.of(joined(earlier, draws)))

    def taken_up(self, attempt: Attempt) -> Attempt:
        self.pace = attempt.draws.seconds / attempt.draws.shape[1]
        chains = Chains.resumed(self.job, self.engine, attempt.draws.state, self.building)
        return self._converged(*self._repaired(chains, attempt, FIRST_DRAWS))

    def _stretch(self, chains: Chains, n_draws: int, warmup: int, earlier: Draws | None = None) -> tuple[Chains, Draws]:
        """New draws. It runs again with a wider window or a finer rule for as long as they call for one."""
        watch, built = Stopwatch(), replace(self.building)

        def collected(chains: Chains, sampled: Sampled) -> Draws:
            draws = collect(
                self.job,
                self.engine,
                sampled.outputs or {},
                sampled.length or n_draws,
                watch,
                warmup=warmup if sampled.parameters else 0,
                build_seconds=self.building.seconds,
            )
            return replace(
                draws,
                seconds=draws.seconds - (self.building.seconds - built.seconds),
                cpu_seconds=draws.cpu_seconds - (self.building.cpu_seconds - built.cpu_seconds),
                divergent=sampled.divergent,
                state=chains.state,
            )

        def save(chains: Chains, sampled: Sampled) -> None:
            if self.job.save and not shortfall(chains, sampled):
                self.job.save(joined(earlier, collected(chains, sampled)))

        for tries_left in reversed(range(MOST_CORRECTIONS)):
            chains, rest = warmed(chains, warmup)
            sampling = Stopwatch()
            chains, sampled = chains.advanced(n_draws, rest, report=save if self.job.save else None)
            self.pace = sampling.seconds / (n_draws + rest / self.job.thin)
            short = shortfall(chains, sampled)
            if not short or not tries_left or self.deadline.left < 2 * sampling.seconds:
                break
            try:
                chains, warmup = chains.retuned(short.remedy, sampled), self.job.warmup
            except Unsupported:
                break
        return chains, replace(collected(chains, sampled), doubts=[short.doubt] if short else [])

    def _hopped(self, chains: Chains, stuck: Attempt) -> Attempt | None:
        if stuck.diagnostics.max_rhat <= APART_RHAT or not can_hop(chains) or self.deadline.left <= 0:
            return None
        note("The chains have settled apart; searching for the modes, to jump between them.")
        job, watch, n_draws = self.job, Stopwatch(), self.job.draws or 5 * FIRST_DRAWS
        values = chains.setup.outputs(hopping_draws(chains, n_draws), job.chains, n_draws, job.seed)
        draws = collect(
            job, self.engine, values, n_draws, watch, warmup=job.warmup, build_seconds=self.building.seconds
        )
        attempt = Attempt.of(draws).charged_for(stuck)
        return None if attempt.diagnostics.doubts else attempt

    def _repaired(self, chains: Chains, best: Attempt, n_draws: int) -> tuple[Chains, Attempt]:
        """Warms up again while there are divergences or hardly any effective draws, and keeps the best attempt."""
        job, cost = self.job, best.draws.seconds * n_draws / best.draws.shape[1]
        careful = [acceptance for acceptance in CAREFUL_ACCEPTANCE if acceptance > chains.acceptance]
        may_relearn = job.style == "fast" and job.draws is None and best.draws.warmup == job.warmup
        while best.draws.divergent is not None and job.warmup and 3 * cost < self.deadline.left:
            if best.diverges and careful:
                note(f"{best.diagnostics.divergent_share:.2%} of the transitions diverged; trying a smaller step.")
                again, draws = self._stretch(replace(chains, acceptance=careful.pop(0)), n_draws, 2 * job.warmup)
            elif may_relearn and best.diagnostics.min_ess < GOAL_ESS / 4:
                note("The chains mix badly; warming up for longer.")
                (again, draws), may_relearn = self._stretch(chains, n_draws, 3 * job.warmup), False
            else:
                break
            attempt, cost = Attempt.of(draws), draws.seconds
            if attempt.is_better_than(best):
                chains, best, attempt = again, attempt, best
            best = best.charged_for(attempt)
        return chains, best

    def _converged(self, chains: Chains, attempt: Attempt) -> Attempt:
        def more(earlier: Draws, n_draws: int) -> Draws:
            nonlocal chains
            if self.job.save and earlier.seconds > self.job.save_every:
                self.job.save(earlier)  # PyMC's discrete steps show nothing on the way
            chains, draws = self._stretch(chains, n_draws, 0, earlier)
            return draws

        return attempt if self.job.draws else lengthened(attempt, more, self.deadline, self.pace)
