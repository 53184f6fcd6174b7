"""The tables and curves of docs/benchmark.md and docs/results/first-tasks.md."""

from functools import cache

import numpy as np

from agent_zoo.benchmark.entries import find_entries
from agent_zoo.benchmark.figures import curves
from agent_zoo.benchmark.tables import ranked, score_cell
from agent_zoo.registry import CORE_SUITE, all_tasks
from agent_zoo.runs.report import markdown_table
from benchmarks import RESULTS
from opponent_envs.toolkit import RIGHT, find

SETS = ("train", "held-out")
RELEASED = {name: task for name, task in all_tasks().items() if task.released}
TASKS = [name for name in RELEASED if (RESULTS / "leaderboard" / name).exists()]
_entries = cache(lambda: find_entries(RESULTS / "leaderboard"))


def _tasks():
    def cell(task, which):
        if not (marks := task.references.get(which)):
            return "none"
        count = len(
            find(task.game)
            .setup(**task.options, opponent=task.opponent(which))
            .batch(1)
            .seats[RIGHT]
            .members
        )
        bayesian = "" if marks.attainable is None else f" ({marks.score(marks.attainable):.0%})"
        return f"{count}: {marks.floor:.2f} to {marks.ceiling:.2f}{bayesian}"

    sets, tasks = (
        ("train", "held-out", "new-kinds"),
        map(RELEASED.get, dict.fromkeys([*CORE_SUITE, *RELEASED])),
    )
    rows = [
        [
            t.name,
            t.summary,
            t.match_length,
            f"{t.steps / 1e6:g}M",
            *(cell(t, each) for each in sets),
        ]
        for t in tasks
    ]
    return markdown_table(["Task", "The problem", "Games a match", "Steps", *sets], rows)


def _leaderboard(which):
    def cell(entries):
        result = np.mean([entry.reward(which) for entry in entries])
        return f"{score_cell(entries, which)}; {result:.2f}"

    by_task = [_entries()[name] for name in TASKS]
    rows = [[agent, *(cell(groups[agent]) for groups in by_task)] for agent in ranked(by_task[1])]
    return markdown_table(["Agent", *TASKS], rows)


def tables():
    yield "benchmark-tasks", _tasks()
    for which in SETS:
        yield f"leaderboard-{which}", _leaderboard(which)


def figures():
    name = "soccer-keepers-v0"
    yield "leaderboard-keepers", curves(_entries()[name])
