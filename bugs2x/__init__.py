"""A compiler from BUGS and JAGS to Stan and PyMC."""

from bugs2x.api import check, compare, run, setup, translate, verify
from bugs2x.errors import BadInput, Bugs2xError, Unsupported

__all__ = ["BadInput", "Bugs2xError", "Unsupported", "check", "compare", "run", "setup", "translate", "verify"]
