"""Tells the format of a file of values from its content, and reads its blocks."""

from __future__ import annotations

import re
import zipfile
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Literal

from bugs2x import limits
from bugs2x.errors import BadInput, Source, Span
from bugs2x.reading.formats.objects import read_json, read_npz
from bugs2x.reading.formats.r_binary import is_r_binary, read_r_binary
from bugs2x.reading.formats.r_data import NAME, read_dump, read_list
from bugs2x.reading.formats.r_objects import blocks_of
from bugs2x.reading.formats.sheet import FORMATS, read_sheet
from bugs2x.reading.formats.table import read_table
from bugs2x.reading.formats.variables import Block
from bugs2x.reading.formats.workbook import read_workbook
from bugs2x.reading.hosts.documents import FENCE, chunks_of, script_of
from bugs2x.reading.needs import Needs
from bugs2x.reading.odc import is_odc, page_of
from bugs2x.reading.pages import Item, Page, read_page
from bugs2x.reading.source import File
from bugs2x.reading.typography import tidy

_JSON = re.compile(r'(?:\s++|//.*+)*+(?:\{|\[\s*+[-\d{\[\]"])')
_SCRIPT = re.compile(rf"^ *+(?!sep=.$)(?:{NAME}\s*+(?:<-|=)|(?:library|require|sink|cat|writeLines)\()", re.MULTILINE)
_SAYS = {"data": re.compile(r"\bdata", re.IGNORECASE), "inits": re.compile(r"\binit|start|chain", re.IGNORECASE)}


@dataclass(frozen=True)
class Contents:
    name: str
    kind: Literal["page", "sheets", "objects"]
    """How the blocks are related: in sequence on a page, side by side in a workbook, or at random in a workspace."""
    blocks: list[Block]


def read_contents(file: File, needs: Needs) -> Contents:
    if is_r_binary(file):
        return Contents(file.name, "objects", blocks_of(read_r_binary(file), needs))
    members = _archived(file)
    if "xl/workbook.xml" in members:
        return Contents(file.name, "sheets", read_workbook(file, needs))
    if members and all(member.endswith(".npy") for member in members):
        return Contents(file.name, "objects", [read_npz(file, needs)])
    return _from_text(file, needs)


def _from_text(file: File, needs: Needs) -> Contents:
    source = page_of(file)
    if chunks := chunks_of(source):
        if any(chunk.language == "r" for chunk in chunks):
            script = script_of(source.name, chunks, "r")
            return _from_script(script, read_page(tidy(script)), needs)
        source = chunks[0].source if len(chunks) == 1 else source.replaced(FENCE, lambda _: "")
    if _JSON.match(source.text):
        return Contents(file.name, "objects", read_json(source, needs))
    page = read_page(tidy(source))
    if not page.code.strip():
        raise BadInput("there are no data in this file", Span(source, 0, 0), FORMATS)
    first_item = page.items[0].span.start if page.items else len(page.code)
    script_line = None if is_odc(file) else _SCRIPT.search(page.code, 0, first_item)
    if script_line and not (file.suffix in (".csv", ".tsv") and not page.items):
        return _from_script(source, page, needs)
    if not page.items:
        return Contents(file.name, "sheets", [read_sheet(source, needs)])
    if all(item.kind == "model" for item in page.items):
        raise BadInput("this is a model, not data", page.items[0].span, FORMATS)
    return contents_of_page(page, needs)


def _archived(file: File) -> list[str]:
    if not file.content.startswith(b"PK\x03\x04"):
        return []
    try:
        members = zipfile.ZipFile(BytesIO(file.content)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise BadInput(f"{file.name} is damaged: {error}", advice="save it again") from None
    limits.FILE.check(sum(member.file_size for member in members), f"{file.name}, when unpacked,")
    return [member.filename for member in members]


def _from_script(source: Source, page: Page, needs: Needs) -> Contents:
    """A dump is a script that only assigns values. Of any other script, the lists count."""
    try:
        return Contents(source.name, "objects", blocks_of(read_dump(page.source, page.code, 0), needs, "jags"))
    except BadInput:
        if not re.search(r"\b(?:list|data\.frame)\s*\(", page.code):
            raise
        from bugs2x.reading.formats.r_lists import lists_in

        blocks = blocks_of(lists_in(page.source), needs)
        if not any(needs.resembles(name) for block in blocks for name in block.entries):
            raise
        return Contents(source.name, "objects", blocks)


def contents_of_page(page: Page, needs: Needs) -> Contents:
    blocks = [block for item in page.items if item.kind != "model" for block in _item_blocks(page, item, needs)]
    return Contents(page.source.name, "page", blocks)


def _item_blocks(page: Page, item: Item, needs: Needs) -> list[Block]:
    source, start, end = page.source, item.span.start, item.span.end
    if item.kind == "table":
        blocks = [read_table(source, page.code[:end], start)]
    elif item.kind == "list":
        members, looks_like_r = read_list(source, page.code, start)
        blocks = blocks_of(members, needs, None if looks_like_r else "openbugs", item.span)
    else:
        start = page.code.index("{", start) + 1
        is_list = re.compile(r"\s*+list\s*\(").match(page.code, start)
        code = page.code[:end].removesuffix("}")
        members = read_list(source, code, start)[0] if is_list else read_dump(source, code, start)
        return [replace(block, role=item.kind) for block in blocks_of(members, needs, "jags", item.span)]
    heading = next((line for line in reversed(item.prose.text.split("\n")) if line.strip()), "")
    roles = [role for role, words in _SAYS.items() if words.search(heading)]
    return [replace(block, role=roles[0] if len(roles) == 1 else "") for block in blocks]
