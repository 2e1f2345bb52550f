"""JAGS and OpenBUGS models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from bugs2x.analysis.model import Array, Model
from bugs2x.errors import Unsupported
from bugs2x.reading.syntax import Dialect
from bugs2x.targets.program import Program


def to_bugs(model: Model, dialect: Dialect, inits: Sequence[Mapping[str, Array]] = ()) -> Program:
    raise Unsupported(f"bugs2x does not write {dialect}")
