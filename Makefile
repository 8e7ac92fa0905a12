PYTHON ?= python3
BIN := .venv/bin
# More workers than cores, since many tests wait for a process or a deadline.
PYTEST := $(BIN)/pytest -n 4 --dist worksteal
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock

# Start-up time is part of the product, so the tests and the benchmark need cached bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fast lint format bench lock

demo: .venv/.runtime
	@$(BIN)/kanban demo

test: lint
	$(PYTEST)

test-fast: .venv/.dev
	$(PYTEST) -m "not slow"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: .venv/.dev
	$(BIN)/python -m bench $(ROWS)

lock: .venv/.dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/.dev: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable '.[dev,postgres,agent]'
	@touch $@ .venv/.runtime
