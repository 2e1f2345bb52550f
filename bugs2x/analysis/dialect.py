"""Which dialect a model is written in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from bugs2x.analysis.calls import dialect_of_call
from bugs2x.errors import BadInput, Source
from bugs2x.language.algebra import calls_in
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
            raise BadInput(
                f"JAGS and OpenBUGS read `{one.span.text if one.span else one.name}` differently",
                one.span,
                "say which the model is written for, with --dialect jags or --dialect openbugs",
            )
    return as_jags, "jags"


def either_reading(source: Source) -> ModelText:
    """For what the dialects agree on."""
    try:
        return parse_model(source, "jags")
    except BadInput:
        return parse_model(source, "openbugs")


def _calls(items: Iterable[Item]) -> Iterator[Call]:
    for item in items:
        if isinstance(item, For):
            yield from calls_in(item.values)
            yield from _calls(item.body)
        else:
            yield from calls_in(item.target, item.value if isinstance(item, Assignment) else item.distribution)
