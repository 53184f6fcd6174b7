"""The tables of docs/results/leaderboard.md. As a command, it ships each task's best agent.

Usage: python -m benchmarks.tasks.core RUNS, once those are collected. Only RUNS has weights.
"""

import sys
from pathlib import Path

import numpy as np

from agent_zoo.benchmark.entries import FILE_NAME, find_entries, read_entry
from agent_zoo.benchmark.ranking import Ranking, in_percent
from agent_zoo.registry import CORE_SUITE
from agent_zoo.runs.folder import RunFolder
from agent_zoo.runs.over_seeds import with_margin
from agent_zoo.runs.report import markdown_table
from agent_zoo.runs.sources import PRETRAINED
from benchmarks import RESULTS
from benchmarks.collect import ship

_WIDEST = 50  # Points either way. Past that, the seeds say more than their interval.


def _name(ranking, label):
    return ranking.entries[label][0][0].agent


def _ranking(ranking):
    (header, rows), leader = ranking.table(), next(iter(ranking.estimates))
    for row in rows:
        row.append("" if row[0] == leader else in_percent(ranking.improvement(leader, row[0])))
        row[0] = _name(ranking, row[0])
    return markdown_table([*header, f"Beaten by {rows[0][0]}, %"], rows)


def _by_task(ranking, column):
    def cell(scores):
        mean = 100 * scores.mean()
        return with_margin(100 * scores, 0, (mean - _WIDEST, mean + _WIDEST))

    rows = (
        [_name(ranking, label), *map(cell, ranking.scores(label, column))]
        for label in ranking.estimates
    )
    return markdown_table(["Agent", *ranking.suite], rows)


def tables():
    ranking = Ranking(find_entries(RESULTS / "core"))
    yield "core-ranking", _ranking(ranking)
    for column in ("held-out", "train"):
        yield f"core-{column}", _by_task(ranking, column)


def best_entries(groups):
    """Choose by the validation set alone: the best agent's seeds, from its best down."""
    entries = max(groups.values(), key=lambda g: np.mean([e.reward("validation") for e in g]))
    return sorted(entries, key=lambda entry: -entry.reward("validation"))


def ship_best(task, runs):
    """Ship the first of those that has weights, in `runs` or in the package already."""
    files = {(e.key, e.seed): f for f in runs.rglob(FILE_NAME) for e in [read_entry(f)]}
    shipped = RunFolder(PRETRAINED / task / "best").config()
    for entry in best_entries(find_entries(RESULTS / "core" / task)[task]):
        if file := files.get((entry.key, entry.seed)):
            return ship(RunFolder(file.parent), f"{task}/best")
        if (shipped.agent, shipped.seed) == (entry.agent, entry.seed):
            return None
    sys.exit(f"{runs} has no run of {entry.agent}, the best agent on {task}")


if __name__ == "__main__":
    for task in CORE_SUITE:
        ship_best(task, Path(sys.argv[1], task))
