"""From what the user hands over to an analysed Model: the model's text, its data and its initial values."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, get_args

from bugs2x.analysis import analyse
from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Array, Model
from bugs2x.analysis.monitors import listed_names
from bugs2x.errors import BadInput, Source, did_you_mean
from bugs2x.reading.data import read_data
from bugs2x.reading.source import read_source
from bugs2x.reading.syntax import Dialect

PathLike = str | os.PathLike[str]
Names = str | Iterable[str] | None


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


def load(model: PathLike, inputs: Inputs, *, may_lack_data: bool, observed: Names = None, seed: int = 0) -> Loaded:
    """With `may_lack_data` and no data, the model is read from its text alone."""
    given = _each(inputs.get("data"))
    data = read_data(given) if given or not may_lack_data else None
    if (dialect := inputs.get("dialect")) is not None:
        one_of("--dialect", dialect, get_args(Dialect))
    if observed is not None and data is not None:
        raise BadInput("--observed is for a model without data; with data, what has a value is observed")
    is_text = isinstance(model, str) and "{" in model and not os.path.exists(model)
    source = Source("model", str(model)) if is_text else read_source(Path(model))
    analysed = analyse(source, data, dialect, None if observed is None else listed_names(observed), seed)
    for note in analysed.notes:
        print(note, file=sys.stderr)
    unused = [name for name in (data.values if data else ()) if name not in analysed.variables]
    return Loaded(source, analysed, _hints(analysed, inputs.get("inits")), unused=unused)


def _each(inputs: Any) -> list[Any]:
    return [] if inputs is None else list(inputs) if isinstance(inputs, list | tuple) else [inputs]


def _hints(model: Model, inits: Any) -> list[Mapping[str, Array]]:
    hints: list[Mapping[str, Array]] = []
    for given in _each(inits) if model.data is not None else []:
        dataset, values = read_data([given]), {}
        for name, array in dataset.values.items():
            if model.writers.get(name):
                shape = facts_of(model).shape(name)
                if array.squeeze().shape != tuple(size for size in shape if size != 1):
                    sizes = [" x ".join(map(str, each)) or "1" for each in (array.shape, shape)]
                    raise BadInput(
                        f"the initial values of {name} have {sizes[0]} elements, but it has {sizes[1]}",
                        dataset.spans.get(name),
                    )
                values[name] = array.reshape(shape)
        hints.append(values)
    return hints


def keep_inputs(outputs: Sequence[Path], model: PathLike, inputs: Inputs) -> None:
    """Refuses, before any work, an output that cannot be written or that would replace an input."""
    paths = [
        each
        for group in (model, inputs.get("data"), inputs.get("inits"))
        for each in _each(group)
        if isinstance(each, str | os.PathLike) and os.path.exists(each)
    ]
    for output in outputs:
        if output.is_dir() or not output.parent.is_dir():
            raise BadInput(
                f"cannot write {output}: {'it is a folder' if output.is_dir() else 'its folder does not exist'}"
            )
        if output.exists() and any(map(output.samefile, paths)):
            raise BadInput(f"writing {output} would replace an input", advice="choose another name with -o")


def one_of(option: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise BadInput(
            f"{option} takes {', '.join(choices)}, and not {value}", advice=did_you_mean(str(value), choices)
        )
    return value
