"""A task's scores as the cells of a table, for the terminal and for the page."""

import math
from collections.abc import Sequence

import numpy as np

from agent_zoo.benchmark.entries import Entry, Groups
from agent_zoo.benchmark.ranking import told
from agent_zoo.benchmark.statistics import games_to_adapt
from agent_zoo.benchmark.task_records import TaskRecord
from agent_zoo.registry import Reference
from agent_zoo.runs.over_seeds import with_margin

_FEW_SEEDS = 5
_LEAST_RISE = 0.15  # Of the gap: less within a match may be noise.
_REFERENCES = {"ceiling": "the ceiling", "attainable": "the Bayesian player", "floor": "the floor"}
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
    for name, title in _REFERENCES.items():
        marks = [task.references.get(which) for which in task.sets]
        if any(getattr(each, name, None) is not None for each in marks):
            cells = (_reference_cells(each, name, _digits(task)) for each in marks)
            rows.append(
                [title, "", *(c for both in cells for c in (*both, *[""] * len(columns[2:])))]
            )
    return header, rows


def _reference_cells(marks: Reference | None, name: str, digits: int) -> tuple[str, str]:
    if marks is None or (value := getattr(marks, name)) is None:
        return "", ""
    return f"{100 * marks.score(value):z.0f}" if marks.has_gap else "", f"{value:.{digits}f}"


def adaptation(entries: Sequence[Entry], which: str) -> float:
    """Return the games that these seeds take to adapt, or NaN if they gain little in a match."""
    by_game = np.mean([entry.by_game[which] for entry in entries], 0)
    marks = entries[0].record.references.get(which)
    if not (marks and marks.has_gap):
        return math.nan
    return games_to_adapt(by_game.tolist(), _LEAST_RISE * (marks.ceiling - marks.floor))


def _prediction_cell(entries: Sequence[Entry], which: str, kind: str) -> str:
    found = [each for entry in entries if (each := entry.predictions.get(which, {}).get(kind))]
    if not found:
        return "-"
    right, likelihood, error = np.mean([list(dict(each).values()) for each in found], 0)
    return f"{100 * right:.0f} / {likelihood:z.2f} / {100 * error:.1f}"


def modelling_table(groups: Groups) -> tuple[list[str], list[list[str]]]:
    """Return how each agent adapts, predicts and can be exploited: means over its seeds."""
    task = record_of(groups)
    sets = [which for which in task.sets if which != "validation"]
    predicted = [*((which, "action") for which in sets), ("train", "type")]
    header = ["Agent", "Told in training", "Games to adapt"]
    header += [*(f"{which}: {kind}" for which, kind in predicted), "Against a response"]
    rows = []
    for label, entries in ranked(groups).items():
        games = adaptation(entries, "train")
        exploited = [e.against_response for e in entries if e.against_response is not None]
        rows.append(
            [
                *(label, told(entries), "-" if math.isnan(games) else f"{games:.0f}"),
                *(_prediction_cell(entries, *each) for each in predicted),
                f"{np.mean(exploited):z.{_digits(task)}f}" if exploited else "-",
            ]
        )
    return header, rows
