"""What is legal and probably a mistake."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from bugs2x.analysis.graph import Access, Graph, sources
from bugs2x.analysis.model import Define, Draw, Model, Role
from bugs2x.errors import Span, describe
from bugs2x.language.algebra import ZERO, Loop, names_in
from bugs2x.reading.building import Part, walk
from bugs2x.reading.parser import parse_model
from bugs2x.reading.syntax import Call, Expr, Number, Ref

Finding = tuple[str, Span | None, str]
"""The message, the place and the advice."""

TAKE_A_PRECISION = ("dnorm", "dlnorm", "dt", "dnt")
SD_WORDS = {"sd", "sds", "sig", "sigma", "se", "std", "stdev", "stddev"}
INVERSE_WORDS = {"inv", "inverse", "prec", "precision", "tau"}
LEAST_MISTAKEN_PRECISION = 1000
MOST_VAGUE = 0.01
"""Of the precision of a normal prior, and of the shape of a gamma one."""


def lints(model: Model, unused: Sequence[str]) -> list[str]:
    """Warnings, in the order of the text. `unused` are the names in the data that the model does not have."""
    parts = _as_written(model)
    named = {part.name for part in parts if isinstance(part, Ref)}  # the tolerance of `ode` is no node, but is used
    unused = [name for name in unused if name not in named]
    lacking = dict(_lacking_data(model, unused))
    misnamed = {name: match for name in lacking if (match := _namesake(name, unused))}
    findings = [*_precisions(model), *_ranges(parts if model.dialect == "jags" else [])]
    for name, draw in lacking.items():
        advice = "give it with --data, unless you mean to simulate from the prior"
        if name in misnamed:
            advice = f"the data have {misnamed[name]}, which the model does not use; is that {name}?"
        findings.append((f"{name} has no data, so it is simulated and informs nothing", draw.span, advice))
    findings.sort(key=lambda finding: finding[1].start if finding[1] else 0)
    if others := [name for name in unused if name not in misnamed.values()]:
        findings.append((f"the model does not use {', '.join(others)} from the data", None, ""))
    return list(dict.fromkeys(describe("warning", *finding) for finding in findings))


def _as_written(model: Model) -> list[Part]:
    source = next((statement.span.source for statement in model.statements if statement.span), None)
    if source is None:
        return []
    text = parse_model(source, model.dialect)
    return [part for part, _ in walk((*text.data_block, *text.model_block))]


# An sd where a precision belongs


def _precisions(model: Model) -> Iterator[Finding]:
    for draw in model.of_kind(Draw):
        if draw.law.name not in TAKE_A_PRECISION:
            continue
        mu, tau = draw.law.args[:2]
        text, span = (tau.span.text, tau.span) if tau.span else ("this", draw.span)
        takes, is_prior = f"{draw.law.name} takes a precision", draw.role is not Role.OBSERVED
        if isinstance(tau, Number) and mu == ZERO and tau.value >= LEAST_MISTAKEN_PRECISION and is_prior:
            advice = f"for a vague prior with an sd of {tau.value:g}, write {tau.value**-2:.1E}"
            yield f"{takes}, so the prior of {draw.name} has an sd of only {tau.value**-0.5:.2g}", span, advice
        elif _is_sd(model, tau, draw.loops):
            yield f"{takes}, but {text} looks like a standard deviation", span, _pass_a_node(text, f"pow({text}, -2)")
        elif (root := _root_of(_definition(model, tau, draw.loops))) and _is_sd(model, root, draw.loops):
            yield f"{takes}, but {text} looks like a variance", span, _pass_a_node(text, f"1 / ({text})")


def _pass_a_node(text: str, precision: str) -> str:
    return f"define tau <- {precision}, and pass tau in place of {text}"


def _definition(model: Model, expr: Expr, loops: tuple[Loop, ...]) -> Expr:
    found = sources(model, Access(expr, loops)) if isinstance(expr, Ref) else []
    return found[0].value if len(found) == 1 and isinstance(found[0], Define) else expr


def _root_of(square: Expr) -> Expr | None:
    match square:
        case Call("^", (root, Number(2))):
            return root
        case Call("*", (root, again)) if root == again:
            return root
    return None


def _is_sd(model: Model, expr: Expr, loops: tuple[Loop, ...]) -> bool:
    """By how it is computed; or by its name, unless the rest of the model treats it as a precision."""
    value = _definition(model, expr, loops)
    if _of_precision(value):
        return True
    if not isinstance(expr, Ref) or not _is_named_as_sd(expr.name):
        return False
    if value is not expr:
        return isinstance(value, Ref) or (isinstance(value, Call) and value.name in ("sqrt", "abs", "sd"))
    has_gamma_prior = any(isinstance(w, Draw) and w.law.name == "dgamma" for w in model.writers[expr.name])
    roots = (_of_precision(define.value) for define in model.of_kind(Define))
    return not has_gamma_prior and not any(root and expr.name in names_in(root) for root in roots)


def _of_precision(value: Expr) -> Expr | None:
    """The `tau` of `1 / sqrt(tau)`, however that is spelt."""
    match value:
        case Call("/", (Number(1), Call("sqrt", (tau,)))) | Call("sqrt", (Call("/", (Number(1), tau)),)):
            return tau
        case Call("^", (tau, Number(-0.5))):
            return tau
    return None


def _is_named_as_sd(name: str) -> bool:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    return bool(words & SD_WORDS) and not words & INVERSE_WORDS


# Ranges in JAGS


def _ranges(parts: Sequence[Part]) -> Iterator[Finding]:
    for part in parts:
        if not (isinstance(part, Call) and part.name in ("+", "-") and part.span):
            continue
        written = part.span.text
        for arg in part.args:
            if isinstance(arg, Call) and arg.name == ":" and arg.span and (ends := _ends(written)):
                read = written.replace(arg.span.text, f"({arg.span.text})", 1)
                meant = ":".join(end if re.fullmatch(r"[\w.]+", end) else f"({end})" for end in ends)
                yield f"JAGS reads {written} as {read}", part.span, f"write {meant}, or {read} if you mean that"


def _ends(text: str) -> tuple[str, str] | None:
    """What stands on either side of a colon that is in no brackets."""
    for colon in re.finditer(":", text):
        before, after = text[: colon.start()], text[colon.end() :]
        if all(side.count(a) == side.count(b) for side in (before, after) for a, b in ("()", "[]")):
            return before.strip(), after.strip()
    return None


# Nodes without data


def _lacking_data(model: Model, unused: Sequence[str]) -> Iterator[tuple[str, Draw]]:
    """Nodes at the foot of the graph that are no predictions: nothing informs their vague priors, or the data
    hold an unused name that is nearly theirs."""
    if model.data is None:
        return
    graph, draws = Graph.of(model), model.of_kind(Draw)
    is_fitted = any(draw.role is not Role.SIMULATED for draw in draws)
    for draw in draws:
        variable = model.variables[draw.name]
        if draw.role is not Role.SIMULATED or variable.given or not variable.users:
            continue
        above = [s for s in graph.above([draw]) if isinstance(s, Draw) and s.name != draw.name]
        if not above or any(isinstance(s, Draw) and s.name != draw.name for s in graph.below([draw])):
            continue
        uninformed = [parent for parent in above if parent.role is Role.SIMULATED]
        if any(map(_is_vague, uninformed)) or (unused and not is_fitted) or _namesake(draw.name, unused):
            yield draw.name, draw


def _is_vague(draw: Draw) -> bool:
    match draw.law.name, draw.law.args:
        case ("dnorm", (_, Number(small))) | ("dgamma", (Number(small), _)):
            return small <= MOST_VAGUE
        case "dunif", (Number(lower), Number(upper)):
            return upper - lower >= 1 / MOST_VAGUE
    return False


def _namesake(name: str, unused: Sequence[str]) -> str | None:
    def bare(word: str) -> str:
        return re.sub(r"[._]", "", word).lower()

    by_letters = {bare(other): other for other in unused}
    return next((by_letters[close] for close in get_close_matches(bare(name), by_letters, 1, 0.85)), None)
