# Each target makes the virtual environment that it needs. Choose the interpreter with `make PYTHON=python3.12 ...`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The network needs no GPU. On Linux, PyPI's torch is a CUDA build of several gigabytes; for the small CPU build, set
# PIP_EXTRA_INDEX_URL to PyTorch's CPU index (pip then prefers it).
# The bound is the newest release that was tested; an older system gets the newest that has a wheel for it.
TORCH ?= torch<=2.13.0
# Where the newest release of a library has no wheel, take an earlier one rather than compile it.
INSTALL := $(BIN)/pip install --quiet --prefer-binary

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
	$(INSTALL) "$(TORCH)" --editable .
	touch $@

$(VENV)/.extra-%: $(VENV)/.package
	$(INSTALL) --editable ".[$*]"
	touch $@
