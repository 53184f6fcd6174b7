"""Measures a task's floor and ceiling by training, and keeps each run under what made it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import opponent_envs
from agent_zoo.benchmark.scoring import play_matches
from agent_zoo.benchmark.task_records import task_version
from agent_zoo.common.seeds import Purpose, env_seed
from agent_zoo.evaluation.scores import margin
from agent_zoo.registry import Reference, Task, find_task
from agent_zoo.runs import task_sets
from agent_zoo.runs.config import RunConfig, plan
from agent_zoo.runs.fingerprints import agent_digest
from agent_zoo.runs.folder import RunFolder
from agent_zoo.runs.loading import load
from agent_zoo.runs.stored import Stored, key_of
from agent_zoo.runs.sweep import attempt_all, train_or_resume
from opponent_envs.toolkit import NotSolvableError, find

FOLDER = "@references"  # No agent can have this name.
FILE_NAME = "reference.json"
BUDGETS = 2  # A reference run gets this many times an agent's steps.
SEEDS = (2**31, 2**31 + 1)  # Far from any entry's.
TEST_MATCHES = 30  # For each point of a learning curve.
KINDS = ("floor", "ceiling")
# The better seed is chosen on some matches, and measured on those that entries play: on others,
# the luck of which opponents were drawn would shift every score.
_CHOOSING, _MEASURING = (env_seed(Purpose.EVALUATION, 0, part) for part in (1, 0))


class Candidate(Stored):
    """One reference run's results, in the task's measure."""

    for_choosing: float
    results: list[float]  # Of each match.

    @property
    def value(self) -> float:
        return float(np.mean(self.results))


class ReferenceRun(NamedTuple):
    task: str
    which: str
    kind: str
    config: RunConfig
    folder: Path

    @property
    def file(self) -> Path:
        return self.folder / FILE_NAME


def brief_tests(task: Task) -> dict[str, int]:
    """Return a run's own tests, which only draw its curve and choose its way of playing."""
    return {"test_games": min(TEST_MATCHES, task.matches), "final_games": min(200, task.matches)}


def solved(task: Task) -> dict[str, Reference]:
    """Return the reference scores that the task lacks, and that its game can give exactly."""
    setup, found = find(task.game).setup(**task.options | task.test_options), {}
    plain = setup.is_plain and not setup.opposition.changes
    for which in task.opponents.keys() - task.references.keys():
        with suppress(NotSolvableError):
            opponent = task.opponent(which)
            floor = setup.game.best_fixed_value(opponent) if plain else None
            if floor is not None and task.measure == "reward":
                ceiling = sum(r.weight * r.value for r in setup.game.best_responses(opponent))
                found[which] = Reference(floor=round(floor, 10), ceiling=round(ceiling, 10))
    return found


def reference_runs(task: Task, sets: Sequence[str], out: Path) -> list[ReferenceRun]:
    """Plan the runs behind these sets' reference scores, each against the set itself."""
    runs, version = [], task_version(task)
    for which in sets:
        for kind, agent in zip(KINDS, task.reference_agents):
            changes = {"opponent": task_sets.stored(task, which), "steps": BUDGETS * task.steps}
            changes |= {"epochs": 2, **brief_tests(task)}
            config = plan(task.name, agent, None, {"reveal_opponent": kind == "ceiling"}, changes)
            made_by = version, config.model_dump(), agent_digest(agent), opponent_envs.__version__
            folder = out / task.name / FOLDER / f"{which}-{kind}-{key_of(*made_by)}"
            runs += [
                ReferenceRun(
                    task=task.name,
                    which=which,
                    kind=kind,
                    config=config.model_copy(update={"seed": seed}),
                    folder=folder / f"seed-{seed}",
                )
                for seed in SEEDS
            ]
    return runs


def _measure(run: ReferenceRun, device: str) -> Candidate:
    if not RunFolder(run.folder).finished:
        train_or_resume(run.config, run.folder, device)
    task, agent = find_task(run.task), load(run.folder)
    options = {"opponent": task.opponent(run.which), "reveal_opponent": run.kind == "ceiling"}
    choosing, measuring = (
        play_matches(agent, task, task.matches, seed, **options).results.mean(1)
        for seed in (_CHOOSING, _MEASURING)
    )
    found = Candidate(for_choosing=choosing.mean(), results=measuring.round(5).tolist())
    found.write(run.file)
    return found


def measure_missing(
    runs: Sequence[ReferenceRun], jobs: int, device: str
) -> Iterator[tuple[Path, Candidate | str]]:
    """Yield the results of each run that has none yet, or else why it failed."""
    work = {run.folder: partial(_measure, run, device) for run in runs if not run.file.exists()}
    return attempt_all(work, jobs)


def measured(runs: Sequence[ReferenceRun]) -> Mapping[str, Reference]:
    """Return the reference scores of each set whose runs have all ended."""
    references = {}
    for which in dict.fromkeys(run.which for run in runs):
        files = [[r.file for r in runs if (r.which, r.kind) == (which, kind)] for kind in KINDS]
        if all(file.exists() for seeds in files for file in seeds):
            floor, ceiling = (
                max(map(Candidate.read, seeds), key=lambda each: each.for_choosing)
                for seeds in files
            )
            gaps = np.subtract(ceiling.results, floor.results)
            references[which] = Reference(
                floor=floor.value, ceiling=ceiling.value, margin=margin(gaps)
            )
    return references
