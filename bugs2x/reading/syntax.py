"""The syntax tree of both dialects. Equality ignores places and comments."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from bugs2x.errors import Source, Span

Dialect = Literal["openbugs", "jags"]


@dataclass(frozen=True)
class Expr:
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Number(Expr):
    """`value` is an int where the text has neither a point nor an exponent."""

    value: int | float


@dataclass(frozen=True)
class Empty(Expr):
    """An index that is left out, as in `x[]`."""


@dataclass(frozen=True)
class Ref(Expr):
    """A name, bare or with indices."""

    name: str
    indices: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Call(Expr):
    """A function, a distribution or an operator.

    Operators are named by their symbol (`+ - * / ^ : %*% < <= > >= == != && ||`), and unary minus is `neg`.
    """

    name: str
    args: tuple[Expr, ...]


@dataclass(frozen=True)
class Comments:
    """Whole lines above a statement and the remark beside it, without their markers."""

    above: tuple[str, ...] = ()
    beside: str = ""


@dataclass(frozen=True)
class Bounds:
    kind: Literal["T", "I", "C"]
    lower: Expr | None
    upper: Expr | None
    span: Span = field(compare=False, repr=False)


@dataclass(frozen=True)
class Assignment:
    """`target <- value`. The target is a Call for `logit(p)`, `F(x)` and `D(C[1], t)`."""

    target: Ref | Call
    value: Expr
    span: Span = field(compare=False, repr=False)
    comments: Comments = field(default=Comments(), compare=False)


@dataclass(frozen=True)
class Distributed:
    """`target ~ distribution bounds`."""

    target: Ref
    distribution: Call
    bounds: Bounds | None
    span: Span = field(compare=False, repr=False)
    comments: Comments = field(default=Comments(), compare=False)


@dataclass(frozen=True)
class For:
    counter: str
    values: Expr
    body: tuple[Assignment | Distributed | For, ...]
    span: Span = field(compare=False, repr=False)
    comments: Comments = field(default=Comments(), compare=False)


@dataclass(frozen=True)
class ModelText:
    """A model file. `declarations` are JAGS's `var`, with sizes for indices; OpenBUGS ignores its own."""

    declarations: tuple[Ref, ...]
    data_block: tuple[Assignment | Distributed | For, ...]
    model_block: tuple[Assignment | Distributed | For, ...]
    source: Source = field(compare=False, repr=False)
    header: tuple[str, ...] = field(default=(), compare=False)
    """The comments before the model."""
    syntax_of: Dialect | None = field(default=None, compare=False)
    """The dialect, where the punctuation and layout show that only one can read the file."""
