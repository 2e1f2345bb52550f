"""What R and Python scripts have in common: text that is spelt out in literals, and the models in it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, Literal

from tree_sitter import Node
from tree_sitter_language_pack import get_parser

from bugs2x import limits
from bugs2x.errors import BadInput, Piece, Source, Span
from bugs2x.reading.hosts.found import Found
from bugs2x.reading.hosts.plain import models_on_page
from bugs2x.reading.syntax import Dialect
from bugs2x.reading.typography import tidy

UNKNOWN = "\0"
"""Stands for text that the script works out as it runs. No file holds this character."""

type Text = list[Piece]

_ESCAPES = {"n": "\n", "t": "\t", "r": "", "a": "", "b": "", "f": " ", "v": " "}
_STARTS_AS_MODEL = re.compile(r"(?:\s++|#.*+)*+(?:model|data|var)\b")
_PACKAGES: dict[Dialect, re.Pattern[str]] = {
    "jags": re.compile(r"\b(?:rjags|jagsUI|R2jags|runjags|pyjags|jags\.model|run\.jags|nimbleCode)\b"),
    "openbugs": re.compile(r"\b(?:R2WinBUGS|R2OpenBUGS|R2MultiBUGS|BRugs)\b"),
}


class Script(ABC):
    language: ClassVar[Literal["r", "python"]]
    escaped_line_end: ClassVar[str]

    def __init__(self, source: Source) -> None:
        limits.SCRIPT.check(len(source.text), f"the script {source.name}")
        self.source = source
        # One byte for each character, so that the tree's positions are those of the text.
        code = re.sub(r"[^\0-\x7f]", "x", re.sub(r"[^\S\n]", " ", source.text)).encode()
        self.root = get_parser(self.language).parse(code).root_node
        self.parents: dict[Node, Node] = {}
        self.nodes, pending = list[Node](), [self.root]
        while pending:
            self.nodes.append(node := pending.pop())
            self.parents.update(dict.fromkeys(children := node.named_children, node))
            pending += reversed(children)
        self.assigned: dict[str, list[Node | None]] = defaultdict(list)
        for node in self.nodes:
            for name, value in self.bindings(node):
                self.assigned[name].append(value)
        self._texts: dict[Node, list[Text]] = {}
        self._depth = 0

    @abstractmethod
    def bindings(self, node: Node) -> Iterator[tuple[str, Node | None]]:
        """The names that the node binds, each with its value, or with None if it changes a part."""

    @abstractmethod
    def spelt(self, node: Node) -> list[Text] | None:
        """The strings of an expression, if it is of a kind that spells text out."""

    @abstractmethod
    def candidates(self) -> Iterator[tuple[Text, tuple[str, ...]]]:
        """Texts that may be models, with their names."""

    def span(self, node: Node) -> Span:
        return Span(self.source, node.start_byte, node.end_byte)

    def text(self, node: Node | None) -> str:
        return self.span(node).text if node else ""

    def constant(self, name: str) -> Node | None:
        """The value of a name that is assigned once, and never changed."""
        values = self.assigned.get(name, [])
        return values[0] if len(values) == 1 else None

    def later_change(self, name: str) -> Text:
        """The unknown rest of a text that the script edits or adds to."""
        if len(values := self.assigned.get(name, [])) < 2:
            return []
        # A name that is used again for something else, such as the fitted model, may be changed freely.
        is_reused = len(list(filter(None, values))) > 1
        for node in self.nodes:
            value = dict(self.bindings(node)).get(name, self.root)
            is_rebuilt = value and self.spelt(value) is not None and name in self._names_in(value)
            if is_rebuilt or (value is None and not is_reused):
                return [(UNKNOWN, self.span(node))]
        return []

    def _names_in(self, outer: Node) -> set[str]:
        inside = (node for node in self.nodes if outer.start_byte <= node.start_byte < outer.end_byte)
        return {self.text(node) for node in inside if node.type == "identifier"}

    def strings(self, node: Node) -> list[Text]:
        if node not in self._texts:
            self._texts[node] = [[(UNKNOWN, self.span(node))]]
            if self._depth < limits.SCRIPT_NESTING.most:
                self._depth += 1
                value = self.constant(self.text(node)) if node.type == "identifier" else None
                strings = self.strings(value) if value else self.spelt(node)
                self._depth -= 1
                if strings is not None:
                    size = sum(len(piece) + 10 for string in strings for piece, _ in string)
                    limits.SCRIPT.check(size, "this text", self.span(node))
                    self._texts[node] = strings
        return self._texts[node]

    def literal(self, start: int, end: int, escapes: Sequence[Node] = ()) -> Text:
        pieces = []
        for escape in escapes:
            pieces += [self.source.piece(start, escape.start_byte), (self._meaning(escape), self.span(escape))]
            start = escape.end_byte
        return [*pieces, self.source.piece(start, end)]

    def _meaning(self, escape: Node) -> str:
        code = self.text(escape)[1:]
        if digits := re.fullmatch(r"([0-7]+)|[xuU]\{?([0-9a-fA-F]+)\}?", code):
            number = int(digits[1], 8) if digits[1] else int(digits[2], 16)
            return chr(number) if 0 < number < 0xD800 else " "
        return self.escaped_line_end if code == "\n" else _ESCAPES.get(code, code)

    def _models_in(self, text: Text) -> list[Found]:
        if not any("{" in piece for piece, _ in text):
            return []
        source = tidy(Source.joined(self.source.name, text))
        # In what is not a valid script, the "strings" may be prose between two apostrophes.
        if self.root.has_error and not _STARTS_AS_MODEL.match(source.text):
            return []
        models = models_on_page(source)
        if not models and UNKNOWN in source.text and re.search(r"^\s*model\s*\{", source.text, re.MULTILINE):
            models = [Found(source)]
        if (position := source.text.find(UNKNOWN)) < 0:
            return models
        fault = BadInput(
            "this part of the model is worked out when the script runs, and bugs2x runs no script",
            Span(source, position, position + 1),
            "have the script write the finished model to a file, and give that file",
        )
        return [replace(model, fault=fault) for model in models]

    def models(self) -> list[Found]:
        code = " ".join(self.text(node) for node in self.nodes if node.type in ("identifier", "string_content"))
        dialects = [dialect for dialect, packages in _PACKAGES.items() if packages.search(code)]
        found: dict[tuple[str, str], Found] = {}
        for text, names in self.candidates():
            if not self._models_in(text):
                continue
            for model in self._models_in([*text, *(piece for name in names for piece in self.later_change(name))]):
                # A string is met again where it is written out.
                key = (str(model.place), model.source.text.strip())
                both = (*found[key].names, *names) if key in found else names
                dialect = model.dialect or (dialects[0] if len(dialects) == 1 else None)
                found[key] = replace(model, names=tuple(dict.fromkeys(both)), dialect=dialect)
        best: dict[str, int] = defaultdict(int)
        for (place, _), model in found.items():
            best[place] = max(best[place], _completeness(model))
        return [model for (place, _), model in found.items() if _completeness(model) == best[place]]


def _completeness(model: Found) -> int:
    """The first piece of a model is not a model of its own."""
    return 1 if model.fault else 2 if is_closed(model.source.text) else 0


def is_closed(text: str) -> bool:
    code = re.sub("#.*", "", text)
    return code.count("{") <= code.count("}") and re.search(r"(?i)\bmodel\b", code) is not None


def joined(strings: Sequence[Text], separator: Text) -> Text:
    return [piece for n, string in enumerate(strings) for piece in (*(separator if n else ()), *string)]


def plain(text: Text) -> str:
    return "".join(piece for piece, _ in text)
