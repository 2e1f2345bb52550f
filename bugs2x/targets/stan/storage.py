"""The Stan type of each variable."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from bugs2x.analysis.model import Draw, Relation, Statement, Variable
from bugs2x.language.algebra import Over, free_counters, matrix_product, walk
from bugs2x.reading.syntax import Ref

CONSTRAINED = {"simplex": "simplex", "covariance": "cov_matrix", "zero sum": "sum_to_zero_vector"}


def find_matrices(statements: Sequence[Statement], variables: dict[str, Variable]) -> set[str]:
    """The arrays that end in a matrix. The others end in a vector, so that a row needs no transposing."""
    found = set()
    for statement in statements:
        for expr in walk(*statement.expressions, *([statement.target] if isinstance(statement, Relation) else [])):
            if isinstance(expr, Over) and len(expr.loops) == 2 and isinstance(expr.body, Ref):
                found.add(expr.body.name)
            elif product := matrix_product(expr):
                found.add(product[1].name)
    found -= {s.name for s in statements if isinstance(s, Draw) and len(s.block) == 1}
    families = {name: _first_version(name, variables) for name in variables}
    for draw in (s for s in statements if isinstance(s, Draw)):  # bounds have the type of what they bound
        families |= {
            end.name: families[draw.name] for end in draw.bounds if isinstance(end, Ref) and free_counters(end)
        }
    chosen = {families[name] for name in found} - {
        s.name for s in statements if isinstance(s, Draw) and len(s.block) == 1
    }
    return {name for name, v in variables.items() if families[name] in chosen and v.rank >= 2 and not v.integer}


def _first_version(name: str, variables: dict[str, Variable]) -> str:
    earlier = variables[name].starts_from
    return _first_version(earlier, variables) if earlier else name


def type_text(
    sizes: Sequence[str], *, integer: bool, matrix: bool, bounds: Iterable[str] = (), constraint: str = ""
) -> str:
    inner = 0 if integer or not sizes else 2 if matrix else 1
    outer, own = sizes[: len(sizes) - inner], sizes[len(sizes) - inner :]
    base = CONSTRAINED.get(constraint) or ("int" if integer else ("real", "vector", "matrix")[inner])
    limits = f"<{', '.join(bounds)}>" if bounds else ""
    extent = f"[{', '.join(own[:1] if constraint else own)}]" if own else ""
    return (f"array[{', '.join(outer)}] " if outer else "") + base + limits + extent
