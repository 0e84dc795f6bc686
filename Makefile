PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test drill lint lock lowest

run: .venv/.installed
	$(BIN)/easerve demo

test: .venv/.installed-dev
	$(BIN)/pytest

drill: .venv/.installed-dev
	DRILL=full $(BIN)/pytest tests/drills --capture=no --quiet

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: # needs uv
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate pyproject.toml --output-file constraints.txt

lowest: # needs uv
	uv venv --quiet --clear --python $(PYTHON) .venv-lowest
	uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable '.[dask,postgres,s3]'
	uv pip freeze --quiet --python .venv-lowest --exclude-editable > .venv-lowest/lowest.txt
	uv pip install --quiet --python .venv-lowest --constraint .venv-lowest/lowest.txt --editable '.[dev]'
	.venv-lowest/bin/pytest

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.installed
