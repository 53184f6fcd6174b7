"""The benchmark's report: one HTML page that needs nothing else."""

import html
import io
from collections.abc import Iterable, Mapping, Sequence

from matplotlib import rc_context
from matplotlib.figure import Figure

from agent_zoo.benchmark import figures
from agent_zoo.benchmark.entries import Groups
from agent_zoo.benchmark.ranking import Ranking
from agent_zoo.benchmark.tables import modelling_table, ranked, record_of, score_table

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 84rem; margin: 2rem auto; padding: 0 1rem;
  color: #1c2430; background: #fff }
h2 { margin-top: 3rem; border-bottom: 1px solid #d5dae1 }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; text-align: right; border-bottom: 1px solid #e6e9ee }
td { white-space: nowrap }
tr > :first-child { text-align: left; white-space: normal; min-width: 10rem }
svg { max-width: 100%; height: auto; margin-top: 1rem }
"""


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


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    with rc_context({"svg.hashsalt": "report"}):
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]


def _unmet(groups: Groups, left: str, right: str) -> str:
    for one, other in ((left, right), (right, left)):
        if any(groups[other][0].key in entry.cross_play_failures for entry in groups[one]):
            return "failed"
    return "not met"


def _cross_play(groups: Groups) -> str:
    names, matrix = list(ranked(groups)), cross_play_matrix(groups)
    if reason := next((e.no_cross_play for g in groups.values() for e in g if e.no_cross_play), ""):
        return f"<h3>Cross-play</h3><p>There is none, since {html.escape(reason)}.</p>"
    if not (matrix or any(e.cross_play_failures for g in groups.values() for e in g)):
        return ""
    rows = [[a, *(matrix.get((a, b), _unmet(groups, a, b)) for b in names)] for a in names]
    cells = {cell for row in rows for cell in row[1:]}
    failures = {why for g in groups.values() for e in g for why in e.cross_play_failures.values()}
    notes = [f"Failed: {html.escape(why)}." for why in sorted(failures)]
    if "not met" in cells:
        notes.append(
            "Not met: an agent is played against the zoo's runs that lie in its folder when it is "
            "scored, if their code is unchanged. Other agents are not kept there to be met."
        )
    return (
        "<h3>Cross-play</h3><p>The row's reward a game from the left seat, against the column in "
        "the right seat, for one seed of each. None trained against another, nor "
        "in the right seat.</p>"
        + _table(["left \\ right", *names], rows, max(1e-9, *map(abs, matrix.values()), 0))
        + "".join(f"<p>{note}</p>" for note in notes)
    )


def _ranking(ranking: Ranking) -> str:
    if not ranking.estimates:
        return ""
    unranked = (
        f"<li>{html.escape(label)} lacks {html.escape(', '.join(tasks))}.</li>"
        for label, tasks in ranking.lacking.items()
    )
    chances = (
        "<h3>The probability of improvement</h3><p>The chance, in percent, that a run of the row "
        f"beats one of the column on a task drawn at random ({ranking.columns[0]}).</p>"
        + _table(*ranking.improvement_table)
    )
    return (
        f"<h2>Ranking</h2><p>Over {html.escape(', '.join(ranking.suite))}: the interquartile mean "
        "of all runs' scores, in percent, with a 95% stratified bootstrap interval. Held-out is "
        "the mean of a task's new members and its new kinds. The worst task is by its mean in the "
        "first column.</p>"
        + _table(*ranking.table())
        + (f"<p>Not ranked:</p><ul>{''.join(unranked)}</ul>" if ranking.lacking else "")
        + _svg(figures.intervals(ranking))
        + (chances if len(ranking.estimates) > 1 else "")
    )


def _modelling(groups: Groups) -> str:
    return (
        "<h3>Modelling</h3><p>Games to adapt pass until the result has made 90% of its rise within "
        "a match. Predictions are the agent's own, of the opponent's next action or of its type: "
        "accuracy in percent / log-likelihood / calibration error in percent. A dash means that "
        "the result does not rise, that the agent predicts no such thing, or that no response was "
        f"trained (--exploit).</p>{_table(*modelling_table(groups))}"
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
    return (
        f"<h2>{html.escape(heading)}</h2><p>{summary}The budget is {task.steps:,} steps.</p>"
        f"{_table(*score_table(groups))}{''.join(map(_svg, figures.of_task(groups).values()))}"
        f"{_modelling(groups)}{_cross_play(groups)}{_gates(groups)}{_origins(groups)}"
    )


def page(entries: Mapping[str, Groups], ranking: Ranking) -> str:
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
        f"band runs from its worst seed to its best.</p>{_ranking(ranking)}"
        f"{''.join(sections)}</html>\n"
    )
