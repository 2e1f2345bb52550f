"""What is observed, and from that the role of every stochastic statement."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bugs2x.analysis.assumptions import predictions_in
from bugs2x.analysis.facts import Facts, facts_of
from bugs2x.analysis.graph import Graph, depends_on, written
from bugs2x.analysis.model import Define, Draw, Editor, Model, Relation, Require, Role, Statement, Term
from bugs2x.errors import BadInput, Unsupported, did_you_mean
from bugs2x.language.algebra import Over, both, element_of, rename
from bugs2x.language.formulas import call
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Comments, Expr, Ref


def draw_data_block(model: Model, block: Sequence[Statement], seed: int) -> Model:
    """A `~` in JAGS's data block is drawn once. The values become data, so that every engine sees the same."""
    drawn = [statement for statement in block if isinstance(statement, Draw)]
    if not drawn:
        return model
    editor = Editor(model)
    simulated = (simulation(s) if isinstance(s, Draw) and s in drawn else s for s in model.statements)
    facts = Facts(replace(model, statements=tuple(simulated)))
    facts.rng = np.random.default_rng(seed)
    names = {draw.name for draw in drawn}
    for name in sorted(names):
        editor.change(name, given=True)
        if editor.data is not None:
            editor.data[name] = facts.values(name)
    return editor.finish(
        s for s in model.statements if not (s in block and isinstance(s, Relation) and s.name in names)
    )


def jags_intervals(model: Model) -> Model:
    """In JAGS, I(,) is T(,), and is refused where the two would differ."""
    draws = [draw for draw in model.of_kind(Draw) if draw.bounding == "censors" and model.dialect == "jags"]
    if not draws:
        return model
    unknown = [draw for draw in model.of_kind(Draw) if not model.variables[draw.name].given]
    logical = Graph.of(model).below(unknown, lambda statement: isinstance(statement, Define))
    random: set[Statement] = {*unknown, *(statement for statement in logical if isinstance(statement, Define))}
    for draw in draws:
        if depends_on(model, random, draw.loops, *draw.law.args):
            advice = "use T(,) to truncate; to censor, use dinterval, or pass --dialect openbugs"
            raise BadInput(
                f"JAGS takes I(,) only where the arguments are fixed, and those of {draw.name} are not",
                draw.span,
                advice,
            )
    return Editor(model).rewrite(
        lambda s: [replace(s, bounding="truncates") if isinstance(s, Draw) and s in draws else s]
    )


def simulation(draw: Draw) -> Define:
    value = (
        draw.law.formula(draw.law.distribution.value)
        if draw.law.distribution.value
        else draw.law.draw(draw.lower, draw.upper)
    )
    return Define(target=draw.target, value=value, comments=draw.comments, note=draw.note, **draw.place)


def assume_observed(model: Model, named: Sequence[str] | None) -> Model:
    """Without data: what has no definition is data, and so are the stochastic nodes at the foot of the graph."""
    draws, graph = model.of_kind(Draw), Graph.of(model)
    computed = [
        d for d in draws if any(isinstance(w, Define) and written(w) == written(d) for w in model.writers[d.name])
    ]
    stochastic = {draw.name for draw in draws}
    if named is None:
        predictions = predictions_in(model)
        others = {d for d in draws if d.name not in predictions}
        chosen = {
            d.name
            for d in others
            if any(s in others and s.name != d.name for s in graph.above([d]) if isinstance(s, Draw))
        }
        chosen -= {
            d.name
            for d in others
            if any(s in others and s.name != d.name for s in graph.below([d]) if isinstance(s, Draw))
        }
        # A state that is copied from what it gives rise to, as at first capture, is copied from data.
        copies = [
            d for d in model.of_kind(Define) if isinstance(d.value, Ref) and d.name in stochastic - {d.value.name}
        ]
        chosen |= {p.name for d in copies for p in graph.parents[d] if isinstance(p, Draw) and d in graph.above([p])}
    else:
        chosen = set(named)
        for name in sorted(chosen - stochastic):
            raise BadInput(
                f"--observed names {name}, which is not a stochastic node", advice=did_you_mean(name, stochastic)
            )
    chosen -= {draw.name for draw in computed}
    editor = Editor(model)
    for name, writers in model.writers.items():
        editor.change(name, given=not writers or name in chosen or model.variables[name].given)
    changed = editor.rewrite(
        lambda s: [
            _observed(s)
            if isinstance(s, Draw) and (editor.variables[s.name].given or s in computed)
            else _unobserved(s)
        ]
    )
    if chosen and named is None:
        subject = f"{', '.join(sorted(chosen))} {'is' if len(chosen) == 1 else 'are'}"
        note = f"No data were given, so {subject} taken as observed, with no NA. --observed overrides this."
        return replace(changed, notes=(*changed.notes, note))
    return changed


def _observed(draw: Draw) -> Draw:
    """Censoring says nothing about a value that was seen."""
    seen = replace(draw, role=Role.OBSERVED)
    return replace(seen, lower=None, upper=None, bounding="truncates") if draw.bounding == "censors" else seen


def _unobserved(statement: Statement) -> Statement:
    return simulation(statement) if isinstance(statement, Draw) and statement.law.distribution.value else statement


