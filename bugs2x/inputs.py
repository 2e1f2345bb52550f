"""From what the user hands over to an analysed Model: the model's text, its data and its initial values."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, cast, get_args

from bugs2x.analysis import analyse
from bugs2x.analysis.assumptions import state_assumptions
from bugs2x.analysis.dialect import either_reading, read_model
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.fitting import Fitted, fit
from bugs2x.analysis.labels import Levels
from bugs2x.analysis.model import Array, Model
from bugs2x.analysis.monitors import listed_names
from bugs2x.errors import BadInput, Source, describe, did_you_mean, dimensions, in_words, printable
from bugs2x.reading.blocks import contents_of_page
from bugs2x.reading.choosing import Choice, choose_on_page
from bugs2x.reading.data import data_in, dialect_of, in_order, inits_in, merged, readable, settings_in
from bugs2x.reading.formats.variables import Block, Order
from bugs2x.reading.hosts import find_model
from bugs2x.reading.hosts.found import Found
from bugs2x.reading.needs import Needs, needs_of
from bugs2x.reading.pages import Page
from bugs2x.reading.parser import skipped_statement
from bugs2x.reading.source import File, read_file, split_part
from bugs2x.reading.syntax import Dialect

PathLike = str | os.PathLike[str]
Names = str | Iterable[str] | None

RUNJAGS_CRITERIA = frozenset({"dic", "ped", "pd", "pD", "popt", "full.pd"})
"""`#monitor#` takes these beside the names of nodes."""


class Inputs(TypedDict, total=False):
    """The keywords that every verb takes beside the model."""

    data: Any
    """Files, dicts or data frames, alone or in a list."""
    inits: Any
    """The same, one for each chain."""
    dialect: Dialect | None
    which: int | str | None
    """The model's number or name, in a file that has several."""
    set: Mapping[str, Any] | Sequence[str] | None
    """Single values, as a dict or as `N=50`."""
    order: str | None
    """The array order of data in which it is ambiguous."""


@dataclass(frozen=True)
class Loaded:
    source: Source
    model: Model
    hints: list[Mapping[str, Array]]
    """The initial values."""
    monitors: Sequence[str] = ()
    """Those that the file itself asks for."""
    unused: Sequence[str] = ()
    """The names in the data that the model does not use."""
    labels: Mapping[str, tuple[Levels | None, ...]] = field(default_factory=dict)
    """For each variable that has any, the labels of 1..K along each axis."""


def load(model: PathLike, inputs: Inputs, *, may_lack_data: bool, observed: Names = None, seed: int = 0) -> Loaded:
    """With `may_lack_data` and no data, the model is read from its text alone."""
    _check_options(model, inputs, observed)
    found = find_model(model_file(model), inputs.get("which"))
    needs = needs_of(either_reading(found.source))
    choice = _chosen_data(found, needs, inputs, may_lack_data and not inputs.get("set"), observed)
    suggested = found.dialect or dialect_of(choice.data if choice else [])
    text, dialect = read_model(found.source, inputs.get("dialect"), suggested)
    if skipped := skipped_statement(found.source):
        _tell([describe("warning", f"{skipped.message}; OpenBUGS skips it, and so does bugs2x", skipped.span)])
    monitors = [name for name in listed_names(found.monitors) if name not in RUNJAGS_CRITERIA - needs.ranks.keys()]
    if choice is None:
        names = None if observed is None else listed_names(observed)
        analysed = state_assumptions(analyse(found.source, None, dialect, names, seed))
        _tell(analysed.notes)
        return Loaded(found.source, analysed, [], monitors)
    _tell(choice.notes)
    order = cast("Order | None", inputs.get("order"))
    fitted = fit(text, needs, choice.data, settings_in(inputs.get("set") or (), needs), order)
    _tell(fitted.notes)
    analysed = analyse(found.source, fitted.dataset, dialect, None, seed)
    _tell(analysed.notes)
    chains = inits_in(each_of(inputs.get("inits")), needs) or choice.chains
    hints = [_hints(analysed, merged(blocks), order) for blocks in chains]
    unused = [name for name in fitted.dataset.values if name not in analysed.variables]
    return Loaded(found.source, analysed, hints, monitors, unused, _labels(analysed, fitted))


