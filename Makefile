PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# pip would do this on one core. Some packages ship files that do not compile, which is no matter.
COMPILE := $(BIN)/python -m compileall -qq -j 0 $(VENV)/lib ctl_lightning methods datamodules || true
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: demo quick test lint docs

demo: $(VENV)/.installed
	$(BIN)/ctl-lightning demo

quick: $(VENV)/.installed-dev
	$(PYTEST) -m "not slow"

test: $(VENV)/.installed-dev
	$(PYTEST)

docs: $(VENV)/.installed-dev
	$(BIN)/python docs/commands.py > docs/commands.md
	$(BIN)/zensical build --strict

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	$(COMPILE)
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev]'
	$(COMPILE)
	touch $@ $(VENV)/.installed
