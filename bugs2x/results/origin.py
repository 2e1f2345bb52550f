"""The model and the data that some draws came from."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bugs2x.analysis import analyse
from bugs2x.analysis.model import Array, Model
from bugs2x.errors import BadInput, Source
from bugs2x.inputs import Loaded
from bugs2x.passes import Style
from bugs2x.reading.data import Dataset
from bugs2x.reading.parser import parse_model
from bugs2x.reading.syntax import Dialect

Labels = Mapping[str, tuple[tuple[str, ...] | None, ...]]
"""For a variable, along each axis, what its indices stand for."""


@dataclass(frozen=True)
class Origin:
    source: Source
    dialect: Dialect
    data: dict[str, Array]
    style: Style = "fast"
    labels: Labels = field(default_factory=dict)
    analysed: Model | None = None

    @classmethod
    def of(cls, loaded: Loaded, style: Style) -> Origin:
        model = loaded.model
        data = {name: values for name, values in (model.data or {}).items() if model.variables[name].users}
        return cls(loaded.source, model.dialect, data, style, loaded.labels, model)

    @cached_property
    def model(self) -> Model:
        return self.analysed or analyse(self.source, Dataset(dict(self.data)), self.dialect)

    @property
    def digest(self) -> str:
        """Of the data's names, shapes and values, whatever file they were in."""
        digest = hashlib.sha256()
        for name, values in sorted(self.data.items()):
            digest.update(f"{name}{values.shape}".encode())
            digest.update(np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8").tobytes())
        return digest.hexdigest()

    def check_same(self, other: Origin, file: str) -> None:
        """Layout and comments may differ."""
        advice = "leave out the model and the data, as the file holds them; or start a new run"
        mine, theirs = (parse_model(origin.source, self.dialect) for origin in (self, other))
        if mine != theirs or self.dialect != other.dialect:
            raise BadInput(f"cannot continue {file}: it was drawn from another model", advice=advice)
        if self.digest != other.digest:
            names = sorted(self.data.keys() | other.data.keys())
            changed = [
                n for n in names if not np.array_equal(self.data.get(n, ()), other.data.get(n, ()), equal_nan=True)
            ]
            raise BadInput(
                f"cannot continue {file}: it was drawn with other data for {', '.join(changed)}", advice=advice
            )
