"""Chains on Stan or PyMC, between one stretch of sampling and the next."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bugs2x.analysis.jumps import Jump
from bugs2x.analysis.model import Array
from bugs2x.engines.continuity import first_jump
from bugs2x.engines.generation import Generator
from bugs2x.engines.initial import Point, Starts
from bugs2x.engines.job import Job, Stopwatch
from bugs2x.engines.sampler import Effort, Learnt, Sampled, Sampler, Watcher, sampler_for
from bugs2x.engines.tuning import Tuning
from bugs2x.passes import density_only, prepare
from bugs2x.passes.staging import Staged

DIRECT = "numpy"
"""The engine of a model that needs no sampler."""


class Setup:
    """A job's model under one tuning."""

    def __init__(self, job: Job, engine: str, tuning: Tuning) -> None:
        self.job, self.engine, self.tuning = job, engine, tuning
        target = "pymc" if engine == "pymc" else "stan"
        self.staged: Staged = prepare(job.model, target, job.style, list(job.monitors), tuning=tuning)
        self.model, self.starts = self.staged.model, Starts(self.staged, np.random.default_rng(job.seed))
        self.sampler: Sampler | None = None

    def retuned(self, changes: Tuning) -> Setup:
        return Setup(self.job, self.engine, self.tuning | changes)

    def build(self, earlier: Setup | None = None) -> None:
        if self.engine != DIRECT:
            # Stan writes text, so for speed it gives the parameters alone, and NumPy does the rest.
            is_split = self.staged.parameters and (self.engine == "pymc" or self.job.style == "fast")
            self.sampler = sampler_for(self.engine, density_only(self.staged) if is_split else self.staged)
            self.sampler.prepare(earlier.sampler if earlier else None, slices=bool(self.jump))

    @cached_property
    def jump(self) -> Jump | None:
        return first_jump(self.starts)

    @cached_property
    def outputs(self) -> Generator:
        return Generator.of(self.staged, self.model.outputs)

    @cached_property
    def probes(self) -> Generator:
        windows = {name: self.model.outputs[name] for name in self.model.windows}
        return Generator.of(
            self.staged, windows | {name: name for names in self.model.effects.values() for name in names}
        )

    def heights(self, points: list[Point]) -> Array:
        return np.array([self.starts.state(point).log_density() for point in points])


@dataclass(frozen=True)
class Chains:
    setup: Setup
    points: list[Point]
    building: Stopwatch
    """Runs only while programs are made."""
    learnt: Learnt = field(default_factory=dict)
    acceptance: float = Effort.acceptance
    iterations: int = 0
    """So far. They give each stretch a seed of its own."""

    @classmethod
    def started(cls, setup: Setup, building: Stopwatch) -> Chains:
        job = setup.job
        with building.running():
            points = [setup.starts.point_of(setup.starts.find(job.hints_for(chain))) for chain in range(job.chains)]
            setup.build()
        return cls(setup, points, building)

    @classmethod
    def resumed(cls, job: Job, engine: str, state: str, building: Stopwatch) -> Chains:
        def arrays(values: Mapping[str, Any]) -> dict[str, Array]:
            return {name: np.array(value, float) for name, value in values.items()}

        kept = json.loads(state)
        with building.running():
            setup = Setup(replace(job, style=kept["style"]), engine, arrays(kept["tuning"]))
            setup.build()
        points = list(map(arrays, kept["points"]))
        return cls(setup, points, building, arrays(kept["learnt"]), kept["acceptance"], kept["iterations"])

    @property
    def state(self) -> str:
        kept = {name: getattr(self, name) for name in ("points", "learnt", "acceptance", "iterations")}
        return json.dumps(
            kept | {"tuning": self.setup.tuning, "style": self.setup.job.style}, default=lambda a: a.tolist()
        )

    def advanced(
        self,
        draws: int,
        warmup: int,
        *,
        is_pilot: bool = False,
        report: Callable[[Chains, Sampled], None] | None = None,
    ) -> tuple[Chains, Sampled]:
        """`report` is given what would be returned if the run ended there, as often as the job saves."""
        setup, job = self.setup, self.setup.job
        seed = int(np.random.default_rng([job.seed, self.iterations]).integers(2**31 - 1))
        thin = 1 if is_pilot else job.thin

        def after(sampled: Sampled) -> tuple[Chains, Sampled]:
            n_chains, n_draws = len(self.points), sampled.length or draws
            if sampled.outputs is None and (not is_pilot or setup.model.effects or setup.model.windows):
                generator = setup.probes if is_pilot else setup.outputs
                sampled = replace(sampled, outputs=generator(sampled.parameters, n_chains, n_draws, seed))
            points = [{name: values[n, -1] for name, values in sampled.parameters.items()} for n in range(n_chains)]
            iterations = self.iterations + warmup + n_draws * thin
            return replace(self, points=points, learnt=sampled.learnt, iterations=iterations), sampled

        effort = Effort(draws, warmup, thin, seed, job.cores, self.acceptance, self.learnt, is_pilot)
        if report:
            # Chains that wait for a core would have nothing to save.
            watcher = Watcher(job.save_every, lambda sampled: report(*after(sampled)))
            effort = replace(effort, cores=len(self.points), watcher=watcher)
        return after(setup.sampler.sample(self.points, effort) if setup.sampler else Sampled({}, None))

    def retuned(self, changes: Tuning, sampled: Sampled) -> Chains:
        """At the same values of the user's nodes."""
        with self.building.running():
            setup = self.setup.retuned(changes)
            setup.build(self.setup)
            held = {name: values[:, -1:] for name, values in sampled.parameters.items()}
            nodes = self.setup.probes(held, len(self.points), 1, 0) if self.setup.model.effects else {}
            hints = [{name: values[n, 0] for name, values in (held | nodes).items()} for n in range(len(self.points))]
            points = [setup.starts.nearest(hint) for hint in hints]
        is_same_space = not setup.model.effects and setup.staged.parameters == self.setup.staged.parameters
        return replace(self, setup=setup, points=points, learnt=self.learnt if is_same_space else {})
