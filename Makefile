PYTHON ?= python3
BIN := .venv/bin
# Many container images forbid bytecode, and each process that a test starts would compile its imports again.
# Two processes: on two cores, a third starves the tests that look for races.
PYTEST := env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest --numprocesses 2 --dist loadfile
RUNNABLE := .venv/runnable
READY := .venv/ready

.PHONY: run test test-thorough test-postgresql lint benchmark

run: $(RUNNABLE)
	@exec $(BIN)/opmatrix up $(ARGS)

test: $(READY)
	$(PYTEST) -m "not thorough" $(ARGS)

# In the files' own order: by number of tests, the longest would start last.
test-thorough: $(READY)
	$(PYTEST) --no-loadscope-reorder -m thorough $(ARGS)

test-postgresql: $(READY)
	$(BIN)/python -m tests.services $(PYTEST) tests/server $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings=tests.settings

benchmark: $(READY)
	$(BIN)/python benchmarks/conformance_speed.py
	$(BIN)/python -m benchmarks.runner_against_release
	$(BIN)/python -m benchmarks.first_start
	$(BIN)/python -m benchmarks.suites_against_release
	$(BIN)/python -m benchmarks.kernel_speed
	$(BIN)/python -m benchmarks.sweep_speed
	$(BIN)/python -m benchmarks.explore_speed
	$(BIN)/python -m benchmarks.opinfo_speed
	$(BIN)/python -m benchmarks.upload_speed
	$(BIN)/python -m benchmarks.fault_speed
	$(BIN)/python -m benchmarks.known_issue_speed
	$(BIN)/python -m benchmarks.timing_accuracy
	$(BIN)/python -m benchmarks.model_scale
	$(BIN)/python -m benchmarks.scale

$(RUNNABLE): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --requirement requirements.txt
	$(BIN)/pip install --no-deps --editable .
	touch $@

$(READY): $(RUNNABLE) requirements-dev.txt
	$(BIN)/pip install --constraint requirements.txt --requirement requirements-dev.txt
	touch $@
