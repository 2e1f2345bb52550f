"""The posterior of each node that has one in closed form: conjugate, predictive, or found by enumeration."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import prod

import numpy as np

from bugs2x.analysis.enumeration import enumerated
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import Graph
from bugs2x.analysis.model import Array, Define, Draw, Model, Role, element_name
from bugs2x.analysis.monitors import Monitors
from bugs2x.analysis.oracle import Oracle
from bugs2x.analysis.replay import Replay, ancestry, is_stochastic
from bugs2x.analysis.sole_parent import sole_element
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import calls_in, refs_in, rewrite
from bugs2x.language.laws import split_call
from bugs2x.passes import prepare
from bugs2x.passes.staging import Stage
from bugs2x.reading.syntax import Call, Expr, Number, Ref
from bugs2x.results.marginals import FAMILIES, Finite, Marginal, Named

MOST_ELEMENTS = 2000
NEGLIGIBLE, MOST_ATOMS = 1e-14, 100_000
ALGEBRAIC = ("+", "-", "*", "/", "^", "neg", "sqrt", "inv.sqrt", "precision")
PROBES = np.array([0.137, 0.291, 0.443, 0.619, 0.757, 0.911])

Found = dict[tuple[str, int], Marginal]
"""By variable and flat index."""
Findings = Iterator[tuple[tuple[str, int], Marginal]]

COMPOUNDS: dict[tuple[str, int, str], Callable[..., Named | bool]] = {
    # (the child's family, its argument that is shift + slope * parent, the parent's family): the child's marginal,
    # from the shift, the slope, the parent's arguments and the child's other arguments.
    ("dbern", 0, "dbeta"): lambda shift, slope, a, b: Named("dbern", shift + slope * a / (a + b)),
    ("dbin", 0, "dbeta"): lambda shift, slope, a, b, n: (shift, slope) == (0, 1) and Named("dbetabin", a, b, n),
    ("dpois", 0, "dgamma"): lambda shift, slope, r, rate: not shift and Named("dnegbin", rate / (rate + slope), r),
    ("dexp", 0, "dgamma"): lambda shift, slope, r, rate: not shift and Named("lomax", r, rate / slope),
    ("dnorm", 0, "dnorm"): lambda shift, slope, m, t, tau: Named(
        "dnorm", shift + slope * m, 1 / (slope**2 / t + 1 / tau)
    ),
    ("dnorm", 1, "dgamma"): lambda shift, slope, r, rate, mu: not shift and Named("dt", mu, slope * r / rate, 2 * r),
}


def exact_marginals(model: Model, monitors: Monitors) -> dict[str, Marginal]:
    """By the names of the monitored elements."""
    facts = facts_of(model)
    names = [name for name in monitors if prod(facts.shape(name)) <= MOST_ELEMENTS]
    found = dict(_drawn_directly(model, names))
    found |= dict(_predictives(model, found))
    rest = [name for name in names if (name, 0) not in found]
    for name, states in enumerated(model, rest).items():
        found = dict(_tabulated(name, states.values, states.probabilities)) | found
    for name in rest:
        found = dict(_functions_of_one_count(model, name, found)) | found
    marginals = {}
    for name in names:
        for flat, index in enumerate(np.ndindex(facts.shape(name))):
            if (name, flat) in found and ((mask := monitors[name]) is None or mask[index]):
                marginals[element_name(name, np.add(index, 1))] = found[name, flat]
    return marginals


def _drawn_directly(model: Model, names: list[str]) -> Findings:
    """What the passes leave as one call of a generator, with arguments that the data fix."""
    above = ancestry(model, wanted=names).stochastic
    wanted = [name for name in above if prod(facts_of(model).shape(name)) <= MOST_ELEMENTS]
    try:
        staged = prepare(model, "stan", "fast", wanted)
    except Unsupported:
        return
    if staged.model.accepted:
        return
    oracle = Oracle(staged.model)
    for stage in (Stage.FIXED, Stage.DENSITY, Stage.GENERATED):
        oracle.run(staged.steps[stage])
    for name in wanted:
        for define in _final_writers(staged.model, name):
            parts = split_call(define.value) if isinstance(define.value, Call) else None
            if parts and parts[1] == "rng" and parts[0].name in FAMILIES and not define.block:
                rows = oracle.rows(define)
                args = np.array([oracle.column(arg, rows) for arg in parts[0].args]).T
                flat = _flat(oracle.places(define.element, rows), oracle.shape(define.name), rows.size)
                yield from (
                    ((name, n), Named(parts[0].name, *row))
                    for n, row in zip(flat, args.tolist())
                    if np.isfinite(row).all()
                )


def _final_writers(model: Model, node: str) -> Iterator[Define]:
    name = model.outputs.get(node)
    while name:
        writers = [writer for writer in model.writers[name] if isinstance(writer, Define)]
        if any(writer.adds for writer in writers):
            return
        yield from writers
        name = model.variables[name].starts_from


def _flat(places: tuple[Array, ...], shape: tuple[int, ...], size: int) -> list[int]:
    return list(np.ravel_multi_index(places, shape).tolist()) if shape else [0] * size


def _predictives(model: Model, found: Found) -> Findings:
    facts, random, known = facts_of(model), Graph.of(model).random(), {name for name, _ in found}
    for draw in model.of_kind(Draw):
        if draw.role is not Role.SIMULATED or draw.bounds or draw.block or prod(facts.shape(draw.name)) > MOST_ELEMENTS:
            continue
        parents = ancestry(model, [draw], at_hand=is_stochastic).inputs
        rows = facts.domain(draw)
        for at, arg in enumerate(draw.law.args if len(parents) == 1 and parents[0] in known else ()):
            if not (read := sole_element(model, draw, arg, parents[0], random)):
                continue
            others = [facts.column(other, rows) for other in draw.law.args[:at] + draw.law.args[at + 1 :]]
            numbers = np.array([*_as_line(model, draw, *read[:2]), *others]).T.tolist()
            own = _flat(facts.places(draw.element, rows), facts.shape(draw.name), rows.size)
            for n, which, (shift, slope, *rest) in zip(own, read[2].tolist(), numbers):
                parent = found.get((parents[0], which))
                if isinstance(parent, Named) and slope and np.isfinite([shift, slope, *rest]).all():
                    compound = COMPOUNDS.get((draw.law.name, at, parent.family))
                    if compound and isinstance(marginal := compound(shift, slope, *parent.args, *rest), Named):
                        yield (draw.name, n), marginal


def _as_line(model: Model, draw: Draw, expr: Expr, ref: Ref) -> tuple[Array, Array]:
    """For each row, the expression as shift + slope * ref, or NaN. Arithmetic that is straight at the probes is so."""
    facts = facts_of(model)
    rows = facts.domain(draw)
    is_algebraic = all(call.name in ALGEBRAIC for call in calls_in(expr) if ref in refs_in(call))
    values = np.array([facts.column(_with(expr, ref, x), rows) for x in PROBES.tolist()])
    slope = (values[-1] - values[0]) / (PROBES[-1] - PROBES[0])
    shift, noise = values[0] - slope * PROBES[0], 1e-12 * np.abs(values).max(axis=0)
    is_line = is_algebraic & (np.abs(shift + slope * PROBES[:, None] - values) <= noise).all(axis=0)
    slope = np.where(np.abs(slope - 1) < 1e-12, 1, slope)
    return np.where(np.abs(shift) <= noise, 0, shift), np.where(is_line, slope, np.nan)


def _with(expr: Expr, ref: Ref, value: float) -> Expr:
    return rewrite(expr, lambda part: Number(value) if part == ref else part)


def _functions_of_one_count(model: Model, name: str, found: Found) -> Findings:
    """Such as `step(y.new - 15)`, over the values of a predictive."""
    needed = ancestry(model, wanted=[name], at_hand=is_stochastic)
    parent = found.get((needed.inputs[0], 0)) if len(needed.inputs) == 1 else None
    if not (parent and parent.is_discrete) or facts_of(model).shape(needed.inputs[0]):
        return
    if not np.ptp(parent.distribution.ppf([NEGLIGIBLE, 1 - NEGLIGIBLE])) < MOST_ATOMS:
        return
    atoms = parent.atoms(NEGLIGIBLE)
    values = Replay(model, needed).computed(name, {needed.inputs[0]: atoms}, len(atoms))
    # An endless tail cannot matter to an indicator, but it could to the mean of anything else.
    if np.isin(values, (0, 1)).all() or np.isfinite(parent.distribution.ppf([1.0])).all():
        yield from _tabulated(name, values, parent.distribution.pmf(atoms))


def _tabulated(name: str, values: Array, probabilities: Array) -> Findings:
    for n, element in enumerate(values.reshape(len(values), -1).T):
        if np.isfinite(element).all():
            yield (name, n), Finite(element, probabilities)
