PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
PINS := pipx run uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --no-annotate

# Every way into the product: the commands, the API, scenarios, each backend, the services, metrics, the report,
# the environments and users' policies.
INTERFACES := \
	tests/bsemu/cli \
	tests/bsemu/api/test_session.py \
	tests/bsemu/api/test_compare.py \
	tests/bsemu/scenario \
	tests/bsemu/inputs \
	tests/bsemu/results \
	tests/bsemu/pages \
	tests/bsemu/transport \
	tests/bsemu/backends/test_imports.py \
	tests/bsemu/backends/test_ray.py \
	tests/bsemu/backends/test_daemons.py \
	tests/bsemu/metrics/test_exporter.py \
	tests/bsemu/rl/test_environments.py::test_gymnasiums_checker \
	tests/bsemu/rl/test_environments.py::test_pettingzoos_tests \
	tests/bs_agent/plugins/test_serialization.py \
	tests/bs_agent/plugins/test_decisions.py::test_a_host_runs_the_text_that_it_was_sent_and_never_stale_code \
	tests/cellplan/test_tables.py

# The same without most of the kernels, which take long to compile.
COMMANDS := \
	tests/bsemu/cli \
	tests/bsemu/scenario \
	tests/bsemu/transport \
	tests/bsemu/backends/test_imports.py \
	tests/bs_agent/plugins/test_serialization.py \
	tests/cellplan/test_tables.py

# Kernels are compiled afresh with bounds checks, so these are tests that reach much code with few policies.
BOUNDS := \
	tests/simclock \
	tests/cellplan \
	tests/bs_agent/host/test_relay.py \
	tests/bs_agent/backhaul \
	"tests/bs_agent/plugins/test_decisions.py::test_compiling_placement_and_checkpoints_change_nothing[calls-perfect]" \
	tests/bs_agent/calls/test_stations.py \
	tests/bs_agent/calls/test_backhaul.py::test_loans_end_during_a_cut_and_blocking_recovers_after_it \
	tests/bs_agent/flows/test_placement.py

.PHONY: demo test test-interfaces test-commands test-bounds test-libraries lint docs results pins

demo: $(VENV)/run.installed
	$(BIN)/bsemu compare

# On another Python: make test PYTHON=python3.14 VENV=.venv-3.14
test: $(VENV)/dev.installed
	$(PYTEST)

test-interfaces: $(VENV)/dev.installed
	$(PYTEST) $(INTERFACES)

test-commands: $(VENV)/dev.installed
	$(PYTEST) $(COMMANDS)

test-bounds: $(VENV)/dev.installed
	NUMBA_BOUNDSCHECK=1 $(PYTEST) $(BOUNDS)

# Other RL libraries on the environments. They take gigabytes, so they get a folder of their own and are not in CI.
test-libraries:
	$(PYTHON) -m venv .venv-libraries
	.venv-libraries/bin/pip install --quiet torch==2.13.0
	.venv-libraries/bin/pip install --quiet --editable '.[rl]' pytest pytest-timeout torchrl supersuit sb3-contrib 'ray[rllib]'
	.venv-libraries/bin/pytest tests/libraries/test_libraries.py

lint: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual's tables of keys, policies and metrics.
docs: $(VENV)/dev.installed
	$(BIN)/python -m docs.reference

# The manual's measured tables and its figure. Those on a site list need one:
# make results SITES=large.csv RADIO_SITES="--small small.csv --large large.csv"
results: $(VENV)/dev.installed
	$(BIN)/bsemu reproduce --out build/reproduction --overwrite
	$(BIN)/python -m benchmarks.published build/reproduction --write
	$(BIN)/python -m benchmarks.blocking --write $(SITES)
	$(BIN)/python -m benchmarks.flows_results --write
	$(BIN)/python -m benchmarks.training --write
	$(BIN)/python -m benchmarks.radio --write $(RADIO_SITES)
	$(BIN)/python -m benchmarks.planning --write $(RADIO_SITES)
	$(BIN)/python -m benchmarks.cell_plans --write
	$(BIN)/python -m benchmarks.no_harm --write
	$(BIN)/python -m benchmarks.backhaul study --write

pins:
	$(PINS) --all-extras --group dev -o requirements/dev.txt
	$(PINS) --constraint requirements/dev.txt -o requirements/run.txt

$(VENV)/%.installed: requirements/%.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 15) else "bsemu needs Python 3.11 to 3.14: make PYTHON=python3.14")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement $< --editable .
	touch $@
