"""Chains on Stan or PyMC, between one stretch of sampling and the next."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bugs2x.analysis.jumps import Jump
from bugs2x.analysis.model import Array
from bugs2x.engines import tuning as lessons
from bugs2x.engines.continuity import first_jump
from bugs2x.engines.generation import Generator
from bugs2x.engines.initial import Point, Starts
from bugs2x.engines.job import Job, Stopwatch
from bugs2x.engines.sampler import Effort, Learnt, Sampled, Sampler, sampler_for
from bugs2x.engines.tuning import NEGLIGIBLE, Tuning
from bugs2x.passes import density_only, prepare
from bugs2x.passes.staging import Staged

PILOT_SHARES = (0.03, 0.06, 0.14)
"""Of the warm-up. Each pilot has the metric that the one before has learnt, and so costs less for each draw."""
SHORTEST_WARMUP_FOR_PILOTS, MOST_TUNINGS = 500, 8
POINTS_CHECKED = 8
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
        windows = {
            node: self.model.outputs[node] for node in (name.removesuffix(".full") for name in self.model.windows)
        }
        return Generator.of(
            self.staged, windows | {name: name for names in self.model.effects.values() for name in names}
        )

    def heights(self, points: list[Point]) -> Array:
        return np.array([self.starts.state(point).log_density() for point in points])

    def enough_points(self, points: list[Point], margin: float = 1) -> Tuning:
        """The tuning at which doubling a quadrature's points changes nothing there; empty if it is this one."""
        setup, changes = self, Tuning()
        while setup.model.integrated:
            finer = setup.retuned(doubled := lessons.doubled_points(setup.model))
            if finer.staged.parameters != self.staged.parameters:
                return doubled
            if np.abs(finer.heights(points) - setup.heights(points)).max() <= NEGLIGIBLE / margin:
                break
            setup, changes = finer, doubled
        return changes


@dataclass(frozen=True)
class Chains:
    setup: Setup
    points: list[Point]
    building: Stopwatch
    """Runs only while programs are made."""
    learnt: Learnt = field(default_factory=dict)
    acceptance: float = Effort.acceptance
    stretches: int = 0
    """So far. Each has a seed of its own."""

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
        return cls(setup, points, building, arrays(kept["learnt"]), kept["acceptance"], kept["stretches"])

    @property
    def state(self) -> str:
        kept = {name: getattr(self, name) for name in ("points", "learnt", "acceptance", "stretches")}
        return json.dumps(
            kept | {"tuning": self.setup.tuning, "style": self.setup.job.style}, default=lambda a: a.tolist()
        )

    def advanced(self, draws: int, warmup: int, *, is_pilot: bool = False) -> tuple[Chains, Sampled]:
        setup, job = self.setup, self.setup.job
        seed = int(np.random.default_rng([job.seed, self.stretches]).integers(2**31 - 1))
        thin, slices = 1 if is_pilot else job.thin, bool(setup.jump)
        effort = Effort(draws, warmup, thin, seed, job.cores, self.acceptance, self.learnt, is_pilot, slices)
        sampled = setup.sampler.sample(self.points, effort) if setup.sampler else Sampled({}, None)
        if sampled.outputs is None and (not is_pilot or setup.model.effects or setup.model.windows):
            generator = setup.probes if is_pilot else setup.outputs
            sampled = replace(sampled, outputs=generator(sampled.parameters, len(self.points), draws, seed))
        points = [
            {name: values[chain, -1] for name, values in sampled.parameters.items()}
            for chain in range(len(self.points))
        ]
        return replace(self, points=points, learnt=sampled.learnt, stretches=self.stretches + 1), sampled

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

    def warmed(self, iterations: int) -> tuple[Chains, int]:
        """Pilot runs, from which the model and the sampler are tuned. Also the iterations that are left."""
        chains, sampler, spent = self, self.setup.sampler, 0
        if (
            iterations < SHORTEST_WARMUP_FOR_PILOTS
            or not sampler
            or not sampler.parameters
            or self.setup.job.style != "fast"
        ):
            return self, iterations
        lengths = [int(share * iterations) for share in (PILOT_SHARES if sampler.keeps_metric else [sum(PILOT_SHARES)])]
        is_tuned = not (self.setup.model.effects or self.setup.model.windows or self.setup.model.integrated)
        for _ in range(MOST_TUNINGS):
            if is_tuned and not sampler.keeps_metric:
                break
            # A dense metric needs more draws than it has dimensions.
            size = sum(values.size for values in chains.points[0].values())
            last = max(lengths[-1], min(3 * size // len(chains.points), iterations // 3)) if is_tuned else lengths[-1]
            for length in [*lengths[:-1], last][2 * ("inv_metric" in chains.learnt) :]:
                warmup = length // (4 if sampler.keeps_metric else 2)
                chains, sampled = chains.advanced(length - warmup, warmup, is_pilot=True)
                spent += length
            if is_tuned:
                break
            model, probes = chains.setup.model, sampled.outputs or {}
            changes = lessons.centring(model, probes) | lessons.fitted_windows(model, probes, wider=False)
            with self.building.running():
                finer = chains.setup.enough_points(chains.points, margin=100)
            changes |= finer
            chains = chains.retuned(changes, sampled) if changes else chains
            is_tuned = (
                chains.setup.staged.parameters == list(sampled.parameters)
                and lessons.closeness(model, probes).max() < 1
            )
        return chains, max(iterations - spent, iterations // 4)

    def corrections(self, sampled: Sampled) -> tuple[Tuning, str]:
        """If a window or a quadrature is not exact enough at the draws: the tuning that mends it, and the doubt."""
        setup, model, values = self.setup, self.setup.model, sampled.outputs or {}
        if not model.windows and not model.integrated:
            return {}, ""
        flat = {name: np.concatenate(drawn) for name, drawn in sampled.parameters.items()}
        total = len(next(iter(flat.values()), [0]))
        nearness = (
            np.broadcast_to(lessons.closeness(model, values), total) if flat else lessons.closeness(model, values)
        )
        # The draws that come nearest to the edges stand for themselves, and evenly spaced ones for the rest.
        chosen = [*np.argsort(nearness)[-POINTS_CHECKED:], *np.linspace(0, total - 1, POINTS_CHECKED).astype(int)]
        points = [{name: drawn[n] for name, drawn in flat.items()} for n in chosen]
        with self.building.running():
            if finer := setup.enough_points(points):
                return finer, f"The quadrature over {', '.join(model.integrated)} is too rough."
            narrower = setup.retuned(lessons.without_edges(model)) if model.windows and nearness.max() < 1 else None
        if not model.windows:
            return {}, ""
        mass = float(np.mean(nearness >= 1))
        if narrower:
            edges = -np.expm1(narrower.heights(points) - setup.heights(points))
            mass = edges[:-POINTS_CHECKED].sum() / total + edges[-POINTS_CHECKED:].mean()
        if mass < NEGLIGIBLE:
            return {}, ""
        names = ", ".join(name.removesuffix(".full") for name in model.windows)
        doubt = f"The sum over {names} is cut off where {mass:.1g} of the mass lies, and cannot be made wider."
        return lessons.fitted_windows(model, values, wider=True), doubt
