"""The size of each array as an expression in the user's own names, so that a program serves any data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.graph import reads, written
from bugs2x.analysis.lowering import Lengths
from bugs2x.analysis.model import Editor, Model, Relation
from bugs2x.analysis.schedule import bound_over, widest
from bugs2x.language.algebra import ZERO, Over, Size, free_counters, names_in, plus, rewrite, shifted_counter, walk
from bugs2x.reading.syntax import Call, Expr, Number, Ref


def name_sizes(model: Model, lengths: Sequence[Lengths]) -> Model:
    sizer = _Sizer(model, lengths)
    for name, variable in model.variables.items():
        sizer.editor.change(name, sizes=tuple(sizer.resolved(Size(name, axis)) for axis in range(variable.rank)))
    return sizer.editor.finish(statement.map(sizer.resolved) for statement in model.statements)


class _Circular(Exception):
    pass


class _Sizer:
    def __init__(self, model: Model, lengths: Sequence[Lengths]) -> None:
        self.model, self.editor = model, Editor(model)
        self.found: dict[Size, Expr] = {}
        self.open: list[Size] = []
        self.candidates: dict[Size, list[Expr]] = defaultdict(list)
        self.equals: dict[Size, list[Expr]] = defaultdict(list)
        for statement in model.statements:
            own = [written(statement)] if isinstance(statement, Relation) else []
            for access in (*own, *(read for read in reads(statement) if model.variables[read.ref.name].given)):
                counters = [loop.counter for loop in access.loops]
                for axis, index in enumerate(access.ref.indices):
                    is_plain = isinstance(index, Number) or shifted_counter(index, counters)
                    if is_plain or not model.variables[access.ref.name].given:
                        self.candidates[Size(access.ref.name, axis)].append(
                            bound_over(index, access.loops, highest=True)
                        )
        on_the_left = {relation.name for relation in model.of_kind(Relation)}
        parts = walk(*(expr for each in model.statements for expr in (*each.domain_expressions, *each.expressions)))
        self.read_whole = {part for part in parts if isinstance(part, Size) and part.name not in on_the_left}
        for pair in lengths:
            for size, other in ((pair.a, pair.b), (pair.b, pair.a)):
                if isinstance(size, Size) and not free_counters(other):
                    self.equals[size].append(other)

    def resolved(self, expr: Expr) -> Expr:
        def rule(part: Expr) -> Expr:
            match part:
                case Call("+" | "-", (Number(int()), Number(int()))):
                    return plus(part, ZERO)
            return self.size(part) if isinstance(part, Size) else part

        return rewrite(expr, rule)

    def size(self, size: Size) -> Expr:
        if size in self.open:
            raise _Circular
        if size not in self.found:
            self.open.append(size)
            try:
                self.found[size] = self._choose(size)
            finally:
                self.open.pop()
        return self.found[size]

    def _choose(self, size: Size) -> Expr:
        variable = self.model.variables[size.name]
        if (declared := variable.sizes[size.axis]) != size:
            return self.resolved(declared)
        actual = None if self.model.data is None else facts_of(self.model).shape(size.name)[size.axis]
        for candidate in self._candidates(size):
            if actual is None or facts_of(self.editor.finish(self.model.statements)).number(candidate) == actual:
                return candidate
        if len(self.open) > 1 and not variable.given:
            raise _Circular
        wish = f"{size.name}.size" if variable.rank == 1 else f"{size.name}.size{size.axis + 1}"
        return Ref(self.editor.add(wish, data=actual, integer=True, given=True))

    def _candidates(self, size: Size) -> Iterator[Expr]:
        """Best first. A literal index says least about how long an array is meant to be."""
        reached = list(self._usable(size, self.candidates[size]))
        if named := [candidate for candidate in reached if not isinstance(candidate, Number)]:
            if self.model.data is not None and self.model.variables[size.name].given:
                yield from named
            plain = [candidate for candidate in named if not any(isinstance(part, Over) for part in walk(candidate))]
            if self.model.data is not None and plain:
                yield widest(plain, highest=True)
            yield widest(named, highest=True)
        yield from self._usable(size, self.equals[size])
        # Beside `sum(x[])`, `x[1]` does not make x a vector of one.
        if reached and not (self.model.data is None and size in self.read_whole):
            yield widest(sorted(reached, key=lambda candidate: isinstance(candidate, Number)), highest=True)

    def _usable(self, size: Size, candidates: Sequence[Expr]) -> Iterator[Expr]:
        for candidate in dict.fromkeys(candidates):
            try:
                expr = self.resolved(candidate)
            except _Circular:
                continue
            names = [self.editor.variables[name] for name in names_in(expr)]
            # The size of a datum is declared with the data, before anything is computed.
            is_input = all(
                v.given
                and v.name != size.name
                and not self.model.writers.get(v.name)
                and (not v.rank or self._is_first(v.name))
                for v in names
            )
            reductions = [part for part in walk(expr) if isinstance(part, Over)]
            if (is_input and all(isinstance(part.body, Ref) for part in reductions)) or not self.model.variables[
                size.name
            ].given:
                yield expr

    def _is_first(self, name: str) -> bool:
        """Whether an array can be declared without the one in hand."""
        try:
            sizes = [self.size(Size(name, axis)) for axis in range(self.model.variables[name].rank)]
        except _Circular:
            return False
        return not any(self.editor.variables[other].rank for other in names_in(*sizes))
