PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers/bin

.PHONY: demo test bench tables team-results

demo: .venv/.installed
	$(BIN)/agent-zoo train soccer --agent decouple-dual-moe --out runs/demo --resume
	$(BIN)/agent-zoo watch runs/demo --games 3 --out runs/demo/match.gif

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2

bench: .venv/.installed .venv-peers/.installed
	$(BIN)/python -m benchmarks.speed --peers $(PEERS)/python $(ONLY)
	$(BIN)/python -m benchmarks.tables

tables: .venv/.installed
	$(BIN)/python -m benchmarks.tables

team-results: .venv/.installed
	$(BIN)/python -m benchmarks.teams.sweeps runs/teams $(TASKS)
	$(BIN)/python -m benchmarks.collect runs/teams --into teams
	$(BIN)/python -m benchmarks.tables

.venv/.installed: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	touch $@

.venv-peers/.installed: setup.cfg benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	$(PEERS)/pip install --requirement benchmarks/peers.txt --editable .
	touch $@
