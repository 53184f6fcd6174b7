"""The tables of the contests against the clock."""

import math
from itertools import groupby
from statistics import mean, median

from agent_zoo.benchmark.entries import find_entries
from agent_zoo.evaluation.scores import margin
from agent_zoo.runs.report import markdown_table
from benchmarks import RESULTS

_NAMES = {"ours": "ours", "0.1.0": "release 0.1.0", "sb3": "SB3 DQN", "sbx": "sbx DQN"}


def _times(rows, who):
    """Return each seed's time in words, their median, and whether that is only a lower bound."""
    seconds = [row[who]["seconds"] for row in rows]
    limits = [row["limit"] if who != "ours" else math.inf for row in rows]
    words = [
        f"{each:.{1 if each < 10 else 0}f}" if each else f"not reached ({row[who]['score']:.2f})"
        for each, row in zip(seconds, rows)
    ]
    least = median(each or limit for each, limit in zip(seconds, limits))
    return ", ".join(words), least, median(each or math.inf for each in seconds) > least


def _races(rows):
    cells = []
    for case, group in groupby(rows, lambda row: row["case"]):
        seeds = list(group)
        ours = _times(seeds, "ours")[1]
        for who in (name for name, value in seeds[0].items() if isinstance(value, dict)):
            words, middle, bound = _times(seeds, who)
            over, first = "over " * bound, who == "ours"
            ratio = "" if first else f"{over}{middle / ours:.1f}x"
            shown = (
                f"{over}{middle:.{1 if middle < 10 else 0}f}"
                if math.isfinite(middle)
                else "not reached"
            )
            cells.append([case * first, _NAMES.get(who, who), words, shown, ratio])
    return markdown_table(["Race", "Learner", "CPU s of each seed", "Median", "Ratio"], cells)


def _unaided(rows):
    cases = groupby(rows, lambda row: row["case"])
    cells = [[case, _times(list(seeds), "ours")[0]] for case, seeds in cases]
    return markdown_table(["Game and goal", "CPU s of each seed"], cells)


def _mean_score(runs, scale, digits):
    scores = [scale * run["score"] for run in runs]
    return f"{mean(scores):.{digits}f} ± {margin(scores):.{digits}f} ({median(scores):.{digits}f})"


def _equal_time(rows):
    agents, cells = ("mappo", "qmix", "qplex"), []
    for scenario, group in groupby(rows, lambda row: row["options"]["scenario"]):
        seeds = list(group)
        cells.append([scenario, *(_mean_score([s[a] for s in seeds], 100, 1) for a in agents)])
    return markdown_table(["Scenario", *agents], cells)


def _third(rows):
    cells, released = [], find_entries(RESULTS / "leaderboard")
    for row in rows:
        before = mean(entry.reward("train") for entry in released[row["game"]][row["agent"]])
        ours = f"{row['seconds']:.0f}", _mean_score(row["runs"], 1, 2)
        cells.append([row["game"], row["agent"], *ours, f"{before:.2f}"])
    header = ["Task", "Agent", "CPU s", "Result a game", "0.1.0's, in three times as long"]
    return markdown_table(header, cells)


def _stacked(rows):
    cells = [
        [r["preset"], f"{r['steps']:,}", r["one"], r["five"], f"{r['five'] / r['one']:.1f}x"]
        for r in rows
    ]
    return markdown_table(["Preset", "Steps", "One seed, s", "Five seeds, s", "Ratio"], cells)


def _both_cores(rows):
    cells = [[r["case"], r["one"], r["two"], f"{r['one'] / r['two']:.2f}x"] for r in rows]
    return markdown_table(["agent-zoo train", "One thread, s", "Two, s", "Gain"], cells)


RENDERERS = {"races": _races, "unaided": _unaided, "equal_time": _equal_time}
RENDERERS |= {"third_of_the_time": _third, "stacked_seeds": _stacked, "both_cores": _both_cores}
