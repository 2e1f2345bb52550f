"""Files in the formats that are not written by hand."""

import io
import json
import struct

import numpy as np
import openpyxl


def notebook(*cells, language="python"):
    cells = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": language}}})


def odc(*runs):
    """A compound document. A run is text, or a pair of whether a fold is open and the text that it hides."""

    def store(name, head, body, has_child=False):
        sizes = struct.pack("<4i", 0, 0, 4 + len(head) if has_child else 0, len(head + body))
        return b"\x82\xf0" + name + b"\0" + sizes + head + body

    def text(runs):
        index, characters = b"", b""
        for number, run in enumerate(runs):
            index += b"\0" + (b"" if number else store(b"TextModels.AttributesDesc", b"", b"Arial\0"))
            if isinstance(run, str):
                coded = run.replace("\n", "\r").encode("ascii" if run.isascii() else "utf-16-le")
                index += struct.pack("<i", len(coded) if run.isascii() else -len(coded))
                characters += coded
            else:
                head = struct.pack("<5xh", run[0]) + b"\0"
                index += bytes(12) + store(b"StdFolds.FoldDesc", head, text([run[1]]), has_child=True)
                characters += b"\2"
        return store(
            b"TextModels.StdModelDesc", bytes(6), struct.pack("<i", len(index) + 1) + index + b"\xff" + characters
        )

    return b"CDOo" + bytes(4) + store(b"Documents.StdDocumentDesc", b"\0", text(runs), has_child=True)


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def npz(**arrays):
    np.savez(content := io.BytesIO(), **arrays)
    return content.getvalue()
