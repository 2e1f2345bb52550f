"""Which dialect a model is written in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from bugs2x.analysis.calls import dialect_of_call
from bugs2x.errors import BadInput, Source, Span
from bugs2x.language.algebra import calls_in, names_in
from bugs2x.reading.building import walk
from bugs2x.reading.needs import needs_of
from bugs2x.reading.parser import parse_model
from bugs2x.reading.syntax import Assignment, Call, Dialect, Distributed, For, ModelText

Item = Assignment | Distributed | For


def read_model(source: Source, flag: Dialect | None, of_data: Dialect | None) -> tuple[ModelText, Dialect]:
    """The flag decides, then syntax or names that only one dialect has, then the format of the data."""
    if flag:
        return parse_model(source, flag), flag
    try:
        as_jags = parse_model(source, "jags")
    except BadInput:
        if of_data != "openbugs":
            raise
        return parse_model(source, "openbugs"), "openbugs"
    named = {dialect for call in _calls(as_jags.model_block) if (dialect := dialect_of_call(call))}
    dialect = as_jags.syntax_of or (named.pop() if len(named) == 1 else of_data)
    if dialect == "jags":
        return as_jags, dialect
    as_openbugs = parse_model(source, "openbugs")
    if dialect:
        return as_openbugs, dialect
    for one, other in zip(_calls(as_jags.model_block), _calls(as_openbugs.model_block)):
        if one.name != other.name or one.name == "dhyper":
            raise _read_differently(one.span)
    return (as_openbugs, "openbugs") if _censors(as_jags) else (as_jags, "jags")


def _read_differently(span: Span | None) -> BadInput:
    advice = "say which the model is written for, with --dialect jags or --dialect openbugs"
    return BadInput(f"JAGS and OpenBUGS read `{span.text if span else 'this'}` differently", span, advice)


def _censors(text: ModelText) -> bool:
    """JAGS refuses `I(,)` with unknown arguments or mutual bounds, and reads any other unknown bound its own way."""
    draws = [part for part, _ in walk(text.model_block) if isinstance(part, Distributed)]
    bounded = [(draw, draw.bounds) for draw in draws if draw.bounds and draw.bounds.kind == "I"]
    if not bounded:
        return False
    needs, one_way = needs_of(text), None
    for draw, bounds in bounded:
        ends = [end for end in (bounds.lower, bounds.upper) if end]
        if ends and needs.stochastic_above(names_in(draw.distribution)):
            return True
        for name in needs.stochastic_above(names_in(*ends)):
            if draw.target.name in needs.stochastic_above(needs.parents[name]):
                return True
            one_way = one_way or bounds.span
    if one_way:
        raise _read_differently(one_way)
    return False


def either_reading(source: Source) -> ModelText:
    """For what the dialects agree on."""
    as_openbugs = parse_model(source, "openbugs")
    with suppress(BadInput):
        return parse_model(source, "jags")
    return as_openbugs


def _calls(items: Iterable[Item]) -> Iterator[Call]:
    for item in items:
        if isinstance(item, For):
            yield from calls_in(item.values)
            yield from _calls(item.body)
        else:
            yield from calls_in(item.target, item.value if isinstance(item, Assignment) else item.distribution)
