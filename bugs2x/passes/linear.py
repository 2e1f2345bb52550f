"""Normal data whose mean is linear in a few unknowns, as matrices. Rotating the rows leaves only a few that matter."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bugs2x.analysis.evaluate import Evaluator, Frame
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.fingerprints import Fingerprints, bits, distinct
from bugs2x.analysis.graph import Graph, depends_on
from bugs2x.analysis.model import Array, Define, Draw, Editor, Model, Role, Statement, Term, stem_of
from bugs2x.analysis.ranges import Ranges
from bugs2x.errors import Span
from bugs2x.language.algebra import ONE, ZERO, Counter, Loop, Over, plus
from bugs2x.language.formulas import call, formula
from bugs2x.passes.listing import ROW, Lister
from bugs2x.passes.pieces import Entries, evaluated, numbered_rows, parts_of
from bugs2x.reading.syntax import Call, Expr, Ref

MOST_CELLS = 20_000_000
ROUNDING = 1e-14


class Unsuitable(Exception):
    """The model does not have the form that the rewrite needs, or would gain nothing from it."""


def require(condition: object) -> None:
    if not condition:
        raise Unsuitable


def is_normal_datum(statement: Statement) -> bool:
    return (
        isinstance(statement, Draw)
        and (statement.role, statement.law.name) == (Role.OBSERVED, "dnorm")
        and not statement.bounds
    )


class Values:
    """A vector that has each different value of some expressions once."""

    def __init__(self, lister: Lister, prints: Sequence[Evaluator], wish: str) -> None:
        self.lister, self.prints = lister, prints
        self.name = lister.editor.add(f"{lister.stem}.{wish}")
        self._places: dict[tuple[int, ...], int] = {}
        self.size = Ref(lister.editor.add(f"{self.name}.size", integer=True, given=True))
        self._new: list[tuple[Expr, tuple[Loop, ...], Frame]] = []

    def __len__(self) -> int:
        return len(self._places)

    def add(self, expr: Expr, loops: tuple[Loop, ...], frame: Frame, most: float = np.inf) -> Array:
        """Where each row's value is, from 0."""
        keys = [bits(each.column(expr, frame)) for each in self.prints]
        (first, back), known = distinct(*keys), len(self)
        require(len(first) <= most)
        found = zip(*(key[first].tolist() for key in keys))
        places = np.array([self._places.setdefault(key, len(self)) for key in found], int)
        if len(self) > known:
            self._new.append((expr, loops, frame.take(first[places >= known])))
        return np.asarray(places[back])

    def defined(self, span: Span | None) -> list[Statement]:
        statements: list[Statement] = []
        end: Expr = ZERO
        for expr, loops, frame in self._new:
            listing = self.lister.listed(expr, loops, frame)
            is_one = frame.size == 1 and listing.value == expr
            target = Ref(self.name, (plus(end, ONE if is_one else ROW),))
            statements.append(
                Define(target=target, value=listing.value, loops=(listing.loop,) * (not is_one), span=span)
            )
            end = plus(end, ONE if is_one else listing.count)
        editor = self.lister.editor
        assert editor.data is not None
        editor.data[self.size.name] = np.array(float(len(self)))
        editor.change(self.name, sizes=(self.size,))
        return statements


@dataclass(frozen=True)
class Linear:
    """For each row a constant, multiples of the unknowns, and multiples of the effects that are set apart."""

    constants: Array
    multiples: list[tuple[Array, Array, Array]]
    """Rows, unknowns and weights."""
    effects: list[Entries]

    def matrix(self, n_unknowns: int) -> Array:
        """The constants are its last column."""
        dense = np.zeros((len(self.constants), n_unknowns + 1))
        dense[:, -1] = self.constants
        for rows, unknowns, weights in self.multiples:
            np.add.at(dense, (rows, unknowns), weights)
        return dense


@dataclass(frozen=True)
class Normal:
    """The rows of a statement: `root * (data - mean)` has the precision at `precisions` among the scales."""

    data: Array
    mean: Linear
    root: Array
    precisions: Array

    def residuals(self, n_unknowns: int) -> Array:
        matrix = -self.mean.matrix(n_unknowns)
        matrix[:, -1] += self.data
        return np.asarray(matrix * self.root[:, None])


