# Each target sets up .venv first, if it has to.

SHELL = bash
NEW_ENOUGH = -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python3.14; do \
	$$p $(NEW_ENOUGH) && echo $$p && break; done)
BIN = .venv/bin
# The tested versions are those of Linux. Other systems may not have them, torch above all.
PINS = $(if $(filter Linux,$(shell uname)),--constraint constraints.txt)
INSTALL = $(BIN)/python -m pip install --quiet $(PINS)

.PHONY: train play test quick-test lint bench

train: .venv/core
	$(BIN)/python -m training.selfplay $(ARGS)

play: .venv/core
	$(BIN)/python -m agents.play $(ARGS)

test: .venv/dev
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

# The rules, the search, the learner and one tiny run.
quick-test: .venv/dev
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS) \
		tests/stackers_env/test_{rules,checks}.py tests/agents/search/test_{search,arithmetic,plain}.py \
		tests/training/learning/test_arithmetic.py tests/agents/network/test_network.py \
		tests/training/test_lineup.py::test_the_export_has_every_position_in_order

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/bench
	$(BIN)/python -m benchmarks.environments

.venv/core: pyproject.toml constraints.txt
	@$(or $(PYTHON),false) $(NEW_ENOUGH) || \
		{ echo "Stackers needs Python 3.11 or later. Install it, or run: make PYTHON=/path/to/python"; exit 1; }
	$(BIN)/python $(NEW_ENOUGH) || $(PYTHON) -m venv --clear .venv
	$(INSTALL) torch
	$(INSTALL) --editable .
	touch $@

.venv/dev .venv/bench: .venv/core
	$(INSTALL) --editable '.[$(@F)]'
	touch $@
