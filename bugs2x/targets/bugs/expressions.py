"""Expressions in BUGS's own syntax."""

from __future__ import annotations

from bugs2x.reading.syntax import Expr


def text_of(expr: Expr) -> str:
    return str(expr)
