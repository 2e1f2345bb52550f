"""One state of a model, in NumPy: its logical nodes, its log density, and draws forwards."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

import numpy as np

from bugs2x.analysis.cycles import is_mutual
from bugs2x.analysis.evaluate import ONE_ROW, Evaluator, Frame
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array, Define, Draw, Editor, Model, Role, Statement, Term
from bugs2x.analysis.roles import simulation
from bugs2x.analysis.schedule import Step, Sweep, schedule
from bugs2x.language.algebra import ONE, both
from bugs2x.language.formulas import call
from bugs2x.reading.syntax import Expr

Visit = Callable[[Draw, Frame], None]


class Oracle(Evaluator):
    def __init__(self, model: Model, rng: np.random.Generator | None = None) -> None:
        self.model, self.rng = model, rng
        self.state: dict[str, Array] = {}

    def shape(self, name: str) -> tuple[int, ...]:
        return facts_of(self.model).shape(name)

    def values(self, name: str) -> Array:
        if name not in self.state:
            data, earlier = self.model.data or {}, self.model.variables[name].starts_from
            start = (
                data[name] if name in data else self.values(earlier) if earlier else np.full(self.shape(name), np.nan)
            )
            self.state[name] = np.array(start, float)
        return self.state[name]

    def run(self, steps: Iterable[Step], visit: Visit | None = None, frame: Frame = ONE_ROW) -> None:
        """Computes the logical nodes in order, and leaves each unobserved stochastic statement to `visit`."""
        for step in steps:
            if isinstance(step, Sweep):
                turns = self.expanded(frame, [step.loop])
                for turn in np.arange(turns.size)[:: -1 if step.backwards else 1]:
                    self.run(step.body, visit, turns.take(np.array([turn])))
            elif isinstance(step, Define):
                self.assign(step, self._rows(step, frame))
            elif visit and isinstance(step, Draw) and step.role is not Role.OBSERVED:
                visit(step, self._rows(step, frame))

    def _rows(self, statement: Statement, frame: Frame) -> Frame:
        return facts_of(self.model).domain(statement) if frame is ONE_ROW else self.rows(statement, frame)

    def log_density_of(self, statement: Statement) -> float:
        if isinstance(statement, Term):
            value = statement.value
        elif isinstance(statement, Draw) and statement.role is not Role.SIMULATED:
            value = log_density(statement)
        else:
            return 0.0
        with np.errstate(invalid="ignore"):
            return float(self.column(value, self._rows(statement, ONE_ROW)).sum())

    def log_density(self) -> float:
        """Of all but the nodes that are simulated, with every constant."""
        return sum(map(self.log_density_of, self.model.statements))


@lru_cache(maxsize=1024)
def log_density(draw: Draw) -> Expr:
    density: Expr = draw.law.apply("logpdf", draw.target)
    if not draw.bounds or draw.block:
        return density
    inside = both(
        draw.lower and call(">=", draw.target, draw.lower), draw.upper and call("<=", draw.target, draw.upper)
    )
    assert inside
    density = call("+", density, call("xlogy", ONE, inside))
    return call("-", density, draw.law.log_mass(draw.lower, draw.upper)) if draw.bounding == "truncates" else density


class Reference:
    """The user's model as it is written: what every pass and target is tested against."""

    def __init__(self, model: Model) -> None:
        editor = Editor(model)
        self.steps = schedule([s for s in model.statements if not is_mutual(s)], editor)
        self.model = editor.finish(model.statements)

    def at(self, nodes: Mapping[str, Array]) -> Oracle:
        """The state in which the unobserved stochastic nodes have these values."""
        oracle, facts = Oracle(self.model), facts_of(self.model)
        for name, values in nodes.items():
            drawn = facts.written_by(name, (writer for writer in self.model.writers[name] if isinstance(writer, Draw)))
            np.copyto(oracle.values(name), values, where=drawn)
        oracle.run(self.steps)
        return oracle

    def simulate(self, rng: np.random.Generator) -> Oracle:
        """One draw of every unobserved node from its prior."""
        oracle = Oracle(self.model, rng)
        oracle.run(self.steps, lambda draw, frame: oracle.assign(simulation(draw), frame))
        return oracle
