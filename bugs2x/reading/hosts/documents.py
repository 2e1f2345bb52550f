"""The chunks of code in Markdown, R Markdown, Quarto and Jupyter notebooks."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.source import text_source

FENCE = re.compile(r"^[ \t>]*+(?:```|~~~).*", re.MULTILINE)
_NOTEBOOK = re.compile(r'\s*+\{\s*+"(?:cells|metadata|nbformat\w*)"\s*+:\s*+[\[{\d]')
_CHUNK_NAMES = re.compile(r"""^\{\w+[ ,]+([\w.-]+) *[,}]|(?:file|label|output\.var) *= *["']([^"']+)""")
_MAGIC = re.compile(r"\s*%%(\w+)(.*)")


@dataclass(frozen=True)
class Chunk:
    language: str
    source: Source
    """It ends with a line end."""
    names: tuple[str, ...] = ()


def chunks_of(source: Source) -> list[Chunk]:
    """None, if the text is not such a document."""
    if _NOTEBOOK.match(source.text) and '"cell_type"' in source.text:
        return _cells(source)
    return _fenced(source) if FENCE.search(source.text) else []


def _fenced(source: Source) -> list[Chunk]:
    from markdown_it import MarkdownIt

    starts = [0, *accumulate(len(line) + 1 for line in source.text.split("\n"))]
    chunks = []
    # knitr runs a chunk even where Markdown would see indented text or HTML.
    for token in MarkdownIt().disable(["code", "html_block", "inline"]).parse(source.text):
        if token.type == "fence" and token.map:
            first = token.map[0] + 1
            body = source.part(starts[first], min(starts[first + token.content.count("\n")], len(source.text)))
            language = re.match(r"[{\s.]*(\w*)", token.info.lower())
            names = tuple(label or file for label, file in _CHUNK_NAMES.findall(token.info))
            chunks.append(Chunk(language[1] if language else "", body, names))
    return chunks


def _cells(source: Source) -> list[Chunk]:
    """Places are given by cell, as Jupyter shows them."""
    try:
        notebook = json.loads(source.text)
        kernel = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python").lower()
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in notebook["cells"]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BadInput(
            "this notebook is damaged", Span(source, 0, 1), "open it in Jupyter, and save it again"
        ) from None
    chunks = []
    for number, (kind, text) in enumerate(cells, 1):
        cell = text_source(f"{source.name}[cell {number}]", f"{text}\n")
        if kind != "code":
            chunks += chunks_of(cell)
        elif magic := _MAGIC.match(cell.text):
            language = kernel if magic[1] in ("time", "capture") else magic[1].lower()
            chunks.append(Chunk(language, cell.part(magic.end()), tuple(magic[2].split()[-1:])))
        else:
            chunks.append(Chunk(kernel, cell))
    return chunks


def script_of(name: str, chunks: Sequence[Chunk], language: str) -> Source:
    return Source.joined(name, (chunk.source.piece() for chunk in chunks if chunk.language == language))
