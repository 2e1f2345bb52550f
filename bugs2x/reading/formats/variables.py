"""What every reader of data gives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bugs2x import limits
from bugs2x.errors import BadInput, Span, dimensions
from bugs2x.reading.syntax import Dialect

type Array = NDArray[np.float64]
Order = Literal["row", "column"]


@dataclass(frozen=True)
class Variable:
    values: Array
    span: Span | None = None
    levels: tuple[str, ...] | None = None
    """For text, the labels that the values 1..K stand for."""
    is_factor: bool = False
    """Whether the user has chosen the order of the levels."""
    order: Order | None = "row"
    """How the input lists the elements. Where that is open, `values` has them by column."""
    is_flat: bool = False
    """Whether the input is one run of values, with dimensions that someone has typed beside it."""
    in_columns: bool = False
    """A table gives some columns of an array, and another input may hold more."""

    def recoded(self, levels: tuple[str, ...]) -> Variable:
        """The same text under other levels, which include its own."""
        codes = {label: code for code, label in enumerate(levels, 1)}
        table = np.array([np.nan, *(codes[label] for label in self.levels or ())])
        return replace(self, values=np.asarray(table[np.nan_to_num(self.values).astype(int)]), levels=levels)


type Entry = Variable | BadInput
"""What cannot be read is an error only if the model needs it."""


@dataclass(frozen=True)
class Block:
    """Values that belong together: a list, a table, a sheet or an R object."""

    entries: dict[str, Entry]
    dialect: Dialect | None = None
    name: str = ""
    span: Span | None = None
    role: str = ""
    """`data` or `inits`, if its heading says so."""

    def __str__(self) -> str:
        return self.name or (f"line {self.span.line}" if self.span else "the objects outside any list")


def unlisted_values() -> limits.Tally:
    """For one file, the values that a few characters stand for: `1:9`, `rep(0, 9)`, the columns before `y[,9]`."""
    return limits.Tally(limits.UNLISTED, "the file")


def error_in(variable: str, message: str, span: Span | None, advice: str) -> BadInput:
    return BadInput(f"in {variable}: {message}" if variable else message, span, advice)


def is_generator_setting(name: str) -> bool:
    """JAGS keeps the state of its random numbers among the initial values."""
    return name.startswith(".RNG.")


def shape_in_words(shape: tuple[int, ...]) -> str:
    if len(shape) == 1:
        return f"a vector of {shape[0]}"
    return f"a {dimensions(shape)} array" if shape else "a scalar"
