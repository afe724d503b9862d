PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
INSTALL = $(BIN)/python -m pip install --quiet --constraint requirements.lock
PLATFORMS = x86_64-manylinux_2_28 aarch64-manylinux_2_28 x86_64-pc-windows-msvc aarch64-apple-darwin x86_64-apple-darwin

.PHONY: demo test lint wheels bench lock redis
.PRECIOUS: $(VENV)/.with-%

demo: $(VENV)/.installed
	$(BIN)/imgsweep run digits --offline --out runs/demo

# Three at a time suit two cores, as the tests of a cluster mostly wait.
test: $(VENV)/.with-test redis
	$(BIN)/python -m pytest -n 3 --dist loadfile $(TESTS)

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Every locked dependency must have a wheel for each platform, so that no user needs a compiler.
wheels: $(VENV)/.with-lint
	for python in 3.11 3.13; do printf -- "--python-version $$python --python-platform %s\n" $(PLATFORMS); done \
	  | MACOSX_DEPLOYMENT_TARGET=13.0 xargs -L 1 -P 10 $(BIN)/uv pip compile --quiet --only-binary :all: \
	    --extra s3 --extra parquet --constraint requirements.lock pyproject.toml >/dev/null

bench: $(VENV)/.with-bench
	$(BIN)/python -m benchmarks $(ARGS)

# Needs uv. Versions stay as they are, unless ARGS=--upgrade.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --all-extras --group build \
	  pyproject.toml --output-file requirements.lock $(ARGS)

$(VENV)/.installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) hatchling editables
	$(INSTALL) --no-build-isolation --editable .
	touch $@

$(VENV)/.with-%: $(VENV)/.installed
	$(INSTALL) --no-build-isolation --editable ".[$*]"
	touch $@

redis:
	@command -v redis-server >/dev/null || { \
	  echo "The tests need redis-server: installing it with the system's package manager."; \
	  if command -v apt-get >/dev/null; then $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq redis-server; \
	  elif command -v dnf >/dev/null; then $(SUDO) dnf install -y redis; \
	  elif command -v brew >/dev/null; then brew install redis; \
	  else echo "Found no apt-get, dnf or brew: please install Redis yourself." >&2; exit 1; fi; }
