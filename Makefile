PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

FUZZ_TESTS := tests/container/test_fuzz_streams.py tests/models/test_nonsense_planes.py \
	tests/models/test_round_trips.py tests/payload/test_table_nonsense.py \
	tests/models/lane tests/models/test_linear_residuals.py tests/payload/test_narrow_integers.py \
	tests/models/test_symbols.py tests/search/test_copies.py \
	tests/models/test_bytewise.py tests/compiler/test_transposing.py tests/golden/test_golden_files.py

.PHONY: demo test fuzz lint check-constants check-releases bench bench-theory

demo: $(VENV)/.base
	$(BIN)/python -m bench.demo

test: $(VENV)/.dev
	$(BIN)/python -m pytest -q -n auto

fuzz: $(VENV)/.dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest -q -n auto $(FUZZ_TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

check-constants: $(VENV)/.dev
	$(BIN)/python -m tests.golden.change_constants $(NAMES)

check-releases: $(VENV)/.bench
	$(BIN)/python -m corpora.build build/corpus
	$(BIN)/python -m tests.releases.check build/corpus $(FOLDERS)

bench: $(VENV)/.bench
	$(BIN)/python -m bench.compare --figure docs/figures/ratio-speed.png

bench-theory: $(VENV)/.bench
	$(BIN)/python -m bench.theory

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
