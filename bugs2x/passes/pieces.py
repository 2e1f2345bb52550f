"""A log density as a weighted sum of pieces: the data fix the weights, and many rows share a piece.

`y * log(p) + (n - y) * log(1 - p)` has two, however many rows have that p. This finds sufficient statistics and
equal rows alike.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bugs2x.analysis.evaluate import Evaluator, Frame
from bugs2x.analysis.fingerprints import bits, distinct
from bugs2x.analysis.model import Array
from bugs2x.analysis.ranges import Ranges
from bugs2x.language.algebra import ONE, ZERO, Counter, Loop, Over, fresh_counters, substitute
from bugs2x.language.formulas import formula
from bugs2x.language.laws import split_call
from bugs2x.passes.listing import Lister
from bugs2x.reading.syntax import Call, Expr, Number


@dataclass(frozen=True)
class Part:
    """The sum of weight * piece over the loops."""

    piece: Expr
    weight: Expr = ONE
    loops: tuple[Loop, ...] = ()


@dataclass(frozen=True)
class Entries:
    """A part at the rows where its weight is not 0 and its piece is not known."""

    part: Part
    frame: Frame
    rows: Array
    weights: Array
    keys: tuple[Array, ...]


@dataclass(frozen=True)
class Pieces:
    constants: Array
    entries: list[Entries]

    @property
    def count(self) -> int:
        return sum(len(distinct(*entries.keys)[0]) for entries in self.entries)


def numbered_rows(frame: Frame) -> Frame:
    return Frame(frame.size, frame.columns | {"_entry": np.arange(frame.size)})


def pieces_of(value: Expr, frame: Frame, lister: Lister, ranges: Ranges, prints: Sequence[Evaluator]) -> Pieces:
    """A row's value is its constant, which may be -inf or out of range, plus its entries."""
    frame = numbered_rows(frame)
    whole = evaluated([Part(value)], frame, prints)
    if not whole.entries or (parts := list(parts_of(value, lister, ranges))) == [Part(value)]:
        return whole
    split = evaluated(parts, whole.entries[0].frame, prints, frame.size)
    is_finite = all(np.isfinite(values).all() for values in (split.constants, *(e.weights for e in split.entries)))
    # A piece is cheaper than a whole density, and can be vectorised.
    if is_finite and split.count <= 1.5 * whole.count + 2:
        return Pieces(
            np.where(np.isnan(whole.constants), whole.constants, whole.constants + split.constants), split.entries
        )
    return whole


def evaluated(parts: Sequence[Part], frame: Frame, prints: Sequence[Evaluator], size: int = 0) -> Pieces:
    constants, found = np.zeros(size or frame.size), []
    for part in parts:
        cells = prints[0].expanded(frame, part.loops)
        weights = prints[0].column(part.weight, cells)
        cells, weights = cells.take(weights != 0), weights[weights != 0]
        first, second = (each.column(part.piece, cells) for each in prints)
        is_known = ~np.isnan(first) | (bits(first) == bits(second))
        with np.errstate(invalid="ignore"):
            np.add.at(constants, cells.columns["_entry"][is_known], (weights * first)[is_known])
        if not is_known.all():
            cells, keys = cells.take(~is_known), (bits(first[~is_known]), bits(second[~is_known]))
            found.append(Entries(part, cells, cells.columns["_entry"], weights[~is_known], keys))
    return Pieces(constants, found)


def parts_of(expr: Expr, lister: Lister, ranges: Ranges) -> Iterator[Part]:
    def scaled(inner: Expr, text: str, by: Expr = ONE) -> Iterator[Part]:
        return (replace(p, weight=formula(text, w=p.weight, by=by)) for p in parts_of(inner, lister, ranges))

    is_fixed = lister.is_fixed
    match expr:
        case _ if is_fixed(expr):
            yield Part(expr)
        case Call("+" | "-" as sign, (a, b)):
            yield from (*scaled(a, "w"), *scaled(b, "w" if sign == "+" else "-w"))
        case Call("neg", (a,)):
            yield from scaled(a, "-w")
        case Call("*" | "times", (a, b)) if is_fixed(a) or is_fixed(b):
            yield from scaled(b, "w * by", a) if is_fixed(a) else scaled(a, "w * by", b)
        case Call("*" | "times" as name, (a, b)) if (p := _only(a, lister, ranges)) and (q := _only(b, lister, ranges)):
            yield Part(Call(name, (p.piece, q.piece)), formula("v * w", v=p.weight, w=q.weight))
        case Call("/", (a, b)) if is_fixed(b):
            yield from scaled(a, "w / by", b)
        case Call("xlogy", (a, b)) if (is_fixed(a) or is_fixed(b)) and ranges.holds(Call(">=", (b, ZERO))):
            yield from parts_of(Call("*", (a, Call("log", (b,)))), lister, ranges)
        case Call("log", (Call("-", (Number(1), a)),)):
            yield Part(Call("log1m", (a,)))
        case Call("sum", (Over((loop,), body),)):
            own = replace(loop, counter=f"_p{next(fresh_counters(expr))}{loop.counter}")
            inner = parts_of(substitute(body, {loop.counter: Counter(own.counter)}), lister, ranges)
            yield from (replace(part, loops=(own, *part.loops)) for part in inner)
        case Call() if (found := split_call(expr)) and found[1] in ("logpdf", "logsafe"):
            # Rows that the data alone make impossible have been taken out.
            law, _, (x,) = found
            if all(is_fixed(condition) or ranges.holds(condition) for condition in law.validity(x)):
                yield from parts_of(law.formula(law.distribution.logpdf, x=x), lister, ranges)
            else:
                yield Part(expr)
        case _:
            yield Part(expr)


def _only(expr: Expr, lister: Lister, ranges: Ranges) -> Part | None:
    first, *others = parts_of(expr, lister, ranges)
    return None if others or first.loops else first
