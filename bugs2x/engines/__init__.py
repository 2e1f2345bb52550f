"""Run a program and return its draws under BUGS names."""
