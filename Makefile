PYTHON ?= python3
BIN := .venv/bin
PINS := pipx run uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --no-annotate

.PHONY: demo test lint pins

demo: .venv/run.installed
	$(BIN)/bsemu compare

test: .venv/dev.installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins:
	$(PINS) --all-extras --group dev -o requirements/dev.txt
	$(PINS) --constraint requirements/dev.txt -o requirements/run.txt

.venv/%.installed: requirements/%.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bsemu needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement $< --editable .
	touch $@
