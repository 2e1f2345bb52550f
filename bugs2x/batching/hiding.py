"""xarray imports all of Dask wherever it is installed, which takes longer than a small run."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


class _Finder(PathFinder):
    @classmethod
    def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return None if fullname in ("dask", "distributed") else super().find_spec(fullname, path, target)


@contextmanager
def dask_hidden() -> Iterator[None]:
    """As if it were not installed. Not once xarray is imported, as that remembers what it has found."""
    place = sys.meta_path.index(PathFinder)
    if "xarray" not in sys.modules:
        sys.meta_path[place] = _Finder
    try:
        yield
    finally:
        sys.meta_path[:] = [PathFinder if finder is _Finder else finder for finder in sys.meta_path]
