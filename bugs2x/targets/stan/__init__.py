"""Stan programs."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import replace

from bugs2x.analysis.model import Define, Draw, Relation, Statement
from bugs2x.analysis.schedule import Step, statements_in
from bugs2x.errors import Unsupported
from bugs2x.language.algebra import free_counters, names_in
from bugs2x.passes.staging import Stage, Staged
from bugs2x.reading.syntax import Expr, Ref
from bugs2x.targets.code import Binding, indented
from bugs2x.targets.program import Names, Origins, Program, data_of, heading, plain, render
from bugs2x.targets.stan.expressions import Printer
from bugs2x.targets.stan.functions import RESERVED, functions_for
from bugs2x.targets.stan.statements import Nest, StatementPrinter, joined
from bugs2x.targets.stan.storage import find_matrices, type_text

WIDTH = 100


def to_stan(staged: Staged) -> Program:
    return _Writer(staged).program()


def _read_by(statements: Collection[Statement]) -> set[str]:
    return {name for statement in statements for name in statement.names_read}


class _Writer:
    def __init__(self, staged: Staged) -> None:
        self.staged, self.model = staged, staged.model
        self.names = Names(self.model, RESERVED)
        self.outputs = set(self.model.outputs.values())
        self.density = list(statements_in(staged.steps[Stage.DENSITY]))
        self.parameters = [statement for statement in self.density if isinstance(statement, Draw)]
        self.generated = list(statements_in(staged.steps[Stage.GENERATED]))
        self.kept, self.transformed = self._transformed_parameters()
        # Stan has no integers among the transformed parameters.
        variables = {
            n: replace(v, integer=False) if n in self.transformed else v for n, v in self.model.variables.items()
        }
        for name, variable in variables.items():
            if variable.starts_from and not variables[variable.starts_from].integer:
                variables[name] = replace(variable, integer=False)
        self.printer = Printer(variables, self.names, find_matrices(self.model.statements, variables), set())
        self.statements = StatementPrinter(self.printer, self.model.vectorised)

    def _transformed_parameters(self) -> tuple[set[str], set[str]]:
        """The derived variables that are wanted after sampling too, and those together with what they come from."""
        defines = [statement for statement in self.density if isinstance(statement, Define)]
        derived = {define.name for define in defines}
        earlier = {self.model.variables[name].starts_from for name in self.staged.variables_in(Stage.GENERATED)}
        kept = derived & (self.outputs | _read_by(self.generated) | earlier)
        needed = set(kept)
        while more := derived & _read_by([define for define in defines if define.name in needed]) - needed:
            needed |= more
        return kept, needed

    def program(self) -> Program:
        steps, printer = self.staged.steps, self.printer
        is_early = {
            step: any(isinstance(s, Define) and s.name in self.transformed for s in statements_in([step]))
            for step in steps[Stage.DENSITY]
        }
        late = [step for step in steps[Stage.DENSITY] if not is_early[step] and not self._is_implied(step)]
        blocks = {
            "data": self._data(),
            "transformed data": self._block(steps[Stage.FIXED], self.staged.variables_in(Stage.FIXED)),
        }
        printer.varying = set(self.staged.variables_in(Stage.DENSITY))
        blocks["parameters"] = [line for draw in self.parameters for line in self._parameter(draw)]
        visible = self.kept | (self.transformed & _read_by(list(statements_in(late))))
        blocks["transformed parameters"] = self._block([step for step in is_early if is_early[step]], visible)
        blocks["model"] = self._block(late, None)
        printer.varying = set()
        blocks["generated quantities"] = self._block(steps[Stage.GENERATED], self.outputs, until=self.model.accepted)
        body = "\n".join(line for lines in blocks.values() for line in lines)
        blocks = {"functions": functions_for(printer.own_functions, printer.solvers, body), **blocks}
        if not any(blocks.values()):
            blocks["model"] = ["// Everything that was asked for is fixed by the data."]
        code = render(
            "stan/program.stan.j2",
            heading=heading(self.model, has_density=bool(self.density or self.model.accepted)),
            blocks={name: Origins.folded(lines, _folded) for name, lines in blocks.items() if lines},
        )
        code, origins = self.statements.origins.split(code)
        data = data_of(self.model, self.names.of, self.staged.variables_in(Stage.DATA))
        return Program("stan", code, data, self.names.of, self.model.notes, origins=origins)

    def _is_implied(self, step: Step) -> bool:
        """A prior that the declaration says all about."""
        if not isinstance(step, Draw):
            return False
        is_constant = not names_in(*step.law.args) & set(self.staged.variables_in(Stage.DENSITY))
        return step.law.distribution.logpdf == "0" or (step.law.name == "dunif" and is_constant)

    def _data(self) -> list[str]:
        return [self._declaration(name, top=True) for name in self.staged.variables_in(Stage.DATA)]

    def _type(self, name: str, ends: Sequence[Expr | None] = (None, None), constraint: str = "") -> str:
        printer, variable = self.printer, self.printer.variables[name]

        def bound(end: Expr) -> str:
            return (
                self.names.of[end.name]
                if isinstance(end, Ref) and free_counters(end)
                else printer.scalar(end).within(Binding.SUM)
            )

        bounds = [f"{side}={bound(end)}" for side, end in zip(("lower", "upper"), ends) if end]
        sizes = [printer.integer(size).text for size in variable.sizes]
        return type_text(
            sizes, integer=variable.integer, matrix=name in printer.matrices, bounds=bounds, constraint=constraint
        )

    def _declaration(self, name: str, *, top: bool) -> str:
        variable = self.model.variables[name]
        start = f" = {self.names.of[variable.starts_from]}" if variable.starts_from else ""
        note = f"  // {variable.note}" if variable.note else ""
        return f"{self._type(name, variable.range if top else (None, None))} {self.names.of[name]}{start};{note}"

    def _parameter(self, draw: Draw) -> list[str]:
        declared = self._type(draw.name, (draw.lower, draw.upper), draw.law.distribution.constraint)
        line = f"{declared} {self.names.of[draw.name]};"
        if self.printer.take_before():
            raise Unsupported(f"Stan cannot declare the bounds of {draw.name}", draw.span, "use --to pymc")
        notes, above = [self.model.variables[draw.name].note], []
        if self._is_implied(draw):
            notes += [draw.comments.beside, "uniform prior" if draw.law.name == "dunif" else ""]
            above = [f"// {plain(comment)}".rstrip() for comment in draw.comments.above]
        remark = plain("; ".join(filter(None, notes)))
        return [*above, *self.statements.origins.marked([f"{line}  // {remark}" if remark else line], draw)]

    def _block(self, steps: Sequence[Step], visible: Collection[str] | None, until: str | None = None) -> list[str]:
        """`visible` are the variables that outlive the block; None where all are local."""
        defined = dict.fromkeys(s.name for s in statements_in(steps) if isinstance(s, Define))
        hidden = {name for name in defined if visible is not None and name not in visible}
        needs_braces = bool(until) or any(self.model.variables[name].rank for name in hidden)
        ahead = [name for name in defined if name not in hidden] if needs_braces else []
        declared, nests, run = set(ahead), list[Nest](), 0
        for step in steps:
            nest = self.statements.step(step)
            # A later version of an array may be read before any of its own elements is set.
            inside = list(statements_in([step]))
            touched = [*(s.name for s in inside if isinstance(s, Define)), *sorted(_read_by(inside) & defined.keys())]
            new = dict.fromkeys(name for name in touched if name not in declared)
            declared.update(new)
            lines = [self._declaration(name, top=visible is not None and not needs_braces) for name in new]
            if (
                lines
                and not nest.heads
                and nest.lines[0].startswith(f"{self.names.of[next(iter(new))]} = ")
                and " = " not in lines[0].partition("//")[0]
            ):
                head, _, note = lines[0].partition(";")
                whole = head + nest.lines[0][nest.lines[0].index(" = ") :]
                nest, lines = (
                    replace(nest, lines=[whole if "//" in whole else whole.replace(";", f";{note}", 1)]),
                    lines[1:],
                )
            if not nest.heads or not nests or not nests[-1].heads or self._has_computed_size(new, nests[run:]):
                run = len(nests)
            # Declarations go ahead of a run of loops, so that they do not keep those apart.
            if lines:
                nests.insert(run, Nest([], lines))
                run += 1
            nests.append(nest)
        lines = [*joined(nests), *([f"if ({self.names.of[until]}) break;"] if until else [])]
        if not needs_braces:
            return lines
        opening = "while (1) {" if until else "{"
        return [*(self._declaration(name, top=True) for name in ahead), opening, *indented(lines, "  "), "}"]

    def _has_computed_size(self, names: Collection[str], nests: Sequence[Nest]) -> bool:
        sizing = names_in(*(size for name in names for size in self.model.variables[name].sizes))
        return any(
            nest.heads and (not isinstance(nest.statement, Relation) or nest.statement.name in sizing) for nest in nests
        )


def _folded(line: str) -> list[str]:
    """A long line in several, with its comment above."""
    if len(line) <= WIDTH or '"' in line:
        return [line]
    code, marker, comment = line.partition("//")
    indent = line[: len(line) - len(line.lstrip())]
    comments = (
        textwrap.wrap(comment.strip(), WIDTH, initial_indent=f"{indent}// ", subsequent_indent=f"{indent}// ")
        if marker
        else []
    )
    unbroken = re.sub(r" ([-+?:|]|&&|\|\|) ", " \\1\0", re.sub(r" (\.?[*/^]|[<>=]=?) ", "\0\\1\0", code.rstrip()))
    parts = textwrap.wrap(
        unbroken, WIDTH, subsequent_indent=indent + "    ", break_long_words=False, break_on_hyphens=False
    )
    return [*comments, *(part.replace("\0", " ") for part in parts)]
