"""The benchmark's report: one HTML page that needs nothing else."""

import html
import io
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agent_zoo.benchmark.entries import SWITCH_OFFSETS, Groups
from agent_zoo.benchmark.tables import ranked, record_of, score_table
from agent_zoo.runs.over_seeds import draw_band

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem;
  color: #1c2430; background: #fff }
h2 { margin-top: 3rem; border-bottom: 1px solid #d5dae1 }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; text-align: right; border-bottom: 1px solid #e6e9ee }
td { white-space: nowrap }
tr > :first-child { text-align: left }
svg { width: 100%; height: auto; margin-top: 1rem }
"""
_UNITS = {"reward": "reward a game", "aggregate": "reward a game", "wins": "share of games won"}


def cross_play_matrix(groups: Groups) -> dict[tuple[str, str], float]:
    """Return each agent's mean reward a game against each other, from the left seat, by label."""
    labels = {entries[0].key: label for label, entries in groups.items()}
    matrix = {}
    for label, entries in groups.items():
        for entry in reversed(entries):
            for key, (left, right) in entry.cross_play.items():
                if other := label if key == entry.key else labels.get(key):
                    matrix[other, label], matrix[label, other] = -right, left
    return matrix


def _table(header: Sequence[str], rows: Iterable[Sequence[str | float]], scale: float = 1) -> str:
    """Numbers are shaded by their size against `scale`."""

    def cell(value: str | float) -> str:
        if isinstance(value, str):
            return f"<td>{html.escape(value)}</td>"
        colour = f"rgba({'37,99,235' if value > 0 else '220,60,40'},{0.5 * abs(value) / scale:.2f})"
        return f'<td style="background:{colour}">{value:.2f}</td>'

    top = "".join(f"<th>{html.escape(name)}</th>" for name in header)
    body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows)
    return f"<div><table><tr>{top}</tr>{body}</table></div>"


def _finish(axes: Axes, title: str, xlabel: str) -> None:
    axes.set_title(title, fontsize=10)
    axes.set_xlabel(xlabel)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.spines[["top", "right"]].set_visible(False)


def _mark_references(axes: Axes, groups: Groups, which: str) -> None:
    if marks := record_of(groups).references.get(which):
        axes.axhline(marks.floor, color="grey", lw=1, ls=":", label="floor")
        axes.axhline(marks.ceiling, color="grey", lw=1, ls="--", label="ceiling")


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
        _finish(axes, f"{which} opponents", "game of the match")
        _mark_references(axes, groups, which)
    if switches:
        _finish(panels[-1], "around a switch between train opponents", "games since the switch")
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


def _svg(figure: Figure | None) -> str:
    if figure is None:
        return ""
    text = io.StringIO()
    with rc_context({"svg.hashsalt": "report"}):
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]


def _cross_play(groups: Groups) -> str:
    if not (matrix := cross_play_matrix(groups)):
        return ""
    names = list(ranked(groups))
    rows = [[left, *(matrix.get((left, right), "") for right in names)] for left in names]
    return (
        "<h3>Cross-play</h3><p>The row's reward a game from the left seat, against the column in "
        "the right seat, for the first seed of each. None trained against another, nor "
        "in the right seat.</p>"
        + _table(["left \\ right", *names], rows, max(*map(abs, matrix.values()), 1e-9))
    )


def _gates(groups: Groups) -> str:
    """Each seed numbers its experts in its own way, so they cannot be averaged."""
    parts = []
    for label, (entry, *_) in ranked(groups).items():
        if entry.gates:
            experts = (f"expert {n + 1}" for n in range(max(map(len, entry.gates.values()))))
            rows: list[list[str | float]] = [[name, *row] for name, row in entry.gates.items()]
            heading = f"<h3>The gate of {html.escape(label)}, seed {entry.seed}</h3>"
            parts += [heading, _table(["Mean weight against", *experts], rows)]
    return "".join(parts)


def _origins(groups: Groups) -> str:
    rows = [
        [
            *(label, each[0].source, each[0].version, each[0].release),
            ", ".join(str(entry.seed) for entry in each),
            max(entry.date for entry in each).replace("T", " ").removesuffix("+00:00"),
            ", ".join(sorted({key for entry in each for key in entry.cross_play_failures})),
        ]
        for label, each in ranked(groups).items()
    ]
    header = ["Agent", "Source", "Version", "Release", "Seeds", "Scored, UTC", "Failed to meet"]
    return f"<h3>What made each row</h3>{_table(header, rows)}"


def _section(heading: str, groups: Groups) -> str:
    task = record_of(groups)
    summary = f"{html.escape(task.summary)}. " if task.summary else ""
    by_game = curves(groups) if task.match_length > 1 else None
    return (
        f"<h2>{html.escape(heading)}</h2><p>{summary}The budget is {task.steps:,} steps.</p>"
        f"{_table(*score_table(groups))}{_svg(by_game)}{_svg(learning_curves(groups))}"
        f"{_cross_play(groups)}{_gates(groups)}{_origins(groups)}"
    )


def page(entries: Mapping[str, Groups]) -> str:
    """Return the report of what `find_entries` found."""
    sections = (_section(heading, groups) for heading, groups in entries.items())
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Opponent modelling benchmark</title><style>{_STYLE}</style>"
        "<h1>Opponent modelling benchmark</h1><p>A score is the share of the gap that an agent "
        "closes, from the floor (the best play that sees only the present) to the ceiling (told "
        "the opponent's type). ± is a 95% interval over training seeds. Where that would leave a "
        "share's range or be wider than the gap, the seeds themselves are in brackets. A curve's "
        f"band runs from its worst seed to its best.</p>{''.join(sections)}</html>\n"
    )
