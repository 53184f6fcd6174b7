"""Trains many runs, one to a core."""

import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from joblib import Parallel, delayed, effective_n_jobs

from agent_zoo.registry import load_plugins, plugin_sources
from agent_zoo.runs.config import RunConfig
from agent_zoo.runs.failures import describe_failure
from agent_zoo.runs.folder import Result, RunFolder
from agent_zoo.runs.user_code import read_plugins

_MAX_STACKED = 5  # Each has its own replay buffer in memory.
_MAX_STACKED_BATCH = 128  # A larger update is mostly arithmetic, which stacking does not save.


def attempt[Outcome](path: Path, work: Callable[[], Outcome]) -> tuple[Path, Outcome | str]:
    """Return the path with the work's outcome, or with why it failed."""
    import torch

    torch.set_num_threads(1)
    try:
        return path, work()
    except Exception as error:  # One failed run must not stop the rest.
        return path, describe_failure(error)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(1)


def _start_worker(parent: int, directory: Path, plugins: Sequence[str]) -> None:
    # A parent that is killed cannot stop its workers, which would train on and hold their locks.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    os.chdir(directory)
    load_plugins(plugins)
    read_plugins()


def attempt_all[Outcome](
    work: Mapping[Path, Callable[[], Outcome]], jobs: int
) -> Iterator[tuple[Path, Outcome | str]]:
    """Yield each piece of work's outcome, or why it failed, as it ends."""
    read_plugins()
    workers = Parallel(
        jobs,
        return_as="generator_unordered",
        batch_size=1,
        initializer=_start_worker,
        initargs=(os.getpid(), Path.cwd(), plugin_sources()),
    )
    yield from workers(delayed(attempt)(path, each) for path, each in work.items())


def still_to_train(runs: Mapping[Path, RunConfig]) -> dict[Path, RunConfig]:
    """Raises before any training if one run would replace another, or is stale."""
    for path, config in runs.items():
        RunFolder(path).check_free_for(config, resume=True)
        RunFolder(path).check_same_opponents(config)
    return {path: config for path, config in runs.items() if not RunFolder(path).finished}


def train_or_resume(config: RunConfig, out: Path, device: str) -> Result:
    from agent_zoo.runs.training import train

    return train(config, out, resume=True, device=device)


def _stacks(runs: Mapping[Path, RunConfig], jobs: int) -> list[dict[Path, RunConfig]]:
    """Put together the seeds of a DQN whose updates are small, but leave no core idle for it."""
    alike: dict[object, list[Path]] = defaultdict(list)
    for path, config in runs.items():
        small = config.arguments.get("batch_size", _MAX_STACKED_BATCH) <= _MAX_STACKED_BATCH
        stackable = config.algorithm == "OpponentDQN" and small and not config.plays_itself
        alike[config.model_dump_json(exclude={"seed"}) if stackable else path].append(path)
    size = min(_MAX_STACKED, math.ceil(len(runs) / effective_n_jobs(jobs)))
    parts = [(paths, math.ceil(len(paths) / size)) for paths in alike.values()]
    return [{p: runs[p] for p in paths[k::count]} for paths, count in parts for k in range(count)]


def _train_stack(runs: Mapping[Path, RunConfig], device: str) -> dict[Path, Result | str]:
    from agent_zoo.runs.together import train_together

    if len(runs) > 1 and device == "cpu":
        # After a failure, each goes on alone from its checkpoint: only the one at fault fails.
        with suppress(Exception):
            train_together(runs)
    return dict(
        attempt(p, partial(train_or_resume, config, p, device)) for p, config in runs.items()
    )


def sweep(
    runs: Mapping[Path, RunConfig], jobs: int, device: str
) -> Iterator[tuple[Path, Result | str]]:
    stacks = {next(iter(stack)): stack for stack in _stacks(runs, jobs)}
    work = {path: partial(_train_stack, stack, device) for path, stack in stacks.items()}
    for path, outcomes in attempt_all(work, jobs):
        failed = isinstance(outcomes, str)
        yield from (dict.fromkeys(stacks[path], outcomes) if failed else outcomes).items()  # type: ignore[union-attr,misc]