class LinearModel:
    """Reads statements as matrices, and collects the statements that stand for them."""

    def __init__(self, model: Model, subject: Draw, effects: Collection[Draw] = ()) -> None:
        self.model, self.subject, self.editor, self.facts = model, subject, Editor(model), facts_of(model)
        self.graph, self.ranges, self.prints = Graph.of(model), Ranges(model), [Fingerprints(model, n) for n in (1, 2)]
        self.lister = Lister(self.editor, model, self.prints[0], stem_of(subject.name))
        self.unknowns, self.scales = (Values(self.lister, self.prints, word) for word in ("coefficients", "scales"))
        self.statements: list[Statement] = []
        self._effects = {draw.name for draw in effects}
        self._cone = {*effects, *self.graph.below(effects, lambda statement: isinstance(statement, Define))}
        self._entries = 0

    # Reading

    def check(self, draw: Draw) -> None:
        """Its density must be finite everywhere, and no discrete node may be summed over it."""
        above = self.graph.above([draw], lambda statement: isinstance(statement, Define))
        require(all(s.role is Role.PARAMETER for s in above if isinstance(s, Draw)))
        require(all(self.lister.is_fixed(c) or self.ranges.holds(c) for c in draw.law.validity(draw.target)))

    def apart(self, expr: Expr, loops: tuple[Loop, ...]) -> Expr:
        """The expression, which must not depend on the effects."""
        require(not depends_on(self.model, self._cone, loops, expr))
        return expr

    def _written_out(self, expr: Expr, loops: tuple[Loop, ...]) -> Expr:
        return self.lister.written_out(expr, loops, lambda define: bool(define.loops) or define in self._cone)

    def linear(self, expr: Expr, loops: tuple[Loop, ...], frame: Frame) -> Linear:
        parts = list(parts_of(self._written_out(expr, loops), self.lister, self.ranges))
        pieces, multiples, effects = evaluated(parts, numbered_rows(frame), self.prints), [], []
        require(np.isfinite(pieces.constants).all() and all(np.isfinite(e.weights).all() for e in pieces.entries))
        self._entries += sum(len(entries.rows) for entries in pieces.entries)
        for entries in pieces.entries:
            piece, around = entries.part.piece, (*loops, *entries.part.loops)
            if isinstance(piece, Ref) and piece.name in self._effects:
                require(all(map(self.lister.is_fixed, piece.indices)))
                effects.append(entries)
            else:
                places = self.unknowns.add(self.apart(piece, around), around, entries.frame, MOST_CELLS**0.5)
                multiples.append((entries.rows, places, entries.weights))
        return Linear(pieces.constants, multiples, effects)

    def normal(self, draw: Draw) -> Normal:
        self.check(draw)
        frame, (mean, precision) = self.facts.domain(draw), draw.law.args
        weight: Expr = ONE
        match list(
            parts_of(self._written_out(self.apart(precision, draw.loops), draw.loops), self.lister, self.ranges)
        ):
            case _ if self.lister.is_fixed(precision):
                weight, precision = precision, ONE
            case [part] if not part.loops and (self.facts.column(part.weight, frame) > 0).all():
                weight, precision = part.weight, part.piece
        data, weights = (self.facts.column(expr, frame) for expr in (draw.target, weight))
        require(frame.size and np.isfinite(data).all() and np.isfinite(weights).all() and (weights > 0).all())
        places = self.scales.add(precision, draw.loops, frame)
        return Normal(data, self.linear(mean, draw.loops, frame), np.sqrt(weights), places)

    def check_size(self, n_rows: int, n_kept: int) -> None:
        """A product of dense matrices is about twenty times as quick, for each number, as a gradient of sums."""
        width = len(self.unknowns)
        require(n_rows * (width + 1) <= MOST_CELLS and (n_kept + width) * width <= max(2500, 20 * self._entries))

    # Writing

    def rows(self, word: str, count: int) -> Rows:
        return Rows(self, word, count)

    def add_squares(self, residuals: Array, precisions: Array, counts: Array, sizes: Array) -> int:
        """Independent residuals, of which `counts` have each precision. Returns the number of rows that are kept."""
        kept, places = rotated(residuals, precisions, sizes)
        if len(used := np.flatnonzero(counts)):
            rows = self.rows("precisions", len(used))
            rows.term("n / 2 * log(tau)", n=rows.column("count", counts[used]), tau=rows.scale("place", used))
        if len(kept):
            rows = self.rows("residuals", len(kept))
            note = "the rows are rotated, so that a few stand for all"
            rows.term("-0.5 * tau * e^2", note, tau=rows.scale("place", places), e=rows.product("design", kept))
        return len(kept)

    def finish(self, replaced: Sequence[Draw]) -> Model:
        span = self.subject.span
        new = [*self.unknowns.defined(span), *self.scales.defined(span), *self.statements]
        return self.editor.rewrite(lambda s: new if s is self.subject else [] if s in replaced else [s])


