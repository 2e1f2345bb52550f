"""Mistakes that the data reveal: elements defined twice or not at all, indices out of range, impossible values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from bugs2x.analysis.evaluate import ONE_ROW, Frame
from bugs2x.analysis.facts import facts_of, random_range
from bugs2x.analysis.graph import Access, Graph, accesses, reads, sources
from bugs2x.analysis.lowering import Lengths
from bugs2x.analysis.model import Array, Define, Draw, Model, Relation, Role, Statement, element_name
from bugs2x.analysis.symmetry import SYMMETRIC_ARGUMENT
from bugs2x.errors import BadInput, ErrorList, did_you_mean, dimensions
from bugs2x.language.algebra import Counter, Over, bounds_of, element_of, free_counters, refs_in, walk
from bugs2x.language.distributions import DOMAINS
from bugs2x.language.formulas import formula
from bugs2x.reading.syntax import Expr, Number, Ref


def check_names(model: Model, data_names: Iterable[str]) -> None:
    errors = ErrorList()
    counters = {counter for statement in model.statements for counter in statement.counters}
    defined = {relation.name for relation in model.of_kind(Relation)}
    sizes = [size for variable in model.variables.values() for size in variable.sizes]
    used = (expr for statement in model.statements for expr in (*statement.domain_expressions, *statement.expressions))
    for ref in refs_in(*used, *sizes):
        if ref.name not in defined and not model.variables[ref.name].given:
            advice = did_you_mean(ref.name, {*defined, *data_names}, "define it in the model, or give it with --data")
            advice = (
                f"{ref.name} is a loop's counter, which exists only inside its loop" if ref.name in counters else advice
            )
            errors.add(BadInput(f"{ref.name} is neither defined in the model nor given in the data", ref.span, advice))
    errors.raise_any()


def check_text(model: Model) -> None:
    """The mistakes that show without data."""
    errors, graph = ErrorList(), Graph.of(model)
    unknown = [draw for draw in model.of_kind(Draw) if draw.role is not Role.OBSERVED]
    random = {*unknown, *graph.below(unknown, lambda statement: isinstance(statement, Define))}
    for relation in model.of_kind(Relation):
        ranges = [
            end for expr in walk(*relation.expressions) if isinstance(expr, Over) for end in bounds_of(expr.loops)
        ]
        for access in accesses((*bounds_of(relation.loops), *relation.subscripts, *ranges), relation.loops):
            if random.intersection(sources(model, access)):
                errors.add(random_range(access.ref.name, access.ref))
        for loop in relation.loops:
            if (
                loop.counter not in free_counters(*relation.subscripts, *bounds_of(relation.loops))
                and loop.lower != loop.upper
            ):
                errors.add(_in_every_turn(relation, relation.name, loop.counter))
        first = next(iter(model.writers[relation.name]), relation)
        if (
            relation in model.writers[relation.name][1:]
            and relation.target == first.target
            and relation.loops == first.loops
        ):
            errors.add(_twice(relation.name, relation, first))
    errors.raise_any()


def check_data(model: Model, lengths: Sequence[Lengths], stated: Iterable[Draw]) -> None:
    """In stages, as each relies on the ones before."""
    checks, errors = _Checks(model), ErrorList()
    for relation in model.of_kind(Relation):
        with errors.catching():
            checks.target(relation)
    errors.raise_any()
    for pair in lengths:
        with errors.catching():
            checks.lengths(pair)
    for draw in stated:
        with errors.catching():
            checks.requirements(draw)
    errors.raise_any()
    for statement in model.statements:
        with errors.catching():
            for access in dict.fromkeys(reads(statement)):
                checks.read(statement, access)
    errors.raise_any()
    for draw in model.of_kind(Draw):
        with errors.catching():
            checks.arguments(draw)
            checks.datum(draw)
    errors.raise_any()


def check_indices(model: Model, statement: Statement, found: Iterable[Access]) -> None:
    checks = _Checks(model)
    for access in found:
        checks.in_range(access.ref, checks.rows_of(statement, access))


def _twice(element: str, again: Relation, first: Relation) -> BadInput:
    where = f", here and on line {first.span.line}" if first.span else ""
    return BadInput(
        f"{element} is defined twice{where}", again.span, "each node has one definition; drop or rename one"
    )


def _in_every_turn(relation: Relation, element: str, counter: str) -> BadInput:
    advice = f"index it by {counter}, or move it out of the loop. A total is written with sum()"
    return BadInput(f"{element} is defined again in each turn of the loop over {counter}", relation.span, advice)


def _counter_values(frame: Frame) -> str:
    values = ", ".join(f"{name} = {column[0]}" for name, column in frame.columns.items() if not name.startswith("_"))
    return f" (at {values})" if values else ""


class _Checks:
    def __init__(self, model: Model) -> None:
        self.model, self.facts = model, facts_of(model)
        self.relations = model.of_kind(Relation)
        self.owners: dict[tuple[str, type], Array] = {}
        """Which statement defines each element, for `<-` and for `~`."""
        self.defined: dict[str, Array] = {}

    def target(self, relation: Relation) -> None:
        facts, name = self.facts, relation.name
        frame = facts.expanded(facts.domain(relation), relation.block)
        facts.places(relation.element, frame)
        self.in_range(relation.element, frame)
        shape = facts.shape(name)
        flat = (
            np.ravel_multi_index(facts.places(relation.element, frame), shape)
            if shape and frame.size
            else np.zeros(frame.size, int)
        )

        def first(where: Array) -> str:
            return element_name(name, np.add(np.unravel_index(flat[where][0], shape), 1))

        if (repeated := np.bincount(flat)[flat] > 1).any():
            idle = [c for c in relation.counters if c not in free_counters(*relation.subscripts)]
            raise _in_every_turn(relation, first(repeated), (idle or relation.counters)[-1])
        for kind in (Define, Draw):
            owner = self.owners.setdefault((name, kind), np.full(shape, -1).ravel())
            clash = owner[flat] >= 0
            if kind is not type(relation) and clash.any():  # a value that the data fix may be a datum
                clash &= np.isnan(facts.values(name).ravel()[flat])
            if clash.any():
                raise _twice(first(clash), relation, self.relations[owner[flat][clash][0]])
        self.owners[name, type(relation)][flat] = self.relations.index(relation)
        data = (self.model.data or {}).get(name) if isinstance(relation, Define) else None
        if data is not None and (given := ~np.isnan(data.ravel()[flat])).any():
            advice = "only a node under ~ can be observed: give it a distribution, or take it out of the data"
            raise BadInput(f"{first(given)} is computed here, but the data also give it a value", relation.span, advice)

    def lengths(self, pair: Lengths) -> None:
        frame = self.facts.expanded(ONE_ROW, pair.loops)
        a, b = (np.maximum(self.facts.whole(length, frame), 0) for length in (pair.a, pair.b))
        if (differ := a != b).any():
            sizes = f"{a[differ][0]} and {b[differ][0]}{_counter_values(frame.take(differ))}"
            raise BadInput(f"{pair.what} differ in length: {sizes}", pair.span)

    def rows_of(self, statement: Statement, access: Access) -> Frame:
        """Each different element once: `mean(x[])` in a loop is one slice."""
        slices = access.loops[len(statement.loops) :]
        needed = free_counters(access.ref, *bounds_of(slices))
        return self.facts.expanded(self.facts.domain(statement).distinct(needed)[0], slices)

    def read(self, statement: Statement, access: Access) -> None:
        ref, frame = access.ref, self.rows_of(statement, access)
        frame = self.in_range(ref, frame)
        if not frame.size:
            return
        if ref.name not in self.defined:
            data = (self.model.data or {}).get(ref.name)
            known = np.zeros(self.facts.shape(ref.name), bool) if data is None else ~np.isnan(data)
            for kind in (Define, Draw):
                if (ref.name, kind) in self.owners:
                    known = known | (self.owners[ref.name, kind].reshape(known.shape) >= 0)
            self.defined[ref.name] = known
        missing = ~frame.full(self.defined[ref.name][self.facts.places(ref, frame)])
        if missing.any():
            element = self.facts.element(ref, frame.take(missing))
            if self.model.variables[ref.name].given:
                advice = f"give it a value, or give {ref.name} a distribution, so that it is estimated"
                raise BadInput(f"{element} is used here, but is NA in the data", ref.span, advice)
            raise BadInput(f"{element} is used here, but nothing defines it", ref.span)

    def in_range(self, ref: Ref, frame: Frame) -> Frame:
        """Returns the rows whose indices are all fixed."""
        shape, fixed = self.facts.shape(ref.name), np.ones(frame.size, bool)
        for index, size in zip(ref.indices, shape):
            values = self.facts.column(index, frame)
            fixed &= ~np.isnan(values)
            if (outside := (values < 1 - 1e-6) | (values >= size + 1 - 1e-6)).any():
                rows = frame.take(outside)
                extent = f"{ref.name} has {dimensions(shape)} elements"
                advice = "check the loop's bounds against the data"
                if values[outside][0] < 1:
                    extent, advice = "indices start at 1", "add 1 to codes that start at 0"
                    if self.model.dialect == "jags" and isinstance(index, Counter):
                        advice = "JAGS reads 1:n-1 as (1:n)-1, which starts at 0; write 1:(n-1)"
                raise BadInput(
                    f"{self.facts.element(ref, rows)} is out of range{_counter_values(rows)}: {extent}",
                    ref.span,
                    advice,
                )
            if self.model.dialect == "jags" and (broken := np.abs(values - np.rint(values)) > 1e-6).any():
                raise BadInput(
                    f"the index in {self.facts.element(ref, frame.take(broken))} is not a whole number", ref.span
                )
        return frame.take(fixed)

    def _where(self, condition: Expr, draw: Draw) -> tuple[Frame, Expr] | None:
        """The rows at which a condition is known to fail."""
        frame = self.facts.domain(draw).distinct(free_counters(condition))[0]
        frame = self.facts.expanded(frame, condition.loops if isinstance(condition, Over) else ())
        failing = self.facts.column(element_of(condition), frame) == 0
        return (frame.take(failing), element_of(condition)) if failing.any() else None

    def requirements(self, draw: Draw) -> None:
        law = draw.law
        for condition, words in law.distribution.requires:
            if self._where(law.formula(condition), draw):
                raise BadInput(f"in {draw.name} ~ {law.distribution.usage}, {words}", draw.span)
        if self.model.dialect == "jags" and law.name in SYMMETRIC_ARGUMENT:
            matrix = law.args[SYMMETRIC_ARGUMENT[law.name]]
            if self._where(formula("max(abs(M - t(M))) <= 1.0E-7 * max(abs(M))", M=matrix), draw):
                raise BadInput(f"the matrix of {law.name} is not symmetric", matrix.span or draw.span)

    def arguments(self, draw: Draw) -> None:
        law, entry = draw.law, draw.law.distribution
        usage = entry.usage.replace(".raw", "")
        for (parameter, value), domain in zip(law.arguments.items(), entry.domains):
            if not domain:
                continue
            condition, words = DOMAINS[domain]
            condition += " && x == floor(x)" if domain == "n" and self.model.dialect == "jags" else ""
            if found := self._where(formula(condition, x=value), draw):
                rows, argument = found[0], element_of(value)
                rows = rows if not isinstance(value, Over) else self._slice_rows(value, condition, draw)
                named = f"{self.facts.element(argument, rows)} = " if isinstance(argument, Ref) else ""
                actual = f"{named}{self.facts.column(argument, rows)[0]:g}"
                message = f"in {draw.name} ~ {usage}, {parameter} must be {words}, but is {actual}"
                raise BadInput(message, value.span or draw.span, f"check the order of the arguments: {usage}")
        if law.name.endswith(".raw") and self._where(law.formula("abs(sum(p) - 1) < 5.0E-5"), draw):
            advice = "OpenBUGS does not normalise them. Divide them by their sum, or pass --dialect jags"
            raise BadInput(f"the probabilities of {draw.name} do not sum to 1", draw.span, advice)
        if (
            law.lower
            and law.upper
            and not entry.discrete
            and self._where(formula("a < b", a=law.lower, b=law.upper), draw)
        ):
            raise BadInput(f"the lower limit of {draw.name} is not below its upper limit", draw.span)

    def _slice_rows(self, array: Over, condition: str, draw: Draw) -> Frame:
        found = self._where(Over(array.loops, formula(condition, x=array.body)), draw)
        assert found
        return found[0]

    def datum(self, draw: Draw) -> None:
        if not self.model.variables[draw.name].given and (draw.name, Define) not in self.owners:
            return
        law, x = draw.law, draw.element
        truncated = draw.bounding == "truncates"
        limits = [(">=", "at least", law.lower), ("<=", "at most", law.upper)]
        limits += [(">=", "at least", draw.lower), ("<=", "at most", draw.upper)] if truncated else []
        rules = [(formula(f"x {sign} end", x=x, end=end), words, end) for sign, words, end in limits if end]
        rules.append((formula("abs(x) < inf", x=x), "finite", Number(0)))
        takes_fractions = self.model.dialect == "openbugs" and law.name in ("dpois", "dbin")
        if law.distribution.discrete and not takes_fractions:
            rules.append((formula("abs(x - floor(x + 0.5)) < 1.0E-6", x=x), "a whole number", Number(0)))
        for condition, words, end in rules:
            if found := self._where(Over(draw.block, condition) if draw.block else condition, draw):
                rows = found[0]
                limit = f" {self.facts.column(end, rows)[0]:g}" if words.startswith("at") else ""
                value = f"{self.facts.element(x, rows)} is {self.facts.column(x, rows)[0]:g}"
                advice = "write NA for a missing value" + (
                    ", and code the outcomes 0 and 1" if law.name == "dbern" else ""
                )
                raise BadInput(
                    f"{value}, but under {law.name.removesuffix('.raw')} it must be {words}{limit}", draw.span, advice
                )
        total = law.formula("sum(x) == n", x=draw.target) if law.name.startswith("dmulti") else None
        if total and (found := self._where(total, draw)):
            raise BadInput(
                f"the counts in {draw.name} do not add up to the size of dmulti{_counter_values(found[0])}", draw.span
            )
        if law.distribution.value and (found := self._where(formula("d > -inf", d=law.apply("logpdf", x)), draw)):
            raise BadInput(f"{self.facts.element(x, found[0])} contradicts the arguments of {law.name}", draw.span)
