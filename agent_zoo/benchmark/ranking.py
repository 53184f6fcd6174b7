"""One ranking of the agents over all of a folder's tasks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from agent_zoo.benchmark.entries import Entry, Groups, label_of
from agent_zoo.benchmark.statistics import (
    Estimate,
    bootstrapped,
    interquartile_mean,
    probability_of_improvement,
)
from agent_zoo.common.names import distinct
from agent_zoo.registry import CORE_SUITE

# Each column's sets. A run's score there is its mean over those that its task has.
COLUMNS = {
    "held-out": ("held-out", "new-kinds"),
    "new members": ("held-out",),
    "new kinds": ("new-kinds",),
    "train": ("train",),
}


def told(entries: Sequence[Entry]) -> str:
    """Say what any of these runs was shown in training, beyond its own observations."""
    if any(entry.told is None for entry in entries):
        return "not stated"
    return ", ".join(sorted({word for each in entries for word in each.told or ()})) or "nothing"


def _run_scores(entries: Sequence[Entry], sets: Sequence[str]) -> np.ndarray | None:
    marks = entries[0].record.references
    scored = [which for which in sets if which in marks and marks[which].has_gap]
    return np.mean([[e.score(which) for e in entries] for which in scored], 0) if scored else None


def _by_agent(tasks: Mapping[str, Groups]) -> dict[str, dict[str, list[Entry]]]:
    """Join the tasks' rows that come from one command, and name each such agent."""
    found: dict[tuple[Any, ...], dict[str, list[Entry]]] = defaultdict(dict)
    for heading, groups in tasks.items():
        for label, entries in groups.items():
            if _run_scores(entries, (first := entries[0]).record.sets) is not None:
                made_by = first.agent, first.source, first.code, first.release, first.trials
                steps = None if first.steps == first.record.steps else first.steps or 0
                key: tuple[Any, ...] = *made_by, repr(sorted(first.settings.items()))
                # Format 1 does not say what sets two of its rows apart.
                key += (label,) * (heading in found.get((key, steps, first.matches), ()))
                found[key, steps, first.matches][heading] = entries
    labels = [label_of(next(iter(each.values()))[0]) for each in found.values()]
    # Where a task's own budget is the one that --steps asked for, its row serves both.
    for (key, steps, matches), each in list(found.items()):
        for (other, *_), rows in found.items():
            for heading, (first, *_) in rows.items() if other == key else ():
                own = first.record
                alike = first.steps == (own.steps if steps is None else steps or None)
                if alike and (first.matches or own.matches) == (matches or own.matches):
                    each.setdefault(heading, rows[heading])
    return dict(zip(distinct(labels), found.values()))


class Ranking:
    """Over the core suite if an agent has all of it, or else over the most tasks that one has.

    Only agents that have every one of those tasks are ranked.
    """

    def __init__(self, tasks: Mapping[str, Groups]) -> None:
        played = _by_agent(tasks)
        has_core = any(each.keys() >= set(CORE_SUITE) for each in played.values())
        self.suite = list(CORE_SUITE if has_core else max(played.values(), key=len, default=()))
        lacks = {label: [t for t in self.suite if t not in each] for label, each in played.items()}
        self.lacking = {label: missing for label, missing in lacks.items() if missing}
        self.entries = {
            label: [each[task] for task in self.suite]
            for label, each in played.items()
            if label not in self.lacking
        }

    def scores(self, label: str, column: str) -> list[np.ndarray]:
        """Return each seed's score on each task that has the column."""
        found = (_run_scores(entries, COLUMNS[column]) for entries in self.entries[label])
        return [each for each in found if each is not None]

    @cached_property
    def columns(self) -> list[str]:
        """Those that some task has. The first decides the order."""
        found = [c for c in COLUMNS if any(self.scores(label, c) for label in self.entries)]
        return found if "new kinds" in found else [c for c in found if c != "new members"]

    @cached_property
    def estimates(self) -> dict[str, dict[str, Estimate]]:
        """Each agent's interquartile mean in each column, from the best agent down."""
        rows = {
            label: {
                c: bootstrapped(interquartile_mean, self.scores(label, c)) for c in self.columns
            }
            for label in (self.entries if self.columns else ())
        }
        return dict(sorted(rows.items(), key=lambda row: -row[1][self.columns[0]].value))

    def improvement(self, label: str, other: str) -> Estimate:
        both = (self.scores(each, self.columns[0]) for each in (label, other))
        return Estimate(*np.clip(bootstrapped(probability_of_improvement, *both), 0, 1))

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Return the header and the rows, in percent of the gap."""
        header = ["Agent", *self.columns, "Worst task", "Seeds", "Trials", "Told in training"]
        rows = []
        for label, estimates in self.estimates.items():
            runs = [entry for entries in self.entries[label] for entry in entries]
            worst = min(each.mean() for each in self.scores(label, self.columns[0]))
            seeds = sorted({len(entries) for entries in self.entries[label]})
            rows.append(
                [
                    *(label, *map(in_percent, estimates.values()), f"{100 * worst:z.0f}"),
                    " to ".join(map(str, dict.fromkeys([seeds[0], seeds[-1]]))),
                    *(str(max(entry.trials for entry in runs)), told(runs)),
                ]
            )
        return header, rows

    @cached_property
    def improvement_table(self) -> tuple[list[str], list[list[str]]]:
        """Return the chance, in percent, that the row's run beats the column's."""
        labels = list(self.estimates)
        return ["Agent", *labels], [
            [a, *("-" if a == b else in_percent(self.improvement(a, b)) for b in labels)]
            for a in labels
        ]


def in_percent(estimate: Estimate) -> str:
    value, low, high = (f"{100 * each:z.0f}" for each in estimate)
    return value if np.isnan(estimate.low) else f"{value} [{low}, {high}]"
