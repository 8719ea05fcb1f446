PYTHON ?= python3
VENV ?= .venv
# Dependency groups of pyproject.toml, and the tests to run. CI widens both.
WITH ?= test
TESTS ?= not data and not peer and not engine and not anndata

BIN = $(VENV)/bin

.PHONY: setup demo test lint

setup: $(BIN)/uv
	@$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable . $(WITH:%=--group %)

demo: WITH =
demo: setup
	@mkdir -p demo
	@$(BIN)/python -c "import polars, sklearn.datasets; wine = sklearn.datasets.load_wine(); \
		polars.DataFrame(wine.data, wine.feature_names, orient='row').write_csv('demo/wine.csv')"
	$(BIN)/clusterwhy explain demo/wine.csv -o demo/report.html --save demo/rules.json

test: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup --quiet -m "$(TESTS)"

lint: WITH += lint
lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
