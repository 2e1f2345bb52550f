"""How large an input may be. docs/limits.md is the same list for users.

Each limit is checked before the work or the memory that it guards is spent.
"""

from __future__ import annotations

from dataclasses import dataclass

from bugs2x.errors import BadInput, Span


class PastLimit(BadInput):
    """The input may be valid, but is too large."""


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    advice: str = ""

    def check(self, amount: float, subject: str, span: Span | None = None) -> None:
        if amount > self.most:
            raise PastLimit(f"{subject} has more than {self.most:,} {self.unit}, which is the limit", span, self.advice)


@dataclass
class Tally:
    """For a limit on the total of many parts."""

    limit: Limit
    subject: str
    total: float = 0

    def add(self, amount: float, span: Span | None = None) -> None:
        self.total += amount
        self.limit.check(self.total, self.subject, span)


_USE_LOOPS = "write what repeats as a loop over arrays, and give numbers as data"

# Files
FILE = Limit(1_000_000_000, "bytes", "leave out what the model does not use, or pass the data from Python")
UNPACKED = Limit(200_000_000, "bytes when unpacked", "unpack it first; in R, save it with compress = FALSE")
ITEMS = Limit(1000, "models, lists and tables", "give the one that is meant a file of its own")
SCRIPT = Limit(20_000_000, "characters", "give the model and the data files of their own")
SCRIPT_NESTING = Limit(50, "levels of nesting")

# Models
MODEL_TEXT = Limit(1_000_000, "characters", _USE_LOOPS)
SYMBOLS = Limit(50_000, "names, numbers and signs", _USE_LOOPS)
NESTING = Limit(120, "levels of nesting", "give some of its parts names of their own")
LOOKING_AHEAD = Limit(150, "levels of nesting, with the definitions further down", "move those definitions up")
TURNS = Limit(100_000_000, "turns, with the loops around it", "check its bounds")

# Arrays and data
ELEMENTS = Limit(100_000_000, "elements", "check its indices and dimensions")
AXES = Limit(20, "dimensions")
UNLISTED = Limit(20_000_000, "values that it does not list", "check its ranges, repeats, dimensions and headings")
DATA_NESTING = Limit(20, "levels of nesting", "write the values in one `c(...)`")
CSV_CELLS = Limit(100_000_000, "cells", "leave out the columns that the model does not use")
WORKBOOK_CELLS = Limit(10_000_000, "cells", "save it as CSV")
WORKBOOK_ROWS = Limit(1_048_576, "rows", "save it as CSV")

# Summing out. Past these the model is still valid: PyMC samples its discrete nodes, and only Stan is refused.
MOST_TABLE_CELLS = 20_000_000
MOST_PLAN_CELLS = 2_500_000
MOST_PLAN_TERMS = 500_000

# A formula with the logical nodes in it written out. Past these JAGS can still run the model.
MOST_PARTS_WRITTEN_OUT = 50_000
DEEPEST_WRITTEN_OUT = 150
