"""Enters agents on tasks: trains those that need it, then scores them all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

import opponent_envs
from agent_zoo.benchmark import folders, references, scoring
from agent_zoo.benchmark.copies import own_copy
from agent_zoo.benchmark.entrants import Entrant
from agent_zoo.benchmark.entries import FILE_NAME, Entry, read_entry
from agent_zoo.benchmark.exploiting import result_against_a_response
from agent_zoo.benchmark.task_records import TaskRecord, task_version
from agent_zoo.benchmark.tuning import as_settings
from agent_zoo.common.releases import releases
from agent_zoo.common.seeds import Purpose, env_seed
from agent_zoo.evaluation.scores import seated
from agent_zoo.evaluation.seats import cannot_sit_right
from agent_zoo.populations.variations import with_variations
from agent_zoo.registry import AGENTS, Task, find_task
from agent_zoo.runs.config import RunConfig, plan
from agent_zoo.runs.failures import describe_failure
from agent_zoo.runs.fingerprints import agent_digest
from agent_zoo.runs.folder import RunFolder
from agent_zoo.runs.loading import load
from agent_zoo.runs.stored import key_of
from agent_zoo.runs.sweep import attempt_all, still_to_train, sweep
from agent_zoo.runs.training import build_model
from opponent_envs.toolkit import MissingExtraError, find

_THE_TASKS_OWN = ("opponent", "env_options", "evaluation_options", "games", "seed")


class Plan(NamedTuple):
    """One agent on one task. It holds only plain values, so that any process can be sent it."""

    task: str
    entrant: Entrant
    origin: folders.Origin
    seeds: Sequence[int]
    steps: int | None  # None for an agent that comes trained.
    settings: dict[str, Any]
    matches: int | None
    config: RunConfig | None  # A zoo agent's, but for the seed.
    trials: int
    tuned: dict[str, float]
    exploit: bool = False  # Whether a response is trained against its first seed.


def check_task(task: Task) -> None:
    """Raise now, and not after the training, if one of its sets cannot be seated."""
    task_version(task)  # First, since seating an opponent may change it.
    for which, opponent in task.opponents.items():
        try:
            seated("random", task.game, 1, **task.options | task.test_options, opponent=opponent)
        except ValueError as error:
            kind = MissingExtraError if isinstance(error, MissingExtraError) else ValueError
            raise kind(f"the {which} set of {task.name}: {error}") from error


def misfit(entrant: Entrant, task: Task) -> str | None:
    """Say why an agent that comes trained cannot play a task."""
    if not entrant.trains:
        agent = own_copy(entrant.agent(task, 0, Path(), {}))
        try:
            seated(agent, task.game, 1, **task.options, opponent=task.opponent("train"))
        except ValueError as error:
            return str(error)
    return None


def cannot_learn(entrant: Entrant, task: Task) -> str | None:
    """Say why a zoo agent cannot be built for a task, as DRON cannot without history features."""
    if entrant.kind == "zoo":
        try:
            build_model(plan(task.name, entrant.source))
        except ValueError as error:
            return str(error)
    return None


def check_settings(names: Iterable[str]) -> None:
    for name in names:
        if name.partition(".")[0] in _THE_TASKS_OWN:
            raise ValueError(f"{name} is the task's, or the command's: --set changes the agents")


def plan_entry(
    entrant: Entrant,
    task: Task,
    seeds: Sequence[int],
    steps: int | None,
    settings: Mapping[str, Any],
    out: Path,
    matches: int | None = None,
    tuned: tuple[int, Mapping[str, float]] = (0, {}),
) -> Plan:
    """Plan an entrant's training. `steps` and `matches` replace the task's, if they are given.

    :param tuned: how many trials a search had, and the values that it chose.
    """
    matches = None if matches == task.matches else matches
    check_settings(settings)
    trials, values = tuned[0], {k: v for k, v in tuned[1].items() if k not in settings}
    budget, config = steps or task.steps if entrant.trains else None, None
    changes = dict(settings) if entrant.trains else {}
    if entrant.kind == "zoo":
        run = {"steps": budget, **references.brief_tests(task)}
        run |= as_settings(values, plan(task.name, entrant.source))
        config = plan(task.name, entrant.source, changes=run | changes)
    elif entrant.kind == "method":
        entrant.check_takes(changes)
    code, of_task = entrant.code_digest(out), task_version(task)
    training = (
        config and config.model_dump(),
        budget,
        changes,
        *filter(None, [matches, trials and f"{trials} trials"]),
    )
    origin = folders.Origin(
        agent=entrant.name,
        source=entrant.source,
        version=key_of(code, training, of_task, opponent_envs.__version__),
        task_version=of_task,
        code=code,
    )
    return Plan(
        task=task.name,
        entrant=entrant,
        origin=origin,
        seeds=seeds if entrant.trains else [0],
        steps=budget,
        settings=changes,
        matches=matches,
        config=config,
        trials=trials,
        tuned=values,
    )


def _score(planned: Plan, seed: int, folder: Path) -> Entry:
    task, origin = find_task(planned.task), planned.origin
    record = TaskRecord.find(task.name, origin.task_version, folder)
    if task_version(task) != origin.task_version:
        raise ValueError(f"{task.name} has changed since this command began: run it again")
    task = task.model_copy(update={"matches": planned.matches or task.matches})
    curve: dict[int, float] = {}

    def test(agent: Any, steps: int) -> None:
        games = env_seed(Purpose.EPOCH_TEST, seed, len(curve))
        opponent = task.opponent("train")
        with torch.random.fork_rng(devices=[]):
            curve[steps] = scoring.mean_reward(
                agent, task, references.TEST_MATCHES, games, opponent=opponent
            )

    given = task.model_copy(update={"steps": planned.steps, "on_report": test})
    agent = planned.entrant.agent(given, seed, folder, planned.settings)
    for epoch in RunFolder(folder).metrics() if planned.config else ():
        curve[epoch.steps] = round(epoch.mean_reward / task.match_length, 5)
    torch.manual_seed(seed)
    if (folder / FILE_NAME).exists():  # All that it lacks is a response.
        return _with_response(read_entry(folder / FILE_NAME), planned, agent, task, folder)
    entry = Entry(
        task=task.name,
        agent=origin.agent,
        source=origin.source,
        seed=seed,
        steps=planned.steps,
        **scoring.measure(agent, task),
        cross_play={},
        curve=sorted(curve.items()),
        version=origin.version,
        code=origin.code,
        task_version=origin.task_version,
        settings=planned.settings,
        matches=planned.matches,
        trials=planned.trials,
        tuned=planned.tuned,
        told=_told(agent, task, planned.config),
        predictions=scoring.predictions_of(agent, task),
        no_cross_play=scoring.no_cross_play(task) or "",
        releases=releases(),
        date=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    entry.save(folder)  # First, so that whatever happens in cross-play loses nothing.
    if seed == planned.seeds[0] and not entry.no_cross_play:
        entry = _with_cross_play(entry, agent, task, folder)
        entry.save(folder)
    if seed == planned.seeds[0] and planned.exploit:
        entry = _with_response(entry, planned, agent, task, folder)
    return entry.on(record)


def _with_response(entry: Entry, planned: Plan, agent: Any, task: Task, folder: Path) -> Entry:
    result = result_against_a_response(agent, task, planned.steps or task.steps)
    entry = entry.model_copy(update={"against_response": result})
    entry.save(folder)
    return entry


def _told(agent: Any, task: Task, config: RunConfig | None) -> list[str] | None:
    if not hasattr(agent, "told"):
        return None
    told, given = list(agent.told), task.opponent("train")
    if config and config.variations:  # A set without scripts gives none.
        met = with_variations(task.game, given, 1, **task.options)
        told += ["scripts"] * (len(met) > (len(given) if isinstance(given, Mapping) else 1))
    return told


def _is_scored(planned: Plan, seed: int, file: Path) -> bool:
    if not (file.exists() and planned.exploit and seed == planned.seeds[0]):
        return file.exists()
    setup = find((task := find_task(planned.task)).game).setup(**task.options)
    return Entry.read(file).against_response is not None or bool(cannot_sit_right(setup))


def _rivals(entry: Entry, own: Path) -> Iterator[tuple[str, Path]]:
    """Yield the first run of each zoo agent that has not met this one, if its code is unchanged."""
    for folder, origin in folders.origins(own.parents[1]):
        if origin.key == entry.key or origin.task_version != entry.task_version:
            continue
        if origin.source.partition("+")[0] in AGENTS and origin.code == agent_digest(origin.source):
            seeds = sorted(folder.glob("seed-*"), key=lambda path: (len(path.name), path.name))
            run = next((path for path in seeds if RunFolder(path).finished), None)
            theirs = run / FILE_NAME if run and (run / FILE_NAME).exists() else None
            if run and not (theirs and entry.key in read_entry(theirs).cross_play):
                yield origin.key, run


def _with_cross_play(entry: Entry, agent: Any, task: Task, folder: Path) -> Entry:
    results, failures = {}, {}
    for key, run in {entry.key: None, **dict(_rivals(entry, folder))}.items():
        try:
            results[key] = scoring.cross_play(agent, load(run) if run else agent, task)
        except Exception as error:
            failures[key] = describe_failure(error)
    return entry.model_copy(update={"cross_play": results, "cross_play_failures": failures})


def _measure_tasks(names: Sequence[str], out: Path, jobs: int, device: str) -> Iterator[Any]:
    runs, solved = {}, {name: references.solved(find_task(name)) for name in names}
    for task in map(find_task, names):
        missing = [k for k in task.opponents if k not in task.references | solved[task.name]]
        runs[task.name] = references.reference_runs(task, missing, out)
    every = [run for each in runs.values() for run in each]
    yield from references.measure_missing(every, jobs, device)
    for name in names:
        record = TaskRecord.of(find_task(name))
        known = {**references.measured(runs[name]), **solved[name], **record.references}
        record.model_copy(update={"references": known}).save(out / name)


def run(plans: Sequence[Plan], out: Path, jobs: int, device: str) -> Iterator[tuple[Path, Any]]:
    """Yield each training's result, each reference's and each new entry, or else why it failed."""
    claimed = [folders.claim(out / each.task, each.origin) for each in plans]
    try:
        waiting = {
            folder / f"seed-{seed}": (each, seed)
            for each, folder in zip(plans, claimed)
            for seed in each.seeds
            if not _is_scored(each, seed, folder / f"seed-{seed}" / FILE_NAME)
        }
        configs = {
            path: each.config.model_copy(update={"seed": seed})
            for path, (each, seed) in waiting.items()
            if each.config and not RunFolder(path).finished
        }
        yield from sweep(still_to_train(configs), jobs, device)
        for path in configs:
            if not RunFolder(path).finished:
                del waiting[path]
        # A task on which every agent has failed is not worth measuring yet.
        left = [each.task for each, at in zip(plans, claimed) if _has_entries(at, waiting)]
        yield from _measure_tasks(list(dict.fromkeys(left)), out, jobs, device)
        yield from attempt_all(
            {at: partial(_score, *each, at) for at, each in waiting.items()}, jobs
        )
    finally:
        for folder in claimed:
            folders.release_if_empty(folder)


def _has_entries(folder: Path, waiting: Mapping[Path, Any]) -> bool:
    return any(path.parent == folder for path in waiting) or any(folder.glob(f"*/{FILE_NAME}"))
