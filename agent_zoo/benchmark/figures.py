"""The figures of a benchmark's report."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agent_zoo.benchmark.entries import SWITCH_OFFSETS, Groups
from agent_zoo.benchmark.ranking import Ranking
from agent_zoo.benchmark.tables import ranked, record_of
from agent_zoo.runs.over_seeds import as_label, draw_band

_UNITS = {"reward": "reward a game", "aggregate": "reward a game", "wins": "share of games won"}


def _finish(axes: Axes, title: str, xlabel: str) -> None:
    axes.set_title(title, fontsize=10)
    axes.set_xlabel(xlabel)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.spines[["top", "right"]].set_visible(False)


def _mark_references(axes: Axes, groups: Groups, which: str) -> None:
    if marks := record_of(groups).references.get(which):
        axes.axhline(marks.floor, color="grey", lw=1, ls=":", label="floor")
        axes.axhline(marks.ceiling, color="grey", lw=1, ls="--", label="ceiling")
        if marks.attainable is not None:
            axes.axhline(marks.attainable, color="grey", lw=1, ls="-.", label="Bayesian player")


def _with_legend(figure: Figure) -> Figure:
    legend = figure.axes[0].get_legend_handles_labels()
    columns = min(5, max(1, 110 // (8 + max(map(len, legend[1])))))
    figure.legend(*legend, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def curves(groups: Groups) -> Figure:
    """Plot the result of each game of a match against each set, and around a switch."""
    task, groups = record_of(groups), ranked(groups)
    entries = [entry for each in groups.values() for entry in each]
    switches = any(value is not None for entry in entries for value in entry.around_switch)
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    panels = figure.subplots(1, len(task.sets) + switches, sharey=True, squeeze=False)[0]
    for number, (label, seeds) in enumerate(groups.items()):
        for axes, which in zip(panels, task.sets):
            results = [entry.by_game[which] for entry in seeds]
            draw_band(axes, range(1, task.match_length + 1), results, label, number)
        if switches:
            around = np.array([entry.around_switch for entry in seeds], float)
            draw_band(panels[-1], SWITCH_OFFSETS, around, label, number)
    for axes, which in zip(panels, task.sets):
        _finish(axes, which, "game of the match")
        _mark_references(axes, groups, which)
    if switches:
        _finish(panels[-1], "around a switch, train", "games since the switch")
        _mark_references(panels[-1], groups, "train")
    panels[0].set_ylabel(_UNITS[task.measure])
    return _with_legend(figure)


def learning_curves(groups: Groups) -> Figure | None:
    """Plot the tests during training of each agent that has any."""
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes = figure.subplots()
    for number, (label, entries) in enumerate(ranked(groups).items()):
        if seeds := [np.array(entry.curve).T for entry in entries if entry.curve]:
            # Seeds may report at different steps: show the span that all of them cover.
            steps = np.unique(np.concatenate([each[0] for each in seeds]))
            first, last = max(each[0, 0] for each in seeds), min(each[0, -1] for each in seeds)
            steps = steps[(first <= steps) & (steps <= last)]
            draw_band(axes, steps, [np.interp(steps, *each) for each in seeds], label, number)
            axes.lines[-1].set_marker(".")
    if not axes.lines:
        return None
    _finish(axes, "learning, against the train opponents", "training steps")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set_ylabel(_UNITS["reward"])
    if record_of(groups).measure == "reward":
        _mark_references(axes, groups, "train")
    return _with_legend(figure)


def of_task(groups: Groups) -> dict[str, Figure]:
    """Return those that the task has data for, by name."""
    by_game = curves(groups) if record_of(groups).match_length > 1 else None
    figures = {"games": by_game, "learning": learning_curves(groups)}
    return {name: figure for name, figure in figures.items() if figure}


def intervals(ranking: Ranking) -> Figure:
    """Plot each agent's interquartile mean with its interval, in a panel for each column."""
    rows, columns = ranking.estimates, ranking.columns
    figure = Figure(figsize=(2 + 2 * len(columns), 1.1 + 0.27 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(columns), sharex=True, sharey=True, squeeze=False)[0]
    for axes, column in zip(panels, columns):
        values, lows, highs = 100 * np.array([row[column] for row in rows.values()]).T
        axes.errorbar(values, range(len(rows)), xerr=(values - lows, highs - values), fmt="o", ms=4)
        axes.grid(axis="x", alpha=0.3)
        _finish(axes, column, "")
    panels[0].set_yticks(range(len(rows)), list(map(as_label, rows)))
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    figure.supxlabel("interquartile mean, % of the gap", fontsize=10)
    return figure
