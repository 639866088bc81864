PYTHON ?= python3
BIN := .venv/bin
export POCKETLINE_USER_PATH := $(PATH)
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run test lint setup

run: setup
	$(BIN)/python -m pipeline.commands.quickstart

test: setup
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

lint: setup
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports --no-cache

# The stamp holds this folder's path, as a virtual environment does not survive a move or a copy.
setup:
	@if [ "$$(cat .venv/stamp 2>/dev/null)" != "$$(pwd; cksum pyproject.toml constraints.txt)" ]; then \
	  set -e; \
	  [ "$$(head -n 1 .venv/stamp 2>/dev/null)" = "$$(pwd)" ] || rm -rf .venv; \
	  [ -d .venv ] || $(PYTHON) -m venv .venv; \
	  $(BIN)/python -m pip install --quiet --constraint constraints.txt uv; \
	  $(BIN)/python -m uv pip install --quiet --python $(BIN)/python --compile-bytecode \
	    --constraint constraints.txt --editable '.[dev]'; \
	  (pwd; cksum pyproject.toml constraints.txt) > .venv/stamp; \
	fi
