"""Where OpenBUGS needs a symmetric matrix it reads the upper triangle, whatever the lower one holds."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bugs2x.analysis.facts import facts_of
from bugs2x.analysis.model import Define, Draw, Editor, Model, Statement
from bugs2x.language.algebra import Over, rewrite
from bugs2x.language.formulas import formula
from bugs2x.language.laws import Law
from bugs2x.reading.syntax import Call, Expr, Ref

SYMMETRIC_ARGUMENT = {"dmnorm": 1, "dmnorm.vcov": 1, "dmt": 1, "dwish": 0}


def upper_triangles(model: Model) -> Model:
    if model.dialect != "openbugs":
        return model

    def mirrored(matrix: Expr) -> Expr:
        if not isinstance(matrix, Over) or not isinstance(matrix.body, Ref) or _is_symmetric(model, matrix.body.name):
            return matrix
        return formula("over(i, 1, length(M), j, 1, length(M), M[min2(i, j), max2(i, j)])", M=matrix)

    def in_calls(expr: Expr) -> Expr:
        if isinstance(expr, Call) and expr.name in ("inverse", "logdet"):
            return replace(expr, args=(mirrored(expr.args[0]),))
        return expr

    def rule(statement: Statement) -> list[Statement]:
        if isinstance(statement, Draw) and (place := SYMMETRIC_ARGUMENT.get(statement.law.name)) is not None:
            args = tuple(mirrored(arg) if n == place else arg for n, arg in enumerate(statement.law.args))
            return [replace(statement, law=Law(statement.law.name, args))]
        return [statement.map(lambda expr: rewrite(expr, in_calls))]

    return Editor(model).rewrite(rule)


def _is_symmetric(model: Model, name: str) -> bool:
    variable = model.variables[name]
    if model.data is not None and not np.isnan(values := facts_of(model).values(name)).any():
        return values.shape[-1] == values.shape[-2] and np.allclose(values, values.swapaxes(-1, -2), 1e-12, 0)
    return not variable.users or all(
        writer.block and (isinstance(writer, Draw) or (isinstance(writer, Define) and isinstance(writer.value, Call)))
        for writer in model.writers[name]
    )
