"""Files to bytes and text, within limits."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import re
import sys
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from pathlib import PurePath
from typing import IO, Any

from ftfy import guess_bytes

from bugs2x import limits
from bugs2x.errors import BadInput, Source

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_PASTE_IT = "copy its text into a plain text file"
_FOREIGN = {
    b"%PDF": ("a PDF", _PASTE_IT),
    b"{\\rtf": ("rich text", "save it as plain text"),
    b"PK\x03\x04": ("a Word document or another archive", _PASTE_IT),
    b"\xd0\xcf\x11\xe0": ("in an old or encrypted format of Word or Excel", "save it as plain text, CSV or xlsx"),
}


@dataclass(frozen=True)
class File:
    name: str
    content: bytes = field(repr=False)
    part: str | None = None
    """What follows the colon in `FILE:PART`."""

    def __fspath__(self) -> str:
        """It can stand for its path, on a machine that does not have the file."""
        return self.name

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    @property
    def is_workspace(self) -> bool:
        """Whether R's `save` has written it."""
        return re.match(rb"RD[XAB][23]\r?\n", self.content) is not None

    @property
    def stem(self) -> str:
        return PurePath(self.name).stem

    @cached_property
    def source(self) -> Source:
        for signature, (kind, advice) in _FOREIGN.items():
            if self.content.startswith(signature):
                raise BadInput(f"{self.name} is {kind}, which bugs2x does not read", advice=advice)
        try:
            text = guess_bytes(self.content)[0]
        except UnicodeError as error:
            raise BadInput(f"{self.name} is damaged: {error}", advice="save it again, as UTF-8") from None
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            message = f"{self.name} is not plain text: it has a NUL character on line {line}"
            raise BadInput(message, advice="save it as plain text, with the encoding UTF-8")
        return text_source(self.name, text)


def text_source(name: str, text: str) -> Source:
    # \x1a is the mark that DOS programs leave at the end of a file.
    return Source(name, re.sub("\r\n?|[\u2028\u2029]", "\n", text.removeprefix("\ufeff").removesuffix("\x1a")))


def split_part(path: str | os.PathLike[str]) -> tuple[str, str | None]:
    """`book.xlsx:Sheet2` as the file and its part."""
    name = os.fspath(path)
    file, _, part = name.rpartition(":")
    return (file, part) if part and os.path.isfile(file) and not os.path.exists(name) else (name, None)


def read_file(path: str | os.PathLike[str]) -> File:
    """`-` is standard input."""
    if isinstance(path, File):
        return path
    name, part = split_part(path)
    if name == "-":
        return _read("<stdin>", sys.stdin.buffer, None)
    if os.path.isdir(name):
        raise BadInput(f"{name} is a folder", advice="name a file inside it")
    try:
        with open(name, "rb") as stream:
            limits.FILE.check(os.fstat(stream.fileno()).st_size, name)
            return _read(name, stream, part)
    except FileNotFoundError:
        raise BadInput(f"there is no file {name}", advice="check the name and the working folder") from None
    except OSError as error:
        raise BadInput(f"cannot read {name}: {error.strerror}") from None


def _read(name: str, stream: IO[bytes], part: str | None) -> File:
    content = _bounded(name, stream, limits.FILE)
    for signature, unpack in _UNPACKERS.items():
        if content.startswith(signature):
            try:
                content = _bounded(name, unpack(BytesIO(content)), limits.UNPACKED)
            except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
                raise BadInput(f"{name} is damaged: {error}", advice="save it again") from None
    return File(name, content, part)


def _bounded(name: str, stream: IO[bytes], limit: limits.Limit) -> bytes:
    content = BytesIO()
    while chunk := stream.read(2**20):
        content.write(chunk)
        limit.check(content.tell(), name)
    return content.getvalue()
