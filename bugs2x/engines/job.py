"""What is asked of an engine, and what every engine's draws have in common."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array, Model
from bugs2x.engines.draws import Draws
from bugs2x.passes import Style


@dataclass(frozen=True)
class Job:
    model: Model
    monitors: dict[str, Array | None]
    """Each variable, with a mask where only some of its elements are wanted."""
    hints: Sequence[Mapping[str, Array]] = ()
    """The user's initial values, recycled over the chains."""
    chains: int = 4
    draws: int | None = None
    """Kept in each chain. With None, the run goes on until it has converged."""
    warmup: int = 1000
    thin: int = 1
    seed: int = 0
    style: Style = "fast"
    max_time: float | None = None
    """Seconds after which no more draws are added."""
    earlier: Draws | None = None
    """A run of the same model and monitors, which this one continues with no new warm-up."""

    def hints_for(self, chain: int) -> Mapping[str, Array]:
        return self.hints[chain % len(self.hints)] if self.hints else {}

    @property
    def cores(self) -> int:
        return min(self.chains, os.cpu_count() or 1)


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


@dataclass
class Stopwatch:
    wall: float = field(default_factory=time.perf_counter)
    cpu: float = field(default_factory=_cpu_seconds)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.wall

    @property
    def cpu_seconds(self) -> float:
        return _cpu_seconds() - self.cpu


def collect(
    job: Job,
    engine: str,
    values: Mapping[str, Array],
    n_draws: int,
    watch: Stopwatch,
    *,
    warmup: int,
    build_seconds: float,
    divergent: Array | None = None,
) -> Draws:
    """Every monitored variable in its full shape. What the data fix needs no engine, and what is undefined is NaN."""
    facts, complete = facts_of(job.model), {}
    for name in job.monitors:
        shape = (job.chains, n_draws, *facts.shape(name))
        drawn = np.reshape(values[name], shape) if name in values else np.broadcast_to(facts.values(name), shape)
        complete[name] = np.where(facts.defined(name), drawn, np.nan)
    selection = {name: mask for name, mask in job.monitors.items() if mask is not None}
    return Draws(
        engine,
        complete,
        warmup,
        job.thin,
        job.seed,
        watch.seconds,
        watch.cpu_seconds,
        build_seconds,
        divergent,
        selection,
    )
