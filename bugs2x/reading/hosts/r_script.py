"""Models in R: strings, what `cat`, `paste` and `writeLines` make of them, and the bodies of functions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from bugs2x.reading.hosts.script import UNKNOWN, Script, Text, is_closed, joined, plain

WRITERS = ("cat", "writeLines", "write")
_TEMPLATES = ("sprintf", "glue", "str_glue", "sub", "gsub", "str_replace", "str_replace_all")
_SETTINGS = ("sep", "collapse", "file", "con", "fill", "append", "labels", "useBytes")
# R2jags and R2WinBUGS take either of these between a distribution and its bounds, which R could not parse.
_GLUE = re.compile(r"%_%|;(?=\s*[TIC]\s*\()")


class RScript(Script):
    language = "r"
    escaped_line_end = "\n"

    def unquoted(self, name: Node | None) -> str:
        return self.text(name).strip("`\"'")

    def assignment(self, node: Node | None) -> tuple[Node, Node] | None:
        """The target and the value."""
        if node and node.type == "binary_operator":
            left, right = node.child_by_field_name("lhs"), node.child_by_field_name("rhs")
            operator = self.text(node.child_by_field_name("operator"))
            if left and right and operator in ("<-", "=", "<<-", "->", "->>"):
                return (right, left) if operator.startswith("->") else (left, right)
        return None

    def bindings(self, node: Node) -> Iterator[tuple[str, Node | None]]:
        if sides := self.assignment(node):
            target, value = sides
            is_whole = target.type in ("identifier", "string")
            # `y[2] <- `, `d$y <- ` and `dim(y) <- ` change what they name first.
            while target.type not in ("identifier", "string") and target.named_children:
                target = target.named_children[1 if target.type == "call" else 0]
            yield self.unquoted(target), value if is_whole else None
        elif node.type in ("parameter", "for_statement") and node.named_children:
            yield self.text(node.named_children[0]), node

    def name_of(self, node: Node) -> tuple[str, ...]:
        sides = self.assignment(self.parents.get(node))
        return (self.unquoted(sides[0]),) if sides and sides[1] == node else ()

    def function(self, node: Node) -> str:
        return self.text(node.child_by_field_name("function")).rpartition(":")[2] if node.type == "call" else ""

    def arguments(self, call: Node) -> list[tuple[str, Node]]:
        listed = call.child_by_field_name("arguments")
        return [
            (self.unquoted(argument.child_by_field_name("name")), value)
            for argument in (listed.named_children if listed else ())
            if (value := argument.child_by_field_name("value"))
        ]

    def spelt(self, node: Node) -> list[Text] | None:
        if node.type == "string":
            if raw := re.match(r"[rR].-*.", self.text(node)):
                return [self.literal(node.start_byte + raw.end(), node.end_byte - raw.end() + 1)]
            content = node.child_by_field_name("content")
            return [self.literal(node.start_byte + 1, node.end_byte - 1, content.named_children if content else ())]
        if node.type in ("float", "integer"):
            return [[(self.text(node).removesuffix("L"), self.span(node))]]
        function = self.function(node)
        if function not in ("c", "paste", "paste0", *WRITERS, *_TEMPLATES):
            return None
        given = self.arguments(node)
        values = [self.strings(value) for name, value in given if name not in _SETTINGS]

        def setting(name: str, default: str) -> Text:
            value = dict(given).get(name)
            return joined(self.strings(value), []) if value else [(default, self.span(node))]

        every = [string for strings in values for string in strings]
        if function == "c":
            return every
        if function == "cat":
            return [joined(every, setting("sep", " "))]
        if function in WRITERS:
            return [joined([*(values[0] if values else ()), []], setting("sep", "\n"))]
        if function in _TEMPLATES:
            return [[(UNKNOWN, self.span(node)), *joined(every, [("\n", self.span(node))])]]
        separator = setting("sep", " ") if function == "paste" else []
        rows = range(max(map(len, values), default=0))
        pasted = [joined([strings[n % len(strings)] for strings in values if strings], separator) for n in rows]
        return [joined(pasted, setting("collapse", ""))] if "collapse" in dict(given) else pasted

    def candidates(self) -> Iterator[tuple[Text, tuple[str, ...]]]:
        inside: set[Node] = set()
        sink: tuple[str, ...] = ()
        for node in self.nodes:
            if self.parents.get(node) in inside:
                inside.add(node)
            elif self.function(node) == "sink":
                sink = self._file_name(next((value for _, value in self.arguments(node)), None))
            elif body := self._model_body(node):
                inside.add(node)
                text = self.source.part(body.start_byte, body.end_byte)
                yield [("model ", self.span(body)), text.replaced(_GLUE, lambda _: " ").piece()], self.name_of(node)
            elif self.function(node) in WRITERS:
                inside.add(node)
                yield self._written(node), self._file_name(self._destination(node)) or sink
            elif node.type in ("string", "call") and self.spelt(node) is not None:
                inside.add(node)
                yield joined(self.strings(node), [("\n", self.span(node))]), self.name_of(node)

    def _destination(self, call: Node) -> Node | None:
        given = self.arguments(call)
        unnamed = [value for name, value in given if name in ("", "text", "x")]
        second = unnamed[1] if len(unnamed) > 1 and self.function(call) != "cat" else None
        return dict(given).get("file") or dict(given).get("con") or second

    def _file_name(self, node: Node | None) -> tuple[str, ...]:
        name = plain(joined(self.strings(node), [])) if node else ""
        return (name,) if name and UNKNOWN not in name else ()

    def _written(self, call: Node) -> Text:
        """With what later calls add to the same file, until the model is whole."""
        text, destination = list(self.strings(call)[0]), self.text(self._destination(call))
        opens = re.search(r"^\s*(?:model|data)\s*\{", plain(text), re.MULTILINE)
        following = call.next_named_sibling
        while opens and following and not is_closed(plain(text)) and self.function(following) != "sink":
            if self.function(following) in WRITERS:
                if self.text(self._destination(following)) == destination:
                    text += self.strings(following)[0]
            elif following.type != "comment" and re.search(rf"\b({'|'.join(WRITERS)})\s*\(", self.text(following)):
                return [*text, (UNKNOWN, self.span(following))]
            following = following.next_named_sibling
        return text

    def _model_body(self, node: Node) -> Node | None:
        """The braces of a function or of `nimbleCode`, if a statement in them gives a node a distribution."""
        if node.type == "function_definition":
            body = node.child_by_field_name("body")
        elif self.function(node) in ("nimbleCode", "quote"):
            body = next((value for _, value in self.arguments(node)), None)
        else:
            return None
        pending = [body] if body and body.type == "braced_expression" else []
        while pending:
            statement = pending.pop()
            if statement.type in ("braced_expression", "for_statement"):
                pending += statement.named_children
            elif self.text(statement.child_by_field_name("operator")) == "~" and re.match(
                r"d[\w.]+\s*\(", self.text(statement.child_by_field_name("rhs"))
            ):
                return body
        return None
