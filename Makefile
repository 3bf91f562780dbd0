# Every target sets up what it needs in .venv. DATA is the folder of data sets; see docs/quality.md.
PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: demo test lint docs figures quality speed

demo: .venv/.product
	$(BIN)/partwise demo

# The second run has Numba check every index. It compiles into a cache of its own.
test: .venv/.test
	$(BIN)/pytest
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=.venv/checked-kernels $(BIN)/pytest tests/learner tests/views/test_kernels.py \
		tests/views/test_saving.py --ignore tests/learner/test_real_sets.py

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# A warning, such as of a broken link or anchor, is an error. Only a full build repeats them all.
docs: .venv/.docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs out/manual
	@echo "The manual is in out/manual/index.html"

# Runs the tutorials, and keeps the pictures that they draw.
figures: .venv/.test
	PARTWISE_FIGURES="$(CURDIR)/docs/figures" $(BIN)/pytest tests/test_tutorials.py

quality: .venv/.product
	$(BIN)/python -m benchmarks.quality $(DATA)
	$(BIN)/python -m benchmarks.verdicts $(DATA)
	$(BIN)/python -m benchmarks.streams $(DATA)
	$(BIN)/python -m benchmarks.parts $(DATA)
	$(BIN)/python -m benchmarks.flaws $(DATA)
	$(BIN)/python -m benchmarks.ablation $(DATA)

speed: .venv/.benchmark
	$(BIN)/python -m benchmarks.speed $(DATA)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.test .venv/.docs .venv/.benchmark: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@ .venv/.product
