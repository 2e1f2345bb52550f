"""Syntax and data to a typed Model."""
