"""PyMC modules: `build(data)` makes the model, and `generate(draws, data, rng)` the other nodes from its draws."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from bugs2x.analysis.jumps import jumps_in
from bugs2x.analysis.model import Define, Relation, Require
from bugs2x.analysis.schedule import Step, statements_in
from bugs2x.language.algebra import names_in
from bugs2x.passes.staging import Stage, Staged
from bugs2x.targets.code import indented
from bugs2x.targets.program import Names, Origins, Program, data_of, heading, render
from bugs2x.targets.pymc.arrays import ArrayPrinter, shape_text
from bugs2x.targets.pymc.functions import RESERVED, functions_for
from bugs2x.targets.pymc.layout import INDENT, folded
from bugs2x.targets.pymc.statements import StatementPrinter


def to_pymc(staged: Staged, *, builds: bool = True) -> Program:
    model, names = staged.model, Names(staged.model, RESERVED)
    printer = ArrayPrinter(model.variables, names)
    build = _build(staged, printer) if staged.steps[Stage.DENSITY] and builds else []
    generate = _generate(staged, printer)
    helpers = functions_for(
        printer.own_functions, "\n".join([*build, *generate, "by_rejection()" * bool(model.accepted)])
    )
    used = re.sub(r"#.*", "", "\n".join([*build, *generate, *helpers]))
    code = render(
        "pymc/module.py.j2",
        heading=heading(model, has_density=bool(build or model.accepted)),
        builds=builds,
        rejects=bool(model.accepted),
        sliced=[names.of[name] for name in dict.fromkeys(name for jump in jumps_in(model) for name in jump.parameters)],
        imports={name: bool(re.search(rf"(?<![\w.]){name}\.", used)) for name in ("numba", "pytensor", "pt", "scipy")},
        helpers=helpers,
        build=Origins.folded(indented(build, INDENT), folded),
        generate=Origins.folded(indented(generate, INDENT), folded),
        has_parameters=bool(staged.parameters),
        has_data=bool(staged.variables_in(Stage.DATA)),
    )
    code, origins = printer.origins.split(code)
    data = data_of(model, names.of, staged.variables_in(Stage.DATA))
    return Program("pymc", code, data, names.of, model.notes, origins=origins)


def to_numpy(staged: Staged) -> Program:
    """A module that has `generate` alone, and so needs no PyMC."""
    return to_pymc(staged, builds=False)


def _needed(staged: Staged, steps: Sequence[Step], names: set[str]) -> tuple[list[Step], set[str]]:
    """The steps that these variables come from, and all the variables that this involves."""
    variables, needed, size = staged.model.variables, set(names), -1
    chosen: set[Step] = set()
    while size != len(needed):
        size = len(needed)
        chosen = {step for step in steps for s in statements_in([step]) if isinstance(s, Define) and s.name in needed}
        needed |= {name for s in statements_in(chosen) if isinstance(s, Define) for name in (s.name, *s.names_read)}
        needed |= names_in(*(size for name in needed for size in variables[name].sizes))
        needed |= {earlier for name in needed if (earlier := variables[name].starts_from)}
    return [step for step in steps if step in chosen], needed


def _unpacked(staged: Staged, printer: ArrayPrinter, needed: set[str]) -> Iterable[str]:
    for name in staged.variables_in(Stage.DATA):
        if name in needed:
            variable, own = staged.model.variables[name], printer.names.of[name]
            kind = "int" if variable.integer else "float"
            shape = shape_text([printer.integer(size).text for size in variable.sizes])
            yield (
                f'{own} = array_of(data, "{own}", {kind}, {shape})'
                if variable.rank
                else f'{own} = {kind}(data["{own}"])'
            )


def _read(steps: Iterable[Step]) -> set[str]:
    statements = list(statements_in(steps))
    return {name for s in statements for name in s.names_read} | {s.name for s in statements if isinstance(s, Relation)}


def _build(staged: Staged, printer: ArrayPrinter) -> list[str]:
    tunable = [name for name in staged.variables_in(Stage.DATA) if staged.model.variables[name].tunable]
    printer.tensors = {*staged.variables_in(Stage.DENSITY), *tunable}
    statements, density = StatementPrinter(printer, staged.model), staged.steps[Stage.DENSITY]
    checks = [step for step in staged.steps[Stage.FIXED] if isinstance(step, Require)]
    fixed, needed = _needed(staged, staged.steps[Stage.FIXED], _read([*density, *checks]))
    start = [*_unpacked(staged, printer, needed), *statements.steps([*fixed, *checks])]
    shared = [f'{own} = pm.Data("{own}", {own})' for own in map(printer.names.of.get, tunable)]
    body = [*shared, *statements.steps(density)]
    coords = ", ".join(f"{label}: range(1, {size} + 1)" for size, label in statements.dims.items())
    opening = (
        [f"coords = {{{coords}}}", "with pm.Model(coords=coords) as model:"]
        if coords
        else ["with pm.Model() as model:"]
    )
    return _without_unused([*start, *([""] if start else []), *opening, *indented(body, INDENT), "return model"])


def _generate(staged: Staged, printer: ArrayPrinter) -> list[str]:
    names, printer.tensors = printer.names, set()
    printer.drawn = {*staged.variables_in(Stage.DENSITY), *staged.variables_in(Stage.GENERATED)}
    outputs = {node: name for node, name in staged.model.outputs.items() if name in printer.drawn}
    outputs |= {"_accepted": staged.model.accepted} if staged.model.accepted else {}
    checked = (Stage.GENERATED,) if staged.steps[Stage.DENSITY] else (Stage.FIXED, Stage.GENERATED)
    checks = [step for stage in checked for step in staged.steps[stage] if isinstance(step, Require)]
    everything = [step for steps in staged.steps.values() for step in steps]
    steps, needed = _needed(staged, everything, {*outputs.values(), *_read(checks)})
    parameters = staged.parameters
    taken = [f'{names.of[name]} = draws["{names.of[name]}"]' for name in parameters if name in needed]
    count = [f'n_draws = len(draws["{names.of[parameters[0]]}"])'] if parameters else []
    start = [*_unpacked(staged, printer, needed), *taken, *count]
    body = StatementPrinter(printer, staged.model).steps([*steps, *checks])
    result = ", ".join(f'"{node}": {names.of[name]}' for node, name in outputs.items())
    return _without_unused([*start, *([""] if start and body else []), *body, f"return {{{result}}}"])


def _without_unused(lines: list[str]) -> list[str]:
    """Drops the sizes that whole-array code turns out not to need."""
    for line in reversed(lines):
        if match := re.fullmatch(r"(\w+) = (?:int|len|np\.(?:min|max|sum))\(.*\)", line.partition(Origins.MARK)[0]):
            rest = [other for other in lines if other is not line]
            if not re.search(rf"(?<![\w.\"]){match[1]}\b(?!=)", re.sub("#.*", "", "\n".join(rest))):
                lines = rest
    return lines
