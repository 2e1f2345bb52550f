"""The text of a compound document of WinBUGS and OpenBUGS (.odc), which is a tree of BlackBox's stores."""

from __future__ import annotations

import struct

from bugs2x import limits
from bugs2x.errors import BadInput, Source
from bugs2x.reading.source import File, text_source

_NIL, _LINK, _STORE, _ELEMENT, _NEW_LINK = range(0x80, 0x85)
_NEW_BASE, _NEW_EXTENSION, _OLD_TYPE = range(0xF0, 0xF3)
_TEXT, _FOLD = "TextModels.StdModelDesc", "StdFolds.FoldDesc"
_VERSION_BYTES = 6
_FOLD_IS_OPEN = 5
_END_OF_RUNS = 0xFF


def page_of(file: File) -> Source:
    """The file's text; of a compound document, with its folds open and without its pictures."""
    if not is_odc(file):
        return file.source
    try:
        text = _Reader(file.content).store(8, 0)[0]
    except (struct.error, IndexError, ValueError):
        advice = "open it in OpenBUGS or WinBUGS, and save it as plain text"
        raise BadInput(f"{file.name} is a damaged compound document", advice=advice) from None
    return text_source(file.name, text)


def is_odc(file: File) -> bool:
    return file.content.startswith(b"CDOo")


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.types: list[str] = []
        """In the order of their first use, by which later stores refer to them."""

    def integers(self, position: int, count: int) -> tuple[int, ...]:
        return struct.unpack_from(f"<{count}i", self.content, position)

    def type_at(self, position: int) -> tuple[str, int]:
        path = []
        while (mark := self.content[position]) != _OLD_TYPE:
            if mark not in (_NEW_BASE, _NEW_EXTENSION):
                raise ValueError
            end = self.content.index(0, position)
            path.append(self.content[position + 1 : end].decode("latin-1"))
            self.types.append(path[-1])
            position = end + 1
            if mark == _NEW_BASE:
                return path[0], position
        return path[0] if path else self.types[self.integers(position + 1, 1)[0]], position + 5

    def store(self, position: int, depth: int) -> tuple[str, int, int | None]:
        """Its text, where it ends, and where the next store beside it starts."""
        kind = self.content[position]
        if kind in (_NIL, _LINK, _NEW_LINK):
            end = position + (9 if kind == _NIL else 13)
            comment, gap = self.integers(end - 8, 2)
            return "", end, end + gap if gap > 0 or (gap == 0 and comment % 2) else None
        if kind not in (_STORE, _ELEMENT) or depth > limits.SCRIPT_NESTING.most:
            raise ValueError
        name, position = self.type_at(position + 1)
        _, following, first, length = self.integers(position, 4)
        start = position + 16
        end = start + length
        if not start <= end <= len(self.content) or 0 < following < 8 + length:
            raise ValueError
        if name == _TEXT:
            text = self.text(start, depth)
        else:
            # Every store is visited, as any of them may introduce a type.
            texts, child = [], position + 12 + first if first > 0 else None
            while child is not None:
                if child >= end:
                    raise ValueError
                inner, _, child = self.store(child, depth + 1)
                texts.append(inner)
            text = "".join(texts)
            if name == _FOLD:
                # An open fold hides only its label. Its contents stand in the text around it.
                is_open = self.content[start + _FOLD_IS_OPEN]
                text = "\n" if is_open else f"\n{text}\n"
            elif depth > 2 and not name.startswith("Text"):
                text = " " if not name.startswith("TextRulers") else ""
        return text, end, position + 8 + following if following > 0 else None

    def text(self, start: int, depth: int) -> str:
        """A list of runs, each with its attributes, and then the characters of all the runs."""
        position = start + _VERSION_BYTES + 4
        characters = position + self.integers(position - 4, 1)[0]
        parts, attributes = [], 0
        while (number := self.content[position]) != _END_OF_RUNS:
            position += 1
            if number == attributes:
                position, attributes = self.store(position, depth + 1)[1], attributes + 1
            (length,) = self.integers(position, 1)
            position += 4
            if length:
                run = self.content[characters : characters + abs(length)]
                if len(run) < abs(length) or characters < position:
                    raise ValueError
                parts.append(run.decode("latin-1" if length > 0 else "utf-16-le", errors="replace"))
            else:
                view, position, _ = self.store(position + 8, depth + 1)
                parts.append(view)
            characters += abs(length) or 1
        return "".join(parts)
