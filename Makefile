PYTHON ?= python3
BIN := .venv/bin
KERNEL_TESTS := tests/kernels tests/training/test_against_naive.py tests/model/test_predictor.py \
	tests/model/test_median.py --ignore tests/kernels/test_cache.py

.PHONY: demo test test-bounds lint api benchmark

demo: .venv/has-stumpwise
	$(BIN)/stumpwise demo

test: .venv/has-dev
	$(BIN)/pytest -q -n 2 --dist loadfile

# Kernels do not check their indices, except when compiled like this.
test-bounds: .venv/has-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n 2 --dist loadfile $(KERNEL_TESTS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

api: .venv/has-docs
	$(BIN)/sphinx-build -q -E docs/api build/api
	@echo "Open build/api/index.html"

benchmark: .venv/has-benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-stumpwise: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
