"""Models in Python: strings, joined by `+`, by `join` or by standing side by side."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from bugs2x.reading.hosts.script import UNKNOWN, Script, Text, joined

_SPELLS = ("string", "concatenated_string", "binary_operator", "parenthesized_expression", "list", "tuple", "call")
_TIDYING = ("strip", "lstrip", "rstrip")


class PythonScript(Script):
    language = "python"
    escaped_line_end = ""

    def bindings(self, node: Node) -> Iterator[tuple[str, Node | None]]:
        if node.type in ("assignment", "augmented_assignment", "for_statement") and (
            left := node.child_by_field_name("left")
        ):
            is_plain = node.type == "assignment" and left.type == "identifier"
            changes = node.type == "augmented_assignment" or left.type == "subscript"
            for name in [left] if left.type == "identifier" else left.named_children[: 1 if changes else None]:
                yield self.text(name), node.child_by_field_name("right") if is_plain else None if changes else node
        elif node.type == "parameters":
            for parameter in node.named_children:
                yield self.text(parameter.named_children[0] if parameter.named_children else parameter), node

    def spelt(self, node: Node) -> list[Text] | None:
        parts = [child for child in node.named_children if child.type != "comment"]
        match node.type:
            case "string":
                return [[piece for part in parts[1:-1] for piece in self._content(part)]]
            case "list" | "tuple" | "parenthesized_expression":
                return [string for part in parts for string in self.strings(part)]
            case "concatenated_string":
                return [self._together(parts)]
            case "binary_operator" if self._operator(node) == "+":
                terms = []
                while node.type == "binary_operator" and self._operator(node) == "+":
                    node, right = node.named_children[0], node.named_children[-1]
                    terms.append(right)
                return [self._together([node, *reversed(terms)])]
            case "binary_operator" if self._operator(node) == "%":
                return [self._together([parts[0]]) + self._unknown(parts[-1])]
            case "call" if parts[0].type == "attribute":
                owner, method = parts[0].named_children[0], self.text(parts[0].named_children[-1])
                arguments = parts[1].named_children
                if method == "join" and len(arguments) == 1:
                    return [joined(self.strings(arguments[0]), self._together([owner]))]
                if method in _TIDYING and not arguments:
                    return self.strings(owner)
                if method in ("format", "replace"):
                    return [self._together([owner]) + self._unknown(parts[1])]
        return None

    def _operator(self, node: Node) -> str:
        return self.text(node.child_by_field_name("operator"))

    def _unknown(self, node: Node) -> Text:
        return [(UNKNOWN, self.span(node))]

    def _together(self, nodes: list[Node]) -> Text:
        return joined([string for node in nodes for string in self.strings(node)], [])

    def _content(self, part: Node) -> Text:
        if part.type == "string_content":
            return self.literal(part.start_byte, part.end_byte, part.named_children)
        return self._together(part.named_children) if len(part.named_children) == 1 else self._unknown(part)

    def candidates(self) -> Iterator[tuple[Text, tuple[str, ...]]]:
        inside: set[Node] = set()
        for node in self.nodes:
            parent = self.parents.get(node)
            if parent in inside:
                inside.add(node)
            elif parent and node.type in _SPELLS and self.spelt(node) is not None:
                inside.add(node)
                name = self.text(parent.child_by_field_name("left")) if parent.type == "assignment" else ""
                for string in self.strings(node):
                    yield string, (name,) if name else ()
