"""Does a generated program have the model's log density? Asks the program itself, at random points."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array, Define, Draw, Model, Role, Term, element_name
from bugs2x.analysis.oracle import Oracle, Reference
from bugs2x.engines.initial import Starts
from bugs2x.engines.sampler import Sampler, sampler_for
from bugs2x.language.algebra import ONE, minus, rename
from bugs2x.passes import Style, prepare
from bugs2x.passes.staging import Stage, Staged

POINTS, DRAWS_AT_EACH = 6, 5
TOLERANCE = 1e-6
FALSE_ALARM = 1e-6


@dataclass(frozen=True)
class Verification:
    target: str
    discrepancy: float
    """How far from constant the difference of the log densities is, relative to their size."""
    doubts: list[str]

    def __str__(self) -> str:
        if self.doubts:
            return "\n".join([f"The {self.target} program does not match the model.", *self.doubts])
        return (
            f"The {self.target} program has the model's log density at {POINTS} random points, up to a constant "
            f"(relative discrepancy {self.discrepancy:.1g}). Its logical and simulated nodes match too."
        )


def verify(model: Model, target: str, style: Style, seed: int) -> Verification:
    staged = prepare(model, target, style, unknown_nodes(model), tuning={}, verifiable=True)
    return compared(model, sampler_for(target, staged, samples=False), seed)


def unknown_nodes(model: Model) -> list[str]:
    return [name for name, writers in model.writers.items() if writers]


def compared(
    model: Model, sampler: Sampler, seed: int, n_points: int = POINTS, n_draws: int = DRAWS_AT_EACH
) -> Verification:
    """The sampler's program has to report all the model's unknown nodes."""
    staged, nodes, reference, rng = sampler.staged, unknown_nodes(model), Reference(model), np.random.default_rng(seed)
    starts = Starts(staged, rng)
    states = [_scattered(starts) for _ in range(n_points)]
    points = [starts.point_of(state) for state in states]
    heights = sampler.log_densities(points) if sampler.parameters else [0.0] * n_points
    outputs = sampler.generate(points, n_draws, seed)
    differences, sizes, doubts = [], [1.0], dict[str, str]()
    uniforms: dict[Draw, list[Array]] = {}
    for n, (state, height) in enumerate(zip(states, heights)):
        for k in range(n_draws):
            found = {
                node: np.reshape(drawn[n, k], facts_of(staged.model).shape(node)) for node, drawn in outputs.items()
            }
            values = {node: array for node, array in found.items() if node in nodes}
            oracle = reference.at(values)
            sizes.append(abs(expected := oracle.log_density()))
            differences.append(height + corrections_at(staged, state, found) - expected)
            doubts |= _logical_doubts(oracle, values)
            for draw in model.of_kind(Draw):
                if draw.role in (Role.SIMULATED, Role.CENSORED) and not draw.block:
                    uniforms.setdefault(draw, []).append(_uniforms(oracle, draw, rng))
    discrepancy = float(np.ptp(differences)) / max(sizes)
    if np.isnan(heights).any():
        doubts[""] = "Its log density or its gradient is not a number at some points."
    elif not discrepancy < TOLERANCE:
        least, most = np.min(differences), np.max(differences)
        doubts[""] = f"The log densities differ by {least:.8g} at one point and {most:.8g} at another."
    for draw, parts in uniforms.items():
        pooled = np.concatenate(parts)
        if pooled.size and not scipy.stats.kstest(pooled, "uniform").pvalue > FALSE_ALARM:
            doubts[draw.name] = f"The draws of {draw.name} do not follow its distribution."
    return Verification(sampler.program.target, discrepancy, list(doubts.values()))


def _scattered(starts: Starts) -> Oracle:
    """A start, moved as far as every row's density stays moderate: beyond that, the model as written rounds off."""

    def worst(state: Oracle) -> float:
        terms = state.model.of_kind(Term)
        return min((state.column(term.value, state.rows(term)).min(initial=0) for term in terms), default=0)

    start = starts.find({})
    moved = (starts.state(starts.point_of(start), spread) for spread in (1.0, 0.3, 0.1, 0.03))
    lowest = 3 * worst(start) - 12
    return next((state for state in moved if np.isfinite(state.log_density()) and worst(state) > lowest), start)


def corrections_at(staged: Staged, state: Oracle, values: Mapping[str, Array]) -> float:
    model = staged.model
    for node, name in model.outputs.items():
        if staged.stage_of.get(name) is Stage.GENERATED:
            state.state[name] = np.array(values[node], float)
    latest = {name: name for name in model.variables}
    for name, variable in model.variables.items():
        if variable.starts_from and not model.variables[variable.starts_from].given:
            latest |= {early: name for early, late in latest.items() if late == variable.starts_from}
    return sum(state.log_density_of(term.map(lambda expr: rename(expr, latest))) for term in model.corrections)


def _logical_doubts(oracle: Oracle, values: Mapping[str, Array]) -> dict[str, str]:
    model, doubts = oracle.model, {}
    for name, found in values.items():
        computed = facts_of(model).written_by(name, (w for w in model.writers[name] if isinstance(w, Define)))
        expected = oracle.values(name)
        if (wrong := computed & ~np.isclose(found, expected, rtol=1e-5, atol=1e-7, equal_nan=True)).any():
            index = tuple(np.argwhere(wrong)[0])
            element = element_name(name, np.add(index, 1))
            doubts[name] = f"{element} is {found[index]:.8g} in the program and {expected[index]:.8g} in the model."
    return doubts


def _uniforms(oracle: Oracle, draw: Draw, rng: np.random.Generator) -> Array:
    """The node's values through its own CDF, randomised within the steps of a discrete one."""
    rows, law = facts_of(oracle.model).domain(draw), draw.law
    if not law.distribution.logpdf:
        return np.zeros(0)
    before = minus(draw.target, ONE) if law.distribution.discrete else draw.target
    total, low, high = (
        np.exp(oracle.column(law.log_mass(draw.lower, end), rows)) for end in (draw.upper, before, draw.target)
    )
    return np.asarray((np.nan_to_num(low) + rng.uniform(size=rows.size) * (high - np.nan_to_num(low))) / total)
