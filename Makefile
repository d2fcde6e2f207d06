# Each target makes the virtual environment that it needs. Choose the interpreter with `make PYTHON=python3.12 ...`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The network needs no GPU. On Linux, PyPI's torch is a CUDA build of several gigabytes; for the small CPU build, set
# PIP_EXTRA_INDEX_URL to PyTorch's CPU index (pip then prefers it).
TORCH ?= torch==2.13.0

.PHONY: demo test lint docs vignettes

demo: $(VENV)/.package
	$(BIN)/rnaseqmht demo

test: $(VENV)/.extra-test
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: $(VENV)/.extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

vignettes: $(VENV)/.extra-docs
	$(BIN)/python vignettes/run.py $(ARGS)

docs: $(VENV)/.extra-docs
	$(BIN)/mkdocs build --strict

$(VENV)/.package: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "$(TORCH)" --editable .
	touch $@

$(VENV)/.extra-%: $(VENV)/.package
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
