"""Trains several seeds of one DQN in step, so that their networks are updated as one."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from agent_zoo.learners.stacking import Stacker
from agent_zoo.runs.config import RunConfig
from agent_zoo.runs.training import opened


def _rounds(config: RunConfig, out: Path, sharing: int) -> Any:
    """Do all of one run but its updates: yield its model wherever one is due."""
    with opened(config, out, resume=True, device="cpu", sharing=sharing) as (model, learning):
        if learning:
            with closing(model._collecting(**learning)) as rounds:
                yield from (model for _ in rounds)


def train_together(runs: Mapping[Path, RunConfig]) -> None:
    """Train or finish runs that differ only in their seeds, each in its own folder."""
    stacker = Stacker()
    with ExitStack() as held:
        going: list[Iterator[Any]] = [
            held.enter_context(closing(_rounds(config, out, len(runs))))
            for out, config in runs.items()
        ]
        while due := [model for run in going if (model := next(run, None))]:
            stacker.update(due)
