# Needs only Python 3.14 or later. Everything is installed into .venv.
# The version in .python-version comes first, since every dependency has a wheel for it.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs install

demo: install
	$(BIN)/tracegrade demo

install: $(VENV)/.core

test: $(VENV)/.test
	$(BIN)/python -m pytest -q -n auto --dist loadfile

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/sqlfluff lint sql --processes 0
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/generate.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "tracegrade needs Python 3.14 or later. Name one: make PYTHON=/path/to/python")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e .
	@touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[$*]'
	@touch $@ $(VENV)/.core
