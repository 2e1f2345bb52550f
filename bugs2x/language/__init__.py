"""What BUGS means: its distributions, functions and dialects."""
