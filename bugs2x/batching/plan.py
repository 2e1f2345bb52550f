"""Makes each data set a task that needs no file, with a seed and a key that follow from its contents."""

from __future__ import annotations

import json
import os
import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from importlib.metadata import version
from typing import Any

import numpy as np

from bugs2x.analysis.dialect import either_reading
from bugs2x.batching.data_sets import DataSet
from bugs2x.batching.fit import Fit, Task
from bugs2x.engines import cache
from bugs2x.errors import BadInput
from bugs2x.inputs import PathLike, each_of, model_file
from bugs2x.reading.data import from_python
from bugs2x.reading.formats.variables import Block
from bugs2x.reading.hosts import find_model
from bugs2x.reading.needs import needs_of
from bugs2x.reading.source import File, read_file


class Plan:
    """What the fits share. It reads the model, so that a mistake in it is reported once."""

    def __init__(self, model: PathLike, options: Mapping[str, Any]) -> None:
        file = model_file(model)
        self._needs = needs_of(either_reading(find_model(file, options.get("which")).source))
        self._options = {name: _plain(value) for name, value in options.items() if name not in ("data", "inits")}
        self._files = {name: self._read(each_of(options.get(name))) for name in ("data", "inits")} | {"model": [file]}
        self._twins: dict[str, int] = {}
        self._seen = Counter[str]()
        contents = {name: _digest(inputs) for name, inputs in self._files.items()}
        chosen = {name: value for name, value in self._options.items() if value is not None}
        self._shared = cache.key(version("bugs2x"), contents, json.dumps(chosen, sort_keys=True))

    def settings(self, seed: int) -> str:
        """A digest of all but the data set."""
        return cache.key(self._shared, seed)

    def task(self, data_set: DataSet, seed: int) -> Task:
        inputs = self._read(data_set.inputs)
        identity = cache.key(data_set.own_name, _digest(inputs))
        if not data_set.own_name and data_set.name not in self._twins:  # equal items of a list are replicates
            self._twins[data_set.name] = self._seen[identity]
            self._seen[identity] += 1
        key = cache.key(seed, identity, self._twins.get(data_set.name, 0))
        fit = Fit(data_set.name, self.settings(seed), key, seed=int(key, 16) % 2**31)
        files = {"model": self._files["model"][0], "data": self._files["data"] + inputs, "inits": self._files["inits"]}
        return Task(fit, pickle.dumps(self._options | files | {"seed": fit.seed}))

    def _read(self, inputs: Iterable[Any]) -> list[File | Block]:
        return [
            read_file(given) if isinstance(given, str | os.PathLike) else from_python(given, self._needs)
            for given in inputs
        ]


def _digest(inputs: Iterable[File | Block]) -> str:
    digest = sha256()
    for given in inputs:
        for form, content in _parts(given):
            digest.update(f"{form, len(content)}".encode() + content)
    return digest.hexdigest()


def _parts(given: File | Block) -> Iterator[tuple[object, bytes]]:
    if isinstance(given, File):
        yield (given.stem, given.suffix, given.part), given.content  # an .rds value is called after its file
        return
    yield len(given.entries), b""
    for name, entry in sorted(given.entries.items()):
        if isinstance(entry, BadInput):
            yield (name, entry.message), b""
        else:
            form = name, entry.values.shape, entry.levels, entry.is_factor, entry.in_columns
            yield form, np.where(np.isnan(entry.values), np.nan, entry.values).astype("<f8").tobytes()


def _plain(option: Any) -> Any:
    """As JSON can hold it."""
    if hasattr(option, "tolist"):
        return option.tolist()
    if isinstance(option, Mapping):
        return {name: _plain(value) for name, value in option.items()}
    if isinstance(option, str) or not isinstance(option, Iterable):
        return option
    return [_plain(each) for each in (sorted(option) if isinstance(option, set | frozenset) else option)]
