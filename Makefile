PYTHON ?= python3
BIN := .venv/bin

# Tools that scripts/install-tools.sh fetched without root.
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: demo test lint bench tools

demo: .venv/installed-dask
	$(BIN)/artchip demo -o out/demo

test: tools
	$(BIN)/python -m pytest -n auto --dist worksteal $(ARGS)

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: tools .venv/installed-bench
	$(BIN)/python -m bench $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

# Each YoWASP tool compiles itself at first use. Doing that here keeps parallel tests from all doing it.
tools: .venv/installed-test
	@sh scripts/install-tools.sh $(BIN)/python
	@for tool in yosys nextpnr-ice40; do $(BIN)/yowasp-$$tool --version >/dev/null || exit; done
