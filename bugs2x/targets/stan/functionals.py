"""integral, solution and ode in Stan: the user's function, and a solver that calls it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from bugs2x.language.algebra import Over, free_counters, names_in
from bugs2x.reading.syntax import Call
from bugs2x.targets.code import Code, indented
from bugs2x.targets.program import render
from bugs2x.targets.stan.storage import type_text

if TYPE_CHECKING:
    from bugs2x.targets.stan.expressions import Printer

WORDS = {"integral": "integrand", "solution": "equation", "ode": "rates"}


def functional(printer: Printer, call: Call) -> Code:
    function, *others = call.args
    assert isinstance(function, Over)
    (binder, *states), variables = function.loops, printer.variables
    read = names_in(function)
    read |= names_in(*(size for name in read for size in variables[name].sizes))
    captured = {printer.scope[counter]: "int" for counter in sorted(free_counters(function))}
    for name in sorted(read):
        sizes = ["?"] * variables[name].rank
        sized = type_text(sizes, integer=variables[name].integer, matrix=name in printer.matrices)
        captured[printer.names.of[name]] = (
            re.sub(r"(vector|matrix)\[.*", r"\1", sized).replace("?", "").replace(", ", ",")
        )
    outer = printer.take_before(), printer.scope, printer.varying
    x, state = printer.local("t" if states else "x"), printer.local("state")
    printer.scope, printer.varying = printer.scope | {binder.counter: x, f"{binder.counter} state": state}, set(read)
    value = printer.vector(Over(tuple(states), function.body)) if states else printer.scalar(function.body)
    body = [*printer.take_before(), f"return {value};"]
    printer.before, printer.scope, printer.varying = outer
    own, name = printer.names.reserve(WORDS[call.name]), printer.names.reserve(call.name)
    passed = "".join(f", {name}" for name in captured)
    arguments = "".join(f", {kind} {name}" for name, kind in captured.items())
    head = f"vector {own}(real {x}, vector {state}" if states else f"real {own}(real {x}"
    solver = render(f"stan/{call.name}.stan.j2", name=name, function=own, arguments=arguments, passed=passed).strip()
    # The solver's own names end in an underscore, and give way to any of the user's that do too.
    for taken in (name for name in captured if name.endswith("_")):
        solver = _renamed(solver, taken, arguments, passed)
    printer.solvers += ["\n".join([f"{head}{arguments}) {{", *indented(body, "  "), "}"]), solver]
    inside = ", ".join(printer.argument(arg).text for arg in others)
    return Code(f"{name}({inside}{passed})", kind="matrix" if states else "real")


def _renamed(solver: str, taken: str, *kept: str) -> str:
    pieces = re.split(f"({'|'.join(map(re.escape, kept))})", solver)
    return "".join(piece if piece in kept else re.sub(rf"\b{taken}\b", f"{taken}own", piece) for piece in pieces)
