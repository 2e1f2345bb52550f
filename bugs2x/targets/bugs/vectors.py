"""Vector and matrix nodes that the engine does not take, built from nodes that it does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from bugs2x.analysis.model import Define, Draw, Model, Role, Statement
from bugs2x.language.algebra import ONE, ZERO, Counter, Over, position
from bugs2x.language.formulas import formula
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Expr, Ref
from bugs2x.targets.bugs.draft import Draft, term
from bugs2x.targets.bugs.expressions import ranges_of


def is_contiguous(target: Expr) -> bool:
    """Whether it occupies the last indices of its array, as OpenBUGS requires."""
    if not isinstance(target, Over):
        return True
    assert isinstance(target.body, Ref)
    rank = len(target.body.indices)
    return list(ranges_of(target) or ()) == list(range(rank - len(target.loops), rank))


def _like(draft: Draft, draw: Draw, word: str) -> Over:
    """A new node of the same shape."""
    node = draft.node(f"{draw.name}.{word}", draw.loops, draw.block)
    assert isinstance(node, Over)
    return node


def _each_element(draw: Draw, array: Over, law: Law, note: str) -> Draw:
    return Draw(target=array.body, law=law, loops=(*draw.loops, *array.loops), span=draw.span, note=note)


def defined(draw: Draw, value: Expr) -> Define:
    return Define(target=draw.target, value=value, comments=draw.comments, note=draw.note, **draw.place)


def contiguous(draft: Draft) -> Model:
    """For OpenBUGS an unobserved node across the first indices is drawn elsewhere, and copied."""

    def rule(draw: Statement) -> Iterator[Statement]:
        if draft.for_jags or not isinstance(draw, Draw) or is_contiguous(draw.target) or draft.seen(draw).any():
            yield draw
            return
        own = _like(draft, draw, "whole")
        yield defined(draw, own)
        yield Draw(target=own, law=draw.law, note="OpenBUGS needs each vector in the last indices", **draw.place)

    return draft.rewrite(rule)


def through_its_mean(draft: Draft, draw: Draw, flat: Law) -> Iterator[Statement]:
    """A partly observed dmnorm or dmt. An observed 0 around `mu - x` has the same density, and stays conjugate."""
    assert isinstance(draw.target, Over)
    mu, *others = draw.law.args
    zero = _like(draft, draw, "zero")
    yield replace(_each_element(draw, draw.target, flat, "flat: its density is below"), comments=draw.comments)
    yield Define(target=zero, value=Over(zero.loops, ZERO), **draw.place)
    law = Law(draw.law.name, (formula("mu - x", mu=mu, x=draw.target), *others))
    note = f"{draft.title} takes no vector that is partly observed"
    yield Draw(target=zero, law=law, role=Role.OBSERVED, note=note, **draw.place)


def from_gammas(draft: Draft, draw: Draw) -> Iterator[Statement]:
    """A ddirch with zeros among its arguments."""
    gammas, (alpha,) = _like(draft, draw, "gamma"), draw.law.args
    assert isinstance(alpha, Over)
    (loop,) = gammas.loops
    shape = formula("a + (a == 0)", a=alpha.at(position(Counter(loop.counter), loop.lower)))
    yield defined(draw, formula("g * (a > 0) / sum(g * (a > 0))", g=gammas, a=alpha))
    yield _each_element(draw, gammas, Law("dgamma", (shape, ONE)), "")


def centred(draft: Draft, draw: Draw) -> Iterator[Statement]:
    """A node that sums to zero, as standard normals less their mean. The term swaps their density for its own."""
    entry, raw = draw.law.distribution, _like(draft, draw, "raw")
    row, n = ("i, ", "ncol(raw)") if entry.rank == 2 else ("", "length(raw)")
    free = entry.free or "1"
    mean = f"sum(over(k, 1, {n}, ({free}) * raw[{row}k])) / sum(over(k, 1, {n}, {free}))"
    rows = "i, 1, length(raw), " if row else ""
    value = draw.law.formula(f"over({rows}k, 1, {n}, ({free}) * (raw[{row}k] - {mean}))", raw=raw)
    density = draw.law.formula(f"{entry.logpdf} + sum(x * x) / 2", x=draw.target)
    yield defined(draw, value)
    yield _each_element(draw, raw, Law("dnorm", (ZERO, ONE)), "a stand-in, which the next term replaces")
    yield term(draw, density, f"the density of {draw.name}")
