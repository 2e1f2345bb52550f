"""The models on a page, each cut out of the prose and joined to its data."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import pairwise

from bugs2x.errors import Source
from bugs2x.reading.hosts.found import Found, monitors_in
from bugs2x.reading.layout import STATEMENT
from bugs2x.reading.pages import Item, Page, read_page

_DECLARATIONS = re.compile(r"\s*+(?:var\s[^{}]*+)?")
_STAN = re.compile(r"\bparameters\s*+\{")


def models_on_page(source: Source, *, is_compound: bool = False) -> list[Found]:
    page = read_page(source)
    if _STAN.search(page.code):
        return []
    places = [n for n, item in enumerate(page.items) if item.kind == "model"]
    # Values follow their model, unless the page shows the opposite habit.
    values_lead = bool(places) and places[0] > 0 and places[-1] == len(page.items) - 1
    ends = [-1, *places] if values_lead else [-1, *places[1:], len(page.items)]
    sections = [[item for item in page.items[a + 1 : b] if item.kind != "model"] for a, b in pairwise(ends)]
    shared = sections[0 if values_lead else -1] if sum(map(bool, sections)) == 1 else []
    is_document = is_compound or len(page.items) > 1
    return [_found(page, n, section or shared, is_document, is_compound) for n, section in zip(places, sections)]


def _found(page: Page, n: int, values: list[Item], is_document: bool, is_compound: bool) -> Found:
    source, code, model = page.source, page.code, page.items[n]
    following = page.items[n + 1].span.start if n + 1 < len(page.items) else len(code)
    before, after = code[model.prose.start : model.prose.end], code[model.span.end : following]
    # What looks like a part of the model is left on it, so that the parser reports it.
    keeps_before = _DECLARATIONS.fullmatch(before) or (not is_document and STATEMENT.search(before))
    closes_early = after.count("}") > after.count("{") and re.search("~|<-|=", after)
    keeps_after = not after.strip() or closes_early or (not is_document and STATEMENT.search(after))
    start, end = model.prose.start if keeps_before else model.span.start, following if keeps_after else model.span.end
    own = source if (start, end) == (0, len(code)) else source.part(start, end)
    is_alone = sum(item.kind == "model" for item in page.items) == 1
    found = Found(own, values=replace(page, items=values) if values else None)
    found = replace(found, monitors=monitors_in(source.text if is_alone else own.text))
    if found.monitors or any(item.kind in ("data", "inits") for item in values):
        return replace(found, dialect="jags")
    # JAGS reads nothing but a model.
    has_prose = (start, end) != (model.prose.start, following)
    return replace(found, dialect="openbugs" if is_compound or values or has_prose else None)
