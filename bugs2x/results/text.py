"""Plain tables, which never wrap or cut a cell."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

ABSENT = "-"


def table(rows: Iterable[Sequence[str]]) -> str:
    """The first column to the left, the others to the right."""
    rows = list(rows)
    first, *widths = (max(map(len, column)) for column in zip(*rows))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in rows)


def significant(number: float) -> str:
    """Four significant digits, with no exponent from 0.0001 to a million."""
    return ABSENT if math.isnan(number) else f"{float(f'{number:.4g}') + 0:g}"


def fixed(number: float, decimals: int = 0) -> str:
    return ABSENT if math.isnan(number) else f"{number:.{decimals}f}"
