"""What a report needs of a task. A user's is stored with its results, and needs no plugin."""

from pathlib import Path
from typing import Self

from pydantic import Field

from agent_zoo.registry import Measure, Reference, Task, find_task
from agent_zoo.runs.fingerprints import fingerprint, game_digest, set_digest
from agent_zoo.runs.stored import Stored, key_of
from opponent_envs.toolkit import find


def task_version(task: Task) -> str:
    """Digest all that a result on a user's task depends on. A released task has one version: ""."""
    if task.released:
        return ""
    game = find(task.game).setup(**task.options).game
    data = [sorted(path.glob("*")) or path for _, path in game if isinstance(path, Path)]
    groups = (task.options, task.training_aids, task.test_options)
    options = fingerprint([data, *(sorted(group.items()) for group in groups)]).digest()
    sets = {which: set_digest(task, which) for which in task.opponents}
    budget = task.steps, task.matches
    return key_of(task.game, game_digest(task.game), options, sets, task.measure, budget)


class TaskRecord(Stored):
    """One version of a task."""

    name: str
    version: str
    summary: str
    steps: int
    match_length: int = Field(ge=1)
    measure: Measure
    matches: int | None = None
    sets: list[str] = Field(min_length=1)
    references: dict[str, Reference]  # A set lacks one until it has been measured.

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(
            name=task.name,
            version=task_version(task),
            summary=task.summary,
            steps=task.steps,
            match_length=task.match_length,
            measure=task.measure,
            matches=task.matches,
            sets=list(task.opponents),
            references=task.references,
        )

    @classmethod
    def find(cls, name: str, version: str, near: Path) -> Self:
        """Return a released task's record, or the one in or above the folder `near`."""
        if not version:
            return cls.of(find_task(name))
        for folder in (near.resolve(), *near.resolve().parents):
            if (file := folder / _file_name(version)).is_file():
                return cls.read(file)
        raise ValueError(f"no folder above it holds {_file_name(version)}, its task's record")

    def save(self, folder: Path) -> None:
        if self.version:
            self.write(folder / _file_name(self.version))

    def score(self, which: str, reward: float) -> float:
        """Return the share of the gap that a result closes, or NaN where no gap is known."""
        return self.references[which].score(reward) if which in self.references else float("nan")


def _file_name(version: str) -> str:
    return f"task-{version}.json"