def model_file(model: PathLike) -> File:
    """A model is a path, or its text."""
    is_text = isinstance(model, str) and "{" in model and not os.path.exists(file_of(model))
    return File("model", str(model).encode(errors="replace")) if is_text else read_file(model)


def _check_options(model: PathLike, inputs: Inputs, observed: Names) -> None:
    for option, value, choices in (("dialect", inputs.get("dialect"), Dialect), ("order", inputs.get("order"), Order)):
        if value is not None:
            one_of(f"--{option}", value, get_args(choices))
    if observed is not None and (each_of(inputs.get("data")) or inputs.get("set")):
        raise BadInput("--observed is for a model without data; with data, what has a value is observed")
    if input_paths(model, inputs).count("-") > 1:
        raise BadInput("only one input can be `-`, as standard input can be read only once")


def _chosen_data(found: Found, needs: Needs, inputs: Inputs, may_lack_data: bool, observed: Names) -> Choice | None:
    """Those that are given, or else those beside the model. None is for a model that is read from its text alone."""
    if given := each_of(inputs.get("data")):
        return data_in(given, needs)
    if not found.values or observed is not None:
        return None if may_lack_data else Choice()
    return _unless_an_extract(found.values, needs) if may_lack_data else _on_page(found.values, needs)


def _on_page(page: Page, needs: Needs) -> Choice:
    return choose_on_page(contents_of_page(page, needs), needs)


def _unless_an_extract(page: Page, needs: Needs) -> Choice | None:
    """A page may show only some of its data, and keep the rest in other files."""
    if dots := re.search(r"\.\.\.|\u2026", "".join(page.code[item.span.start : item.span.end] for item in page.items)):
        _tell([f"The data in {page.source.name} have `{dots[0]}` in place of values, and are left out."])
        return None
    choice = _on_page(page, needs)
    if not choice.data:
        return None
    if lacking := [name for name in sorted(needs.inputs - merged(choice.data).entries.keys()) if needs.ranks[name]]:
        _tell([f"The data in {page.source.name} lack {in_words(lacking)}, and are left out."])
        return None
    return choice


def _tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(*map(printable, note.split("\n")), sep="\n", file=sys.stderr)


def each_of(inputs: Any) -> list[Any]:
    return [] if inputs is None else list(inputs) if isinstance(inputs, list | tuple) else [inputs]


def _labels(model: Model, fitted: Fitted) -> dict[str, tuple[Levels | None, ...]]:
    labels: dict[str, tuple[Levels | None, ...]] = {}
    for name in dict.fromkeys(name for name, _ in fitted.labels if name in model.variables):
        axes = [(fitted.labels.get((name, axis), ()), size) for axis, size in enumerate(facts_of(model).shape(name))]
        if any(len(levels) == size for levels, size in axes):
            labels[name] = tuple(levels if len(levels) == size else None for levels, size in axes)
    return labels


def _hints(model: Model, block: Block, order: Order | None) -> Mapping[str, Array]:
    names = [name for name in block.entries if model.writers.get(name)]
    variables, values = readable(block.entries, names), {}
    for name in names:
        array, shape = in_order(name, variables[name], order).values, facts_of(model).shape(name)
        if variables[name].levels is not None:
            raise BadInput(f"the initial values of {name} are text, and not numbers", variables[name].span)
        if array.squeeze().shape != tuple(size for size in shape if size != 1):
            sizes = [dimensions(each) or "1" for each in (array.shape, shape)]
            message = f"the initial values of {name} have {sizes[0]} elements, but it has {sizes[1]}"
            raise BadInput(message, variables[name].span)
        values[name] = array.reshape(shape)
    return values


def file_of(path: PathLike) -> str:
    """The file that `FILE` or `FILE:PART` names."""
    return split_part(path)[0]


def input_paths(model: PathLike, inputs: Inputs) -> list[str]:
    groups = (model, inputs.get("data"), inputs.get("inits"))
    return [file_of(each) for group in groups for each in each_of(group) if isinstance(each, str | os.PathLike)]


def one_of(option: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise BadInput(
            f"{option} takes {', '.join(choices)}, and not {value}", advice=did_you_mean(str(value), choices)
        )
    return value
