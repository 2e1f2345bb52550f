"""Where the chains start. The user's values are hints; the rest are typical values, moved towards the data."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from bugs2x.analysis.evaluate import Frame, put
from bugs2x.analysis.model import Array, Draw, Term, stem_of
from bugs2x.analysis.oracle import Oracle
from bugs2x.errors import BadInput
from bugs2x.passes.staging import Stage, Staged

Point = dict[str, Array]
SPREADS = (0.5, 0.1, 0.01, 0.001)
"""Of the noise that sets chains apart, on the unconstrained scale."""
MOST_SHIFTED = 40
RANDOM_TRIES, MOST_SHAKES, MOST_REPAIRS = 200, 300, 2000
COUNTS_TRIED = (1, 0, 2, 5, 10, 20, 50, 100, 300, 1000, 10_000)


class Starts:
    def __init__(self, staged: Staged, rng: np.random.Generator) -> None:
        self.staged, self.rng = staged, rng
        self.parameters = [step for step in staged.steps[Stage.DENSITY] if isinstance(step, Draw)]
        self._starts = {draw: draw.law.formula(draw.law.distribution.start or "0") for draw in self.parameters}
        self._fixed = Oracle(staged.model)
        self._fixed.run(staged.steps[Stage.FIXED])
        self._typical: Point | None = None

    def point_of(self, oracle: Oracle) -> Point:
        return {draw.name: oracle.values(draw.name) for draw in self.parameters}

    def state(self, wanted: Mapping[str, Array], spread: float = 0.0) -> Oracle:
        """The state nearest to the wanted values that lies inside the bounds, with noise."""
        oracle = Oracle(self.staged.model, self.rng)
        oracle.state = {
            n: v for n, v in self._fixed.state.items() if self.staged.stage_of.get(n, Stage.DATA) < Stage.DENSITY
        }
        oracle.run(self.staged.steps[Stage.DENSITY], lambda draw, rows: self._place(oracle, draw, rows, wanted, spread))
        return oracle

    def find(self, hints: Mapping[str, Array]) -> Oracle:
        """A state of finite density."""
        if self._typical is None:
            self._typical = self._towards_data(self._repaired(self.point_of(self.state({}))))
        for centre in ([self._mapped(hints, self._typical)] if hints else []) + [self._typical]:
            height = _height(at_centre := self.state(centre))
            if np.isfinite(height):
                spreads = SPREADS if centre is self._typical else SPREADS[2:]
                jittered = (self.state(centre, spread) for spread in spreads)
                return next((state for state in jittered if _height(state) > height - 50 - abs(height) / 2), at_centre)
        for n in range(RANDOM_TRIES):
            if np.isfinite(_height(state := self.state({}, 0.5 + n % 5))):
                return state
        state = self.state(self._moved(self._typical, self._shaken, MOST_SHAKES))
        if np.isfinite(_height(state)):
            self._typical = self.point_of(state)
            return state
        raise self._no_start(self.state({}))

    def nearest(self, nodes: Mapping[str, Array]) -> Point:
        """The point at which the user's nodes, and the parameters that are named, have these values."""
        return self._mapped(nodes, self.point_of(self.state(nodes)))

    def _repaired(self, point: Point) -> Point:
        """Moves the discrete parameters, together and then one by one, until no row is impossible."""
        discrete = [draw.name for draw in self.parameters if draw.law.distribution.discrete]

        def recounted(point: Point) -> Point:
            values = point[name := str(self.rng.choice(discrete))].copy()
            values.flat[self.rng.integers(values.size)] = self.rng.integers(2 * values.max() + 2)
            return point | {name: values}

        for name in discrete:
            point = min((point | {name: np.full_like(point[name], n)} for n in COUNTS_TRIED), key=self._impossible_rows)
        return self._moved(point, recounted, MOST_REPAIRS) if discrete else point

    def _shaken(self, point: Point) -> Point:
        """Some elements, from one to all, start afresh far from their typical values."""
        far = self.point_of(self.state(self._typical or {}, 3))
        return {
            name: np.where(self.rng.random(values.shape) < values.size ** -self.rng.random(), far[name], values)
            for name, values in point.items()
        }

    def _moved(self, point: Point, move: Callable[[Point], Point], tries: int) -> Point:
        """Keeps each move that makes no more rows impossible."""
        left = self._impossible_rows(point)
        for _ in range(tries):
            if not left or not point:
                break
            if (found := self._impossible_rows(moved := move(point))) <= left:
                point, left = self.point_of(self.state(moved)), found
        return point

    def _impossible_rows(self, point: Point) -> int:
        state, terms = self.state(point), self.staged.model.of_kind(Term)
        return sum(int((~np.isfinite(state.column(term.value, state.rows(term)))).sum()) for term in terms)

    def _mapped(self, hints: Mapping[str, Array], typical: Point) -> Point:
        """The hints as values of the parameters that the passes have left."""
        model, point = self.staged.model, typical
        for _ in range(2):  # the scale of an effect may itself have a hint
            oracle = self.state(point)
            oracle.state = {name: values.copy() for name, values in oracle.state.items()}
            for name in model.variables:
                first = name
                while earlier := model.variables[first].starts_from:
                    first = earlier
                if first in hints and self.staged.stage_of.get(name, Stage.DENSITY) >= Stage.DENSITY:
                    given = ~np.isnan(hints[first])
                    oracle.state[name] = np.where(given, hints[first], oracle.state.get(name, np.nan))
            # A value that is given is replaced only by one that follows from another that is.
            oracle.run(step for step in model.inverses if step.name not in hints or step.names_read & hints.keys())
            point = {
                name: np.where(np.isfinite(values), values, typical[name])
                for name, values in self.point_of(oracle).items()
            }
        return point

    def _towards_data(self, point: Point) -> Point:
        """Shifts each location parameter to the top of a parabola through the density, where that is higher."""
        free = [
            d.name
            for d in self.parameters
            if not (d.bounds or d.law.distribution.constraint or d.law.distribution.discrete)
        ][:MOST_SHIFTED]
        height = _height(self.state(point))
        for name in sorted(free, key=lambda name: point[name].size) if np.isfinite(height) else []:
            left, right = (_height(self.state(point | {name: point[name] + step})) for step in (-0.01, 0.01))
            if np.isfinite(bend := 2 * height - left - right) and bend > 1e-9:
                moved = point | {name: point[name] + 0.005 * (right - left) / bend}
                if (reached := _height(self.state(moved))) > height + 0.5 * abs(height):
                    point, height = moved, reached
        return point

    def _place(self, oracle: Oracle, draw: Draw, rows: Frame, wanted: Mapping[str, Array], spread: float) -> None:
        entry, array = draw.law.distribution, oracle.values(draw.name)
        for index, values in oracle.results(draw, self._starts[draw], rows):
            put(array, index, values)
        if draw.name in wanted:
            np.copyto(array, wanted[draw.name], where=~np.isnan(wanted[draw.name]))
        noise = spread * self.rng.uniform(-1, 1, array.shape)
        match entry.constraint:
            case _ if entry.discrete:
                index = oracle.places(draw.element, rows)
                put(array, index, np.clip(rows.full(array[index]), 0, oracle.column(draw.law.args[0], rows)))
            case "simplex":
                array[...] = np.maximum(array, 1e-6) * np.exp(noise)
                array /= array.sum(axis=-1, keepdims=True)
            case "covariance":
                scale = np.exp(noise[..., 0])
                array *= scale[..., :, None] * scale[..., None, :]
                array[...] = (array + np.swapaxes(array, -1, -2)) / 2
            case "zero sum":
                array += noise
                array -= array.mean(axis=-1, keepdims=True)
            case _ if not draw.bounds:
                array[...] = np.nan_to_num(array, nan=0, posinf=0, neginf=0) + noise
            case _ if rows.size:
                index = oracle.places(draw.element, rows)
                lower, upper = (
                    oracle.column(end, rows) if end else np.full(rows.size, sign * np.inf)
                    for end, sign in ((draw.lower, -1), (draw.upper, 1))
                )
                put(array, index, _inside(rows.full(array[index]), lower, upper, rows.full(noise[index])))

    def _no_start(self, state: Oracle) -> BadInput:
        culprit = next(s for s in self.staged.model.statements if not np.isfinite(state.log_density_of(s)))
        name = culprit.subject if isinstance(culprit, Term) else culprit.name if isinstance(culprit, Draw) else ""
        return BadInput(
            f"no values were found at which {stem_of(name)} has a positive, finite density",
            culprit.span,
            "check that the data are possible under the model, or give initial values with --inits",
        )


def _height(state: Oracle) -> float:
    return float(np.nan_to_num(state.log_density(), nan=-np.inf, posinf=-np.inf, neginf=-np.inf))


def _inside(values: Array, lower: Array, upper: Array, noise: Array) -> Array:
    with np.errstate(all="ignore"):
        step = np.minimum((upper - lower) / 2, 1.0)
        values = np.where(values > lower, values, lower + step)
        values = np.where(values < upper, values, upper - step)
        below, above = values - lower, upper - values
        moved = np.where(below < above, lower + below * np.exp(noise), upper - above * np.exp(noise))
        return np.where((moved > lower) & (moved < upper), moved, values)
