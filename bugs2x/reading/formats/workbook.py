"""Workbooks of Excel (.xlsx). Each sheet is read as the text that it would be saved as."""

from __future__ import annotations

import csv
import warnings
from collections.abc import Iterator
from io import BytesIO, StringIO
from typing import Any

from bugs2x import limits
from bugs2x.errors import BadInput, Source, did_you_mean, in_words
from bugs2x.reading.formats.sheet import NoHeader, read_sheet
from bugs2x.reading.formats.variables import Block, Variable
from bugs2x.reading.needs import Needs
from bugs2x.reading.source import File


def read_workbook(file: File, needs: Needs) -> list[Block]:
    """The sheets that hold data of the model, or the one that is asked for."""
    try:
        with warnings.catch_warnings(action="ignore"):
            sheets = dict(_sheets(file))
    except BadInput:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise BadInput(f"cannot read the workbook {file.name}: {error}", advice="save it again, or as CSV") from None
    blocks, failures = [], []
    for title, text in sheets.items():
        try:
            block = read_sheet(Source(f"{file.name}[{title}]", text), needs, is_typed=True)
            blocks.append(Block(block.entries, name=title, span=block.span))
        except NoHeader as error:
            failures.append(error)
    if not blocks:
        raise failures[0] if failures else BadInput(f"{file.name} has no visible sheet")
    # A sheet that describes the variables has their names too, but only text below them.
    return [block for block in blocks if _has_numbers(block, needs)] or blocks[:1]


def _has_numbers(block: Block, needs: Needs) -> bool:
    wanted = (entry for name, entry in block.entries.items() if needs.resembles(name))
    return any(not isinstance(entry, Variable) or entry.levels is None for entry in wanted)


def _sheets(file: File) -> Iterator[tuple[str, str]]:
    from openpyxl import load_workbook

    # Formulas give the values that the spreadsheet has saved. One with none must not pass for a missing value.
    values, formulas = (load_workbook(BytesIO(file.content), read_only=True, data_only=only) for only in (True, False))
    if file.part and file.part not in values.sheetnames:
        advice = did_you_mean(file.part, values.sheetnames, f"it has {in_words(values.sheetnames)}")
        raise BadInput(f"{file.name} has no sheet {file.part}", advice=advice)
    for sheet, written in zip(values.worksheets, formulas.worksheets):
        if sheet.title == file.part or (not file.part and sheet.sheet_state == "visible"):
            for each in (sheet, written):
                each.reset_dimensions()
            cells, text = _cells(sheet), StringIO()
            width = max(map(len, cells), default=0)
            rows = (list(map(_text, *both)) for both in zip(cells, written.iter_rows(values_only=True)))
            lines = (row + [""] * (width - len(row)) if any(row) else [] for row in rows)
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(lines)
            yield sheet.title, text.getvalue()


def _cells(sheet: Any) -> list[tuple[Any, ...]]:
    """A single cell far from the corner makes all the empty ones before it."""
    rows, width, subject = [], 0, f"the sheet {sheet.title}"
    for row in sheet.iter_rows():
        rows.append(row)
        width = max(width, len(row))
        limits.WORKBOOK_ROWS.check(len(rows), subject)
        limits.WORKBOOK_CELLS.check(width * len(rows), subject)
    return rows


def _text(cell: Any, formula: object) -> str:
    value = formula if cell.value is None and cell.data_type != "str" else cell.value
    return "" if value is None else " ".join(str(value).split())
