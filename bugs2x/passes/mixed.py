"""The normal effects of each group in a linear mixed model are integrated out together, and drawn back together.

A group's residuals are `E u - Z F x`, with u the unknowns that are left and x its effects, made standard normal. With
Z = Q R, the part `Q'E u` has the covariance `W W' + 1 / tau`, where W = R F, and the rest is as in a regression.
Groups that share R, F and tau are of one kind, and are rotated into a few.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from bugs2x.analysis.evaluate import Frame
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.fingerprints import bits, distinct
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Array, Define, Draw, Model, Role, Statement, Term
from bugs2x.language import triangles
from bugs2x.language.algebra import ONE, ZERO, Counter, Loop, Over, position, substitute
from bugs2x.language.formulas import call, formula
from bugs2x.language.triangles import Matrix, dot
from bugs2x.passes.collapse import evidence_for
from bugs2x.passes.linear import LinearModel, Normal, Rows, Unsuitable, is_normal_datum, members, require, rotated
from bugs2x.passes.listing import ROW
from bugs2x.reading.syntax import Expr, Number, Ref

MOST_IN_A_GROUP, LONGEST_VECTOR = 4, 3
"""The algebra is written out, so the code grows quickly with these."""


def mixed(model: Model) -> Model:
    if model.data is None:
        return model
    for first in sorted(_effects(model), key=partial(_size, model), reverse=True):
        for effects, n_groups in _groupings(model, first):
            with suppress(Unsuitable, FloatingPointError), np.errstate(over="raise"):
                model = _Mixed(model, effects, n_groups).integrated()
                break
    return model


def _effects(model: Model) -> dict[Draw, list[Statement]]:
    """Those that have only normal data below them, with the data."""
    graph = Graph.of(model)
    normal = (
        draw
        for draw in model.of_kind(Draw)
        if draw.law.name in ("dnorm", "dmnorm", "dmnorm.vcov") and draw.role is Role.PARAMETER and not draw.bounds
        if draw.loops and model.writers[draw.name] == [draw] and not model.variables[draw.name].starts_from
    )
    found = {draw: evidence_for(model, graph, draw) for draw in normal}
    return {draw: data for draw, data in found.items() if data and all(map(is_normal_datum, data))}


def _size(model: Model, draw: Draw) -> int:
    return facts_of(model).expanded(facts_of(model).domain(draw), draw.block).size


def _groupings(model: Model, first: Draw) -> Iterator[tuple[dict[Draw, list[Statement]], int]]:
    """A group may be a row of the statement or a turn of its outer loop, and may have other effects beside this."""
    effects, facts = _effects(model), facts_of(model)
    if first not in effects:
        return

    def counts(draw: Draw) -> list[int]:
        outer = facts.domain(draw).columns[draw.counters[0]]
        return list(dict.fromkeys([len(outer), *([len(np.unique(outer))] if draw.is_rectangular else [])]))

    for count in counts(first):
        beside = {d: data for d, data in effects.items() if count in counts(d) and set(data) & set(effects[first])}
        for chosen in [beside, {first: effects[first]}][: len(beside)]:
            if count > 1 and sum(_size(model, draw) for draw in chosen) <= MOST_IN_A_GROUP * count:
                yield chosen, count


@dataclass(frozen=True)
class _Slot:
    """One effect of every group."""

    draw: Draw
    cells: Frame

    @property
    def loops(self) -> tuple[Loop, ...]:
        return (*self.draw.loops, *self.draw.block)

    @property
    def mean(self) -> Expr:
        mean = self.draw.law.args[0]
        places = (position(Counter(loop.counter), loop.lower) for loop in self.draw.block)
        return mean.at(*places) if isinstance(mean, Over) else mean


class _Mixed:
    def __init__(self, model: Model, effects: dict[Draw, list[Statement]], n_groups: int) -> None:
        self.effects, self.n_groups, self.facts = list(effects), n_groups, facts_of(model)
        self.data = [s for s in model.of_kind(Draw) if any(s in data for data in effects.values())]
        self.linear = linear = LinearModel(model, self.effects[0], self.effects)
        self.slots: list[_Slot] = []
        self.factor: dict[tuple[int, int], Array] = {}
        """Where each group's elements of F are among the scales, but for those that are 0."""
        for draw in self.effects:
            self._add_slots(draw)
        normals = [linear.normal(draw) for draw in self.data]
        means = [linear.linear(linear.apart(slot.mean, slot.loops), slot.loops, slot.cells) for slot in self.slots]
        linear.check_size(sum(len(rows.data) for rows in normals), n_groups * len(self.slots))
        self.means = np.stack([mean.matrix(len(linear.unknowns)) for mean in means], axis=1)
        self._separate(normals)

    def _add_slots(self, draw: Draw) -> None:
        self.linear.check(draw)
        rows = self.facts.domain(draw)
        cells = self.facts.expanded(rows, draw.block)
        each, length, first = cells.size // self.n_groups, cells.size // rows.size, len(self.slots)
        require(all(isinstance(arg, Over) for arg in draw.law.args) or not draw.block)
        require(
            0 < length <= LONGEST_VECTOR
            and all((self.facts.column(b.length, rows) == length).all() for b in draw.block)
        )
        self.slots += [_Slot(draw, cells.take(np.arange(k, cells.size, each))) for k in range(each)]
        for start in range(first, len(self.slots), length):
            for i, row in enumerate(_factor(draw, length)):
                for j, value in enumerate(row):
                    if value != ZERO:
                        value = self.linear.apart(value, draw.loops)
                        self.factor[start + i, start + j] = self.linear.scales.add(
                            value, draw.loops, self.slots[start].cells
                        )

    @cached_property
    def _numbers(self) -> dict[str, Array]:
        """For each element, its group times the number of slots, plus its slot."""
        numbers = {draw.name: np.full(self.facts.shape(draw.name), -1) for draw in self.effects}
        for k, slot in enumerate(self.slots):
            places = self.facts.places(slot.draw.element, slot.cells)
            numbers[slot.draw.name][places] = np.arange(self.n_groups) * len(self.slots) + k
        return numbers

    def _design(self, rows: Normal) -> tuple[Array, Array]:
        """Z, and each row's group, which is -1 where it has no effect."""
        design, groups = np.zeros((len(rows.data), len(self.slots))), np.full(len(rows.data), -1)
        for entries in rows.mean.effects:
            element = entries.part.piece
            assert isinstance(element, Ref)
            numbers = self._numbers[element.name][self.facts.places(element, entries.frame)]
            group, slot = np.divmod(numbers, len(self.slots))
            groups[entries.rows] = np.where(groups[entries.rows] < 0, group, groups[entries.rows])
            require((group >= 0).all() and (groups[entries.rows] == group).all())
            np.add.at(design, (entries.rows, slot), entries.weights)
        return design * rows.root[:, None], groups

    def _separate(self, normals: list[Normal]) -> None:
        """Splits the residuals into what the effects can explain, and the rest."""
        size, width = len(self.slots), len(self.linear.unknowns)
        design, groups = map(np.concatenate, zip(*map(self._design, normals)))
        self.row_precisions = np.concatenate([rows.precisions for rows in normals])
        self.within = np.concatenate([rows.residuals(width) for rows in normals])
        self.within -= np.einsum("nk,nkp->np", design, self.means[groups])
        self.sizes = abs(self.within).max(axis=0)
        grouped = np.flatnonzero(groups >= 0)
        self.precisions = np.full(self.n_groups, self.row_precisions[0])
        self.precisions[groups[grouped]] = self.row_precisions[grouped]
        require((self.precisions[groups[grouped]] == self.row_precisions[grouped]).all())
        self.r, self.between = np.zeros((self.n_groups, size, size)), np.zeros((self.n_groups, size, width + 1))
        for table in (grouped[table] for table in members(groups[grouped])):
            (q, r), own = np.linalg.qr(design[table]), groups[table[:, 0]]
            projected = q.swapaxes(1, 2) @ self.within[table]
            self.r[own, : r.shape[1]], self.between[own, : r.shape[1]] = r, projected
            self.within[table] -= q @ projected

    def integrated(self) -> Model:
        linear, size = self.linear, len(self.slots)
        first, kinds = distinct(self.precisions, *self.factor.values(), *bits(self.r.reshape(self.n_groups, -1)).T)
        rows = linear.rows("kinds", len(first))
        r: Matrix = [
            [rows.column("r", self.r[first, i, j]) if i <= j else ZERO for j in range(size)] for i in range(size)
        ]
        f: Matrix = [
            [rows.scale("f", self.factor[i, j][first]) if (i, j) in self.factor else ZERO for j in range(size)]
            for i in range(size)
        ]
        w = [[rows.named("w", dot(row, column)) for column in triangles.transposed(f)] for row in r]
        sd = rows.named("sd", call("inv.sqrt", rows.scale("tau", self.precisions[first])))
        self._add_density(rows, kinds, triangles.root_of_products(w, sd, partial(rows.named, "root")))
        # A group with fewer rows than effects has been given rows of zeros, which this takes away again.
        counts = np.bincount(self.row_precisions) - size * np.bincount(
            self.precisions, minlength=self.row_precisions.max() + 1
        )
        linear.add_squares(self.within, self.row_precisions, counts, self.sizes)
        self._add_draws(rows, kinds, f, w, sd)
        return linear.finish([*self.effects, *self.data])

    def _add_density(self, of_kinds: Rows, kinds: Array, root: Matrix) -> None:
        size, names = len(self.slots), " and ".join(draw.name for draw in self.effects)
        count, note = of_kinds.column("count", np.bincount(kinds)), f"with {names} integrated out"
        of_kinds.term("-n * log(determinant)", note, n=count, determinant=_diagonal_product(root))
        kept, labels = rotated(self.between.reshape(self.n_groups, -1), kinds, np.tile(self.sizes, size))
        if len(kept):
            rows, kept = self.linear.rows("means", len(kept)), kept.reshape(len(kept), size, -1)
            residuals = [rows.product("design", kept[:, k]) for k in range(size)]
            white = triangles.solved(_at(rows.index("kind", labels), root), residuals, partial(rows.named, "z"))
            rows.term("-0.5 * squares", squares=dot(white, white))

    def _add_draws(self, of_kinds: Rows, kinds: Array, f: Matrix, w: Matrix, sd: Expr) -> None:
        """Given the data, x has the precision `1 + tau W'W`."""
        rows, size = self.linear.rows("groups", self.n_groups), len(self.slots)
        columns = triangles.transposed(w)
        kind, named = rows.index("kind", kinds), partial(rows.named, "x")
        root = _at(kind, triangles.root_of_products(columns, sd, partial(of_kinds.named, "posterior")))
        f, columns, sd = _at(kind, f), _at(kind, columns), substitute(sd, {ROW.name: kind})
        residuals = [rows.named("residual", rows.product("design", self.between[:, k])) for k in range(size)]
        noise = [rows.named("noise", formula("rng(dnorm(0, 1))")) for _ in range(size)]
        centre = triangles.solved(root, [dot(column, residuals) for column in columns], named)
        x = triangles.solved_transposed(root, [dot([sd], [z], c) for c, z in zip(centre, noise)], named)
        for k, slot in enumerate(self.slots):
            value = dot(f[k], x, rows.product("prior.mean", self.means[:, k]))
            places = self.facts.places(slot.draw.element, slot.cells)
            target = Ref(slot.draw.name, tuple(rows.index("place", axis) for axis in places))
            draw = Define(
                target=target,
                value=value,
                note="drawn from its conditional posterior",
                loops=rows.loops,
                span=slot.draw.span,
            )
            self.linear.statements.append(draw)
        density = formula(
            "log(root / (f * sd^size)) - squares / 2",
            root=_diagonal_product(root),
            f=_diagonal_product(f),
            sd=sd,
            size=Number(size),
            squares=dot(noise, noise),
        )
        term = Term(value=rows.named("log.density", density), subject=self.effects[0].name, loops=rows.loops)
        self.linear.editor.corrections.append(term)


def _factor(draw: Draw, length: int) -> Matrix:
    """A triangular root of the covariance."""
    if not isinstance(matrix := draw.law.args[1], Over):
        return [[draw.law.formula("sigma(tau)")]]
    places = [Number(n + 1) for n in range(length)]
    root = triangles.cholesky([[matrix.at(i, j) for j in places] for i in places])
    return triangles.inverse_transposed(root) if draw.law.name == "dmnorm" else root


def _at(kind: Expr, matrix: Matrix) -> Matrix:
    return [[substitute(value, {ROW.name: kind}) for value in row] for row in matrix]


def _diagonal_product(matrix: Matrix) -> Expr:
    product: Expr = ONE
    for k, row in enumerate(matrix):
        product = formula("a * b", a=product, b=row[k])
    return product
