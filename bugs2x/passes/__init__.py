"""Model to Model."""
