"""A task's scores as the cells of a table, for the terminal and for the page."""

import math
from collections.abc import Sequence

import numpy as np

from agent_zoo.benchmark.entries import Entry, Groups
from agent_zoo.benchmark.task_records import TaskRecord
from agent_zoo.runs.over_seeds import with_margin

_FEW_SEEDS = 5
_PARTS = {"return": Entry.mean_result, "exploitability": Entry.exploitability}  # Of an aggregate.


def record_of(groups: Groups) -> TaskRecord:
    return next(iter(groups.values()))[0].record


def ranked(groups: Groups) -> Groups:
    return dict(sorted(groups.items(), key=lambda g: -np.mean([e.reward("train") for e in g[1]])))


def _bounds(entries: Sequence[Entry], which: str) -> tuple[float, float]:
    """Return where an interval of results must lie to say anything.

    That is within a share's range and, if the seeds are few enough to show, no wider than the gap.
    """
    record = entries[0].record
    low, high = (0, 1) if record.measure == "wins" else (-math.inf, math.inf)
    if (marks := record.references.get(which)) and marks.has_gap and len(entries) <= _FEW_SEEDS:
        mean = float(np.mean([entry.reward(which) for entry in entries]))
        half = (marks.ceiling - marks.floor) / 2
        return max(low, mean - half), min(high, mean + half)
    return low, high


def _digits(record: TaskRecord) -> int:
    """Two decimals would show nothing of a gap as small as Kuhn poker's."""
    gaps = (each.ceiling - each.floor for each in record.references.values() if each.has_gap)
    return 2 if min(gaps, default=1) >= 0.1 else 4


def result_cell(entries: Sequence[Entry], which: str) -> str:
    results = [entry.reward(which) for entry in entries]
    return with_margin(results, _digits(entries[0].record), _bounds(entries, which))


def score_cell(entries: Sequence[Entry], which: str) -> str:
    record = entries[0].record
    if which not in record.references:
        return "not measured"
    if not record.references[which].has_gap:
        return "no gap"
    low, high = (100 * record.score(which, bound) for bound in _bounds(entries, which))
    return with_margin([100 * entry.score(which) for entry in entries], 0, (low, high))


def _cells(entries: Sequence[Entry], which: str) -> list[str]:
    cells = [score_cell(entries, which), result_cell(entries, which)]
    for part in _PARTS.values() if entries[0].record.measure == "aggregate" else ():
        cells.append(with_margin([part(entry, which) for entry in entries], 2))
    return cells


def score_table(groups: Groups) -> tuple[list[str], list[list[str]]]:
    """Return the header and the rows: the agents from the best down, then the reference scores."""
    task = record_of(groups)
    columns = ("score, %", task.measure, *(_PARTS if task.measure == "aggregate" else ()))
    header = ["Agent", "Seeds", *(f"{which}: {name}" for which in task.sets for name in columns)]
    rows = [
        [label, str(len(each)), *(cell for which in task.sets for cell in _cells(each, which))]
        for label, each in ranked(groups).items()
    ]
    for name, score in (("ceiling", "100"), ("floor", "0")) if task.references else ():
        rows.append([f"the {name}", ""])
        for marks in map(task.references.get, task.sets):
            value = f"{getattr(marks, name):.{_digits(task)}f}" if marks else ""
            rows[-1] += [score if marks and marks.has_gap else "", value, *[""] * len(columns[2:])]
    return header, rows
