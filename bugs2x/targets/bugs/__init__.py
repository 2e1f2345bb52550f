"""JAGS and OpenBUGS models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from bugs2x.analysis.model import Array, Model
from bugs2x.reading.syntax import Dialect
from bugs2x.targets.bugs.data_files import bugs_list, r_dump
from bugs2x.targets.bugs.translation import translation
from bugs2x.targets.program import Program


def to_bugs(model: Model, dialect: Dialect, inits: Sequence[Mapping[str, Array]] = ()) -> Program:
    """The model in a dialect, with its data and each chain's initial values in that engine's format."""
    translated = translation(model, dialect)
    as_text, ending = (r_dump, "R") if dialect == "jags" else (bugs_list, "txt")
    files = {f".data.{ending}": as_text(translated.data)} if translated.data else {}
    if translated.data is not None:
        for chain, hints in enumerate(inits or [{}], 1):
            if values := translated.initial_values(hints, dialect):
                files[f".inits{chain}.{ending}"] = as_text(values)
    return Program(
        dialect, translated.code, translated.data, translated.names, (*model.notes, *translated.notes), files
    )
