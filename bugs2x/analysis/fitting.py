"""Fits what the user has given to the model's text. Whatever is changed or added is stated in a note."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bugs2x.analysis.extents import Reaches, implied_sizes, is_beyond_doubt, reaches_of, turn_upright
from bugs2x.analysis.labels import Labelling, Levels, code_labels
from bugs2x.analysis.subscripts import Axis, subscripts_of
from bugs2x.errors import BadInput, did_you_mean, in_words
from bugs2x.language.algebra import affine
from bugs2x.reading.building import walk
from bugs2x.reading.data import Dataset, in_order, merged, readable
from bugs2x.reading.formats.variables import Block, Entry, Order, Variable
from bugs2x.reading.needs import Needs
from bugs2x.reading.syntax import Call, ModelText, Ref


@dataclass(frozen=True)
class Fitted:
    dataset: Dataset
    labels: dict[Axis, Levels]
    notes: list[str]


def fit(
    text: ModelText, needs: Needs, blocks: Sequence[Block], settings: Mapping[str, Entry], order: Order | None
) -> Fitted:
    """`settings` are the values of --set, which replace any others."""
    for name in sorted(settings.keys() - needs.ranks.keys()):
        raise BadInput(f"--set names {name}, which is not in the model", advice=did_you_mean(name, needs.ranks))
    data = merged(blocks)
    entries = {**data.entries, **settings}
    notes = [f"--set replaces the value of {name} in the data." for name in settings if name in data.entries]
    notes += _match_case(entries, needs)
    every = readable(entries, needs.ranks)
    used = {name: variable for name, variable in every.items() if name in needs.ranks}
    ends = _range_ends(text)
    is_open = any(variable.order is None for variable in used.values())
    for name, variable in used.items():
        used[name] = _from_columns(in_order(name, variable, order), needs.ranks[name], name in ends)
    subscripts = subscripts_of(text)
    reaches, labelling = reaches_of(subscripts), code_labels(text, subscripts, used)
    turned = list(turn_upright(reaches, used, order))
    if order and not (is_open or turned):
        notes.append("--order changes nothing, as the data state the order of all their arrays.")
    notes += [*labelling.notes, *turned]
    unused = [name for name in every if name not in used and every[name].values.size == 1]
    is_dump = all(block.dialect == "jags" and not block.name for block in blocks) and bool(blocks)
    for bound, ref in ends.items():
        # A number that the model does not use may be the bound, misspelt.
        if bound in needs.inputs and bound not in used and not did_you_mean(bound, unused):
            notes += _fill_in(ref, reaches, used, labelling, is_dump=is_dump)
    return Fitted(Dataset.of(every | used, data.dialect), labelling.axes, notes)


def _match_case(entries: dict[str, Entry], needs: Needs) -> Iterator[str]:
    """Headings are often capitalised. A column never becomes a parameter in this way."""
    for name in sorted(needs.data - entries.keys()):
        alike = [
            other
            for other, entry in entries.items()
            if other.casefold() == name.casefold() and other not in needs.ranks
            if isinstance(entry, BadInput) or entry.in_columns
        ]
        if (
            len(alike) == 1
            and needs.ranks[name]
            and sum(each.casefold() == name.casefold() for each in needs.data) == 1
        ):
            entries[name] = entries.pop(alike[0])
            yield f"The column {alike[0]} is taken as {name}."


def _range_ends(text: ModelText) -> dict[str, Ref]:
    """The single numbers that stand in the upper end of a range."""
    ends: dict[str, Ref] = {}
    for part, _ in walk((*text.data_block, *text.model_block)):
        for term in affine(part.args[1])[0] if isinstance(part, Call) and part.name == ":" else ():
            if isinstance(term, Ref) and not term.indices:
                ends.setdefault(term.name, term)
    return ends


def _from_columns(variable: Variable, rank: int, is_bound: bool) -> Variable:
    """A sheet has to give a single number as a column, and may give a vector as a row."""
    values = variable.values
    if not variable.in_columns or not values.ndim or not values.size:
        return variable
    only_first = np.isnan(values[1:]).all() or (is_bound and (values == values[0]).all())
    return replace(variable, values=np.asarray(values[0])) if only_first and values.ndim == rank + 1 else variable


def _fill_in(
    bound: Ref, reaches: Reaches, variables: dict[str, Variable], labelling: Labelling, *, is_dump: bool
) -> Iterator[str]:
    name = bound.name
    if not (sizes := implied_sizes(name, reaches, variables, labelling.indexed)):
        return
    words, size = next(iter(sizes.items()))
    # An R dump is meant to be all that JAGS gets, so a gap in it is a mistake.
    if len(set(sizes.values())) > 1 or is_dump or not is_beyond_doubt(name, reaches, variables):
        shown = in_words((f"{words} is {size}" for words, size in sizes.items()), 4)
        message = f"{name} is neither defined in the model nor given in the data"
        raise BadInput(message, bound.span, f"give it in the data, or as in --set {name}={size} ({shown})")
    variables[name] = Variable(np.array(float(size)))
    yield f"{name} is not in the data, and is taken to be {size}, {words}."