def split_observed(model: Model) -> Model:
    """A statement that has both values and NA becomes two, guarded by a mask that joins the data."""
    editor, facts = Editor(model), facts_of(model)
    masks: dict[str, str] = {}

    def is_known(draw: Draw) -> np.ndarray:
        if not model.variables[draw.name].given and not any(isinstance(w, Define) for w in model.writers[draw.name]):
            return np.zeros(1, bool)
        return ~np.isnan(facts.column(draw.element, facts.expanded(facts.domain(draw), draw.block)))

    known = {draw: is_known(draw) for draw in model.of_kind(Draw)}
    for draw, seen in known.items():
        if model.variables[draw.name].given and not seen.size:
            known[draw] = np.ones(1, bool)
        elif draw.name not in masks and seen.any() and not seen.all():
            is_logical = facts.defined(draw.name) & ~facts.written_by(
                draw.name, (d for d in known if d.name == draw.name)
            )
            is_logical &= np.isnan((model.data or {}).get(draw.name, np.nan))
            masks[draw.name] = editor.add_mask(draw.name, ~np.isnan(facts.values(draw.name)) & ~is_logical)

    def split(statement: Statement) -> Iterator[Statement]:
        if not isinstance(statement, Draw):
            yield statement
            return
        seen, mask = known[statement], rename(statement.target, masks) if statement.name in masks else None
        if mask and seen.any() and not seen.all():
            yield from _split(statement, mask, facts, masks)
            return
        if mask:
            wholly = call("min", mask) if seen.any() else call("not", call("max", mask))
            line, state = statement.span.line if statement.span else 0, "observed" if seen.any() else "NA"
            message = f"line {line} needs {statement.name} to be {state} throughout"
            yield Require(condition=wholly, message=message, **statement.place)
        if statement.block and statement.bounds and not seen.any():
            yield from _by_element(statement, statement.guard)
        else:
            yield _observed(statement) if seen.any() else _unobserved(statement)

    return editor.rewrite(split)


def _by_element(draw: Draw, unknown: Expr | None) -> Iterator[Statement]:
    """The unknown elements of a vector are free within their bounds, and the density of the whole ties them."""
    yield _observed(draw)
    yield Draw(
        target=draw.element,
        law=Law("dflat", ()),
        lower=draw.lower and element_of(draw.lower),
        upper=draw.upper and element_of(draw.upper),
        bounding="censors" if draw.bounds else "truncates",
        loops=(*draw.loops, *draw.block),
        guard=unknown,
        span=draw.span,
    )


def _split(draw: Draw, mask: Expr, facts: Facts, masks: dict[str, str]) -> Iterator[Statement]:
    missing = replace(draw, comments=Comments())
    if not isinstance(mask, Over):
        yield replace(_observed(draw), guard=both(draw.guard, mask))
        yield _unobserved(replace(missing, guard=both(draw.guard, call("not", mask))))
        return
    assert isinstance(draw.target, Over)
    some, every = call("max", mask), call("min", mask)
    if draw.law.name.startswith(("dmnorm", "dmt")):
        yield from _by_element(draw, both(draw.guard, call("not", rename(draw.element, masks))))
        return
    rows = facts.domain(draw)
    incomplete = rows.take(np.isnan(facts.column(call("sum", draw.target), rows)))
    if not np.isnan(facts.column(draw.element, facts.expanded(incomplete, draw.block))).all():
        raise Unsupported(f"{draw.name} is partly observed, which only dmnorm and dmt can be", draw.span)
    yield Require(
        condition=call("==", some, every),
        message=f"each {draw.name} must be observed wholly or not at all",
        **draw.place,
    )
    yield replace(draw, role=Role.OBSERVED, guard=both(draw.guard, some))
    yield replace(missing, guard=both(draw.guard, call("not", some)))


def assign_roles(model: Model) -> Model:
    """A statement is sampled as a whole if any of its elements may have evidence below it."""
    graph = Graph.of(model)
    unknown = [draw for draw in model.of_kind(Draw) if draw.role is not Role.OBSERVED]
    random = graph.below(unknown, lambda statement: isinstance(statement, Define))
    censored = [draw for draw in unknown if draw.bounding != "truncates" and draw.bounds and draw in random]
    observed = [draw for draw in model.of_kind(Draw) if draw.role is Role.OBSERVED]
    # An observed node reads itself, but not the elements beside it that are missing.
    links = {d: [w for access, w in graph.edges[d] if access.ref != d.element or d.guard is None] for d in observed}
    direct = [writer for writers in links.values() for writer in writers]
    direct += [d for d in unknown if not d.law.distribution.has_generator and (d.block or len(d.bounds) < 2)]
    informed = {*direct, *graph.above([*direct, *censored, *model.of_kind(Term)])}

    def cast(statement: Statement) -> Iterator[Statement]:
        if not isinstance(statement, Draw) or statement.role is Role.OBSERVED:
            yield statement
            return
        if statement in informed:
            role = Role.SUMMED if statement.law.distribution.discrete else Role.PARAMETER
        else:
            role = Role.CENSORED if statement in censored else Role.SIMULATED
        # With everything fixed, the mass between the bounds is a constant: censoring is truncation.
        yield replace(statement, role=role, bounding=statement.bounding if statement in censored else "truncates")

    return Editor(model).rewrite(cast)
