"""Plain tables, which never wrap or cut a cell."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence

ABSENT = "-"


def table(rows: Iterable[Sequence[str]], left: Collection[int] = (0,)) -> str:
    """The columns in `left` are set to the left, and the others to the right."""
    rows = list(rows)
    widths = (max(map(len, column)) for column in zip(*rows))
    layout = "  ".join(f"{{:{'<' if n in left else '>'}{width or ''}}}" for n, width in enumerate(widths))
    return "\n".join(layout.format(*row).rstrip() for row in rows)


def significant(number: float) -> str:
    """Four significant digits, with no exponent from 0.0001 to a million."""
    return ABSENT if math.isnan(number) else f"{float(f'{number:.4g}') + 0:g}"


def fixed(number: float, decimals: int = 0) -> str:
    return ABSENT if math.isnan(number) else f"{round(number, decimals) + 0:.{decimals}f}"


def with_and(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
