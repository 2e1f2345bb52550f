"""A program that is built and ready, in Stan or in PyMC."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bugs2x.analysis.model import Array
from bugs2x.engines import waiting
from bugs2x.engines.initial import Point
from bugs2x.passes.staging import Staged
from bugs2x.targets.program import Program

Learnt = dict[str, Array]
"""What a sampler keeps from its warm-up, in its own terms."""


@dataclass(frozen=True)
class Watcher:
    """Wants to see the draws so far at intervals. Looking leaves the chains as they are, so a seed has one result."""

    seconds: float
    see: Callable[[Sampled], None]


@dataclass(frozen=True)
class Effort:
    draws: int
    warmup: int
    thin: int
    seed: int
    cores: int
    acceptance: float = 0.8
    learnt: Learnt = field(default_factory=dict)
    is_pilot: bool = False
    """The draws serve only to learn from."""
    watcher: Watcher | None = None

    def awaited[T](self, wait: Callable[..., T], so_far: Callable[[], Sampled | None]) -> T:
        """The result of `wait`, which takes a timeout. Meanwhile the watcher sees the draws."""

        def look() -> None:
            if self.watcher and (sampled := so_far()):
                self.watcher.see(sampled)

        return waiting.awaited(wait, look, self.watcher.seconds if self.watcher else math.inf)


@dataclass(frozen=True)
class Sampled:
    """Arrays are (chain, draw, ...)."""

    parameters: dict[str, Array]
    outputs: dict[str, Array] | None
    """By BUGS name, where the engine computes them itself."""
    divergent: Array | None = None
    learnt: Learnt = field(default_factory=dict)

    @property
    def length(self) -> int:
        """Of each chain; 0 where there are no parameters."""
        return next((int(values.shape[1]) for values in self.parameters.values()), 0)


class Sampler(ABC):
    keeps_metric = False
    """Whether a later run can start from what an earlier one has learnt."""

    def __init__(self, staged: Staged, program: Program) -> None:
        self.staged, self.program, self.parameters = staged, program, staged.parameters

    def own_names(self, point: Point) -> Point:
        return {self.program.names[name]: values for name, values in point.items()}

    def prepare(self, earlier: Sampler | None, *, slices: bool) -> None:  # noqa: B027
        """Finishes whatever building only sampling needs, with what can be reused from an earlier tuning."""

    @abstractmethod
    def sample(self, starts: Sequence[Point], effort: Effort) -> Sampled:
        """One chain from each start."""

    @abstractmethod
    def generate(self, points: Sequence[Point], n_draws: int, seed: int) -> dict[str, Array]:
        """The outputs with the parameters held at each point, as (point, draw, ...)."""

    @abstractmethod
    def log_densities(self, points: Sequence[Point]) -> list[float]:
        """Up to a constant, and without the Jacobians of the engine's own transforms."""


def sampler_for(engine: str, staged: Staged, *, samples: bool = True) -> Sampler:
    """Each engine takes seconds to import, so only the one that is wanted is."""
    if engine == "stan":
        from bugs2x.engines.stan import Stan

        return Stan(staged, samples=samples)
    from bugs2x.engines.pymc import PyMC

    return PyMC(staged)
