"""A posterior in separate modes: many short chains find them, and a Metropolis sampler jumps between them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy

from bugs2x.analysis.model import Array, Define, Draw, Editor, Model, Term
from bugs2x.analysis.oracle import log_density
from bugs2x.engines.chains import Chains
from bugs2x.engines.generation import Generator
from bugs2x.engines.initial import Point
from bugs2x.language.algebra import ZERO
from bugs2x.passes.staging import stage
from bugs2x.reading.syntax import Ref

MOST_DIMENSIONS, TAIL_DF = 12, 8
SCOUTS = ((96, 60), (96, 60), (12, 400))
"""The most that take part in each round, and its iterations."""


def can_hop(chains: Chains) -> bool:
    """Where summing out has made the modes, and a fitted normal is close enough to each."""
    setup = chains.setup
    is_plain = not any(
        draw.law.distribution.constraint or draw.law.distribution.discrete for draw in setup.starts.parameters
    )
    is_exact = not setup.model.windows and not setup.model.integrated
    return bool(setup.model.treatments) and is_plain and is_exact and len(_flat(chains.points[0])) <= MOST_DIMENSIONS


def _flat(point: Point) -> Array:
    return np.concatenate([values.ravel() for values in point.values()])


def hopping_draws(chains: Chains, n_draws: int) -> dict[str, Array]:
    """The parameters, as (chain, draw, ...)."""
    setup, rng, like = chains.setup, np.random.default_rng(chains.setup.job.seed), chains.points[0]
    ends = np.cumsum([values.size for values in like.values()])[:-1]

    def shaped(flat: Array) -> Point:
        parts = zip(like.items(), np.split(flat, ends, axis=-1))
        return {name: part.reshape((*flat.shape[:-1], *values.shape)) for (name, values), part in parts}

    density = _log_density(setup.model)

    def heights(points: Array) -> Array:
        found = density(shaped(points[None]), 1, len(points), 0)["height"][0]
        return np.where(np.isfinite(found), found, -np.inf)

    # In units of like size, or SciPy takes a narrow direction for none.
    found = [rows for rows in _scouted(chains) if rows.std(axis=0).all()]
    unit, ridge = found[0].std(axis=0), 1e-4 * np.eye(found[0].shape[1])
    modes = [
        scipy.stats.multivariate_t(rows.mean(axis=0), np.cov(rows.T) + ridge, df=TAIL_DF, seed=rng)
        for rows in (rows / unit for rows in found)
    ]

    def proposed(shares: Array, size: int) -> tuple[Array, Array, Array]:
        """Points, the modes that they came from, and their log importance weights."""
        origins = rng.choice(len(modes), size, p=shares)
        points = np.stack([mode.rvs(size).reshape(size, -1) for mode in modes])[origins, np.arange(size)]
        proposal = scipy.special.logsumexp([mode.logpdf(points) for mode in modes], axis=0, b=shares[:, None])
        return points, origins, heights(points * unit) - proposal

    even = np.full(len(modes), 1 / len(modes))
    _, origins, weights = proposed(even, 200 * len(modes))
    shares = 0.9 * np.bincount(origins, scipy.special.softmax(weights), len(modes)) + 0.1 * even
    drawn = []
    for _ in chains.points:
        points, _, weights = proposed(shares / shares.sum(), n_draws)
        current, path = rng.choice(n_draws, p=scipy.special.softmax(weights)), []
        for n, threshold in enumerate(rng.exponential(size=n_draws)):
            current = n if weights[n] + threshold > weights[current] else current
            path.append(current)
        drawn.append(points[path] * unit)
    return shaped(np.array(drawn))


def _log_density(model: Model) -> Generator:
    """For many points at once."""
    editor = Editor(model)
    total = Ref(editor.add("height"))
    terms = [
        (s, s.value if isinstance(s, Term) else log_density(s)) for s in model.statements if isinstance(s, Term | Draw)
    ]
    sums = [Define(target=total, value=value, adds=True, **statement.place) for statement, value in terms]
    return Generator.of(
        stage(editor.finish([*model.statements, Define(target=total, value=ZERO), *sums])), {"height": total.name}
    )


def _scouted(chains: Chains) -> Array:
    """Draws from each of the highest places that chains have climbed to, as (chain, draw, dimension)."""
    setup = chains.setup
    scattered = (setup.starts.state({}, 0.5 + n % 4) for n in range(SCOUTS[0][0]))
    points = [*chains.points, *(setup.starts.point_of(s) for s in scattered if np.isfinite(s.log_density()))]
    scouts, rows = replace(chains, learnt={}), np.zeros(0)
    for count, length in SCOUTS:
        points = [points[n] for n in _distinct(rows, setup.heights(points))] if count < SCOUTS[0][0] else points
        learnt = scouts.learnt | {"step_size": np.full(len(points := points[:count]), 0.1)}
        scouts, sampled = replace(scouts, points=points, learnt=learnt).advanced(
            length // 2, length // 2, is_pilot=True
        )
        points = scouts.points
        rows = np.concatenate([values.reshape(*values.shape[:2], -1) for values in sampled.parameters.values()], axis=2)
    return rows


def _distinct(rows: Array, heights: Array) -> list[int]:
    """Highest first, without those whose centre lies among the draws of a higher one."""
    centres, spreads, kept = rows.mean(axis=1), rows.std(axis=1), list[int]()
    for n in np.argsort(-heights).tolist():
        if not any((abs(centres[n] - centres[other]) < 1.5 * spreads[other]).all() for other in kept):
            kept.append(n)
    return kept
