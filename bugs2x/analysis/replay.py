"""Runs part of a model on many draws at once: each random variable gets a last axis over the draws."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from bugs2x.analysis.evaluate import ONE_ROW, Evaluator, Frame, put
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Array, Define, Draw, Editor, Model, Relation, Statement
from bugs2x.analysis.schedule import Step, Sweep, schedule
from bugs2x.language.algebra import Counter, rewrite
from bugs2x.reading.syntax import Expr, Ref

DRAW = "_draw"
CELLS_AT_ONCE = 200_000

Visit = Callable[[Draw, Frame], None]


@dataclass(frozen=True)
class Ancestry:
    """What some statements read, however indirectly, as far up as the nodes whose draws are at hand."""

    statements: list[Relation]
    """The random ones that have to be run."""
    inputs: list[str]

    @property
    def stochastic(self) -> list[str]:
        return list(dict.fromkeys(s.name for s in self.statements if isinstance(s, Draw)))


def ancestry(
    model: Model,
    readers: Iterable[Statement] = (),
    wanted: Iterable[str] = (),
    at_hand: Callable[[Relation], bool] = lambda _: False,
) -> Ancestry:
    """Of the readers, which are statements of the model, and of the wanted variables with their own statements."""
    graph = Graph.of(model)
    random = graph.random()
    direct = [w for reader in readers for access, w in graph.edges[reader] if not _is_itself(reader, access.ref)]
    direct += [writer for name in wanted for writer in model.writers[name]]

    def goes_on(statement: Statement) -> bool:
        return isinstance(statement, Relation) and not at_hand(statement)

    reached = {*direct, *graph.above(filter(goes_on, direct), goes_on)} & random
    relations = [relation for relation in model.of_kind(Relation) if relation in reached]
    inputs = dict.fromkeys(relation.name for relation in relations if at_hand(relation))
    return Ancestry([relation for relation in relations if not at_hand(relation)], list(inputs))


def _is_itself(reader: Statement, ref: Ref) -> bool:
    """An observed node reads itself, but not the elements beside it that are missing."""
    return isinstance(reader, Draw) and reader.guard is not None and ref == reader.element


def is_stochastic(relation: Relation) -> bool:
    return isinstance(relation, Draw)


class Replay:
    """The statements of an ancestry, in an order in which they can run."""

    def __init__(self, model: Model, needed: Ancestry) -> None:
        editor = Editor(model)
        self.needed, self.steps = needed, schedule(needed.statements, editor)
        self.facts = facts_of(
            model if len(editor.variables) == len(model.variables) else editor.finish(model.statements)
        )
        self.varying = {*needed.inputs, *(relation.name for relation in needed.statements)}
        self.cells = sum(prod(self.facts.shape(name)) for name in self.varying)
        """Of one draw."""

    def batches(self, draws: Mapping[str, Array], size: int, rows: int = 0) -> Iterator[Batch]:
        """Batches that hold the inputs, whose first axis runs over the draws. `rows` are what the caller adds."""
        most = max(1, CELLS_AT_ONCE // max(self.cells, rows, 1))
        for start in range(0, size, most):
            batch = Batch(self, min(most, size - start))
            for name in self.needed.inputs:
                drawn, array = np.moveaxis(draws[name][start : start + most], 0, -1), batch.values(name)
                np.copyto(array, drawn.reshape(array.shape), where=np.isnan(array))
            yield batch

    def computed(self, name: str, draws: Mapping[str, Array], size: int) -> Array:
        """(draw, ...) of a logical node."""
        parts = []
        for batch in self.batches(draws, size):
            batch.run()
            parts.append(batch.draws_of(name))
        return np.concatenate(parts)


class Batch(Evaluator):
    def __init__(self, replay: Replay, size: int) -> None:
        self.replay, self.size = replay, size
        self._state: dict[str, Array] = {}

    def shape(self, name: str) -> tuple[int, ...]:
        return self.replay.facts.shape(name)

    def values(self, name: str) -> Array:
        if name not in self.replay.varying:
            return self.replay.facts.values(name)
        if name not in self._state:
            self._state[name] = np.repeat(self.replay.facts.values(name)[..., None], self.size, axis=-1)
        return self._state[name]

    def draws_of(self, name: str) -> Array:
        """(draw, ...)"""
        values = self.values(name)
        is_varying = name in self.replay.varying
        return np.moveaxis(values, -1, 0) if is_varying else np.broadcast_to(values, (self.size, *values.shape))

    def keep(self, draws: Array) -> None:
        """Goes on with these draws, which may repeat."""
        self._state = {name: values[..., draws] for name, values in self._state.items()}
        self.size = len(draws)

    def run(self, visit: Visit | None = None, steps: Sequence[Step] | None = None, frame: Frame = ONE_ROW) -> None:
        """Computes the logical nodes, and leaves each stochastic statement to `visit`."""
        facts = self.replay.facts
        for step in self.replay.steps if steps is None else steps:
            if isinstance(step, Sweep):
                turns = facts.expanded(frame, [step.loop])
                for turn in np.arange(turns.size)[:: -1 if step.backwards else 1]:
                    self.run(visit, step.body, turns.take(np.array([turn])))
            elif isinstance(step, Define):
                self.write(step, step.value, facts.rows(step, frame))
            elif visit and isinstance(step, Draw):
                visit(step, facts.rows(step, frame))

    def table(self, expr: Expr, rows: Frame) -> Array:
        """(row, draw)"""
        return self.column(self._at_draw(expr), self._crossed(rows)).reshape(rows.size, self.size)

    def write(self, relation: Relation, value: Expr, rows: Frame, into: Array | None = None) -> None:
        """Gives the statement's elements a value, in its own variable or in another array of that shape."""
        self._write(relation, value, rows, self.values(relation.name) if into is None else into, np.arange(self.size))

    def simulate(self, draw: Draw, rows: Frame, into: Array | None = None) -> None:
        """Draws forwards. NumPy refuses all the draws for the sake of one bad argument, so those are then halved."""
        array = self.values(draw.name) if into is None else into
        observable = draw.law.distribution.value
        value = draw.law.formula(observable) if observable else draw.law.draw(draw.lower, draw.upper)
        pending = [np.arange(self.size)]
        while pending:
            draws = pending.pop()
            if not self._write(draw, value, rows, array, draws) and len(draws) > 1:
                pending += np.array_split(draws, 2)

    def _write(self, relation: Relation, value: Expr, rows: Frame, array: Array, draws: Array) -> bool:
        """Whether any value is a number."""
        placed = relation.map(lambda expr: self._at_draw(expr, relation.name if expr is relation.target else ""))
        any_number = not rows.size
        for index, values in self.results(placed, self._at_draw(value), self._crossed(rows, draws)):
            put(array, index, values)
            any_number |= not np.isnan(values).all()
        return any_number

    def _crossed(self, rows: Frame, draws: Array | None = None) -> Frame:
        draws = np.arange(self.size) if draws is None else draws
        columns = {name: np.repeat(column, len(draws)) for name, column in rows.columns.items()}
        return Frame(rows.size * len(draws), columns | {DRAW: np.tile(draws + 1, rows.size)})

    def _at_draw(self, expr: Expr, also: str = "") -> Expr:
        def indexed(part: Expr) -> Expr:
            is_varying = isinstance(part, Ref) and (part.name in self.replay.varying or part.name == also)
            return Ref(part.name, (*part.indices, Counter(DRAW))) if isinstance(part, Ref) and is_varying else part

        return rewrite(expr, indexed)
