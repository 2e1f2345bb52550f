"""From a model to the text that JAGS or OpenBUGS reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath

from bugs2x.analysis.calls import dialect_of_call
from bugs2x.analysis.model import Array, Define, Draw, Model, Relation, Role, Statement, Term, numbered
from bugs2x.errors import Source, Span
from bugs2x.reading.building import walk
from bugs2x.reading.parser import parse_model
from bugs2x.reading.syntax import Call, Dialect, Distributed, Ref
from bugs2x.targets.bugs.bounds import bounds
from bugs2x.targets.bugs.computed_data import data_block, precomputed
from bugs2x.targets.bugs.densities import densities, is_accepted
from bugs2x.targets.bugs.draft import Draft, Goal
from bugs2x.targets.bugs.expressions import Printer
from bugs2x.targets.bugs.feedback import feedback
from bugs2x.targets.bugs.layout import Line, lay_out
from bugs2x.targets.bugs.observables import observables
from bugs2x.targets.bugs.spelling import Speller
from bugs2x.targets.bugs.starts import free_values, within_bounds
from bugs2x.targets.bugs.tricks import tricks
from bugs2x.targets.bugs.vectors import contiguous
from bugs2x.targets.bugs.vocabulary import RESERVED
from bugs2x.targets.bugs.weights import weights
from bugs2x.targets.program import TITLES, plain, render


def _is_observed(draft: Draft, draw: Draw) -> bool:
    """A statement with no rows is observed only if the data hold its variable."""
    seen = draft.seen(draw)
    return bool(seen.all()) if seen.size else draft.variables[draw.name].given


def mark_observed(draft: Draft) -> Model:
    def rule(statement: Statement) -> Iterator[Statement]:
        is_plain = isinstance(statement, Draw | Term) or (isinstance(statement, Define) and not statement.adds)
        if not is_plain or statement.guard:
            raise draft.refusal("this statement", statement)
        is_seen = isinstance(statement, Draw) and _is_observed(draft, statement)
        yield replace(statement, role=Role.OBSERVED) if isinstance(statement, Draw) and is_seen else statement

    return draft.rewrite(rule)


REWRITES = (mark_observed, feedback, observables, weights, bounds, contiguous, densities, tricks, precomputed)


@dataclass(frozen=True)
class Translation:
    code: str
    data: dict[str, Array] | None
    """Under the text's own names."""
    names: dict[str, str]
    places: dict[int, Span]
    """For a line of the text, the user's statement that it comes from."""
    written: Model
    rewritten: Model
    """With the stochastic nodes that the text has."""
    notes: tuple[str, ...] = ()

    def initial_values(self, hints: Mapping[str, Array], dialect: Dialect) -> dict[str, Array]:
        wanted = within_bounds(self.written, hints) if dialect == "jags" else hints
        return {self.names[name]: values for name, values in free_values(self.rewritten, wanted).items()}


def translation(model: Model, dialect: Dialect, source: Source | None = None) -> Translation:
    written = model.as_written or model
    source = source or next((statement.span.source for statement in written.statements if statement.span), None)
    goal, rewritten = Goal(dialect, model), written
    if source and _runs_as_it_is(source, Draft(written, goal)):
        return _own_text(source, written)
    for rewrite in REWRITES:
        rewritten = rewrite(Draft(rewritten, goal))
    return _printed(Draft(rewritten, goal), written)


def _runs_as_it_is(source: Source, draft: Draft) -> bool:
    """Not if it borrows from the other dialect, or has a data block whose draws the analysis has made."""
    model, dialect = draft.model, draft.goal.dialect
    if model.dialect != dialect:
        return False
    text = parse_model(source, dialect)
    if model.data is not None and any(isinstance(part, Distributed) for part, _ in walk(text.data_block)):
        return False
    if draft.for_jags and not text.data_block and _is_beyond_jags(draft):
        return False
    calls = (part for part, _ in walk((*text.data_block, *text.model_block)) if isinstance(part, Call))
    return {text.syntax_of, *map(dialect_of_call, calls)} <= {None, dialect}


def _is_beyond_jags(draft: Draft) -> bool:
    """bugs2x also reads, as JAGS, computed data in the model block and vectors that are partly observed."""
    vectors = (draw for draw in draft.model.of_kind(Draw) if draw.block)
    return bool(data_block(Draft(mark_observed(draft), draft.goal))) or not all(is_accepted(draft, d) for d in vectors)


def _own_text(source: Source, model: Model) -> Translation:
    names = {name: name for name, variable in model.variables.items() if variable.users}
    data = None if model.data is None else {name: values for name, values in model.data.items() if name in names}
    spans = [statement.span for statement in reversed(model.statements) if statement.span]
    places = {span.own_line + n: span for span in spans for n in range(span.text.count("\n") + 1)}
    return Translation(source.text.rstrip() + "\n", data, names, places, model, model)


def _printed(draft: Draft, written: Model) -> Translation:
    model, speller = draft.model, Speller(draft)
    in_data = data_block(draft) if draft.for_jags else set()
    blocks: dict[str, list[Relation]] = {"data": [], "model": []}
    for relation in model.of_kind(Relation):
        is_datum = relation in in_data
        blocks["data" if is_datum else "model"] += speller.statement(relation, is_datum=is_datum)  # type: ignore[arg-type]
    names = _names(draft)
    printer = Printer(draft.goal.dialect, draft.variables, names)
    lines = {name: lay_out(relations, printer) for name, relations in blocks.items()}
    body = {name: [text for text, _ in block] for name, block in lines.items()}
    parsed = parse_model(Source(model.source, render("bugs/model.bug.j2", heading=[], blocks=body)), draft.goal.dialect)
    used = {part.name for part, _ in walk((*parsed.data_block, *parsed.model_block)) if isinstance(part, Ref)}
    given = [name for name, variable in draft.variables.items() if variable.given and names[name] in used]
    notes = tuple(_notes(draft, given, names))
    title = f"From {PurePath(model.source).name}, for {TITLES[draft.goal.dialect]}."
    heading = [plain(line) for line in (title, *model.notes, *notes, *model.header)]
    code = render("bugs/model.bug.j2", heading=heading, blocks=body)
    data = None if draft.data is None else {names[name]: draft.data[name] for name in given}
    return Translation(code, data, names, _places(code, len(heading), lines), written, model, notes)


def _names(draft: Draft) -> dict[str, str]:
    reserved = RESERVED[draft.goal.dialect]
    return {
        name: next(new for new in numbered(f"{name}.") if new not in draft.variables) if name in reserved else name
        for name in draft.variables
    }


def _notes(draft: Draft, given: list[str], names: Mapping[str, str]) -> Iterator[str]:
    for name in (name for name, new in names.items() if new != name):
        yield f"{name} is a reserved word in {draft.title}, so that node is called {names[name]}"
    added = [name for name in given if not draft.variables[name].users]
    computed = [name for name in given if any(isinstance(w, Define) for w in draft.goal.analysed.writers.get(name, ()))]
    if draft.data is None and added:
        yield f"The data also have to give {', '.join(added)}."
    elif not draft.for_jags and (made := [*added, *(name for name in computed if not draft.model.writers[name])]):
        yield f"Computed from the data, and written to the data file: {', '.join(dict.fromkeys(made))}."


def _places(code: str, start: int, blocks: Mapping[str, list[Line]]) -> dict[int, Span]:
    printed, places = [text.strip() for text in code.split("\n")], {}
    for text, span in (line for block in blocks.values() for line in block):
        start = printed.index(text.strip(), start) + 1
        if span:
            places[start] = span
    return places
