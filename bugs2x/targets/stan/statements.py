"""Statements in Stan, vectorised where they can be, and otherwise in loops that neighbours share."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

from bugs2x.analysis.graph import reads, written
from bugs2x.analysis.model import Define, Draw, Relation, Require, Statement, Term
from bugs2x.analysis.schedule import Step, Sweep
from bugs2x.language.algebra import Counter, Loop, Over, bounds_of, free_counters, minus, names_in, plus, position
from bugs2x.language.laws import Law, split_call
from bugs2x.reading.syntax import Call, Expr
from bugs2x.targets.code import Binding, indented
from bugs2x.targets.program import Origins, laws_in, plain, remarks
from bugs2x.targets.stan.expressions import SCALARS, NotVectorisable, Printer, as_vector
from bugs2x.targets.stan.storage import type_text


@dataclass
class Nest:
    """Lines inside loops and conditions."""

    heads: list[str]
    lines: list[str]
    statement: Statement | None = None
    counters: list[str | None] = field(default_factory=list)
    """The counter of each head that is a loop."""
    above: list[str] = field(default_factory=list)
    is_plain: bool = False
    """One line, with no locals."""


class StatementPrinter:
    def __init__(self, printer: Printer, vectorised: bool) -> None:
        self.printer, self.vectorised, self.origins = printer, vectorised, Origins()

    def step(self, step: Step) -> Nest:
        printer = self.printer
        outer = list(printer.locals)
        nest = self._sweep(step) if isinstance(step, Sweep) else self._statement(step)
        printer.locals = outer
        return nest

    def _sweep(self, sweep: Sweep) -> Nest:
        printer, loop = self.printer, sweep.loop
        with ExitStack() as scopes:
            if sweep.backwards:
                turn = Loop("back", loop.lower, loop.upper)
                head = scopes.enter_context(printer.counting(turn))
                value = printer.integer(minus(plus(loop.lower, loop.upper), Counter(turn.counter)))
                scopes.enter_context(printer.counting(loop))
                first = [f"int {printer.scope[loop.counter]} = {value};"]
            else:
                head, first = scopes.enter_context(printer.counting(loop)), []
            before = printer.take_before()
            lines = [*first, *joined([self.step(step) for step in sweep.body])]
        return Nest([""], [*before, *_wrapped(head, lines)]) if before else Nest([head], lines)

    def _statement(self, statement: Statement) -> Nest:
        ranges = free_counters(*bounds_of(statement.loops), *([statement.guard] if statement.guard else []))
        # An array that only the data give a size may lack the rows whose slices are empty, and Stan checks those.
        variables, own = self.printer.variables, {statement.name} if isinstance(statement, Relation) else set()
        sizing = names_in(*(size for name in statement.names_read | own for size in variables[name].sizes))
        if not all(variables[name].users or not variables[name].given for name in sizing):
            ranges |= {loop.counter for loop in statement.loops if free_counters(loop.lower, loop.upper)}
        for loop in reversed(statement.loops if self.vectorised else ()):
            if loop.counter not in ranges and (nest := self.printer.attempt(partial(self._nest, statement, loop))):
                return nest
        return self._nest(statement, None)

    def _nest(self, statement: Statement, along: Loop | None) -> Nest:
        printer = self.printer
        levels: list[tuple[list[str], str, str | None]] = []
        with ExitStack() as scopes:
            counts_rows = isinstance(statement, Define) and statement.value == Call("row", ())
            if counts_rows:
                printer.scope = printer.scope | {"_row": (row := printer.local("n"))}
                scopes.callback(lambda: printer.scope.pop("_row"))
            for step in statement.nest():
                if isinstance(step, Expr):
                    head = f"if ({printer.condition(step)})"
                    levels.append((printer.take_before(), head, None))
                elif step is not along:
                    head = scopes.enter_context(printer.counting(step))
                    levels.append((printer.take_before(), head, step.counter))
            line = self._line(statement, along)
            lines = [*printer.take_before(), *([f"{row} += 1;"] if counts_rows else []), *line]
        laws = [statement.law] if isinstance(statement, Draw) else laws_in(statement, ("logpdf", "rng"))
        if remark := remarks(statement, laws, "stan"):
            lines[-1] += f"  // {remark}"
        lines = self.origins.marked(lines, statement)
        above = [f"// {plain(comment)}".rstrip() for comment in statement.comments.above]
        if counts_rows or any(before for before, _, _ in levels):
            for before, head, _ in reversed(levels):
                lines = [*before, *_wrapped(head, lines)]
            return Nest([""], [*([f"int {row} = 0;"] if counts_rows else []), *lines], above=above)
        heads = [head for _, head, _ in levels] or ([""] if len(lines) > 1 else [])
        return Nest(heads, lines, statement, [counter for _, _, counter in levels], above, len(lines) == 1)

    def _line(self, statement: Statement, along: Loop | None) -> list[str]:
        printer = self.printer
        match statement:
            case Define() if statement.block:
                return self._block(statement, along)
            case Define():
                return [self._assignment(statement, along)]
            case Draw():
                return [self._density(statement.law, "logpdf", statement.target, along)]
            case Term(value=Call() as value) if (parts := split_call(value)) and parts[1] in ("logpdf", "logsafe"):
                return [self._density(parts[0], parts[1], parts[2][0], along)]
            case Term(value=value):
                code = printer.code(value, along)
                if along and code.kind in SCALARS:
                    code = printer.scalar(Call("*", (along.turns, value)))
                return [f"target += {code};"]
            case Require() if not along:
                failed = printer.condition(statement.condition).within(Binding.ATOM)
                return [f'if (!{failed}) fatal_error("{statement.message}");']
        raise NotVectorisable

    def _density(self, law: Law, kind: str, x: Expr, along: Loop | None) -> str:
        name, _, value, args = self.printer.density_parts(law, kind, x, along)
        inside = ", ".join(map(str, args))
        return f"{value} ~ std_normal();" if (name, inside) == ("normal", "0, 1") else f"{value} ~ {name}({inside});"

    def _assignment(self, define: Define, along: Loop | None) -> str:
        printer, operator = self.printer, "+=" if define.adds else "="
        target = printer.ref(define.element, [along] if along else [], slices_only=True)
        if not along:
            value = printer.integer(define.value) if target.kind == "int" else printer.scalar(define.value)
            return f"{target} {operator} {value};"
        value = printer.code(define.value, along)
        if target.kind == value.kind == "ints" and not define.adds:
            return f"{target} = {value};"
        if target.kind != "vector":
            raise NotVectorisable
        if value.kind in SCALARS and not define.adds:
            return f"{target} = {printer.vector(Over((along,), define.value))};"
        return f"{target} {operator} {value if value.kind in SCALARS else as_vector(value)};"

    def _block(self, define: Define, along: Loop | None) -> list[str]:
        if along:
            raise NotVectorisable
        printer = self.printer
        value = printer.scalar(define.value)
        target = printer.attempt(lambda: printer.ref(define.element, define.block, slices_only=True))
        if target and target.kind == value.kind:
            return [f"{target} = {value};"]
        name = printer.local("values")
        sizes = [printer.integer(loop.length).text for loop in define.block]
        lines = []
        with ExitStack() as scopes:
            heads = [scopes.enter_context(printer.counting(loop)) for loop in define.block]
            places = ", ".join(
                printer.integer(position(Counter(loop.counter), loop.lower)).text for loop in define.block
            )
            lines = [f"{printer.ref(define.element, [])} = {name}[{places}];"]
        for head in reversed(heads):
            lines = _wrapped(head, lines)
        return [f"{type_text(sizes, integer=value.kind == 'ints', matrix=len(sizes) == 2)} {name} = {value};", *lines]


def _wrapped(head: str, lines: list[str]) -> list[str]:
    return [f"{head} {{".lstrip(), *indented(lines, "  "), "}"]


def joined(nests: Sequence[Nest], depth: int = 0) -> list[str]:
    """The lines of the nests, in which neighbours share a loop where that changes nothing."""
    groups: list[list[Nest]] = []
    for nest in nests:
        if groups and all(_can_share(earlier, nest, depth) for earlier in groups[-1]):
            groups[-1].append(nest)
        else:
            groups.append([nest])
    lines = []
    for first, *rest in groups:
        if len(first.heads) == depth:
            lines += [*first.above, *first.lines]
        else:
            lines += _wrapped(first.heads[depth], joined([first, *rest], depth + 1))
    return lines


def _can_share(first: Nest, second: Nest, depth: int) -> bool:
    if not (first.statement and second.statement and depth < min(len(first.counters), len(second.counters))):
        return False
    if first.heads[depth] != second.heads[depth] or first.counters[depth] != second.counters[depth]:
        return False
    if not (first.is_plain or second.is_plain):  # their locals would clash
        return False
    counter, writer = first.counters[depth], first.statement
    if counter is None or not isinstance(writer, Define):
        return True
    touched = [
        *reads(second.statement),
        *(
            [written(second.statement)]
            if isinstance(second.statement, Relation) and getattr(second.statement, "adds", False)
            else []
        ),
    ]
    axes = [axis for axis, index in enumerate(writer.element.indices) if index == Counter(counter)]
    return all(
        axes and access.ref.indices[axes[0]] == Counter(counter) for access in touched if access.ref.name == writer.name
    )
