"""A compiler from BUGS and JAGS to Stan and PyMC."""

from typing import Any

from bugs2x.api import check, compare, explain, run, setup, summary, translate, verify
from bugs2x.batching import batch
from bugs2x.errors import BadInput, Bugs2xError, Unsupported

__all__ = [
    "BadInput",
    "Bugs2xError",
    "Unsupported",
    "batch",
    "check",
    "compare",
    "explain",
    "run",
    "setup",
    "summary",
    "translate",
    "verify",
]


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext bugs2x` gives a notebook the cell magic `%%bugs`."""
    from bugs2x.magic import register

    register(shell)
