"""Runs a job on Stan or PyMC, and goes on until the draws can be trusted or the time is up."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bugs2x.engines.chains import Chains, Setup
from bugs2x.engines.console import interim, note
from bugs2x.engines.diagnostics import Diagnostics, diagnose
from bugs2x.engines.draws import Draws
from bugs2x.engines.job import Job, Stopwatch, collect
from bugs2x.engines.modes import can_hop, hopping_draws
from bugs2x.errors import BadInput, Unsupported

FIRST_DRAWS, FIRST_INDEPENDENT_DRAWS, MOST_DRAWS = 1000, 2500, 200_000
GOAL_ESS, GOAL_RHAT, TOLERATED_DIVERGENT = 400, 1.01, 0.002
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
    def merit(self) -> float:
        """Effective draws, marked down steeply for divergences."""
        return min(self.diagnostics.min_ess, 1e6) / (1 + self.diagnostics.divergent_share / TOLERATED_DIVERGENT) ** 2


class Deadline:
    def __init__(self, job: Job, patience: float = PATIENCE_SECONDS) -> None:
        self.watch, self.limit, self.is_open = Stopwatch(), job.max_time or patience, job.max_time is None

    def after_first_draws(self) -> None:
        if self.is_open and self.watch.seconds > 2 * PATIENCE_SECONDS:
            self.limit = 10 * self.watch.seconds

    @property
    def left(self) -> float:
        return self.limit - self.watch.seconds


def joined(earlier: Draws, later: Draws) -> Draws:
    def along(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.concatenate([a, b], axis=1)

    is_nuts = earlier.divergent is not None and later.divergent is not None
    return replace(
        later,
        values={name: along(earlier.values[name], values) for name, values in later.values.items()},
        divergent=along(earlier.divergent, later.divergent) if is_nuts else None,  # type: ignore[arg-type]
        warmup=earlier.warmup,
        seed=earlier.seed,
        seconds=earlier.seconds + later.seconds,
        cpu_seconds=earlier.cpu_seconds + later.cpu_seconds,
    )


def lengthened(attempt: Attempt, more: Callable[[Draws, int], Draws], deadline: Deadline, pace: float) -> Attempt:
    """Adds draws until the monitored nodes have converged. `pace` is the seconds that one draw takes at most."""
    while not attempt.has_converged and attempt.draws.values:
        n_draws, ess = next(iter(attempt.draws.values.values())).shape[1], attempt.diagnostics.min_ess
        wanted = n_draws * min(max(1.0, 1.4 * GOAL_ESS / max(ess, 1) - 1), 4)
        interim(attempt.draws, attempt.diagnostics, min(wanted * pace, deadline.left))
        extra = int(min(wanted, 0.8 * deadline.left / pace, MOST_DRAWS - n_draws)) // 100 * 100
        if extra < n_draws / 5:
            break
        note(f"ESS is {ess:.0f} and R-hat {attempt.diagnostics.max_rhat:.2f}; adding {extra} draws to each chain.")
        watch = Stopwatch()
        attempt = Attempt.of(joined(attempt.draws, more(attempt.draws, extra)))
        pace = watch.seconds / extra
    return attempt


class _Run:
    def __init__(self, job: Job, engine: str, patience: float) -> None:
        self.job, self.engine, self.deadline = job, engine, Deadline(job, patience)
        self.building = Stopwatch(is_running=False)
        self.pace = 0.0

    def stretch(self, chains: Chains, n_draws: int, warmup: int) -> tuple[Chains, Draws]:
        """Runs again with a wider window or a finer rule for as long as the draws call for one."""
        watch, built = Stopwatch(), replace(self.building)
        for left in reversed(range(MOST_CORRECTIONS)):
            chains, rest = chains.warmed(warmup)
            sampling = Stopwatch()
            chains, sampled = chains.advanced(n_draws, rest)
            self.pace = sampling.seconds / (n_draws + rest / self.job.thin)
            changes, doubt = chains.corrections(sampled)
            if not changes or not left or self.deadline.left < 2 * sampling.seconds:
                break
            try:
                chains, warmup = chains.retuned(changes, sampled), self.job.warmup
            except Unsupported:
                break
        draws = collect(
            self.job, self.engine, sampled.outputs or {}, n_draws, watch, warmup=warmup if sampled.parameters else 0
        )
        return chains, replace(
            draws,
            seconds=draws.seconds - (self.building.seconds - built.seconds),
            cpu_seconds=draws.cpu_seconds - (self.building.cpu_seconds - built.cpu_seconds),
            build_seconds=self.building.seconds,
            divergent=sampled.divergent,
            state=chains.state,
            doubts=[doubt] if doubt else [],
        )

    def hop(self, chains: Chains, stuck: Draws) -> Draws:
        job, watch = self.job, Stopwatch()
        n_draws = job.draws or 5 * FIRST_DRAWS
        values = chains.setup.outputs(hopping_draws(chains, n_draws), job.chains, n_draws, job.seed)
        draws = collect(job, self.engine, values, n_draws, watch, warmup=job.warmup, build_seconds=stuck.build_seconds)
        return replace(draws, seconds=draws.seconds + stuck.seconds, cpu_seconds=draws.cpu_seconds + stuck.cpu_seconds)

    def first(self, setup: Setup) -> Attempt:
        job, chains = self.job, Chains.started(setup, self.building)
        n_draws = job.draws or (FIRST_DRAWS if chains.setup.staged.parameters else FIRST_INDEPENDENT_DRAWS)
        chains, draws = self.stretch(chains, n_draws, job.warmup)
        best, cost = Attempt.of(draws), draws.seconds
        self.deadline.after_first_draws()
        if best.diagnostics.max_rhat > APART_RHAT and can_hop(chains) and self.deadline.left > 0:
            note("The chains have settled apart; searching for the modes, to jump between them.")
            if not (hopped := Attempt.of(self.hop(chains, draws))).diagnostics.doubts:
                return hopped
        careful, may_relearn = list(CAREFUL_ACCEPTANCE), job.style == "fast" and job.draws is None
        while draws.divergent is not None and job.warmup and 3 * cost < self.deadline.left:
            if best.diverges and careful:
                note(f"{best.diagnostics.divergent_share:.1%} of the transitions diverged; trying a smaller step.")
                again = replace(chains, acceptance=careful.pop(0))
            elif may_relearn and best.diagnostics.min_ess < GOAL_ESS / 4:
                note("The chains mix badly; warming up for longer.")
                again, may_relearn = chains, False
            else:
                break
            again, draws = self.stretch(again, n_draws, job.warmup * (2 if best.diverges else 3))
            spent = {name: getattr(best.draws, name) + getattr(draws, name) for name in ("seconds", "cpu_seconds")}
            if (
                attempt := Attempt.of(draws)
            ).merit > best.merit or attempt.diagnostics.divergent_share < best.diagnostics.divergent_share / 2:
                chains, best = again, attempt
            best, cost = replace(best, draws=replace(best.draws, **spent)), draws.seconds
        return self.finished(best, chains) if chains.setup.staged.parameters else best

    def finished(self, attempt: Attempt, chains: Chains) -> Attempt:
        def more(_: Draws, n_draws: int) -> Draws:
            nonlocal chains
            chains, draws = self.stretch(chains, n_draws, 0)
            return draws

        return attempt if self.job.draws else lengthened(attempt, more, self.deadline, self.pace)


def run_program(job: Job, engine: str, setup: Setup | None = None, patience: float = PATIENCE_SECONDS) -> Attempt:
    run = _Run(job, engine, patience)
    if job.earlier:
        if not job.earlier.state:
            raise BadInput("these draws do not say where their chains ended, so they cannot be continued")
        chains, draws = run.stretch(
            Chains.resumed(job, engine, job.earlier.state, run.building), job.draws or FIRST_DRAWS, 0
        )
        return run.finished(Attempt.of(joined(job.earlier, draws)), chains)
    with run.building.running():
        setup = setup or Setup(job, engine, {})
    attempt = run.first(setup)
    if engine == "stan" and setup.jump and attempt.diagnostics.doubts:
        message = f"the density jumps in {', '.join(setup.jump.parameters)}, which defeats Stan's sampler"
        raise Unsupported(message, setup.jump.call.span, "use --engine auto, or pymc, which takes slice steps there")
    return attempt
