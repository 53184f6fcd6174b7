"""Trains many runs, one to a core."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from joblib import Parallel, delayed

from agent_zoo.runs.config import RunConfig
from agent_zoo.runs.folder import Result, RunFolder


def _attempt(config: RunConfig, out: Path, device: str) -> tuple[Path, Result | str]:
    import torch

    from agent_zoo.runs.training import train

    torch.set_num_threads(1)
    try:
        return out, train(config, out, resume=True, device=device)
    except Exception as error:  # One failed run must not stop the rest.
        return out, f"{type(error).__name__}: {error}"


def unfinished(configs: list[RunConfig], out: Path) -> dict[Path, RunConfig]:
    """Place each run under `out`. Raises before any training if one would replace another."""
    runs = {out / config.agent / f"seed-{config.seed}": config for config in configs}
    for path, config in runs.items():
        RunFolder(path).check_free_for(config, resume=True)
    return {path: config for path, config in runs.items() if not RunFolder(path).finished}


def sweep(
    runs: Mapping[Path, RunConfig], jobs: int, device: str
) -> Iterator[tuple[Path, Result | str]]:
    """Yield each run's result, or why it failed, as it ends."""
    attempts = (delayed(_attempt)(config, path, device) for path, config in runs.items())
    yield from Parallel(jobs, return_as="generator_unordered", batch_size=1)(attempts)
