"""What every reader of data gives."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bugs2x.errors import BadInput, Span
from bugs2x.reading.syntax import Dialect

type Array = NDArray[np.float64]

MOST_ELEMENTS = 10**9
MOST_AXES = 32


@dataclass(frozen=True)
class Variable:
    values: Array
    span: Span | None = None
    may_widen: bool = False
    """A table gives some columns of an array, and another input may hold more."""


@dataclass(frozen=True)
class Contents:
    variables: dict[str, Variable]
    dialect: Dialect | None = None


def error_in(variable: str, message: str, span: Span, advice: str) -> BadInput:
    return BadInput(f"in {variable}: {message}" if variable else message, span, advice)


def is_generator_setting(name: str) -> bool:
    """JAGS keeps the state of its random numbers among the initial values."""
    return name.startswith(".RNG.")


def shape_in_words(shape: tuple[int, ...]) -> str:
    if len(shape) == 1:
        return f"a vector of {shape[0]}"
    return f"a {' x '.join(map(str, shape))} array" if shape else "a scalar"
