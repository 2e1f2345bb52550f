"""Linear algebra on a few expressions, written out, so that array code does it for many small matrices at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from bugs2x.language.algebra import ONE, ZERO
from bugs2x.language.formulas import formula
from bugs2x.reading.syntax import Expr

Matrix = list[list[Expr]]
Namer = Callable[[Expr], Expr]
"""May put a variable in place of a result that is used again."""


def _as_it_is(expr: Expr) -> Expr:
    return expr


def dot(a: Sequence[Expr], b: Sequence[Expr], start: Expr = ZERO) -> Expr:
    products = (formula("x^2" if x == y else "x * y", x=x, y=y) for x, y in zip(a, b) if ZERO not in (x, y))
    return reduce(lambda total, term: formula("a + b", a=total, b=term), products, start)


def transposed(matrix: Matrix) -> Matrix:
    return [list(column) for column in zip(*matrix)]


def root_of_products(rows: Matrix, sd: Expr, named: Namer) -> Matrix:
    """The lower factor of `rows rows' + sd^2`. By Gram-Schmidt, as the sum would lose sd beside a vague prior."""
    size = len(rows)
    left = [[*row, *(sd if j == i else ZERO for j in range(size))] for i, row in enumerate(rows)]
    factor: Matrix = [[ZERO] * size for _ in rows]
    for j, row in enumerate(left):
        factor[j][j] = pivot = named(formula("sqrt(squares)", squares=dot(row, row)))
        for i in range(j + 1, size):
            factor[i][j] = named(formula("product / pivot", product=dot(left[i], row), pivot=pivot))
            share = named(formula("-a / pivot", a=factor[i][j], pivot=pivot))
            left[i] = [named(dot([share], [b], a)) for a, b in zip(left[i], row)]
    return factor


def cholesky(matrix: Matrix) -> Matrix:
    """The lower factor. It is not a number unless the matrix is positive definite."""
    factor: Matrix = [[ZERO] * len(matrix) for _ in matrix]
    for i, row in enumerate(factor):
        for j in range(i + 1):
            rest = formula("a - b", a=matrix[i][j], b=dot(row[:j], factor[j]))
            row[j] = formula("sqrt(rest)" if i == j else "rest / pivot", rest=rest, pivot=factor[j][j])
    return factor


def solved(lower: Matrix, right: Sequence[Expr], named: Namer = _as_it_is) -> list[Expr]:
    found: list[Expr] = []
    for row, value in zip(lower, right):
        rest = formula("a - b", a=value, b=dot(row, found))
        found.append(ZERO if rest == ZERO else named(formula("rest / pivot", rest=rest, pivot=row[len(found)])))
    return found


def solved_transposed(lower: Matrix, right: Sequence[Expr], named: Namer = _as_it_is) -> list[Expr]:
    return solved([row[::-1] for row in transposed(lower)[::-1]], right[::-1], named)[::-1]


def inverse_transposed(lower: Matrix) -> Matrix:
    return [solved(lower, [ONE if i == j else ZERO for j in range(len(lower))]) for i in range(len(lower))]
