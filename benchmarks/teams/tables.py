"""The tables and curves of docs/results/teams.md: one for each sweep in results/teams."""

import numpy as np
import pandas as pd

from agent_zoo.evaluation.report import curves, group_runs, markdown_table, with_margin
from benchmarks import RESULTS
from benchmarks.summaries import budget

# The win rates of Bui, Mai and Nguyen's slides, on the real games.
COLUMNS = ("mappo", "ippo", "qmix", "qplex", "sup-mappo", "imax-gail", "imax-inq")
PUBLISHED = {
    "protoss_5_vs_5": (58.0, 54.6, 70.2, 53.3, 71.8, 68.1, 78.7),
    "protoss_10_vs_10": (58.3, 58.0, 69.0, 53.7, 67.3, 59.6, 79.8),
    "protoss_10_vs_11": (18.2, 20.3, 42.5, 22.8, 36.7, 21.3, 48.7),
    "protoss_20_vs_20": (38.1, 44.5, 69.7, 27.2, 71.1, 76.3, 80.6),
    "protoss_20_vs_23": (5.1, 4.1, 16.5, 4.8, 21.9, 11.8, 24.2),
    "terran_5_vs_5": (52.0, 56.2, 58.4, 70.0, 55.8, 53.3, 69.9),
    "terran_10_vs_10": (58.1, 57.3, 65.8, 66.1, 54.1, 58.4, 72.2),
    "terran_10_vs_11": (28.6, 31.0, 39.4, 41.4, 26.9, 28.4, 53.9),
    "terran_20_vs_20": (52.8, 49.6, 57.6, 23.9, 38.6, 35.9, 65.4),
    "terran_20_vs_23": (11.2, 10.0, 10.0, 7.0, 11.2, 4.7, 17.7),
    "zerg_5_vs_5": (41.0, 37.2, 37.2, 47.8, 52.5, 48.6, 55.0),
    "zerg_10_vs_10": (39.1, 49.4, 40.8, 41.6, 57.4, 50.6, 57.6),
    "zerg_10_vs_11": (31.2, 26.0, 28.0, 31.1, 38.1, 34.8, 41.5),
    "zerg_20_vs_20": (31.9, 31.2, 30.4, 15.8, 44.3, 26.7, 43.3),
    "zerg_20_vs_23": (15.8, 8.3, 10.1, 6.7, 13.6, 8.2, 21.3),
    "goldminer_easy": (48.9, 49.3, 57.2, 59.8, 47.1, 54.5, 61.8),
    "goldminer_medium": (40.6, 39.5, 47.3, 50.4, 39.4, 39.3, 55.0),
    "goldminer_hard": (31.2, 31.2, 41.7, 43.5, 31.3, 29.7, 49.8),
}


def _tasks():
    return sorted(path for path in (RESULTS / "teams").iterdir() if path.is_dir())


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
    sections = (
        f"### {task.name}\n\n{_table(task.name, group_runs(task))}\n\n"
        f"![Learning curves](../images/teams-{task.name}.png)"
        for task in _tasks()
    )
    yield "teams", "\n\n".join(sections)
    blind = pd.read_csv(RESULTS / "teams" / "blind.csv").groupby(["scenario", "steps"]).win_rate
    rows = [[name, f"{steps:,}", len(w), with_margin(100 * w, 1)] for (name, steps), w in blind]
    yield "teams-blind", markdown_table(["Scenario", "Steps", "Seeds", "Wins, %"], rows)


def figures():
    for task in _tasks():
        yield f"teams-{task.name}", curves(group_runs(task))
