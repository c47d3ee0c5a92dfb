# Each target sets up .venv first, if it has to.

PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: train play test lint bench

train: .venv/core
	$(BIN)/python -m training.selfplay $(ARGS)

play: .venv/core
	$(BIN)/python -m agents.play $(ARGS)

test: .venv/dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench
	$(BIN)/python -m benchmarks.environments

.venv/core: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) torch
	$(INSTALL) --editable .
	touch $@

.venv/dev .venv/bench: .venv/core
	$(INSTALL) --editable '.[$(@F)]'
	touch $@
