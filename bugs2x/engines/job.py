"""What is asked of an engine, and what every engine's draws have in common."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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
    most_draws: int = 200_000
    """In each chain, past which none are added."""
    earlier: Draws | None = None
    """A run of the same model and monitors, which this one continues with no new warm-up."""
    save: Callable[[Draws], None] | None = None
    """Is given all the draws so far, in a state that can be continued, while the chains run."""
    save_every: float = 120
    """Seconds."""

    def hints_for(self, chain: int) -> Mapping[str, Array]:
        return self.hints[chain % len(self.hints)] if self.hints else {}

    @property
    def cores(self) -> int:
        return min(self.chains, int(os.environ.get("BUGS2X_CORES") or os.cpu_count() or 1))


def _now() -> tuple[float, float]:
    """Wall time, and the CPU time of this process and its children."""
    times = os.times()
    return time.perf_counter(), time.process_time() + times.children_user + times.children_system


@dataclass
class Stopwatch:
    is_running: bool = True
    _since: tuple[float, float] = field(default_factory=_now)
    _before: tuple[float, float] = (0.0, 0.0)

    @property
    def seconds(self) -> float:
        return self._before[0] + self.is_running * (_now()[0] - self._since[0])

    @property
    def cpu_seconds(self) -> float:
        return self._before[1] + self.is_running * (_now()[1] - self._since[1])

    @contextmanager
    def running(self) -> Iterator[None]:
        was_running = self.is_running
        self._before, self._since, self.is_running = (self.seconds, self.cpu_seconds), _now(), True
        try:
            yield
        finally:
            self._before, self._since, self.is_running = (self.seconds, self.cpu_seconds), _now(), was_running


def collect(
    job: Job,
    engine: str,
    values: Mapping[str, Array],
    n_draws: int,
    watch: Stopwatch,
    *,
    warmup: int,
    build_seconds: float = 0.0,
) -> Draws:
    """Every monitored variable in its full shape. What the data fix needs no engine, and what is undefined is NaN."""
    facts, complete = facts_of(job.model), {}
    for name in job.monitors:
        shape = (job.chains, n_draws, *facts.shape(name))
        drawn = np.reshape(values[name], shape) if name in values else np.broadcast_to(facts.values(name), shape)
        complete[name] = (
            np.asarray(drawn, float) if facts.defined(name).all() else np.where(facts.defined(name), drawn, np.nan)
        )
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
        selection=selection,
    )
