PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

SUITES := $(patsubst tests/suites/%/,test-%,$(sort $(dir $(wildcard tests/suites/*/test_*.py))))
# Each test's time goes into build/test-times, and the slowest are printed.
PYTEST = $(BIN)/pytest --durations=10 --junitxml=build/test-times/$@.xml

.PHONY: setup docs manual goldens demo lint test test-validators test-gate test-all $(SUITES) requirements

setup: .venv/.ready

# uv installs in seconds what takes pip minutes. It is given the mirror and the certificates
# that pip is configured with.
UV = UV_DEFAULT_INDEX="$${UV_DEFAULT_INDEX:-$${PIP_INDEX_URL:-$$($(BIN)/pip config get global.index-url 2>/dev/null)}}"; \
	if [ -n "$$UV_DEFAULT_INDEX" ]; then export UV_DEFAULT_INDEX; else unset UV_DEFAULT_INDEX; fi; \
	VIRTUAL_ENV=.venv UV_SYSTEM_CERTS=1 $(BIN)/uv

.venv/.ready: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Rackwright needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	@echo "Installing Rackwright and its Python dependencies into .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
	@$(UV) pip install --quiet --compile-bytecode --requirement requirements.lock --editable .
	@$(BIN)/python -m compileall -q src
	@touch $@

demo: setup
	@$(BIN)/rackwright lab demo

docs: setup
	$(BIN)/python docs/reference/generate.py
	RACKWRIGHT_UPDATE_GOLDENS=1 $(BIN)/pytest -q tests/test_manual.py

# Open build/manual/index.html.
manual: setup
	$(BIN)/mkdocs build --strict

goldens: setup
	rm -rf tests/golden/examples tests/golden/errors/*.txt
	RACKWRIGHT_UPDATE_GOLDENS=1 $(BIN)/pytest -q tests/golden

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	PYTHONWARNINGS=ignore $(BIN)/ansible-lint -q --offline playbooks roles

test: lint manual
	$(PYTEST) --numprocesses auto --maxprocesses 8 --dist worksteal

test-validators test-gate: setup
	$(PYTEST) tests/$(@:test-%=%)

$(SUITES): setup
	$(PYTEST) tests/suites/$(@:test-%=%)

# One after another, since there is one lab. A suite that fails does not stop the next.
test-all:
	@$(MAKE) --no-print-directory --jobs=1 --keep-going test test-validators test-gate $(SUITES)

requirements: setup
	@$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements.lock
