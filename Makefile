PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint wheel bench constraints

demo: .venv/.demo  ## A small sweep, ending in a table and a report
	$(BIN)/sealegs run --matrix examples/demo.yaml

test: .venv/.dev  ## The test suite, on every core
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses auto --dist worksteal --quiet

lint: .venv/.dev  ## Style, types and the layers and cycles of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/import_cycles.py

wheel: .venv/.dev  ## Build the wheel, and try it outside the checkout with the newest dependencies
	$(BIN)/python .ci/try_wheel.py

bench: .venv/.dev  ## Speed beside the peers, which get environments of their own in .peers/
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/di_engine.py speed

constraints: .venv/.dev  ## Pin what .venv holds
	{ head -n 1 constraints.txt; $(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//'; } > .pins
	mv .pins constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip

.venv/.demo: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[gymnax]"
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev]"
	touch $@ .venv/.demo
