PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check install --constraint constraints.txt
# Two processes share the cores, so more threads in each would only wait on each other.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup
QUICK := not (slow or vllm or servers or sdks)

.PHONY: demo test test-fast test-slow lint test-vllm test-servers test-sdks docs site constraints

demo: .venv/.local
	$(BIN)/judgehouse demo

test: lint
	$(PYTEST) -m '$(QUICK)'

test-fast: .venv/.dev
	$(BIN)/ruff check
	$(PYTEST) -m '$(QUICK)' tests/heads tests/ingest tests/providers/test_contract.py tests/test_docs.py

test-slow: .venv/.dev
	$(PYTEST) -m slow

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/sqlfluff lint dbt_project/models dbt_project/tests/*.sql

test-vllm: .venv-vllm/.ready
	.venv-vllm/bin/python -m pytest -m vllm tests/vllm tests/ingest/engines/test_contract.py tests/ingest/engines/test_classifiers.py

test-servers: .venv-servers/.ready .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -m servers tests/servers

test-sdks: .venv-sdks/.ready .venv/.dev
	PYTHONPATH=.venv-sdks $(BIN)/pytest -m sdks tests/providers

# Writes the reference pages that are made from the code.
docs: .venv/.dev
	$(BIN)/python -m tests.reference

# A link or an anchor that leads nowhere is an error.
site: .venv/.dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . site

# Pins what .venv holds now.
constraints:
	$(BIN)/python -m pip list --format freeze --exclude judgehouse --exclude pip | sed 's/+cpu$$//' > constraints.txt

.venv/.local: pyproject.toml constraints.txt
	@test -d .venv || $(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' \
		|| { echo "judgehouse needs Python 3.11 to 3.13. Name one, as in: make PYTHON=python3.13"; exit 1; }
	test -d .venv || $(PYTHON) -m venv .venv
	$(PIP) --editable '.[local]'
	touch $@

.venv/.dev: .venv/.local
	$(PIP) --editable '.[local,hf,ray,dev]'
	touch $@

.venv-vllm/.ready: pyproject.toml tests/vllm/setup.sh
	PYTHON=$(PYTHON) sh tests/vllm/setup.sh .venv-vllm
	touch $@

.venv-sdks/.ready: tests/providers/sdks.txt .venv/.dev
	rm -rf .venv-sdks
	$(PIP) --no-deps --target .venv-sdks --requirement $<
	touch $@

.venv-servers/.ready: tests/servers/setup.sh tests/servers/versions.txt
	sh tests/servers/setup.sh .venv-servers
	touch $@
