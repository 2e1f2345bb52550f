"""Printed expressions, which know when they need parentheses."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum


class Binding(IntEnum):
    CHOICE = 1
    OR = 2
    AND = 3
    EQUALITY = 4
    ORDER = 5
    SUM = 6
    PRODUCT = 7
    SIGN = 8
    POWER = 9
    ATOM = 10


OPERATORS = {
    "||": Binding.OR,
    "&&": Binding.AND,
    **dict.fromkeys(("==", "!="), Binding.EQUALITY),
    **dict.fromkeys(("<", "<=", ">", ">="), Binding.ORDER),
    **dict.fromkeys(("+", "-"), Binding.SUM),
    **dict.fromkeys(("*", "/"), Binding.PRODUCT),
}


@dataclass(frozen=True)
class Code:
    text: str
    binding: Binding = Binding.ATOM
    kind: str = ""
    """Its type, in the target's own terms."""

    def __str__(self) -> str:
        return self.text

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def infix(a: Code, symbol: str, b: Code, binding: Binding, kind: str = "") -> Code:
    """Comparisons do not chain; the others associate to the left."""
    is_comparison = binding in (Binding.EQUALITY, Binding.ORDER)
    left = a.within(Binding.SUM if is_comparison else binding)
    return Code(f"{left} {symbol} {b.within(Binding.SUM if is_comparison else binding + 1)}", binding, kind)


def number(value: float) -> Code:
    text = repr(value).replace("e-0", "e-").replace("e+", "e")
    if isinstance(value, int) and abs(value) >= 2**31:
        text += ".0"
    return Code(text, Binding.SIGN if text.startswith("-") else Binding.ATOM)


def indented(lines: list[str], indent: str) -> list[str]:
    return [indent + line if line else line for line in lines]
