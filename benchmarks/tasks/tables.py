"""The tables and curves of docs/benchmark.md and docs/results/leaderboard.md."""

from functools import cache

import numpy as np

from agent_zoo.benchmark.entries import find_entries
from agent_zoo.benchmark.figures import curves
from agent_zoo.benchmark.tables import ranked, score_cell
from agent_zoo.registry import all_tasks
from agent_zoo.runs.report import markdown_table
from benchmarks import RESULTS

SETS = ("train", "held-out")
RELEASED = {name: task for name, task in all_tasks().items() if task.released}
TASKS = [name for name in RELEASED if (RESULTS / "leaderboard" / name).exists()]
_entries = cache(lambda: find_entries(RESULTS / "leaderboard"))


def _tasks():
    def marks(each):
        return f"{each.floor:.2f} to {each.ceiling:.2f}" if each else "none"

    rows = [
        [
            *(name, task.summary, task.match_length, f"{task.steps / 1e6:g}M"),
            *(marks(task.references.get(which)) for which in SETS),
        ]
        for name, task in RELEASED.items()
    ]
    return markdown_table(["Task", "The problem", "Games a match", "Steps", *SETS], rows)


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
