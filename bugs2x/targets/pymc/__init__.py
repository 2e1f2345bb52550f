"""PyMC modules."""
