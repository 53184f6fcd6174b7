"""Trains runs on a Ray cluster. Their files travel with the tasks, so no disk need be shared."""

import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import opponent_envs
from agent_zoo.common.files import write_atomically
from agent_zoo.registry import load_plugins, plugin_sources
from agent_zoo.runs.config import RunConfig
from agent_zoo.runs.folder import Result, RunFolder
from agent_zoo.runs.provenance import sources
from agent_zoo.runs.sweep import attempt, train_or_resume
from agent_zoo.runs.user_code import Files, files_of, module_of

RETRIES = 3  # Of a run whose worker or node dies.


def _read(folder: RunFolder) -> Files:
    """The config comes first and the result last, since they mark a run as started and as whole."""
    files = (
        *(folder.config_file, *folder.kept_opponents.rglob("[!.]*"), folder.provenance_file),
        *(*folder.pool.glob("*.zip"), folder.metrics_file, folder.weights_file, folder.result_file),
    )
    return {f.relative_to(folder.path).as_posix(): f.read_bytes() for f in files if f.is_file()}


def _write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        if not (file := folder / name).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{name} lies outside the run's folder")
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, content)


def _packed(config: RunConfig, path: Path) -> Files:
    """Return a run's files with its opponents'. A new run leaves no trace here until it is back."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = RunFolder(path if RunFolder(path).started else scratch)
        with folder.claimed(config, resume=True):
            return _read(folder)


def _load_sent(plugins: Mapping[str, Files], scratch: Path) -> None:
    for number, (source, files) in enumerate(plugins.items()):
        _write(root := scratch / str(number), files)
        sys.path.insert(0, str(root))
        load_plugins([root / Path(source).name if source.endswith(".py") else source])


def _on_worker(work: Callable[[], Any], plugins: Mapping[str, Files], version: str) -> Any:
    """Return the outcome of the work, or why it failed."""
    if version != opponent_envs.__version__:
        return f"a worker has opponent-envs {opponent_envs.__version__}, not {version}"
    with tempfile.TemporaryDirectory() as code:

        def run() -> Any:
            _load_sent(plugins, Path(code))
            return work()

        return attempt(Path(code), run)[1]


def _train_here(folder: RunFolder, device: str) -> Result:
    config = folder.config()
    if sources(config) != folder.provenance().sources:
        raise ValueError(
            f"a worker has other code for {folder.provenance().changed_sources(config)}"
        )
    return train_or_resume(config, folder.path, device)


def _train(files: Files, device: str) -> tuple[Files, str | None]:
    """On a worker: return the run's files, and why it failed if it did."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = RunFolder(scratch)
        _write(folder.path, files)
        outcome = attempt(folder.path, partial(_train_here, folder, device))[1]
        failure = outcome if isinstance(outcome, str) else None
        return _read(folder) if folder.trained else {}, failure


def _bring_back(config: RunConfig, path: Path, files: Files, failure: str | None) -> Result | str:
    folder = RunFolder(path)
    if files:
        with folder.locked():
            folder.check_free_for(config, resume=True)
            if not folder.finished:
                _write(path, files)
    return failure or folder.result()


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join a cluster for a while."""
    try:
        import ray
    except ImportError:
        raise ImportError('--ray needs the ray extra: in a clone, pip install ".[ray]"') from None
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with ray.init(
        address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR
    ):
        yield


def attempt_on_ray(
    work: Mapping[Path, Callable[[], Any]], device: str = "cpu"
) -> Iterator[tuple[Path, Any]]:
    """While `connected`, yield each piece of work's outcome, or why it failed, as it ends."""
    import ray

    gpus = int(device.startswith("cuda"))
    if gpus > ray.cluster_resources().get("GPU", 0):
        raise ValueError(f"cannot use the device {device!r}: the cluster has no GPU")
    plugins = {source: files_of(module_of(source)) for source in plugin_sources()}
    # A process can import a plugin only once, so with plugins each run gets a new one.
    limits: dict[str, Any] = {"max_retries": RETRIES, **({"max_calls": 1} if plugins else {})}
    remote = ray.remote(num_cpus=1, num_gpus=gpus, **limits)(_on_worker).remote
    waiting = {remote(each, plugins, opponent_envs.__version__): p for p, each in work.items()}
    while waiting:
        (task,), _ = ray.wait(list(waiting))
        yield attempt(waiting.pop(task), partial(ray.get, task))


def sweep_on_ray(
    runs: Mapping[Path, RunConfig], address: str, device: str
) -> Iterator[tuple[Path, Result | str]]:
    """Yield each run's result, or why it failed, as it ends."""
    with connected(address):
        work = {}
        for path, config in runs.items():
            if isinstance(files := attempt(path, partial(_packed, config, path))[1], str):
                yield path, files
            else:
                work[path] = partial(_train, files, device)
        for path, outcome in attempt_on_ray(work, device):
            if isinstance(outcome, str):
                yield path, outcome
            else:
                yield attempt(path, partial(_bring_back, runs[path], path, *outcome))
