PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
PEERS := .venv-peers/bin
GRF := .venv-grf/bin
RPS := --tasks rps-roshambo-v0 --out runs/rps
MODELS ?= reader recurrent-ppo scout in-context pace meliba liam dron-moe-ppo dron-fc2-ppo
CONDA ?= micromamba

.PHONY: demo test lint pytest test-slow docs test-grf test-cuda soak integrations leaderboard leaderboard-v0 bench tables league-results team-results rps-results poker-results

demo: .venv/.installed
	$(BIN)/agent-zoo train soccer --agent decouple-dual-moe --out runs/demo --resume
	$(BIN)/agent-zoo watch runs/demo --games 3 --out runs/demo/match.gif

test: .venv/.installed-dev
	$(MAKE) --jobs=2 --output-sync lint pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: .venv/.installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not slow"

test-slow: .venv/.installed-dev
	$(BIN)/pytest -q -n 2 -m slow

docs: .venv/.installed-dev
	$(BIN)/mkdocs build --strict

test-grf: .venv-grf/.installed
	$(GRF)/pytest -q tests/football/test_real_engine.py

test-cuda: .venv-cuda/.installed
	.venv-cuda/bin/python tests/device/compile_rules.py

soak: .venv/.installed-dev
	SOAK_STEPS=10000000 $(BIN)/pytest -q -n 2 tests/conformance/test_soak.py

integrations: .venv/.installed-dev .venv-others/.installed .venv-rllib/.installed .venv-benchmarl/.unpinned
	$(BIN)/pytest -qs tests/test_examples.py -k "not with_"
	.venv-others/bin/pytest -qs tests/test_examples.py -k "with_ and not (rllib or benchmarl or cleanrl)"
	.venv-benchmarl/bin/pytest -qs tests/test_examples.py -k "benchmarl or cleanrl"
	.venv-rllib/bin/pytest -qs tests/test_examples.py -k rllib
	.venv-rllib/bin/pytest -q tests/conformance/test_checkers.py tests/conformance/test_trajectories.py

leaderboard: .venv/.installed-dev
	$(BIN)/agent-zoo tune $(MODELS) --tasks core --trials 2 --out benchmarks/results/tuning
	$(BIN)/agent-zoo benchmark $(MODELS) --tasks core --seeds 5 --exploit \
		--tuned benchmarks/results/tuning --out runs/core
	$(BIN)/python -m benchmarks.collect runs/core --into core
	$(BIN)/python -m benchmarks.tasks.core runs/core
	$(BIN)/python -m benchmarks.tables
	$(BIN)/agent-zoo report runs/core

leaderboard-v0: .venv/.installed
	$(BIN)/agent-zoo benchmark dqn dron-moe mappo recurrent-ppo liam bayes scout --out runs/benchmark \
		--tasks soccer-keepers-v0,soccer-duel-v0,quizbowl-buzzers-v0,quizbowl-switch-v0,battle-hunters-v0
	$(BIN)/python -m benchmarks.collect runs/benchmark --into leaderboard
	$(BIN)/python -m benchmarks.tables

bench: .venv/.installed-dev .venv-peers/.installed
	$(BIN)/python -m benchmarks.speed --peers $(PEERS)/python --gfootball $(GRF)/python $(ONLY)
	$(BIN)/python -m benchmarks.tables

tables: .venv/.installed
	$(BIN)/python -m benchmarks.tables

rps-results: .venv/.installed-dev
	$(BIN)/agent-zoo benchmark predictor-bank --steps 8000000 --seeds 1 $(RPS)
	$(BIN)/agent-zoo benchmark predictor-bank --matches 100 --seeds 1 $(RPS)
	$(BIN)/agent-zoo benchmark dqn mappo recurrent-ppo liam scout --matches 100 $(RPS)
	$(BIN)/python -m benchmarks.classic.roshambo
	$(BIN)/python -m benchmarks.collect runs/rps --into classic
	$(BIN)/python -m benchmarks.tables

poker-results: .venv/.installed
	$(BIN)/agent-zoo benchmark dron-moe mappo recurrent-ppo liam bayes scout \
		--tasks kuhn-pace-v0,leduc-archetypes-v0 --out runs/poker
	$(BIN)/python -m benchmarks.classic.poker
	$(BIN)/python -m benchmarks.collect runs/poker --into classic
	$(BIN)/python -m benchmarks.tables

league-results: .venv/.installed
	for seed in 0 1 2; do \
		$(BIN)/agent-zoo league kuhn --seed $$seed --jobs 1 --out runs/leagues/kuhn/seed-$$seed && \
		$(BIN)/agent-zoo league kuhn --rounds 12 --members 1 --fresh --self-play 0 --set ent_coef=0.01 \
			--seed $$seed --jobs 1 --out runs/leagues/kuhn-psro/seed-$$seed && \
		$(BIN)/agent-zoo league soccer --width 9 --height 6 --rounds 2 --seed $$seed --jobs 1 \
			--out runs/leagues/soccer/seed-$$seed || exit; \
	done
	$(BIN)/python -m benchmarks.collect runs/leagues --into leagues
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

# The engine needs a Boost.Python built for this Python. Boost 1.89 dropped a library that it links.
build/gfootball/env:
	$(CONDA) create --yes --prefix $(CURDIR)/$@ --channel conda-forge python=$(PYTHON_VERSION) pip \
		setuptools psutil libboost-devel=1.88 libboost-python-devel sdl2 sdl2_image sdl2_ttf sdl2_gfx \
		libgl-devel libegl-devel libopengl-devel cmake make cxx-compiler

build/gfootball/.built: | build/gfootball/env
	CMAKE_POLICY_VERSION_MINIMUM=3.15 $(CONDA) run --prefix $(CURDIR)/build/gfootball/env \
		pip wheel --no-build-isolation --no-deps --wheel-dir build/gfootball gfootball==2.10.2
	touch $@

.venv-grf/.installed: build/gfootball/.built setup.cfg benchmarks/gfootball.txt
	build/gfootball/env/bin/python -m venv .venv-grf
	$(GRF)/pip install --constraint constraints.txt --requirement benchmarks/gfootball.txt \
		--editable . pytest
	$(GRF)/pip install --no-deps build/gfootball/gfootball-*.whl
	touch $@

.venv-cuda/.installed: setup.cfg
	$(PYTHON) -m venv .venv-cuda
	.venv-cuda/bin/pip install --editable ".[cuda]"
	touch $@

.venv-%/.installed: setup.cfg examples/requirements/%.txt
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install --requirement examples/requirements/$*.txt --editable .
	touch $@

# Their own pins would bring a CUDA torch, the old Gym and an older Python; the examples need none.
.venv-benchmarl/.unpinned: .venv-benchmarl/.installed
	.venv-benchmarl/bin/pip install --no-deps --ignore-requires-python benchmarl==1.5.2 cleanrl==1.2.0
	touch $@

.venv-peers/.installed: setup.cfg benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	$(PEERS)/pip install --requirement benchmarks/peers.txt --editable .
	touch $@
