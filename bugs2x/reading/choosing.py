"""Which of a file's blocks are the data, and which the initial values. A note states each choice."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bugs2x.errors import BadInput, in_words
from bugs2x.reading.blocks import Contents
from bugs2x.reading.formats.variables import Block, Variable
from bugs2x.reading.needs import Needs


@dataclass
class Choice:
    data: list[Block] = field(default_factory=list)
    chains: list[list[Block]] = field(default_factory=list)
    """The initial values."""
    notes: list[str] = field(default_factory=list)


def choose_data(contents: Contents, needs: Needs, part: str | None) -> Choice:
    blocks = contents.blocks
    if contents.kind == "sheets":
        notes = [f"The data are the sheets {_named(blocks)} of {contents.name}."] if len(blocks) > 1 else []
        return Choice(blocks, notes=notes)
    if contents.kind == "page" and (len(blocks) > 1 or part):
        if not (choice := choose_on_page(contents, needs, part)).data:
            raise BadInput(f"{contents.name} seems to hold only initial values", advice="head its data with `Data`")
        return choice
    if len(blocks) == 1:
        return Choice(blocks)
    return Choice(_called(contents, part)[:1]) if part else _from_objects(contents, needs)


def choose_inits(contents: Contents, needs: Needs, part: str | None) -> list[list[Block]]:
    blocks = contents.blocks
    if len(blocks) == 1 or contents.kind == "sheets":
        return [blocks]
    if contents.kind == "page":
        has_data = any(block.role == "data" or needs.inputs & block.entries.keys() for block in blocks)
        chains = choose_on_page(contents, needs, part).chains if has_data else _chains(blocks, needs)
    else:
        blocks = _called(contents, part) if part else [block for block in blocks if _may_be_inits(block, needs)]
        chains = [[block] for block in blocks]
    if not chains:
        raise BadInput(f"there are no initial values of this model in {contents.name}")
    return chains


def _may_be_inits(block: Block, needs: Needs) -> bool:
    names = block.entries.keys()
    return bool(block.name and names & (needs.stochastic - needs.outcomes)) and not names & needs.inputs


def _named(blocks: Sequence[Block]) -> str:
    return in_words(dict.fromkeys(map(str, blocks)))


def _called(contents: Contents, part: str) -> list[Block]:
    """The object, or the lists inside it."""
    found = [b for b in contents.blocks if b.name == part or b.name.startswith((f"{part}$", f"{part}["))]
    if not found:
        named = [block for block in contents.blocks if block.name]
        raise BadInput(f"{contents.name} has no list or data frame called {part}", advice=f"it has {_named(named)}")
    return found


def _from_objects(contents: Contents, needs: Needs) -> Choice:
    """The object with most of what the model needs. The others add only what it lacks, never a parameter."""

    def merit(block: Block) -> tuple[int, int, bool]:
        names = block.entries.keys()
        return len(names & needs.inputs), len(names & needs.outcomes), bool(block.name)

    chosen: list[Block] = []
    lacking = set(needs.data)
    ranked = sorted(contents.blocks, key=merit, reverse=True)
    for block in ranked:
        adds = block.entries.keys() & (lacking - needs.outcomes if chosen and _may_be_inits(block, needs) else lacking)
        if not adds:
            continue
        rivals = [other for other in ranked if merit(other) == merit(block) and adds & other.entries.keys()]
        if len(rivals) > 1:
            advice = f"choose one, as in --data {contents.name}:{block.name}"
            raise BadInput(f"{_named(rivals)} in {contents.name} could each be the data", block.span, advice)
        chosen.append(replace(block, entries={name: block.entries[name] for name in sorted(adds)}) if chosen else block)
        lacking -= adds
    if not chosen:
        named = [block for block in contents.blocks if block.name]
        advice = f"name one of {_named(named)}, as in --data {contents.name}:{named[0].name}"
        raise BadInput(f"no object in {contents.name} has the data that the model needs", advice=advice)
    if len(chosen) == 1 and not chosen[0].name:
        return Choice(chosen)
    parts = [str(chosen[0]), *(f"{in_words(block.entries)} from {block}" for block in chosen[1:])]
    return Choice(chosen, notes=[f"The data in {contents.name} are {', with '.join(parts)}."])


def choose_on_page(contents: Contents, needs: Needs, part: str | None = None) -> Choice:
    """Data that give a value again begin another data set. Initial values go with the data before them."""
    sets, starts = [Choice()], [list[Block]()]
    blocks = [block for block in contents.blocks if any(map(needs.resembles, block.entries))]
    for block in blocks:
        if not _is_data(block, sets[-1].data, blocks, needs):
            starts[-1].append(block)
        elif _repeats(block, sets[-1].data, needs):
            sets.append(Choice([block]))
            starts.append([])
        else:
            sets[-1].data.append(block)
    if part and not (part.isdecimal() and 1 <= int(part) <= len(sets)):
        raise BadInput(f"{contents.name} has no data set {part}", advice=f"give a number from 1 to {len(sets)}")
    number = int(part or 1) - 1
    choice = Choice(sets[number].data, _chains(starts[number], needs))
    if choice.data:
        choice.notes.append(f"The data are those at {_named(choice.data)} of {contents.name}.")
    if len(sets) > 1 and not part:
        others = _named([each.data[0] for each in sets[1:]])
        choice.notes.append(f"Other data sets start at {others}; --data {contents.name}:2 takes the next.")
    return choice


def _is_data(block: Block, so_far: Sequence[Block], blocks: Sequence[Block], needs: Needs) -> bool:
    names = {name for name in block.entries if needs.resembles(name)}
    if names & needs.inputs or block.role:
        return bool(names & needs.inputs) or block.role == "data"
    if not so_far and not any(other.role == "data" or needs.inputs & other.entries.keys() for other in blocks):
        return not needs.ranks or bool(names & needs.outcomes)
    return names <= needs.outcomes and not _repeats(block, so_far, needs) and not _fills_gaps(block, so_far)


def _fills_gaps(block: Block, so_far: Sequence[Block]) -> bool:
    """Without a heading, values for the NA of a list are initial values. Tables may share the columns of an array."""
    return any(
        name in earlier.entries and not (isinstance(entry, Variable) and entry.in_columns)
        for earlier in so_far
        for name, entry in block.entries.items()
    )


def _repeats(block: Block, earlier: Sequence[Block], needs: Needs) -> bool:
    for name, new in block.entries.items():
        for old in (each.entries[name] for each in earlier if name in each.entries and needs.resembles(name)):
            if not (isinstance(old, Variable) and isinstance(new, Variable)) or old.values.ndim != new.values.ndim:
                return True
            common = tuple(slice(min(sizes)) for sizes in zip(old.values.shape, new.values.shape))
            if not (np.isnan(old.values[common]) | np.isnan(new.values[common])).all():
                return True
    return False


def _chains(blocks: Sequence[Block], needs: Needs) -> list[list[Block]]:
    chains: list[list[Block]] = []
    for block in blocks:
        if not chains or _repeats(block, chains[-1], needs):
            chains.append([])
        chains[-1].append(block)
    return chains
