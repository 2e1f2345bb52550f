"""One run: its draws, its table and its file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bugs2x.engines.diagnostics import Diagnostics, diagnose
from bugs2x.engines.draws import Draws, Floats
from bugs2x.errors import BadInput
from bugs2x.results.summary import Summary, summarise

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

FORMAT_VERSION = 1
SAMPLE_DIMENSIONS = ("chain", "draw")


class Result:
    def __init__(self, draws: Draws, diagnostics: Diagnostics | None = None) -> None:
        self.draws, self.diagnostics = draws, diagnostics or diagnose(draws)

    def __getitem__(self, name: str) -> Floats:
        """The variable's draws, as (chain, draw, ...)."""
        return self.draws.values[name]

    def __str__(self) -> str:
        return str(self.table)

    __repr__ = __str__

    @cached_property
    def table(self) -> Summary:
        return summarise(self.draws, self.diagnostics)

    @property
    def doubts(self) -> list[str]:
        """Reasons not to trust the draws."""
        return self.diagnostics.doubts

    def summary(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.table.columns, index=pd.Index(self.table.nodes, name="node"))

    def to_datatree(self) -> xr.DataTree:
        """The draws as ArviZ takes them."""
        import xarray as xr

        draws = self.draws
        attributes = {
            "engine": draws.engine,
            "seed": draws.seed,
            "warmup": draws.warmup,
            "thin": draws.thin,
            "bugs2x_version": version("bugs2x"),
            "format_version": FORMAT_VERSION,
        }
        groups = {"/": xr.Dataset(attrs=attributes), "posterior": _dataset(draws.values).assign_attrs(attributes)}
        if draws.divergent is not None:
            groups["sample_stats"] = _dataset({"diverging": draws.divergent})
        return xr.DataTree.from_dict(groups)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write netCDF. The file appears whole or not at all."""
        target = Path(path)
        try:
            with TemporaryDirectory(prefix=".bugs2x-", dir=target.parent) as scratch:
                draft = Path(scratch, "draws.nc")
                self.to_datatree().to_netcdf(draft, engine="h5netcdf")
                draft.replace(target)
        except OSError as error:
            raise BadInput(f"cannot write {target}: {error.strerror or error}") from error


def _dataset(variables: Mapping[str, NDArray[np.generic]]) -> xr.Dataset:
    import xarray as xr

    def unused(name: str) -> str:
        return unused(f"{name}_") if name in variables else name

    arrays = {}
    coordinates: dict[str, NDArray[np.intp]] = {}
    for name, values in variables.items():
        axes = [*SAMPLE_DIMENSIONS, *(unused(f"{name}_dim_{axis}") for axis in range(values.ndim - 2))]
        arrays[name] = (axes, values)
        for axis, size in zip(axes, values.shape):
            # A variable that is called `chain` or `draw` takes the place of that dimension's labels.
            if axis not in variables:
                coordinates[axis] = np.arange(size) + (0 if axis in SAMPLE_DIMENSIONS else 1)
    return xr.Dataset(arrays, coordinates)
