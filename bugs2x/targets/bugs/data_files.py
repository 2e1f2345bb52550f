"""Data and initial values as text that JAGS or OpenBUGS reads. NaN stands for NA."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

OPENBUGS_LONGEST_INTEGER = 9


def r_dump(values: Mapping[str, ArrayLike]) -> str:
    """First index fastest."""
    lines = []
    for name, array in _filled_arrays(values):
        # JAGS has no word for infinity, but like R it reads a number that overflows.
        numbers = _numbers(array.ravel(order="F")).replace("inf", "1e+999")
        text = f"c({numbers})" if array.ndim else numbers
        if array.ndim > 1:
            text = f"structure({text}, .Dim = c({', '.join(f'{size}L' for size in array.shape)}))"
        lines.append(f'"{name}" <- {text}\n')
    return "".join(lines)


def bugs_list(values: Mapping[str, ArrayLike]) -> str:
    """Last index fastest. An infinity, which OpenBUGS cannot read, becomes the largest finite number."""
    items = []
    for name, array in _filled_arrays(values):
        numbers = _numbers(array.ravel().clip(-sys.float_info.max, sys.float_info.max))
        numbers = re.sub(rf"(?<![\d.])\d{{{OPENBUGS_LONGEST_INTEGER + 1},}}(?![\d.])", r"\g<0>.0", numbers)
        numbers = re.sub(r"(?<![\d.])(\d)e", r"\1.0e", numbers).replace("e", "E")
        text = f"c({numbers})" if array.ndim else numbers
        if array.ndim > 1:
            text = f"structure(.Data = {text}, .Dim = c({', '.join(map(str, array.shape))}))"
        items.append(f"  {name} = {text}")
    return "list(\n" + ",\n".join(items) + "\n)\n"


def _filled_arrays(values: Mapping[str, ArrayLike]) -> Iterator[tuple[str, NDArray[np.float64]]]:
    """Neither engine reads an array with no elements."""
    return ((name, np.asarray(value, dtype=float)) for name, value in values.items() if np.size(value))


def _numbers(flat: NDArray[np.float64]) -> str:
    """The shortest text that reads back exactly, with no point in a whole number."""
    return f"{str(flat.tolist())[1:-1]},".replace(".0,", ",").replace("nan", "NA")[:-1]
