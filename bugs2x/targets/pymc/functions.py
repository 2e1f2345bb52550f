"""The functions at the top of a module: densities from their formulas, and the helpers that are called."""

from __future__ import annotations

import inspect
import keyword
import re
from collections.abc import Iterable

from bugs2x.analysis.model import Model, Variable
from bugs2x.language import numerics
from bugs2x.language.distributions import DISTRIBUTIONS
from bugs2x.reading.syntax import Call
from bugs2x.targets.code import indented
from bugs2x.targets.program import Names, template_text
from bugs2x.targets.pymc.arrays import ArrayPrinter, own_name, written_out
from bugs2x.targets.pymc.layout import INDENT, folded


def _functions_in(source: str) -> dict[str, str]:
    source = re.sub(r"\(\n +(rng: .*|log_cdf: .*)\n\)", r"(\1)", source)
    untyped = re.sub(r": (Array|np\.random\.Generator|Callable\[(\[Array\]|\.\.\.), Array\])| -> Array", "", source)
    return {text[4 : text.index("(")]: text.strip() for text in untyped.split("\n\n\n") if text.startswith("def ")}


HELPERS = _functions_in(inspect.getsource(numerics)) | _functions_in(template_text("pymc/helpers.py"))
_OWN_NAMES = """np pm pt pytensor scipy numba data draws rng model coords n_draws kept steps build generate
int float len range max min ValueError"""
RESERVED = frozenset([*keyword.kwlist, *HELPERS, *_OWN_NAMES.split(), "l", "I", "O"])


def functions_for(wanted: Iterable[tuple[str, str, str]], body: str) -> list[str]:
    definitions: dict[str, str] = {}
    pending = list(wanted)
    while pending:
        if (name := own_name(*(key := pending.pop(0)))) not in definitions:
            definitions[name], more = _define(*key)
            pending += more
    called: set[str] = set()
    code = "\n".join([body, *definitions.values()])
    while new := set(re.findall(r'(?<![\w."])\w+', re.sub('#.*|""".*', "", code))) & HELPERS.keys() - called:
        called |= new
        code = "\n".join(HELPERS[name] for name in new)
    return [*(text for name, text in HELPERS.items() if name in called), *definitions.values()]


def _define(distribution: str, kind: str, library: str) -> tuple[str, list[tuple[str, str, str]]]:
    variables = {name: Variable(name) for name in ("x", *DISTRIBUTIONS[distribution].parameters)}
    printer = ArrayPrinter(variables, Names(Model((), variables, None, "jags", ""), RESERVED))
    printer.tensors = set(variables) if library == "pt" else set()
    names = ", ".join(printer.names.of[name] for name in variables)
    lines = [f"[{names}] = {'tensors' if library == 'pt' else 'floats'}({names})"]
    match value := written_out(distribution, kind):
        case Call("ifelse", (valid, density, otherwise)) if kind in ("logpdf", "logsafe"):
            lines.append(f"valid = {printer.condition(valid)}")
            lines.append(f"return {library}.where(valid, {printer.value(density)}, {printer.value(otherwise)})")
        case _:
            lines.append(f"return {printer.value(value)}")
    body = [part for line in indented(lines, INDENT) for part in folded(line)]
    return "\n".join([f"def {own_name(distribution, kind, library)}({names}):", *body]), list(printer.own_functions)
