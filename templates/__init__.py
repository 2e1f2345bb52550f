"""Jinja2 layouts and helper functions of the generated programs."""
