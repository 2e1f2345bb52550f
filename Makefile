PYTHON ?= python3

.PHONY: install demo test guide docs

install:
	@$(PYTHON) bootstrap.py --dev

demo: install
	.venv/bin/bugs2x compare examples/coins/coins.bug
	.venv/bin/bugs2x compare examples/coins/repairs.bug --monitor number,check
	.venv/bin/bugs2x compare examples/normal/normal.bug --data examples/normal/normal.data.R

# Writes the present output of their commands into the guide and the walk-throughs.
guide: install
	.venv/bin/python tests/test_lab_docs.py

test: install
	.venv/bin/pytest -n 2

docs: install
	.venv/bin/mkdocs build
