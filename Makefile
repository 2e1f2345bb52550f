PYTHON ?= python3

.PHONY: install demo test

install:
	@$(PYTHON) bootstrap.py

demo: install
	.venv/bin/bugs2x compare examples/coins/coins.bug
	.venv/bin/bugs2x compare examples/coins/repairs.bug --monitor number,check
	.venv/bin/bugs2x compare examples/normal/normal.bug --data examples/normal/normal.data.R

test: install
	.venv/bin/pytest -n 2