class Rows:
    """A new loop, with data and variables along it. One row needs no loop, and is much quicker without."""

    def __init__(self, owner: LinearModel, word: str, count: int) -> None:
        self.owner, self.editor, self.stem = owner, owner.editor, f"{owner.lister.stem}.{word}"
        self.sizes = [Ref(self.editor.add(self.stem, data=count, integer=True, given=True))] * (count > 1)
        self.loops = tuple(Loop(ROW.name, ONE, size) for size in self.sizes)
        self._at = (ROW,) * len(self.sizes)

    def _datum(self, word: str, sizes: Sequence[Expr], values: Array | int, *, integer: bool = False) -> str:
        return self.editor.add(f"{self.stem}.{word}", sizes, values, integer=integer, given=True)

    def column(self, word: str, values: Array, *, integer: bool = False) -> Ref:
        return Ref(self._datum(word, self.sizes, values if self.sizes else values[0], integer=integer), self._at)

    def index(self, word: str, places: Array) -> Ref:
        if np.ptp(places):
            return self.column(word, places + 1, integer=True)
        return Ref(self._datum(word, [], places[0] + 1, integer=True))

    def scale(self, word: str, places: Array) -> Ref:
        return Ref(self.owner.scales.name, (self.index(word, places),))

    def product(self, word: str, matrix: Array) -> Expr:
        """With the unknowns, and 1 for the last column."""
        constant, weights, k = self.column(f"{word}.constant", matrix[:, -1]), matrix[:, :-1], Counter("_k")
        if not weights.any():
            return constant
        width = self.owner.unknowns.size
        name = self._datum(word, [*self.sizes, width], weights if self.sizes else weights[0])
        terms = call("*", Ref(name, (*self._at, k)), Ref(self.owner.unknowns.name, (k,)))
        return call("+", constant, call("sum", Over((Loop(k.name, ONE, width),), terms)))

    def named(self, word: str, value: Expr) -> Expr:
        if not isinstance(value, Call):
            return value
        target = Ref(self.editor.add(f"{self.stem}.{word}", self.sizes), self._at)
        self.owner.statements.append(Define(target=target, value=value, loops=self.loops, span=self.owner.subject.span))
        return target

    def term(self, text: str, note: str = "", **values: Expr) -> None:
        subject, value = self.owner.subject, formula(text, **values)
        term = Term(value=value, subject=subject.name, note=note, loops=self.loops, span=subject.span)
        self.owner.statements.append(term)


def members(labels: Array) -> list[Array]:
    """The rows of each label that occurs, as one table for all the labels that have equally many."""
    order, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    starts = np.cumsum(counts) - counts
    return [order[starts[counts == n, None] + np.arange(n)] for n in np.unique(counts[counts > 0])]


def rotated(matrix: Array, labels: Array, sizes: Array) -> tuple[Array, Array]:
    """The fewest rows that have, for each label, the same cross-products; and their labels.

    `sizes` are those of the numbers from which each column was computed, and tell its rounding errors.
    """
    rows, kept, sizes = [], [], np.where(sizes > 0, sizes, 1)
    for table in members(labels):
        _, lengths, directions = np.linalg.svd(matrix[table] / sizes, full_matrices=False)
        matters = lengths > ROUNDING * np.sqrt(table.shape[1] * matrix.shape[1])
        scaled = (lengths[..., None] * directions)[matters]
        rows.append(np.where(abs(scaled) > ROUNDING, scaled, 0) * sizes)
        kept.append(np.repeat(labels[table[:, 0]], matters.sum(axis=1)))
    return np.concatenate(rows), np.concatenate(kept)
