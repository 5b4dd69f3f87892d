PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint types clean

demo: .venv/installed
	$(BIN)/lookwho demo

test: lint types
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow the editable install's mapping of folders, so it reads a tree of links.
types: .venv/installed
	@rm -rf build/typed && mkdir -p build/typed/lookwho
	@ln -s "$(CURDIR)"/app/* "$(CURDIR)/actors" "$(CURDIR)/configs" "$(CURDIR)/core" "$(CURDIR)/hardware" build/typed/lookwho
	$(BIN)/mypy -p lookwho

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

clean:
	rm -rf .venv build *.egg-info
