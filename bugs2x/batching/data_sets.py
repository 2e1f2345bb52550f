"""The data sets of a batch, each under a name that does not depend on which others are given."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from bugs2x.errors import BadInput
from bugs2x.inputs import each_of, file_of

_UNFIT_FOR_A_FILE_NAME = re.compile(r'[<>:"\\|?*%\x00-\x1f\ud800-\udfff]|(?:^|(?<=/))[./]|/$')


@dataclass(frozen=True)
class DataSet:
    name: str
    inputs: list[Any]
    """Files, dicts and data frames."""
    own_name: str = ""
    """The part of the name that stays when files are moved or a list is sorted."""


def named(data_sets: Mapping[Any, Any] | Iterable[Any], folder: Path) -> list[DataSet]:
    if isinstance(data_sets, Mapping):
        found = [DataSet(str(key), each_of(value), str(key)) for key, value in data_sets.items()]
    elif isinstance(data_sets, str | os.PathLike) or hasattr(data_sets, "items"):
        raise BadInput("this is one data set, and batch takes several", advice="give a list of them, or a dict by name")
    else:
        found = [_listed(given, number, folder) for number, given in enumerate(data_sets, 1)]
    if not found:
        raise BadInput("there are no data sets to fit")
    seen: dict[str, str] = {}
    for data_set in found:
        _check(data_set)
        # The folder may be on, or be copied to, a disk that ignores case.
        if (earlier := seen.get(data_set.name.casefold())) is not None:
            twice = earlier if earlier == data_set.name else f"{earlier} and {data_set.name}"
            raise BadInput(f"two data sets would share their results: {twice}", advice="leave one out, or rename it")
        seen[data_set.name.casefold()] = data_set.name
    return found


def relative_file(name: str, ending: str) -> PurePath:
    """Inside whatever folder it is joined to, and different for each name."""
    return PurePath(_UNFIT_FOR_A_FILE_NAME.sub(lambda found: f"%{ord(found[0]):02X}", name) + ending)


def _listed(given: Any, number: int, folder: Path) -> DataSet:
    """A file is called by its path from the last folder that it shares with the results."""
    if not isinstance(given, str | os.PathLike):
        return DataSet(str(number), each_of(given))
    path = Path(given)
    path = path.parent.resolve() / path.name
    shared = next((parent for parent in folder.resolve().parents if parent in path.parents), path.anchor)
    name = path.relative_to(shared).as_posix().encode(errors="backslashreplace").decode()
    return DataSet(name, [given], name.rpartition("/")[2])


def _check(data_set: DataSet) -> None:
    if not data_set.name or not data_set.inputs:
        raise BadInput(f"the data set {data_set.name} is empty" if data_set.name else "a data set has an empty name")
    for given in data_set.inputs:
        if isinstance(given, str | os.PathLike):
            file = Path(file_of(given))
            if str(file) == "-" or file.is_fifo() or file.is_char_device():
                raise BadInput(f"the data set {given} can be read only once", advice="save it in a file")
        elif not hasattr(given, "items"):
            advice = "each data set is a file, a dict or a DataFrame, or a list of them; shared data go in `data`"
            raise BadInput(f"the data set {data_set.name} holds a bare {type(given).__name__}", advice=advice)
