"""The tables and curves of docs/results/teams.md: one for each sweep in results/teams."""

import numpy as np

from agent_zoo.evaluation.report import curves, group_runs, markdown_table, with_margin
from benchmarks import RESULTS
from benchmarks.summaries import budget

# The win rates of Bui, Mai and Nguyen's slides, on the real games.
COLUMNS = ("mappo", "ippo", "qmix", "qplex", "sup-mappo", "imax-gail", "imax-inq")
PUBLISHED = {"protoss_5_vs_5": (58.0, 54.6, 70.2, 53.3, 71.8, 68.1, 78.7)}


def _relative_error(group):
    ratios = [
        each["imitator/error"] / each["imitator/error_if_nothing_moves"]
        for each in group.final("diagnostics")
        if each
    ]
    return f"{np.mean(ratios):.2f}" if ratios else ""


def _table(task, groups):
    published = dict(zip(COLUMNS, PUBLISHED.get(task, ())))
    rows = [
        [
            *(group.label, published.get(group.label, "")),
            *(with_margin(100 * group.final("win_rate"), 1), with_margin(group.final(), 2)),
            *(_relative_error(group), f"{group.column('cpu_seconds')[:, -1].mean():.0f}"),
        ]
        for group in groups
    ]
    header = ["Agent", "Slides", "Wins, %", "Reward", "Forecast error", "CPU s"]
    return f"{markdown_table(header, rows)}\n\n{budget(groups)}"


def tables():
    for task in (RESULTS / "teams").iterdir():
        yield f"teams-{task.name}", _table(task.name, group_runs(task))


def figures():
    for task in (RESULTS / "teams").iterdir():
        yield f"teams-{task.name}", curves(group_runs(task))
