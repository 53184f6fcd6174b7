"""What a benchmark stores, a benchmark.json for each task, agent and seed, and how they group."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, PrivateAttr

from agent_zoo.benchmark.task_records import TaskRecord
from agent_zoo.common.releases import PACKAGE
from agent_zoo.evaluation.predictions import Accuracy
from agent_zoo.runs.stored import Stored, key_of

FILE_NAME = "benchmark.json"
SWITCH_OFFSETS = range(-3, 7)  # In games. The new type's first is 0.


class Entry(Stored):
    """One seed's results. Format 1 lacks the fields that have defaults."""

    FORMAT: ClassVar[int] = 2

    task: str
    agent: str
    source: str  # What the command was given.
    seed: int
    steps: int | None  # The training budget, or None for an agent that came trained.
    by_game: dict[str, list[float]]  # For each set of opponents, the mean result of each game.
    around_switch: list[float | None]
    gates: dict[str, list[float]]
    # By the other agent's key: this one's reward from the left seat, and minus the other's.
    cross_play: dict[str, tuple[float, float]]
    cross_play_failures: dict[str, str] = Field(default_factory=dict)
    # Where the measure is "aggregate": for each set, the mean reward against each member.
    by_opponent: dict[str, dict[str, float]] = Field(default_factory=dict)
    matches: int | None = None  # What --matches was given.
    curve: list[tuple[int, float]] = Field(default_factory=list)  # Steps, and reward a game.
    version: str = ""  # A digest of the agent's code or weights, its settings and the release.
    code: str = ""  # A digest of the code or weights alone, which is the same on every task.
    task_version: str = Field("", pattern="^[0-9a-f]*$")
    settings: dict[str, Any] = Field(default_factory=dict)  # What --set was given.
    trials: int = 0  # Of the search that chose `tuned`.
    tuned: dict[str, float] = Field(default_factory=dict)
    told: list[str] | None = None  # What training showed it, if the agent says.
    # For each set, and for its "action" or its "type".
    predictions: dict[str, dict[str, Accuracy]] = Field(default_factory=dict)
    against_response: float | None = None  # With --exploit, for the first seed.
    no_cross_play: str = ""  # Why the task has none.
    releases: dict[str, str] = Field(default_factory=dict)
    date: str = ""

    _record: TaskRecord = PrivateAttr()

    def on(self, record: TaskRecord) -> Self:
        """Check the entry against its task's record, from which its scores then come."""
        games, sets = record.match_length, record.sets
        if {which: len(row) for which, row in self.by_game.items()} != dict.fromkeys(sets, games):
            raise ValueError(f"by_game needs {games} results for each of {' and '.join(sets)}")
        if len(self.around_switch) != len(SWITCH_OFFSETS):
            raise ValueError(f"around_switch needs {len(SWITCH_OFFSETS)} results")
        if record.measure == "aggregate" and not all(map(self.by_opponent.get, sets)):
            raise ValueError(f"by_opponent needs results for each of {' and '.join(sets)}")
        self._record = record
        return self

    @property
    def record(self) -> TaskRecord:
        return self._record

    @property
    def key(self) -> str:
        """Name what was entered, as the others' `cross_play` does."""
        return entry_key(self.agent, self.version)

    @property
    def release(self) -> str:
        return self.releases.get(PACKAGE, "unrecorded")

    def mean_result(self, which: str) -> float:
        return float(np.mean(self.by_game[which]))

    def exploitability(self, which: str) -> float:
        """Return the most that one member of the set earns against the agent."""
        return -min(self.by_opponent[which].values())

    def reward(self, which: str) -> float:
        """Return the result in the task's measure."""
        aggregates = self.record.measure == "aggregate"
        return self.mean_result(which) - (self.exploitability(which) if aggregates else 0)

    def score(self, which: str) -> float:
        return self.record.score(which, self.reward(which))

    def save(self, folder: Path) -> None:
        self.write(folder / FILE_NAME)


Groups = dict[str, list[Entry]]  # One task's entries, by label.


def entry_key(agent: str, version: str) -> str:
    return f"{agent}@{version}" if version else agent


def read_entry(file: Path) -> Entry:
    entry = Entry.read(file)
    try:
        return entry.on(TaskRecord.find(entry.task, entry.task_version, file.parent))
    except ValueError as error:
        raise ValueError(f"cannot read {file}: {error}") from None


def _identity(entry: Entry) -> str:
    """Format 1 has no version: its trained agents are told apart by their results."""
    results = None if entry.steps else entry.by_game
    return entry.version or key_of(entry.source, entry.steps, results)


def _notes_of(entry: Entry) -> list[str]:
    settings = [f"{name}={json.dumps(value)}" for name, value in sorted(entry.settings.items())]
    settings += [f"{entry.matches:,} matches"] if entry.matches else []
    settings += ["tuned"] if entry.trials else []
    if entry.steps == entry.record.steps:
        return settings
    return [f"{entry.steps:,} steps" if entry.steps else "came trained", *settings]


def label_of(entry: Entry, *marks: str) -> str:
    """Name an entry's agent, with its settings, and its budget unless that is the task's."""
    notes = ", ".join([*_notes_of(entry), *marks])
    return f"{entry.agent} ({notes})" if notes else entry.agent


_DISTINCTIONS: tuple[Callable[[Entry], str], ...] = (
    lambda entry: entry.source,
    lambda entry: f"{entry.trials} trials",
    lambda entry: f"release {entry.release}",
    lambda entry: f"version {_identity(entry)}",
)


def _labelled(groups: Sequence[list[Entry]]) -> Groups:
    """Name each group, with whatever sets it apart."""
    notes: list[list[str]] = [[] for _ in groups]

    def labels() -> list[str]:
        return [label_of(group[0], *each) for group, each in zip(groups, notes)]

    for distinction in _DISTINCTIONS:
        marks = [(label, distinction(group[0])) for label, group in zip(labels(), groups)]
        for (label, mark), each in zip(marks, notes):
            if any(other == label and its != mark for other, its in marks):
                each.append(mark)
    return dict(zip(labels(), groups))


def find_entries(root: Path) -> dict[str, Groups]:
    """Return the entries under a folder by task and label. A label holds seeds of one thing."""
    found: dict[tuple[str, str], dict[tuple[str, str], list[Entry]]] = defaultdict(dict)
    for entry in map(read_entry, sorted(root.rglob(FILE_NAME))):
        groups = found[entry.task, entry.task_version]
        group = groups.setdefault((entry.agent, _identity(entry)), [])
        if group and entry.steps is None:
            continue  # An agent that came trained is one seed, however often it is entered.
        if any(other.seed == entry.seed for other in group):
            raise ValueError(f"{root} holds one seed of {entry.agent} twice, which skews intervals")
        group.append(entry)
        group.sort(key=lambda each: each.seed)
    names, tasks = [name for name, _ in found], {}
    for (name, version), groups in found.items():
        # Folders that were put together may each have measured the task: all rows get one scale.
        entries = [entry for group in groups.values() for entry in group]
        record = max(entries, key=lambda entry: (len(entry.record.references), entry.date)).record
        for entry in entries:
            entry.on(record)
        heading = f"{name} (version {version})" if names.count(name) > 1 else name
        tasks[heading] = _labelled(list(groups.values()))
    return tasks
