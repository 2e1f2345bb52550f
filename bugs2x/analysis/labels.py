"""Text in the data becomes the codes 1..K, and its labels go to the axes that it indexes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from bugs2x.analysis.subscripts import Axis, Subscript
from bugs2x.errors import BadInput, in_words
from bugs2x.reading.building import walk
from bugs2x.reading.formats.cells import in_natural_order
from bugs2x.reading.formats.variables import Variable
from bugs2x.reading.syntax import Distributed, ModelText, Ref

type Levels = tuple[str, ...]


@dataclass
class Labelling:
    indexed: dict[Axis, Levels] = field(default_factory=dict)
    """The axes that text indexes."""
    axes: dict[Axis, Levels] = field(default_factory=dict)
    """These, and the axes that a statement runs along together with one of them."""
    notes: list[str] = field(default_factory=list)


def code_labels(text: ModelText, subscripts: Sequence[Subscript], variables: dict[str, Variable]) -> Labelling:
    """Changes the variables, so that all the text that indexes one axis has one set of codes."""
    labelling = Labelling()
    texts = [name for name, variable in variables.items() if variable.levels is not None]
    if not texts:
        return labelling
    axes_of: dict[str, set[Axis]] = defaultdict(set)
    for subscript in subscripts:
        if isinstance(subscript.index, Ref) and not subscript.counter:
            axes_of[subscript.index.name].add(subscript.axis)
    for name in texts:
        _require_use_as_a_code(name, variables[name], text, subscripts)
    for names in _sharing_an_axis(texts, axes_of):
        levels = _common_levels(names, variables)
        variables.update({name: variables[name].recoded(levels) for name in names})
        labelling.indexed.update({axis: levels for name in names for axis in axes_of[name]})
        how = "the order of its levels" if variables[names[0]].is_factor else "alphabetical order"
        codes = in_words(f"{code} = {label}" for code, label in enumerate(levels, 1))
        labelling.notes.append(f"The labels in {', '.join(names)} are coded in {how}: {codes}.")
    by_numbers = {axis for name, axes in axes_of.items() if name not in texts for axis in axes}
    labelling.axes = _spread(labelling.indexed, subscripts, by_numbers)
    if listed := dict.fromkeys(name for name, _ in labelling.axes if name in variables):
        labelling.notes.append(f"The values of {in_words(listed)} are taken to be in that order too.")
    return labelling


def _require_use_as_a_code(name: str, variable: Variable, text: ModelText, subscripts: Sequence[Subscript]) -> None:
    """A factor gives its codes wherever it stands, as in rjags. Other text must be an index or a category."""
    if variable.is_factor:
        return
    parts = [part for part, _ in walk((*text.data_block, *text.model_block))]
    codes = {id(subscript.index) for subscript in subscripts}
    codes |= {id(part.target) for part in parts if isinstance(part, Distributed) and part.distribution.name == "dcat"}
    for part in parts:
        if isinstance(part, Ref) and part.name == name and id(part) not in codes and part.indices:
            line = f"line {part.span.line} of the model" if part.span else "the model"
            message = f"{name} holds text ({in_words(variable.levels or (), 3)}), but {line} uses it as a number"
            raise BadInput(
                message, variable.span, f"code it in numbers, or use it only as an index, as in b[{name}[i]]"
            )
    if not any(isinstance(part, Ref) and part.name == name and id(part) in codes for part in parts):
        raise BadInput(f"{name} holds text, but the model uses it as a number", variable.span, "code it in numbers")


def _sharing_an_axis(names: Sequence[str], axes_of: dict[str, set[Axis]]) -> list[list[str]]:
    groups: list[list[str]] = []
    for name in names:
        touching = [group for group in groups if any(axes_of[name] & axes_of[other] for other in group)]
        groups = [group for group in groups if group not in touching]
        groups.append([*(other for group in touching for other in group), name])
    return groups


def _common_levels(names: Sequence[str], variables: dict[str, Variable]) -> Levels:
    chosen = {variables[name].levels or () for name in names if variables[name].is_factor}
    labels = {label for name in names for label in variables[name].levels or ()}
    span = variables[names[-1]].span
    if len(chosen) > 1 or any(labels - set(levels) for levels in chosen):
        raise BadInput(
            f"{', '.join(names)} index one array, but their levels differ", span, "give them the same levels"
        )
    if chosen:
        return chosen.pop()
    spellings: dict[str, str] = {}
    for label in sorted(labels):
        # Short codes such as the genotypes Aa and aa differ by case on purpose.
        key = label.casefold().rstrip(".") if len(label) > 2 else label
        if spellings.setdefault(key, label) != label:
            message = f"{', '.join(names)} has the labels `{spellings[key]}` and `{label}`, which look like one"
            raise BadInput(message, span, "spell them alike, or make them more different")
    return in_natural_order(labels)


def _spread(indexed: dict[Axis, Levels], subscripts: Sequence[Subscript], barred: set[Axis]) -> dict[Axis, Levels]:
    together: dict[tuple[int, str], set[Axis]] = defaultdict(set)
    for subscript in subscripts:
        if subscript.counter:
            together[id(subscript.statement), subscript.counter].add(subscript.axis)
    labelled, count = dict(indexed), -1
    while count < len(labelled):
        count = len(labelled)
        for axes in together.values():
            if len(found := {labelled[axis] for axis in axes if axis in labelled}) == 1:
                labelled |= dict.fromkeys(sorted(axes - barred), found.pop())
    return labelled
