PYTHON ?= python3
BIN := .venv/bin
# A command to run Ray under, such as a network sandbox.
SANDBOX ?=

.PHONY: install run test test-ray test-autoscaler test-core test-faults test-all gpu-check lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test,benchmark]'
	$(BIN)/python -c 'from lsum_core.models.hub import fetch; fetch("facebook/bart-base")'
	$(BIN)/python -c 'from lsum_core.checks import settings as s; s.find_entailment(s.ENTAILMENT_MODEL)'
	touch $@

run: install
	$(SANDBOX) $(BIN)/lsum run demo --out runs/demo

# With --jobs 2, the core's tests fill the time in which Ray's wait for a worker to start.
test: test-ray test-core

FROM_ZERO := tests/cluster/test_from_zero_workers.py
NO_RAY := tests/core tests/test_wheel.py tests/cluster/test_manifests.py \
	$(addprefix tests/jobs/,data recipes report cli/test_rate.py)
SHARED_RAY := --ignore tests/faults --ignore $(FROM_ZERO)

test-ray: install
	$(SANDBOX) $(BIN)/pytest $(SHARED_RAY) $(addprefix --ignore ,$(NO_RAY)) -m 'not slow'

test-core: install
	OMP_NUM_THREADS=1 nice -n 19 $(SANDBOX) $(BIN)/pytest $(NO_RAY) -m 'not slow'

# The main job, on a cluster that starts with no worker.
test-autoscaler: install
	$(SANDBOX) $(BIN)/pytest $(FROM_ZERO) -m 'not slow'

# The fault tests run apart, since they add nodes to their cluster.
test-faults: install
	$(SANDBOX) $(BIN)/pytest tests/faults

test-all: test test-autoscaler test-faults
	$(SANDBOX) $(BIN)/pytest $(SHARED_RAY) -m slow
	$(SANDBOX) $(BIN)/pytest $(FROM_ZERO) -m slow

gpu-check: install
	$(SANDBOX) $(BIN)/python benchmarks/gpu_check.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
