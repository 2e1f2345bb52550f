"""A program that is built and ready, in Stan or in PyMC."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from bugs2x.analysis.model import Array, Draw
from bugs2x.engines.initial import Point
from bugs2x.passes.staging import Stage, Staged
from bugs2x.targets.program import Program


@dataclass(frozen=True)
class Effort:
    draws: int
    warmup: int
    thin: int
    seed: int
    cores: int
    acceptance: float = 0.85


@dataclass(frozen=True)
class Sampled:
    values: dict[str, Array]
    """By BUGS name, as (chain, draw, ...)."""
    divergent: Array | None


class Sampler(ABC):
    def __init__(self, staged: Staged, program: Program) -> None:
        self.staged, self.program = staged, program
        self.parameters = [step.name for step in staged.steps[Stage.DENSITY] if isinstance(step, Draw)]
        stages = staged.stage_of
        self.outputs = {
            node: name for node, name in staged.model.outputs.items() if stages.get(name, Stage.DATA) > Stage.FIXED
        }

    def own_names(self, point: Point) -> Point:
        return {self.program.names[name]: values for name, values in point.items()}

    def prepare(self) -> None:  # noqa: B027
        """Finishes whatever building only sampling needs."""

    @abstractmethod
    def sample(self, starts: Sequence[Point], effort: Effort) -> Sampled:
        """One chain from each start."""

    @abstractmethod
    def generate(self, points: Sequence[Point], n_draws: int, seed: int) -> dict[str, Array]:
        """The outputs with the parameters held at each point, as (point, draw, ...)."""

    @abstractmethod
    def log_densities(self, points: Sequence[Point]) -> list[float]:
        """Up to a constant, and without the Jacobians of the engine's own transforms."""


def sampler_for(engine: str, staged: Staged) -> Sampler:
    """Each engine takes seconds to import, so only the one that is wanted is."""
    if engine == "stan":
        from bugs2x.engines.stan import Stan

        return Stan(staged)
    from bugs2x.engines.pymc import PyMC

    return PyMC(staged)
