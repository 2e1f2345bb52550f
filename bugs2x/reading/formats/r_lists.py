"""The lists and data frames that an R script spells out."""

from __future__ import annotations

from tree_sitter import Node

from bugs2x import limits
from bugs2x.errors import BadInput, Source
from bugs2x.reading.formats.r_data import COMPUTE_IN_R, Scanner
from bugs2x.reading.formats.r_functions import Argument, Frame, Value
from bugs2x.reading.formats.variables import error_in, unlisted_values
from bugs2x.reading.hosts.r_script import RScript
from bugs2x.reading.typography import without_comments

_LISTS = ("list", "data.frame")


def lists_in(source: Source) -> list[Argument]:
    """Each under the name that it is assigned to, or its line if that would not tell it from others."""
    return _Lists(RScript(source)).found()


class _Lists:
    def __init__(self, script: RScript) -> None:
        self.script, self.code = script, without_comments(script.source.text)
        self.known: dict[Node, Value] = {}
        self.depth, self.unlisted = 0, unlisted_values()

    def found(self) -> list[Argument]:
        script, lists, end = self.script, [], 0
        for node in script.nodes:
            if node.start_byte >= end and script.function(node) in _LISTS:
                end, span = node.end_byte, script.span(node)
                name = next(iter(script.name_of(node)), "")
                members = self.members(node)
                if fault := self.changed(name):
                    members[:] = [Argument(member.name, fault, member.span) for member in members]
                is_unique = name and len(script.assigned.get(name, ())) < 2
                lists.append(Argument(name if is_unique else f"line{span.line}", members, span))
        return lists

    def changed(self, name: str) -> BadInput | None:
        """A name that is given another list is not changed: each list stands for itself."""
        if len(self.script.assigned.get(name, ())) < 2:
            return None
        for node in reversed(self.script.nodes):
            bound, sides = dict(self.script.bindings(node)), self.script.assignment(node)
            if sides and name in bound and (bound[name] is None or self.script.function(sides[1]) not in _LISTS):
                return BadInput(f"the script changes {name} here", self.script.span(node), COMPUTE_IN_R)
        return None

    def members(self, call: Node) -> list[Argument]:
        members = Frame() if self.script.function(call) == "data.frame" else []
        for name, node in self.script.arguments(call):
            name = name or (self.script.text(node) if isinstance(members, Frame) else "")
            members.append(Argument(name, self.value(name, node), self.script.span(node)))
        return members

    def value(self, name: str, node: Node) -> Value:
        if node not in self.known:
            self.known[node] = error_in(name, "the script computes this value", self.script.span(node), COMPUTE_IN_R)
            self.depth += 1
            if self.depth < limits.DATA_NESTING.most and (value := self.literal(name, node)) is not None:
                self.known[node] = value
            self.depth -= 1
        return self.known[node]

    def literal(self, name: str, node: Node) -> Value:
        if self.script.function(node) in _LISTS:
            return self.members(node)
        scanner = Scanner(self.script.source, self.code, node.start_byte, "list in dump", self.unlisted, self.look_up)
        scanner.variable = name
        try:
            value = scanner.value()
        except BadInput as error:
            return BadInput(error.message, error.span or self.script.span(node), COMPUTE_IN_R)
        return None if self.code[scanner.position : node.end_byte].strip() else value

    def look_up(self, name: str) -> Value:
        node = self.script.constant(name)
        value = self.value(name, node) if node else self.changed(name)
        if isinstance(value, BadInput):
            raise value
        if value is None and name in self.script.assigned:
            raise BadInput(f"the script computes {name}")
        return value
